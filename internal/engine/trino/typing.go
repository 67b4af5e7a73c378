package trino

import "github.com/iceblink/iceblink/internal/plan"

// definitions maps the columns that a plan computes to their expressions.
func definitions(root plan.Relation) map[*plan.Column]plan.Expr {
	defined := map[*plan.Column]plan.Expr{}
	plan.WalkRelations(root, func(r plan.Relation) {
		switch r := r.(type) {
		case *plan.Block:
			for i, column := range r.Cols {
				if r.Select[i] != plan.Expr(column) {
					defined[column] = r.Select[i]
				}
			}
		case *plan.CTE:
			for i, column := range r.Cols {
				if own := r.Body.Columns()[i]; own != column {
					defined[column] = own
				}
			}
		}
	})
	return defined
}

// TypeOf also types what DuckDB cannot describe outside its block, such as an
// aggregate beside a group key, by putting a column of the same type in each operand's place.
func (p *printer) TypeOf(e plan.Expr) plan.Type {
	if t := p.Env.TypeOf(e); t != "" {
		return t
	}
	switch e := e.(type) {
	case *plan.Column:
		if definition := p.defined[e]; definition != nil {
			return p.TypeOf(definition)
		}
		return ""
	case *plan.Subquery:
		if e.Kind == plan.ScalarSubquery {
			return p.TypeOf(e.Query.Columns()[0])
		}
		return plan.Boolean
	}
	return p.Env.TypeOf(plan.MapOperands(e, func(operand plan.Expr) plan.Expr {
		if isConstant(operand) {
			return operand
		}
		return &plan.Column{Type: p.TypeOf(operand)}
	}))
}
