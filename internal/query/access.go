package query

import (
	"context"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
)

// Role is what a principal may do.
type Role string

// The roles.
const (
	Admin Role = "admin"
	// Reader changes nothing, and sees only its own queries.
	Reader Role = "reader"
)

// Principal is who a request comes from. It is immutable.
type Principal struct {
	// ID tells it from any other that has had its name.
	ID, Name string
	Role     Role
	// Scope is nil unless the principal is limited to some namespaces.
	Scope *planner.Scope
	// MaxStaleness applies to its queries that name none.
	MaxStaleness time.Duration
}

// itself is the principal of the server's own work.
var itself = &Principal{ID: "iceblink", Name: "iceblink", Role: Admin}

type principalKey struct{}

// WithPrincipal returns a context in which the Service acts for a principal.
// A protocol must call it for every request.
func WithPrincipal(ctx context.Context, p *Principal) context.Context {
	return context.WithValue(planner.WithScope(ctx, p.Scope), principalKey{}, p)
}

// PrincipalOf returns who a context acts for. Without a principal, that is the server.
func PrincipalOf(ctx context.Context) *Principal {
	if p, ok := ctx.Value(principalKey{}).(*Principal); ok {
		return p
	}
	return itself
}

// RequireAdmin refuses any principal but an admin.
func RequireAdmin(ctx context.Context) error {
	if p := PrincipalOf(ctx); p.Role != Admin {
		return fault.Errorf(fault.Forbidden, "this needs an admin's token, and %q is a reader's", p.Name)
	}
	return nil
}

// ownOnly returns the ID of the principal whose queries p may see, or "" for everyone's.
func (p *Principal) ownOnly() string {
	if p.Role == Admin {
		return ""
	}
	return p.ID
}

func (p *Principal) sees(owner *Principal) bool { return p.Role == Admin || p.ID == owner.ID }

// onlyReads reports whether a reader may run a statement; a nil command is a
// query. A command that is not listed here needs an admin.
func onlyReads(c command) bool {
	switch c := c.(type) {
	case nil, show:
		return true
	case explain:
		return c.inner == nil
	}
	return false
}
