package backend

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/iceblink/iceblink/catalog/internal/blob"
	"github.com/iceblink/iceblink/internal/fault"
)

// leaseTerm is how long vended credentials are used if they name no earlier
// expiry. The shortest life that AWS gives a session is 15 minutes.
const leaseTerm = 10 * time.Minute

// credential is a set of IO properties for the locations under a prefix.
type credential struct {
	Prefix string            `json:"prefix"`
	Config map[string]string `json:"config"`
}

// lease is what a REST catalog last said about access to one table. All
// versions of the table share it, so a long job sees renewed credentials.
type lease struct {
	driver   *restDriver
	id       []string
	store    *blob.Store
	renewing singleflight.Group

	mu             sync.Mutex
	location, etag string
	config         map[string]string
	credentials    []credential
	renewAt        time.Time // Zero if nothing was vended.
}

func (d *restDriver) newLease(id []string) *lease {
	store := *d.catalog.store
	l := &lease{driver: d, id: id, store: &store}
	store.Credentials = l.properties
	return l
}

// tag returns the entity tag of the version at location, if it is known.
func (l *lease) tag(location string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if location != l.location {
		return ""
	}
	return l.etag
}

func (l *lease) update(e *exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.location, l.etag = e.reply.Location, e.tag
	now := time.Now()
	if now.Before(l.renewAt) {
		return // New credentials would need a new client, and new connections.
	}
	l.config, l.credentials, l.renewAt = e.reply.Config, e.reply.Credentials, time.Time{}
	term, vended := leaseTerm, false
	for _, c := range append([]credential{{Config: l.config}}, l.credentials...) {
		l.driver.catalog.secrets.learn(c.Config)
		vended = vended || len(secretsIn(c.Config)) > 0
		for key, value := range c.Config {
			if ms, err := strconv.ParseInt(value, 10, 64); err == nil && strings.Contains(key, "expires-at") {
				term = min(term, time.UnixMilli(ms).Sub(now)/2)
			}
		}
	}
	if vended {
		l.renewAt = now.Add(term)
	}
}

func (l *lease) due() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.renewAt.IsZero() && time.Now().After(l.renewAt)
}

// properties returns the IO properties for a location, renewed if it is time.
func (l *lease) properties(ctx context.Context, location string) (map[string]string, error) {
	if l.due() {
		_, err, _ := l.renewing.Do("", func() (any, error) {
			return l.driver.catalog.Load(context.WithoutCancel(ctx), l.id, &Version{lease: l})
		})
		// A staged or dropped table cannot be loaded. Its credentials may still be good.
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var best credential
	for _, c := range l.credentials {
		if strings.HasPrefix(location, c.Prefix) && len(c.Prefix) >= len(best.Prefix) {
			best = c
		}
	}
	return overlay(l.driver.properties, l.config, best.Config), nil
}
