package refresh_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
)

// world has the namespace db, and reflections that only the test refreshes.
type world struct {
	*querytest.World
	queries map[string]string
}

// asLog makes even a tiny reflection append to its log of states, as large ones do.
var asLog = refresh.Limits{RewriteRows: -1, CostFloorRows: 1_000_000, StepBytes: 1 << 30, Appends: 4}

func newWorld(t testing.TB, limits refresh.Limits) *world {
	return openWorld(t, querytest.Options{Threads: 1, Service: query.Config{RefreshLimits: limits}})
}

func openWorld(t testing.TB, options querytest.Options) *world {
	w := &world{querytest.New(t, options), map[string]string{}}
	w.Run("CREATE SCHEMA db")
	return w
}

// eitherWay runs a test with storage that is rewritten and with storage that is a log.
func eitherWay(t *testing.T, test func(t *testing.T, w *world)) {
	t.Run("rewritten", func(t *testing.T) { test(t, newWorld(t, refresh.DefaultLimits)) })
	t.Run("log", func(t *testing.T) { test(t, newWorld(t, asLog)) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) reflect(name, sql string, options ...string) *querytest.Answer {
	w.Helper()
	w.queries[name] = sql
	return w.Run(fmt.Sprintf("CREATE REFLECTION %s WITH (%s) AS %s", name, strings.Join(append(options, "refresh = 'manual'"), ", "), sql))
}

func (w *world) reflection(name string) *reflections.Reflection {
	return must(w.Service.Registry.Current().Reflection(name))
}

func (w *world) stored(name string) *catalog.FileSet {
	return must(w.reflection(name).Version.Table.Current().Files(w.Context()))
}

func (w *world) status(name string) string {
	return w.Run("SELECT status FROM sys.reflections WHERE name = '" + name + "'").Value("status")
}

// refresh checks a reflection's own query before and after a refresh of the
// given mode, and returns the reason. What can be refreshed by the diff must
// also be topped up with it.
func (w *world) refresh(name string, mode refresh.Mode) string {
	w.Helper()
	if mode == refresh.Full {
		w.Same(`/*+ choose_reflections("` + name + `") */ ` + w.queries[name])
	} else {
		w.Served(name, w.queries[name])
	}
	reply := w.Run("REFRESH REFLECTION " + name)
	require.Equal(w, string(mode), reply.Value("mode"), reply.Value("reason"))
	require.Equal(w, "current", w.status(name))
	w.Served(name, w.queries[name])
	return reply.Value("reason")
}

func (w *world) files(name string) *catalog.FileSet {
	return must(w.Table(name).Current().Files(w.Context()))
}

// rewrite replaces files by what a query makes of their rows, which it calls t.
func (w *world) rewrite(files *catalog.FileSet, sql string, asCompaction bool) {
	w.Helper()
	txn := files.Table().Begin()
	defer txn.Abort()
	if files.Len() == w.files(files.Table().Name().String()).Len() {
		txn.RemoveAll() // Equality deletes go too.
	} else {
		txn.RemoveFiles(files)
	}
	if asCompaction {
		txn.Compaction()
	}
	scan, release, err := w.Engine.ScanSQL(w.Context(), files, files.Fields(), duckdb.ScanOptions{})
	require.NoError(w, err)
	defer release()
	must(w.Engine.WriteRows(w.Context(), txn, "WITH t AS ("+scan+") "+sql, duckdb.WriteOptions{}))
	must(txn.Commit(w.Context(), nil))
}

func (w *world) compact(name string) { w.rewrite(w.files(name), "FROM t", true) }

// dropDay removes the files of one day of a table that is partitioned by day(ts).
func (w *world) dropDay(name string, day int64) {
	files := w.files(name)
	ts := files.Fields()[1]
	bound := func(op plan.FilterOp, day int64) plan.Filter {
		return plan.Filter{Op: op, FieldID: ts.ID, Values: []plan.Value{plan.TimeValue(ts.Type, day*24*plan.Hour)}}
	}
	w.rewrite(files.Prune(plan.Filter{Operands: []plan.Filter{bound(plan.FilterGreaterEqual, day), bound(plan.FilterLess, day+1)}}), "FROM t LIMIT 0", false)
}

func (w *world) rollBack(name string, snapshotID int64) {
	require.NoError(w, w.Outsider.RollBack(w.Context(), name, snapshotID))
}

func (w *world) expire(name string, snapshotIDs ...int64) {
	require.NoError(w, w.Outsider.Update(w.Context(), name, table.NewRemoveSnapshotsUpdate(snapshotIDs, false)))
}

func (w *world) alter(name string, apply func(*table.UpdateSchema)) {
	require.NoError(w, w.Outsider.Alter(w.Context(), name, apply))
}

// hide takes a file away until restore is called.
func hide(t *testing.T, path string) (restore func()) {
	require.NoError(t, os.Rename(path, path+".hidden"))
	return func() { require.NoError(t, os.Rename(path+".hidden", path)) }
}
