package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Options says how to print a plan.
type Options struct {
	// Source returns a SELECT of the given fields, under the given names, that
	// holds at least the rows that pass the filter.
	Source func(scan *Scan, fields []Field, filter Filter) (string, error)
	// Parameters takes the constants of filters out of the text.
	Parameters bool
	// Needs overrides what the plan itself says of its scans.
	Needs Needs
	// Names names the result's columns.
	Names []string
}

// Printed is a plan as DuckDB's SQL.
type Printed struct {
	SQL  string
	Args []Value
	// Direct reports that running the text as it stands, with no optimiser, takes
	// time in proportion to its tables: it has no cross product and no correlated subquery.
	// Nor does it join or unnest by a value that may fail, before the filters that guard it.
	Direct bool
	// Windowed is the exception: without the optimiser, a window function takes
	// time in proportion to the square of a partition's rows.
	Windowed bool
}

// Print returns the SQL of a relation.
func Print(r Relation, options Options) (Printed, error) {
	p := newPrinter(r, options)
	p.named(r, options.Names)
	return Printed{p.String(), p.args, !p.indirect, p.windowed}, p.err
}

// Signature is equal for relations that are written alike but for their names,
// and that read the same fields and the same outer columns.
func Signature(r Relation) string {
	p := newPrinter(r, Options{Source: func(scan *Scan, fields []Field, _ Filter) (string, error) {
		text := fmt.Sprint(scan.Table.ID, "/", scan.Version)
		for _, field := range fields {
			text += " " + strconv.Itoa(field.ID) + ":" + field.Name
		}
		return text, nil
	}})
	p.anonymous, p.signing = true, true
	p.statement(r)
	for _, column := range p.undefined() {
		fmt.Fprintf(p, " %s=%p", p.name(column), column)
	}
	return p.String()
}

type printer struct {
	strings.Builder
	Options
	used    map[*Column]bool
	names   map[*Column]string
	order   []*Column
	defined map[*Column]bool
	// keys holds the text of the group keys that are spelled out where they are used.
	keys    map[*Column]Expr
	shared  []Relation
	args    []Value
	aliases int
	err     error

	anonymous, blankConsts, signing, plain, untyped bool
	indirect, windowed                              bool
	// Constants become parameters while filtering, and in the conditions of a CASE while measuring.
	filtering, measuring bool
}

func newPrinter(r Relation, options Options) *printer {
	p := &printer{Options: options, used: Referenced(r), names: map[*Column]string{}, defined: map[*Column]bool{}, keys: map[*Column]Expr{}}
	if p.Needs == nil {
		p.Needs = needsOf(r, p.used)
	}
	return p
}

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

// name is unique in the statement, so nothing needs a qualifier and no alias
// can capture a column.
func (p *printer) name(column *Column) string {
	if name, ok := p.names[column]; ok {
		return name
	}
	stem := "c"
	if !p.anonymous && IsIdentifier(column.Name) {
		stem = column.Name
	}
	p.order = append(p.order, column)
	p.names[column] = stem + "_" + strconv.Itoa(len(p.order))
	return p.names[column]
}

