package catalog

import (
	"context"
	"sync"
	"time"

	"github.com/iceblink/iceblink/catalog/internal/backend"
)

// Health is how a catalog answered one question.
type Health struct {
	Name, Type string
	Writable   bool
	Latency    time.Duration
	Err        error
}

// Health asks some catalogs for their namespaces, all at once.
func (l *Lake) Health(ctx context.Context, catalogs []string) []Health {
	report := make([]Health, len(catalogs))
	var checks sync.WaitGroup
	for i, name := range catalogs {
		checks.Go(func() {
			c, err := l.catalogOf(Name{Catalog: name})
			if report[i] = (Health{Name: name, Err: err}); err == nil {
				start := time.Now()
				_, err = c.Namespaces(ctx, nil)
				report[i] = Health{c.name, c.Type(), c.writable, time.Since(start), err}
			}
		})
	}
	checks.Wait()
	return report
}

// Pulse tells whether any table of a catalog may have changed.
type Pulse = backend.Pulse

// Pulse returns a pulse that the caller must close, or nil if the catalog's
// tables can only be asked one by one.
func (l *Lake) Pulse(catalog string) *Pulse {
	if c := l.catalog(catalog); c != nil {
		return c.Pulse()
	}
	return nil
}
