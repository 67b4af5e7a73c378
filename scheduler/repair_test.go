package scheduler_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

// damages are patterns of files in a table's folder. The first is garbled, and the others are deleted.
var damages = []string{"metadata/*.json", "", "metadata/*.avro", "metadata/*-m*.avro", "data/*"}

func damage(t testing.TB, table *catalog.Table, pattern string) {
	files, err := filepath.Glob(filepath.Join(strings.TrimPrefix(table.Location(), "file://"), pattern))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		if pattern == damages[0] {
			require.NoError(t, os.WriteFile(file, []byte("x"), 0o644))
		} else {
			require.NoError(t, os.RemoveAll(file))
		}
	}
}

func (w *world) removeLeftovers() {
	_, err := w.Lake.RemoveLeftovers(w.Context(), 0)
	require.NoError(w, err)
}

func TestALostReflectionLeavesNoDeadTable(t *testing.T) {
	w := newWorld(t, querytest.Options{Service: hasty})
	var lost []*catalog.Table
	for _, name := range []string{"r", "dropped", "stray"} {
		w.create(name, "refresh = 'manual'", byKey)
		lost = append(lost, w.storage(name))
	}
	stray, err := w.Service.Registry.Current().Reflection("stray")
	require.NoError(t, err)
	require.NoError(t, w.Service.Registry.Remove(t.Context(), stray))
	w.RestartAfter(func() {
		for _, table := range lost {
			damage(t, table, "metadata/*.json")
		}
	})
	w.Run("REFRESH REFLECTION r", "DROP REFLECTION dropped")
	assert.Len(t, w.storageTables(catalog.Embedded), 2)
	w.keepHouse()
	assert.Equal(t, []catalog.Name{w.storage("r").Name()}, w.storageTables(catalog.Embedded))
	w.removeLeftovers()
	for _, table := range lost {
		assert.Zero(t, dataFiles(t, table))
	}
	w.Served("r", byKey)
}

func TestALostTableHoldsOnlyItsOwnFolder(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.Run("CREATE TABLE logs.lost AS SELECT 1", "CREATE TABLE logs.dropped AS SELECT 1")
	lost, dropped, events := w.Table("logs.lost"), w.Table("logs.dropped"), w.Table("logs.events")
	require.NoError(t, w.Outsider.Point(t.Context(), "logs.alias", events.MetadataLocation()))
	w.commit()
	w.RestartAfter(func() {
		damage(t, lost, "metadata/*.json")
		require.NoError(t, os.Remove(strings.TrimPrefix(events.MetadataLocation(), "file://")))
	})
	rows := w.Run("FROM logs.events").Rows
	w.Run("DROP TABLE logs.dropped", "DROP TABLE logs.alias")
	w.removeLeftovers()
	assert.Zero(t, dataFiles(t, dropped))
	assert.Equal(t, 1, dataFiles(t, lost))
	w.restart()
	assert.ElementsMatch(t, rows, w.Run("FROM logs.events").Rows, "a dead second name takes no files with it")
}

func TestDamagedTablesCanBeDroppedOrReplaced(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	const totals = "SELECT k, count(*) AS n FROM logs.t GROUP BY k"
	for _, pattern := range damages {
		for _, restart := range []bool{true, false} {
			w.Run("CREATE TABLE logs.t AS SELECT 1 AS k", "CREATE TABLE logs.gone AS SELECT 1", "CREATE OR REPLACE REFLECTION r AS "+totals)
			old, gone := w.Table("logs.t"), w.Table("logs.gone")
			damage(t, old, pattern)
			if damage(t, gone, pattern); restart {
				w.restart()
			}
			require.Error(t, w.fails("CREATE OR REPLACE TABLE logs.t AS SELECT error('no')::INTEGER AS k"))
			require.Contains(t, w.Run("SHOW TABLES").Column("name"), "logs.t")
			w.Run("DROP TABLE logs.GONE", "CREATE OR REPLACE TABLE logs.T AS SELECT 2 AS k")
			assert.Equal(t, []string{"2"}, w.Same(totals).Column("k"), pattern)
			w.Run("INSERT INTO logs.t VALUES (2)", "REFRESH REFLECTION r", "ALTER TABLE logs.t EXECUTE expire_snapshots(retention_threshold => '0s')")
			w.removeLeftovers()
			assert.Equal(t, []string{"2"}, w.Same(totals).Column("n"), pattern)
			w.Run("DROP TABLE logs.t")
			w.removeLeftovers()
			assert.Zero(t, dataFiles(t, old)+dataFiles(t, gone), pattern)
		}
	}
}

