package query

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/rewrite"
)

const (
	flushInterval  = time.Second
	sampleInterval = 30 * time.Second
	// maxPendingBytes bounds the statements that wait while the state database is slow.
	maxPendingBytes = 256 << 20
	pendingOverhead = 4 << 10
	// Putting a profile into words costs a good part of a fast query. Of those
	// quicker than quickQuery, only the last quickProfiles in a batch keep theirs.
	quickQuery    = 10 * time.Millisecond
	quickProfiles = 200
)

// history takes finished statements to the store in batches. All that a
// statement pays for it is an append.
type history struct {
	mu           sync.Mutex
	pending      []*execution
	pendingBytes int
	dropped      int

	// flushing orders the batches, and guards what follows.
	flushing  sync.Mutex
	observers []func([]store.Query)
	untrimmed int
}

func (h *history) add(e *execution) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pendingBytes += len(e.sql) + e.planBytes + pendingOverhead; h.pendingBytes > maxPendingBytes {
		h.dropped++
		return
	}
	h.pending = append(h.pending, e)
}

func (h *history) take() (batch []*execution, dropped int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	batch, dropped = h.pending, h.dropped
	h.pending, h.pendingBytes, h.dropped = nil, 0, 0
	return batch, dropped
}

// onFinished has observe called with each batch of finished statements, about a
// second after they end. It must not read the history through the Service.
func (s *Service) onFinished(observe func([]store.Query)) {
	s.history.flushing.Lock()
	defer s.history.flushing.Unlock()
	s.history.observers = append(s.history.observers, observe)
}

// FlushHistory stores the statements that have finished so far.
func (s *Service) FlushHistory(ctx context.Context) error {
	h := &s.history
	h.flushing.Lock()
	defer h.flushing.Unlock()
	batch, dropped := h.take()
	if dropped > 0 {
		s.Log.Warn("statements came faster than the history could be written, and are missing from it", "statements", dropped)
	}
	if len(batch) == 0 {
		return nil
	}
	queries, profiled := make([]store.Query, len(batch)), make([]store.Profiled, len(batch))
	for i, e := range batch {
		queries[i] = e.outcome()
		profiled[i].Query = queries[i]
		if !e.isCommand.Load() && (e.elapsed >= quickQuery || i >= len(batch)-quickProfiles) {
			profiled[i].Profile = profileOf(e.acceleration)
		}
	}
	// The batch is not the caller's to lose by leaving.
	ctx = context.WithoutCancel(ctx)
	err := s.store.AddQueries(ctx, profiled)
	for _, observe := range h.observers {
		observe(queries)
	}
	if h.untrimmed += len(batch); err == nil && h.untrimmed > s.limits.HistorySize/20 {
		h.untrimmed, err = 0, s.trimHistory(ctx)
	}
	return err
}

// keepHistory writes the history until the service stops.
func (s *Service) keepHistory() {
	flush, sample := time.NewTicker(flushInterval), time.NewTicker(sampleInterval)
	defer flush.Stop()
	defer sample.Stop()
	for err := s.trimHistory(s.background); s.background.Err() == nil; {
		if err != nil {
			s.Log.Warn("cannot write the history", "error", err)
		}
		select {
		case <-s.background.Done():
		case <-flush.C:
			err = s.FlushHistory(s.background)
		case <-sample.C:
			err = errors.Join(s.sampleLag(s.background), s.trimHistory(s.background))
		}
	}
}

// sampleLag records how far behind the furthest reflection is. It goes by what
// is known of the tables, so that it adds nothing to a catalog's load.
func (s *Service) sampleLag(ctx context.Context) error {
	session := s.Session(ctx, math.MaxInt64)
	defer session.Close()
	all := session.Set.Reflections()
	if len(all) == 0 {
		return nil
	}
	sample := store.Lag{Started: session.Now}
	for _, r := range all {
		sample.Lag = max(sample.Lag, session.StateOf(r).Lag)
	}
	return s.store.AddLag(ctx, sample)
}

func (s *Service) trimHistory(ctx context.Context) error {
	return s.store.TrimHistory(ctx, time.Now().Add(-s.limits.HistoryAge), s.limits.HistorySize)
}

// keptVerdicts bounds what the history holds of a query on a table with many reflections.
const keptVerdicts = 64

func profileOf(a planner.Acceleration) *store.Profile {
	a.Verdicts = rewrite.Closest(a.Verdicts, keptVerdicts)
	profile := &store.Profile{Verdicts: describeVerdicts(a), RewrittenSQL: a.RewrittenSQL(), ToppedUp: a.ToppedUp, EngineReason: a.Route.Reason}
	profile.RewrittenSQL, _ = clip(profile.RewrittenSQL)
	return profile
}

// Queries lists the statements that the caller may see, running ones too, the newest first.
func (s *Service) Queries(ctx context.Context, filter store.QueryFilter) ([]store.Query, error) {
	filter.TokenID = PrincipalOf(ctx).ownOnly()
	var running []store.Query
	for _, e := range s.running.list() {
		if q := e.progress(); filter.Matches(q) {
			running = append(running, q)
		}
	}
	if err := s.FlushHistory(ctx); err != nil {
		return nil, err
	}
	queries, err := s.store.Queries(ctx, filter)
	if err != nil {
		return nil, err
	}
	// One that finished in between is in both lists, and the stored one comes first.
	queries = append(queries, running...)
	slices.SortStableFunc(queries, func(a, b store.Query) int { return b.Started.Compare(a.Started) })
	queries = slices.CompactFunc(queries, func(a, b store.Query) bool { return a.ID == b.ID })
	if filter.Limit > 0 {
		queries = queries[:min(len(queries), filter.Limit)]
	}
	return queries, nil
}

// Query returns one statement that the caller may see, with its profile.
func (s *Service) Query(ctx context.Context, id string) (store.Profiled, error) {
	found, err := s.Queries(ctx, store.QueryFilter{ID: id, Limit: 1})
	if err != nil {
		return store.Profiled{}, err
	} else if id == "" || len(found) == 0 {
		return store.Profiled{}, fault.Errorf(fault.NotFound, "there is no query with the id %q", id)
	}
	profile, err := s.store.Profile(ctx, id)
	return store.Profiled{Query: found[0], Profile: profile}, err
}
