package catalog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/iceblink/iceblink/internal/fault"
)

// ErrHistoryGone reports that an old snapshot's files can no longer be found.
var ErrHistoryGone = errors.New("the old snapshot is gone")

// Change is the difference between two snapshots: the later one's rows are the
// earlier one's, less Removed, plus Added. Removed is part of the earlier one.
// A row that was only moved to another file may be in both.
type Change struct{ Added, Removed *FileSet }

// Empty reports whether the two snapshots provably have the same rows.
func (c Change) Empty() bool { return c.Added.Len() == 0 && c.Removed.Len() == 0 }

// FilesAt returns an old snapshot's rows under the current schema. Snapshot 0 has none.
func (t *Table) FilesAt(ctx context.Context, mark Bookmark) (*FileSet, error) {
	old, err := t.find(ctx, mark)
	if err != nil {
		return nil, err
	}
	files, err := old.Files(ctx)
	if old == t.Current() {
		return files, err
	}
	return files, asHistoryGone(err)
}

func asHistoryGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Errorf(fault.NotFound, "%w: %w", ErrHistoryGone, err)
	}
	return err
}

// Diff returns the change from a snapshot to the current one, under the
// current schema. The old one need not be an ancestor. Snapshot 0 has no rows.
func (t *Table) Diff(ctx context.Context, since Bookmark) (Change, error) {
	from, err := t.find(ctx, since)
	if err != nil {
		return Change{}, err
	}
	to := t.Current()
	d, err := to.changeSince(ctx, from)
	if err != nil {
		return Change{}, t.fail(asHistoryGone(err))
	}
	return Change{Added: to.setOf(d.added), Removed: to.setOf(d.removed)}, nil
}

type delta struct{ added, removed []task }

// stretch is the history from one snapshot to a later one.
type stretch struct{ from, to *table.Snapshot }

// stretches returns the history since an older snapshot, oldest first, leaving
// out compactions. What ancestry cannot explain is the first stretch.
func (s *Snapshot) stretches(from *table.Snapshot) []stretch {
	var found []stretch
	end, at := s.meta, s.meta
	// Age only says where to stop looking. The stretches add up wherever that is.
	isNewer := func() bool {
		return at != nil && at.SnapshotID != from.SnapshotID &&
			cmp.Or(cmp.Compare(at.SequenceNumber, from.SequenceNumber), cmp.Compare(at.TimestampMs, from.TimestampMs)) >= 0
	}
	for steps := len(s.Table.history()); steps > 0 && isNewer(); steps-- {
		parent := s.Table.parentOf(at)
		if valueOr(at.ParentSnapshotID, 0) == from.SnapshotID {
			parent = from
		}
		if parent != nil && operationOf(at) == table.OpReplace {
			found, end = append(found, stretch{at, end}), parent
		}
		at = parent
	}
	found = append(found, stretch{from, end})
	slices.Reverse(found)
	return slices.DeleteFunc(found, func(st stretch) bool { return st.to != nil && st.from.SnapshotID == st.to.SnapshotID })
}

// changeSince adds up the stretches between compactions.
func (s *Snapshot) changeSince(ctx context.Context, from *Snapshot) (delta, error) {
	if from.meta == nil {
		all, err := s.Files(ctx)
		if err != nil {
			return delta{}, err
		}
		return delta{added: all.tasks}, nil
	}
	var total delta
	// The first stretch that added rows, and the rows removed before it.
	var firstAdding *table.Snapshot
	var removedBefore []task
	for _, st := range s.stretches(from.meta) {
		d, err := s.compare(ctx, st)
		if err != nil {
			return delta{}, err
		}
		if firstAdding == nil && len(d.added) > 0 {
			firstAdding, removedBefore = st.from, slices.Clip(total.removed)
		}
		unsafe, err := from.mayLack(ctx, d.removed, total.added)
		if unsafe {
			// The rows removed here may be ones that were added earlier, and
			// moved by a compaction. Only a direct comparison cancels those.
			d, err = s.compare(ctx, stretch{firstAdding, st.to})
			total = delta{removed: removedBefore}
		}
		if err != nil {
			return delta{}, err
		}
		total.added, total.removed = append(total.added, d.added...), append(total.removed, d.removed...)
	}
	return total, nil
}