func TestADamagedPublishedTableIsPublishedAgain(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "publish = 'logs.totals'", byKey)
	for i, pattern := range damages {
		published := w.Table("logs.totals")
		w.RestartAfter(func() { damage(t, published, pattern) })
		if i < 2 {
			require.ErrorContains(t, w.fails("REFRESH REFLECTION r FULL"), "drop the table")
			w.Run("DROP TABLE logs.totals")
		}
		w.Run("REFRESH REFLECTION r FULL")
		assert.ElementsMatch(t, w.Run(byKey).Rows, w.Run("FROM logs.totals").Rows, pattern)
	}
}

func TestExpireSnapshots(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	const all = "ALTER TABLE logs.events EXECUTE expire_snapshots(retention_threshold => '0s')"
	expire := func() string {
		time.Sleep(2 * time.Millisecond) // Snapshots are dated in milliseconds.
		return w.Run(all).Value("status")
	}
	w.create("r", "refresh = 'manual', publish = 'logs.totals'", byKey)
	w.Run("CREATE OR REPLACE TABLE logs.events AS FROM logs.events")
	files, err := w.Table("logs.events").Current().Files(t.Context())
	require.NoError(t, err)
	scan, release, err := w.Engine.ScanSQL(t.Context(), files, files.Fields(), duckdb.ScanOptions{})
	require.NoError(t, err)
	for range 3 {
		w.Run("CREATE OR REPLACE TABLE logs.events AS FROM logs.events")
	}
	assert.Equal(t, "expired 0 of 5 snapshots", w.Run("ALTER TABLE logs.events EXECUTE expire_snapshots").Value("status"))
	assert.Equal(t, "expired 3 of 5 snapshots", expire(), "the reflection keeps one")
	w.removeLeftovers()
	require.NoError(t, w.Engine.Exec(t.Context(), "SELECT sum(v) FROM ("+scan+")"))
	release()

	w.restart()
	w.removeLeftovers()
	assert.Equal(t, 2, dataFiles(t, w.Table("logs.events")))
	assert.Equal(t, "incremental", w.Run("REFRESH REFLECTION r").Value("mode"))

	require.NoError(t, w.Outsider.Point(t.Context(), "logs.alias", w.Table("logs.events").MetadataLocation()))
	w.Run("CREATE OR REPLACE TABLE logs.events AS FROM logs.events", "REFRESH REFLECTION r")
	assert.Equal(t, "expired 2 of 3 snapshots", expire())
	w.removeLeftovers()
	assert.Equal(t, 3, dataFiles(t, w.Table("logs.events")), "the second name has those snapshots")
	w.Served("r", byKey)

	for sql, code := range map[string]fault.Code{
		strings.Replace(all, "0s", "-1h", 1):        fault.InvalidQuery,
		strings.Replace(all, "0s", "soon", 1):       fault.InvalidQuery,
		strings.Replace(all, "'0s'", "7", 1):        fault.Syntax,
		strings.Replace(all, "events", "totals", 1): fault.Forbidden,
		strings.Replace(all, "events", "none", 1):   fault.NotFound,
		"ALTER TABLE logs.events EXECUTE optimize":  fault.Syntax,
	} {
		assert.Equal(t, code, fault.CodeOf(w.fails(sql)), sql)
	}
	_, err = w.Service.Run(query.WithPrincipal(t.Context(), &query.Principal{ID: "reader", Role: query.Reader}), query.Request{SQL: all})
	assert.Equal(t, fault.Forbidden, fault.CodeOf(err))
}
