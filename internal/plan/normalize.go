package plan

import "slices"

// maxAbsorbed bounds the expressions that are copied into a reading block.
const maxAbsorbed = 500

// Normalize returns a block in the form that matching expects: it has absorbed
// the plain queries that it reads, and no join is outer that need not be. Its
// inputs must be normal already.
func (env *Env) Normalize(block *Block) *Block {
	b := *block
	for changed := true; changed; {
		b.Where = factored(env.decided(b.Where))
		n := &normalizer{Env: env, unordered: b.Group != nil && !slices.ContainsFunc(Find[*Aggregate](b.Late()...), (*Aggregate).NeedsRowOrder)}
		b.From, b.Where = n.from(b.From, b.Where, false)
		if n.columns != nil {
			replace := Substitute(n.columns)
			b = *MapRelation(&b, Same, replace.Apply).(*Block)
		}
		changed = n.changed
	}
	return env.overWindows(env.intoQualify(&b))
}

// intoQualify moves, in place, the conditions on an input's window functions
// into that input, so that they mean the same whatever the block does next.
func (env *Env) intoQualify(b *Block) *Block {
	for i, input := range b.From.Inputs {
		inner, ok := input.(*Block)
		if !ok || inner.Group != nil || inner.Distinct || inner.Limit != nil || inner.Offset != nil || !inner.HasWindow() || !movable(inner) {
			continue
		}
		qualified, own := *inner, Among(inner.Cols)
		n := &normalizer{Env: env}
		n.absorb(inner)
		b.Where = slices.DeleteFunc(slices.Clone(b.Where), func(e Expr) bool {
			if Has[*Subquery](e) || Refers(e, func(c *Column) bool { return !own(c) }) {
				return false
			}
			below := Substitute(n.columns).Apply(e)
			if !Has[*Window](below) {
				return false
			}
			qualified.Qualify = append(slices.Clip(qualified.Qualify), below)
			return true
		})
		b.From.Inputs = slices.Replace(slices.Clone(b.From.Inputs), i, i+1, Relation(&qualified))
	}
	return b
}

type normalizer struct {
	*Env
	columns map[*Column]Expr
	changed bool
	// unordered says that the order of the inputs' rows does not matter.
	unordered bool
}

// decided settles the constant arms of ORs, by which dashboards switch a filter off.
func (env *Env) decided(conditions []Expr) (open []Expr) {
	for _, condition := range Conjuncts(conditions...) {
		if or, ok := AsCall(condition, OpOr); ok && slices.ContainsFunc(or.Args, IsConstant) && !IsConstant(or) {
			is := func(truth int64) func(Expr) bool {
				return func(arm Expr) bool {
					value, ok := env.Fold(arm)
					return ok && value == Value{Type: Boolean, Int: truth}
				}
			}
			if slices.ContainsFunc(or.Args, is(1)) {
				continue
			}
			condition = Or(slices.DeleteFunc(slices.Clone(or.Args), is(0))...)
		}
		open = append(open, condition)
	}
	return open
}

// absorbable reports whether a block's clauses can become its reader's.
func absorbable(b *Block, unordered bool) bool {
	return b.IsPlain() && (b.OrderBy == nil || unordered) && movable(b)
}

func movable(b *Block) bool {
	return !b.Sealed && len(b.From.Inputs) > 0 && !slices.ContainsFunc(b.Select, func(e Expr) bool {
		if _, ok := e.(*Column); ok {
			return false
		}
		return e == Null || Has[*Subquery](e) || size(e) > maxAbsorbed
	})
}

// from simplifies a FROM clause under the conditions that filter it: the WHERE,
// or the ON of the left join that may pad it.
func (n *normalizer) from(f From, conditions []Expr, padded bool) (From, []Expr) {
	var out From
	conditions = slices.Clip(conditions)
	splice := func(inner From, where []Expr) {
		out.Inputs, out.Joins = append(out.Inputs, inner.Inputs...), append(out.Joins, inner.Joins...)
		// The inner conditions go first: they may keep the outer ones from failing.
		conditions, n.changed = slices.Concat(where, conditions), true
	}
	rejected := func(columns []*Column) bool { return RejectsNull(conditions, IsAmong(columns)) }
	for _, input := range f.Inputs {
		switch input := input.(type) {
		case *Block:
			if absorbable(input, n.unordered) && (!padded || survivesPadding(input)) {
				n.absorb(input)
				splice(input.From, input.Where)
				continue
			}
		case *Unnest:
			if inner, ok := input.Input.(*Block); ok && absorbable(inner, n.unordered) && (!padded || survivesPadding(inner)) {
				if from, ok := inner.From.unnesting(Substitute(Binding(inner.Cols, mapAll(inner.Select, n.typed))).Apply(input.List), input.Element); ok && !from.hasLateGuard(inner.Where) {
					n.absorb(inner)
					splice(from, inner.Where)
					continue
				}
			}
		case *FullJoin:
			if kept, other := input.Left, input.Right; rejected(Yields(kept)) || rejected(Yields(other)) {
				if !rejected(Yields(kept)) {
					kept, other = other, kept
				}
				splice(From{[]Relation{kept}, []LeftJoin{{FromOne(other), input.On}}}, nil)
				continue
			}
		}
		out.Inputs = append(out.Inputs, input)
	}
	for _, join := range f.Joins {
		if rejected(join.Right.Columns()) {
			splice(join.Right, join.On)
			continue
		}
		right, on := n.from(join.Right, factored(join.On), true)
		out.Joins = append(out.Joins, LeftJoin{right, on})
	}
	return out, conditions
}

// survivesPadding reports whether a block's outputs are NULL where its inputs are.
func survivesPadding(b *Block) bool {
	own := IsAmong(b.From.Columns())
	return !Has[*Subquery](b.Where...) && !slices.ContainsFunc(b.Select, func(e Expr) bool { return !NullWhen(e, own) })
}

func (n *normalizer) absorb(b *Block) {
	if n.columns == nil {
		n.columns = map[*Column]Expr{}
	}
	for i, column := range b.Cols {
		if b.Select[i] != column {
			n.columns[column] = n.typed(b.Select[i])
		}
	}
}

// overWindows folds a filter over a query with window functions into its
// QUALIFY, so that both spellings of "the latest row per key" are one.
func (env *Env) overWindows(b *Block) *Block {
	if len(b.From.Inputs) != 1 || len(b.From.Joins) > 0 || b.Group != nil {
		return b
	}
	inner, ok := b.From.Inputs[0].(*Block)
	if !ok || inner.Group != nil || inner.Distinct || inner.Limit != nil || inner.Offset != nil || inner.OrderBy != nil ||
		!inner.HasWindow() || !movable(inner) || b.HasWindow() || Has[*Subquery](slices.Concat(b.Late(), b.Where)...) {
		return b
	}
	n := &normalizer{Env: env}
	n.absorb(inner)
	merged := MapRelation(b, Same, Substitute(n.columns).Apply).(*Block)
	merged.From, merged.Where, merged.Qualify = inner.From, inner.Where, Conjuncts(slices.Concat(inner.Qualify, merged.Where)...)
	return merged.WithoutIdleQualify()
}

// WithoutIdleQualify moves, in place, a QUALIFY that no window function is left
// to justify into the filter before it.
func (b *Block) WithoutIdleQualify() *Block {
	if len(b.Qualify) == 0 || Has[*Window](b.Late()...) {
		return b
	}
	if b.Group == nil {
		b.Where = slices.Concat(b.Where, b.Qualify)
	} else {
		b.Having = slices.Concat(b.Having, b.Qualify)
	}
	b.Qualify = nil
	return b
}
