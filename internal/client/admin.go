package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Script is a file of statements that create views and reflections.
type Script struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
}

// Step is what brings one object in line with scripts. It has no SQL if there is nothing to do.
type Step struct{ Action, Kind, Name, SQL string }

// PlanApply returns the steps that make the views and reflections those of the scripts.
func (c *Client) PlanApply(ctx context.Context, scripts []Script, prune bool) ([]Step, error) {
	var plan struct{ Steps []Step }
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
