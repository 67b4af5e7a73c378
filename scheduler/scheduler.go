package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
	"github.com/iceblink/iceblink/scheduler/follow"
)

// Scheduler keeps reflections current. It is safe for concurrent use.
type Scheduler struct {
	// Followers keeps the change feeds and the published tables.
	Followers *follow.Followers

	cfg       Config
	refresher *refresh.Refresher
	purger    *refresh.Purger
	registry  *reflections.Registry
	lake      *catalog.Lake
	store     *store.Store
	log       *slog.Logger
	metrics   *metrics

	ctx   context.Context
	stop  context.CancelFunc
	work  sync.WaitGroup
	woken chan struct{}

	mu sync.Mutex
	// set is the one that entries, by definition ID, were last made to agree with.
	set     *reflections.Set
	entries map[string]*entry
	sources map[string]*source
	// jobs counts those under way, and large is the one of them that is large, if any.
	jobs  int
	large *entry
}

// New returns a Scheduler. Start sets it going.
func New(ctx context.Context, cfg Config, refresher *refresh.Refresher, purger *refresh.Purger, db *store.Store) (*Scheduler, error) {
	s := &Scheduler{
		cfg: cfg.withDefaults(), refresher: refresher, purger: purger, store: db,
		registry: refresher.Registry, lake: refresher.Lake, log: refresher.Log, metrics: newMetrics(),
		woken: make(chan struct{}, 1), entries: map[string]*entry{}, sources: map[string]*source{},
	}
	var err error
	if s.Followers, err = follow.New(ctx, refresher.Planner, db, s.cfg.Clock); err != nil {
		return nil, err
	}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

// Start begins the background work, unless that is switched off.
func (s *Scheduler) Start() {
	if s.cfg.Off {
		return
	}
	s.work.Go(s.loop)
	s.work.Go(s.keepHouse)
	for _, catalog := range s.lake.Catalogs() {
		s.work.Go(func() { s.watch(catalog) })
	}
}

// Close cancels the background work, and waits for it.
func (s *Scheduler) Close() {
	s.stop()
	s.work.Wait()
}

func (s *Scheduler) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// sleep reports whether the time has passed, rather than the scheduler closed.
func (s *Scheduler) sleep(d time.Duration) bool {
	timer := s.cfg.Clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.Chan():
		return s.ctx.Err() == nil
	case <-s.ctx.Done():
		return false
	}
}

// longestSleep bounds the effect of a wall clock that jumps, as after a suspension.
const longestSleep = time.Minute

func (s *Scheduler) loop() {
	for s.ctx.Err() == nil {
		set, next := s.dispatch()
		timer := s.cfg.Clock.NewTimer(s.cfg.Clock.Until(next))
		select {
		case <-s.ctx.Done():
		case <-s.woken:
		case <-set.Superseded():
		case <-timer.Chan():
		}
		timer.Stop()
	}
}

// dispatch starts the jobs that are due, the longest overdue first. It returns
// the set that it went by, and when it must be called again.
func (s *Scheduler) dispatch() (*reflections.Set, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.reconcile()
	next := now.Add(longestSleep)
	var ready []*entry
	due := map[*entry]time.Time{}
	for _, e := range s.entries {
		e.look(now, s.set.ViewEpoch)
	}
	for _, e := range s.entries {
		if e.unfollowed && !s.Followers.Follows(e.r) {
			e.unfollowed = false
			s.followed(e, nil)
		}
		switch at, _ := e.due(s.cfg.Settle); {
		case e.busy || at.IsZero():
		case at.After(now):
			next = earlier(next, at)
		case s.refresher.JobOf(e.r.ID) != nil:
			// A statement is refreshing it, and a job would only hold a worker up.
			next = earlier(next, now.Add(s.cfg.Settle))
		case s.obstacle(e, now) == "":
			ready, due[e] = append(ready, e), at
		}
	}
	slices.SortFunc(ready, func(a, b *entry) int { return due[a].Compare(due[b]) })
	for _, e := range ready[:min(len(ready), s.cfg.Workers-s.jobs)] {
		e.busy = true
		s.jobs++
		s.work.Go(func() { s.run(e) })
	}
	return s.set, next
}

// reconcile makes the entries agree with the registry, and returns the time. It needs the lock.
func (s *Scheduler) reconcile() time.Time {
	now, set := s.cfg.Clock.Now(), s.registry.Current()
	if set == s.set {
		return now
	}
	entries := make(map[string]*entry, len(s.entries))
	for _, r := range set.Reflections() {
		e := s.entries[r.ID]
		if e == nil {
			e = newEntry(r, now)
		} else if r.Disabled != e.r.Disabled || !maps.Equal(r.Settings, e.r.Settings) {
			if r.Settings["refresh"] != e.r.Settings["refresh"] {
				e.last = now
			}
			e.held = time.Time{}
			e.reform(now)
		}
		if s.store.Shared && r.Version != nil {
			e.last = later(e.last, r.Version.Started()) // Another server's refresh counts as ours.
		}
		e.r, entries[r.ID] = r, e
	}
	for id, e := range s.entries {
		if entries[id] == nil {
			s.metrics.forget(e.r.Name)
		}
	}
	s.set, s.entries = set, entries
	s.findSources()
	return now
}

// findSources gives each entry the tables that must be watched for it. It needs the lock.
func (s *Scheduler) findSources() {
	sources := make(map[string]*source, len(s.sources))
	watch := func(name []string) *source {
		key := strings.Join(name, "\x00")
		sources[key] = cmp.Or(sources[key], s.sources[key], &source{name: name})
		return sources[key]
	}
	for _, e := range s.entries {
		e.sources, e.published = nil, nil
		if e.r.Options.Publish != nil && !e.r.Disabled {
			if name, err := s.lake.AsWritten(e.r.Options.Publish); err == nil {
				e.published = watch(name.Parts())
			}
		}
		if !e.follows() {
			continue
		}
		for _, name := range sourceNames(e.r) {
			if source := watch(name); !slices.Contains(e.sources, source) {
				e.sources = append(e.sources, source)
			}
		}
	}
	s.sources = sources
}
