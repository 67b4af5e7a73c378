package scheduler_test

import (
	"context"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/scheduler"
)

// withLarge makes any build on logs.big a large one.
func withLarge(t *testing.T) *world {
	w := newWorld(t, querytest.Options{Service: query.Config{Scheduler: scheduler.Config{LargeValues: 1000}}})
	w.Run("CREATE TABLE logs.big AS SELECT i % 7 AS a, i % 11 AS b, i % 13 AS c FROM range(5000) t(i)")
	return w
}

func TestLargeRebuildsTakeTurnsAndStarveNobody(t *testing.T) {
	w := withLarge(t)
	w.create("r", "", byKey)
	begun, release := make(chan string, 2), make(chan struct{})
	w.onRefresh(func(ctx context.Context, name string) error {
		if name != "r" {
			begun <- name
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return nil
	})
	w.Run("CREATE REFLECTION a WITH (wait = 'false') AS SELECT a, count(*) FROM logs.big GROUP BY 1",
		"CREATE REFLECTION b WITH (wait = 'false') AS SELECT b, count(*) FROM logs.big GROUP BY 1")
	w.Service.Scheduler.Settle(1)
	first := <-begun
	second := map[string]string{"a": "b", "b": "a"}[first]
	w.commit()
	assert.Equal(t, []string{first + " full", "r incremental"}, w.passHolding(settle, 1))
	assert.NotNil(t, w.state(first).Job)
	assert.Equal(t, "another large refresh", w.state(second).Waiting)
	close(release)
	assert.Equal(t, []string{second + " full"}, w.pass(0))
}

func TestARebuildWaitsForTheReflectionThatItCanBeBuiltFrom(t *testing.T) {
	w := withLarge(t)
	w.Run("CREATE REFLECTION coarse WITH (wait = 'false') AS SELECT a, count(*) FROM logs.big GROUP BY 1")
	w.state("coarse")
	w.clock.Advance(time.Second)
	w.Run("CREATE REFLECTION middle WITH (wait = 'false') AS SELECT a, b, count(*) FROM logs.big GROUP BY 1, 2",
		"CREATE REFLECTION fine WITH (wait = 'false') AS SELECT a, b, c, count(*) FROM logs.big GROUP BY 1, 2, 3")
	assert.Equal(t, []string{"fine full", "middle full", "coarse full"}, w.pass(0))
	assert.Contains(t, w.Run("SELECT reason FROM sys.refreshes WHERE reflection = 'coarse'").Value("reason"), "built from")
}

func TestAPublisherGoesBeforeItsReaders(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("up", "publish = 'logs.totals'", byKey)
	w.create("down", "", "SELECT e.k, max(t.total) FROM logs.events e JOIN logs.totals t USING (k) GROUP BY 1")
	w.commit()
	assert.Equal(t, []string{"up incremental", "down full"}, append(w.pass(settle), w.pass(settle)...))
	assert.Equal(t, planner.Current, w.state("down").Status)
}

func TestACancelledRefreshStaysSoForAWhile(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	w.onRefresh(func(ctx context.Context, name string) error {
		assert.True(t, w.Service.Scheduler.Cancel(name))
		return context.Cause(ctx)
	})
	w.commit()
	w.pass(settle)
	w.onRefresh(nil)
	w.commit()
	assert.Empty(t, w.pass(59*time.Second))
	assert.Nil(t, w.state("r").Failure)
	assert.Equal(t, once, w.pass(time.Second))
}

func TestADropStopsTheRefreshAndLeavesNothing(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "refresh = 'manual'", byKey)
	w.commit()
	dropped := make(chan error, 1)
	w.onRefresh(func(ctx context.Context, _ string) error {
		go func() {
			_, err := w.Try(query.Request{SQL: "DROP REFLECTION r"})
			dropped <- err
		}()
		<-ctx.Done()
		return ctx.Err()
	})
	assert.ErrorContains(t, w.fails("REFRESH REFLECTION r"), "dropped or replaced while")
	require.NoError(t, <-dropped)
	assert.Equal(t, "0", w.Run("SELECT count(*) AS n FROM sys.refreshes").Value("n"))
	tables, err := w.Service.Lake.ListTables(t.Context(), w.Service.Lake.ReflectionName(catalog.Name{}, ""))
	require.NoError(t, err)
	assert.Empty(t, tables)
}

func TestFailuresBackOffShowAndHeal(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.Run("CREATE TABLE logs.text AS SELECT '1' AS word")
	w.create("r", "", "SELECT sum(word::INTEGER) FROM logs.text")
	w.Run("INSERT INTO logs.text VALUES ('seven')")
	w.pass(settle)
	var pauses []time.Duration
	for attempt := 1; attempt <= 8; attempt++ {
		state := w.state("r")
		require.Equal(t, attempt, state.Failure.Attempts)
		pauses = append(pauses, w.clock.Until(state.Next))
		w.pass(pauses[attempt-1])
	}
	assert.InDelta(t, 1, pauses[0].Seconds(), 0.21)
	assert.InDelta(t, 8, pauses[3].Seconds(), 1.7)
	assert.InDelta(t, 30, pauses[7].Seconds(), 6.1)
	shown := w.Run("SELECT status, cause, failures FROM sys.reflections")
	assert.Equal(t, "failing", shown.Value("status"))
	assert.Contains(t, shown.Value("cause"), "seven")
	assert.Equal(t, "9", shown.Value("failures"))

	w.Run("DELETE FROM logs.text WHERE word = 'seven'")
	w.pass(time.Minute)
	assert.Equal(t, scheduler.State{State: w.state("r").State}, w.state("r"))
	assert.Equal(t, planner.Current, w.state("r").Status)
}

