package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections/advisor"
)

// Advise returns the recommendations for a file of SQL or, if that is nil, for the query history.
func (c *Client) Advise(ctx context.Context, workload io.Reader, budget string) (*advisor.Advice, error) {
	var advice advisor.Advice
	parameters := "?budget=" + url.QueryEscape(budget)
	if workload == nil {
		return &advice, c.Call(ctx, http.MethodGet, "/advisor/recommendations"+parameters, nil, &advice)
	}
	body, err := c.post(ctx, "/api/v1/advisor/workload"+parameters, "application/sql", workload)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&advice); err != nil {
		return nil, fault.Errorf(fault.Unavailable, "read the reply: %w", err)
	}
	return &advice, nil
}
