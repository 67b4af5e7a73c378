package planner

import (
	"fmt"
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// family names the types that Iceberg can widen a type to.
func family(t plan.Type) string {
	_, scale, isDecimal := t.Decimal()
	switch {
	case isDecimal:
		return fmt.Sprint("DECIMAL(*,", scale, ")")
	case t.IsExact():
		return "INTEGER*"
	case t.IsFloat():
		return "FLOAT*"
	}
	return string(t)
}

var comparisons = []string{
	plan.OpEqual, plan.OpNotEqual, plan.OpLess, plan.OpLessEqual, plan.OpGreater, plan.OpGreaterEqual,
	plan.OpDistinct, plan.OpNotDistinct, plan.OpIn, plan.OpNotIn,
}

// widths finds the columns whose width can show in a block's values, as it does
// in bit_count(n), or in f = 0.1. The others can be widened without a rebuild.
type widths struct {
	*plan.Env
	shown map[*plan.Column]bool
}

func (s *Session) widthsShownBy(b *plan.Block) map[*plan.Column]bool {
	w := widths{s.Env, map[*plan.Column]bool{}}
	// What a nested query yields is not followed any further.
	for _, input := range b.From.Relations() {
		plan.WalkExprs(input, w.show)
	}
	plan.MapRelation(b, plan.Same, func(e plan.Expr) plan.Expr {
		w.visit(e)
		return e
	})
	return w.shown
}

func (w widths) show(e plan.Expr) bool {
	if column, ok := e.(*plan.Column); ok {
		w.shown[column] = true
	}
	return true
}

// visit takes an expression whose own width does not show.
func (w widths) visit(e plan.Expr) {
	if _, ok := e.(*plan.Column); ok {
		return
	}
	if !w.ignoresWidth(e) {
		plan.WalkDeep(e, w.show)
		return
	}
	plan.MapOperands(e, func(operand plan.Expr) plan.Expr {
		w.visit(operand)
		return operand
	})
}

func (w widths) ignoresWidth(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Aggregate:
		return slices.Contains([]string{"count", "sum", "min", "max", "var_pop"}, e.Func)
	case *plan.Call:
		switch e.Op {
		case plan.OpAnd, plan.OpOr, plan.OpNot, plan.OpIsNull, plan.OpNotNull:
			return true
		case plan.OpCase:
			return len(e.Args) == 3 && e.Args[2] == plan.Null || w.TypeOf(e).IsExact()
		case plan.OpCast:
			from := w.TypeOf(e.Args[0])
			aggregate, isAggregate := e.Args[0].(*plan.Aggregate)
			return isAggregate && aggregate.Export || from.IsExact() && e.To.IsExact() || (from.IsInteger() || from.IsFloat()) && e.To == plan.Double
		case "+", "-", "*", plan.OpCoalesce:
			return w.TypeOf(e).IsExact() && allExact(w.Env, e.Args)
		}
		return slices.Contains(comparisons, e.Op) && allExact(w.Env, e.Args)
	}
	return false
}

func allExact(env *plan.Env, exprs []plan.Expr) bool {
	return !slices.ContainsFunc(exprs, func(e plan.Expr) bool { return !env.TypeOf(e).IsExact() })
}

// withPlainNumbers drops the types that the binder gives to compared numbers,
// which follow the width of what they are compared with.
func (s *Session) withPlainNumbers(r plan.Relation) plan.Relation {
	var plain plan.Replacer
	plain = func(e plan.Expr) plan.Expr {
		call, ok := e.(*plan.Call)
		if !ok || !slices.Contains(comparisons, call.Op) || !allExact(s.Env, call.Args) {
			return nil
		}
		return plan.MapOperands(call, func(operand plan.Expr) plan.Expr {
			if number, ok := operand.(*plan.Const); ok {
				return plan.Number(number.String())
			}
			return plain.Apply(operand)
		})
	}
	return plain.Relation(r)
}