// IsIdentifier reports whether a name is ASCII letters, digits and underscores, and starts with no digit.
func IsIdentifier(name string) bool {
	for i, r := range name {
		if r != '_' && (r|0x20 < 'a' || r|0x20 > 'z') && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return name != ""
}

func (p *printer) define(column *Column) string {
	p.defined[column] = true
	return p.name(column)
}

func (p *printer) undefined() []*Column {
	return slices.DeleteFunc(slices.Clone(p.order), func(c *Column) bool { return p.defined[c] })
}

func (p *printer) list(n int, separator string, item func(i int)) {
	for i := range n {
		if i > 0 {
			p.write(separator)
		}
		item(i)
	}
}

// named prints a statement whose columns have the given names, if any.
func (p *printer) named(r Relation, names []string) {
	if names == nil {
		p.statement(r)
		return
	}
	p.write("SELECT * FROM (")
	p.statement(r)
	p.write(") AS named(")
	p.list(len(names), ", ", func(i int) { p.write(QuoteName(names[i])) })
	p.write(")")
}

// statement prints r after the shared bodies that it reads.
func (p *printer) statement(r Relation) {
	outer := len(p.shared)
	if _, isText := r.(*Opaque); !isText {
		p.with(r, outer)
	}
	p.query(r)
	p.shared = p.shared[:outer]
}

func (p *printer) with(r Relation, outer int) {
	WalkRelations(r, func(r Relation) {
		cte, ok := r.(*CTE)
		if !ok || slices.Contains(p.shared, cte.Body) {
			return
		}
		p.with(cte.Body, outer)
		if len(p.shared) == outer {
			p.write("WITH ")
		} else {
			p.write(", ")
		}
		p.shared = append(p.shared, cte.Body)
		p.write("iceblink_shared_", strconv.Itoa(len(p.shared)), " AS (")
		p.query(cte.Body)
		p.write(") ")
	})
}

// query prints a SELECT that yields r's columns in order.
func (p *printer) query(r Relation) {
	switch r := r.(type) {
	case *Block:
		p.block(r)
	case *SetOp:
		p.list(len(r.Inputs), " "+r.Op+" ", func(i int) {
			p.write("(")
			p.query(r.Inputs[i])
			p.write(")")
		})
	case *Opaque:
		p.opaque(r)
	default:
		p.block(Filtered(r))
	}
}

func (p *printer) opaque(o *Opaque) {
	p.indirect = true
	text := o.Text
	if p.signing {
		text = text.Canonical()
	}
	splice(&p.Builder, text, o.Holes, func(hole Hole) {
		p.write("(")
		switch input := hole.Input.(type) {
		case *Scan:
			p.wholeTable(input)
		case *Opaque:
			p.named(input, hole.Names)
		default:
			p.fenced(func() { p.named(input, hole.Names) })
		}
		p.write(")")
	})
}

// wholeTable gives text every column that it may name. Those that cannot affect
// the result are NULL, so that they are never fetched.
func (p *printer) wholeTable(scan *Scan) {
	need, fields := p.Needs[scan], scan.Table.Fields
	if !slices.Contains(need.Fields, false) {
		p.source(scan, fields)
		return
	}
	p.write("SELECT ")
	p.list(len(fields), ", ", func(i int) {
		if !need.Fields[i] {
			p.write("CAST(NULL AS ", string(fields[i].Type), ") AS ")
		}
		p.write(QuoteName(fields[i].Name))
	})
	p.write(" FROM (")
	p.source(scan, need.Used(scan.Table))
	p.write(")")
}

func (p *printer) source(scan *Scan, fields []Field) {
	text, err := p.Source(scan, fields, p.Needs[scan].Filter)
	p.err = cmp.Or(p.err, err)
	p.write(text)
}

func (p *printer) conditions(keyword string, conditions []Expr) {
	if len(conditions) == 0 {
		return
	}
	defer p.parameterize(true)()
	p.write(keyword)
	p.list(len(conditions), " AND ", func(i int) { p.expr(conditions[i]) })
}

func (p *printer) block(b *Block) {
	if b.Group != nil && b.Group.Sets != nil {
		b = withKeysBelow(b)
	}
	if b.Group != nil {
		for i, column := range b.Group.Cols {
			if b.Group.Keys[i] != column {
				p.keys[column] = b.Group.Keys[i]
			}
		}
	}
	defer p.parameterize(false)()

	p.write("SELECT ")
	if b.Distinct {
		p.write("DISTINCT ")
	}
	p.list(len(b.Select), ", ", func(i int) {
		p.expr(b.Select[i])
		if b.Select[i] != b.Cols[i] {
			p.write(" AS ", p.define(b.Cols[i]))
		}
	})
	if len(b.Select) == 0 {
		p.write("NULL")
	}
	where := b.Where
	if len(b.From.Inputs) > 0 {
		p.write(" FROM ")
		where = p.semiJoins(b.From, p.from(b.From, where))
	}
	p.conditions(" WHERE ", where)
	p.groupBy(b.Group)
	p.conditions(" HAVING ", b.Having)
	p.conditions(" QUALIFY ", b.Qualify)
	p.orderBy(b.OrderBy, b.Select)
	p.clause(" LIMIT ", b.Limit)
	if p.clause(" OFFSET ", b.Offset); b.Limit != nil && b.Offset == nil {
		p.fence()
	}
}

// fence ends a query with a clause that hides its size. DuckDB drops a LIMIT
// that it believes no input can reach, and underrates outer joins and grouping
// sets. It has such beliefs about tables in memory, though not about files.
func (p *printer) fence() {
	if !p.anonymous && !p.plain {
		p.write(" OFFSET 0")
	}
}

// fenced prints a query for a reader whose LIMIT we do not write.
func (p *printer) fenced(query func()) {
	if p.anonymous || p.plain {
		query()
		return
	}
	p.write("FROM (")
	query()
	p.write(")")
	p.fence()
}

func (p *printer) clause(keyword string, e Expr) {
	if e != nil {
		p.write(keyword)
		p.expr(e)
	}
}

// withKeysBelow computes the keys of grouping sets in a block of their own.
// DuckDB would merge keys that are spelled alike, and then null both at once.
func withKeysBelow(b *Block) *Block {
	var inputs []*Column
	own := Among(b.From.Columns())
	for _, e := range b.Late() {
		WalkDeep(e, func(e Expr) bool {
			if column, ok := e.(*Column); ok && own(column) && !slices.Contains(inputs, column) {
				inputs = append(inputs, column)
			}
			return true
		})
	}
	below := Pass(b.From, inputs, b.Where...)
	below.Select, below.Cols = append(below.Select, b.Group.Keys...), append(below.Cols, b.Group.Cols...)
	above := *b
	above.From, above.Where = FromOne(below), nil
	above.Group = &Grouping{Exprs(b.Group.Cols), b.Group.Cols, b.Group.Sets}
	return &above
}

func (p *printer) groupBy(g *Grouping) {
	switch {
	case g == nil:
	case g.Sets != nil:
		p.write(" GROUP BY GROUPING SETS (")
		p.list(len(g.Sets), ", ", func(i int) {
			p.write("(")
			p.list(len(g.Sets[i]), ", ", func(j int) { p.expr(g.Keys[g.Sets[i][j]]) })
			p.write(")")
		})
		p.write(")")
	case len(g.Keys) == 0:
		p.write(" GROUP BY ()")
	default:
		p.write(" GROUP BY ")
		p.exprs(g.Keys)
	}
}

// orderBy prints terms that are in the select list by position.
func (p *printer) orderBy(orders []Order, selected []Expr) {
	if len(orders) == 0 {
		return
	}
	p.write(" ORDER BY ")
	p.list(len(orders), ", ", func(i int) {
		if position := IndexOf(selected, orders[i].Expr); position >= 0 {
			p.write(strconv.Itoa(position + 1))
		} else {
			p.expr(orders[i].Expr)
		}
		if orders[i].Descending {
			p.write(" DESC")
		}
		if orders[i].NullsFirst {
			p.write(" NULLS FIRST")
		}
	})
}
