package plan

import (
	"math"
	"slices"
	"strings"
)

// StateKind is a row of the aggregate table: a summary of some rows that can be
// merged with that of others. Rollup, refresh, top-up and compaction all use it.
type StateKind struct {
	Name string
	// build aggregates values; merge aggregates states. Both skip NULL.
	build, merge func(e Expr, t Type) Expr
	// single is the state of n rows that all hold one value. It may be nil.
	single func(value, n Expr, t Type) Expr
	// negatable reports whether adding a negated state takes its rows out exactly.
	negatable func(t Type) bool
}

// Repeated is the state of n rows that all hold one value of type t.
func (k *StateKind) Repeated(value, n Expr, t Type) Expr { return k.single(value, n, t) }

func plainAggregate(name string) func(Expr, Type) Expr {
	return func(e Expr, _ Type) Expr { return Agg(name, e) }
}

// idempotent is a kind whose state is a value, and that ignores repeats.
func idempotent(name string) *StateKind {
	return &StateKind{Name: name, build: plainAggregate(name), merge: plainAggregate(name), single: func(value, _ Expr, _ Type) Expr { return value }}
}

// exported is a kind that stores one of DuckDB's own states as a plain struct.
func exported(name, function string, layout Type, params ...Expr) *StateKind {
	return &StateKind{
		Name: name,
		build: func(e Expr, _ Type) Expr {
			return Cast(&Aggregate{Func: function, Args: append([]Expr{e}, params...), Export: true}, layout)
		},
		merge: func(e Expr, t Type) Expr {
			return Cast(Agg("combine_aggr", importState(e, function, t, params...)), layout)
		},
	}
}

func importState(state Expr, function string, t Type, params ...Expr) Expr {
	if params == nil {
		return Fn("to_aggregate_state", state, Text(function), Fn("list_value", Text(string(t))))
	}
	return Fn("to_aggregate_state", state, Text(function), Fn("list_value", Text(string(t)), Text(string(Float))), Fn("list_value", Null, params[0]))
}

func structOf(names string, values ...Expr) Expr {
	return &Call{Op: "struct_pack", Args: values, Names: strings.Fields(names)}
}

func member(e Expr, name string) Expr { return Fn(OpMember, e, Text(name)) }

// SumType is the type of the sum of values of type t, or "" if we do not split it.
func SumType(t Type) Type {
	_, scale, isDecimal := t.Decimal()
	switch {
	case isDecimal:
		return DecimalType(38, scale)
	case t.IsFloat():
		return Double
	case t.IsExact() || t == Boolean:
		return HugeInt
	}
	return ""
}

// The aggregate table. Min, max, sketches and floating-point sums cannot be
// retracted: 1e20 + 1 - 1e20 is not 1, and NaN never leaves a sum.
var (
	CountState = &StateKind{
		Name:      "count",
		build:     plainAggregate("count"),
		merge:     func(e Expr, _ Type) Expr { return Cast(Agg("sum", e), BigInt) },
		single:    func(value, n Expr, _ Type) Expr { return When(Fn(OpNotNull, value), n) },
		negatable: func(Type) bool { return true },
	}
	SumState = &StateKind{
		Name: "sum", build: plainAggregate("sum"), merge: plainAggregate("sum"),
		single:    func(value, n Expr, t Type) Expr { return Fn("*", Cast(value, SumType(t)), n) },
		negatable: func(t Type) bool { return !t.IsFloat() },
	}
	MinState = idempotent("min")
	MaxState = idempotent("max")
	andState = idempotent("bit_and")
	orState  = idempotent("bit_or")
	// Squared deviations from the mean stay accurate where sums of squares cancel.
	momentsState  = exported("moments", "var_pop", "STRUCT(count BIGINT, mean DOUBLE, dsquared DOUBLE)")
	distinctState = exported("hll", "approx_count_distinct", `STRUCT("precision" INTEGER, registers INTEGER[])`)
	digestState   = exported("digest", "approx_quantile",
		"STRUCT(count BIGINT, min DOUBLE, max DOUBLE, centroids STRUCT(mean DOUBLE, weight DOUBLE)[])", Number("0.5"))
	// FinalState is the finished value of an aggregate that has no mergeable state.
	// It serves only its own grain, and any change recomputes its group.
	FinalState = &StateKind{Name: "final", build: func(e Expr, _ Type) Expr { return e }, merge: plainAggregate("any_value")}
)

