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
type Terms struct {
	Plus, Minus []Relation
	// Regrouped says that some terms compute a nested aggregation again.
	Regrouped bool
}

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
func (env *Env) Delta(b *Block, changes map[string]Change) (Terms, error) {
	d := &deriver{Env: env, changes: changes}
	terms := d.relation(b)
	terms.Regrouped = d.regrouped
	return terms, d.err
}

type deriver struct {
	*Env
	changes   map[string]Change
	regrouped bool
	err       error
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

func (d *deriver) before(r Relation) Relation { return MapScans(r, d.scanBefore) }

func (d *deriver) scanBefore(scan *Scan) Relation {
	if d.changes[scan.Table.ID] == (Change{}) {
		return scan
	}
	return scan.At(Before)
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
	var filters []*Subquery
	if b, ok := r.(*Block); ok {
		for _, condition := range b.Where {
			filters = append(filters, membership(condition))
		}
	}
	walkOwn(r, func(e Expr) bool {
		if sub, ok := e.(*Subquery); ok && !slices.Contains(filters, sub) {
			d.refuse(sub.Query, "a subquery other than a filter by IN, EXISTS or NOT EXISTS")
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
			return d.regroup(r)
		}
		terms = d.block(r)
	case *FullJoin:
		terms = d.fullJoin(r, r.Left, d.before(r.Right))
		terms.each(d.fullJoin(r, r.Right, r.Left), Same)
	case *Unnest:
		terms.each(d.relation(r.Input), func(term Relation) Relation { return r.Of(term) })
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
	state := *b
	state.From, state.OrderBy = b.From.Map(d.before, Same), nil
	state.Where = MapScans(&Block{Where: b.Where}, d.scanBefore).(*Block).Where
	withInput := func(i int, input Relation) Relation {
		term := state
		term.From.Inputs = replaced(state.From.Inputs, i, input)
		return &term
	}
	for i, input := range b.From.Inputs {
		terms.each(d.relation(input), func(term Relation) Relation { return withInput(i, term) })
		state.From.Inputs = replaced(state.From.Inputs, i, input)
	}
	// A change on the padded side also adds or removes padding, so the rows on
	// the left that it touches are joined again, before and after.
	for i, join := range b.From.Joins {
		old := state
		state.From.Joins = replaced(state.From.Joins, i, join)
		terms.redo(old, state, d.touching(Pass(join.Right, join.Right.Columns()), join.On))
	}
	// So are the rows for which EXISTS or IN may come out otherwise.
	for i, condition := range b.Where {
		if test := membership(condition); test != nil {
			old := state
			state.Where = replaced(state.Where, i, condition)
			terms.redo(old, state, d.anyChanged(test))
		}
	}
	return terms
}

func replaced[T any](items []T, i int, item T) []T {
	return slices.Replace(slices.Clone(items), i, i+1, item)
}

// redo adds the terms that take a block's touched rows out as they were, and in as they are.
func (t *Terms) redo(before, after Block, touched Expr) {
	if touched != nil {
		before.Where, after.Where = append(slices.Clip(before.Where), touched), append(slices.Clip(after.Where), touched)
		t.Plus, t.Minus = append(t.Plus, &after), append(t.Minus, &before)
	}
}

// membership returns the subquery of a condition that only rows which pass the
// subquery's own test can change. NOT IN is not one: a NULL changes it for all.
func membership(condition Expr) *Subquery {
	negation, negated := AsCall(condition, OpNot)
	if negated {
		condition = negation.Args[0]
	}
	test, ok := condition.(*Subquery)
	if ok && (test.Kind == ExistsSubquery || test.Kind == AnySubquery && !negated && !Has[*Subquery](test.Operand)) {
		return test
	}
	return nil
}

// anyChanged puts a subquery's test to the rows of its change, or is nil if it has none.
func (d *deriver) anyChanged(test *Subquery) Expr {
	change := d.relation(test.Query)
	var tests []Expr
	for _, term := range slices.Concat(change.Plus, change.Minus) {
		tests = append(tests, &Subquery{test.Kind, test.Op, test.Operand, term})
	}
	return Or(tests...)
}

// regroup returns the change of a nested aggregation or DISTINCT: its touched
// groups as they were and as they are. The old ones must come out just as they
// did then, which rules out floating-point sums and whatever has ties to break.
func (d *deriver) regroup(b *Block) (terms Terms) {
	keys := b.Select
	if b.Group != nil {
		keys = b.Group.Keys
	}
	switch {
	case b.Limit != nil || b.Offset != nil || b.HasWindow():
		d.refuse(b, "a nested query with a window function or LIMIT")
	case b.Group != nil && (b.Distinct || b.Group.Sets != nil):
		d.refuse(b, "a nested query with grouping sets, or with both GROUP BY and DISTINCT")
	case slices.ContainsFunc(Find[*Aggregate](b.Late()...), d.mayVary):
		d.refuse(b, "a nested aggregation whose values, such as floating-point sums, may differ when computed again")
	}
	changed := &Block{From: b.From, Where: b.Where}
	same := make([]Expr, len(keys))
	for i, key := range keys {
		same[i] = Fn(OpNotDistinct, changed.Output("", key), key)
	}
	terms.redo(*d.before(b).(*Block), *b, d.touching(changed, same))
	d.regrouped = true
	return terms
}

func (d *deriver) mayVary(a *Aggregate) bool {
	switch a.Func {
	case "count_star", "count", "min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "median", "quantile_cont", "quantile_disc":
		return false
	case "sum", "avg":
		return !d.TypeOf(a.Args[0]).IsExact()
	}
	return true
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
