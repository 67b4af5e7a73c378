package trino

import (
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
)

// aggregate prints an aggregate, or with an OVER clause, a window function.
func (p *printer) aggregate(a *plan.Aggregate, over string) string {
	if a.Export || a.OrderBy != nil || len(a.Args) > 1 || len(a.Args) == 0 && a.Func != "count_star" || a.Distinct && over != "" {
		return p.decline("this use of %s()", a.Func)
	}
	if a.Func == "count_star" && a.Filter == nil {
		return "count(*)" + over
	}
	arg := plan.Expr(plan.True)
	if len(a.Args) == 1 {
		arg = a.Args[0]
	}
	// All of these skip NULL, and Trino's windows have no FILTER.
	arg = plan.When(a.Filter, arg)
	of := func(function, value string) string {
		if a.Distinct {
			p.comparable(arg)
			value = "DISTINCT " + value
		}
		return function + "(" + value + ")" + over
	}
	switch t := p.TypeOf(arg); {
	case a.Func == "count" || a.Func == "count_star":
		return of("count", p.expr(arg))
	case a.Func == "sum" && plan.SumType(t) != "":
		return p.cast(of("sum", p.addend(arg, t)), plan.SumType(t))
	case a.Func == "avg" && t.IsFloat():
		return of("avg", p.addend(arg, t))
	case a.Func == "avg" && t.IsExact() && scaleOf(t) <= 9:
		// One division of two whole numbers: an average that equals a value compares equal to it.
		unit := "1" + strings.Repeat("0", scaleOf(t))
		return "(CAST(" + p.cast(of("sum", p.addend(arg, t)), plan.SumType(t)) + " * " + unit + " AS DOUBLE) / (" + of("count", p.expr(arg)) + " * " + unit + "e0))"
	case a.Func == "max" && t.IsFloat():
		// Trino's max passes over NaN.
		return "IF(" + of("bool_or", "is_nan("+p.expr(arg)+")") + ", " + p.cast("nan()", t) + ", " + of("max", p.expr(arg)) + ")"
	case (a.Func == "min" || a.Func == "max") && isScalar(t), (a.Func == "bool_and" || a.Func == "bool_or") && t == plan.Boolean:
		return of(a.Func, p.expr(arg))
	case (a.Func == "min" || a.Func == "max") && isPair(t):
		pair, value := p.expr(arg), membersOf(t)[1]
		if value.Type.IsFloat() {
			pair = guard("NOT is_nan(("+pair+")."+value.Name+")", pair, "ordering a struct that holds NaN")
		}
		return of(a.Func, pair)
	case slices.Contains([]string{"var_pop", "var_samp", "stddev_pop", "stddev_samp"}, a.Func) && t.IsNumeric():
		return of(a.Func, p.finite(arg))
	default:
		return p.decline("%s() on %s", a.Func, t)
	}
}

// isPair admits the keys and values that arg_min and arg_max store. Trino fails on a member that is NULL.
func isPair(t plan.Type) bool {
	members := membersOf(t)
	return len(members) == 2 && isScalar(members[0].Type) && !members[0].Type.IsFloat() && isScalar(members[1].Type)
}

// addend prints a value in a type whose sum does not overflow before DuckDB's does.
func (p *printer) addend(e plan.Expr, t plan.Type) string {
	switch {
	case t.IsFloat():
		p.unsteady++
		return p.as(e, plan.Double)
	case t == plan.Boolean || t.IsInteger() && p.sumFitsBigInt(e):
		return p.as(e, plan.BigInt)
	case t.IsInteger():
		return p.as(e, plan.HugeInt)
	}
	return p.expr(e)
}

// sumFitsBigInt spares a table's column the sum in 128 bits, which is much slower.
// It leaves room for a join to repeat rows. Past that, Trino fails and does not wrap around.
func (p *printer) sumFitsBigInt(e plan.Expr) (fits bool) {
	plan.WalkRelations(p.root, func(r plan.Relation) {
		scan, isScan := r.(*plan.Scan)
		if column, _ := e.(*plan.Column); isScan && slices.Contains(scan.Cols, column) {
			if files := p.Files(scan); files != nil {
				lower, upper, known := files.Range(column.FieldID)
				fits = known && max(-float64(lower.Int), float64(upper.Int))*float64(files.Rows()) < 1<<56
			}
		}
	})
	return fits
}

func (p *printer) finite(e plan.Expr) string {
	p.unsteady++
	value := p.as(e, plan.Double)
	return guard("is_finite("+value+" * 1e170)", value, "the variance of NaN, or of numbers whose squares may overflow")
}

// state prints one of DuckDB's exported states, where Trino can compute its members.
func (p *printer) state(a *plan.Aggregate, layout plan.Type) string {
	members := plan.JoinEach(membersOf(layout), " ", func(m plan.Field) string { return m.Name })
	if a.Func != "var_pop" || members != `"count" "mean" "dsquared"` || a.Distinct {
		return p.decline("DuckDB's sketch for %s()", a.Func)
	}
	value := "(" + p.finite(plan.When(a.Filter, a.Args[0])) + ")"
	count := "count" + value
	return "IF(" + count + " > 0, " + p.cast("ROW("+count+", avg"+value+", var_pop"+value+" * "+count+")", layout) + ")"
}

func (p *printer) window(w *plan.Window) string {
	p.unsteady++
	p.comparable(w.Partition...)
	over := p.orderBy(w.Sort, p.expr)
	if len(w.Partition) > 0 {
		over = "PARTITION BY " + plan.JoinEach(w.Partition, ", ", p.expr) + over
	}
	frame := w.Frame
	if w.IgnoreNulls || w.OrderBy != nil || strings.Contains(frame, "EXCLUDE") || strings.Contains(frame, "GROUPS") ||
		len(w.Bounds) > 0 && !strings.HasPrefix(frame, " ROWS") {
		return p.decline("this window of %s()", w.Func)
	}
	for _, bound := range w.Bounds {
		frame = strings.Replace(frame, "?", strconv.FormatInt(p.atLeast(0, bound), 10), 1)
	}
	switch n := len(w.Args); {
	case n == 0 && len(w.Sort) > 0 && slices.Contains([]string{"row_number", "rank", "dense_rank"}, w.Func):
		return w.Func + "() OVER (" + over + ")"
	case n == 1 && len(w.Sort) > 0 && (w.Func == "first_value" || w.Func == "last_value"):
		return w.Func + "(" + p.expr(w.Args[0]) + ") OVER (" + over + frame + ")"
	case 1 <= n && n <= 3 && len(w.Sort) > 0 && (w.Func == "lag" || w.Func == "lead"):
		args := p.expr(w.Args[0])
		if n > 1 {
			args += ", " + strconv.FormatInt(p.atLeast(0, w.Args[1]), 10)
		}
		if n > 2 {
			args += ", " + p.as(w.Args[2], p.TypeOf(w))
		}
		return w.Func + "(" + args + ") OVER (" + over + ")"
	case len(w.Sort) == 0 && strings.HasPrefix(frame, " ROWS"):
		return p.decline("a frame of rows that have no order")
	}
	before := p.unsteady
	sql := p.aggregate(&w.Aggregate, " OVER ("+over+frame+")")
	if p.unsteady > before && frame != "" && !strings.Contains(frame, "UNBOUNDED PRECEDING") {
		// Trino subtracts the rows that leave a frame, which cannot undo 1e20 + 1 or a NaN.
		return p.decline("a floating-point %s() over a moving frame", w.Func)
	}
	return sql
}
