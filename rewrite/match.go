package rewrite

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
)

// match returns the block restated on a candidate, or why it cannot be.
func (r *rewriter) match(query *plan.Block, candidate *Candidate, asSet bool) (*plan.Block, *Reason) {
	var result *plan.Block
	reason := r.otherZone(candidate.Shape)
	if reason != nil {
		return nil, reason
	}
	present := tablesOf(query.From)
	absent := func(scan *plan.Scan) bool { return !slices.Contains(present, scan.Table.ID) }
	for _, variant := range candidate.Shape.Variants {
		variant = candidate.Shape.Without(variant, candidate.Lossless, absent)
		// The reflection stands for inner inputs, or for those that one left join pads.
		for site := -1; site < len(query.From.Joins); site++ {
			from := query.From
			if site >= 0 {
				from = from.Joins[site].Right
			}
			p := &pairing{rewriter: r}
			if p.from(variant.From, from, false, func() bool {
				p.tried++
				m := &matcher{pairing: p, Candidate: candidate, query: query, site: site, asSet: asSet}
				result = m.restate(variant)
				reason = further(reason, m.refusal)
				return m.refusal == nil
			}) {
				return result, nil
			}
		}
	}
	if reason == nil {
		reason = unpaired(candidate, absent)
	}
	return nil, reason
}

func tablesOf(from plan.From) []string {
	var ids []string
	for _, relation := range from.Relations() {
		switch relation := relation.(type) {
		case *plan.Scan:
			ids = append(ids, relation.Table.ID)
		case *plan.FullJoin:
			ids = append(ids, tablesOf(plan.From{Inputs: []plan.Relation{relation.Left, relation.Right}})...)
		case *plan.Unnest:
			ids = append(ids, tablesOf(plan.FromOne(relation.Input))...)
		}
	}
	return ids
}

func unpaired(candidate *Candidate, absent func(*plan.Scan) bool) *Reason {
	var extra *plan.Scan
	shape, shares := candidate.Shape, false
	for _, relation := range shape.Without(shape.Variants[0], slices.Concat(candidate.Lossless, candidate.WasLossless), absent).From.Relations() {
		switch relation := relation.(type) {
		case *plan.FullJoin:
			shares = true
		case *plan.Unnest:
			if !slices.ContainsFunc(plan.Scans(relation), absent) {
				return Because(OtherJoin, "it unnests %s, and the query does not, or joins its tables in another way", relation.List)
			}
		case *plan.Scan:
			if shares = shares || !absent(relation); extra == nil && absent(relation) {
				extra = relation
			}
		default:
			return Because(OtherTables, "it stores a nested query that this one does not repeat")
		}
	}
	if !shares {
		return unread
	} else if extra != nil {
		return ExtraTable(extra.Table.Name)
	} else if candidate.WasLossless != nil && slices.ContainsFunc(plan.Scans(shape.Rows), absent) {
		return Because(OtherTables, "it also reads a table that the query does not, and that join must be measured again; refresh it")
	}
	return Because(OtherJoin, "it joins its tables in another way than the query does")
}

// matcher is one attempt: one block, one reflection, one pairing. The first
// refusal sticks, and makes whatever is built afterwards meaningless.
type matcher struct {
	// derivations counts the calls of partial.
	derivations int
	*pairing
	*Candidate
	query *plan.Block
	// site is the left join whose padded side the reflection stands for, or -1.
	site  int
	asSet bool

	// translate restates an expression of the reflection in the query's columns.
	translate func(plan.Expr) plan.Expr
	// known holds in every stored row.
	known   *plan.Facts
	covered []*plan.Column
	stored  layout.Columns
	keys    []storedKey
	// narrowed holds integer columns that are stored in another width.
	narrowed   []storedKey
	buckets    []storedBucket
	translated []plan.State
	// pieces is nil unless some of the rows come from the base tables.
	pieces *pieces
	// sections are those that the restated block reads.
	sections []int
	// zoned lists the keys that would have other values in the session's zone.
	zoned []int
	// expressing is what express is at work on, for a refusal to name.
	expressing plan.Expr
	// wanted is the latest function of a time that was tried, for a refusal to name.
	wanted  plan.Step
	refusal *Reason
}

