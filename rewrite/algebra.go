package rewrite

import "github.com/iceblink/iceblink/internal/plan"

// The rules here derive the state of an expression from those of its parts.
// They take exact numbers only, since rounding does not distribute.

// byFactor takes a factor that keys determine out of a sum.
func (m *matcher) byFactor(state plan.State, section int) plan.Expr {
	return m.byOperand(state, section, "*", func(rest plan.State, inner, factor plan.Expr, _ bool) plan.Expr {
		return plan.Fn("*", wideSum(inner, rest), factor)
	})
}

// byOffset takes a term that keys determine out of a sum, once for each value.
func (m *matcher) byOffset(state plan.State, section int) plan.Expr {
	call, ok := state.Arg.(*plan.Call)
	if !ok || call.Op != "+" && call.Op != "-" {
		return nil
	}
	return m.byOperand(state, section, call.Op, func(rest plan.State, inner, term plan.Expr, termIsFirst bool) plan.Expr {
		count := m.partial(m.NewState(plan.CountState, rest.Arg, rest.Filter...), section)
		if count == nil {
			return nil
		}
		left, right := plan.Cast(inner, stateType(state)), plan.SumState.Repeated(term, count, state.Type)
		if termIsFirst {
			left, right = right, left
		}
		return plan.Fn(call.Op, left, right)
	})
}

func wideSum(sum plan.Expr, state plan.State) plan.Expr {
	_, scale, _ := state.Type.Decimal()
	return plan.Cast(sum, plan.DecimalType(38, scale))
}

// byOperand splits an operator into a side that keys determine and one whose
// state is known. Its count needs no more; combine gives its sum.
func (m *matcher) byOperand(state plan.State, section int, op string, combine func(rest plan.State, inner, fixed plan.Expr, fixedIsFirst bool) plan.Expr) plan.Expr {
	call, ok := plan.AsCall(state.Arg, op)
	if !ok || len(call.Args) != 2 || !isTotal(state) || !m.TypeOf(call).IsExact() {
		return nil
	}
	for i, arg := range call.Args {
		fixed := m.expressible(arg)
		if fixed == nil || !m.TypeOf(arg).IsExact() || !m.TypeOf(call.Args[1-i]).IsExact() {
			continue
		}
		rest := m.NewState(state.Kind, call.Args[1-i], state.Filter...)
		inner := m.partial(rest, section)
		if inner == nil {
			return nil
		} else if state.Kind == plan.CountState {
			return plan.When(plan.Fn(plan.OpNotNull, fixed), inner)
		}
		if sum := combine(rest, inner, fixed, i == 0); sum != nil {
			return plan.Cast(sum, stateType(state))
		}
	}
	return nil
}

func isTotal(state plan.State) bool {
	return state.Kind == plan.CountState || state.Kind == plan.SumState
}

// byWrapper looks through a call of one argument that a state can be moved out of.
func (m *matcher) byWrapper(state plan.State, section int) plan.Expr {
	call, ok := state.Arg.(*plan.Call)
	// A state wraps a constant in a cast of its own, so there is no getting inside that.
	if !ok || len(call.Args) != 1 || call.Op != "-" && call.Op != plan.OpCast || stateType(state) == "" || plan.IsConstant(call) {
		return nil
	}
	from, to, kind := m.TypeOf(call.Args[0]), m.TypeOf(call), state.Kind
	switch {
	case !from.IsExact() || !to.Holds(from):
		return nil
	case call.Op == "-" && kind == plan.MinState:
		kind = plan.MaxState
	case call.Op == "-" && kind == plan.MaxState:
		kind = plan.MinState
	}
	inner := m.partial(m.NewState(kind, call.Args[0], state.Filter...), section)
	if inner == nil {
		return nil
	} else if call.Op == "-" && kind != plan.CountState {
		inner = plan.Fn("-", inner)
	}
	return plan.Cast(inner, stateType(state))
}

// byDefault handles coalesce(x, d), where d stands in for each row without an x.
func (m *matcher) byDefault(state plan.State, section int) plan.Expr {
	call, ok := plan.AsCall(state.Arg, plan.OpCoalesce)
	if !ok || len(call.Args) != 2 || !isTotal(state) || m.padded() {
		return nil
	}
	value, fallback := call.Args[0], m.expressible(call.Args[1])
	rows := m.partial(m.NewState(plan.CountState, nil, state.Filter...), section)
	count := m.partial(m.NewState(plan.CountState, value, state.Filter...), section)
	if fallback == nil || rows == nil || count == nil {
		return nil
	}
	if state.Kind == plan.CountState {
		return plan.Fn(plan.OpCase, plan.Fn(plan.OpIsNull, fallback), count, rows)
	}
	sum := m.partial(m.NewState(plan.SumState, value, state.Filter...), section)
	if sum == nil || !widens(m.TypeOf(value), state.Type) {
		return nil
	}
	missing := plan.Fn("-", rows, plan.Fn(plan.OpCoalesce, count, plan.Number("0")))
	sum = plan.Cast(sum, stateType(state))
	rest := plan.When(plan.Fn(plan.OpGreater, missing, plan.Number("0")), plan.SumState.Repeated(plan.Cast(fallback, state.Type), missing, state.Type))
	return plan.Cast(plan.Fn(plan.OpCoalesce, plan.Fn("+", sum, rest), sum, rest), stateType(state))
}
