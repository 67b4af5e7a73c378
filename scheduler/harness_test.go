package scheduler_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/refresh"
	"github.com/iceblink/iceblink/scheduler"
)

const (
	settle = 300 * time.Millisecond
	byKey  = "SELECT k, count(*) AS n, sum(v) AS total FROM logs.events GROUP BY k"
)

// world is a service whose scheduler moves only when the test passes time.
type world struct {
	*querytest.World
	clock *clockwork.FakeClock

	mu sync.Mutex
	// done lists the refreshes that changed something, and during runs within each.
	done   []string
	during func(ctx context.Context, name string) error
}

func newWorld(t *testing.T, options querytest.Options) *world {
	t.Parallel()
	w := &world{clock: clockwork.NewFakeClockAt(time.Now())}
	options.Service.Scheduler.Clock, options.Service.Scheduler.Workers = w.clock, 2
	options.Service.Scheduler.Busy = func() bool { return false }
	options.Service.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	w.World = querytest.New(t, options)
	w.observe()
	w.Run("CREATE SCHEMA logs", "CREATE TABLE logs.events AS SELECT (i % 3)::INTEGER AS k, i::INTEGER AS v FROM range(9) t(i)")
	return w
}

func (w *world) observe() {
	w.Service.Scheduler.During(func(ctx context.Context, name string, record refresh.Record) error {
		w.mu.Lock()
		during := w.during
		if record.Mode != refresh.None {
			w.done = append(w.done, name+" "+string(record.Mode))
		}
		w.mu.Unlock()
		if during == nil || record.Mode == refresh.None {
			return nil
		}
		return during(ctx, name)
	})
}

func (w *world) restart() {
	w.Restart()
	w.observe()
}

func (w *world) onRefresh(f func(ctx context.Context, name string) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.during = f
}

// create makes a reflection, and lets the scheduler take its first look at it.
func (w *world) create(name, options, sql string) {
	if options != "" {
		options = " WITH (" + options + ")"
	}
	w.Run("CREATE REFLECTION " + name + options + " AS " + sql)
	w.pass(settle)
}

// commit appends a row as another program would.
func (w *world) commit() {
	require.NoError(w, w.Outsider.Add(w.Context(), "logs.events", catalogtest.File{Query: "SELECT 1 AS k, 5 AS v", FieldIDs: "{k: 1, v: 2}"}))
}

// pass lets time go by, and returns the refreshes since the last call.
func (w *world) pass(d time.Duration) []string { return w.passHolding(d, 0) }

// passHolding is pass while the test keeps some jobs from ending.
func (w *world) passHolding(d time.Duration, held int) []string {
	w.Service.Scheduler.Settle(held)
	w.clock.Advance(d)
	w.Service.Scheduler.Settle(held)
	w.mu.Lock()
	defer w.mu.Unlock()
	done := slices.Clone(w.done)
	w.done = nil
	return done
}

func (w *world) state(name string) scheduler.State {
	session := w.Service.Session(w.Context(), 0)
	defer session.Close()
	r, err := session.Set.Reflection(name)
	require.NoError(w, err)
	return w.Service.Scheduler.StateOf(session, r)
}

func (w *world) fails(sql string) error {
	_, err := w.Try(query.Request{SQL: sql})
	require.Error(w, err, sql)
	return err
}

func eventually(t testing.TB, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 10*time.Millisecond)
}
