package trino

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/iceblink/iceblink/internal/plan"
)

type signature struct {
	name  string
	arity int
}

// translation prints a call whose result has type t.
type translation func(p *printer, c *plan.Call, t plan.Type) string

// functions is every scalar function that is translated. The tests run each on
// both engines, over awkward values.
var functions map[signature]translation

func init() {
	functions = map[signature]translation{
		{"+", 2}: arithmetic, {"-", 2}: arithmetic, {"*", 2}: arithmetic,
		{"/", 2}: division("/", plan.Type.IsFloat), {"//", 2}: division("/", plan.Type.IsInteger), {"%", 2}: division("%", plan.Type.IsInteger),
		{"-", 1}: onNumber("-"), {"abs", 1}: onNumber("abs"), {"floor", 1}: onNumber("floor"), {"ceil", 1}: onNumber("ceiling"),
		{"round", 1}: round, {"round", 2}: round,

		{"||", 2}: onText("(%s || %s)"), {"length", 1}: onText("length(%s)"),
		{"~~", 2}: onText("(%s LIKE %s)"), {"!~~", 2}: onText("(%s NOT LIKE %s)"),
		{"~~*", 2}: ignoringCase("~~"), {"!~~*", 2}: ignoringCase("!~~"),
		{"starts_with", 2}: onText("starts_with(%s, %s)"), {"prefix", 2}: onText("starts_with(%s, %s)"),
		{"ends_with", 2}: onText("starts_with(reverse(%s), reverse(%s))"), {"suffix", 2}: onText("starts_with(reverse(%s), reverse(%s))"),
		{"contains", 2}: onText("(strpos(%s, %s) > 0)"),
		{"lower", 1}:    changeCase("lower(%s)"), {"upper", 1}: changeCase("replace(upper(%s), 'ß', 'ẞ')"),
		{"substring", 2}: substring, {"substring", 3}: substring,
		{"json_extract_string", 2}: jsonText,

		{"date_trunc", 2}: truncate, {"time_bucket", 2}: bucket,
		{"year", 1}: onTime("year(%s)"), {"quarter", 1}: onTime("quarter(%s)"), {"month", 1}: onTime("month(%s)"), {"day", 1}: onTime("day(%s)"),
		{"hour", 1}: onTime("hour(%s)"), {"minute", 1}: onTime("minute(%s)"),
		{"isodow", 1}: onTime("day_of_week(%s)"), {"dayofweek", 1}: onTime("(day_of_week(%s) %% 7)"),
	}
}

func (p *printer) declineTypes(c *plan.Call) string {
	return p.decline("%s on %s", describe(c.Op), plan.JoinEach(c.Args, " and ", func(e plan.Expr) string { return string(p.TypeOf(e)) }))
}

func arithmetic(p *printer, c *plan.Call, t plan.Type) string {
	a, b := c.Args[0], c.Args[1]
	left, right := p.TypeOf(a), p.TypeOf(b)
	scale := max(scaleOf(left), scaleOf(right))
	if c.Op == "*" {
		scale = scaleOf(left) + scaleOf(right)
	}
	switch {
	case left.IsNumeric() && right.IsNumeric() && (t.IsInteger() || t == plan.HugeInt || t.IsFloat()):
		return "(" + p.as(a, t) + " " + c.Op + " " + p.as(b, t) + ")"
	case left.IsExact() && right.IsExact() && t.IsExact() && scaleOf(t) == scale:
		// Both engines keep every digit, or fail.
		return p.cast(p.expr(a)+" "+c.Op+" "+p.expr(b), t)
	case c.Op == "-" && left == plan.Date && right == plan.Date:
		return "date_diff('day', " + p.expr(b) + ", " + p.expr(a) + ")"
	case c.Op != "*" && t == plan.Date && left == plan.Date && right.IsInteger():
		return "date_add('day', 0 " + c.Op + " " + p.as(b, plan.BigInt) + ", " + p.expr(a) + ")"
	case c.Op != "*" && t.IsTime() && left.IsTime() && right == plan.Interval:
		if months, millis, ok := p.interval(b); ok {
			return fmt.Sprintf("date_add('millisecond', 0 %s %d, date_add('month', 0 %[1]s %[3]d, %s))", c.Op, millis, months, p.as(a, t))
		}
	}
	return p.declineTypes(c)
}

// interval evaluates a constant interval that Trino's date_add can take.
func (p *printer) interval(e plan.Expr) (months, millis int64, ok bool) {
	months, micros, ok := p.Interval(e)
	return months, micros / 1000, ok && micros%1000 == 0
}

// division by zero is an infinity or NaN for floats, and an error for integers, on both engines.
func division(op string, suits func(plan.Type) bool) translation {
	return func(p *printer, c *plan.Call, t plan.Type) string {
		if !suits(t) || !p.TypeOf(c.Args[0]).IsNumeric() || !p.TypeOf(c.Args[1]).IsNumeric() {
			return p.declineTypes(c)
		}
		dividend := p.as(c.Args[0], t)
		if t.IsInteger() {
			dividend = p.cast(dividend, plan.BigInt) // In narrower types Trino misses the overflow of the least value by -1.
		}
		return p.cast(dividend+" "+op+" "+p.as(c.Args[1], t), t)
	}
}

