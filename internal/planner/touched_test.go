package planner_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query/querytest"
)

func TestScatteredDeletesRecomputeTheirGroupsAtEveryGrain(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	w.Run("CREATE SCHEMA db", "CREATE TABLE db.t AS SELECT i, TIMESTAMPTZ '1969-03-01' + to_minutes(i * 97) ts, nullif(i % 3, 0) a FROM range(12000) r(i)")
	keys := []string{"ts", "date_trunc('hour', ts)", "ts::DATE", "date_trunc('week', ts)::DATE", "date_trunc('month', ts)", "time_bucket(INTERVAL 7 HOUR, ts, INTERVAL 5 MINUTE)"}
	panel := func(key string) string {
		return "SELECT " + key + " k, a, count(*), min(i), max(i) FROM db.t GROUP BY ALL"
	}
	for n, key := range keys {
		w.Run(fmt.Sprintf("CREATE REFLECTION r%d AS %s", n, panel(key)))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, every := range []int{5003, 701, 53} {
		w.Run(fmt.Sprintf("DELETE FROM db.t WHERE i %% %d = %d", every, random.IntN(every)))
		for n, key := range keys {
			w.Served(fmt.Sprint("r", n), panel(key))
			require.Contains(t, w.Run(fmt.Sprint("REFRESH REFLECTION r", n)).Value("reason"), "recomputes the touched groups")
			w.Served(fmt.Sprint("r", n), panel(key))
		}
	}
}

func TestRecomputingSkipsTheFilesBetweenTouchedGroups(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	const panel = "SELECT date_trunc('hour', ts), max(i) FROM db.t GROUP BY ALL"
	w.Run("CREATE SCHEMA db", "CREATE TABLE db.t PARTITIONED BY (day(ts)) AS SELECT i, TIMESTAMP '2025-01-01' + to_minutes(i) ts FROM range(7200) r(i) WHERE day(ts) = 3")
	between, err := filepath.Glob(filepath.Join(w.Options.Lake.DataDir, "warehouse/db/t*/data/*.parquet"))
	require.NoError(t, err)
	require.Len(t, between, 1)
	w.Run("INSERT INTO db.t SELECT i, TIMESTAMP '2025-01-01' + to_minutes(i) ts FROM range(7200) r(i) WHERE day(ts) <> 3",
		"CREATE REFLECTION hourly AS "+panel, "DELETE FROM db.t WHERE i IN (59, 7199)")
	require.NoError(t, os.Rename(between[0], between[0]+".away"))
	require.Equal(t, "incremental", w.Run("REFRESH REFLECTION hourly").Value("mode"))
	require.NoError(t, os.Rename(between[0]+".away", between[0]))
	w.Served("hourly", panel)
}

func TestADeleteReplacesOnlyTheCountedValuesThatItTouches(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	const panel = "SELECT a, count(*), count(DISTINCT u), median(v) FROM db.t GROUP BY a"
	w.Run("CREATE SCHEMA db", "CREATE TABLE db.t AS SELECT i, i % 3 a, nullif(i % 4001, 7) u, i % 500 v FROM range(24000) r(i)",
		"CREATE REFLECTION r AS "+panel, "DELETE FROM db.t WHERE i IN (5, 7, 12008)")
	w.Served("r", panel)
	// Two groups' states, the NULL among the users, and three values of v. User 5 has left its group.
	require.Equal(t, "6", w.Run("REFRESH REFLECTION r").Value("rows_written"))
	w.Served("r", panel)
}
