package scheduler_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

// copied starts a second service on a copy of the data directory.
func (w *world) copied() *world {
	options := w.Options
	options.Lake.DataDir = w.TempDir()
	require.NoError(w, os.CopyFS(options.Lake.DataDir, os.DirFS(w.Options.Lake.DataDir)))
	twin := &world{World: querytest.New(w.TB, options), clock: w.clock}
	twin.observe()
	return twin
}

func TestACopyHasTheEmbeddedWarehouseToItself(t *testing.T) {
	original := newWorld(t, querytest.Options{Service: hasty})
	original.create("r", "publish = 'logs.totals'", byKey)
	original.restart()
	twin := original.copied()
	// More commits than a table keeps metadata files for.
	for range 22 {
		twin.Run("INSERT INTO logs.events VALUES (7, 1)")
	}
	assert.Equal(t, "incremental", twin.Run("REFRESH REFLECTION r").Value("mode"))
	assert.Len(t, twin.Run("FROM logs.totals").Rows, 4)
	twin.keepHouse()
	assert.Equal(t, 1, dataFiles(t, original.Table("logs.events")))

	original.restart()
	assert.Len(t, original.Served("r", byKey).Rows, 3)
	assert.Len(t, original.Run("FROM logs.totals").Rows, 3)
	original.Run("DELETE FROM logs.events", "REFRESH REFLECTION r")
	original.keepHouse()
	twin.restart()
	assert.Len(t, twin.Served("r", byKey).Rows, 4)
}

func TestACopyLeavesItsOriginalsTablesAloneUntilItTakesOver(t *testing.T) {
	original := newWorld(t, querytest.Options{Lake: sharedLake(t), Service: hasty})
	original.create("r", "publish = 'logs.totals'", byKey)
	original.create("dropped", "", "SELECT max(v) FROM logs.events")
	open := original.Table("logs.events").Begin()
	_, err := original.Engine.WriteRows(t.Context(), open, "SELECT 8, 1", duckdb.WriteOptions{})
	require.NoError(t, err)

	twin := original.copied()
	_, err = twin.Lake.RemoveLeftovers(t.Context(), 0)
	require.NoError(t, err)
	_, err = open.Commit(t.Context(), nil)
	require.NoError(t, err)
	original.create("later", "", "SELECT min(v) FROM logs.events")
	twin.Run("DROP REFLECTION dropped", "CREATE REFLECTION own AS SELECT count(*) FROM logs.events")
	assert.Equal(t, []string{"own full", "r full"}, twin.pass(settle))
	assert.Contains(t, twin.state("r").Cause, "--take-over")
	assert.ErrorContains(t, twin.fails("CREATE OR REPLACE REFLECTION r WITH (publish = 'logs.totals') AS SELECT k FROM logs.events"), "copy")
	twin.keepHouse()
	original.keepHouse()
	assert.Len(t, original.storageTables("shared"), 5)
	twin.Served("r", byKey)
	original.Served("dropped", "SELECT max(v) FROM logs.events")
	original.Run("INSERT INTO logs.events VALUES (9, 1)")
	assert.Equal(t, "incremental", original.Run("REFRESH REFLECTION r").Value("mode"))
	assert.Len(t, original.Run("FROM logs.totals").Rows, 5)

	twin.Options.State.TakeOver = true
	twin.restart()
	twin.Run("INSERT INTO logs.events VALUES (10, 1)", "REFRESH REFLECTION r")
	assert.Len(t, twin.Run("FROM logs.totals").Rows, 6)
	twin.keepHouse()
	assert.Len(t, twin.storageTables("shared"), 2)
}

func TestAMovedOrRestoredDirectoryIsNoCopy(t *testing.T) {
	w := newWorld(t, querytest.Options{Lake: sharedLake(t)})
	w.create("r", "publish = 'logs.totals'", byKey)
	installation, dir := w.Service.Registry.Installation(), w.Options.Lake.DataDir
	w.RestartAfter(func() {
		require.NoError(t, os.Rename(dir, dir+"-backup"))
		require.NoError(t, os.CopyFS(dir, os.DirFS(dir+"-backup")))
	})
	w.RestartAfter(func() {
		require.NoError(t, os.Rename(dir, dir+"-moved"))
		w.Options.Lake.DataDir, w.Options.Service.DataDir = dir+"-moved", dir+"-moved"
	})
	assert.Equal(t, installation, w.Service.Registry.Installation())
	assert.Equal(t, "none", w.Run("REFRESH REFLECTION r").Value("mode"))
}

func sharedLake(t *testing.T) catalog.Config {
	dir := t.TempDir()
	return catalog.Config{Catalogs: []catalog.Connection{
		{Name: "shared", Type: "sql", URI: "sqlite:" + dir + "/catalog.db", Warehouse: "file://" + dir, Writable: true},
	}}
}
