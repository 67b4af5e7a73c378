package planner_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

func tablesInMemory(w *querytest.World) int {
	return countOf(w, "duckdb_tables() WHERE table_name LIKE 'iceblink_hot_%'")
}

func countOf(w *querytest.World, from string) int {
	rows, err := w.Engine.Strings(w.Context(), "SELECT count(*) FROM "+from)
	require.NoError(w, err)
	count, err := strconv.Atoi(rows[0][0].String)
	require.NoError(w, err)
	return count
}

func withWideReflection(t *testing.T, config query.Config) *querytest.World {
	w := querytest.New(t, querytest.Options{Service: config})
	w.Run("CREATE SCHEMA db",
		"CREATE TABLE db.t AS SELECT nullif(i % 7, 0) a, i % 11 b, i % 101 c, nullif(i % 13, 1) v FROM range(20000) r(i)",
		"CREATE REFLECTION wide AS SELECT a, b, c, sum(v), max(v), stddev(v), count(DISTINCT v) FROM db.t GROUP BY ALL")
	return w
}

func TestRollupsInMemoryGiveTheSameAnswers(t *testing.T) {
	w := withWideReflection(t, query.Config{})
	rolledUp := []string{
		"SELECT a, sum(v), max(v), stddev(v), count(*) FROM db.t GROUP BY a",
		"SELECT count(DISTINCT v), median(v), avg(v), count(DISTINCT a) FROM db.t WHERE b < 5",
		"SELECT sum(c), count(*) FROM db.t",
	}
	// This one counts the stored rows without reading a key.
	const groups = "SELECT count(*) FROM (SELECT a, b, c, sum(v) FROM db.t GROUP BY ALL)"
	askAll := func() {
		for _, sql := range append(rolledUp, groups) {
			w.Served("wide", sql)
		}
	}
	for askAll(); tablesInMemory(w) < 1+len(rolledUp); time.Sleep(10 * time.Millisecond) {
		askAll()
	}
	askAll()
	require.Equal(t, 1+len(rolledUp), tablesInMemory(w))
	for _, change := range []string{"INSERT INTO db.t VALUES (1, 1, 1, 99), (9, 1, 500, NULL)", "DELETE FROM db.t WHERE v > 11", "REFRESH REFLECTION wide"} {
		w.Run(change)
		askAll()
		askAll()
	}
}

func TestDistinctCountsComeFromBitmaps(t *testing.T) {
	w := withWideReflection(t, query.Config{})
	w.Run("CREATE TABLE db.names AS SELECT i % 9 AS a, i % 2 AS half FROM range(12) r(i)")
	counts := []string{
		"SELECT a, count(DISTINCT v) FROM db.t WHERE b < 5 GROUP BY ROLLUP (a)",
		"SELECT count(DISTINCT v) FROM db.t WHERE c > 999",
		"SELECT b, count(DISTINCT v) FILTER (c = 3), count(DISTINCT CASE WHEN c = 4 THEN v END), max(v), count(*) FROM db.t GROUP BY b HAVING count(DISTINCT v) > 1",
		"SELECT count(DISTINCT a) FROM db.t WHERE c = 1 AND b = 1",
		"SELECT half, count(DISTINCT c), sum(v) FROM db.names LEFT JOIN db.t USING (a) GROUP BY half",
	}
	// These need the values themselves.
	others := []string{"SELECT count(DISTINCT c), max(c) FROM db.t", "SELECT count(DISTINCT c) FILTER (c > 7), count(DISTINCT c % 3) FROM db.t"}
	bitmaps := func() int {
		return countOf(w, "duckdb_columns() WHERE data_type = 'BIT' AND table_name LIKE 'iceblink_hot_%'")
	}
	askAll := func() {
		for _, sql := range append(counts, others...) {
			w.Served("wide", sql)
		}
	}
	for askAll(); bitmaps() < len(counts); time.Sleep(10 * time.Millisecond) {
		askAll()
	}
	askAll()
	require.Equal(t, len(counts), bitmaps())
	for _, change := range []string{"INSERT INTO db.t VALUES (1, 1, 1, 99), (9, 1, 500, NULL)", "DELETE FROM db.t WHERE v = 11", "REFRESH REFLECTION wide"} {
		w.Run(change)
		for range 3 {
			askAll()
		}
	}
}

