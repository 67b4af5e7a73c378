package refresh

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/layout"
)

// tryIncremental applies the diff, or says why the refresh must be full.
func (j *job) tryIncremental() (why string, err error) {
	if why := j.keepsTooLittle(); why != "" {
		return why, nil
	}
	diff, err := j.Diff(j.bound, j.version)
	if err == nil {
		if why := j.preferRebuild(diff); why != "" {
			return why, nil
		}
		if err = diff.Verify(); err == nil {
			err = j.Step(func() error { return j.apply(diff) })
		}
	}
	if err == nil {
		return "", j.compact()
	}
	// The engine does not tell a file that is gone from a store that is down.
	if files, _ := j.storage.Current().Files(j.ctx); fault.Is(err, fault.Unavailable) && files != nil && planner.IsLost(files.Verify(j.ctx)) {
		return "its storage is damaged: " + err.Error(), nil
	}
	var rebuild *planner.RebuildError
	switch {
	case errors.As(err, &rebuild):
		return rebuild.Reason, nil
	case planner.IsLost(err) || slices.Contains([]fault.Code{fault.Execution, fault.Syntax, fault.InvalidQuery, fault.Unsupported}, fault.CodeOf(err)):
		// Trying again would not help, and the current rows may well be readable where the change is not.
		return "the change cannot be applied: " + err.Error(), nil
	}
	return "", err
}

// preferRebuild says why a diff that could be applied should not be.
func (j *job) preferRebuild(diff *planner.Diff) string {
	if len(diff.Changes) > 1 && !j.reflection.Options.DeltaJoins {
		name := func(change planner.TableChange) string { return planner.DisplayName(change.Table.Name()) }
		return fmt.Sprintf("%d source tables changed (%s); multi_table = 'incremental' would join their changes instead",
			len(diff.Changes), plan.JoinEach(diff.Changes, ", ", name))
	}
	// A nested query's touched groups are computed twice, which may be all of them.
	if terms, err := diff.Terms(); err == nil && terms.Regrouped && diff.RebuildCost() > float64(j.refresher.limits.CostFloorRows) {
		if cost, err := diff.Cost(); err == nil && cost > diff.RebuildCost() {
			return "a rebuild reads less than working out the change of its nested aggregation"
		}
	}
	for _, change := range diff.Changes {
		if change.Removed.Rows() < j.refresher.limits.CostFloorRows {
			continue // Listing the table's files would make every small refresh pay for its size.
		}
		current, err := change.Table.Current().Files(j.ctx)
		if err != nil {
			continue
		}
		if read := change.Removed.Rows() + change.Added.Rows(); read > current.Rows() && change.Removed.Rows() > current.Rows()/2 && !diff.IsFree() {
			return fmt.Sprintf("most of %s was rewritten: the change has %d rows, and the table %d",
				planner.DisplayName(change.Table.Name()), read, current.Rows())
		}
	}
	return ""
}

// apply commits the diff, and whatever else has become due.
func (j *job) apply(diff *planner.Diff) error {
	j.tracker.enter(Applying, 0, 1)
	shape, contents := j.bound.Shape, j.keptContents()
	contents.Unfolded, contents.Appends, contents.BuiltFrom = j.version.Unfolded, j.version.Appends, j.version.BuiltFrom
	files, err := j.storage.Current().Files(j.ctx)
	if err != nil {
		return err
	}
	stored := func() plan.Relation { return j.StoredRows(j.bound, files) }
	update := &planner.Update{}
	if diff.Changes != nil {
		if update, err = diff.Update(stored); err != nil {
			return err
		}
	}
	expired := !reflect.DeepEqual(contents.KeptFrom, j.version.KeptFrom)
	j.trimToKept(update, contents, expired)
	rearranged := j.version.Arrangement != j.arrangement() || !j.version.Stores(shape)

	switch resumed := j.record.Mode == Full; {
	case resumed:
	case diff.Changes != nil:
		j.describe(Incremental, j.summarize(diff)+"; "+string(update.Method))
	case expired:
		j.describe(Incremental, "dropped what is older than the keep option allows")
	case rearranged:
		j.describe(Incremental, "rewrote its own files for new options, struct members or wider types")
	case j.IsBehind(j.bound, j.version):
		j.describe(None, "the new snapshots changed no row")
	default:
		j.describe(None, "it is current")
	}
	idle := diff.Changes == nil && !expired && !rearranged
	if idle && !j.IsBehind(j.bound, j.version) && !j.sourceRenamed() && reflect.DeepEqual(j.version.Identity, j.bound.Identity) {
		return nil
	}
	if contents.Lossless, err = j.measureLinks(diff); err != nil {
		return err
	}
	route, err := j.route(update.Add)
	if err != nil {
		return err
	}
	var txn *catalog.Txn
	if rearranged || update.Replaced != nil && route.TrinoSQL == "" && files.Rows() <= j.refresher.limits.RewriteRows {
		if txn, err = j.beginReplace(); err != nil {
			return err
		}
		defer txn.Abort()
		contents.Unfolded, contents.Appends = 0, 0
		_, err = j.write(txn, shape.Fold(j.Env, update.Apply(shape, stored())))
	} else {
		txn = j.storage.Begin()
		defer txn.Abort()
		err = j.appendUpdate(txn, files, update, route, &contents)
	}
	if err != nil {
		return err
	}
	return j.commit(txn, j.Watermark(j.bound), contents)
}

