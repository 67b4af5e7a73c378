package scheduler

import (
	"slices"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/scheduler/follow"
)

// How long a job gives way to running queries before it starts regardless.
const (
	smallYield = 100 * time.Millisecond
	largeYield = 2 * time.Second
	yieldStep  = 10 * time.Millisecond
)

// run is one job. It may find that there is nothing to do, or that it must wait.
func (s *Scheduler) run(e *entry) {
	var bug error
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if bug != nil {
			s.failed(e, bug, false)
		}
		if s.large == e {
			s.large = nil
		}
		e.busy = false
		s.jobs--
		s.wake()
	}()
	defer fault.Recover(s.log, &bug)
	s.mu.Lock()
	sources := e.sources
	s.mu.Unlock()
	// A commit that the watcher has yet to see gets its time to settle too.
	for _, source := range sources {
		s.check(source, 0, time.Time{})
	}
	r, refreshes := s.stillDue(e)
	if r == nil {
		return
	}
	if !refreshes {
		_ = s.Follow(s.ctx, r) // The entry keeps the error.
		return
	}
	if s.leftToPeer(e, r) {
		return
	}
	values, needs := s.estimate(r)
	patience, admitted := s.admit(e, values, needs)
	if !admitted {
		return
	}
	for waited := time.Duration(0); waited < patience && s.cfg.Busy() && s.sleep(yieldStep); {
		waited += yieldStep
	}
	s.refresh(e, r, values)
}

// stillDue returns nil if the entry needs no job now.
func (s *Scheduler) stillDue(e *entry) (r *reflections.Reflection, refreshes bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.reconcile()
	e.look(now, s.set.ViewEpoch)
	at, refreshes := e.due(s.cfg.Settle)
	if s.entries[e.r.ID] != e || at.IsZero() || at.After(now) {
		return nil, false
	}
	return e.r, refreshes
}

// estimate returns the size of a reflection's next refresh, and the IDs of the
// reflections that should go first if they are due: those that publish its
// sources, and those that would spare a large rebuild its sources.
func (s *Scheduler) estimate(r *reflections.Reflection) (values float64, needs []string) {
	session := s.refresher.Session(s.ctx, 0)
	defer session.Close()
	values, rebuild := session.Workload(r)
	sources := sourceNames(r)
	for _, other := range s.underWay(r) {
		feeds := slices.ContainsFunc(sources, func(name []string) bool { return follow.Publishes(other, name) })
		if feeds || rebuild && values >= s.cfg.LargeValues && spares(session, other, r) {
			needs = append(needs, other.ID)
		}
	}
	return values, needs
}

func spares(session *planner.Session, provider, r *reflections.Reflection) bool {
	shared := func(name []string) bool {
		return slices.ContainsFunc(sourceNames(r), func(own []string) bool { return slices.Equal(own, name) })
	}
	return slices.ContainsFunc(sourceNames(provider), shared) && session.BuildsFrom(r, provider) && !session.BuildsFrom(provider, r)
}

// underWay lists the other reflections that are being refreshed, or are about to be.
func (s *Scheduler) underWay(but *reflections.Reflection) (others []*reflections.Reflection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.cfg.Clock.Now()
	for _, e := range s.entries {
		if e.r.ID != but.ID && s.isUnderWay(e, now) {
			others = append(others, e.r)
		}
	}
	return others
}

func (s *Scheduler) isUnderWay(e *entry, now time.Time) bool {
	at := e.refreshDue(s.cfg.Settle)
	return s.entries[e.r.ID] == e && (e.busy || !at.IsZero() && !at.After(now.Add(s.cfg.Settle)))
}

// admit decides whether a job of some size goes ahead, and how long it gives way to queries.
func (s *Scheduler) admit(e *entry, values float64, needs []string) (patience time.Duration, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.cfg.Clock.Now()
	e.large = values >= s.cfg.LargeValues || e.cost >= slow && e.repeats(values)
	e.resting = now.Before(e.rested) && e.repeats(values) && e.r.Options.Policy.Trigger != reflections.Cron
	for _, id := range needs {
		if other := s.entries[id]; other != nil && !e.waited && !other.awaits(e) {
			e.after = append(e.after, other)
		}
	}
	e.waited = e.waited || e.after != nil
	if e.resting || s.obstacle(e, now) != "" {
		return 0, false
	}
	patience = smallYield
	if e.large {
		s.large, patience = e, largeYield
	}
	e.last, e.large, e.after, e.waited, e.reformed = now, false, nil, false, false
	return patience, true
}

// awaits reports whether e waits for other, directly or not.
func (e *entry) awaits(other *entry) bool {
	return slices.ContainsFunc(e.after, func(first *entry) bool { return first == other || first.awaits(other) })
}

// obstacle says what an entry that is due is waiting for, other than a worker. It needs the lock.
func (s *Scheduler) obstacle(e *entry, now time.Time) string {
	if slices.ContainsFunc(e.after, func(other *entry) bool { return s.isUnderWay(other, now) }) {
		return "a reflection that it depends on"
	}
	if e.large && s.large != nil {
		return "another large refresh"
	}
	return ""
}

func (s *Scheduler) refresh(e *entry, r *reflections.Reflection, values float64) {
	s.mu.Lock()
	began, heard := s.cfg.Clock.Now(), e.finished
	s.mu.Unlock()
	_, err := s.refresher.Refresh(s.ctx, r.Name, false)
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.finished == heard && err != nil {
		s.failed(e, err, false) // It ended before it had begun.
	}
	for _, other := range s.entries {
		other.after = slices.DeleteFunc(other.after, func(first *entry) bool { return first == e })
	}
	e.worked(s.cfg.Clock.Now(), s.cfg.Clock.Since(began), values)
}
