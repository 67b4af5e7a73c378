package scheduler_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/scheduler"
)

var hasty = query.Config{Scheduler: scheduler.Config{Retention: time.Nanosecond}}

func dataFiles(t testing.TB, table *catalog.Table) (count int) {
	err := filepath.WalkDir(strings.TrimPrefix(table.Location(), "file://"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".parquet") {
			count++
		}
		return err
	})
	if !os.IsNotExist(err) {
		require.NoError(t, err)
	}
	return count
}

func (w *world) keepHouse() {
	w.clock.Advance(time.Hour)
	require.NoError(w, w.Service.Scheduler.KeepHouse())
	require.NoError(w, w.Service.Scheduler.KeepHouse())
}

func (w *world) storageTables(catalogName string) []catalog.Name {
	names, err := w.Lake.ListTables(w.Context(), w.Lake.ReflectionName(catalog.Name{Catalog: catalogName}, ""))
	require.NoError(w, err)
	return names
}

func TestReplacedFilesGoButNotUnderAQuery(t *testing.T) {
	w := newWorld(t, querytest.Options{Service: hasty})
	w.Run("INSERT INTO logs.events SELECT 1, i FROM range(150000) t(i)")
	w.create("r", "publish = 'logs.copy'", "SELECT v FROM logs.events")
	running, err := w.Service.Run(w.Context(), query.Request{SQL: `/*+ choose_reflections("r") */ SELECT v FROM logs.events`, NoCache: true})
	require.NoError(t, err)
	require.Equal(t, []string{"r"}, running.Reflections)
	for range 3 {
		w.Run("DELETE FROM logs.events WHERE v % 2 = 0 OR v < 9", "REFRESH REFLECTION r FULL")
	}
	w.keepHouse()
	assert.Len(t, w.storage("r").Snapshots(), 1)
	assert.Equal(t, 2, dataFiles(t, w.storage("r")), "the current file, and the running query's")
	answer, err := querytest.Collect(running.Result)
	require.NoError(t, err)
	assert.Len(t, answer.Rows, 150_009)

	w.keepHouse()
	assert.Equal(t, 1, dataFiles(t, w.storage("r")))
	assert.Equal(t, 1, dataFiles(t, w.Table("logs.copy")))
	assert.Len(t, w.Table("logs.events").Snapshots(), 3, "a user's table keeps its history")
	w.restart()
	w.commit()
	assert.Equal(t, "incremental", w.Run("REFRESH REFLECTION r").Value("mode"))
}

func TestStraysGoAndAnotherInstallationsTablesStay(t *testing.T) {
	lake := sharedLake(t)
	production := newWorld(t, querytest.Options{Lake: lake, Service: hasty})
	staging := &world{World: querytest.New(t, querytest.Options{Lake: lake, Service: hasty}), clock: production.clock}
	production.create("r", "publish = 'logs.totals'", byKey)
	assert.ErrorContains(t, staging.fails("CREATE REFLECTION r WITH (publish = 'logs.totals') AS "+byKey), "did not publish")
	staging.Run("CREATE REFLECTION r AS "+byKey, "CREATE REFLECTION stray AS "+byKey)

	// A crash within DROP leaves the table without its definition.
	stray := staging.storage("stray")
	r, err := staging.Service.Registry.Current().Reflection("stray")
	require.NoError(t, err)
	require.NoError(t, staging.Service.Registry.Remove(t.Context(), r))
	production.keepHouse()
	assert.Len(t, staging.storageTables("shared"), 3)
	staging.keepHouse()
	assert.Len(t, staging.storageTables("shared"), 2)
	eventually(t, func() bool { return dataFiles(t, stray) == 0 })
	assert.Equal(t, []string{"r"}, staging.Run("SELECT reflection FROM sys.refreshes").Column("reflection"))
	production.Served("r", byKey)
	staging.Served("r", byKey)
}

func TestWhatADeadProcessLeftGoesAndNothingElse(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	ctx := t.Context()
	w.Run("CREATE TABLE logs.dropped AS SELECT 1", "CREATE TABLE logs.renamed AS SELECT 1 AS kept")
	events, dropped, renamed := w.Table("logs.events"), w.Table("logs.dropped"), w.Table("logs.renamed")
	for _, table := range []*catalog.Table{dropped, renamed} {
		_, err := w.Lake.DropTable(ctx, table.Name())
		require.NoError(t, err)
	}
	require.NoError(t, w.Outsider.Point(ctx, "logs.rescued", renamed.MetadataLocation()))
	creating, err := w.Lake.CreateTable(ctx, catalog.Name{Catalog: catalog.Embedded, Namespace: []string{"logs"}, Table: "new"}, events.Current().Fields(), nil, nil)
	require.NoError(t, err)
	for _, txn := range []*catalog.Txn{creating, events.Begin()} {
		_, err := w.Engine.WriteRows(ctx, txn, "SELECT 1, 2", duckdb.WriteOptions{})
		require.NoError(t, err)
	}
	_, err = w.Lake.RemoveLeftovers(ctx, 0)
	require.NoError(t, err)
	assert.Zero(t, dataFiles(t, dropped))
	assert.Equal(t, 2, dataFiles(t, events), "the transaction is still open")

	w.restart()
	removed, err := w.Lake.RemoveLeftovers(ctx, 0)
	require.NoError(t, err)
	assert.EqualValues(t, 2, removed.Files)
	assert.Len(t, w.Run("FROM logs.events").Rows, 9)
	assert.Equal(t, "1", w.Run("FROM logs.rescued").Value("kept"))
}

func TestHousekeepingRunsByItself(t *testing.T) {
	t.Parallel()
	w := &world{World: querytest.New(t, querytest.Options{Scheduled: true, Service: query.Config{Scheduler: scheduler.Config{Retention: 20 * time.Millisecond}}})}
	w.Run("CREATE SCHEMA logs", "CREATE TABLE logs.events AS SELECT 1 AS k, 1 AS v", "CREATE REFLECTION r AS "+byKey, "REFRESH REFLECTION r FULL")
	eventually(t, func() bool { return dataFiles(t, w.storage("r")) == 1 })
	w.Served("r", byKey)
}
