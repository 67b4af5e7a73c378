package auth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/store"
)

// adminName is the name and id of the server's own token.
const adminName = "admin"

// Guard turns tokens into principals. It is safe for concurrent use.
type Guard struct {
	queries *query.Service
	admin   string
	// changes orders writes to the store with the reloads that follow them.
	changes sync.Mutex
	// holders is by digest. Tokens are looked up by that, so the time taken
	// shows nothing of them.
	holders atomic.Pointer[map[string]holder]
}

type holder struct {
	principal *query.Principal
	expires   time.Time
}

// digest needs no salt or stretching: a generated token has 128 random bits.
func digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// NewGuard returns a guard that admits adminToken, and the named tokens in the service's store.
func NewGuard(ctx context.Context, adminToken string, queries *query.Service) (*Guard, error) {
	g := &Guard{queries: queries, admin: digest(adminToken)}
	g.holders.Store(&map[string]holder{})
	queries.Store().Follow(g.catchUp, store.Tokens)
	return g, g.catchUp(ctx)
}

func (g *Guard) catchUp(ctx context.Context) error {
	g.changes.Lock()
	defer g.changes.Unlock()
	return g.reload(ctx)
}

// reload reads the named tokens again, and stops the statements of those that are gone.
func (g *Guard) reload(ctx context.Context) error {
	tokens, err := store.All[Token](ctx, g.queries.Store(), store.Tokens)
	if err != nil {
		return err
	}
	holders := map[string]holder{g.admin: {principal: &query.Principal{ID: adminName, Name: adminName, Role: query.Admin}}}
	for _, token := range tokens {
		principal := &query.Principal{ID: token.ID, Name: token.Name, Role: token.Role, MaxStaleness: token.MaxStaleness}
		if len(token.Namespaces) > 0 {
			principal.Scope = planner.NewScope(token.Namespaces)
		}
		holders[token.Digest] = holder{principal, token.Expires}
	}
	for key, old := range *g.holders.Swap(&holders) {
		if _, kept := holders[key]; !kept {
			g.queries.CancelAllOf(old.principal.ID)
		}
	}
	return nil
}

// Authenticate returns who the value of an Authorization header stands for.
func (g *Guard) Authenticate(authorization string) (*query.Principal, error) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return nil, fault.Errorf(fault.Unauthenticated, `send the header "Authorization: Bearer TOKEN"`)
	}
	return g.Token(token)
}

// Token returns who a token stands for. A long stream should ask again from
// time to time, since the token may be revoked.
func (g *Guard) Token(token string) (*query.Principal, error) {
	key := digest(token)
	found, ok := (*g.holders.Load())[key]
	// Every request passes here, so it sees all that other servers had changed
	// before it came. A token that accepts old answers accepts old definitions.
	if db := g.queries.Store(); db.Shared {
		var maxAge time.Duration
		if ok {
			maxAge = found.principal.MaxStaleness
		}
		if err := db.CatchUp(context.Background(), maxAge); err != nil {
			return nil, err
		}
		found, ok = (*g.holders.Load())[key]
	}
	if !ok || token == "" {
		return nil, fault.Errorf(fault.Unauthenticated, "the token is not valid")
	}
	if !found.expires.IsZero() && time.Now().After(found.expires) {
		return nil, fault.Errorf(fault.Unauthenticated, "the token expired at %s", found.expires.UTC().Format(time.RFC3339))
	}
	return found.principal, nil
}
