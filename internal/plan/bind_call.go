package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// namedByArgument are the functions whose result takes names from the columns passed in.
var namedByArgument = wordSet("struct_pack struct_insert struct_update union_value")

func (b *binder) function(e *syntax.Expr, sc *scope) Expr {
	if from := sc.unnestInto; from != nil && isUnnest(e) {
		sc.unnestInto = nil
		return b.unnest(e, sc, from)
	}
	name, receiver := b.callee(e.Name.Parts, sc)
	class := b.functions[name]
	if class&aggregateFunction != 0 {
		// Inside an aggregate a name is a column before it is an alias.
		late := sc.late
		sc.late = nil
		defer func() { sc.late = late }()
	}
	args, names := b.arguments(name, e.Arguments, receiver, sc)
	switch {
	case b.err != nil || class&(volatileFunction|reshapingFunction) != 0:
		return b.giveUp()
	case class&clockFunction != 0:
		return b.clock(name, args)
	case class&aggregateFunction != 0 && names == nil:
		return b.aggregate(&Aggregate{name, args, e.Distinct, b.optional(e.Filter, sc), b.orders(e.OrderBy.Orders, sc), false})
	case class&aggregateFunction != 0 || e.Distinct || e.Filter != nil || e.OrderBy.Orders != nil:
		return b.giveUp()
	case names != nil:
		return &Call{Op: name, Args: args, Names: names}
	}
	return b.call(name, args)
}

// callee returns a function's name, and the x of x.f().
func (b *binder) callee(parts []string, sc *scope) (string, []Expr) {
	name, prefix := syntax.FoldName(parts[len(parts)-1]), parts[:len(parts)-1]
	name = cmp.Or(synonyms[name], name)
	if len(prefix) == 0 || slices.Equal(prefix, []string{"main"}) {
		return name, nil
	}
	receiver := b.resolve(prefix, sc)
	if receiver == nil {
		receiver = b.giveUp()
	}
	return name, []Expr{receiver}
}

func (b *binder) arguments(function string, arguments []syntax.Argument, args []Expr, sc *scope) ([]Expr, []string) {
	names := make([]string, len(args), len(args)+len(arguments))
	for i, argument := range arguments {
		if argument.Name == "" && namedByArgument[function] && (i > 0 || !strings.HasPrefix(function, "struct_") || function == "struct_pack") {
			b.giveUp()
		}
		args, names = append(args, b.expr(argument.Expr, sc)), append(names, argument.Name)
	}
	if !slices.ContainsFunc(names, func(name string) bool { return name != "" }) {
		return args, nil
	}
	return args, names
}

func (b *binder) orders(orders []syntax.Order, sc *scope) []Order {
	var out []Order
	for _, order := range orders {
		out = append(out, newOrder(order, b.typed(b.expr(order.Expr, sc))))
	}
	return out
}

var unitSynonyms = map[string]string{
	"years": "year", "quarters": "quarter", "months": "month", "weeks": "week", "days": "day",
	"hours": "hour", "minutes": "minute", "seconds": "second", "milliseconds": "millisecond",
}

var clockUnits = []string{"hour", "minute", "second", "millisecond", "microsecond", "microseconds"}

// call gives a scalar function one spelling.
func (b *binder) call(name string, args []Expr) Expr {
	switch {
	case name == "struct_extract" && b.namesMember(args):
		return b.operator("STRUCT_EXTRACT", args)
	case name == "if" && len(args) == 3:
		return Fn(OpCase, args...)
	case name == "+" && len(args) == 2 && b.mayBeList(args[0]) && b.mayBeList(args[1]):
		// Unlike other sums, that of lists does not commute.
		if b.TypeOf(args[0]) == "" || b.TypeOf(args[1]) == "" {
			return Fn("add", args...)
		}
		return Fn("list_concat", args...)
	case (name == "date_trunc" || name == "date_part") && len(args) == 2:
		if unit, ok := AsText(args[0]); ok {
			unit = syntax.FoldName(unit)
			unit = cmp.Or(unitSynonyms[unit], unit)
			if name == "date_part" && slices.Contains([]string{"year", "quarter", "month", "day", "hour", "minute", "epoch"}, unit) {
				return Fn(unit, args[1])
			}
			// DuckDB's optimiser compares this with a constant as if the date had hours.
			if name == "date_trunc" && slices.Contains(clockUnits, unit) && b.TypeOf(args[1]) == Date {
				b.TextMisleads = true
				return Cast(args[1], Timestamp)
			}
			return Fn(name, Text(unit), b.veil(args[1]))
		}
	case (name == "json_extract" || name == "json_extract_string") && len(args) == 2:
		if key, ok := AsText(args[1]); ok && IsIdentifier(key) {
			return Fn(name, args[0], Text("$."+key))
		}
	}
	return Fn(name, args...)
}

