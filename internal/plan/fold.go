package plan

import (
	"strconv"
	"strings"
)

// IsConstant reports whether e has one value for all rows.
func IsConstant(e Expr) bool {
	constant := true
	Walk(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Literal, *Const:
		case *Call:
			constant = constant && e.Op != OpVariable
		default:
			constant = false
		}
		return constant
	})
	return constant
}

// Fold evaluates a constant expression to a value that planning can compare.
// What dashboards change between requests is worked out here, since asking the
// engine would cost as much as their query.
func (env *Env) Fold(e Expr) (Value, bool) {
	if !IsConstant(e) {
		return Value{}, false
	}
	switch e := e.(type) {
	case *Const:
		return e.Value, true
	case *Literal:
		return e.value()
	case *Call:
		if v, ok := env.foldTime(e); ok {
			return v, true
		}
	}
	text := ExprSQL(e)
	row := env.Row("SELECT typeof(" + text + "), CAST(" + text + " AS VARCHAR)")
	if row == nil || !row[1].Valid {
		return Value{}, false
	}
	t := Type(row[0].String)
	if t == Double && !strings.ContainsAny(row[1].String, "eE") {
		return ParseValue(row[1].String+"e0", t)
	}
	return ParseValue(row[1].String, t)
}

func (l *Literal) value() (Value, bool) {
	switch {
	case l.Kind == StringLiteral:
		return ParseValue(l.Text, Varchar)
	case l.Kind == BooleanLiteral:
		return ParseValue(l.Text, Boolean)
	case l.Kind == NumberLiteral && strings.ContainsAny(l.Text, "eE"):
		return ParseValue(l.Text, Double)
	}
	return parseExact(l.Text)
}

func (env *Env) foldTime(call *Call) (Value, bool) {
	if call.Op == OpCast && call.To.IsTime() && !env.followsZone(call) {
		if text, ok := AsText(call.Args[0]); ok {
			return ParseValue(text, call.To)
		}
	}
	if call.Op == "to_timestamp" && len(call.Args) == 1 {
		v, ok := env.Fold(call.Args[0])
		return Value{Type: TimestampTZ, Int: v.Int * Second}, ok && v.Type.IsInteger() && 0 <= v.Int && v.Int < 1e10
	}
	if call.Op == "epoch_ms" && len(call.Args) == 1 {
		if v, ok := env.Fold(call.Args[0]); ok && v.Type.IsInteger() {
			return Value{Type: Timestamp, Int: v.Int * 1000}, 0 <= v.Int && v.Int < 1e13
		}
	}
	step, ok := env.TimeStep(call)
	if !ok || step.Zone != "" || step.Kind == StepPart || step.Epoch {
		return Value{}, false
	}
	v, ok := env.Fold(step.Inner)
	if !ok || !v.Type.IsTime() {
		return Value{}, false
	}
	micros := v.Micros() + step.Shift
	if step.Kind == StepFloor {
		micros = step.Grain.Floor(micros)
	}
	t := env.TypeOf(MapOperands(call, func(e Expr) Expr {
		if e == step.Inner {
			return &Const{v}
		}
		return e
	}))
	return TimeValue(t, micros), t.IsTime() && TimeValue(t, micros).IsOrdinaryTime()
}

// Interval evaluates a constant interval, or a string that stands for one.
func (env *Env) Interval(e Expr) (months, micros int64, ok bool) {
	if !IsConstant(e) {
		return 0, 0, false
	}
	if _, untyped := AsText(e); !untyped && env.TypeOf(e) != Interval {
		return 0, 0, false
	}
	row := env.Row("SELECT 12 * year(i) + month(i), epoch_us(i - to_months(CAST(12 * year(i) + month(i) AS INTEGER))) " +
		"FROM (SELECT CAST(" + ExprSQL(e) + " AS INTERVAL) AS i)")
	if row == nil {
		return 0, 0, false
	}
	months, badMonths := strconv.ParseInt(row[0].String, 10, 64)
	micros, badMicros := strconv.ParseInt(row[1].String, 10, 64)
	return months, micros, badMonths == nil && badMicros == nil && -1e17 < micros && micros < 1e17
}

// coerce returns the value that a constant has when compared with type t.
func (env *Env) coerce(constant Expr, t Type) (Value, bool) {
	text, untyped := AsText(constant)
	if env.Zone != "" && t == TimestampTZ && (untyped || env.TypeOf(constant).IsTime()) {
		return env.Fold(Cast(constant, t))
	} else if env.followsZone(constant) {
		return Value{}, false
	} else if untyped {
		return ParseValue(text, t)
	}
	if v, ok := env.Fold(constant); ok {
		return v.As(t)
	}
	return Value{}, false
}
