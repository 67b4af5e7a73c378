package query

import (
	"context"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections/advisor"
)

// recommend is RECOMMEND REFLECTIONS [WITH (budget = '5%')] [FOR query].
type recommend struct {
	settings map[string]string
	query    string
}

func (c *cursor) recommend() command {
	var parsed recommend
	c.expect("reflections")
	if c.accept("with") {
		parsed.settings = c.settings()
	}
	if c.accept("for") {
		parsed.query = c.rest()
	}
	return parsed
}

func (c recommend) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	for name := range c.settings {
		if name != "budget" {
			return nil, fault.Errorf(fault.InvalidQuery, "there is no option %q; the only option is budget", name)
		}
	}
	budget, err := advisor.ParseBudget(c.settings["budget"])
	if err != nil {
		return nil, err
	}
	var advice *advisor.Advice
	if c.query == "" {
		advice, err = s.Advisor.Recommend(ctx, budget)
	} else {
		advice, err = s.Advisor.RecommendForQuery(ctx, c.query, budget)
	}
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, r := range advice.Recommendations {
		queries := []string{}
		for _, helped := range r.Queries {
			queries = append(queries, helped.SQL)
		}
		rows = append(rows, []any{r.Name, r.Kind, r.SQL, r.Reason, r.Rows, r.Bytes, r.Runs, r.SavedMS, r.BuildMS, r.RefreshMS, queries})
	}
	reply, err := table("name VARCHAR, kind VARCHAR, sql VARCHAR, reason VARCHAR, estimated_rows BIGINT, estimated_bytes BIGINT, "+
		"runs BIGINT, saved_ms DOUBLE, build_ms DOUBLE, refresh_ms DOUBLE, queries VARCHAR[]", rows)
	if err != nil {
		return nil, err
	}
	reply.Notice = advice.Message
	for _, miss := range advice.NearMisses {
		reply.Notice += " " + miss.Message
	}
	return reply, nil
}
