package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections"
)

// stored is the rows of one version of a reflection.
type stored struct {
	*Bound
	version *reflections.Version
	files   *catalog.FileSet
}

func (c *candidate) stored() stored { return stored{c.bound, c.reflection.Version, c.files} }

func (r stored) key() string { return r.version.Table.MetadataLocation() + r.fieldsKey }

func (r stored) like() plan.Table { return plan.Table{Name: r.Name, Fields: r.Shape.Fields} }

func (r stored) width() int64 { return rowBytes(r.Shape.Fields, r.files) }

// rollsUp reports whether the rows can be merged on fewer keys, and are enough to be worth it.
func (r stored) rollsUp() bool {
	return r.Shape.Grouped && r.Shape.Additive() && r.files.Rows() > minRollupRows && r.files.Rows() <= maxRollupSource
}

func (s *Session) fitsInMemory(r stored) bool { return s.FitsMemory(r.Shape, r.files.Rows(), r.files) }

// hotStorage returns a version's rows, folded and in memory, or nil if they are
// too many or are still being loaded.
func (s *Session) hotStorage(r stored) (*plan.Table, error) {
	if !s.fitsInMemory(r) {
		return nil, nil
	}
	at := slot{r.ID, "stored"}
	build := func(s *Session) plan.Relation {
		if r.version.Unfolded == 0 {
			return s.StoredRows(r.Bound, r.files)
		}
		return s.folded(r, s.StoredRows(r.Bound, r.files))
	}
	if r.files.Rows() > maxAwaitedRows {
		return s.onceLoaded(at, r.key(), r.like(), func(s *Session) (plan.Relation, int64, error) { return build(s), r.width(), nil }), nil
	}
	return s.inMemory(at, r.key(), r.like(), r.width(), func() (plan.Relation, error) { return build(s), nil })
}

// folded merges states. Many rows keep the order of their files, by which filters skip them.
func (s *Session) folded(r stored, rows plan.Relation) plan.Relation {
	if r.files.Rows() <= rowGroupRows || !r.Shape.Grouped {
		return r.Shape.Fold(s.Env, rows)
	}
	sorted := plan.Filtered(r.Shape.Fold(s.Env, rows))
	for _, field := range r.Shape.Clustering() {
		sorted.OrderBy = append(sorted.OrderBy, plan.Order{Expr: sorted.Cols[field]})
	}
	return sorted
}

// hotRollup returns a version's rows merged on just the keys that a query reads,
// with NULL for the others, or nil. One wide reflection serves many panels, each
// of which needs a small part of its groups, even where all would not fit. A
// rollup is loaded behind the second query that could use it, and holds nothing
// of any query's literals.
func (s *Session) hotRollup(r stored, read []bool) *plan.Table {
	if !r.rollsUp() || !slices.Contains(read[:r.Shape.Grain()], false) {
		return nil
	}
	at := slot{r.ID, fmt.Sprint("rollup ", read[:r.Shape.Grain()])}
	if !s.hot.wantedBefore(at, r.key()) {
		return nil
	}
	return s.onceLoaded(at, r.key(), r.like(), func(s *Session) (plan.Relation, int64, error) {
		rows := s.onlyKeys(r, read)
		if !s.fitsInMemory(r) {
			count, err := s.Count(r.Shape.Fold(s.Env, rows))
			if err != nil || !s.FitsMemory(r.Shape, count, r.files) {
				s.hot.refuse(at)
				return nil, 0, cmp.Or(err, errors.New("the rollup does not fit in memory"))
			}
		}
		return s.folded(r, rows), r.width(), nil
	})
}

// onlyKeys returns the stored rows with NULL for the keys that are not read.
func (s *Session) onlyKeys(r stored, read []bool) *plan.Block {
	rows := plan.Filtered(s.StoredRows(r.Bound, r.files))
	rows.Cols = r.Shape.NewColumns()
	for i, isRead := range read[:r.Shape.Grain()] {
		if !isRead {
			rows.Select[i] = plan.Cast(plan.Null, r.Shape.Fields[i].Type)
		}
	}
	return rows
}

// currentRows returns a chosen candidate's rows at the session's snapshots, of
// whose fields only some are read. The change that tops it up is kept for the next query.
func (s *Session) currentRows(c *candidate, read []bool) (plan.Relation, error) {
	r := c.stored()
	var hot *plan.Table
	var err error
	// Rows that are replaced are found by all of their keys.
	if c.diff == nil || c.diff.onlyAdds() {
		hot = s.hotRollup(r, read)
	}
	if hot == nil {
		if hot, err = s.hotStorage(r); err != nil {
			return nil, err
		}
	}
	rows := func() plan.Relation {
		if hot != nil {
			return plan.NewScan(hot)
		}
		return s.StoredRows(c.bound, c.files)
	}
	if c.diff == nil || c.diff.Changes == nil {
		return rows(), nil
	}
	update, err := c.diff.Update(rows)
	if err != nil {
		return nil, err
	}
	if add := update.Add; add != nil {
		like := plan.Table{Name: c.Name + " (top-up)", Fields: c.Shape.Fields}
		added, err := s.inMemory(slot{r.ID, "added"}, c.diff.key(), like, r.width(), func() (plan.Relation, error) { return add, nil })
		if err != nil {
			return nil, err
		}
		update.Add = plan.NewScan(added)
	}
	return update.Apply(c.Shape, rows()), nil
}
