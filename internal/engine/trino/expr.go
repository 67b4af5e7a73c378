package trino

import (
	"fmt"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
)

// guardMessage starts the error of a guard, and the reason of most refusals.
const guardMessage = "Trino has no proven equal of "

// guard is value where a condition is not false, and otherwise an error.
func guard(condition, value, what string) string {
	return "IF(NOT (" + condition + "), fail(" + plan.QuoteText(guardMessage+what) + "), " + value + ")"
}

func (p *printer) expr(e plan.Expr) string {
	if p.err != nil {
		return ""
	} else if isConstant(e) {
		return p.constant(e, p.TypeOf(e))
	}
	switch e := e.(type) {
	case *plan.Column:
		return p.name(e)
	case *plan.Call:
		return p.call(e)
	case *plan.Aggregate:
		return p.aggregate(e, "")
	case *plan.Window:
		return p.window(e)
	case *plan.Subquery:
		return p.subquery(e)
	}
	return p.decline("%s", plan.ExprSQL(e))
}

func isConstant(e plan.Expr) bool {
	_, isGrouping := plan.AsCall(e, plan.OpGrouping)
	return !isGrouping && plan.IsConstant(e)
}

func (p *printer) condition(e plan.Expr) string { return p.as(e, plan.Boolean) }

func (p *printer) text(e plan.Expr) string {
	if t := p.TypeOf(e); t != plan.Varchar && !isConstant(e) {
		return p.decline("using %s as text", t)
	}
	return p.as(e, plan.Varchar)
}

// constant has DuckDB work out a constant's value in a type.
func (p *printer) constant(e plan.Expr, t plan.Type) string {
	spelled := p.spell(t)
	var text string
	if c, ok := e.(*plan.Const); ok && c.Type == t && !t.IsFloat() {
		text = c.String()
	} else if row := p.Row("SELECT CAST(" + plan.ExprSQL(plan.Cast(e, t)) + " AS VARCHAR)"); row == nil {
		return p.decline("%s, which cannot be worked out ahead", plan.ExprSQL(e))
	} else if text = row[0].String; !row[0].Valid {
		return "CAST(NULL AS " + spelled + ")"
	}
	switch {
	case t == plan.Varchar:
		return "VARCHAR " + plan.QuoteText(text)
	case t.IsTime():
		v, ok := plan.ParseValue(text, t)
		if !ok {
			return p.decline("the time %s", text)
		}
		if text = (plan.Value{Type: plan.Timestamp, Int: v.Micros()}).String(); t == plan.TimestampTZ {
			text += " UTC"
		}
		return "CAST(TIMESTAMP " + plan.QuoteText(text) + " AS " + spelled + ")"
	case t.IsFloat():
		text = strings.NewReplacer("-nan", "NaN", "nan", "NaN", "inf", "Infinity").Replace(text)
	case !t.IsExact() && t != plan.Boolean:
		return p.decline("a constant of type %s", t)
	}
	return "CAST(" + plan.QuoteText(text) + " AS " + spelled + ")"
}

// as prints an expression, converted as DuckDB converts it.
func (p *printer) as(e plan.Expr, to plan.Type) string {
	if p.err != nil {
		return ""
	} else if isConstant(e) {
		return p.constant(e, to)
	}
	from, sql := p.TypeOf(e), p.expr(e)
	switch precision, _, _ := from.Decimal(); {
	case from == to && from != "":
		return sql
	case from.IsExact() && to.IsExact(), from.IsTime() && to.IsTime(), from == plan.Boolean && to.IsExact(),
		from.IsInteger() && (to == plan.Double || to == plan.Varchar), from == plan.Float && to == plan.Double:
	case from.IsExact() && to == plan.Double && (0 < precision && precision <= 15 || plan.Has[*plan.Aggregate](e)):
		// For longer totals the last digit may differ, as that of any floating-point sum may.
	case from.IsExact() && to == plan.Double && scaleOf(from) <= 15:
		sql = guard("abs("+sql+") < 1"+strings.Repeat("0", 15-scaleOf(from)), sql, "rounding a number of over 15 digits to DOUBLE")
	case from == plan.Varchar && to.IsInteger():
		sql = guard("regexp_like("+sql+`, '\A-?[0-9]+\z')`, sql, "reading an integer that is not plain digits")
	default:
		return p.decline("converting %s to %s", from, to)
	}
	return p.cast(sql, to)
}

func (p *printer) cast(sql string, to plan.Type) string {
	return "CAST(" + sql + " AS " + p.spell(to) + ")"
}

func (p *printer) each(exprs []plan.Expr, t plan.Type) string {
	return plan.JoinEach(exprs, ", ", func(e plan.Expr) string { return p.as(e, t) })
}