func (j *job) summarize(diff *planner.Diff) string {
	var parts []string
	for _, change := range diff.Changes {
		j.record.SourceRows += change.Added.Rows() + change.Removed.Rows()
		part := fmt.Sprintf("%s: %d rows added", planner.DisplayName(change.Table.Name()), change.Added.Rows())
		if change.Removed.Len() > 0 {
			part += fmt.Sprintf(", about %d removed", change.Removed.Rows())
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

// appendUpdate adds to the log of states, and deletes the replaced ones by position.
func (j *job) appendUpdate(txn *catalog.Txn, files *catalog.FileSet, update *planner.Update, route planner.Route, contents *reflections.Contents) error {
	if update.Replaced != nil {
		fields := slices.Concat(j.bound.Shape.Fields, planner.PositionFields)
		rows := layout.Convert(j.WithPositions(files), fields)
		columns, positions := rows.Cols[:len(j.bound.Shape.Fields)], rows.Cols[len(j.bound.Shape.Fields):]
		// Absorbing the conversion leaves the states unread.
		replaced := plan.Pass(plan.FromOne(rows), positions, update.Replaced(columns))
		query, err := j.SQL(j.Normalize(replaced), plan.Names(planner.PositionFields)...)
		if err != nil {
			return err
		}
		deleted, err := j.Engine.WriteDeletes(j.ctx, txn, query)
		if err != nil {
			return err
		}
		contents.Unfolded += deleted.Rows
		j.record.BytesWritten += deleted.Bytes
	}
	if update.Add == nil {
		return nil
	}
	added, done, err := j.writeOnTrino(txn, route)
	if err == nil && !done {
		added, err = j.write(txn, update.Add)
	}
	contents.Unfolded += added
	contents.Appends++
	return err
}

// smallFile is the size below which storage files are merged once there are many.
const smallFile = 8 << 20

// compact folds the log once it has doubled, and merges the small files of
// many appends, so that each row is rewritten a bounded number of times on average.
func (j *job) compact() error {
	shape, contents := j.bound.Shape, j.version.Contents
	files, err := j.storage.Current().Files(j.ctx)
	if err != nil {
		return err
	}
	worthFolding := shape.Grouped || files.HasDeletes() || planner.SortOrder(j.reflection, j.bound) != nil
	small := files.Smaller(smallFile)
	switch fits := files.BatchBytes() == 0 || files.Bytes() <= files.BatchBytes(); {
	case worthFolding && fits && contents.Unfolded > files.Rows()/2:
		contents.Unfolded = 0
	case contents.Appends < j.refresher.limits.Appends:
		return nil
	case small.Len() == files.Len():
		contents.Unfolded = 0
	default:
		files = small
	}
	contents.Appends = 0
	j.tracker.enter(Compacting, 0, 1)
	txn := j.storage.Begin()
	defer txn.Abort()
	txn.RemoveFiles(files)
	if _, err := j.write(txn, shape.Fold(j.Env, j.StoredRows(j.bound, files))); err != nil {
		return err
	}
	return j.commit(txn, j.version.Watermark, contents)
}
