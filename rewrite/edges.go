package rewrite

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// maxCuts bounds the instants inside a query's range whose buckets are read from the base tables.
const maxCuts = 6

// pieces divides the range [from, to) of a bucket's time. Runs of whole buckets
// come from storage, and the other pieces, the edges, from the base tables.
type pieces struct {
	storedBucket
	from, to int64
	// cuts are the instants at which the query's other comparisons change their value.
	cuts []int64
	// within, if there are such comparisons, holds in each row a time that is on
	// the same side of every cut as all the times that the row stands for.
	within *plan.Column
	// rows stands for the stored scan. It gets its inputs once it is known what is read of it.
	rows *plan.SetOp
}

// withEdges serves comparisons that cut through buckets, and ranges that reach
// past what is kept. It returns the rows, and the filters that they still need.
func (m *matcher) withEdges(scan *plan.Scan, residual []plan.Expr) (plan.Relation, []plan.Expr) {
	keptIsChecked := m.Kept == nil
	for _, b := range m.buckets {
		kept := m.Kept != nil && m.Kept.Key == b.key
		if m.Kept != nil && !kept {
			continue
		}
		p, rest := m.divide(b, residual)
		ragged := (!b.starts(p.from) || !b.starts(p.to)) && m.expressible(plan.And(residual...)) == nil
		if !ragged && p.within == nil && (!kept || p.from >= m.Kept.From) {
			keptIsChecked = true
			continue
		}
		if m.Shape.HasWindow() || m.Shape.Top > 0 {
			break
		}
		m.pieces, p.rows = p, plan.Concat(scan.Cols)
		return p.rows, rest
	}
	if !keptIsChecked {
		m.refuse(NarrowerFilter, "it keeps only a recent period, and the query may reach further back")
	}
	return scan, residual
}

// divide splits off the conditions that confine the bucket's time to a range,
// and finds the cuts in the rest of the query.
func (m *matcher) divide(b storedBucket, conditions []plan.Expr) (_ *pieces, rest []plan.Expr) {
	p := &pieces{storedBucket: b, from: plan.NoStart, to: plan.NoEnd}
	for _, condition := range conditions {
		if from, to, ok := m.rangeOf(b, m.known.Canonical(condition)); ok {
			p.from, p.to = max(p.from, from), min(p.to, to)
		} else {
			rest = append(rest, condition)
		}
	}
	others := append(m.query.Late(), rest...)
	if m.query.Group != nil {
		others = append(others, m.query.Group.Keys...)
	}
	for _, e := range others {
		plan.Walk(m.known.Canonical(e), func(e plan.Expr) bool {
			from, to, ok := m.rangeOf(b, e)
			if ok && (!b.starts(from) || !b.starts(to)) && m.expressible(e) == nil {
				p.cuts, p.within = append(p.cuts, from, to), &plan.Column{Name: "within", Type: b.Type}
			}
			return true
		})
	}
	slices.Sort(p.cuts)
	if p.cuts = slices.DeleteFunc(slices.Compact(p.cuts), p.outside); len(p.cuts) > maxCuts {
		p.cuts, p.within = nil, nil
	}
	return p, rest
}

func (p *pieces) outside(instant int64) bool { return instant <= p.from || instant >= p.to }

// decides reports whether within stands for the bucket's time in a comparison with this range.
func (p *pieces) decides(b storedBucket, from, to int64) bool {
	known := func(instant int64) bool { return p.outside(instant) || slices.Contains(p.cuts, instant) }
	return p != nil && p.within != nil && p.key == b.key && known(from) && known(to)
}

// bounds returns where the pieces meet, in order, with the ends of the range.
func (p *pieces) bounds(storedFrom int64) []int64 {
	bounds := []int64{storedFrom}
	for _, instant := range append([]int64{p.from, p.to}, p.cuts...) {
		if bounds = append(bounds, instant); !p.starts(instant) {
			bounds = append(bounds, p.Grain.Floor(instant), p.Grain.Next(instant))
		}
	}
	bounds = append(slices.DeleteFunc(bounds, p.outside), p.from, max(p.from, p.to))
	slices.Sort(bounds)
	return slices.Compact(bounds)
}

// fillPieces gives the finished block the stored buckets and the edges, with just what it reads of them.
func (m *matcher) fillPieces(b *plan.Block, scan *plan.Scan) {
	p, used := m.pieces, plan.Referenced(b)
	var fields []int
	p.rows.Cols = nil
	for i, column := range scan.Cols {
		if used[column] {
			fields, p.rows.Cols = append(fields, i), append(p.rows.Cols, column)
		}
	}
	key, stored := m.stored.Keys[p.key], plan.Pass(plan.FromOne(scan), p.rows.Cols)
	if used[p.within] {
		p.rows.Cols = append(p.rows.Cols, p.within)
	}
	add := func(part *plan.Block, within plan.Expr) {
		if part.Sealed = true; used[p.within] {
			part.Output("", within)
		}
		p.rows.Inputs = append(p.rows.Inputs, part)
	}
	add(stored, p.Start(key))
	storedFrom := plan.NoStart
	if m.Kept != nil {
		storedFrom = m.Kept.From
	}
	var whole []plan.Expr
	bounds := p.bounds(storedFrom)
	for i, to := range bounds[1:] {
		from := bounds[i]
		if from >= storedFrom && p.starts(from) && p.starts(to) {
			whole = append(whole, p.KeyBetween(key, from, to))
			continue
		}
		within := from
		if from == plan.NoStart {
			within = to - plan.Day
		}
		for _, section := range m.sections {
			add(m.edge(from, to, section, fields), &plan.Const{Value: plan.TimeValue(p.Type, within)})
		}
	}
	switch {
	case whole == nil && p.from < storedFrom:
		m.refuse(NarrowerFilter, "the query's range of %s is before the period that it keeps; raise keep", p.base)
	case whole == nil:
		m.refuse(CoarserGrain, "it stores no whole %s of the query's range of %s", p.Grain, p.base)
	case p.from == plan.NoStart && p.to == plan.NoEnd:
		whole = append(whole, plan.Fn(plan.OpIsNull, key))
	}
	stored.Where = plan.Conjuncts(plan.Or(whole...))
}

// edge computes some fields of what a section would store for a range of time.
func (m *matcher) edge(from, to int64, section int, fields []int) *plan.Block {
	p, shape := m.pieces, *m.Shape
	bounded := from != plan.NoStart && to != plan.NoEnd
	for _, key := range m.zoned {
		if key == p.key && bounded && to <= p.Grain.Next(from) {
			shape.Keys = slices.Replace(slices.Clone(shape.Keys), key, key+1, plan.Expr(&plan.Const{Value: plan.TimeValue(p.Type, p.Grain.Floor(from))}))
		} else if slices.Contains(fields, key) {
			m.refuseZone(key)
		}
	}
	// With scans of its own, it reads only its own files.
	rows := plan.MapScans(shape.Where(plan.Between(p.Base, p.Type, from, to)), func(scan *plan.Scan) plan.Relation {
		own := scan.Of(scan.Table)
		if plan.IsAmong(scan.Cols)(p.Base) && bounded {
			own.Slice = plan.Conjuncts(plan.Between(p.Base, p.Type, p.Grain.Floor(from), p.Grain.Ceil(to)))
		}
		return own
	})
	return shape.BuildSection(rows.(*plan.Block), section, fields)
}
