package rewrite

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// measure is how one aggregate of the query follows from the stored rows of a
// section. Just one of recipe, direct and ranked is set.
type measure struct {
	aggregate *plan.Aggregate
	section   int

	// recipe merges, for each of its states, the matching entry of partial.
	recipe  *plan.Recipe
	partial []plan.Expr
	// direct ignores how many rows a stored row stands for.
	direct *plan.Aggregate
	// ranked reads the multiset of value.
	ranked func(plan.Multiset) plan.Expr
	value  plan.Expr
}

// measure finds the first section that can give an aggregate.
func (m *matcher) measure(a *plan.Aggregate, oneRowPerGroup bool) measure {
	result := measure{aggregate: a}
	a = plan.MapOperands(a, m.known.Canonical).(*plan.Aggregate)
	if m.requireOrderFree(a); m.measureIn(a, &result) || oneRowPerGroup && m.finished(a, &result) {
		return result
	}
	keys := m.keys
	defer func() { m.keys = keys }()
	for i, value := range m.Shape.Counted {
		result.section = i + 1
		m.keys = append(slices.Clip(keys), storedKey{m.translate(value), m.stored.Counted[i]})
		if m.survivesPadding(m.translate(value)) && m.measureIn(a, &result) {
			return result
		}
	}
	if m.finished(a, &result) {
		m.refuse(MissingMeasure, "%s cannot be rolled up; it serves only queries with the same keys", a)
	}
	m.refuse(MissingMeasure, "it stores nothing that gives %s; add that measure", a)
	return result
}

func (m *matcher) measureIn(a *plan.Aggregate, result *measure) bool {
	if recipe, ok := m.Recipe(a); ok {
		partial := make([]plan.Expr, len(recipe.States))
		for i, state := range recipe.States {
			partial[i] = m.partial(state, result.section)
		}
		if !slices.Contains(partial, nil) {
			result.recipe, result.partial = &recipe, partial
			return true
		}
	}
	value, counted := m.Counted(a)
	if counted {
		value = m.expressible(value)
		counted = value != nil
	}
	if ranked, ok := m.Ranked(a); ok && counted && (m.query.Group.Sets == nil) {
		result.ranked, result.value = ranked, value
		return true
	}
	switch {
	case counted && a.Distinct:
		result.direct = &plan.Aggregate{Func: a.Func, Args: []plan.Expr{value}, Distinct: true}
		return true
	case a.Distinct || a.IgnoresRepeats():
		var direct plan.Expr
		if m.attempt(func() { direct = plan.MapOperands(a, m.express) }) {
			result.direct = direct.(*plan.Aggregate)
			return true
		}
	}
	return false
}

// zeroWhenEmpty are the aggregates stored finished that are not NULL over no rows.
var zeroWhenEmpty = []string{"count", "count_star", "regr_count", "entropy", "approx_count_distinct"}

// finished reads an aggregate that is stored as its final value.
func (m *matcher) finished(a *plan.Aggregate, result *measure) bool {
	state := plan.State{Kind: plan.FinalState, Arg: a}
	column := m.storedState(state)
	if column == nil || len(m.query.Group.Keys) == 0 && slices.Contains(zeroWhenEmpty, a.Func) {
		return false
	}
	result.recipe = &plan.Recipe{States: []plan.State{state}, Finish: func(merged []plan.Expr) plan.Expr { return merged[0] }}
	result.partial, result.section = []plan.Expr{column}, 0
	return true
}

// states returns the stored states in the query's columns.
func (m *matcher) states() []plan.State {
	if m.translated == nil {
		for _, state := range m.Shape.States {
			state.Arg, state.Filter = m.translate(state.Arg), plan.Replacer(m.translate).All(state.Filter)
			m.translated = append(m.translated, state)
		}
	}
	return m.translated
}

func (m *matcher) storedState(state plan.State) plan.Expr {
	i := slices.IndexFunc(m.states(), state.Equal)
	// A padded row has NULL for a state, which is right only if it adds nothing.
	isCovered := plan.IsAmong(m.covered)
	if i < 0 || m.padded() && !plan.RejectsNull(state.Filter, isCovered) && (state.Arg == nil || !plan.NullWhen(state.Arg, isCovered)) {
		return nil
	}
	return m.stored.States[i]
}

// weight is the number of rows that a stored row stands for.
func (m *matcher) weight() plan.Expr {
	if m.padded() {
		return plan.Fn(plan.OpCoalesce, m.stored.States[0], plan.Number("1"))
	}
	return m.stored.States[0]
}

const maxDerivations = 20_000

