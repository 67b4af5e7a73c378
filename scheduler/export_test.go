package scheduler

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
)

// Tick does once what the watchers and the loop do, for a scheduler that was
// never started, and returns how many jobs are under way.
func (s *Scheduler) Tick() int {
	s.mu.Lock()
	s.cfg.Off = false
	s.reconcile()
	sources := slices.Collect(maps.Values(s.sources))
	s.mu.Unlock()
	for _, source := range sources {
		s.check(source, 0, s.cfg.Clock.Now())
	}
	s.mu.Lock()
	before := s.jobs
	s.mu.Unlock()
	s.dispatch()
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(before, s.jobs)
}

// Settle ticks until no more than some jobs are under way, and none can start.
func (s *Scheduler) Settle(held int) {
	for calm := 0; calm < 2; time.Sleep(time.Millisecond) {
		select {
		case <-s.woken:
			calm = 0
		default:
		}
		if calm++; s.Tick() > held {
			calm = 0
		}
	}
}

// During has f called at the end of every refresh, while it is still running.
func (s *Scheduler) During(f func(ctx context.Context, name string, record refresh.Record) error) {
	s.refresher.Finished = func(ctx context.Context, r *reflections.Reflection, record refresh.Record, err error) error {
		if err == nil {
			err = f(ctx, r.Name, record)
		}
		return s.Finished(ctx, r, record, err)
	}
}

// Watched lists how many tables are watched.
func (s *Scheduler) Watched() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sources)
}

// Due lists the tables of a remote catalog that would be checked now.
func (s *Scheduler) Due(catalog string) int { return len(s.toCheck(catalog, false, false)) }

// Cancel stops a running refresh.
func (s *Scheduler) Cancel(name string) bool { return s.refresher.Cancel(name) }

// KeepHouse does all the housekeeping once.
func (s *Scheduler) KeepHouse() error {
	for _, r := range s.registry.Current().Reflections() {
		if err := s.tidy(s.ctx, r); err != nil {
			return err
		}
	}
	return s.removeStrays(s.ctx)
}