func (b *binder) mayBeList(e Expr) bool {
	if _, isLiteral := e.(*Literal); isLiteral {
		return false
	}
	t := b.TypeOf(e)
	return t == "" || strings.HasSuffix(string(t), "]")
}

// aggregate gives an aggregate one spelling.
func (b *binder) aggregate(a *Aggregate) Expr {
	// WITHIN GROUP leaves the measured value in ORDER BY.
	withinGroup := a.Func == "mode" && len(a.Args) == 0 || strings.HasPrefix(a.Func, "quantile_") && len(a.Args) == 1
	switch {
	case withinGroup && len(a.OrderBy) == 1 && !a.OrderBy[0].Descending:
		a.Args, a.OrderBy = append([]Expr{a.OrderBy[0].Expr}, a.Args...), nil
	case withinGroup && a.OrderBy != nil:
		return b.giveUp()
	case a.Func == "count" && !a.Distinct && (len(a.Args) == 0 || isNeverNull(a.Args[0])):
		a.Func, a.Args = "count_star", nil
	case a.Func == "count_if" && b.TypeOf(a.Args[0]) == Boolean:
		a.Func = "sum"
	}
	return a
}

func isNeverNull(e Expr) bool {
	if call, ok := AsCall(e, OpCast); ok {
		e = call.Args[0]
	}
	switch e := e.(type) {
	case *Literal:
		return e.Kind != NullLiteral
	case *Const:
		return true
	}
	return false
}

func (b *binder) window(e *syntax.Expr, sc *scope) Expr {
	name, receiver := b.callee(e.Name.Parts, sc)
	args, names := b.arguments(name, e.Arguments, receiver, sc)
	if names != nil || b.functions[name]&volatileFunction != 0 {
		return b.giveUp()
	}
	if name == "count" && len(args) == 0 {
		name = "count_star"
	}
	w := &Window{
		Aggregate: Aggregate{name, args, e.Distinct, b.optional(e.WindowFilter, sc), b.orders(e.ArgOrders, sc), false},
		Partition: b.exprs(e.Partitions, sc), Sort: b.orders(e.Orders, sc), IgnoreNulls: e.IgnoreNulls,
	}
	if e.FrameStart == "UNBOUNDED_PRECEDING" && e.FrameEnd == "CURRENT_ROW_RANGE" && e.FrameExclude == "NO_OTHER" {
		return w
	}
	unit := "ROWS"
	edge := func(kind string, offset *syntax.Expr) string {
		for _, suffix := range []string{"ROWS", "RANGE", "GROUPS"} {
			if trimmed, ok := strings.CutSuffix(kind, "_"+suffix); ok {
				kind, unit = trimmed, suffix
			}
		}
		if offset != nil {
			w.Bounds = append(w.Bounds, b.expr(offset, sc))
		}
		return strings.NewReplacer("EXPR", "?", "_", " ").Replace(kind)
	}
	edges := " BETWEEN " + edge(e.FrameStart, e.StartExpr) + " AND " + edge(e.FrameEnd, e.EndExpr)
	w.Frame = " " + unit + edges
	if e.FrameExclude != "NO_OTHER" {
		w.Frame += " EXCLUDE " + strings.ReplaceAll(e.FrameExclude, "_", " ")
	}
	return w
}
