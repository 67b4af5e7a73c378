package plan

import "slices"

// IsAmong returns a test for whether an expression is one of the columns.
func IsAmong(columns []*Column) func(Expr) bool {
	return func(e Expr) bool {
		column, ok := e.(*Column)
		return ok && slices.Contains(columns, column)
	}
}

// NullWhen reports whether e is surely NULL when all that isNull takes is NULL.
func NullWhen(e Expr, isNull func(Expr) bool) bool {
	if e == Null || isNull(e) {
		return true
	}
	call, ok := e.(*Call)
	if !ok {
		return false
	}
	null := func(e Expr) bool { return NullWhen(e, isNull) }
	notNull := func(e Expr) bool { return !null(e) }
	switch call.Op {
	case OpIn, OpNotIn, OpBetween:
		return null(call.Args[0])
	case OpAnd, OpOr, OpCoalesce:
		return !slices.ContainsFunc(call.Args, notNull)
	}
	return strictFunctions[call.Op] && slices.ContainsFunc(call.Args, null)
}

// RejectsNull reports whether some condition fails when all that isNull takes is NULL.
func RejectsNull(conditions []Expr, isNull func(Expr) bool) bool {
	return slices.ContainsFunc(conditions, func(e Expr) bool {
		if call, ok := e.(*Call); ok {
			switch call.Op {
			case OpAnd:
				return RejectsNull(call.Args, isNull)
			case OpOr:
				return !slices.ContainsFunc(call.Args, func(arm Expr) bool { return !RejectsNull([]Expr{arm}, isNull) })
			case OpNotNull:
				e = call.Args[0]
			}
		}
		return NullWhen(e, isNull)
	})
}

// Facts are conditions known to be TRUE.
type Facts struct {
	env        *Env
	conditions []Expr
	// same maps a column to the one that stands for all that equal it.
	same map[*Column]Expr
}

// Know gathers facts from conjuncts.
func (env *Env) Know(conditions []Expr) *Facts {
	f := &Facts{env: env, conditions: conditions}
	leaders := map[*Column]*Column{}
	leader := func(column *Column) *Column {
		for leaders[column] != nil {
			column = leaders[column]
		}
		return column
	}
	for _, condition := range conditions {
		if a, b, ok := EqualColumns(condition); ok && env.Interchangeable(a, b) && leader(a) != leader(b) {
			leaders[leader(b)] = leader(a)
		}
	}
	if len(leaders) > 0 {
		f.same = map[*Column]Expr{}
		for column := range leaders {
			f.same[column] = leader(column)
			if t := env.TypeOf(column); t != env.TypeOf(leader(column)) {
				f.same[column] = Cast(leader(column), t)
			}
		}
		f.conditions = mapAll(conditions, f.Canonical)
	}
	return f
}

// EqualColumns returns the sides of column = column.
func EqualColumns(e Expr) (a, b *Column, ok bool) {
	call, ok := AsCall(e, OpEqual)
	if !ok {
		return nil, nil, false
	}
	a, _ = call.Args[0].(*Column)
	b, _ = call.Args[1].(*Column)
	return a, b, a != nil && b != nil
}

// Interchangeable reports whether no function can tell equal values of the
// columns apart, as one can 0.0 from -0.0.
func (env *Env) Interchangeable(a, b *Column) bool {
	ta, tb := env.TypeOf(a), env.TypeOf(b)
	return ta.IsInteger() && tb.IsInteger() || ta == tb && ta.equalMeansSame()
}

func (t Type) equalMeansSame() bool {
	return t.IsExact() || t.IsTime() || t == Varchar || t == Boolean || t == "UUID" || t == "BLOB"
}

// Canonical spells columns that are known to be equal alike.
func (f *Facts) Canonical(e Expr) Expr {
	if f.same == nil {
		return e
	}
	return Substitute(f.same).Apply(e)
}

// Pinned returns the only value that e can have, or nil.
func (f *Facts) Pinned(e Expr) Expr {
	e = f.Canonical(e)
	for _, condition := range f.conditions {
		if call, ok := AsCall(condition, OpEqual); ok && Equal(call.Args[0], e) {
			if constant, ok := call.Args[1].(*Const); ok && constant.Type.equalMeansSame() {
				return constant
			}
		}
		if Equal(condition, e) && plainType(e) == Boolean {
			return Cast(True, Boolean)
		}
	}
	return nil
}

