package plan

import (
	"slices"
	"strings"
)

// Planning reasons about time in UTC. Under another zone it must not reason
// about TIMESTAMPTZ at all, but to compare instants: the engine folds the
// constants, and the binder veils what would pass for arithmetic in UTC.

// InZone returns the Env for a statement that follows a time zone; "" is UTC.
func (env *Env) InZone(zone string) *Env {
	zoned := *env
	zoned.Zone = zone
	return &zoned
}

// followsZone reports whether e is an instant in a statement that is not in UTC.
func (env *Env) followsZone(e Expr) bool { return env.Zone != "" && env.TypeOf(e) == TimestampTZ }

// veil hides such an instant from the rules that take a column or a constant apart.
func (env *Env) veil(e Expr) Expr {
	if env.followsZone(e) {
		return Fn(OpCoalesce, e)
	}
	return e
}

// LocalStep recognises a function that follows the statement's zone, as a step in that zone.
func (env *Env) LocalStep(e Expr) (Step, bool) {
	if env.Zone == "" {
		return Step{}, false
	}
	step, ok := env.timeStep(e)
	// A third argument is an origin or another time, whose own offset would count.
	if !ok || step.Kind == StepShift || len(e.(*Call).Args) > 2 || !env.followsZone(step.Inner) {
		return Step{}, false
	}
	if veiled, ok := AsCall(step.Inner, OpCoalesce); ok && len(veiled.Args) == 1 {
		step.Inner = veiled.Args[0]
	}
	if !step.Epoch && !step.Truncates {
		step.Zone = env.Zone
	}
	return step, true
}

// zoneBlind are the calls that treat instants alike in every zone, as long as
// no operand is converted.
var zoneBlind = wordSet("= <> < <= > >= IN COALESCE GROUPING epoch epoch_ms epoch_us")

func hasZone(t Type) bool { return t == "" || strings.Contains(string(t), "TIME ZONE") }

// DependsOnZone reports whether a plan's rows may differ between time zones.
func (env *Env) DependsOnZone(r Relation) bool {
	depends := false
	converts := func(exprs ...Expr) bool {
		return slices.ContainsFunc(exprs, func(e Expr) bool { return env.TypeOf(e) != env.TypeOf(exprs[0]) }) && env.anyHasZone(exprs...)
	}
	WalkRelations(r, func(r Relation) {
		switch r := r.(type) {
		case *Opaque:
			depends = true
		case *Values:
			depends = depends || env.anyHasZone(Exprs(r.Cols)...)
		case *SetOp:
			for _, input := range r.Inputs {
				for i, column := range input.Columns() {
					depends = depends || converts(column, r.Cols[i])
				}
			}
		}
	})
	WalkExprs(r, func(e Expr) bool {
		switch e := e.(type) {
		case *Call:
			if zoneBlind[e.Op] || negated[e.Op] != "" {
				depends = depends || converts(e.Args...)
			} else if e.Op != "struct_pack" {
				depends = depends || env.anyHasZone(e) || env.anyHasZone(e.Args...)
			}
		case *Aggregate:
			depends = depends || !e.picks() && env.anyHasZone(e.Args...)
		case *Window:
			depends = depends || !e.picks() && env.anyHasZone(e.Args...) || e.Bounds != nil && len(e.Sort) > 0 && env.anyHasZone(e.Sort[0].Expr)
		case *Subquery:
			depends = depends || e.Kind == AnySubquery && converts(e.Operand, e.Query.Columns()[0])
		}
		return !depends
	})
	return depends
}

func (env *Env) anyHasZone(exprs ...Expr) bool {
	return slices.ContainsFunc(exprs, func(e Expr) bool { return hasZone(env.TypeOf(e)) })
}

// picks reports whether the function only counts its values or returns one of them.
func (a *Aggregate) picks() bool { return a.Func == "count" || a.IgnoresRepeats() }

// IsUTC reports whether a zone's name stands for the default.
func IsUTC(zone string) bool {
	return slices.Contains([]string{"", "utc", "etc/utc", "gmt"}, strings.ToLower(zone))
}
