package plan

import (
	"strconv"
	"strings"
)

// ExprSQL returns an expression as a person would write it, with its columns
// under their own names. It is runnable only if the expression is constant.
func ExprSQL(e Expr) string { return exprText(e, false) }

// Display returns an expression for a message, with its numbers and strings untyped.
func Display(e Expr) string {
	text := exprText(e, true)
	if call, ok := e.(*Call); ok {
		if _, isInfix := infix[call.Op]; isInfix && len(call.Args) > 1 || negated[call.Op] != "" {
			return text[1 : len(text)-1]
		}
	}
	return text
}

func exprText(e Expr, untyped bool) string {
	probe := &Block{}
	probe.Output("", e)
	p := newPrinter(probe, Options{Source: func(scan *Scan, _ []Field, _ Filter) (string, error) { return scan.Table.Name, nil }})
	p.plain, p.untyped = true, untyped
	p.expr(e)
	return p.String()
}

func (p *printer) exprs(exprs []Expr) {
	p.list(len(exprs), ", ", func(i int) { p.expr(exprs[i]) })
}

func (p *printer) tuple(exprs []Expr) {
	p.write("(")
	p.exprs(exprs)
	p.write(")")
}

func (p *printer) expr(e Expr) {
	switch e := e.(type) {
	case *Column:
		p.column(e)
	case *Literal:
		switch {
		case e.Kind == StringLiteral:
			p.write(QuoteText(e.Text))
		case strings.HasPrefix(e.Text, "-"):
			p.write("(", e.Text, ")")
		default:
			p.write(e.Text)
		}
	case *Const:
		p.constant(e.Value)
	case *Call:
		p.call(e)
	case *Aggregate:
		p.aggregate(e, "")
	case *Window:
		p.window(e)
	case *Subquery:
		p.subquery(e)
	}
}

func (p *printer) column(column *Column) {
	key, isKey := p.keys[column]
	switch {
	case isKey:
		// The text must be that of GROUP BY, which has no parameters.
		defer p.parameterize(false)()
		p.expr(key)
	case p.plain && column.Name == "" && column.def != nil:
		p.expr(column.def)
	case p.plain && column.Name != "":
		p.write(column.Name)
	default:
		p.write(p.name(column))
	}
}

// parameterize says whether constants may become parameters, until restore is called.
func (p *printer) parameterize(may bool) (restore func()) {
	filtering, measuring := p.filtering, p.measuring
	p.filtering, p.measuring = may, false
	return func() { p.filtering, p.measuring = filtering, measuring }
}

// maxParameters keeps long IN lists in the text, where they cost less.
const maxParameters = 64

func (p *printer) constant(v Value) {
	switch {
	case p.untyped && v.Type == Varchar:
		p.write(QuoteText(v.Text))
	case p.untyped && !v.Type.IsTime():
		p.write(v.String())
	case p.blankConsts:
		p.write("CAST(", QuoteText(Value{Type: v.Type}.String()), " AS ", string(v.Type), ")")
	case p.Parameters && p.filtering && len(p.args) < maxParameters && v.Type != HugeInt:
		p.args = append(p.args, v)
		p.write("CAST($", strconv.Itoa(len(p.args)), " AS ", string(v.Type), ")")
	default:
		p.write(v.SQL())
	}
}

var infix = map[string]string{
	OpAnd: "", OpOr: "", OpEqual: "", OpNotEqual: "", OpLess: "", OpLessEqual: "", OpGreater: "", OpGreaterEqual: "",
	OpDistinct: "", OpNotDistinct: "", "+": "", "-": "", "*": "", "/": "", "//": "", "%": "", "||": "",
	"~~": "LIKE", "!~~": "NOT LIKE", "~~*": "ILIKE", "!~~*": "NOT ILIKE",
}

// forms spells the calls that have syntax of their own. A ? is the next
// argument, and a * all that remain.
var forms = map[string]string{
	OpNot: "(NOT ?)", OpIsNull: "(? IS NULL)", OpNotNull: "(? IS NOT NULL)", OpIn: "(? IN (*))", OpNotIn: "(? NOT IN (*))",
	OpBetween: "(? BETWEEN ? AND ?)", OpCoalesce: "COALESCE(*)", OpTry: "TRY(?)", OpGrouping: "GROUPING(*)",
	OpIndex: "(?)[?]", OpSlice: "(?)[?:?]",
}

