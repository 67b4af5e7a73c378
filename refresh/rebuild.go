package refresh

import (
	"cmp"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/layout"
)

// rebuild computes the reflection from all of its sources' rows.
func (j *job) rebuild(reason string) error {
	j.describe(Full, reason)
	j.record.SourceRows, j.record.RowsWritten, j.record.BytesWritten = 0, 0, 0
	watermark, contents := j.Watermark(j.bound), j.keptContents()
	files, err := j.filesAt(watermark)
	if err != nil {
		return err
	}
	for _, set := range files {
		j.record.SourceRows += set.Rows()
	}
	if contents.Lossless, err = j.measureLinks(nil); err != nil {
		return err
	}
	txn, err := j.beginReplace()
	if err != nil {
		return err
	}
	defer txn.Abort()
	shape := j.bound.Shape
	rows := plan.Relation(shape.Build(j.keptRows(shape.Rows, contents)))
	var reused []string
	if !j.fromBase {
		rows, reused = j.Shortcut(rows.(*plan.Block), j.reflection.Name)
	}
	if done, err := j.buildOnTrino(txn, rows); err != nil {
		return err
	} else if done {
		return j.commit(txn, watermark, contents)
	}
	if reused != nil {
		j.record.Reason += "; built from " + strings.Join(reused, ", ")
		contents.BuiltFrom = reused
	} else if contents.Progress = j.planBatches(files); contents.Progress != nil {
		return j.inBatches(txn, files, watermark, contents)
	}
	j.tracker.enter(Building, 0, 1)
	if _, err := j.write(txn, rows); err != nil && reused != nil && j.ctx.Err() == nil {
		txn.Abort()
		j.fromBase = true
		return j.rebuild(reason)
	} else if err != nil {
		return err
	}
	return j.commit(txn, watermark, contents)
}

// filesAt returns the files of each source at a watermark, by UUID.
func (j *job) filesAt(watermark reflections.Watermark) (map[string]*catalog.FileSet, error) {
	files := map[string]*catalog.FileSet{}
	for _, table := range j.Sources(j.bound) {
		state, _ := watermark.Source(table.UUID())
		var err error
		if files[table.UUID()], err = table.FilesAt(j.ctx, state.Bookmark); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// batchTerm returns the rows that come of a part of one table, if the shape's
// rows are the sum of those for its parts.
func (j *job) batchTerm(table string) *plan.Block {
	terms, err := j.Derive(j.bound, map[string]plan.Change{table: {Added: true}})
	if err != nil || !j.bound.Shape.Additive() || len(terms.Plus) != 1 || terms.Minus != nil {
		return nil
	}
	// Under a UNION ALL, the other branches' rows would be in no batch.
	if !slices.ContainsFunc(j.bound.Shape.Rows.From.Inputs, func(input plan.Relation) bool {
		scan, ok := input.(*plan.Scan)
		return ok && scan.Table.ID == table
	}) {
		return nil
	}
	return terms.Plus[0].(*plan.Block)
}

// planBatches divides a build whose largest source does not fit the file cache,
// or is large enough for a first build to be worth resuming.
func (j *job) planBatches(files map[string]*catalog.FileSet) *reflections.Progress {
	var progress reflections.Progress
	for uuid, set := range files {
		if largest := files[progress.Table]; largest == nil || cmp.Or(cmp.Compare(set.Bytes(), largest.Bytes()), cmp.Compare(uuid, progress.Table)) > 0 {
			progress.Table = uuid
		}
	}
	largest := files[progress.Table]
	progress.BatchBytes = min(j.refresher.limits.StepBytes, cmp.Or(largest.BatchBytes(), j.refresher.limits.StepBytes))
	if largest.Bytes() <= progress.BatchBytes || largest.Len() < 2 || j.batchTerm(progress.Table) == nil {
		return nil
	}
	return &progress
}

func (j *job) takesSteps() bool {
	files, err := j.filesAt(j.Watermark(j.bound))
	return err == nil && j.planBatches(files) != nil
}

// inBatches writes the batches that remain. While no version is in service,
// each is a commit; otherwise the old version serves until all are written.
func (j *job) inBatches(txn *catalog.Txn, files map[string]*catalog.FileSet, watermark reflections.Watermark, contents reflections.Contents) error {
	defer func() { txn.Abort() }()
	progress := *contents.Progress
	inSteps := j.registered && !j.reflection.Ready()
	term, batches := j.batchTerm(progress.Table), files[progress.Table].Split(progress.BatchBytes)
	for _, batch := range batches[progress.Done:] {
		j.tracker.enter(Building, progress.Done, len(batches))
		rows := plan.MapScans(j.bound.Shape.Build(j.keptRows(layout.Narrow(term), contents)), func(scan *plan.Scan) plan.Relation {
			if scan.Version == plan.Added {
				return j.Reading(scan, batch)
			}
			return j.Reading(scan, files[scan.Table.ID])
		})
		written, err := j.write(txn, rows)
		if err != nil {
			return err
		}
		contents.Unfolded += written
		if progress.Done++; !inSteps || progress.Done == len(batches) {
			continue
		}
		contents.Progress = &progress
		if err := j.commit(txn, watermark, contents); err != nil {
			return err
		}
		txn = j.storage.Begin()
	}
	contents.Progress = nil
	if err := j.commit(txn, watermark, contents); err != nil {
		return err
	}
	return j.compact()
}

// resume finishes a first build at the snapshots that it began on, or says why it cannot.
func (j *job) resume() (why string, err error) {
	files, err := j.filesAt(j.version.Watermark)
	progress := j.version.Progress
	if err != nil || j.batchTerm(progress.Table) == nil || j.version.Arrangement != j.arrangement() ||
		progress.Done >= len(files[progress.Table].Split(progress.BatchBytes)) {
		return "the first build was interrupted, and what it began on has changed", nil
	}
	j.describe(Full, "first build, resumed")
	return "", j.inBatches(j.storage.Begin(), files, j.version.Watermark, j.version.Contents)
}
