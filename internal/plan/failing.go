package plan

// Users guard a cast with a filter or a join, and DuckDB's optimiser sees to it that
// the guard mostly comes first. A plan must not compute such a value any earlier.

// neverFails are the calls that give a value for any arguments.
var neverFails = wordSet("list_value string_split map_keys map_values map_entries lower upper trim date_trunc")

// mayFail reports whether computing e can be an error for some row.
func mayFail(e Expr) (fails bool) {
	Walk(e, func(e Expr) bool {
		call, ok := e.(*Call)
		if !ok || IsConstant(e) {
			return !ok
		}
		switch call.Op {
		case OpAnd, OpOr, OpNot, OpCoalesce, OpCase, OpMember, OpSlice, OpTryCast:
		case OpCast:
			fails = fails || !call.To.Holds(plainType(call.Args[0])) && (call.To != Date || !plainType(call.Args[0]).IsTime())
		default:
			fails = fails || !neverFails[call.Op] && negated[call.Op] == ""
		}
		return !fails
	})
	return fails
}

// hasLateGuard reports whether a join or a subquery may be what keeps a list of
// the clause from failing. Those would come only after its Unnest.
func (f From) hasLateGuard(where []Expr) bool {
	if len(f.Relations()) == 1 && !Has[*Subquery](where...) {
		return false
	}
	for _, input := range f.Relations() {
		for unnest, ok := input.(*Unnest); ok; unnest, ok = unnest.Input.(*Unnest) {
			if mayFail(unnest.List) {
				return true
			}
		}
	}
	return false
}
