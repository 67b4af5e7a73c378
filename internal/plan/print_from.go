package plan

import (
	"cmp"
	"slices"
	"strconv"
)

func (p *printer) scan(scan *Scan) {
	var columns []*Column
	for i, column := range scan.Cols {
		if p.Needs[scan].Fields[i] {
			columns = append(columns, column)
		}
	}
	slices.SortStableFunc(columns, func(a, b *Column) int { return cmp.Compare(a.FieldID, b.FieldID) })
	fields := make([]Field, len(columns))
	for i, column := range columns {
		fields[i] = Field{ID: column.FieldID, Name: p.define(column), Type: column.Type}
	}
	if p.used[scan.Present] {
		p.write("(SELECT *, true AS ", p.define(scan.Present), " FROM ")
		defer p.write(")")
	}
	p.write("(")
	p.source(scan, fields)
	p.write(")")
}

// item prints a relation as an item of FROM.
func (p *printer) item(r Relation) {
	switch r := r.(type) {
	case *Scan:
		p.scan(r)
		return
	case *FullJoin:
		p.write("(")
		p.item(r.Left)
		p.write(" FULL JOIN ")
		p.item(r.Right)
		p.on(r.On)
		p.write(")")
		return
	case *Unnest:
		p.indirect = p.indirect || mayFail(r.List)
		p.write("(SELECT *, unnest(")
		p.expr(r.List)
		p.write(") AS ", p.define(r.Element), " FROM ")
		p.item(r.Input)
		p.write(")")
		return
	case *CTE:
		p.write("iceblink_shared_", strconv.Itoa(slices.Index(p.shared, r.Body)+1))
	case *Values:
		if r.Series != "" {
			p.indirect = true
			p.write(r.Series)
			p.tuple(r.Rows[0])
			break
		}
		p.write("(VALUES ")
		p.list(len(r.Rows), ", ", func(i int) { p.tuple(r.Rows[i]) })
		p.write(")")
	default:
		p.write("(")
		p.query(r)
		p.write(")")
		if block, ok := r.(*Block); ok && len(block.Cols) > 0 {
			return
		}
	}
	p.aliases++
	p.write(" AS t", strconv.Itoa(p.aliases))
	if columns := r.Columns(); len(columns) > 0 {
		p.write("(")
		p.list(len(columns), ", ", func(i int) { p.write(p.define(columns[i])) })
		p.write(")")
	}
}

func (p *printer) on(conditions []Expr) {
	p.indirect = p.indirect || !slices.ContainsFunc(conditions, func(e Expr) bool { return compares(e, OpEqual) }) || slices.ContainsFunc(conditions, mayFail)
	if len(conditions) == 0 {
		conditions = []Expr{True}
	}
	p.conditions(" ON ", conditions)
}

func compares(e Expr, op string) bool {
	call, ok := AsCall(e, op)
	return ok && !IsConstant(call.Args[0]) && !IsConstant(call.Args[1])
}

// from prints the joins and returns the conditions that it did not use.
func (p *printer) from(f From, conditions []Expr) []Expr {
	var seen []*Column
	for i, input := range f.Inputs {
		var on []Expr
		if len(f.Inputs) > 1 {
			columns := Yields(input)
			on, conditions = linking(conditions, OpEqual, seen, columns)
			seen = append(seen, columns...)
		}
		switch {
		case i == 0:
			p.item(input)
		case on == nil:
			p.indirect = true
			p.write(" CROSS JOIN ")
			p.item(input)
		default:
			p.write(" JOIN ")
			p.item(input)
			p.on(on)
		}
	}
	for _, join := range f.Joins {
		p.write(" LEFT JOIN ")
		on := join.On
		if len(join.Right.Inputs) == 1 && len(join.Right.Joins) == 0 {
			p.item(join.Right.Inputs[0])
		} else {
			p.write("(")
			on = p.from(join.Right, on)
			p.write(")")
		}
		p.on(on)
	}
	return conditions
}

// semiJoins prints each EXISTS that looks a row's keys up in a table, NULLs included,
// and returns the other conditions. Left to itself, DuckDB would first gather the
// distinct values that the keys are made of, which takes longer than all the rest.
func (p *printer) semiJoins(f From, conditions []Expr) (rest []Expr) {
	for _, condition := range conditions {
		table, on := keyLookup(condition, f)
		if table == nil || p.anonymous || p.plain {
			rest = append(rest, condition)
			continue
		}
		p.write(" SEMI JOIN ")
		p.item(table)
		p.indirect = p.indirect || slices.ContainsFunc(on, mayFail)
		p.conditions(" ON ", on)
	}
	return rest
}

func keyLookup(condition Expr, f From) (table Relation, on []Expr) {
	exists, ok := condition.(*Subquery)
	if !ok || exists.Kind != ExistsSubquery {
		return nil, nil
	}
	b, ok := exists.Query.(*Block)
	if !ok || !b.IsPlain() || len(b.From.Relations()) != 1 || correlated(b.From.Inputs[0]) {
		return nil, nil
	}
	outer, inner := f.Columns(), Yields(b.From.Inputs[0])
	on, rest := linking(b.Where, OpNotDistinct, outer, inner)
	// A change's rows come in the columns of their table, which a subquery hides and a join would not.
	if on == nil || rest != nil || slices.ContainsFunc(inner, Among(outer)) {
		return nil, nil
	}
	return b.From.Inputs[0], on
}

// linking splits off the comparisons that have one side on each list of columns.
func linking(conditions []Expr, op string, left, right []*Column) (links, rest []Expr) {
	only := func(e Expr, columns []*Column) bool {
		return !Has[*Subquery](e) && !Refers(e, func(c *Column) bool { return !slices.Contains(columns, c) })
	}
	for _, condition := range conditions {
		if compares(condition, op) {
			a, b := condition.(*Call).Args[0], condition.(*Call).Args[1]
			if only(a, left) && only(b, right) || only(a, right) && only(b, left) {
				links = append(links, condition)
				continue
			}
		}
		rest = append(rest, condition)
	}
	return links, rest
}