func TestTheEdgesOfARollingWindowComeFromMemory(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	w.Run("CREATE SCHEMA db", "CREATE TABLE db.t AS SELECT TIMESTAMP '2025-01-01' + to_seconds(i) ts, i % 7 a, i % 13 v FROM range(120000) r(i)",
		"CREATE REFLECTION hourly AS SELECT date_trunc('hour', ts), a, sum(v) FROM db.t GROUP BY ALL")
	askAll := func() {
		for _, minute := range []string{"10", "20", "59"} {
			w.Served("hourly", "SELECT a, sum(v), count(*) FILTER (ts > '2025-01-01 09:"+minute+"') FROM db.t WHERE ts > '2025-01-01 03:"+minute+"' GROUP BY a")
		}
	}
	const withSlices = 3
	for askAll(); tablesInMemory(w) < withSlices; time.Sleep(10 * time.Millisecond) {
		askAll()
	}
	for _, change := range []string{
		"INSERT INTO db.t VALUES ('2025-01-03', 1, 5)", "INSERT INTO db.t VALUES ('2025-01-01 03:30', 1, 500)",
		"DELETE FROM db.t WHERE v = 3", "REFRESH REFLECTION hourly", "DELETE FROM db.t WHERE v = 4",
	} {
		askAll()
		w.Run(change)
		askAll()
	}
}

func TestATrialLeavesRealQueriesAlone(t *testing.T) {
	w := querytest.New(t, querytest.Options{Service: query.Config{HotBytes: 1}})
	const byKey = "SELECT a, count(*) FROM db.t GROUP BY a"
	w.Run("CREATE SCHEMA db", "CREATE TABLE db.t AS SELECT i % 500 a, i b FROM range(20000) r(i)", "CREATE REFLECTION r AS "+byKey,
		"INSERT INTO db.t VALUES (1, 1)", "REFRESH REFLECTION r")
	session := w.Service.Session(t.Context(), 0)
	defer session.Close()
	bound, err := session.BindDefinition(session.Set.Reflections()[0])
	require.NoError(t, err)
	require.Equal(t, []string{"r"}, session.Try(bound.Definition, planner.Choice{}).Reflections)
	require.Equal(t, []string{"r"}, w.Same(byKey).Reflections)
}

func TestOfAReflectionPastTheBudgetOnlySmallRollupsAreKept(t *testing.T) {
	w := withWideReflection(t, query.Config{HotBytes: 2 << 20})
	for ; tablesInMemory(w) == 0; time.Sleep(10 * time.Millisecond) {
		w.Served("wide", "SELECT a, b, median(v) FROM db.t WHERE c > 0 GROUP BY ALL")
		w.Served("wide", "SELECT b, c, median(v) FROM db.t GROUP BY ALL")
		w.Served("wide", "SELECT a, sum(v) FROM db.t GROUP BY a")
	}
	w.Served("wide", "SELECT a, sum(v) FROM db.t GROUP BY a")
	require.Equal(t, 1, tablesInMemory(w))
}

func TestOnlyTheFootersOfLargeSettledFilesAreKept(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	cached := func() bool {
		return countOf(w, "duckdb_memory() WHERE tag = 'OBJECT_CACHE' AND memory_usage_bytes > 0") > 0
	}
	const rows = " AS SELECT hash(i)::VARCHAR AS v FROM range(200000) r(i)"
	w.Run("CREATE SCHEMA db", "CREATE TABLE db.settled"+rows, "CREATE TABLE db.stream"+rows,
		"INSERT INTO db.stream VALUES ('a')", "INSERT INTO db.stream VALUES ('b')", "SELECT max(v) FROM db.stream")
	require.False(t, cached())
	w.Run("SELECT max(v) FROM db.settled")
	require.True(t, cached())
}

func TestATopUpThatMustRecomputeMostGroupsLosesToTheTable(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	w.Run("CREATE SCHEMA db",
		"CREATE TABLE db.t PARTITIONED BY (day(ts)) AS SELECT TIMESTAMP '2025-01-01' + to_seconds(i) ts, i % 7 a, i % 99991 v FROM range(800000) r(i)",
		"CREATE REFLECTION hourly AS SELECT date_trunc('hour', ts), a, max(v) FROM db.t GROUP BY ALL")
	const count = "SELECT count(*) FROM db.t WHERE a = 1"
	w.Run("DELETE FROM db.t WHERE v = 5 AND ts < '2025-01-02'")
	require.Equal(t, []string{"hourly"}, w.Same(count).Reflections)
	w.Run("DELETE FROM db.t WHERE v = 6")
	require.Empty(t, w.Same(count).Reflections)
}