func init() {
	momentsState.single = func(value, n Expr, _ Type) Expr {
		// value - value is NaN for an infinity, as its deviation is.
		return When(Fn(OpNotNull, value), structOf("count mean dsquared", n, value, Fn("-", value, value)))
	}
}

// State is a kind of summary of Arg over the rows that pass Filter.
type State struct {
	Kind *StateKind
	// Arg is nil for a count of rows, and the whole aggregate for FinalState.
	Arg    Expr
	Type   Type
	Filter []Expr
}

// RowCount is the state that every aggregation reflection stores.
var RowCount = State{Kind: CountState}

// Equal reports whether two states summarise the same values in the same way.
func (s State) Equal(other State) bool {
	return s.Kind == other.Kind && Equal(s.Arg, other.Arg) && SameSet(s.Filter, other.Filter)
}

// Build is the aggregate that computes the state from rows.
func (s State) Build() Expr {
	switch {
	case s.Arg == nil && len(s.Filter) == 0:
		return Agg("count_star")
	case s.Arg == nil:
		return s.Kind.build(When(And(s.Filter...), True), Boolean)
	}
	// Unlike FILTER, CASE keeps the argument from failing on rows that it guards.
	return s.Kind.build(When(And(s.Filter...), s.Arg), s.Type)
}

// Merge is the aggregate that computes the state from states.
func (s State) Merge(states Expr) Expr { return s.Kind.merge(states, s.Type) }

// Single is the state of n rows in which the argument is value, or nil.
func (s State) Single(value, n Expr) Expr {
	switch {
	case s.Arg == nil:
		return n
	case s.Kind.single == nil:
		return nil
	}
	return s.Kind.single(value, n, s.Type)
}

// Retractable reports whether rows can be taken out of the state exactly.
func (s State) Retractable() bool { return s.Kind.negatable != nil && s.Kind.negatable(s.Type) }

// NewState returns a state in normal form, where CASE WHEN c THEN x END has
// become a filter.
func (env *Env) NewState(kind *StateKind, arg Expr, filter ...Expr) State {
	s := State{Kind: kind, Arg: arg, Filter: Conjuncts(filter...)}
	if arg == nil {
		return s
	}
	if guarded, ok := AsCall(arg, OpCase); ok && len(guarded.Args) == 3 && guarded.Args[2] == Null {
		return env.NewState(kind, guarded.Args[1], append(s.Filter, guarded.Args[0])...)
	}
	if kind == CountState {
		if isNeverNull(arg) {
			s.Arg = nil
		}
		return s
	}
	s.Arg = env.typed(arg)
	s.Type = env.TypeOf(s.Arg)
	return s
}

// Recipe computes an aggregate from merged states.
type Recipe struct {
	States []State
	Finish func(merged []Expr) Expr
}

