package querytest

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/rewrite"
)

// Options change a World from the defaults. Directories, the lake, the engine and the store are filled in.
type Options struct {
	Lake    catalog.Config
	State   store.Config
	Service query.Config
	// Threads is the engine's; 0 is one for each core.
	Threads int
	// Scheduled lets the scheduler work in the background.
	Scheduled bool
}

// World is a service on a new data directory. An error in any method without
// one fails the test.
type World struct {
	testing.TB
	*parts
}

type parts struct {
	Service *query.Service
	Lake    *catalog.Lake
	Engine  *duckdb.Engine
	// Outsider commits as another program would.
	Outsider *catalogtest.Outsider
	Options  Options
}

// New returns a world that stops when the test ends.
func New(t testing.TB, options Options) *World {
	t.Helper()
	require.NoError(t, os.Setenv("AWS_EC2_METADATA_DISABLED", "true")) // t.Setenv would forbid parallel tests.
	if options.Lake.DataDir == "" {
		options.Lake.DataDir = t.TempDir()
	}
	options.Service.DataDir, options.Service.Scheduler.Off = options.Lake.DataDir, !options.Scheduled
	if options.Service.Log == nil {
		options.Service.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	w := &World{t, &parts{Options: options}}
	w.start()
	t.Cleanup(w.stop)
	return w
}

func (w *World) start() {
	ctx, config := context.Background(), w.Options.Service
	var err error
	w.Lake, err = catalog.Open(ctx, w.Options.Lake)
	require.NoError(w, err)
	w.Engine, err = duckdb.Open(duckdb.Config{AllowedDirs: w.Lake.LocalDirs(), Threads: w.Options.Threads})
	require.NoError(w, err)
	config.Lake, config.Engine = w.Lake, w.Engine
	config.Store, err = store.Open(ctx, config.DataDir, w.Options.State)
	require.NoError(w, err)
	w.Service, err = query.New(ctx, config)
	require.NoError(w, err)
	w.Outsider, err = catalogtest.OpenOutsider(config.DataDir, w.Engine)
	require.NoError(w, err)
}

func (w *World) stop() {
	require.NoError(w, w.Outsider.Close())
	require.NoError(w, w.Service.Close())
	require.NoError(w, w.Service.Store().Close())
	w.Engine.Close()
	require.NoError(w, w.Lake.Close())
}

// Restart stops everything, and starts again from what is on disk.
func (w *World) Restart() { w.RestartAfter(func() {}) }

// RestartAfter is Restart with something done while nothing runs.
func (w *World) RestartAfter(stopped func()) {
	w.stop()
	stopped()
	w.start()
}

// In returns the same world for a subtest.
func (w *World) In(t testing.TB) *World { return &World{t, w.parts} }

// Table returns the current version of "namespace.table".
func (w *World) Table(name string) *catalog.Table {
	w.Helper()
	table, err := w.Lake.Table(w.Context(), strings.Split(name, "."), 0)
	require.NoError(w, err)
	return table
}

// Try runs a request to its end, past the result cache.
func (w *World) Try(request query.Request) (*Answer, error) {
	request.NoCache = true
	response, err := w.Service.Run(w.Context(), request)
	if err != nil {
		return nil, err
	}
	answer, err := Collect(response.Result)
	answer.Reflections, answer.Staleness, answer.Verdicts = response.Reflections, response.Staleness, response.Verdicts
	return answer, err
}

// Run runs statements, and returns the last one's answer.
func (w *World) Run(statements ...string) (answer *Answer) {
	w.Helper()
	for _, sql := range statements {
		var err error
		answer, err = w.Try(query.Request{SQL: sql})
		require.NoError(w, err, sql)
	}
	return answer
}

// Same runs a query with and without reflections, and requires one answer. It
// also requires that no rewritten plan failed, which the base tables would hide.
func (w *World) Same(sql string) *Answer {
	w.Helper()
	base, err := w.Try(query.Request{SQL: sql, NoReflections: true})
	require.NoError(w, err, sql)
	answer := w.Run(sql)
	for _, verdict := range answer.Verdicts {
		require.False(w, verdict.Code == rewrite.Failed, "%s\n%s", sql, answer.Explanation())
	}
	require.Empty(w, answer.Difference(base), "%s\n%s", sql, answer.Explanation())
	return answer
}

// Served is Same for a query that the reflection must serve, whatever it costs.
func (w *World) Served(reflection, sql string) *Answer {
	w.Helper()
	answer := w.Same(`/*+ choose_reflections("` + reflection + `") */ ` + sql)
	require.Contains(w, answer.Reflections, reflection, "%s\n%s", sql, answer.Explanation())
	return answer
}