// maxCases bounds the arms of ORs that one proof may try.
const maxCases = 256

// Imply reports whether the goal is TRUE in every row in which the facts are.
// It may miss a proof, but never finds a false one.
func (f *Facts) Imply(goal Expr) bool {
	budget := maxCases
	goal = f.Canonical(goal)
	return implies(f.conditions, goal, &budget) || f.holdsForEach(goal)
}

// maxEvaluated bounds the values on which the engine tries a goal.
const maxEvaluated = 16

// holdsForEach proves a goal that value sets cannot express, such as a LIKE, by
// trying it on each of the few values that its one column can have.
func (f *Facts) holdsForEach(goal Expr) bool {
	columns := Find[*Column](goal)
	if len(columns) == 0 || slices.ContainsFunc(columns, func(c *Column) bool { return c != columns[0] }) {
		return false
	}
	for _, fact := range f.conditions {
		call, ok := fact.(*Call)
		if !ok || call.Op != OpEqual && call.Op != OpIn || call.Args[0] != columns[0] || len(call.Args) > maxEvaluated {
			continue
		}
		if subject, _, decided := passing(goal); decided && subject == columns[0] {
			return false
		}
		return !slices.ContainsFunc(call.Args[1:], func(arg Expr) bool {
			value, ok := arg.(*Const)
			if !ok || value.Type != f.env.TypeOf(columns[0]) || !value.Type.equalMeansSame() {
				return true
			}
			result, ok := f.env.Fold(Substitute(map[*Column]Expr{columns[0]: value}).Apply(goal))
			return !ok || result != Value{Type: Boolean, Int: 1}
		})
	}
	return false
}

// ImplyAll returns the first goal that does not follow, or nil.
func (f *Facts) ImplyAll(goals []Expr) Expr {
	for _, goal := range goals {
		if !f.Imply(goal) {
			return goal
		}
	}
	return nil
}

func implies(facts []Expr, goal Expr, budget *int) bool {
	if len(facts) == 0 || IndexOf(facts, goal) >= 0 {
		return len(facts) > 0
	}
	follows := func(e Expr) bool { return implies(facts, e, budget) }
	if and, ok := AsCall(goal, OpAnd); ok {
		return !slices.ContainsFunc(and.Args, func(e Expr) bool { return !follows(e) })
	}
	if subject, allowed, ok := passing(goal); ok && possible(facts, subject).within(allowed) {
		return true
	}
	or, isOr := AsCall(goal, OpOr)
	if isOr && slices.ContainsFunc(or.Args, follows) {
		return true
	}
	for i, fact := range facts {
		cases, ok := AsCall(fact, OpOr)
		if !ok {
			continue
		}
		others := slices.Delete(slices.Clone(facts), i, i+1)
		if !slices.ContainsFunc(cases.Args, func(arm Expr) bool {
			*budget--
			return *budget < 0 || !implies(append(Conjuncts(arm), others...), goal, budget)
		}) {
			return true
		}
	}
	return false
}

// possible returns the values that the subject can have if the facts hold.
func possible(facts []Expr, subject Expr) valueSet {
	set := everything
	for _, fact := range facts {
		if about, values, ok := passing(fact); ok && Equal(about, subject) {
			set = set.intersect(values)
		} else if or, ok := AsCall(fact, OpOr); ok {
			var some valueSet
			for _, arm := range or.Args {
				some = some.union(possible(Conjuncts(arm), subject))
			}
			set = set.intersect(some)
		} else if set.null && RejectsNull([]Expr{fact}, func(e Expr) bool { return Equal(e, subject) }) {
			set.null = false
		}
	}
	return set
}

// TimeRange returns the half-open range of instants to which a comparison with
// a constant confines a time. An end that is open is NoStart or NoEnd.
func TimeRange(condition Expr) (subject Expr, from, to int64, ok bool) {
	call, isCall := condition.(*Call)
	if !isCall || mirrored[call.Op] == "" && call.Op != OpEqual {
		return nil, 0, 0, false
	}
	constant, isConst := call.Args[1].(*Const)
	if !isConst || !constant.Type.IsTime() {
		return nil, 0, 0, false
	}
	subject, set, _ := passing(condition)
	if len(set.spans) != 1 {
		return nil, 0, 0, false
	}
	return subject, set.spans[0].from.instant(), set.spans[0].to.instant(), true
}