// partial returns, as a row-level expression, the state of the rows that one
// stored row stands for, or nil. NULL is the state of no rows.
func (m *matcher) partial(state plan.State, section int) plan.Expr {
	// The rules call each other, and a stack that overflows takes the server with it.
	if m.derivations++; m.derivations > maxDerivations {
		return nil
	}
	if section == 0 {
		if column := m.storedState(state); column != nil {
			return column
		}
	}
	for i, condition := range state.Filter {
		rest := state
		rest.Filter = slices.Delete(slices.Clone(state.Filter), i, i+1)
		if !m.padded() && m.known.Imply(condition) {
			return m.partial(rest, section)
		}
		// A condition on keys holds for all of a stored row's rows or for none.
		if onKeys := m.expressible(condition); onKeys != nil {
			if inner := m.partial(rest, section); inner != nil {
				return plan.When(onKeys, inner)
			}
			return nil
		}
	}
	if len(state.Filter) == 0 {
		if state.Arg == nil || state.Kind == plan.CountState && !m.padded() && m.known.Imply(plan.Fn(plan.OpNotNull, state.Arg)) {
			return m.weight()
		}
		if value := m.expressible(state.Arg); value != nil {
			return state.Single(value, m.weight())
		}
		if state.Kind == plan.CountState {
			if known := m.expressible(plan.Fn(plan.OpNotNull, state.Arg)); known != nil {
				return plan.When(known, m.weight())
			}
		}
	}
	for _, rule := range []func(plan.State, int) plan.Expr{m.byBranch, m.byIndicator, m.byFactor, m.byOffset, m.byWrapper, m.byDefault} {
		if partial := rule(state, section); partial != nil {
			return partial
		}
	}
	return nil
}

// stateType is the type of a count, sum, minimum or maximum, and "" for other states.
func stateType(state plan.State) plan.Type {
	switch state.Kind {
	case plan.CountState:
		return plan.BigInt
	case plan.SumState:
		return plan.SumType(state.Type)
	case plan.MinState, plan.MaxState:
		return state.Type
	}
	return ""
}

// byBranch handles CASE on keys: each stored row takes one branch as a whole.
func (m *matcher) byBranch(state plan.State, section int) plan.Expr {
	branches, ok := plan.AsCall(state.Arg, plan.OpCase)
	if !ok || stateType(state) == "" {
		return nil
	}
	args := slices.Clone(branches.Args)
	for i, arg := range args {
		switch isValue := i%2 == 1 || i == len(args)-1; {
		case !isValue:
			args[i] = m.expressible(arg)
		case arg != plan.Null:
			if state.Kind != plan.CountState && plan.IsConstant(arg) {
				arg = plan.Cast(arg, state.Type)
			}
			branch := m.NewState(state.Kind, arg, state.Filter...)
			if args[i] = m.partial(branch, section); args[i] != nil && widens(branch.Type, state.Type) {
				args[i] = plan.Cast(args[i], stateType(state))
			} else {
				return nil
			}
		}
		if args[i] == nil {
			return nil
		}
	}
	return plan.Fn(plan.OpCase, args...)
}

// widens reports whether a cast between the types changes no value.
func widens(from, to plan.Type) bool {
	_, fromScale, _ := from.Decimal()
	_, toScale, _ := to.Decimal()
	return from == to || from.IsExact() && to.IsExact() && fromScale <= toScale
}

// byIndicator turns sum(CASE WHEN c THEN 1 ELSE 0 END) into a stored count of
// the rows where c holds, and the other way round.
func (m *matcher) byIndicator(state plan.State, section int) plan.Expr {
	one, zero := plan.Number("1"), plan.Number("0")
	if state.Kind == plan.CountState && state.Arg == nil && len(state.Filter) > 0 && section == 0 {
		condition := plan.And(state.Filter...)
		for _, indicator := range []plan.Expr{plan.Fn(plan.OpCase, condition, one, zero), condition} {
			if sum := m.storedState(plan.State{Kind: plan.SumState, Arg: indicator}); sum != nil {
				return plan.Cast(sum, plan.BigInt)
			}
		}
	}
	branches, ok := plan.AsCall(state.Arg, plan.OpCase)
	if !ok || state.Kind != plan.SumState || len(branches.Args) != 3 || len(state.Filter) > 0 ||
		!plan.Equal(branches.Args[2], zero) || !plan.Equal(branches.Args[1], one) {
		return nil
	}
	if count := m.partial(m.NewState(plan.CountState, nil, branches.Args[0]), section); count != nil {
		return plan.Cast(plan.Fn(plan.OpCoalesce, count, zero), plan.HugeInt)
	}
	return nil
}
