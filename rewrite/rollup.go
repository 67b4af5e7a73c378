package rewrite

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// rollUp finishes a block on an aggregation reflection. If folded, the block
// reads nothing but one stored row for each of the reflection's groups.
func (m *matcher) rollUp(b *plan.Block, folded bool) *plan.Block {
	q := m.query
	if q.Group == nil {
		if !q.Distinct && (!m.asSet || q.Limit != nil || q.Offset != nil) || q.HasWindow() {
			m.refuse(NeedsDetail, "it holds groups, and the query needs single rows; that takes a raw reflection")
		}
		b.MapLate(m.express)
		m.readSections(b, 0)
		return b
	}
	b.Group = &plan.Grouping{Keys: m.expressAll(q.Group.Keys), Cols: q.Group.Cols, Sets: q.Group.Sets}
	oneRowPerGroup := folded && q.Group.Sets == nil && m.determinesGroup(b.Group.Keys)
	var measures []measure
	var aggregates []plan.Expr
	sections := []int{}
	for _, aggregate := range plan.Find[*plan.Aggregate](q.Late()...) {
		if m.refusal == nil && plan.IndexOf(aggregates, aggregate) < 0 {
			measure := m.measure(aggregate, oneRowPerGroup)
			measures, aggregates, sections = append(measures, measure), append(aggregates, aggregate), append(sections, measure.section)
		}
	}
	if m.refusal != nil {
		return nil
	}
	slices.Sort(sections)
	if sections = slices.Compact(sections); len(sections) == 0 {
		sections = []int{0}
	}
	m.readSections(b, sections...)

	merger := &merger{matcher: m, block: b, mixed: len(sections) > 1}
	merger.skip = oneRowPerGroup && len(q.Group.Keys) > 0 &&
		!slices.ContainsFunc(measures, func(x measure) bool { return x.recipe == nil || x.section > 0 })
	if slices.ContainsFunc(measures, func(x measure) bool { return x.ranked != nil }) {
		merger.stage()
	}
	finished := make([]plan.Expr, len(measures))
	for i, measure := range measures {
		t := m.TypeOf(measure.aggregate)
		if t == "" {
			m.refuse(MissingMeasure, "the type of %s is unknown", measure.aggregate)
		}
		finished[i] = plan.Cast(merger.finish(measure), t)
	}
	var replace func(plan.Expr) plan.Expr
	replace = func(e plan.Expr) plan.Expr {
		if _, ok := e.(*plan.Aggregate); ok {
			return finished[plan.IndexOf(aggregates, e)]
		}
		return plan.MapOperands(e, replace)
	}
	b.MapLate(replace)
	if merger.skip {
		return ungrouped(b)
	}
	return b
}

// readSections keeps the rows of other sections out.
func (m *matcher) readSections(b *plan.Block, sections ...int) {
	m.sections = sections
	condition := m.stored.In(sections...)
	switch {
	case condition == nil:
	case m.padded():
		b.From.Joins[m.site].On = append(slices.Clip(b.From.Joins[m.site].On), condition)
	default:
		b.Where = append(slices.Clip(b.Where), condition)
	}
}

// determinesGroup reports whether the query's keys and filters fix every stored key.
func (m *matcher) determinesGroup(keys []plan.Expr) bool {
	var facts *plan.Facts
	for i, column := range m.stored.Keys {
		if plan.IndexOf(keys, column) >= 0 {
			continue
		}
		if facts == nil {
			facts = m.Know(m.query.Where)
		}
		if facts.Pinned(m.translate(m.Shape.Keys[i])) == nil {
			return false
		}
	}
	return true
}

// ungrouped drops the grouping of a block whose groups are single rows.
func ungrouped(b *plan.Block) *plan.Block {
	keys := plan.Substitute(plan.Binding(b.Group.Cols, b.Group.Keys))
	b.MapLate(func(e plan.Expr) plan.Expr {
		return plan.Replacer(func(e plan.Expr) plan.Expr {
			if _, ok := plan.AsCall(e, plan.OpGrouping); ok {
				return plan.Cast(plan.Number("0"), plan.BigInt)
			}
			return keys(e)
		}).Apply(e)
	})
	b.Where, b.Having, b.Group = slices.Concat(b.Where, b.Having), nil, nil
	return b
}

