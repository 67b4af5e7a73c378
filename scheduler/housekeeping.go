package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/scheduler/follow"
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
	var leftovers, search visit
	for round := 0; s.sleep(s.ctx, s.cfg.Retention); round++ {
		next := make(map[string]visit, len(visits))
		for _, r := range s.refresher.Registry.Current().Reflections() {
			v, known := visits[r.ID]
			switch {
			case !known && r.Created.After(started) && r.Version != nil && r.Version.Parent == 0:
				v = visit{r.Version, round + quietRounds, quietRounds} // It has replaced nothing yet.
			case !known || v.version != r.Version:
				v = visit{r.Version, round, 1}
			}
			if v.round <= round {
				s.report(s.tidyAlone(s.ctx, r))
				v.round, v.step = round+v.step, min(2*v.step, quietRounds)
			}
			next[r.ID] = v
		}
		visits = next
		if leftovers.round <= round {
			leftovers.again(round, s.report(s.removeLeftovers(s.ctx)), 1)
		}
		if search.round <= round {
			search.again(round, s.report(s.search(s.ctx)), quietRounds)
		}
	}
}

// search removes what belongs to no reflection.
func (s *Scheduler) search(ctx context.Context) error {
	return errors.Join(s.dropStrays(ctx), s.Followers.Trim(ctx))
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
	s.freed("what a crash left", removed)
	return err
}

// tidy removes what a reflection's storage and its published table no longer need.
func (s *Scheduler) tidy(ctx context.Context, r *reflections.Reflection) error {
	table, stored, err := s.refresher.Registry.ReadStorage(ctx, r.Definition)
	switch {
	case table == nil && err == nil:
		if r.Version != nil {
			s.refresher.Registry.Condemn(r, fault.Errorf(fault.Corrupt, "its storage table is gone"))
		}
		return nil
	case errors.Is(err, reflections.ErrForeign) || errors.Is(err, reflections.ErrNotOurs) || fault.Is(err, fault.Corrupt):
		s.refresher.Registry.Condemn(r, err)
		return nil
	case err != nil:
		return err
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

// dropStrays drops the storage tables of this installation that no definition
// names, as a crash within CREATE or DROP, or during a build on Trino, leaves them.
func (s *Scheduler) dropStrays(ctx context.Context) (failures error) {
	for _, name := range s.lake.Catalogs() {
		namespace := s.lake.ReflectionName(catalog.Name{Catalog: name}, "")
		if namespace.Catalog != name {
			continue
		}
		tables, err := s.lake.ListTables(ctx, namespace)
		failures = errors.Join(failures, err)
		named := s.storageNames()
		for _, table := range tables {
			if !named[reflections.Key(table.Parts()...)] {
				failures = errors.Join(failures, s.dropIfStray(ctx, table))
			}
		}
	}
	return failures
}

func (s *Scheduler) storageNames() map[string]bool {
	names := map[string]bool{}
	for _, r := range s.refresher.Registry.Current().Reflections() {
		names[reflections.Key(r.Storage...)] = true
	}
	return names
}

func (s *Scheduler) dropIfStray(ctx context.Context, name catalog.Name) error {
	table, err := s.lake.Table(ctx, name.Parts(), 0)
	if err != nil {
		return nil //nolint:nilerr // What cannot be read is not known to be ours.
	}
	properties := table.Properties()
	id, staged := s.refresher.Registry.StagedFor(table)
	if !staged {
		id = properties[reflections.ReflectionProperty]
	}
	if !staged && !s.refresher.Registry.Owns(table) || id == "" || properties[follow.PublisherProperty] != "" || table.Misplaced() {
		return nil
	}
	return s.alone(ctx, id, func(ctx context.Context) error { return s.dropUnlessNamed(ctx, name, id) })
}

func (s *Scheduler) dropUnlessNamed(ctx context.Context, name catalog.Name, id string) error {
	// In this order: a first build is still running when its definition goes on record.
	if s.refresher.JobOf(id) != nil || s.storageNames()[reflections.Key(name.Parts()...)] {
		return nil
	}
	table, err := s.lake.DropTable(ctx, name)
	if fault.Is(err, fault.NotFound) {
		return nil
	} else if err != nil {
		return fmt.Errorf("drop the stray storage table: %w", err)
	}
	s.log.Info("dropped a storage table that no reflection has", "table", name)
	s.purger.Purge(table)
	return nil
}
