package rewrite

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
)

// Reflections are computed in UTC. A session in another zone can use what does
// not depend on that, and buckets of instants that line up with its clocks.

// otherZone returns a reason if more than a shape's keys would differ in the session's zone.
func (r *rewriter) otherZone(shape *layout.Shape) *Reason {
	if r.Zone == "" {
		return nil
	}
	measured := slices.Concat(shape.Counted, shape.Qualify)
	for _, state := range shape.States[min(1, len(shape.States)):] {
		if measured = append(measured, state.Filter...); state.Arg != nil {
			measured = append(measured, state.Arg)
		}
	}
	if shape.HasWindow() || shape.Top > 0 {
		measured = append(measured, shape.Keys...)
	}
	if !r.DependsOnZone(&plan.Block{From: shape.Rows.From, Where: shape.Rows.Where, Select: measured}) {
		return nil
	}
	return Because(OtherZone, "it computes with TIMESTAMPTZ values in UTC, and the session is in %s; query in UTC with AT TIME ZONE", r.Zone)
}

func (r *rewriter) followsZone(e plan.Expr) bool {
	return r.Zone != "" && r.DependsOnZone(&plan.Block{Select: []plan.Expr{e}})
}

func (m *matcher) refuseZone(key int) plan.Expr {
	return m.refuse(OtherZone, "it stores %s as it is in UTC, and the session is in %s; group by date_trunc('hour', ...) instead", m.Shape.Keys[key], m.Zone)
}
