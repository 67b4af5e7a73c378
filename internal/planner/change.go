package planner

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/rewrite"
)

// RebuildError says why a change cannot be applied to what is stored.
type RebuildError struct{ Reason string }

func (e *RebuildError) Error() string { return e.Reason }

// TableChange is how one source differs from what a version took in.
type TableChange struct {
	Table *catalog.Table
	From  catalog.Bookmark
	catalog.Change
}

// Diff is what lies between a version and the snapshots that the session sees.
// A refresh stores its Update; a query on a reflection that is behind applies
// the same Update on the fly.
type Diff struct {
	session *Session
	bound   *Bound
	version *reflections.Version
	// Changes leaves out the tables whose rows are provably the same.
	Changes []TableChange
	terms   *plan.Terms
}

// IsBehind reports whether any source has another snapshot than a version took in.
func (s *Session) IsBehind(b *Bound, version *reflections.Version) bool {
	return slices.ContainsFunc(s.Sources(b), func(table *catalog.Table) bool {
		state, _ := version.Source(table.UUID())
		return state.SnapshotID != table.Current().ID
	})
}

// Diff compares snapshots, by their metadata alone. The version must fit the shape.
func (s *Session) Diff(b *Bound, version *reflections.Version) (*Diff, error) {
	d := &Diff{session: s, bound: b, version: version}
	for _, table := range s.Sources(b) {
		state, _ := version.Source(table.UUID())
		if state.SnapshotID == table.Current().ID {
			continue
		}
		change, err := table.Diff(s.ctx, state.Bookmark)
		if err != nil {
			return nil, historyError(table, err)
		}
		if !change.Empty() {
			d.Changes = append(d.Changes, TableChange{table, state.Bookmark, change})
		}
	}
	return d, nil
}

func historyError(table *catalog.Table, err error) error {
	if errors.Is(err, catalog.ErrHistoryGone) || errors.Is(err, fs.ErrNotExist) {
		return &RebuildError{"it was built from a snapshot of " + DisplayName(table.Name()) + " whose files are gone"}
	}
	return err
}

// Verify checks that the removed rows can be read, if they must be. That is
// better found out now than halfway through.
func (d *Diff) Verify() error {
	if d.IsFree() {
		return nil
	}
	for _, c := range d.Changes {
		if err := c.Removed.Verify(d.session.ctx); err != nil {
			return historyError(c.Table, err)
		}
	}
	return nil
}

// Terms returns the change of the shape's rows, on real files.
func (d *Diff) Terms() (plan.Terms, error) {
	if d.terms != nil {
		return *d.terms, nil
	}
	changes := map[string]plan.Change{}
	for _, c := range d.Changes {
		changes[c.Table.UUID()] = plan.Change{Added: c.Added.Len() > 0, Removed: c.Removed.Len() > 0}
	}
	terms, err := d.session.Derive(d.bound, changes)
	if err != nil {
		return terms, err
	}
	place := func(scan *plan.Scan) plan.Relation {
		i := slices.IndexFunc(d.Changes, func(c TableChange) bool { return c.Table.UUID() == scan.Table.ID })
		switch scan.Version {
		case plan.Added:
			return d.session.Reading(scan, d.Changes[i].Added)
		case plan.Removed:
			return d.session.Reading(scan, d.Changes[i].Removed)
		case plan.Before:
			files, failed := d.Changes[i].Table.FilesAt(d.session.ctx, d.Changes[i].From)
			err = errors.Join(err, historyError(d.Changes[i].Table, failed))
			return d.session.Reading(scan, files)
		}
		return scan
	}
	for _, list := range [][]plan.Relation{terms.Plus, terms.Minus} {
		for i, term := range list {
			list[i] = plan.MapScans(term, place)
		}
	}
	if err == nil {
		d.terms = &terms
	}
	return terms, err
}

// Derive returns the terms of a shape's change, or a RebuildError if such a
// change cannot be applied to what the shape stores.
func (s *Session) Derive(b *Bound, changes map[string]plan.Change) (plan.Terms, error) {
	shape := b.Shape
	terms, err := s.Delta(shape.Build(shape.Rows).Input(), changes)
	var nonlinear *plan.NonlinearError
	switch {
	case errors.As(err, &nonlinear):
		return terms, &RebuildError{nonlinear.Error()}
	case shape.HasWindow() && (len(shape.Unit()) == 0 || shape.Top > 0):
		return terms, &RebuildError{"its window functions span the whole table: they share no PARTITION BY column, or a LIMIT follows them"}
	case shape.Top > 0 && terms.Minus != nil:
		return terms, &RebuildError{"rows were removed, and it keeps only the first " + strconv.FormatInt(shape.Top, 10)}
	}
	return terms, err
}

// key is the same for diffs between the same rows.
func (d *Diff) key() string {
	key := d.version.Table.MetadataLocation() + d.bound.Identity.Hash + d.bound.fieldsKey
	for _, c := range d.Changes {
		key += fmt.Sprint(" ", c.Table.UUID(), c.Table.Current().ID)
	}
	return key
}

// Cost estimates the number of values that applying the change reads.
func (d *Diff) Cost() (float64, error) {
	terms, err := d.Terms()
	if err == nil {
		err = d.Verify()
	}
	if err != nil {
		return 0, err
	}
	shape, total := d.bound.Shape, 0.0
	if d.IsFree() {
		terms.Minus = nil
	}
	for _, term := range slices.Concat(terms.Plus, terms.Minus) {
		total += rewrite.Cost(statistics{Session: d.session}, shape.Build(term.(*plan.Block)))
	}
	// Which groups are touched is not known yet.
	switch method := MethodFor(shape, terms); {
	case method == RecomputeGroups && shape.Additive():
		total += d.rereadCost()
	case method == RecomputeGroups || method == RecomputePartitions:
		// Finding the touched rows is the lesser part of computing windows and finished aggregates.
		total += d.RebuildCost() / 4
	}
	return total, nil
}

// rereadCost is RebuildCost within the span of time of the removed rows.
func (d *Diff) rereadCost() float64 {
	shape := d.bound.Shape
	var within []plan.Expr
	for _, scan := range plan.Scans(shape.Rows) {
		if len(d.Changes) != 1 || scan.Table.ID != d.Changes[0].Table.UUID() {
			continue
		}
		for _, bucket := range shape.Buckets {
			if !plan.IsAmong(scan.Cols)(bucket.Base) {
				continue
			}
			low, high, ok := d.Changes[0].Removed.Range(bucket.Base.(*plan.Column).FieldID)
			if ok && low.IsOrdinaryTime() && high.IsOrdinaryTime() {
				within = append(within, plan.Between(bucket.Base, bucket.Type, bucket.Grain.Floor(low.Micros()), bucket.Grain.Next(high.Micros())))
			}
		}
	}
	return rewrite.Cost(statistics{Session: d.session}, shape.Build(shape.Where(within...)))
}

// RebuildCost is Cost for computing the shape from all rows.
func (d *Diff) RebuildCost() float64 {
	return rewrite.Cost(statistics{Session: d.session}, d.bound.Shape.Build(d.bound.Shape.Rows))
}
