package refresh_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/refresh"
)

func TestStalenessIsOnlyEverAskedFor(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT 'a' k, 1 v")
	const total = "SELECT sum(v) s FROM db.t"
	w.reflect("total", total)
	w.Run("INSERT INTO db.t VALUES ('a', 2)")
	require.Equal(t, "3", w.Served("total", total).Value("s"))
	require.Zero(t, w.Run(total).Staleness)

	old := must(w.Try(query.Request{SQL: total, MaxStaleness: new(time.Hour)}))
	require.Equal(t, "1", old.Value("s"))
	require.Positive(t, old.Staleness)
	require.Equal(t, "3", must(w.Try(query.Request{SQL: total, MaxStaleness: new(time.Nanosecond)})).Value("s"))

	w.Run("ALTER REFLECTION total SET (max_staleness = '1h')")
	require.Equal(t, "1", w.Run(total).Value("s"))
	require.Positive(t, w.Run(total).Staleness)
	require.Equal(t, "3", must(w.Try(query.Request{SQL: total, MaxStaleness: new(time.Duration)})).Value("s"))
	// What is stored or written is never built on an old answer.
	w.reflect("doubled", "SELECT 2 * sum(v) s FROM db.t")
	require.Equal(t, "6", w.Served("doubled", w.queries["doubled"]).Value("s"))
}

func TestKeepBoundsAReflection(t *testing.T) {
	eitherWay(t, func(t *testing.T, w *world) {
		w.Run("CREATE TABLE db.t AS SELECT now()::TIMESTAMP - to_hours(i * 7) ts, i v FROM range(100) r(i) UNION ALL SELECT NULL, 5")
		w.reflect("recent", "SELECT date_trunc('day', ts) AS day, count(*) c, quantile_cont(v, 0.95) p FROM db.t GROUP BY ALL", "keep = 'day 10d'")
		days := func() string {
			return w.Run("SELECT count(DISTINCT day) n FROM " + strings.Join(w.reflection("recent").Storage, ".")).Value("n")
		}
		require.Equal(t, "11", days())
		w.Served("recent", "SELECT quantile_cont(v, 0.95) FROM db.t WHERE ts >= current_date - 5")
		w.after(refresh.Incremental, "INSERT INTO db.t SELECT now()::TIMESTAMP - to_days(i), 1 FROM range(40) r(i)", "DELETE FROM db.t WHERE v % 3 = 0")
		require.Equal(t, "11", days())
		require.Contains(t, w.after(refresh.Incremental, "ALTER REFLECTION recent SET (keep = 'day 3d')"), "keep")
		require.Equal(t, "4", days())
		require.Contains(t, w.after(refresh.Full, "ALTER REFLECTION recent SET (keep = 'day 20d')"), "further back")
		require.Equal(t, "21", days())
	})
}

func TestAFirstBuildResumes(t *testing.T) {
	limits := asLog
	limits.StepBytes = 1
	w := newWorld(t, limits)
	w.Run("CREATE TABLE db.t AS SELECT 'a' k, 1 v", "INSERT INTO db.t VALUES ('a', 2)", "INSERT INTO db.t VALUES ('b', 3)")
	last := strings.TrimPrefix(w.files("db.t").Locations()[2], "file://")
	restore := hide(t, last)
	_, err := w.Try(query.Request{SQL: "CREATE REFLECTION sums WITH (refresh = 'manual') AS " + sums})
	require.Error(t, err)
	restore()
	w.Restart()
	require.Equal(t, 2, w.reflection("sums").Version.Progress.Done)
	require.Empty(t, w.Same(sums).Reflections)

	w.Run("INSERT INTO db.t VALUES ('c', 4)")
	restore = hide(t, strings.TrimPrefix(w.files("db.t").Locations()[0], "file://"))
	require.Contains(t, w.Run("REFRESH REFLECTION sums").Value("reason"), "resumed")
	restore()
	w.Served("sums", sums)
}

func TestTheLogStaysShort(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT i::VARCHAR k, i::INT v FROM range(20) r(i)")
	w.reflect("extremes", extremes)
	w.reflect("plain", "SELECT k, v FROM db.t")
	for i := range 14 {
		w.Run(fmt.Sprintf("INSERT INTO db.t SELECT i::VARCHAR, %d FROM range(5) r(i)", i), "REFRESH REFLECTION extremes", "REFRESH REFLECTION plain")
		require.LessOrEqual(t, w.stored("extremes").Rows(), int64(40))
		require.LessOrEqual(t, w.stored("plain").Len(), asLog.Appends)
	}
	w.after(refresh.None)
	require.LessOrEqual(t, len(w.reflection("plain").Version.Table.Snapshots()), 10)
}

func TestCostPicksARebuildOnlyAboveTheFloor(t *testing.T) {
	limits := asLog
	limits.CostFloorRows = 100
	w := newWorld(t, limits)
	w.withPairs("('a', 1), ('b', 2)")
	w.rewrite(w.files("db.t"), "SELECT k, v + 1 FROM t", false)
	w.after(refresh.Incremental)
	w.after(refresh.Incremental, "INSERT INTO db.t SELECT 'c', i FROM range(1000) r(i)")
	w.rewrite(w.files("db.t"), "SELECT k, v + 1 FROM t", false)
	require.Contains(t, w.after(refresh.Full), "most of db.t was rewritten")
}

func TestRefreshesAreRecordedAndForecast(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT 'a' k, 1 v", "CREATE TABLE db.u AS SELECT 'a' k")
	from := w.Table("db.t").Current().ID
	w.reflect("sums", sums)
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('b', 2), ('b', 3)")
	w.Restart()
	record := w.Run(`SELECT source_rows, rows_written > 0 AND bytes_written > 0 AND elapsed_ms > 0, snapshots ->> '$[0].from', snapshots ->> '$[0].to'
		FROM sys.refreshes WHERE mode = 'incremental'`)
	require.Equal(t, [][]string{{"2", "true", fmt.Sprint(from), fmt.Sprint(w.Table("db.t").Current().ID)}}, record.Rows)

	forecast := w.Run("EXPLAIN CREATE REFLECTION joined AS SELECT k, max(v) FROM db.t JOIN db.u USING (k) GROUP BY k")
	require.Equal(t, []string{"incremental", "incremental", "incremental", "incremental", "full"}, forecast.Column("mode"))
	require.Equal(t, "recomputes the touched groups", forecast.Column("reason")[1])
}

func TestPartitioningAndOrderCanChange(t *testing.T) {
	w := newWorld(t, asLog)
	w.withDays()
	w.reflect("plain", "SELECT ts, k, v FROM db.t", "partition_by = 'day(ts)'", "sort_by = 'v DESC'")
	require.Equal(t, 4, w.stored("plain").Len())
	w.after(refresh.Incremental, "DELETE FROM db.t WHERE v % 5 = 0", "INSERT INTO db.t VALUES (NULL, NULL, NULL)")
	w.Run("ALTER REFLECTION plain SET (partition_by = 'k')")
	w.refresh("plain", refresh.Incremental)
	require.Equal(t, 4, w.stored("plain").Len())
}
