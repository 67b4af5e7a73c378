package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/iceblink/iceblink/reflections/advisor"
)

// Advise returns the recommendations for a file of SQL or, if that is nil, for the query history.
func (c *Client) Advise(ctx context.Context, workload io.Reader, budget string) (*advisor.Advice, error) {
	var advice advisor.Advice
	parameters := "?budget=" + url.QueryEscape(budget)
	if workload == nil {
		return &advice, c.Call(ctx, http.MethodGet, "/advisor/recommendations"+parameters, nil, &advice)
	}
	return &advice, c.exchange(ctx, http.MethodPost, "/advisor/workload"+parameters, "application/sql", workload, &advice)
}
