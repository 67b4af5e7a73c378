package plan

import "math"

// Multiset is the non-NULL values of a group, each with how often it occurs.
type Multiset interface {
	// Size is a row-level expression for the number of values.
	Size() Expr
	// Nth is an aggregate for the value at a row-level position, from 0, in order.
	Nth(position Expr) Expr
	// Commonest is an aggregate for a value that occurs most often.
	Commonest() Expr
}

// Ranked returns how a percentile or mode is computed from a multiset. The
// arithmetic is DuckDB's own, step for step, since decimals truncate.
func (env *Env) Ranked(a *Aggregate) (func(Multiset) Expr, bool) {
	if a.Distinct || a.OrderBy != nil || len(a.Args) == 0 {
		return nil, false
	}
	var fraction Expr = Number("0.5")
	if len(a.Args) > 1 {
		fraction = a.Args[1]
	}
	var quantile func(Multiset, Expr) Expr
	switch a.Func {
	case "mode":
		return Multiset.Commonest, true
	case "quantile_disc":
		quantile = nearest
	case "median", "quantile_cont":
		t := env.TypeOf(a.Args[0])
		if precision, _, isDecimal := t.Decimal(); t.IsInteger() || t.IsFloat() || isDecimal && precision <= 18 {
			quantile = func(m Multiset, q Expr) Expr { return interpolated(m, q, t) }
		} else if t == Varchar {
			quantile = nearest
		}
	}
	if quantile == nil {
		return nil, false
	}
	list, isList := AsCall(fraction, "list_value")
	if !isList {
		_, ok := env.fraction(fraction)
		return func(m Multiset) Expr { return quantile(m, fraction) }, ok
	}
	for _, q := range list.Args {
		if v, ok := env.fraction(q); !ok || v.Type == Double {
			return nil, false
		}
	}
	return func(m Multiset) Expr {
		values := mapAll(list.Args, func(q Expr) Expr { return quantile(m, q) })
		return When(Fn(OpNotNull, m.Nth(Number("0"))), Fn("list_value", values...))
	}, true
}

// fraction evaluates a quantile. A negative one, which counts from the top, is not one.
func (env *Env) fraction(e Expr) (Value, bool) {
	v, ok := env.Fold(e)
	return v, ok && (v.Type.IsExact() || v.Type == Double) && v.Int >= 0 && v.Float >= 0
}

func nearest(m Multiset, q Expr) Expr {
	above := Fn("floor", Fn("-", m.Size(), Fn("*", m.Size(), q)))
	return m.Nth(Fn("-", Fn("greatest", Number("1"), Fn("-", m.Size(), above)), Number("1")))
}

func interpolated(m Multiset, q Expr, t Type) Expr {
	position := Fn("*", Cast(Fn("-", m.Size(), Number("1")), Double), Cast(q, Double))
	low, high := m.Nth(Fn("floor", position)), m.Nth(Fn("ceil", position))
	weight := Agg("max", Fn("-", position, Fn("floor", position)))
	towards := func(low, high Expr) Expr { return Fn("+", low, Fn("*", Fn("-", high, low), weight)) }
	var between Expr
	if _, scale, isDecimal := t.Decimal(); isDecimal {
		unit := &Const{Value{Type: DecimalType(19, scale), Int: 1}}
		unscaled := func(e Expr) Expr {
			return Cast(Cast(Fn("*", Cast(e, DecimalType(38, scale)), &Const{Value{Type: BigInt, Int: int64(math.Pow10(scale))}}), BigInt), Double)
		}
		between = Cast(Fn("*", Cast(Fn("trunc", towards(unscaled(low), unscaled(high))), BigInt), unit), t)
	} else if t == Float {
		between = Cast(towards(Cast(low, Double), Cast(high, Double)), t)
	} else {
		between = Fn("+", Fn("*", Cast(low, Double), Fn("-", Number("1"), weight)), Fn("*", Cast(high, Double), weight))
	}
	return Fn(OpCase, Fn(OpEqual, weight, Number("0")), low, between)
}
