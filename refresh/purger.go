package refresh

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
)

// purgeDelay lets a query that has pinned a table get as far as opening its files.
const purgeDelay = time.Second

// Purger deletes the files of dropped tables, once no query reads them.
type Purger struct {
	log     *slog.Logger
	closing chan struct{}
	work    sync.WaitGroup
}

// NewPurger returns a Purger.
func NewPurger(log *slog.Logger) *Purger { return &Purger{log: log, closing: make(chan struct{})} }

// Purge deletes a dropped table's files in the background. A lost table is nil, and left to housekeeping.
func (p *Purger) Purge(table *catalog.Table) {
	if table == nil {
		return
	}
	p.work.Go(func() {
		for last := false; !last; {
			select {
			case <-p.closing:
				last = true
			case <-time.After(purgeDelay):
			}
			_, err := table.Purge(context.Background())
			if fault.Is(err, fault.Conflict) && !last {
				continue
			}
			if err != nil {
				p.log.Warn("cannot delete the files of a dropped table", "table", table.Name(), "error", err)
			}
			return
		}
	})
}

// Close makes a last attempt at what is pending.
func (p *Purger) Close() {
	close(p.closing)
	p.work.Wait()
}