// merger turns measures into the aggregates of a block.
type merger struct {
	*matcher
	block *plan.Block
	// mixed says that the block reads more than one section.
	mixed bool
	// skip says that each group has one row, so there is nothing to merge.
	skip bool

	// A percentile needs running totals over a group's distinct values. Then
	// counts groups by the keys and those values, and totals adds the windows.
	counts, totals *plan.Block
	partition      []plan.Expr
}

func (g *merger) stage() {
	b := g.block
	g.counts = &plan.Block{From: b.From, Where: b.Where, Group: plan.GroupBy(), Sealed: true}
	g.totals = &plan.Block{From: plan.FromOne(g.counts), Sealed: true}
	keys := make([]plan.Expr, len(b.Group.Keys))
	for i, key := range b.Group.Keys {
		below := g.groupCounts(key)
		g.partition, keys[i] = append(g.partition, below), g.totals.Output("", below)
	}
	b.From, b.Where, b.Group.Keys = plan.FromOne(g.totals), nil, keys
}

// groupCounts makes e a key of the lowest stage, and returns its column there.
func (g *merger) groupCounts(e plan.Expr) plan.Expr {
	return yield(g.counts, g.counts.Group.Add(e))
}

// yield returns the column in which a stage yields e, which it adds if need be.
func yield(stage *plan.Block, e plan.Expr) plan.Expr {
	if i := plan.IndexOf(stage.Select, e); i >= 0 {
		return stage.Cols[i]
	}
	return stage.Output("", e)
}

func (g *merger) finish(x measure) plan.Expr {
	var inSection plan.Expr
	if g.mixed {
		inSection = g.stored.In(x.section)
	}
	if g.mixed && g.padded() {
		// A row of padding is in every section.
		inSection = plan.Or(inSection, plan.Fn(plan.OpIsNull, g.stored.Section))
	}
	switch {
	case x.ranked != nil:
		return x.ranked(g.multiset(plan.When(inSection, x.value)))
	case x.direct != nil:
		direct := *x.direct
		direct.Filter = plan.And(direct.Filter, inSection)
		if g.counts == nil {
			return &direct
		}
		return plan.MapOperands(&direct, func(e plan.Expr) plan.Expr {
			if plan.IsConstant(e) {
				return e
			}
			return g.above(g.groupCounts(e))
		})
	}
	merged := make([]plan.Expr, len(x.partial))
	for i, state := range x.recipe.States {
		merged[i] = plan.When(inSection, x.partial[i])
		if g.counts != nil {
			merged[i] = g.above(yield(g.counts, state.Merge(merged[i])))
		}
		if !g.skip {
			merged[i] = state.Merge(merged[i])
		}
	}
	return x.recipe.Finish(merged)
}

// multiset implements plan.Multiset on the stages of a merger.
type multiset struct {
	*merger
	// value and count are columns of the lowest stage.
	value, count plan.Expr
}

func (g *merger) multiset(value plan.Expr) multiset {
	occurrences := plan.State{Kind: plan.CountState, Arg: value}
	return multiset{g, g.groupCounts(value), yield(g.counts, occurrences.Merge(occurrences.Single(value, g.weight())))}
}

// above returns the column in which the stage with the windows yields e.
func (g *merger) above(e plan.Expr) plan.Expr { return yield(g.totals, e) }

func (s multiset) total(partition []plan.Expr, sort ...plan.Order) plan.Expr {
	return s.above(plan.Cast(&plan.Window{Aggregate: *plan.Agg("sum", s.count), Partition: partition, Sort: sort}, plan.BigInt))
}

func (s multiset) Size() plan.Expr { return s.total(s.partition) }

func (s multiset) Nth(position plan.Expr) plan.Expr {
	reached := plan.Fn(plan.OpGreater, s.total(s.partition, plan.Order{Expr: s.value}), position)
	return plan.Agg("min", plan.When(reached, s.above(s.value)))
}

func (s multiset) Commonest() plan.Expr {
	return plan.Agg("arg_max", s.above(s.value), s.total(append(slices.Clip(s.partition), s.value)))
}
