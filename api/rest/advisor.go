package rest

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/iceblink/iceblink/reflections/advisor"
)

// The advisor knows every user's queries and every namespace, so only admins may ask it.
func (a *API) advisorOperations(r *routes) {
	operation(r, spec{admins, "GET /advisor/ledger", "getLedger", "Get what each reflection has saved and cost"}, a.ledger)
	operation(r, spec{admins, "GET /advisor/recommendations", "recommend", "Recommend reflections for the last week's queries"}, a.recommend)
	operation(r, spec{admins, "POST /advisor/query", "recommendForQuery", "Get the reflections that would serve one query"}, a.recommendForQuery)
	operation(r, spec{admins, "POST /advisor/preview", "previewReflection", "Estimate a definition's size, and find the queries it would serve"}, a.previewReflection)
	operation(r, spec{admins, "GET /advisor/autopilot", "getAutopilot", "Get the autopilot's settings and decisions"}, a.autopilot)
	operation(r, spec{admins, "PUT /advisor/autopilot", "setAutopilot", "Switch the autopilot on or off, and set its budget"}, a.setAutopilot)

	op := r.stream(spec{admins, "POST /advisor/workload", "recommendForWorkload", "Recommend reflections for a file of SQL"}, a.recommendForWorkload)
	op.Parameters = []*huma.Param{{Name: "budget", In: "query", Schema: &huma.Schema{Type: huma.TypeString}}}
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/sql": {Schema: &huma.Schema{Type: huma.TypeString}}}}
	op.Responses["200"].Content = jsonContent[advisor.Advice](r)
}

type ledgerInput struct {
	Window     string `query:"window" default:"7d" doc:"How far back to go, from 1m to 90d."`
	Reflection string `query:"reflection" doc:"Gives the figures of this reflection alone."`
}

func (a *API) ledger(ctx context.Context, in *ledgerInput) (*advisor.Ledger, error) {
	window, err := duration("window", in.Window)
	if err != nil {
		return nil, err
	}
	return a.Queries.Advisor.Ledger(ctx, window, in.Reflection)
}

type recommendInput struct {
	Budget string `query:"budget" doc:"A size such as 2GB, or a share of the workload's tables such as 5%."`
}

func (a *API) recommend(ctx context.Context, in *recommendInput) (*advisor.Advice, error) {
	budget, err := advisor.ParseBudget(in.Budget)
	if err != nil {
		return nil, err
	}
	return a.Queries.Advisor.Recommend(ctx, budget)
}

type adviceRequest struct {
	SQL string `json:"sql"`
}

func (a *API) recommendForQuery(ctx context.Context, in *struct{ Body adviceRequest }) (*advisor.Advice, error) {
	return a.Queries.Advisor.RecommendForQuery(ctx, in.Body.SQL, advisor.Budget{})
}

func (a *API) recommendForWorkload(w http.ResponseWriter, r *http.Request) error {
	budget, err := advisor.ParseBudget(r.URL.Query().Get("budget"))
	if err != nil {
		return err
	}
	file, err := io.ReadAll(io.LimitReader(r.Body, advisor.MaxScriptBytes+1))
	if err != nil {
		return invalid("read the workload file: %w", err)
	}
	advice, err := a.Queries.Advisor.RecommendForScript(r.Context(), file, budget)
	if err == nil {
		writeJSON(w, http.StatusOK, jsonType, advice)
	}
	return err
}

type previewRequest struct {
	SQL     string            `json:"sql" doc:"The definition's SELECT."`
	Options map[string]string `json:"options,omitempty"`
}

func (a *API) previewReflection(ctx context.Context, in *struct{ Body previewRequest }) (*advisor.Preview, error) {
	return a.Queries.Advisor.Preview(ctx, in.Body.SQL, in.Body.Options)
}

func (a *API) autopilot(ctx context.Context, _ *struct{}) (*advisor.Autopilot, error) {
	return a.Queries.Advisor.Autopilot(ctx), nil
}

func (a *API) setAutopilot(ctx context.Context, in *struct{ Body advisor.AutopilotSettings }) (*advisor.Autopilot, error) {
	err := a.Queries.Advisor.SetAutopilot(ctx, in.Body)
	return a.Queries.Advisor.Autopilot(ctx), err
}
