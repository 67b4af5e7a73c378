package rewrite

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// maxSplitSets bounds the grouping sets that are served one by one.
const maxSplitSets = 16

// bySet serves percentiles under grouping sets. Their running totals follow one
// set of keys, so each set becomes a block of its own. It returns nil unless
// reflections serve them all.
func (r *rewriter) bySet(b *plan.Block) *plan.Block {
	if b.Group == nil || b.Group.Sets == nil || len(b.Group.Sets) > maxSplitSets {
		return nil
	}
	outputs, ranked := plan.Exprs(b.Group.Cols), false
	for _, e := range b.Late() {
		plan.Walk(e, func(e plan.Expr) bool {
			aggregate, isAggregate := e.(*plan.Aggregate)
			if _, isGrouping := plan.AsCall(e, plan.OpGrouping); !isAggregate && !isGrouping {
				return true
			}
			if isAggregate && !ranked {
				_, ranked = r.Ranked(aggregate)
			}
			if plan.IndexOf(outputs, e) < 0 {
				outputs = append(outputs, e)
			}
			return false
		})
	}
	if !ranked || slices.ContainsFunc(outputs, func(e plan.Expr) bool { return r.TypeOf(e) == "" }) {
		return nil
	}
	union := plan.Concat(nil)
	for _, e := range outputs {
		union.Cols = append(union.Cols, &plan.Column{Type: r.TypeOf(e)})
	}
	reasons := slices.Clone(r.reasons)
	for _, set := range b.Group.Sets {
		served := r.improve(r.oneSet(b, set, outputs), false)
		if served == nil {
			r.reasons = reasons
			return nil
		}
		union.Inputs = append(union.Inputs, served)
	}
	above := *b
	above.MapLate(plan.Replacer(func(e plan.Expr) plan.Expr {
		if i := plan.IndexOf(outputs, e); i >= 0 {
			return union.Cols[i]
		}
		return nil
	}).Apply)
	above.From, above.Where, above.Group, above.Having = plan.FromOne(union), above.Having, nil, nil
	return &above
}

// oneSet computes a block's keys, aggregates and GROUPING calls for one of its sets.
func (r *rewriter) oneSet(b *plan.Block, set []int, outputs []plan.Expr) *plan.Block {
	var keys []plan.Expr
	for _, i := range set {
		keys = append(keys, b.Group.Keys[i])
	}
	one := &plan.Block{From: b.From, Where: b.Where, Group: plan.GroupBy(keys...)}
	position := func(key plan.Expr) int { return slices.Index(set, plan.IndexOf(plan.Exprs(b.Group.Cols), key)) }
	for i, e := range outputs {
		if grouping, ok := plan.AsCall(e, plan.OpGrouping); ok {
			var bits int64
			for _, key := range grouping.Args {
				if bits <<= 1; position(key) < 0 {
					bits++
				}
			}
			e = &plan.Const{Value: plan.Value{Type: plan.BigInt, Int: bits}}
		} else if i < len(b.Group.Cols) && position(e) >= 0 {
			e = one.Group.Cols[position(e)]
		} else if i < len(b.Group.Cols) {
			e = plan.Cast(plan.Null, r.TypeOf(e))
		}
		r.needed[one.Output("", e)] = true
	}
	return one
}
