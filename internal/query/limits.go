package query

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/units"
)

// Limits bound what statements may take.
type Limits struct {
	// Timeout ends a statement that only reads, counted from its arrival. Zero is none.
	Timeout time.Duration `koanf:"query_timeout"`
	// Running statements have a turn; Queued more wait for one, and the rest are refused.
	Running int `koanf:"max_running_queries"`
	Queued  int `koanf:"max_queued_queries"`
	// CacheSize bounds the result cache. Zero switches it off.
	CacheSize units.Size `koanf:"result_cache_size"`
	// SpoolSize bounds the results of asynchronous queries, which are kept for SpoolAge.
	SpoolSize units.Size    `koanf:"async_results_size"`
	SpoolAge  time.Duration `koanf:"async_results_age"`
	// The history holds the latest HistorySize statements of the last HistoryAge.
	HistorySize int           `koanf:"history_size"`
	HistoryAge  time.Duration `koanf:"history_age"`
}

// DefaultLimits are well above what dashboards need.
var DefaultLimits = Limits{
	Timeout: time.Hour, Running: 64, Queued: 1024, CacheSize: 256 << 20,
	SpoolSize: 16 << 30, SpoolAge: time.Hour, HistorySize: 100_000, HistoryAge: 30 * 24 * time.Hour,
}

// Check refuses limits under which nothing could run or be kept.
func (l Limits) Check() error {
	if l.Running < 1 || l.SpoolAge <= 0 || l.HistorySize < 1 || l.HistoryAge <= 0 {
		return fault.Errorf(fault.InvalidInput, "max_running_queries, async_results_age, history_size and history_age must be above zero")
	}
	return nil
}

// gate admits a bounded number of statements, in the order of their arrival.
type gate struct {
	turns     chan struct{}
	waiting   atomic.Int64
	maxQueued int64
}

// join takes a turn if one is free, and otherwise a place in the queue, after
// which the caller must wait.
func (g *gate) join() (hasTurn bool, err error) {
	select {
	case g.turns <- struct{}{}:
		return true, nil
	default:
	}
	if g.waiting.Add(1) > g.maxQueued {
		g.waiting.Add(-1)
		return false, fault.Errorf(fault.Overloaded, "%d statements are running and %d are waiting, which are the limits "+
			"(max_running_queries, max_queued_queries); try again shortly", cap(g.turns), g.maxQueued)
	}
	return false, nil
}

func (g *gate) wait(ctx context.Context) error {
	defer g.waiting.Add(-1)
	select {
	case g.turns <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) leave() { <-g.turns }

func errTooSlow(limit time.Duration) error {
	return fault.Errorf(fault.Timeout, "the statement took longer than its limit of %s", limit)
}

// planOnly plans a query that will not run, within the limits of one that does:
// planning evaluates constants and the values of a PIVOT.
func planOnly[T any](ctx context.Context, s *Service, request Request, f func(*planner.Session) (T, error)) (planned T, err error) {
	if limit := s.limits.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, errTooSlow(limit))
		defer cancel()
	}
	hasTurn, err := s.gate.join()
	if err == nil && !hasTurn {
		err = s.gate.wait(ctx)
	}
	if err == nil {
		defer s.gate.leave()
		session := s.sessionFor(ctx, request)
		defer session.Close()
		planned, err = f(session)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return planned, locate(err, request.SQL)
}