// reserved are the functions whose names are keywords too.
var reserved = wordSet("position trim substring overlay extract nullif left right row map like ilike glob if struct interval date time timestamp")

func (p *printer) form(form string, args []Expr) {
	for _, r := range form {
		switch r {
		case '?':
			p.expr(args[0])
			args = args[1:]
		case '*':
			p.exprs(args)
		default:
			p.WriteRune(r)
		}
	}
}

func (p *printer) call(c *Call) {
	if form, ok := forms[c.Op]; ok {
		p.form(form, c.Args)
		return
	}
	if spelling, ok := infix[c.Op]; ok && (len(c.Args) == 2 || c.Op == OpAnd || c.Op == OpOr) {
		if spelling == "" {
			spelling = c.Op
		}
		p.write("(")
		p.list(len(c.Args), " "+spelling+" ", func(i int) { p.expr(c.Args[i]) })
		p.write(")")
		return
	}
	last := len(c.Args) - 1
	switch c.Op {
	case OpCast, OpTryCast:
		p.write(c.Op, "(")
		p.expr(c.Args[0])
		p.write(" AS ", string(c.To), ")")
	case OpCase:
		p.write("CASE")
		for i := 0; i < last; i += 2 {
			restore := p.parameterize(p.filtering || p.measuring)
			p.clause(" WHEN ", c.Args[i])
			restore()
			p.clause(" THEN ", c.Args[i+1])
		}
		if c.Args[last] != Null {
			p.clause(" ELSE ", c.Args[last])
		}
		p.write(" END")
	case OpMember:
		member, _ := AsText(c.Args[1])
		p.form("(?).", c.Args)
		p.write(QuoteName(member))
	case OpVariable:
		p.write(c.Names[0])
	case OpLambda:
		p.write("lambda ")
		p.exprs(c.Args[:last])
		p.clause(": ", c.Args[last])
	default:
		p.function(c.Op)
		p.list(len(c.Args), ", ", func(i int) {
			if c.Names != nil && c.Names[i] != "" {
				p.write(QuoteName(c.Names[i]), " := ")
			}
			p.expr(c.Args[i])
		})
		p.write(")")
	}
}

func (p *printer) function(name string) {
	if !IsIdentifier(name) || reserved[name] {
		name = QuoteName(name)
	}
	p.write(name, "(")
}

func (p *printer) aggregate(a *Aggregate, nulls string) {
	defer p.parameterize(false)()
	// The ORDER BY of a DISTINCT aggregate must repeat the text of its argument.
	p.measuring = a.OrderBy == nil
	if a.Func == "count_star" {
		p.write("count(*")
	} else {
		p.function(a.Func)
	}
	if a.Distinct {
		p.write("DISTINCT ")
	}
	p.exprs(a.Args)
	p.orderBy(a.OrderBy, nil)
	p.write(nulls, ")")
	if a.Filter != nil {
		p.form(" FILTER (WHERE ?)", []Expr{a.Filter})
	}
	if a.Export {
		p.write(" EXPORT_STATE")
	}
}

func (p *printer) window(w *Window) {
	p.windowed = true
	nulls := ""
	if w.IgnoreNulls {
		nulls = " IGNORE NULLS"
	}
	p.aggregate(&w.Aggregate, nulls)
	p.write(" OVER (")
	if len(w.Partition) > 0 {
		p.form("PARTITION BY *", w.Partition)
	}
	p.orderBy(w.Sort, nil)
	p.form(w.Frame, w.Bounds)
	p.write(")")
}

func (p *printer) subquery(s *Subquery) {
	isCorrelated := !p.anonymous && correlated(s.Query)
	p.indirect = p.indirect || isCorrelated || s.Kind == AnySubquery && s.Op != OpEqual
	p.write("(")
	switch {
	case s.Kind == ExistsSubquery:
		p.write("EXISTS ")
	case s.Kind == AnySubquery && s.Op == OpEqual:
		p.form("? IN ", []Expr{s.Operand})
	case s.Kind == AnySubquery:
		p.form("? "+s.Op+" ANY ", []Expr{s.Operand})
	}
	p.write("(")
	// DuckDB runs an EXISTS that needs no outer row with a LIMIT of its own.
	if s.Kind == ExistsSubquery && !isCorrelated {
		p.fenced(func() { p.query(s.Query) })
	} else {
		p.query(s.Query)
	}
	p.write("))")
}
