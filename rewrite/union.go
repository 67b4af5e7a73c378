package rewrite

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// belowUnion serves an aggregation of a UNION ALL, by aggregating each branch
// and merging their states. It returns nil unless a reflection serves some branch.
func (r *rewriter) belowUnion(original *plan.Block) *plan.Block {
	relations := original.From.Relations()
	if original.Group == nil || len(relations) != 1 {
		return nil
	}
	union, ok := relations[0].(*plan.SetOp)
	if !ok || union.Op != plan.UnionAll {
		return nil
	}
	b := r.withoutUnneeded(original)
	if plan.Has[*plan.Subquery](slices.Concat(b.Where, b.Group.Keys, b.Late())...) {
		return nil
	}
	partial := &plan.Block{From: b.From, Where: b.Where, Group: plan.GroupBy(b.Group.Keys...)}
	states := plan.Concat(nil)
	output := func(e plan.Expr) plan.Expr {
		column := &plan.Column{Type: r.TypeOf(e)}
		partial.Select, states.Cols, ok = append(partial.Select, e), append(states.Cols, column), ok && column.Type != ""
		return column
	}
	above := *b
	above.From, above.Where, above.Sealed = plan.FromOne(states), nil, true
	above.Group = &plan.Grouping{Keys: plan.Replacer(output).All(plan.Exprs(partial.Group.Cols)), Cols: b.Group.Cols, Sets: b.Group.Sets}
	above.MapLate(plan.Replacer(func(e plan.Expr) plan.Expr {
		aggregate, isAggregate := e.(*plan.Aggregate)
		if !isAggregate {
			return nil
		}
		recipe, splits := r.Recipe(aggregate)
		if ok = ok && splits && r.TypeOf(e) != "" && !slices.ContainsFunc(recipe.States, func(s plan.State) bool { return stateType(s) == "" }); !ok {
			return e
		}
		merged := make([]plan.Expr, len(recipe.States))
		for i, state := range recipe.States {
			merged[i] = state.Merge(output(state.Build()))
		}
		return plan.Cast(recipe.Finish(merged), r.TypeOf(e))
	}).Apply)
	if !ok || slices.ContainsFunc(union.Cols, func(c *plan.Column) bool { return r.TypeOf(c) == "" }) {
		return nil
	}
	served := false
	for _, branch := range union.Inputs {
		part := r.onBranch(partial, union, branch)
		if better := r.improve(part, false); better != nil {
			part, served = better, true
		}
		states.Inputs = append(states.Inputs, r.block(part, false))
	}
	if !served {
		return nil
	}
	return &above
}

// onBranch returns a block on a union as one on a single branch.
func (r *rewriter) onBranch(b *plan.Block, union *plan.SetOp, branch plan.Relation) *plan.Block {
	values := make([]plan.Expr, len(union.Cols))
	for i, column := range branch.Columns() {
		if values[i] = column; r.TypeOf(column) != r.TypeOf(union.Cols[i]) {
			values[i] = plan.Cast(column, r.TypeOf(union.Cols[i]))
		}
	}
	inBranch := plan.Substitute(plan.Binding(union.Cols, values))
	part := &plan.Block{From: plan.FromOne(branch), Where: inBranch.All(b.Where), Group: plan.GroupBy(inBranch.All(b.Group.Keys)...)}
	ownKeys := plan.Substitute(plan.Binding(b.Group.Cols, plan.Exprs(part.Group.Cols)))
	for _, e := range b.Select {
		r.needed[part.Output("", ownKeys.Apply(inBranch.Apply(e)))] = true
	}
	return r.Normalize(part)
}
