package auth

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/store"
)

// secretPrefix lets secret scanners and people recognise a token.
const secretPrefix = "ibk_"

// Token is a named token as it is stored: without its secret.
type Token struct {
	ID     string     `json:"id"`
	Name   string     `json:"name"`
	Digest string     `json:"digest"`
	Role   query.Role `json:"role"`
	// Namespaces, if there are any, are all that it may read.
	Namespaces   []catalog.Name `json:"namespaces,omitempty"`
	MaxStaleness time.Duration  `json:"max_staleness,omitempty"`
	Created      time.Time      `json:"created"`
	Expires      time.Time      `json:"expires,omitzero"`
}

// Grant is what a new token may do.
type Grant struct {
	Name string
	Role query.Role
	// Namespaces are written as in SQL: ns or catalog.ns.
	Namespaces   []string
	MaxStaleness time.Duration
	// Lifetime is zero for a token that lasts until it is revoked.
	Lifetime time.Duration
}

var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN ._@-]{0,63}$`)

func (grant Grant) check() error {
	switch {
	case !validName.MatchString(grant.Name):
		return fault.Errorf(fault.InvalidInput, "a token's name has 1 to 64 letters, digits, spaces and . _ @ -, and begins with a letter or digit")
	case strings.EqualFold(grant.Name, adminName) || strings.EqualFold(grant.Name, catalog.Embedded):
		return fault.Errorf(fault.AlreadyExists, "the name %q is the server's own", grant.Name)
	case grant.Role != query.Admin && grant.Role != query.Reader:
		return fault.Errorf(fault.InvalidInput, "a token's role is admin or reader, not %q", grant.Role)
	case grant.Role == query.Admin && len(grant.Namespaces) > 0:
		return fault.Errorf(fault.InvalidInput, "only a reader can be limited to namespaces: an admin could make itself another token")
	}
	return nil
}

// Create adds a token, and returns its secret, which is not kept.
func (g *Guard) Create(ctx context.Context, grant Grant) (_ Token, secret string, err error) {
	g.changes.Lock()
	defer g.changes.Unlock()
	tokens, err := g.List(ctx)
	if err != nil {
		return Token{}, "", err
	}
	if err := grant.check(); err != nil {
		return Token{}, "", err
	}
	if slices.ContainsFunc(tokens, named(grant.Name)) {
		return Token{}, "", fault.Errorf(fault.AlreadyExists, "a token named %q exists already", grant.Name)
	}
	secret = secretPrefix + rand.Text()
	token := Token{ID: rand.Text(), Name: grant.Name, Digest: digest(secret), Role: grant.Role, MaxStaleness: grant.MaxStaleness, Created: time.Now().UTC()}
	if grant.Lifetime > 0 {
		token.Expires = token.Created.Add(grant.Lifetime)
	}
	for _, written := range grant.Namespaces {
		namespace, err := g.queries.Namespace(ctx, written)
		if err != nil {
			return Token{}, "", err
		}
		token.Namespaces = append(token.Namespaces, namespace)
	}
	ctx = context.WithoutCancel(ctx)
	if err := g.queries.Store().Put(ctx, store.Tokens, token.key(), token); err != nil {
		return Token{}, "", err
	}
	return token, secret, g.reload(ctx)
}

func (t Token) key() string { return strings.ToLower(t.Name) }

func named(name string) func(Token) bool {
	return func(t Token) bool { return t.key() == strings.ToLower(name) }
}

// List returns the named tokens, by name.
func (g *Guard) List(ctx context.Context) ([]Token, error) {
	if err := query.RequireAdmin(ctx); err != nil {
		return nil, err
	}
	return store.All[Token](ctx, g.queries.Store(), store.Tokens)
}

// Revoke removes a token, and stops its statements.
func (g *Guard) Revoke(ctx context.Context, name string) error {
	g.changes.Lock()
	defer g.changes.Unlock()
	tokens, err := g.List(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(tokens, named(name))
	if i < 0 {
		return fault.Errorf(fault.NotFound, "there is no token named %q", name)
	}
	ctx = context.WithoutCancel(ctx)
	if err := g.queries.Store().Delete(ctx, store.Tokens, tokens[i].key()); err != nil {
		return err
	}
	return g.reload(ctx)
}