func (m *matcher) refuse(code Code, format string, args ...any) plan.Expr {
	if m.refusal == nil {
		m.refusal = Because(code, format, args...)
	}
	return plan.Null
}

// attempt runs f and reports whether it went through, forgetting its refusal.
func (m *matcher) attempt(f func()) bool {
	before := m.refusal
	m.refusal = nil
	f()
	ok := m.refusal == nil
	m.refusal = before
	return ok
}

func (m *matcher) padded() bool { return m.site >= 0 }

// filters returns the conditions that the paired relations' rows must meet.
func (m *matcher) filters() []plan.Expr {
	if m.padded() {
		return m.query.From.Joins[m.site].On
	}
	return m.query.Where
}

func (m *matcher) restate(variant layout.Variant) *plan.Block {
	toQuery := plan.Substitute(m.columns(m.Shape.Used))
	for _, pair := range m.conditions {
		stored, query := toQuery.All(pair[0]), pair[1]
		if m.Know(stored).ImplyAll(query) != nil || m.Know(query).ImplyAll(stored) != nil {
			m.refuse(OtherJoin, "its outer join is on %s, and the query's on %s", plan.And(stored...), plan.And(query...))
			return nil
		}
	}
	for _, pair := range m.relations {
		if stored, ok := pair[0].(*plan.Unnest); ok && !plan.Equal(toQuery.Apply(stored.List), pair[1].(*plan.Unnest).List) {
			m.refuse(OtherJoin, "it unnests %s, and the query %s", stored.List, pair[1].(*plan.Unnest).List)
			return nil
		}
	}
	where := toQuery.All(variant.Where)
	if unmet := m.Know(m.filters()).ImplyAll(where); unmet != nil {
		if _, _, joins := plan.EqualColumns(unmet); joins {
			m.refuse(OtherJoin, "it joins on %s, which the query does not", unmet)
		} else {
			m.refuse(NarrowerFilter, "it holds only rows where %s, and the query may need others; widen its filter", unmet)
		}
		return nil
	}
	m.known = m.Know(slices.Concat(where, toQuery.All(variant.Known)))
	m.translate = func(e plan.Expr) plan.Expr { return m.known.Canonical(toQuery.Apply(e)) }
	residual := append(slices.DeleteFunc(slices.Clone(m.filters()), m.known.Imply), toQuery.All(variant.Guards)...)

	scan := plan.NewScan(m.Table)
	m.offer(scan, variant)
	rows, residual := m.withEdges(scan, residual)
	b := *m.query
	if m.padded() {
		b.From.Joins = slices.Clone(b.From.Joins)
		b.From.Joins[m.site] = plan.LeftJoin{Right: m.replace(m.query.From.Joins[m.site].Right, rows), On: residual}
	} else {
		b.From, b.Where = m.replace(b.From, rows), residual
	}
	b.From, b.Where = b.From.Map(plan.Same, m.express), m.expressAll(b.Where)
	if m.refusal != nil {
		return nil
	}
	alone := len(b.From.Relations()) == 1
	var result *plan.Block
	if m.Shape.Grouped {
		result = m.rollUp(&b, alone && m.pieces == nil && m.zoned == nil && m.Folded)
	} else {
		m.sections, result = []int{0}, m.readRaw(&b, residual, alone)
	}
	if m.refusal == nil && m.pieces != nil {
		m.fillPieces(result, scan)
	}
	return result
}

