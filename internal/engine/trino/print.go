package trino

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
)

// Declined says why a plan is not for Trino. DuckDB can still run it.
type Declined struct{ Reason string }

func (d *Declined) Error() string { return d.Reason }

func declined(format string, args ...any) error { return &Declined{fmt.Sprintf(format, args...)} }

// maxLength is Trino's default for query.max-length, with room for a CREATE TABLE.
const maxLength = 950_000

// Options says how to print a plan.
type Options struct {
	// Source returns a SELECT of the given fields of a scan, under the given names.
	Source func(scan *plan.Scan, fields []plan.Field) (string, error)
	// Files returns the files that a scan reads, or nil.
	Files func(scan *plan.Scan) *catalog.FileSet
	// Stored is set if the rows go into a table: their order does not matter, and they may be nested.
	Stored bool
}

// Print returns a relation as Trino's SQL, or a *Declined.
func Print(env *plan.Env, r plan.Relation, options Options) (string, error) {
	p := &printer{Env: env, Options: options, root: r, defined: definitions(r), used: plan.Referenced(r), names: map[*plan.Column]string{}, read: map[plan.Relation]bool{}}
	if env.Zone != "" && env.DependsOnZone(r) {
		p.decline("times in the zone %s", env.Zone)
	}
	for _, column := range r.Columns() {
		if t := p.TypeOf(column); !options.Stored && !isScalar(t) {
			p.decline("a result of type %s", t)
		}
	}
	sql := p.query(r)
	if p.err == nil && len(sql) > maxLength {
		return "", declined("the statement would be longer than Trino allows")
	}
	return sql, p.err
}

type printer struct {
	*plan.Env
	Options
	root    plan.Relation
	defined map[*plan.Column]plan.Expr
	used    map[*plan.Column]bool
	names   map[*plan.Column]string
	// read holds the shared bodies that have been printed.
	read map[plan.Relation]bool
	// unsteady counts what may come out differently each time that it is computed.
	unsteady int
	err      error
}

// decline notes the first thing that has no translation, and returns a placeholder.
func (p *printer) decline(format string, args ...any) string {
	if p.err == nil {
		p.err = declined(guardMessage+format, args...)
	}
	return "NULL"
}

// name is unique in the statement, so that nothing needs a qualifier.
func (p *printer) name(column *plan.Column) string {
	if p.names[column] == "" {
		p.names[column] = "c" + strconv.Itoa(len(p.names)+1)
	}
	return p.names[column]
}

// query prints a SELECT that yields r's columns in order, under their names.
func (p *printer) query(r plan.Relation) string {
	if b, ok := r.(*plan.Block); ok {
		return p.block(b)
	}
	return p.block(plan.Filtered(r))
}

// item prints a relation as an item of FROM.
func (p *printer) item(r plan.Relation) string {
	switch r := r.(type) {
	case *plan.Scan:
		return p.scan(r)
	case *plan.Block:
		return "(" + p.block(r) + ")"
	case *plan.FullJoin:
		return "(" + p.item(r.Left) + " FULL JOIN " + p.item(r.Right) + " ON " + p.all(r.On) + ")"
	case *plan.Unnest:
		return p.decline("UNNEST")
	case *plan.SetOp:
		return p.renamed(p.setOp(r), r.Cols)
	case *plan.Values:
		return p.renamed("VALUES "+plan.JoinEach(r.Rows, ", ", func(row []plan.Expr) string {
			return "ROW(" + strings.Join(p.fitted(row, r.Cols), ", ") + ")"
		}), r.Cols)
	case *plan.CTE:
		// Trino computes a shared query again for each reader.
		before := p.unsteady
		body := p.query(r.Body)
		if p.read[r.Body] && p.unsteady > before {
			p.decline("a shared query that has a LIMIT, a window or a floating-point sum")
		}
		p.read[r.Body] = true
		return p.renamed(body, r.Cols)
	}
	return p.decline("syntax that only DuckDB's parser knows")
}

func (p *printer) renamed(query string, columns []*plan.Column) string {
	if len(columns) == 0 {
		return "(" + query + ")"
	}
	return "(" + query + ") AS t" + p.name(columns[0]) + "(" + plan.JoinEach(columns, ", ", p.name) + ")"
}