// mayLack reports whether some removed rows may be among those added since s.
func (s *Snapshot) mayLack(ctx context.Context, removed, added []task) (bool, error) {
	if len(removed) == 0 || len(added) == 0 {
		return false, nil
	}
	all, err := s.Files(ctx)
	if err != nil {
		return false, err
	}
	original := map[fileID]bool{}
	for _, t := range all.tasks {
		original[t.data.fileID] = true
	}
	for _, t := range added {
		delete(original, t.data.fileID)
	}
	return slices.ContainsFunc(removed, func(t task) bool { return !original[t.data.fileID] }), nil
}

// compare sets the files of two snapshots against each other. It reads the
// data manifests that they share only if their deletes differ.
func (s *Snapshot) compare(ctx context.Context, st stretch) (delta, error) {
	t := s.Table
	lists, err := gather(ctx, []*table.Snapshot{st.from, st.to}, t.manifestList)
	if err != nil {
		return delta{}, err
	}
	before, after := lists[0], lists[1]
	oldManifests, newManifests := before.data, after.data
	sameDeletes := len(before.deletes) == len(after.deletes) && len(without(before.deletes, after.deletes, manifestKey)) == 0
	if sameDeletes {
		oldManifests, newManifests = without(before.data, after.data, manifestKey), without(after.data, before.data, manifestKey)
	}
	files, err := gather(ctx, [][]iceberg.ManifestFile{oldManifests, newManifests}, t.liveFiles)
	if err != nil {
		return delta{}, err
	}
	indexes, err := gather(ctx, [][]iceberg.ManifestFile{before.deletes, after.deletes}, s.deleteIndex)
	if err != nil {
		return delta{}, err
	}
	gone := without(files[0], files[1], (*file).id)
	d := delta{added: indexes[1].tasks(without(files[1], files[0], (*file).id)), removed: indexes[0].tasks(gone)}
	if !sameDeletes {
		err = t.compareDeletes(ctx, &d, without(files[0], gone, (*file).id), indexes[0], indexes[1])
	}
	return d, err
}

// compareDeletes adds the rows that differ in the data files that both snapshots have.
func (t *Table) compareDeletes(ctx context.Context, d *delta, shared []*file, before, after *deleteIndex) error {
	var deleted, restored []task
	for _, data := range shared {
		was, is := before.deletesOf(data), after.deletesOf(data)
		if more := without(is, was, (*file).id); len(more) > 0 {
			deleted = append(deleted, task{data: data, only: more, minus: was, origin: before})
		}
		if fewer := without(was, is, (*file).id); len(fewer) > 0 {
			restored = append(restored, task{data: data, only: fewer, minus: is, origin: after})
		}
	}
	deleted, err := t.counted(ctx, deleted)
	if err != nil {
		return err
	}
	restored, err = t.counted(ctx, restored)
	d.removed, d.added = append(d.removed, deleted...), append(d.added, restored...)
	return err
}

// counted estimates the rows of tasks that keep only deleted rows, and drops
// those that have none, as when deletes were merely rewritten.
func (t *Table) counted(ctx context.Context, tasks []task) ([]task, error) {
	sharers := map[*file]int64{}
	for _, task := range tasks {
		for _, deletes := range task.only {
			sharers[deletes]++
		}
	}
	tasks, err := gather(ctx, tasks, func(ctx context.Context, one task) (task, error) {
		only, _, err := t.positionsOf(ctx, one)
		if err != nil {
			return one, err
		}
		one.onlyRows = int64(only.GetCardinality())
		for _, deletes := range one.only {
			if !deletes.isPositional() {
				one.onlyRows += deletes.rows/sharers[deletes] + 1
			}
		}
		one.onlyRows = min(one.onlyRows, one.data.rows)
		return one, nil
	})
	return slices.DeleteFunc(tasks, func(task task) bool { return task.onlyRows == 0 }), err
}

func (f *file) id() fileID { return f.fileID }
