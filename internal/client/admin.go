package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/reflections/advisor"
)

// PlanApply returns the steps that make the views and reflections those of the scripts.
func (c *Client) PlanApply(ctx context.Context, scripts []query.Script, prune bool) ([]query.Step, error) {
	var plan struct{ Steps []query.Step }
	err := c.Call(ctx, http.MethodPost, "/apply/plan", map[string]any{"scripts": scripts, "prune": prune}, &plan)
	return plan.Steps, err
}

// Grant is what a new token may do.
type Grant struct {
	Name         string   `json:"name"`
	Role         string   `json:"role"`
	Namespaces   []string `json:"namespaces,omitempty"`
	MaxStaleness string   `json:"max_staleness,omitempty"`
	ExpiresIn    string   `json:"expires_in,omitempty"`
}

// Token is a named token, without its secret.
type Token struct {
	Grant
	Created time.Time
	Expires *time.Time
}

// CreateToken returns the secret of a new token.
func (c *Client) CreateToken(ctx context.Context, grant Grant) (string, error) {
	var created struct{ Token string }
	err := c.Call(ctx, http.MethodPost, "/tokens", grant, &created)
	return created.Token, err
}

// Tokens lists the named tokens.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	var tokens []Token
	err := c.Call(ctx, http.MethodGet, "/tokens", nil, &tokens)
	return tokens, err
}

// RevokeToken removes a named token.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.Call(ctx, http.MethodDelete, "/tokens/"+url.PathEscape(name), nil, nil)
}

// Advise returns the recommendations for a file of SQL or, if that is nil, for the query history.
func (c *Client) Advise(ctx context.Context, workload io.Reader, budget string) (*advisor.Advice, error) {
	var advice advisor.Advice
	parameters := "?budget=" + url.QueryEscape(budget)
	if workload == nil {
		return &advice, c.Call(ctx, http.MethodGet, "/advisor/recommendations"+parameters, nil, &advice)
	}
	return &advice, c.exchange(ctx, http.MethodPost, "/advisor/workload"+parameters, "application/sql", workload, &advice)
}
