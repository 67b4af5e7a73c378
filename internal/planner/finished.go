package planner

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections"
)

// Finisher turns what a reflection stores into the rows of its definition.
type Finisher struct {
	// Fields are the definition's columns, under distinct names.
	Fields []plan.Field
	// Key lists the columns that tell the rows apart, if Keyed is set. A
	// definition with just one row is keyed by none.
	Key   []int
	Keyed bool
	// Rounds says that the last digits of a float may depend on the order of the rows.
	Rounds bool
	// Recipe is the same for as long as the same stored rows, from tables of the
	// same names, give the same finished ones.
	Recipe string

	session *Session
	bound   *Bound
	plan    *plan.Block
}

// Finisher fails if the definition's rows take more than what is stored.
func (s *Session) Finisher(b *Bound) (*Finisher, error) {
	restated, table := s.restate(b.Definition, b)
	for _, scan := range plan.Scans(restated) {
		if scan.Table != table {
			return nil, fault.Errorf(fault.Unsupported, "the rows of %s cannot be worked out from what it stores, since its query also reads %s "+
				"after grouping; move that part to the queries that use it", b.Name, scan.Table.Name)
		}
	}
	f := &Finisher{Fields: plan.UniqueNames(b.Fields), session: s, bound: b, plan: restated}
	f.Key, f.Keyed = groupKey(b.Definition)
	f.Rounds = slices.ContainsFunc(b.Shape.States, func(state plan.State) bool {
		return !state.Retractable() && state.Kind != plan.MinState && state.Kind != plan.MaxState
	})
	f.Recipe = fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, plan.Signature(restated), f.Fields, b.fieldsKey, b.Sources)))
	return f, nil
}

// groupKey finds the outputs that are a query's group keys, if all of those are output.
func groupKey(b *plan.Block) (key []int, ok bool) {
	var keys []*plan.Column
	switch inner := onlyBlock(b); {
	case b.Group != nil && b.Group.Sets == nil:
		keys = b.Group.Cols
	case b.Group == nil && inner != nil:
		if key, ok = groupKey(inner); !ok {
			return nil, false
		}
		for _, i := range key {
			keys = append(keys, inner.Cols[i])
		}
	default:
		return nil, false
	}
	key = make([]int, len(keys))
	for i, column := range keys {
		key[i] = plan.IndexOf(b.Select, column)
	}
	return key, !slices.Contains(key, -1)
}

func onlyBlock(b *plan.Block) *plan.Block {
	if len(b.From.Relations()) != 1 {
		return nil
	}
	inner, _ := b.From.Inputs[0].(*plan.Block)
	return inner
}

// isLocal reports whether each finished row comes of one stored row or group alone.
func (f *Finisher) isLocal() bool {
	if !f.bound.Shape.Grouped {
		return f.plan.IsPlain() && onlyBlock(f.plan) == nil && len(plan.Scans(f.plan)) == 1
	}
	b := f.bound.Definition
	for ; b != nil && b.IsPlain(); b = onlyBlock(b) {
	}
	return b != nil && len(plan.Scans(f.plan)) == 1 && b.Limit == nil && b.Offset == nil && !b.HasWindow() &&
		(b.Group == nil || b.Group.Sets == nil && !b.Distinct)
}

// Rows returns a query for the finished rows of a storage table's files. Its
// columns are c0, c1 and so on.
func (f *Finisher) Rows(files *catalog.FileSet) (string, error) {
	return f.finish(func() plan.Relation { return f.session.StoredRows(f.bound, files) })
}

func (f *Finisher) finish(stored func() plan.Relation) (string, error) {
	names := make([]string, len(f.Fields))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	return f.session.SQL(plan.MapScans(f.plan, func(scan *plan.Scan) plan.Relation {
		rows := f.bound.Shape.Fold(f.session.Env, stored())
		return &plan.Block{From: plan.FromOne(rows), Select: plan.Exprs(rows.Columns()), Cols: scan.Cols}
	}), names...)
}

// Around returns queries, like that of Rows, for the finished rows at an older
// snapshot of the storage table and at its current one. Both leave out rows
// that cannot have changed, and both are "" if none has.
func (f *Finisher) Around(storage *catalog.Table, from int64) (before, after string, err error) {
	s := f.session
	change, err := storage.Diff(s.ctx, catalog.Bookmark{SnapshotID: from})
	if err != nil || change.Empty() {
		return "", "", err
	}
	if err := change.Removed.Verify(s.ctx); err != nil {
		return "", "", err
	}
	old, err := storage.FilesAt(s.ctx, catalog.Bookmark{SnapshotID: from})
	if err != nil {
		return "", "", err
	}
	current, err := storage.Current().Files(s.ctx)
	if err != nil {
		return "", "", err
	}
	rows := f.Rows
	switch {
	case !f.isLocal():
	case !f.bound.Shape.Grouped:
		old, current = change.Removed, change.Added
	case change.Added.Rows()+change.Removed.Rows() < current.Rows():
		rows = func(files *catalog.FileSet) (string, error) {
			return f.finish(func() plan.Relation { return f.touchedBy(change, files) })
		}
	}
	if before, err = rows(old); err == nil {
		after, err = rows(current)
	}
	return before, after, err
}

// Suspect has the reflection rebuilt if its storage is why finished rows could not be read.
func (f *Finisher) Suspect(r *reflections.Reflection) {
	files, err := r.Version.Table.Current().Files(f.session.ctx)
	if err == nil {
		err = f.session.checkStorage(&candidate{bound: f.bound, files: files})
	}
	f.session.suspect(r, err)
}

// touchedBy returns the stored rows of the groups that have a state in a change.
func (f *Finisher) touchedBy(change catalog.Change, files *catalog.FileSet) plan.Relation {
	s, shape := f.session, f.bound.Shape
	stored := s.StoredRows(f.bound, files)
	changed := shape.Concat(s.StoredRows(f.bound, change.Added), s.StoredRows(f.bound, change.Removed))
	var same, bounds []plan.Expr
	for i := range shape.Keys {
		key := stored.Columns()[i]
		same = append(same, plan.Fn(plan.OpNotDistinct, changed.Columns()[i], key))
		if within := withinChange(change, files.Fields()[i], key); within != nil {
			bounds = append(bounds, within)
		}
	}
	return s.Normalize(plan.Filtered(stored, append(bounds, plan.Exists(plan.Pass(plan.FromOne(changed), nil, same...)))...))
}

// withinChange returns a condition that every changed value of a key meets, by
// which a scan can skip files and row groups, or nil.
func withinChange(change catalog.Change, field plan.Field, key *plan.Column) plan.Expr {
	if field.Type != key.Type || !field.Type.IsTime() && !field.Type.IsInteger() {
		return nil
	}
	var ends []plan.Value
	for _, files := range []*catalog.FileSet{change.Added, change.Removed} {
		if files.Len() == 0 {
			continue
		}
		low, high, ok := files.Range(field.ID)
		if !ok || files.HasNulls(field.ID) || field.Type.IsTime() && (!low.IsOrdinaryTime() || !high.IsOrdinaryTime()) {
			return nil
		}
		ends = append(ends, low, high)
	}
	return valueBetween(key, slices.MinFunc(ends, plan.Value.Compare), slices.MaxFunc(ends, plan.Value.Compare))
}