// readRaw finishes a block on a raw reflection.
func (m *matcher) readRaw(b *plan.Block, residual []plan.Expr, alone bool) *plan.Block {
	q, shape := m.query, m.Shape
	sameRows := alone && q.Group == nil
	if sameRows {
		m.offerWindows(residual)
	}
	cut := shape.Qualify != nil || shape.Top > 0
	if cut && !sameRows {
		m.refuse(RowsCut, "its QUALIFY or LIMIT has dropped rows that the query groups or joins")
	}
	if shape.Qualify != nil {
		m.requireQualify()
	}
	if shape.Top > 0 {
		m.requireTop(residual)
	}
	if q.Group != nil {
		b.Group = &plan.Grouping{Keys: m.expressAll(q.Group.Keys), Cols: q.Group.Cols, Sets: q.Group.Sets}
	}
	b.MapLate(m.express)
	for _, e := range b.Late() {
		plan.Walk(e, func(e plan.Expr) bool {
			if _, recomputed := e.(*plan.Window); recomputed && cut {
				m.refuse(RowsCut, "%s needs rows that its QUALIFY or LIMIT has dropped", e)
			}
			m.requireOrderFree(e)
			return true
		})
	}
	return b.WithoutIdleQualify()
}

var positional = []string{"row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value"}

// requireOrderFree refuses what depends on the order of rows, which a reflection does not keep.
func (m *matcher) requireOrderFree(e plan.Expr) {
	dependent := false
	switch e := e.(type) {
	case *plan.Aggregate:
		dependent = e.NeedsRowOrder()
	case *plan.Window:
		dependent = e.Sort == nil && m.query.Group == nil && (e.NeedsRowOrder() || e.Bounds != nil || slices.Contains(positional, e.Func))
	}
	if dependent {
		m.refuse(OrderDependent, "%s depends on the order in which rows are read; give it an ORDER BY", e)
	}
}

// offerWindows makes the stored windows available whose partitions the residual
// filters keep or drop whole.
func (m *matcher) offerWindows(residual []plan.Expr) {
	for i, key := range m.Shape.Keys {
		if !plan.Has[*plan.Window](key) {
			continue
		}
		key = m.translate(key)
		splits := func(w *plan.Window) bool {
			return slices.ContainsFunc(residual, func(e plan.Expr) bool { return !m.determines(w.Partition, e) })
		}
		if !slices.ContainsFunc(plan.Find[*plan.Window](key), splits) {
			m.keys = append(m.keys, storedKey{key, m.stored.Keys[i]})
		} else if m.Shape.Qualify != nil {
			m.refuse(RowsCut, "its QUALIFY has ranked rows that the query filters out; filter only on what it partitions by")
		}
	}
}

// determines reports whether e takes nothing from the paired tables but the given values.
func (m *matcher) determines(values []plan.Expr, e plan.Expr) bool {
	determined := true
	plan.WalkDeep(m.known.Canonical(e), func(e plan.Expr) bool {
		if plan.IndexOf(values, e) >= 0 {
			return false
		}
		determined = determined && !plan.IsAmong(m.covered)(e)
		return determined
	})
	return determined
}

func (m *matcher) requireQualify() {
	facts := m.Know(plan.Replacer(m.known.Canonical).All(m.query.Qualify))
	for _, condition := range m.Shape.Qualify {
		condition = m.translate(condition)
		if !facts.Imply(condition) {
			m.refuse(RowsCut, "it holds only rows where %s", condition)
		}
	}
}

func (m *matcher) requireTop(residual []plan.Expr) {
	q := m.query
	needed, limited := layout.RowsNeeded(m.Env, q)
	samePrefix := len(q.OrderBy) > 0 && len(q.OrderBy) <= len(m.Shape.OrderBy)
	for i := 0; samePrefix && i < len(q.OrderBy); i++ {
		stored, wanted := m.Shape.OrderBy[i], q.OrderBy[i]
		stored.Expr, wanted.Expr = m.translate(stored.Expr), m.known.Canonical(wanted.Expr)
		samePrefix = plan.SameOrder([]plan.Order{stored}, []plan.Order{wanted})
	}
	sameQualify := plan.SameSet(plan.Replacer(m.translate).All(m.Shape.Qualify), plan.Replacer(m.known.Canonical).All(q.Qualify))
	if !limited || needed > m.Shape.Top || !samePrefix || !sameQualify || len(residual) > 0 || q.Distinct {
		m.refuse(RowsCut, "it holds only the first %d rows in its own order", m.Shape.Top)
	}
}