func onNumber(function string) translation {
	return func(p *printer, c *plan.Call, t plan.Type) string {
		if own := p.TypeOf(c.Args[0]); t.IsExact() && own.IsExact() {
			return p.cast(function+"("+p.expr(c.Args[0])+")", t)
		} else if t.IsFloat() {
			return function + "(" + p.as(c.Args[0], t) + ")"
		}
		return p.declineTypes(c)
	}
}

// round is a cast to fewer decimals. On floating-point numbers the engines break ties differently.
func round(p *printer, c *plan.Call, t plan.Type) string {
	if own := p.TypeOf(c.Args[0]); !own.IsExact() || !t.IsExact() {
		return p.declineTypes(c)
	} else if len(c.Args) == 2 {
		p.atLeast(0, c.Args[1])
	}
	return p.as(c.Args[0], t)
}

func onText(format string) translation {
	return func(p *printer, c *plan.Call, t plan.Type) string {
		if !isScalar(t) || t == blob {
			return p.declineTypes(c)
		}
		args := make([]any, len(c.Args))
		for i, arg := range c.Args {
			args[i] = p.text(arg)
		}
		return fmt.Sprintf(format, args...)
	}
}

// NewlyCased are the letters that Unicode gave another case after version 13, which is Java 17's.
const NewlyCased = `[\x{19B}\x{264}\x{1C89}\x{1C8A}\x{2C2F}\x{2C5F}\x{A7C0}-\x{A7DF}\x{10570}-\x{105BF}\x{10D40}-\x{10D8F}\x{16EA0}-\x{16EDF}]`

func changeCase(format string) translation {
	return func(p *printer, c *plan.Call, _ plan.Type) string {
		text := p.text(c.Args[0])
		return guard("NOT regexp_like("+text+", '"+NewlyCased+"')", fmt.Sprintf(format, text), "the case of letters that are new to Unicode")
	}
}

func ignoringCase(like string) translation {
	return func(p *printer, c *plan.Call, _ plan.Type) string {
		return p.expr(plan.Fn(like, plan.Fn("lower", c.Args[0]), plan.Fn("lower", c.Args[1])))
	}
}

// substring takes only a start in the text and a length forwards, where the engines agree.
func substring(p *printer, c *plan.Call, _ plan.Type) string {
	sql := "substr(" + p.text(c.Args[0]) + ", " + strconv.FormatInt(p.atLeast(1, c.Args[1]), 10)
	if len(c.Args) == 3 {
		sql += ", " + strconv.FormatInt(p.atLeast(0, c.Args[2]), 10)
	}
	return sql + ")"
}

var plainPath = regexp.MustCompile(`^\$(\.[A-Za-z_]\w*)+$`)

// plainNumber matches the numbers that DuckDB spells as they were written.
const plainNumber = `\A(0|-?[1-9][0-9]{0,17}|-?(0|[1-9][0-9]{0,8})\.(0|[0-9]{0,5}[1-9]))\z`

// jsonText agrees with DuckDB on strings, booleans and plain numbers. DuckDB
// spells other values afresh, and fails on malformed JSON where Trino gives NULL.
func jsonText(p *printer, c *plan.Call, _ plan.Type) string {
	path, _ := plan.AsText(c.Args[1])
	if !plainPath.MatchString(path) {
		return p.decline("the JSON path %s", plan.ExprSQL(c.Args[1]))
	}
	document := p.text(c.Args[0])
	args := "(" + document + ", " + plan.QuoteText(path) + ")"
	text := "json_extract_scalar" + args
	plain := "IF(json_parse(" + document + ") IS NOT NULL, coalesce(regexp_like(" + text + ", '" + plainNumber + "'), false) OR " +
		"regexp_like(json_format(json_extract" + args + `), '\A["ntf]'))`
	return guard(plain, text, "a JSON object, array or unusual number as text")
}

// instant prints a date or a time as a time, in UTC.
func (p *printer) instant(c *plan.Call, e plan.Expr) string {
	if !p.TypeOf(e).IsTime() {
		return p.declineTypes(c)
	}
	return p.as(e, plan.Timestamp)
}

func onTime(format string) translation {
	return func(p *printer, c *plan.Call, _ plan.Type) string {
		return fmt.Sprintf(format, p.instant(c, c.Args[0]))
	}
}

func truncate(p *printer, c *plan.Call, t plan.Type) string {
	unit, _ := plan.AsText(c.Args[0])
	if !slices.Contains([]string{"second", "minute", "hour", "day", "week", "month", "quarter", "year"}, unit) {
		return p.decline("date_trunc() to %s", plan.ExprSQL(c.Args[0]))
	}
	return p.cast("date_trunc('"+unit+"', "+p.instant(c, c.Args[1])+")", t)
}

// bucket counts whole seconds from DuckDB's origin, a Monday.
func bucket(p *printer, c *plan.Call, t plan.Type) string {
	months, millis, ok := p.interval(c.Args[0])
	if !ok || months != 0 || millis <= 0 || millis%1000 != 0 || !t.IsTime() {
		return p.decline("time_bucket() of %s", plan.ExprSQL(c.Args[0]))
	}
	return p.cast(fmt.Sprintf("date_add('second', -((date_diff('second', TIMESTAMP '2000-01-03 00:00:00', %s) %% %d + %[2]d) %% %[2]d), %[1]s)",
		"date_trunc('second', "+p.instant(c, c.Args[1])+")", millis/1000), t)
}
