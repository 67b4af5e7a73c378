package plan

import "slices"

// Walk visits e and, while visit returns true, its operands. It does not enter
// the queries of subqueries.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	switch e := e.(type) {
	case *Call:
		walkAll(e.Args, visit)
	case *Aggregate:
		e.walk(visit)
	case *Window:
		e.walk(visit)
		walkAll(e.Partition, visit)
		walkAll(e.Bounds, visit)
		walkOrders(e.Sort, visit)
	case *Subquery:
		Walk(e.Operand, visit)
	}
}

func (a *Aggregate) walk(visit func(Expr) bool) {
	walkAll(a.Args, visit)
	Walk(a.Filter, visit)
	walkOrders(a.OrderBy, visit)
}

func walkAll(exprs []Expr, visit func(Expr) bool) {
	for _, e := range exprs {
		Walk(e, visit)
	}
}

func walkOrders(orders []Order, visit func(Expr) bool) {
	for _, order := range orders {
		Walk(order.Expr, visit)
	}
}

// Find returns the outermost nodes of type T in the expressions.
func Find[T Expr](exprs ...Expr) []T {
	var found []T
	walkAll(exprs, func(e Expr) bool {
		node, ok := e.(T)
		if ok {
			found = append(found, node)
		}
		return !ok
	})
	return found
}

// Has reports whether the expressions hold a node of type T.
func Has[T Expr](exprs ...Expr) bool { return len(Find[T](exprs...)) > 0 }

// WalkDeep is Walk that also enters subqueries.
func WalkDeep(e Expr, visit func(Expr) bool) {
	Walk(e, func(e Expr) bool {
		if !visit(e) {
			return false
		}
		if sub, ok := e.(*Subquery); ok {
			WalkExprs(sub.Query, visit)
		}
		return true
	})
}

// Refers reports whether e mentions, at any depth, a column that accept takes.
func Refers(e Expr, accept func(*Column) bool) bool {
	found := false
	WalkDeep(e, func(e Expr) bool {
		if column, ok := e.(*Column); ok && accept(column) {
			found = true
		}
		return !found
	})
	return found
}

// Among returns a test for membership of columns.
func Among(columns []*Column) func(*Column) bool {
	return func(c *Column) bool { return slices.Contains(columns, c) }
}

// WalkRelations visits r and every relation under it, those of subqueries too.
// A shared body is visited once.
func WalkRelations(r Relation, visit func(Relation)) {
	var bodies []Relation
	var walk func(Relation)
	subqueries := func(e Expr) bool {
		if sub, ok := e.(*Subquery); ok {
			walk(sub.Query)
		}
		return true
	}
	walk = func(r Relation) {
		visit(r)
		if cte, ok := r.(*CTE); ok {
			if slices.Contains(bodies, cte.Body) {
				return
			}
			bodies = append(bodies, cte.Body)
		}
		for _, input := range inputsOf(r) {
			walk(input)
		}
		walkOwn(r, subqueries)
	}
	walk(r)
}

// WalkExprs walks every expression in and under r.
func WalkExprs(r Relation, visit func(Expr) bool) {
	WalkRelations(r, func(r Relation) { walkOwn(r, visit) })
}

// Scans lists the scans in and under r.
func Scans(r Relation) []*Scan {
	var scans []*Scan
	WalkRelations(r, func(r Relation) {
		if scan, ok := r.(*Scan); ok {
			scans = append(scans, scan)
		}
	})
	return scans
}

// ScansInText lists the scans that stand for a name in a statement kept as text.
func ScansInText(r Relation) []*Scan {
	var scans []*Scan
	WalkRelations(r, func(r Relation) {
		if text, ok := r.(*Opaque); ok {
			for _, hole := range text.Holes {
				if scan, ok := hole.Input.(*Scan); ok {
					scans = append(scans, scan)
				}
			}
		}
	})
	return scans
}

// correlated reports whether r reads a column of an outer query.
func correlated(r Relation) (found bool) {
	var own []*Column
	WalkRelations(r, func(r Relation) {
		own = append(own, Yields(r)...)
		if b, ok := r.(*Block); ok && b.Group != nil {
			own = append(own, b.Group.Cols...)
		}
	})
	WalkExprs(r, func(e Expr) bool {
		column, ok := e.(*Column)
		found = found || ok && !slices.Contains(own, column)
		return !found
	})
	return found
}

