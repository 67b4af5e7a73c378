package plan

import (
	"fmt"
	"slices"
)

// Change says how a table differs between two snapshots.
type Change struct{ Added, Removed bool }

// Terms is the change of a relation: its new rows are the old ones, with those
// of Plus added and then those of Minus taken out. Every term has the columns of
// the relation. Rows may be in both.
type Terms struct{ Plus, Minus []Relation }

// NonlinearError names the construct whose change Delta cannot derive.
type NonlinearError struct{ Table, Construct string }

func (e *NonlinearError) Error() string {
	return fmt.Sprintf("%s is read inside %s", e.Table, e.Construct)
}

// Delta returns the change of a block that only joins, filters and projects,
// given the changes of its tables by ID. The terms scan the Added, Removed,
// Before and Current rows of those tables.
//
// Tables change one at a time: while one does, those to its left have changed
// already and those to its right have not, so self-joins and changes to several
// tables need no special case.
func Delta(b *Block, changes map[string]Change) (Terms, error) {
	d := &deriver{changes: changes}
	terms := d.relation(b)
	return terms, d.err
}

type deriver struct {
	changes map[string]Change
	err     error
}

func (d *deriver) changed(r Relation) *Scan {
	for _, scan := range Scans(r) {
		if d.changes[scan.Table.ID] != (Change{}) {
			return scan
		}
	}
	return nil
}

func (d *deriver) refuse(r Relation, construct string) {
	if scan := d.changed(r); scan != nil && d.err == nil {
		d.err = &NonlinearError{scan.Table.Name, construct}
	}
}

// At reads another version of the table into the same columns.
func (s *Scan) At(version Version) *Scan {
	scan := *s
	scan.Version = version
	return &scan
}

func (d *deriver) before(r Relation) Relation {
	return MapScans(r, func(scan *Scan) Relation {
		if d.changes[scan.Table.ID] == (Change{}) {
			return scan
		}
		return scan.At(Before)
	})
}

// each adds the terms of part, as wrap places them.
func (t *Terms) each(part Terms, wrap func(Relation) Relation) {
	t.Plus = append(t.Plus, mapAll(part.Plus, wrap)...)
	t.Minus = append(t.Minus, mapAll(part.Minus, wrap)...)
}

func (d *deriver) relation(r Relation) (terms Terms) {
	if d.changed(r) == nil {
		return terms
	}
	walkOwn(r, func(e Expr) bool {
		if sub, ok := e.(*Subquery); ok {
			d.refuse(sub.Query, "a subquery")
		}
		return true
	})
	switch r := r.(type) {
	case *Scan:
		if d.changes[r.Table.ID].Added {
			terms.Plus = []Relation{r.At(Added)}
		}
		if d.changes[r.Table.ID].Removed {
			terms.Minus = []Relation{r.At(Removed)}
		}
	case *Block:
		if !r.IsPlain() {
			d.refuse(r, "a nested aggregation, window, DISTINCT or LIMIT")
			break
		}
		terms = d.block(r)
	case *FullJoin:
		terms = d.fullJoin(r, r.Left, d.before(r.Right))
		terms.each(d.fullJoin(r, r.Right, r.Left), Same)
	case *SetOp:
		if r.Op != UnionAll {
			d.refuse(r, r.Op)
		}
		for i, input := range r.Inputs {
			terms.each(d.relation(input), func(term Relation) Relation {
				// The other branches stay, with no rows, to keep the union's types.
				inputs := mapAll(r.Inputs, func(other Relation) Relation { return Filtered(other, False) })
				inputs[i] = term
				return Concat(r.Cols, inputs...)
			})
		}
	case *CTE:
		terms.each(d.relation(r.Body), func(term Relation) Relation { return &CTE{term, r.Cols} })
	default:
		d.refuse(r, "syntax that is kept as text")
	}
	return terms
}

func (d *deriver) block(b *Block) (terms Terms) {
	state := b.From.Map(d.before, Same)
	with := func(from From, where ...Expr) Relation {
		term := *b
		term.From, term.Where, term.OrderBy = from, slices.Concat(b.Where, where), nil
		return &term
	}
	withInput := func(i int, input Relation) From {
		return From{slices.Replace(slices.Clone(state.Inputs), i, i+1, input), state.Joins}
	}
	for i, input := range b.From.Inputs {
		terms.each(d.relation(input), func(term Relation) Relation { return with(withInput(i, term)) })
		state = withInput(i, input)
	}
	// A change on the padded side also adds or removes padding, so the rows on
	// the left that it touches are joined again, before and after.
	for i, join := range b.From.Joins {
		old := state
		state.Joins = slices.Replace(slices.Clone(state.Joins), i, i+1, join)
		if touched := d.touching(Pass(join.Right, join.Right.Columns()), join.On); touched != nil {
			terms.Plus, terms.Minus = append(terms.Plus, with(state, touched)), append(terms.Minus, with(old, touched))
		}
	}
	return terms
}

// touching tests whether a changed row of r meets the conditions, or is nil if
// r has not changed.
func (d *deriver) touching(r Relation, on []Expr) Expr {
	change := d.relation(r)
	var tests []Expr
	for _, term := range slices.Concat(change.Plus, change.Minus) {
		tests = append(tests, Exists(Pass(FromOne(term), nil, on...)))
	}
	return Or(tests...)
}

// fullJoin returns the change that comes from one side, as that of a left join
// from that side plus that of the other side's unmatched rows.
func (d *deriver) fullJoin(j *FullJoin, side, other Relation) (terms Terms) {
	join := func(kept, padded Relation, on []Expr, where ...Expr) Relation {
		return Pass(From{[]Relation{kept}, []LeftJoin{{FromOne(padded), on}}}, Yields(j), where...)
	}
	terms.each(d.relation(side), func(term Relation) Relation { return join(term, other, j.On) })
	if touched := d.touching(side, j.On); touched != nil {
		unmatched := func(side Relation) Relation {
			return join(other, side, []Expr{False}, touched, Not(Exists(Pass(FromOne(side), nil, j.On...))))
		}
		terms.Plus, terms.Minus = append(terms.Plus, unmatched(side)), append(terms.Minus, unmatched(d.before(side)))
	}
	return terms
}
