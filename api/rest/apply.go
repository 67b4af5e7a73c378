package rest

import (
	"context"

	"github.com/iceblink/iceblink/internal/query"
)

func (a *API) applyOperations(r *routes) {
	operation(r, spec{admins, "POST /apply/plan", "planApply", "List the statements that bring views and reflections in line with scripts"}, a.planApply)
}

// ApplyRequest is what the views and reflections should be.
type ApplyRequest struct {
	Scripts []query.Script `json:"scripts"`
	Prune   bool           `json:"prune,omitempty" doc:"Drop what the scripts do not name."`
}

// ApplyPlan is the steps to take, in order.
type ApplyPlan struct {
	Steps []query.Step `json:"steps"`
}

func (a *API) planApply(ctx context.Context, input *struct{ Body ApplyRequest }) (ApplyPlan, error) {
	steps, err := a.Queries.PlanApply(ctx, input.Body.Scripts, input.Body.Prune)
	return ApplyPlan{steps}, err
}