func inputsOf(r Relation) []Relation {
	switch r := r.(type) {
	case *Block:
		return r.From.Relations()
	case *FullJoin:
		return []Relation{r.Left, r.Right}
	case *Unnest:
		return []Relation{r.Input}
	case *SetOp:
		return r.Inputs
	case *CTE:
		return []Relation{r.Body}
	case *Opaque:
		var inputs []Relation
		for _, hole := range r.Holes {
			if hole.Input != nil {
				inputs = append(inputs, hole.Input)
			}
		}
		return inputs
	}
	return nil
}

// walkOwn walks the expressions of r itself, not of its inputs.
func walkOwn(r Relation, visit func(Expr) bool) {
	switch r := r.(type) {
	case *Block:
		r.From.walk(visit)
		walkAll(r.Where, visit)
		if r.Group != nil {
			walkAll(r.Group.Keys, visit)
		}
		walkAll(r.Having, visit)
		walkAll(r.Qualify, visit)
		walkAll(r.Select, visit)
		walkOrders(r.OrderBy, visit)
		Walk(r.Limit, visit)
		Walk(r.Offset, visit)
	case *FullJoin:
		walkAll(r.On, visit)
	case *Unnest:
		Walk(r.List, visit)
	case *Values:
		for _, row := range r.Rows {
			walkAll(row, visit)
		}
	}
}

func (f From) walk(visit func(Expr) bool) {
	for _, join := range f.Joins {
		join.Right.walk(visit)
		walkAll(join.On, visit)
	}
}

// Replacer returns the expression that takes the place of e, or nil to go on
// into e's operands.
type Replacer func(e Expr) Expr

// Substitute replaces columns.
func Substitute(columns map[*Column]Expr) Replacer {
	return func(e Expr) Expr {
		if column, ok := e.(*Column); ok {
			return columns[column]
		}
		return nil
	}
}

// Apply rewrites e from the top down, inside subqueries too.
func (replace Replacer) Apply(e Expr) Expr {
	if e == nil {
		return nil
	}
	if replaced := replace(e); replaced != nil {
		return replaced
	}
	if sub, ok := e.(*Subquery); ok {
		return &Subquery{sub.Kind, sub.Op, replace.Apply(sub.Operand), replace.Relation(sub.Query)}
	}
	return MapOperands(e, replace.Apply)
}

// All applies the replacer to each expression.
func (replace Replacer) All(exprs []Expr) []Expr { return mapAll(exprs, replace.Apply) }

// Relation applies the replacer to every expression that can see an outer column.
func (replace Replacer) Relation(r Relation) Relation {
	switch r.(type) {
	case *CTE, *Opaque:
		return r
	}
	return MapRelation(r, replace.Relation, replace.Apply)
}

// MapOperands returns e with f applied to each operand, or e itself if none changed.
func MapOperands(e Expr, f func(Expr) Expr) Expr {
	switch e := e.(type) {
	case *Call:
		if args := mapAll(e.Args, f); !slices.Equal(args, e.Args) {
			return &Call{e.Op, args, e.Names, e.To}
		}
	case *Aggregate:
		mapped := e.mapped(f)
		return &mapped
	case *Window:
		return &Window{e.mapped(f), mapAll(e.Partition, f), mapOrders(e.Sort, f), e.Frame, mapAll(e.Bounds, f), e.IgnoreNulls}
	case *Subquery:
		return &Subquery{e.Kind, e.Op, mapOne(e.Operand, f), e.Query}
	}
	return e
}

func (a *Aggregate) mapped(f func(Expr) Expr) Aggregate {
	return Aggregate{a.Func, mapAll(a.Args, f), a.Distinct, mapOne(a.Filter, f), mapOrders(a.OrderBy, f), a.Export}
}

func mapOne(e Expr, f func(Expr) Expr) Expr {
	if e == nil {
		return nil
	}
	return f(e)
}

// mapAll shares the slice if nothing changed.
func mapAll[T comparable](items []T, f func(T) T) []T {
	out, copied := slices.Clip(items), false
	for i, item := range items {
		if mapped := f(item); mapped != item {
			if !copied {
				out, copied = slices.Clone(items), true
			}
			out[i] = mapped
		}
	}
	return out
}

func mapOrders(orders []Order, f func(Expr) Expr) []Order {
	return mapAll(orders, func(o Order) Order { return Order{f(o.Expr), o.Descending, o.NullsFirst} })
}

