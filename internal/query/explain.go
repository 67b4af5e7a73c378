package query

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/refresh"
	"github.com/iceblink/iceblink/rewrite"
)

type explain struct {
	text *syntax.Text
	// inner is nil for a query.
	inner command
}

func (c *cursor) explain() command {
	c.accept("plan", "for")
	if c.peek("analyze") {
		c.expected("a query (EXPLAIN ANALYZE is not supported)")
	}
	text, err := syntax.Lex(c.rest())
	if c.err != nil {
		return nil
	}
	var inner command
	if c.err = err; err == nil && !text.Tokens[0].Is("explain") {
		text.Hints = c.Hints
		inner, c.err = parseCommand(text)
	}
	return explain{text, inner}
}

func (c explain) run(ctx context.Context, s *Service, request Request) (*planner.Virtual, error) {
	session := s.sessionFor(ctx, request)
	defer session.Close()
	var created createReflection
	var err error
	switch inner := c.inner.(type) {
	case nil:
		return explainQuery(session, c.text, request)
	case createReflection:
		created = inner
	case datasetReflection:
		created, err = inner.spelledOut(session)
	case createView:
		view, failed := inner.check(session, s)
		created, err = inner.reflection(view, false), failed
	default:
		err = fault.Errorf(fault.Unsupported, "EXPLAIN takes a query, or a statement that creates a reflection")
	}
	if err != nil {
		return nil, err
	}
	r, bound, err := created.define(session, s)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, forecast := range refresh.Forecasts(session, r, bound) {
		rows = append(rows, []any{forecast.Change, forecast.Mode, forecast.Reason})
	}
	return table("change VARCHAR, mode VARCHAR, reason VARCHAR", rows)
}

// explainQuery gives a row for each candidate, and the rewritten SQL beside the first.
func explainQuery(session *planner.Session, text *syntax.Text, request Request) (*planner.Virtual, error) {
	query, err := planQuery(session, text, request)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, verdict := range describeVerdicts(query.Acceleration) {
		rows = append(rows, []any{verdict.Reflection, verdict.Verdict, verdict.Code, verdict.Reason, nil})
	}
	if rows == nil {
		rows = [][]any{{nil, nil, "no_candidates", "no reflection was considered, so the base tables answer", nil}}
	}
	if rewritten := query.RewrittenSQL(); rewritten != "" {
		rows[0][4] = rewritten
	}
	if err := query.ChooseEngine(); err != nil {
		return nil, err
	} else if query.Route.TrinoSQL != "" {
		rows[0][4] = query.Route.TrinoSQL
	}
	for i := range rows {
		rows[i] = append(rows[i], query.Route.Engine(), orNull(query.Route.Reason))
	}
	return table("reflection VARCHAR, verdict VARCHAR, code VARCHAR, reason VARCHAR, rewritten_sql VARCHAR, engine VARCHAR, engine_reason VARCHAR", rows)
}

// describeVerdicts puts the chosen first, then the matched.
func describeVerdicts(a planner.Acceleration) (described []store.Verdict) {
	order := []rewrite.Status{rewrite.Chosen, rewrite.Matched, rewrite.Considered}
	for _, v := range slices.SortedFunc(slices.Values(a.Verdicts), func(a, b rewrite.Verdict) int {
		return cmp.Or(slices.Index(order, a.Status())-slices.Index(order, b.Status()), strings.Compare(a.Reflection, b.Reflection))
	}) {
		reason := v.String()
		if slices.Contains(a.ToppedUp, v.Reflection) {
			reason += "; it is behind, so it is topped up with the snapshot diff"
		}
		described = append(described, store.Verdict{Reflection: v.Reflection, Verdict: string(v.Status()), Code: string(v.Code), Reason: reason})
	}
	return described
}