func (p *printer) call(c *plan.Call) string {
	args := c.Args
	switch c.Op {
	case plan.OpAnd, plan.OpOr:
		return "(" + plan.JoinEach(args, " "+c.Op+" ", p.condition) + ")"
	case plan.OpNot:
		return "(NOT " + p.condition(args[0]) + ")"
	case plan.OpIsNull, plan.OpNotNull:
		return "(" + p.expr(args[0]) + " " + c.Op + ")"
	case plan.OpEqual, plan.OpNotEqual, plan.OpLess, plan.OpLessEqual, plan.OpGreater, plan.OpGreaterEqual, plan.OpDistinct, plan.OpNotDistinct:
		return p.compare(c.Op, args[0], args[1])
	case plan.OpIn, plan.OpNotIn:
		t := p.commonType(args...)
		if t.IsFloat() && slices.ContainsFunc(args[1:], p.mayBeNaN) {
			return p.decline("looking for NaN in a list")
		}
		return "(" + p.as(args[0], t) + " " + c.Op + " (" + p.each(args[1:], t) + "))"
	case plan.OpCase:
		t, last, sql := p.TypeOf(c), len(args)-1, "CASE"
		for i := 0; i < last; i += 2 {
			sql += " WHEN " + p.condition(args[i]) + " THEN " + p.as(args[i+1], t)
		}
		return sql + " ELSE " + p.as(args[last], t) + " END"
	case plan.OpCoalesce:
		return "COALESCE(" + p.each(args, p.TypeOf(c)) + ", NULL)"
	case "nullif":
		return p.expr(plan.Fn(plan.OpCase, plan.Fn(plan.OpEqual, args...), plan.Null, args[0]))
	case plan.OpCast:
		if state, ok := args[0].(*plan.Aggregate); ok && state.Export {
			return p.state(state, c.To)
		}
		return p.as(args[0], c.To)
	case plan.OpGrouping:
		return p.cast("GROUPING("+plan.JoinEach(args, ", ", p.expr)+")", plan.BigInt)
	case plan.OpMember:
		name, _ := plan.AsText(args[1])
		value := "(" + p.expr(args[0]) + ")." + plan.QuoteName(name)
		if t := p.TypeOf(c); t.IsTime() {
			return finiteTime(value)
		} else if t.IsFloat() {
			return unskippable(value)
		}
		return value
	case "struct_pack":
		return p.cast("ROW("+plan.JoinEach(args, ", ", p.expr)+")", p.TypeOf(c))
	}
	if translate := functions[signature{c.Op, len(args)}]; translate != nil && c.Names == nil {
		return translate(p, c, p.TypeOf(c))
	}
	return p.decline("%s", describe(c.Op))
}

func describe(function string) string {
	if function != strings.ToUpper(function) {
		return function + "()"
	}
	return function
}

// commonType returns the type in which DuckDB compares some values.
func (p *printer) commonType(exprs ...plan.Expr) plan.Type {
	t := p.TypeOf(exprs[0])
	if slices.ContainsFunc(exprs[1:], func(e plan.Expr) bool { return p.TypeOf(e) != t }) {
		t = p.TypeOf(plan.Fn(plan.OpCoalesce, exprs...))
		for _, e := range exprs {
			if own := p.TypeOf(e); t.IsExact() && scaleOf(own) > scaleOf(t) {
				// To make room before the point COALESCE gives up decimals, and a comparison does not.
				t = plan.DecimalType(38, scaleOf(own))
			} else if own == plan.Varchar && t != own && !isConstant(e) {
				p.decline("comparing %s as %s", own, t)
			}
		}
	}
	if !isScalar(t) {
		p.decline("comparing values of type %s", t)
	}
	return t
}

func (p *printer) mayBeNaN(e plan.Expr) bool {
	v, isKnown := p.Fold(e)
	return !p.TypeOf(e).IsExact() && (!isKnown || !v.Type.IsNumeric())
}

// floatTests has each comparison of a with b. On DuckDB, NaN equals itself and
// is greater than any number. On Trino it passes no test but <>.
var floatTests = map[string]struct{ any, bIsNumber string }{
	plan.OpEqual:        {"(%[1]s = %[2]s OR is_nan(%[1]s) AND is_nan(%[2]s))", "(%s = %s)"},
	plan.OpNotEqual:     {"(NOT (%[1]s = %[2]s OR is_nan(%[1]s) AND is_nan(%[2]s)))", "(%s <> %s)"},
	plan.OpLess:         {"(%[1]s < %[2]s OR NOT is_nan(%[1]s) AND is_nan(%[2]s))", "(%s < %s)"},
	plan.OpLessEqual:    {"(%[1]s <= %[2]s OR %[1]s IS NOT NULL AND is_nan(%[2]s))", "(%s <= %s)"},
	plan.OpGreater:      {"(%[1]s > %[2]s OR is_nan(%[1]s) AND NOT is_nan(%[2]s))", "(NOT coalesce(%s <= %s, NULL))"},
	plan.OpGreaterEqual: {"(%[1]s >= %[2]s OR is_nan(%[1]s) AND %[2]s IS NOT NULL)", "(NOT coalesce(%s < %s, NULL))"},
}

var mirrored = strings.NewReplacer("<>", "<>", "<", ">", ">", "<")

func (p *printer) compare(op string, a, b plan.Expr) string {
	t := p.commonType(a, b)
	test, differs := floatTests[op]
	switch {
	case !differs || !t.IsFloat():
		return "(" + p.as(a, t) + " " + op + " " + p.as(b, t) + ")"
	case !p.mayBeNaN(b):
		return fmt.Sprintf(test.bIsNumber, p.as(a, t), p.as(b, t))
	case !p.mayBeNaN(a):
		return p.compare(mirrored.Replace(op), b, a)
	}
	return fmt.Sprintf(test.any, p.as(a, t), p.as(b, t))
}

func (p *printer) subquery(s *plan.Subquery) string {
	switch s.Kind {
	case plan.ExistsSubquery:
		return "(EXISTS (" + p.query(s.Query) + "))"
	case plan.ScalarSubquery:
		return "(" + p.query(s.Query) + ")"
	default:
	}
	value := s.Query.Columns()[0]
	t := p.commonType(s.Operand, value)
	if s.Op != plan.OpEqual || t.IsFloat() {
		return p.decline("%s ANY on %s", s.Op, t)
	}
	return "(" + p.as(s.Operand, t) + " IN (SELECT " + p.as(value, t) + " FROM " + p.item(s.Query) + "))"
}