// Recipe splits an aggregate into states, if the table has the function.
func (env *Env) Recipe(a *Aggregate) (Recipe, bool) {
	if a.Distinct && !a.IgnoresRepeats() || a.Export || a.OrderBy != nil {
		return Recipe{}, false
	}
	first := func(merged []Expr) Expr { return merged[0] }
	one := func(kind *StateKind, arg Expr, finish func([]Expr) Expr) (Recipe, bool) {
		state := env.NewState(kind, arg, a.Filter)
		return Recipe{[]State{state}, finish}, kind == CountState || state.Type != ""
	}
	orZero := func(merged []Expr) Expr { return Fn(OpCoalesce, merged[0], Number("0")) }
	switch {
	case a.Func == "count_star":
		return one(CountState, nil, orZero)
	case a.Func == "count":
		return one(CountState, a.Args[0], orZero)
	case len(a.Args) == 0:
		return Recipe{}, false
	}
	arg, t := a.Args[0], env.TypeOf(env.typed(a.Args[0]))
	numeric := t.IsExact() || t.IsFloat()
	switch function, n := a.Func, len(a.Args); {
	case n == 1 && (function == "min" || function == "any_value" || function == "bool_and" && t == Boolean):
		return one(MinState, arg, first)
	case n == 1 && (function == "max" || function == "bool_or" && t == Boolean):
		return one(MaxState, arg, first)
	case function == "bit_and":
		return one(andState, arg, first)
	case function == "bit_or":
		return one(orState, arg, first)
	case function == "sum" && SumType(t) != "":
		return one(SumState, arg, first)
	case function == "avg" && numeric:
		states := []State{env.NewState(SumState, arg, a.Filter), env.NewState(CountState, arg, a.Filter)}
		return Recipe{states, func(merged []Expr) Expr { return average(merged[0], merged[1], t) }}, true
	case spreads[function] != nil && numeric:
		return one(momentsState, Cast(arg, Double), func(merged []Expr) Expr { return spreads[function](merged[0]) })
	case n == 2 && (function == "arg_min" || function == "arg_max"):
		// Rows where either is NULL do not compete, and the pair sorts by its first member.
		pair := When(And(Fn(OpNotNull, arg), Fn(OpNotNull, a.Args[1])), structOf("key val", a.Args[1], arg))
		kind := map[string]*StateKind{"arg_min": MinState, "arg_max": MaxState}[function]
		return one(kind, pair, func(merged []Expr) Expr { return member(merged[0], "val") })
	case function == "approx_count_distinct":
		return one(distinctState, arg, func(merged []Expr) Expr {
			return orZero([]Expr{Fn("finalize", importState(merged[0], function, t))})
		})
	case function == "approx_quantile" && numeric:
		_, isFraction := env.fraction(a.Args[1])
		recipe, ok := one(digestState, arg, func(merged []Expr) Expr { return Fn("finalize", importState(merged[0], function, t, a.Args[1])) })
		return recipe, ok && isFraction
	}
	return Recipe{}, false
}

// average finishes exact sums with DuckDB's own division, so that a comparison
// with an average never falls the other way.
func average(sum, count Expr, t Type) Expr {
	precision, scale, _ := t.Decimal()
	if t.IsFloat() || precision > 18 || scale > 9 {
		return Fn("/", Cast(sum, Double), count)
	}
	if scale > 0 {
		sum = Fn("*", sum, &Const{Value{Type: BigInt, Int: int64(math.Pow10(scale))}})
	}
	state := structOf("count value", Fn(OpCoalesce, count, Number("0")), Cast(Fn(OpCoalesce, sum, Number("0")), HugeInt))
	return Fn("finalize", importState(state, "avg", t))
}

func variance(lost string) func(Expr) Expr {
	return func(moments Expr) Expr {
		n := Fn("-", member(moments, "count"), Number(lost))
		return When(Fn(OpGreater, n, Number("0")), Fn(OpCase,
			Fn(OpEqual, member(moments, "count"), Number("1")), Number("0"), Fn("/", member(moments, "dsquared"), n)))
	}
}

var spreads = map[string]func(moments Expr) Expr{
	"var_pop":     variance("0"),
	"var_samp":    variance("1"),
	"stddev_pop":  func(moments Expr) Expr { return Fn("sqrt", variance("0")(moments)) },
	"stddev_samp": func(moments Expr) Expr { return Fn("sqrt", variance("1")(moments)) },
}

var repeatBlind = wordSet("min max any_value bool_and bool_or bit_and bit_or approx_count_distinct arg_min arg_max")

// IgnoresRepeats reports whether the function gives the same value however
// often each row occurs, with or without DISTINCT.
func (a *Aggregate) IgnoresRepeats() bool {
	return repeatBlind[a.Func] && (len(a.Args) == 1 || strings.HasPrefix(a.Func, "arg_") && len(a.Args) == 2)
}

// Counted returns the value whose value-to-count multiset determines the
// aggregate, if it is a distinct count or sum, a percentile or a mode.
func (env *Env) Counted(a *Aggregate) (Expr, bool) {
	if len(a.Args) == 0 || a.OrderBy != nil || IsConstant(a.Args[0]) {
		return nil, false
	}
	_, ranked := env.Ranked(a)
	return When(a.Filter, a.Args[0]), ranked || a.Distinct && slices.Contains([]string{"count", "sum", "avg"}, a.Func)
}
