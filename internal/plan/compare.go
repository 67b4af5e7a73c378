package plan

import "slices"

var mirrored = map[string]string{OpLess: OpGreater, OpLessEqual: OpGreaterEqual, OpGreater: OpLess, OpGreaterEqual: OpLessEqual}

var negated = map[string]string{
	OpEqual: OpNotEqual, OpNotEqual: OpEqual, OpLess: OpGreaterEqual, OpGreaterEqual: OpLess, OpGreater: OpLessEqual,
	OpLessEqual: OpGreater, OpDistinct: OpNotDistinct, OpNotDistinct: OpDistinct, OpIsNull: OpNotNull, OpNotNull: OpIsNull,
	OpIn: OpNotIn, OpNotIn: OpIn,
}

// Compare builds a comparison in normal form: a constant stands on the right,
// as a Const of the other side's type where that changes nothing.
func (env *Env) Compare(op string, left, right Expr) Expr {
	if IsConstant(left) && !IsConstant(right) {
		op, left, right = mirror(op), right, left
	}
	if IsConstant(left) || !IsConstant(right) {
		return ordered(op, left, right)
	}
	if call, ok := AsCall(left, OpCast); ok && env.Zone == "" && isTimestamp(call.To) && isTimestamp(plainType(call.Args[0])) {
		if v, ok := env.coerce(right, call.To); ok {
			left, right = call.Args[0], &Const{v}
		}
	}
	t := env.TypeOf(left)
	if v, ok := env.coerce(right, t); ok {
		return Fn(op, left, &Const{v})
	}
	if (t == Date || t.IsExact()) && mirrored[op] != "" && !env.followsZone(right) {
		// The constant may lie between two values of the type, as 2.5 does.
		if v, ok := env.Fold(right); ok {
			if below, ok := v.justBelow(t); ok && (op == OpLess || op == OpLessEqual) {
				return Fn(OpLessEqual, left, &Const{below})
			} else if ok {
				return Fn(OpGreater, left, &Const{below})
			}
		}
	}
	return Fn(op, left, right)
}

func isTimestamp(t Type) bool { return t == Timestamp || t == TimestampTZ }

func mirror(op string) string {
	if other, ok := mirrored[op]; ok {
		return other
	}
	return op
}

func ordered(op string, left, right Expr) Expr {
	if (op == OpGreater || op == OpGreaterEqual) && !IsConstant(right) {
		return Fn(mirrored[op], right, left)
	}
	return Fn(op, left, right)
}

// between splits BETWEEN unless its three operands compare in a type that a
// pair of them would not.
func (env *Env) between(value, low, high Expr) Expr {
	t := env.TypeOf(value)
	for _, limit := range []Expr{low, high} {
		if _, fits := env.coerce(limit, t); fits {
			continue
		}
		other := env.TypeOf(limit)
		if _, untyped := AsText(limit); untyped || t == "" || other != t && (!t.IsTime() || !other.IsTime() || env.Zone != "") && (!t.IsExact() || !other.IsExact()) {
			return Fn(OpBetween, value, low, high)
		}
	}
	return And(env.Compare(OpGreaterEqual, value, low), env.Compare(OpLessEqual, value, high))
}

func (env *Env) in(value Expr, list []Expr) Expr {
	args, t := []Expr{value}, env.TypeOf(value)
	for _, item := range list {
		v, ok := env.coerce(item, t)
		if !ok || IsConstant(value) {
			return Fn(OpIn, append(args[:1], list...)...)
		}
		args = append(args, &Const{v})
	}
	if len(list) == 1 {
		return Fn(OpEqual, args...)
	}
	return Fn(OpIn, args...)
}

// Not negates a condition, pushing the negation inwards.
func Not(e Expr) Expr {
	call, ok := e.(*Call)
	if !ok {
		return Fn(OpNot, e)
	}
	switch op := negated[call.Op]; {
	case call.Op == OpAnd:
		return Or(mapAll(call.Args, Not)...)
	case call.Op == OpOr:
		return And(mapAll(call.Args, Not)...)
	case mirrored[op] != "":
		return ordered(op, call.Args[0], call.Args[1])
	case op != "":
		return Fn(op, call.Args...)
	}
	return Fn(OpNot, e)
}

// factored splits conditions into conjuncts, and takes out of each OR what all
// its arms have in common, such as a join condition.
func factored(conditions []Expr) []Expr {
	var out []Expr
	for _, condition := range Conjuncts(conditions...) {
		or, ok := AsCall(condition, OpOr)
		if !ok {
			out = append(out, condition)
			continue
		}
		common := Conjuncts(or.Args[0])
		for _, arm := range or.Args[1:] {
			parts := Conjuncts(arm)
			common = slices.DeleteFunc(common, func(e Expr) bool { return IndexOf(parts, e) < 0 })
		}
		arms := mapAll(or.Args, func(arm Expr) Expr {
			return And(slices.DeleteFunc(Conjuncts(arm), func(e Expr) bool { return IndexOf(common, e) >= 0 })...)
		})
		if out = append(out, common...); !slices.Contains(arms, nil) {
			out = append(out, Or(arms...))
		}
	}
	return out
}