// MapRelation returns a copy of r with input applied to each relation that it
// reads and expr to each of its own expressions. The columns stay the same.
func MapRelation(r Relation, input func(Relation) Relation, expr func(Expr) Expr) Relation {
	switch r := r.(type) {
	case *Block:
		b := *r
		b.From, b.Where = r.From.Map(input, expr), mapAll(r.Where, expr)
		if r.Group != nil {
			b.Group = &Grouping{mapAll(r.Group.Keys, expr), r.Group.Cols, r.Group.Sets}
		}
		b.MapLate(expr)
		b.Limit, b.Offset = mapOne(r.Limit, expr), mapOne(r.Offset, expr)
		return &b
	case *FullJoin:
		return &FullJoin{input(r.Left), input(r.Right), mapAll(r.On, expr)}
	case *Unnest:
		return &Unnest{input(r.Input), expr(r.List), r.Element}
	case *SetOp:
		return &SetOp{r.Op, mapAll(r.Inputs, input), r.Cols}
	case *Values:
		rows := make([][]Expr, len(r.Rows))
		for i, row := range r.Rows {
			rows[i] = mapAll(row, expr)
		}
		return &Values{rows, r.Cols, r.Series}
	case *CTE:
		return &CTE{input(r.Body), r.Cols}
	case *Opaque:
		holes := slices.Clone(r.Holes)
		for i, hole := range holes {
			if hole.Input != nil {
				holes[i].Input = input(hole.Input)
			}
		}
		return &Opaque{r.Text, holes, r.Cols}
	}
	return r
}

// MapLate applies f, in place, to what the block computes after grouping.
func (b *Block) MapLate(f func(Expr) Expr) {
	b.Having, b.Qualify, b.Select = mapAll(b.Having, f), mapAll(b.Qualify, f), mapAll(b.Select, f)
	b.OrderBy = mapOrders(b.OrderBy, f)
}

// Map returns a copy with input applied to each relation and expr to each condition.
func (f From) Map(input func(Relation) Relation, expr func(Expr) Expr) From {
	out := From{Inputs: mapAll(f.Inputs, input)}
	for _, join := range f.Joins {
		out.Joins = append(out.Joins, LeftJoin{join.Right.Map(input, expr), mapAll(join.On, expr)})
	}
	return out
}

// MapInputs applies f to each relation that r reads, directly or in a subquery.
// The kind is nil for a direct input.
func MapInputs(r Relation, f func(input Relation, kind *Subquery) Relation) Relation {
	var expr func(Expr) Expr
	expr = func(e Expr) Expr {
		if sub, ok := e.(*Subquery); ok {
			return &Subquery{sub.Kind, sub.Op, mapOne(sub.Operand, expr), f(sub.Query, sub)}
		}
		return MapOperands(e, expr)
	}
	return MapRelation(r, func(input Relation) Relation { return f(input, nil) }, expr)
}

// mapBottomUp applies f to each relation in and under r, after its inputs. What was shared stays shared.
func mapBottomUp(r Relation, f func(Relation) Relation) Relation {
	bodies := map[Relation]Relation{}
	var mapped func(Relation, *Subquery) Relation
	mapped = func(r Relation, _ *Subquery) Relation {
		cte, isShared := r.(*CTE)
		if !isShared {
			return f(MapInputs(r, mapped))
		}
		if bodies[cte.Body] == nil {
			bodies[cte.Body] = mapped(cte.Body, nil)
		}
		return &CTE{bodies[cte.Body], cte.Cols}
	}
	return mapped(r, nil)
}

// MapScans replaces every scan in and under r.
func MapScans(r Relation, f func(*Scan) Relation) Relation {
	return mapBottomUp(r, func(r Relation) Relation {
		if scan, ok := r.(*Scan); ok {
			return f(scan)
		}
		return r
	})
}

// MapExprs applies a replacer to every expression in and under r.
func MapExprs(r Relation, replace Replacer) Relation {
	var apply func(Expr) Expr
	apply = func(e Expr) Expr {
		if replaced := replace(e); replaced != nil {
			return replaced
		}
		return MapOperands(e, apply)
	}
	return mapBottomUp(r, func(r Relation) Relation { return MapRelation(r, Same, apply) })
}

// Same is the identity, for the Map functions.
func Same[T any](item T) T { return item }