// fitted prints each expression in the type of its column.
func (p *printer) fitted(exprs []plan.Expr, columns []*plan.Column) []string {
	values := make([]string, len(exprs))
	for i, e := range exprs {
		values[i] = p.as(e, p.TypeOf(columns[i]))
	}
	return values
}

func (p *printer) scan(scan *plan.Scan) string {
	var fields []plan.Field
	for _, column := range scan.Cols {
		if p.used[column] {
			p.spell(column.Type)
			fields = append(fields, plan.Field{ID: column.FieldID, Name: p.name(column), Type: column.Type})
		}
	}
	if p.err != nil {
		return ""
	}
	var rows string
	if rows, p.err = p.Source(scan, fields); p.used[scan.Present] {
		rows = "SELECT *, true AS " + p.name(scan.Present) + " FROM (" + rows + ")"
	}
	return "(" + rows + ")"
}

func (p *printer) setOp(r *plan.SetOp) string {
	if !slices.Contains([]string{"UNION", "EXCEPT", "INTERSECT"}, strings.TrimSuffix(r.Op, " ALL")) || len(r.Cols) == 0 {
		return p.decline("%s", r.Op)
	} else if r.Op != plan.UnionAll {
		p.comparable(plan.Exprs(r.Cols)...)
	}
	return plan.JoinEach(r.Inputs, " "+r.Op+" ", func(input plan.Relation) string {
		// A branch's literals take their type from the union.
		if b, ok := input.(*plan.Block); ok && !b.Distinct && b.OrderBy == nil {
			branch := *b
			branch.Cols = nil
			for _, column := range r.Cols {
				branch.Cols = append(branch.Cols, &plan.Column{Type: p.TypeOf(column)})
			}
			return "(" + p.block(&branch) + ")"
		}
		return "(SELECT " + strings.Join(p.fitted(plan.Exprs(input.Columns()), r.Cols), ", ") + " FROM " + p.item(input) + ")"
	})
}

// comparable declines values that the engines would group or sort differently.
func (p *printer) comparable(exprs ...plan.Expr) {
	for _, e := range exprs {
		if t := p.TypeOf(e); !isScalar(t) {
			p.decline("comparing values of type %s", t)
		}
	}
}

func (p *printer) from(f plan.From) string {
	sql := plan.JoinEach(f.Inputs, " CROSS JOIN ", p.item)
	for _, j := range f.Joins {
		right := p.from(j.Right)
		if len(j.Right.Inputs)+len(j.Right.Joins) > 1 {
			right = "(" + right + ")"
		}
		sql += " LEFT JOIN " + right + " ON " + p.all(j.On)
	}
	return sql
}

func (p *printer) all(conditions []plan.Expr) string {
	return cmp.Or(plan.JoinEach(conditions, " AND ", p.condition), "true")
}

// block prints up to three levels: the values, then QUALIFY, which Trino lacks, then the order.
func (p *printer) block(b *plan.Block) string {
	p.checkOrder(b)
	var values, names []string
	compute := func(sql string, column *plan.Column) string {
		values, names = append(values, sql+" AS "+p.name(column)), append(names, p.name(column))
		return p.name(column)
	}
	outputs := p.fitted(b.Select, b.Cols)
	for i, column := range b.Cols {
		if outputs[i] = compute(outputs[i], column); b == p.root && !p.Stored {
			outputs[i] = forTransport(outputs[i], p.TypeOf(column))
		}
	}
	selected := "SELECT "
	if b.Distinct {
		selected += "DISTINCT "
		p.comparable(b.Select...)
	}
	tail := p.orderBy(b.OrderBy, func(e plan.Expr) string {
		if at := plan.IndexOf(b.Select, e); at >= 0 {
			return names[at]
		} else if b.Distinct {
			p.decline("DISTINCT with an ORDER BY on something else")
		}
		return compute(p.expr(e), new(plan.Column))
	}) + p.count(" OFFSET ", b.Offset) + p.count(" LIMIT ", b.Limit)
	list := func(items []string) string { return cmp.Or(strings.Join(items, ", "), "true AS present") }
	var sql string
	if len(b.Qualify) == 0 {
		sql = selected + list(values) + p.rows(b)
	} else {
		sql = selected + list(names)
		kept := compute(p.all(b.Qualify), new(plan.Column))
		sql += " FROM (SELECT " + list(values) + p.rows(b) + ") WHERE " + kept
	}
	if b.OrderBy == nil && slices.Equal(outputs, names[:len(outputs)]) {
		return sql + tail
	}
	return "SELECT " + list(outputs) + " FROM (" + sql + ")" + tail
}

