package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections"
)

// Housekeeping goes in rounds, Retention apart.
const (
	// quietRounds is the most rounds between visits to an unchanged reflection,
	// and those between searches for what no definition names.
	quietRounds = 128
	// Other engines read a published table, and their queries cannot be seen from here.
	publishedRetentions = 20
)

// visit is when a reflection's tables are tidied next. A file goes only once two
// visits have found it unused, and a long query may hold it for many more, so
// visits follow each change at doubling intervals.
type visit struct {
	version     *reflections.Version
	round, step int
}

// again sets the next visit: after the usual rounds, or at doubling intervals while they fail.
func (v *visit) again(round int, failed bool, usual int) {
	if failed {
		v.step = min(2*v.step+1, quietRounds)
		v.round = round + v.step
	} else {
		v.round, v.step = round+usual, 0
	}
}

func (s *Scheduler) keepHouse() {
	started := time.Now()
	visits := map[string]visit{}
	var leftovers, strays visit
	for round := 0; s.sleep(s.cfg.Retention); round++ {
		next := make(map[string]visit, len(visits))
		for _, r := range s.registry.Current().Reflections() {
			v, known := visits[r.ID]
			switch {
			case !known && r.Created.After(started) && r.Version != nil && r.Version.Parent == 0:
				v = visit{r.Version, round + quietRounds, quietRounds} // It has replaced nothing yet.
			case !known || v.version != r.Version:
				v = visit{r.Version, round, 1}
			}
			if v.round <= round {
				s.report(s.alone(s.ctx, r.ID, func(ctx context.Context) error { return s.tidy(ctx, r) }))
				v.round, v.step = round+v.step, min(2*v.step, quietRounds)
			}
			next[r.ID] = v
		}
		visits = next
		if leftovers.round <= round {
			leftovers.again(round, s.report(s.removeLeftovers(s.ctx)), 1)
		}
		if strays.round <= round {
			strays.again(round, s.report(s.removeStrays(s.ctx)), quietRounds)
		}
	}
}

func (s *Scheduler) report(err error) (failed bool) {
	if err != nil && s.ctx.Err() == nil {
		s.log.Warn("housekeeping failed", "error", err)
	}
	return err != nil
}

func (s *Scheduler) removeLeftovers(ctx context.Context) error {
	// A query that has pinned a dropped table needs a moment to open its files.
	removed, err := s.lake.RemoveLeftovers(ctx, max(s.cfg.Retention, time.Second))
	s.freed("dropped tables, expired snapshots and what a crash left", removed)
	return err
}

// tidy removes what a reflection's storage and its published table no longer need.
func (s *Scheduler) tidy(ctx context.Context, asked *reflections.Reflection) error {
	r := s.registry.Current().Latest(asked)
	if r == nil {
		return nil
	}
	table, stored, err := s.registry.ReadStorage(ctx, r.Definition)
	switch {
	case table == nil && err == nil:
		if r.Version != nil {
			s.registry.Condemn(r, fault.Errorf(fault.Corrupt, "its storage table is gone"))
		}
		return nil
	case errors.Is(err, reflections.ErrForeign) || errors.Is(err, reflections.ErrNotOurs) || fault.Is(err, fault.Corrupt):
		s.registry.Condemn(r, err)
		return nil
	case err != nil:
		return err
	case s.store.Shared && r.Version != nil && stored.Table.Current().ID != r.Version.Table.Current().ID:
		// A server that was killed just after its commit has told nobody, and the version in use is about to expire.
		return s.registry.Publish(r, stored)
	}
	keep := append(s.Followers.Pinned(r), stored.Table.Current().ID)
	if r.Version != nil {
		keep = append(keep, r.Version.Table.Current().ID)
	}
	err = s.shrink(ctx, table, s.cfg.Retention, keep...)
	if published := s.Followers.Published(ctx, r); published != nil {
		err = errors.Join(err, s.shrink(ctx, published, publishedRetentions*s.cfg.Retention))
	}
	if s.Followers.Follows(r) {
		// Somebody may have dropped the published table.
		s.mu.Lock()
		defer s.mu.Unlock()
		if e := s.entries[r.ID]; e != nil {
			e.unfollowed = true
			s.wake()
		}
	}
	return err
}

func (s *Scheduler) shrink(ctx context.Context, table *catalog.Table, retention time.Duration, keep ...int64) error {
	if table.Misplaced() {
		return nil
	}
	_, err := s.lake.ExpireSnapshots(ctx, table.Name(), s.cfg.Clock.Now().Add(-retention), keep...)
	if err == nil {
		var removed catalog.Removed
		removed, err = s.lake.RemoveOrphans(ctx, table.Name(), retention*9/10)
		s.freed(table.Name().String(), removed)
	}
	if fault.Is(err, fault.NotFound) {
		return nil // It has been dropped meanwhile.
	}
	return err
}

func (s *Scheduler) freed(of string, removed catalog.Removed) {
	if removed.Files > 0 {
		s.metrics.freed.Add(float64(removed.Bytes))
		s.log.Debug("deleted unused files", "of", of, "files", removed.Files, "bytes", removed.Bytes)
	}
}
