package rewrite

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// maxPairings bounds the ways tried to pair the copies of a self-joined table.
const maxPairings = 120

// pairing assigns each relation and outer join of a reflection to one of the
// query's. Its methods try each way in turn, until the continuation accepts one.
type pairing struct {
	*rewriter
	relations [][2]plan.Relation
	// conditions holds the ON clauses of paired outer joins.
	conditions [][2][]plan.Expr
	joins      []*plan.LeftJoin
	tried      int
}

// from pairs all of stored with part of query, or with all of it if exact.
func (p *pairing) from(stored, query plan.From, exact bool, next func() bool) bool {
	if len(stored.Inputs) > len(query.Inputs) || len(stored.Joins) > len(query.Joins) ||
		exact && len(stored.Inputs)+len(stored.Joins) != len(query.Inputs)+len(query.Joins) {
		return false
	}
	return p.inputs(stored.Inputs, query.Inputs, func() bool { return p.leftJoins(stored.Joins, query.Joins, next) })
}

func (p *pairing) covers(relation plan.Relation) bool {
	return slices.ContainsFunc(p.relations, func(pair [2]plan.Relation) bool { return pair[1] == relation })
}

func (p *pairing) inputs(stored, query []plan.Relation, next func() bool) bool {
	if len(stored) == 0 {
		return next()
	}
	return slices.ContainsFunc(query, func(input plan.Relation) bool {
		return !p.covers(input) && p.relation(stored[0], input, func() bool { return p.inputs(stored[1:], query, next) })
	})
}

func (p *pairing) leftJoins(stored, query []plan.LeftJoin, next func() bool) bool {
	if len(stored) == 0 {
		return next()
	}
	for i := range query {
		join := &query[i]
		if slices.Contains(p.joins, join) {
			continue
		}
		p.joins = append(p.joins, join)
		if p.on(stored[0].On, join.On, func() bool {
			return p.from(stored[0].Right, join.Right, true, func() bool { return p.leftJoins(stored[1:], query, next) })
		}) {
			return true
		}
		p.joins = p.joins[:len(p.joins)-1]
	}
	return false
}

func (p *pairing) on(stored, query []plan.Expr, next func() bool) bool {
	p.conditions = append(p.conditions, [2][]plan.Expr{stored, query})
	defer func() { p.conditions = p.conditions[:len(p.conditions)-1] }()
	return next()
}

func (p *pairing) relation(stored, query plan.Relation, next func() bool) bool {
	if p.tried > maxPairings {
		return false
	}
	p.relations = append(p.relations, [2]plan.Relation{stored, query})
	defer func() { p.relations = p.relations[:len(p.relations)-1] }()
	switch stored := stored.(type) {
	case *plan.Scan:
		scan, ok := query.(*plan.Scan)
		return ok && scan.Table.ID == stored.Table.ID && next()
	case *plan.FullJoin:
		join, ok := query.(*plan.FullJoin)
		sides := func(left, right plan.Relation) bool {
			return p.relation(stored.Left, left, func() bool { return p.relation(stored.Right, right, next) })
		}
		return ok && p.on(stored.On, join.On, func() bool { return sides(join.Left, join.Right) || sides(join.Right, join.Left) })
	case *plan.Unnest:
		unnest, ok := query.(*plan.Unnest)
		return ok && p.relation(stored.Input, unnest.Input, next)
	}
	switch query.(type) {
	case *plan.Scan, *plan.FullJoin, *plan.Unnest:
		return false
	}
	return len(stored.Columns()) == len(query.Columns()) && p.signature(stored) == p.signature(query) && next()
}

func (r *rewriter) signature(relation plan.Relation) string {
	if cte, ok := relation.(*plan.CTE); ok {
		relation = cte.Body
	}
	if r.signatures == nil {
		r.signatures = map[plan.Relation]string{}
	}
	if r.signatures[relation] == "" {
		r.signatures[relation] = plan.Signature(relation)
	}
	return r.signatures[relation]
}

// columns maps the columns that the reflection uses to the query's.
func (p *pairing) columns(used map[*plan.Column]bool) map[*plan.Column]plan.Expr {
	columns := map[*plan.Column]plan.Expr{}
	for _, pair := range p.relations {
		switch stored := pair[0].(type) {
		case *plan.FullJoin:
		case *plan.Unnest:
			columns[stored.Element] = pair[1].(*plan.Unnest).Element
		case *plan.Scan:
			scan := pair[1].(*plan.Scan)
			columns[stored.Present] = scan.Present
			for _, column := range stored.Cols {
				if !used[column] {
					continue
				}
				if same := scan.Column(column.FieldID); same != nil && same.Type == column.Type {
					columns[column] = same
				}
			}
		default:
			for i, column := range stored.Columns() {
				columns[column] = pair[1].Columns()[i]
			}
		}
	}
	return columns
}

// replace returns the query's clause with rows in place of all that was paired.
func (p *pairing) replace(query plan.From, rows plan.Relation) plan.From {
	var out plan.From
	for _, input := range query.Inputs {
		if !p.covers(input) {
			out.Inputs = append(out.Inputs, input)
		} else if rows != nil {
			out.Inputs, rows = append(out.Inputs, rows), nil
		}
	}
	for i := range query.Joins {
		if !slices.Contains(p.joins, &query.Joins[i]) {
			out.Joins = append(out.Joins, query.Joins[i])
		}
	}
	return out
}