// checkOrder declines a subquery's order where it shows: DuckDB keeps it, and Trino does not.
func (p *printer) checkOrder(b *plan.Block) {
	root, _ := p.root.(*plan.Block)
	if b.OrderBy == nil || b == root {
		return
	}
	if b.Limit == nil || !p.Stored && (root == nil || root.OrderBy == nil && root.Group == nil && !p.onlyInExpressions(root, b)) {
		p.decline("a subquery's ORDER BY that orders the outer query")
	}
}

func (p *printer) onlyInExpressions(root, b *plan.Block) bool {
	found := false
	for _, input := range root.From.Relations() {
		plan.WalkRelations(input, func(r plan.Relation) { found = found || r == plan.Relation(b) })
	}
	return !found
}

// rows prints a block's clauses from FROM to HAVING.
func (p *printer) rows(b *plan.Block) (sql string) {
	if len(b.From.Inputs) > 0 {
		sql = " FROM " + p.from(b.From)
	}
	if len(b.Where) > 0 {
		sql += " WHERE " + p.all(b.Where)
	}
	g := b.Group
	if g == nil {
		return sql
	}
	p.comparable(g.Keys...)
	// The keys get names first, so that nothing depends on Trino finding two expressions equal.
	var keys string
	for i, key := range g.Keys {
		if key != plan.Expr(g.Cols[i]) {
			keys += ", " + p.as(key, p.TypeOf(g.Cols[i])) + " AS " + p.name(g.Cols[i])
		}
	}
	if keys != "" {
		sql = " FROM (SELECT *" + keys + sql + ")"
	}
	if g.Sets == nil {
		sql += " GROUP BY " + cmp.Or(plan.JoinEach(g.Cols, ", ", p.name), "()")
	} else {
		sql += " GROUP BY GROUPING SETS (" + plan.JoinEach(g.Sets, ", ", func(set []int) string {
			return "(" + plan.JoinEach(set, ", ", func(i int) string { return p.name(g.Cols[i]) }) + ")"
		}) + ")"
	}
	if len(b.Having) > 0 {
		sql += " HAVING " + p.all(b.Having)
	}
	return sql
}

func (p *printer) orderBy(orders []plan.Order, term func(plan.Expr) string) string {
	if len(orders) == 0 {
		return ""
	}
	return " ORDER BY " + plan.JoinEach(orders, ", ", func(o plan.Order) string {
		p.comparable(o.Expr)
		sql, direction := term(o.Expr), ""
		if o.Descending {
			direction = " DESC"
		}
		if p.TypeOf(o.Expr).IsFloat() {
			// Trino puts -0 below 0, and under NULLS FIRST, NaN below every number.
			byValue := sql + " + 0e0" + direction + " NULLS LAST"
			if o.NullsFirst {
				return sql + " IS NULL DESC, " + byValue
			}
			return byValue
		}
		sql += direction
		if o.NullsFirst {
			return sql + " NULLS FIRST"
		}
		return sql + " NULLS LAST"
	})
}

func (p *printer) count(keyword string, e plan.Expr) string {
	if e == nil {
		return ""
	}
	p.unsteady++
	return keyword + strconv.FormatInt(p.atLeast(0, e), 10)
}

// atLeast returns the value of a constant integer.
func (p *printer) atLeast(least int64, e plan.Expr) int64 {
	v, ok := p.Fold(e)
	if !ok || !v.Type.IsInteger() || v.Int < least || v.Int > 1<<31-1 {
		p.decline("%s where it needs a constant of at least %d", plan.ExprSQL(e), least)
		return least
	}
	return v.Int
}