func TestATableThatComesBackIsTakenUpAtOnce(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	w.Run("DROP TABLE logs.events")
	for range 8 {
		w.pass(time.Minute)
	}
	assert.Equal(t, planner.Invalid, w.state("r").Status)
	assert.Contains(t, w.state("r").Failure.Cause, "logs.events")
	w.Run("CREATE TABLE logs.events AS SELECT 4 AS k, 4 AS v")
	assert.Equal(t, []string{"r full"}, w.pass(0))
	w.Served("r", byKey)
}

func TestDamagedStorageIsRebuiltWhateverThePolicy(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "refresh = 'manual'", byKey)
	files, err := w.storage("r").Current().Files(w.Context())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(strings.TrimPrefix(files.Locations()[0], "file://"), []byte("not Parquet"), 0o600))
	assert.Empty(t, w.Run(byKey).Reflections)
	assert.Equal(t, []string{"r full"}, w.pass(0))
	w.Served("r", byKey)

	_, err = w.Lake.DropTable(w.Context(), w.storage("r").Name())
	require.NoError(t, err)
	require.NoError(t, w.Service.Scheduler.KeepHouse())
	assert.Equal(t, []string{"r full"}, w.pass(0))
}

func TestAPublisherThatFindsDamageHasItRebuilt(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "refresh = 'manual', publish = 'logs.totals'", byKey)
	require.NoError(t, os.RemoveAll(strings.TrimPrefix(w.storage("r").Location(), "file://")+"/data"))
	w.Run("DROP TABLE logs.totals")
	require.NoError(t, w.Service.Scheduler.KeepHouse())
	assert.Equal(t, []string{"r full"}, w.pass(time.Minute))
	assert.Nil(t, w.state("r").Failure)
	assert.Len(t, w.Run("FROM logs.totals").Rows, 3)
}

func TestAnOutageHoldsOnlyItsOwnReflections(t *testing.T) {
	warehouse := "file://" + t.TempDir()
	rest := catalogtest.StartREST(warehouse)
	t.Cleanup(rest.Close)
	w := newWorld(t, querytest.Options{Lake: catalog.Config{Catalogs: []catalog.Connection{
		{Name: "far", Type: "rest", URI: rest.URL, Warehouse: warehouse, Writable: true},
	}}})
	w.Run("CREATE SCHEMA iceblink.near", "CREATE TABLE iceblink.near.t AS SELECT 1 AS k")
	w.create("r", "", byKey)
	w.create("local", "", "SELECT count(*) FROM iceblink.near.t")
	w.Run("INSERT INTO logs.events VALUES (1, 1)", "INSERT INTO iceblink.near.t VALUES (2)")
	rest.Intercept(unavailable)
	assert.Equal(t, []string{"local incremental"}, w.pass(settle))
	assert.Equal(t, planner.Unreachable, w.state("r").Status)
	rest.Intercept(nil)
	assert.Equal(t, once, w.pass(settle))
}

func (w *world) storage(name string) *catalog.Table {
	r, err := w.Service.Registry.Current().Reflection(name)
	require.NoError(w, err)
	return w.Table(strings.Join(r.Storage, "."))
}

func unavailable(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func TestAnotherWritersChangeToAPublishedTableIsUndone(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "refresh = 'manual', publish = 'logs.totals'", "SELECT k, count(*) AS n FROM logs.events GROUP BY k")
	first := w.Table("logs.totals").Current().ID
	w.Run("INSERT INTO logs.events VALUES (7, 1)", "REFRESH REFLECTION r")
	want := w.Run("FROM logs.totals")
	for _, intrude := range []func() error{
		func() error { return w.Outsider.RollBack(t.Context(), "logs.totals", first) },
		func() error {
			return w.Outsider.Add(t.Context(), "logs.totals", catalogtest.File{Query: "SELECT 9 AS k, 9::BIGINT AS n", FieldIDs: "{k: 1, n: 2}"})
		},
		func() error {
			return w.Outsider.Alter(t.Context(), "logs.totals", func(u *table.UpdateSchema) { u.DeleteColumn([]string{"n"}) })
		},
	} {
		w.pass(settle)
		require.NoError(t, intrude())
		require.NotEmpty(t, w.Run("FROM logs.totals").Difference(want))
		assert.Empty(t, w.pass(settle), "it takes no refresh")
		assert.Empty(t, w.Run("FROM logs.totals").Difference(want))
	}
}

func TestARenamedTableIsFollowedUntilItsNameIsTaken(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	rename := func(from, to string) {
		_, err := w.Outsider.Catalog.RenameTable(t.Context(), strings.Split(from, "."), strings.Split(to, "."))
		require.NoError(t, err)
	}
	w.Run("CREATE SCHEMA archive", "CREATE TABLE logs.staged AS SELECT 5 AS k, 1 AS v")
	name := "logs.events"
	for _, next := range []string{"logs.old", "archive.older"} {
		rename(name, next)
		name = next
		assert.Empty(t, w.pass(settle), "its rows are still good")
		w.restart()
		w.Run("INSERT INTO " + name + " VALUES (7, 1)")
		w.Served("r", strings.Replace(byKey, "logs.events", name, 1))
		assert.Equal(t, []string{"r incremental"}, w.pass(settle))
	}
	rename("logs.staged", "logs.events")
	assert.Equal(t, []string{"r full"}, w.pass(settle))
	assert.Len(t, w.Served("r", byKey).Rows, 1)
}
