package rest

import (
	"context"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/query"
)

func (a *API) tokenOperations(r *routes) {
	operation(r, spec{readers, "GET /me", "getMe", "Say whose token this is"}, a.getMe)
	operation(r, spec{admins, "GET /tokens", "listTokens", "List the named tokens"}, a.listTokens)
	operation(r, spec{admins, "POST /tokens", "createToken", "Create a token"}, a.createToken)
	action(r, spec{admins, "DELETE /tokens/{name}", "revokeToken", "Revoke a token, and stop its statements"},
		func(ctx context.Context, in *byName) error { return a.Guard.Revoke(ctx, in.Name) })
}

// Identity is what a token may do.
type Identity struct {
	Name         string     `json:"name"`
	Role         query.Role `json:"role" enum:"admin,reader"`
	Namespaces   []string   `json:"namespaces" doc:"All that it may read; empty if it has no limit."`
	MaxStaleness string     `json:"max_staleness,omitempty" doc:"Applies to its queries that name none."`
}

func (a *API) identity(name string, role query.Role, namespaces []catalog.Name, maxStaleness time.Duration) Identity {
	identity := Identity{Name: name, Role: role, Namespaces: mapped(namespaces, a.Queries.SQLName)}
	if maxStaleness > 0 {
		identity.MaxStaleness = str2duration.String(maxStaleness)
	}
	return identity
}

func (a *API) getMe(ctx context.Context, _ *struct{}) (Identity, error) {
	var namespaces []catalog.Name
	p := query.PrincipalOf(ctx)
	if p.Scope != nil {
		namespaces = p.Scope.Namespaces
	}
	return a.identity(p.Name, p.Role, namespaces, p.MaxStaleness), nil
}

type token struct {
	Identity
	Created time.Time  `json:"created"`
	Expires *time.Time `json:"expires,omitempty"`
	Secret  string     `json:"token,omitempty" doc:"Only in the reply that creates it."`
}

func (a *API) tokenOf(t auth.Token) token {
	return token{Identity: a.identity(t.Name, t.Role, t.Namespaces, t.MaxStaleness), Created: t.Created, Expires: instant(t.Expires)}
}

func (a *API) listTokens(ctx context.Context, _ *struct{}) ([]token, error) {
	tokens, err := a.Guard.List(ctx)
	return mapped(tokens, a.tokenOf), err
}

type newToken struct {
	Name         string     `json:"name"`
	Role         query.Role `json:"role" enum:"admin,reader"`
	Namespaces   []string   `json:"namespaces,omitempty" doc:"Limits a reader to these, and those inside them. Without any, it reads all."`
	MaxStaleness string     `json:"max_staleness,omitempty" example:"30s"`
	ExpiresIn    string     `json:"expires_in,omitempty" example:"90d" doc:"Without it, the token lasts until it is revoked."`
}

func (a *API) createToken(ctx context.Context, in *struct{ Body newToken }) (_ token, err error) {
	grant := auth.Grant{Name: in.Body.Name, Role: in.Body.Role, Namespaces: in.Body.Namespaces}
	if grant.MaxStaleness, err = duration("max_staleness", in.Body.MaxStaleness); err != nil {
		return token{}, err
	}
	if grant.Lifetime, err = duration("expires_in", in.Body.ExpiresIn); err != nil {
		return token{}, err
	} else if in.Body.ExpiresIn != "" && grant.Lifetime == 0 {
		return token{}, invalid(`"expires_in" cannot be zero; leave it out for a token that does not expire`)
	}
	created, secret, err := a.Guard.Create(ctx, grant)
	reply := a.tokenOf(created)
	reply.Secret = secret
	return reply, err
}
