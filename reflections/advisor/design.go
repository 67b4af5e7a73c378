package advisor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections/layout"
)

// term is a key, column, measure or filter, on the study's own scans.
type term struct {
	id   int
	expr plan.Expr
	// time is set for a key that is a time, or buckets of one.
	time *plan.Bucket

	// A measure has states that merge, or the value whose occurrences it needs
	// counted. With neither it is rigid: it serves only its own grouping.
	states  []plan.State
	counted *term
}

func (st *study) term(e plan.Expr) *term {
	if i := slices.IndexFunc(st.terms, func(t *term) bool { return plan.Equal(t.expr, e) }); i >= 0 {
		return st.terms[i]
	}
	t := &term{id: len(st.terms), expr: e}
	st.terms = append(st.terms, t)
	if aggregate, ok := e.(*plan.Aggregate); ok {
		if recipe, ok := st.Recipe(aggregate); ok {
			t.states = recipe.States
			if sum := t.states[0]; len(t.states) == 1 && sum.Kind == plan.SumState {
				t.states = append(t.states, st.NewState(plan.CountState, sum.Arg, sum.Filter...))
			}
		} else if value, ok := st.Counted(aggregate); ok {
			t.counted = st.term(value)
		}
	} else if bucket, ok := layout.BucketOf(st.Env, e); ok {
		t.time = &bucket
	}
	return t
}

// gives reports whether storing t makes it needless to store other.
func (t *term) gives(other *term) bool {
	switch {
	case t == other:
		return true
	case t.time != nil && other.time != nil:
		return plan.Equal(t.time.Base, other.time.Base) && t.time.Grain.Divides(other.time.Grain)
	case other.counted != nil:
		return t.counted == other.counted
	}
	return other.states != nil && !slices.ContainsFunc(other.states, func(s plan.State) bool { return !slices.ContainsFunc(t.states, s.Equal) })
}

// terms is a set, in the order of ids.
type terms []*term

func (ts terms) give(t *term) bool {
	return slices.ContainsFunc(ts, func(own *term) bool { return own.gives(t) })
}

// lacking returns those of others that the set does not give.
func (ts terms) lacking(others terms) terms { return slices.DeleteFunc(slices.Clone(others), ts.give) }

// plus adds terms, and drops those that they make needless.
func (ts terms) plus(others ...*term) terms {
	for _, t := range others {
		if !ts.give(t) {
			ts = append(slices.DeleteFunc(slices.Clone(ts), t.gives), t)
			slices.SortFunc(ts, func(a, b *term) int { return cmp.Compare(a.id, b.id) })
		}
	}
	return ts
}

func (ts terms) exprs() []plan.Expr {
	exprs := make([]plan.Expr, len(ts))
	for i, t := range ts {
		exprs[i] = t.expr
	}
	return exprs
}

func (ts terms) String() string {
	var ids strings.Builder
	for _, t := range ts {
		fmt.Fprint(&ids, t.id, ",")
	}
	return ids.String()
}

// outline is what a reflection would store.
type outline struct {
	join    *join
	grouped bool
	// keys are the columns of a raw reflection.
	keys, measures, filters terms
	sort                    *term
}

// design is an outline and what is known of it.
type design struct {
	outline
	id int
	// size comes from the sample, until measured says that a trial build gave it.
	size     planner.Size
	measured bool
	// unfit marks one that cannot be built, or would not pay.
	unfit   bool
	shape   *layout.Shape
	serves  []*subject
	foresee []*guess
}

// design returns the study's one design for an outline.
func (st *study) design(o outline) *design {
	key := fmt.Sprintf("%p %t %s/%s/%s/%p", o.join, o.grouped, o.keys, o.measures, o.filters, o.sort)
	if st.designs[key] == nil {
		st.designs[key] = &design{outline: o, id: len(st.designs)}
		o.join.designs = append(o.join.designs, st.designs[key])
		o.join.sample.want(o)
	}
	return st.designs[key]
}

// gives reports whether o stores all that other does.
func (o outline) gives(other outline) bool {
	return o.join == other.join && o.grouped == other.grouped && slices.Equal(o.filters, other.filters) &&
		!slices.ContainsFunc(other.keys, func(t *term) bool { return !o.keys.give(t) }) &&
		!slices.ContainsFunc(other.measures, func(t *term) bool { return !o.measures.give(t) })
}

func (o outline) rigid() bool {
	return slices.ContainsFunc(o.measures, func(t *term) bool { return t.states == nil && t.counted == nil })
}

// merged returns an outline that stores all that two do, if there is one.
func (o outline) merged(other outline) (outline, bool) {
	if o.join != other.join || o.grouped != other.grouped || !slices.Equal(o.filters, other.filters) ||
		o.sort != other.sort || o.rigid() || other.rigid() {
		return o, false
	}
	o.keys, o.measures = o.keys.plus(other.keys...), o.measures.plus(other.measures...)
	return o, o.sort == nil || slices.Contains(o.keys, o.sort)
}

// counted lists the values that get a section of their own.
func (o outline) counted() (values terms) {
	for _, measure := range o.measures {
		if measure.counted != nil && !slices.Contains(o.keys, measure.counted) {
			values = values.plus(measure.counted)
		}
	}
	return values
}

// states is about how many columns hold the measures.
func (o outline) states() int {
	if !o.grouped {
		return 0
	}
	count := 1
	for _, measure := range o.measures {
		count += max(len(measure.states), 1)
	}
	return count
}

// block returns the query that defines the outline.
func (o outline) block() *plan.Block {
	b := o.join.rows()
	b.Where = append(b.Where, o.filters.exprs()...)
	outputs := o.keys.exprs()
	if o.grouped {
		b.Group = plan.GroupBy(outputs...)
		outputs = slices.Concat(plan.Exprs(b.Group.Cols), o.measures.exprs(), []plan.Expr{plan.RowCount.Build()})
	}
	for _, e := range outputs {
		b.Output("", e)
	}
	return b
}

// hypothesis returns a design as the planner takes it, or nil if it is unfit.
func (st *study) hypothesis(d *design) *planner.Hypothesis {
	if d.shape == nil && !d.unfit {
		b := d.block()
		shape, err := layout.New(st.Env, b, make([]plan.Field, len(b.Cols)))
		d.shape, d.unfit = shape, err != nil
	}
	if d.unfit {
		return nil
	}
	h := &planner.Hypothesis{Name: d.label(), Shape: d.shape, Rows: d.size.Rows}
	if d.sort != nil {
		h.SortField, h.SortValues = slices.Index(d.keys, d.sort)+1, st.groups(d.join, terms{d.sort}, d.filters)
	}
	return h
}

// label is a name that no real reflection can have.
func (d *design) label() string { return fmt.Sprint("\x00", d.id) }
