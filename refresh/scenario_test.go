package refresh_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/refresh"
)

const (
	null = querytest.Null
	// sums can be retracted, and extremes cannot.
	sums     = "SELECT k, count(*) c, count(v) n, sum(v) s, avg(v) a, count(DISTINCT v) u, median(v) m FROM db.t GROUP BY k"
	extremes = "SELECT k, min(v) lo, max(v) hi, sum(v::DOUBLE) s FROM db.t GROUP BY k"
)

// withPairs makes db.t(k, v), and reflections that take each way to a change.
func (w *world) withPairs(values string) {
	w.Run("CREATE TABLE db.t (k VARCHAR, v INTEGER)")
	if values != "" {
		w.Run("INSERT INTO db.t VALUES " + values)
	}
	w.reflect("sums", sums)
	w.reflect("extremes", extremes)
	w.reflect("total", "SELECT count(*) c, sum(v) s, max(v) hi FROM db.t")
	w.reflect("plain", "SELECT v, k FROM db.t")
}

// after runs statements, and then refreshes every reflection.
func (w *world) after(mode refresh.Mode, statements ...string) (reason string) {
	w.Helper()
	w.Run(statements...)
	for name := range w.queries {
		reason = w.refresh(name, mode)
	}
	return reason
}

func TestNullKeysAndGroupsOfNulls(t *testing.T) {
	eitherWay(t, func(t *testing.T, w *world) {
		w.withPairs("('a', NULL)")
		w.after(refresh.Incremental, "INSERT INTO db.t VALUES (NULL, 1)")
		w.after(refresh.Incremental, "INSERT INTO db.t VALUES (NULL, 2), ('a', 5)")
		require.Equal(t, [][]string{{"a", "2", "5"}, {null, "2", "3"}}, w.Served("sums", "SELECT k, count(*), sum(v) FROM db.t GROUP BY k ORDER BY k").Rows)
	})
}

func TestKeysThatNoStatementCouldSpell(t *testing.T) {
	eitherWay(t, func(t *testing.T, w *world) {
		w.withPairs(`(chr(0), 1), (chr(0), 2), ('it''s \' || chr(0), 3)`)
		w.after(refresh.Incremental, "DELETE FROM db.t WHERE v > 1")
	})
}

func TestDeletingDownToNothing(t *testing.T) {
	eitherWay(t, func(t *testing.T, w *world) {
		w.withPairs("")
		w.after(refresh.None)
		w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('a', 1), ('a', 2), ('a', 3), ('b', 4), ('b', NULL), ('c', 5)")
		w.after(refresh.Incremental, "DELETE FROM db.t WHERE k = 'c' OR v IN (1, 4)")
		require.Equal(t, [][]string{{"a", "5"}, {"b", null}}, w.Served("sums", "SELECT k, sum(v) FROM db.t GROUP BY k ORDER BY k").Rows)
		require.Equal(t, [][]string{{"2", "b"}}, w.Served("extremes", "SELECT min(v), max(k) FROM db.t").Rows)
		w.after(refresh.Incremental, "DELETE FROM db.t")
		require.Equal(t, [][]string{{"0", null}}, w.Served("total", "SELECT count(*), sum(v) FROM db.t").Rows)
	})
}

func TestChangesThatCancelAndRowsThatRepeat(t *testing.T) {
	eitherWay(t, func(t *testing.T, w *world) {
		w.withPairs("('a', 1), ('a', 1), ('b', 2)")
		w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('z', 9)", "DELETE FROM db.t WHERE k = 'z'")
		w.rewrite(w.files("db.t"), "SELECT DISTINCT * FROM t", false)
		w.after(refresh.Incremental)
		require.Len(t, w.Served("plain", "SELECT v, k FROM db.t").Rows, 2)
	})
}

func TestJoinsAreIncrementalWhileOneTableChanges(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS FROM (VALUES ('a', 1), ('b', 2), (NULL, 3)) v(k, v)", "CREATE TABLE db.u AS FROM (VALUES ('a', 'x'), ('c', 'y')) v(k, name)")
	for _, kind := range []string{"INNER", "LEFT", "RIGHT", "FULL"} {
		w.reflect(kind+"_join", "SELECT name, count(*) c, sum(v) s FROM db.t "+kind+" JOIN db.u ON t.k = u.k GROUP BY name")
	}
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('c', 4), ('d', 5)")
	w.after(refresh.Incremental, "INSERT INTO db.u VALUES ('b', 'x'), ('b', NULL)", "DELETE FROM db.u WHERE k = 'a'")

	w.Run("INSERT INTO db.t VALUES ('e', 6)", "INSERT INTO db.u VALUES ('e', 'z')")
	w.Served("FULL_join", w.queries["FULL_join"])
	require.Contains(t, w.after(refresh.Full), "2 source tables changed")

	for name := range w.queries {
		w.Run("ALTER REFLECTION " + name + " SET (multi_table = 'incremental')")
	}
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('f', 7)", "INSERT INTO db.u VALUES ('f', 'z')", "DELETE FROM db.t WHERE k = 'b'")
}

func TestASelfJoinHasOneSource(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS FROM (VALUES ('a', 1), ('b', 1)) v(k, v)")
	w.reflect("pairs", "SELECT a.k, count(*) c FROM db.t a JOIN db.t b ON a.v = b.v GROUP BY a.k")
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('c', 1), ('c', 2)", "DELETE FROM db.t WHERE k = 'a'")
}

func (w *world) withDays() {
	w.Run("CREATE TABLE db.t PARTITIONED BY (day(ts)) AS SELECT (i % 3)::VARCHAR k, TIMESTAMP '1970-01-01' + to_hours(i) ts, i::INT v FROM range(96) r(i)")
	w.reflect("sums", sums)
	w.reflect("extremes", extremes)
	w.reflect("daily", "SELECT ts::DATE AS day, k, max(v) hi FROM db.t GROUP BY ALL")
}

func TestCompactionCostsNothingAndHidesNothing(t *testing.T) {
	eitherWay(t, func(t *testing.T, w *world) {
		w.withDays()
		before := w.stored("sums").Locations()
		w.compact("db.t")
		w.after(refresh.None)
		require.Equal(t, before, w.stored("sums").Locations())

		w.Run("DELETE FROM db.t WHERE v = 95")
		w.compact("db.t")
		require.Contains(t, w.after(refresh.Incremental), "0 rows added, about 1 removed")

		w.Run("INSERT INTO db.t VALUES ('9', '1970-01-01 05:00', -1)", "DELETE FROM db.t WHERE v % 7 = 0")
		w.compact("db.t")
		w.dropDay("db.t", 1)
		w.rewrite(w.files("db.t").Split(1)[0], "SELECT k, ts, v + 1 FROM t", false)
		w.compact("db.t")
		w.after(refresh.Incremental)
	})
}

func TestADroppedPartitionIsAppliedFromMetadata(t *testing.T) {
	w := newWorld(t, asLog)
	w.withDays()
	dropped := w.files("db.t").Locations()
	w.dropDay("db.t", 0)
	for _, location := range dropped {
		if !strings.Contains(fmt.Sprint(w.files("db.t").Locations()), location) {
			require.NoError(t, os.Remove(strings.TrimPrefix(location, "file://")))
		}
	}
	require.Contains(t, w.refresh("daily", refresh.Incremental), "from metadata alone")
	require.Contains(t, w.refresh("sums", refresh.Full), "files are gone")
}

func TestRollbacksExpiryAndReplacedTables(t *testing.T) {
	eitherWay(t, func(t *testing.T, w *world) {
		w.withPairs("('a', 1)")
		current := func() int64 { return w.Table("db.t").Current().ID }
		first := current()
		w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('a', 2), ('b', 3)")
		w.rollBack("db.t", first)
		w.after(refresh.Incremental)
		w.after(refresh.Incremental, "DELETE FROM db.t")
		w.rollBack("db.t", first)
		w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('c', 4)")

		// Expiry takes the manifest list along, but the files of what was appended to stay.
		recorded := w.Table("db.t").Current().Bookmark(t.Context())
		w.Run("INSERT INTO db.t VALUES ('d', 5)")
		middle := current()
		w.Run("DELETE FROM db.t WHERE v = 1")
		w.expire("db.t", first, recorded.SnapshotID, middle)
		require.NoError(t, os.Remove(strings.TrimPrefix(recorded.ManifestList, "file://")))
		w.Restart()
		w.after(refresh.Incremental)

		recorded = w.Table("db.t").Current().Bookmark(t.Context())
		w.rewrite(w.files("db.t"), "SELECT k, v * 2 FROM t", false)
		w.expire("db.t", recorded.SnapshotID)
		w.after(refresh.Incremental)

		recorded = w.Table("db.t").Current().Bookmark(t.Context())
		w.rewrite(w.files("db.t"), "SELECT k, v * 2 FROM t", false)
		w.expire("db.t", recorded.SnapshotID)
		require.NoError(t, os.Remove(strings.TrimPrefix(recorded.ManifestList, "file://")))
		w.Restart()
		require.Contains(t, w.after(refresh.Full), "files are gone")

		require.Contains(t, w.after(refresh.Full, "DROP TABLE db.t", "CREATE TABLE db.t AS SELECT 7 v, 'e' k"), "was replaced")
		w.after(refresh.Incremental, "INSERT INTO db.t VALUES (8, 'e')")
	})
}

func TestRefreshesQueriesAndCommitsAtOnce(t *testing.T) {
	eitherWay(t, func(t *testing.T, w *world) {
		w.withPairs("('a', 1), ('b', -1)")
		writing, done := context.WithCancel(t.Context())
		var others sync.WaitGroup
		repeat := func(sql string, check func(*querytest.Answer)) {
			others.Go(func() {
				for writing.Err() == nil {
					if answer, err := w.Try(query.Request{SQL: sql}); assert.NoError(t, err) {
						check(answer)
					}
				}
			})
		}
		for _, name := range []string{"sums", "sums", "extremes"} {
			repeat("REFRESH REFLECTION "+name, func(a *querytest.Answer) { assert.NotEqual(t, "full", a.Value("mode"), a.Value("reason")) })
		}
		// Each commit keeps the sum at zero.
		repeat("SELECT sum(v) s FROM db.t GROUP BY k IS NULL", func(a *querytest.Answer) { assert.Equal(t, "0", a.Value("s")) })
		for i := 2; i < 10; i++ {
			w.Run(fmt.Sprintf("INSERT INTO db.t VALUES ('a', %d), ('c', -%[1]d)", i))
			if i%3 == 0 {
				w.Run(fmt.Sprintf("DELETE FROM db.t WHERE abs(v) = %d", i-1))
			}
			w.Served("sums", sums)
			w.Served("extremes", extremes)
		}
		done()
		others.Wait()
	})
}

func TestTwoServersNeverCommitOneChangeTwice(t *testing.T) {
	w := newWorld(t, asLog)
	w.withPairs("('a', 1)")
	other := querytest.New(t, w.Options)
	for range 4 {
		w.Run("INSERT INTO db.t VALUES ('a', 1)")
		var both sync.WaitGroup
		for _, server := range []*querytest.World{w.World, other} {
			both.Go(func() {
				if _, err := server.Try(query.Request{SQL: "REFRESH REFLECTION sums"}); err != nil {
					assert.Equal(t, fault.Conflict, fault.CodeOf(err), err)
				}
			})
		}
		both.Wait()
		w.refresh("sums", refresh.None)
		other.Served("sums", sums)
	}
}

func TestAFailedRefreshLeavesTheLastVersion(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT 'a' k, '1' v")
	w.reflect("numbers", "SELECT k, sum(v::INT) s FROM db.t GROUP BY k")
	version := w.reflection("numbers").Version
	w.Run("INSERT INTO db.t VALUES ('b', 'not a number')")
	_, err := w.Try(query.Request{SQL: "REFRESH REFLECTION numbers"})
	require.ErrorContains(t, err, "not a number")
	require.Same(t, version, w.reflection("numbers").Version)
	require.Equal(t, [][]string{{"1"}}, w.Run("SELECT sum(v::INT) FROM db.t WHERE k = 'a'").Rows)
	require.Contains(t, w.Run("SELECT error FROM sys.refreshes WHERE error IS NOT NULL").Value("error"), "not a number")
	w.Restart()
	w.after(refresh.Incremental, "DELETE FROM db.t WHERE k = 'b'", "INSERT INTO db.t VALUES ('a', '2')")
}

func TestOtherWritersOnTheStorageTable(t *testing.T) {
	w := newWorld(t, asLog)
	w.withPairs("('a', 1), ('b', 2)")
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('a', 3)")
	storage := func(name string) string { return strings.Join(w.reflection(name).Storage[1:], ".") }

	require.NoError(t, w.Outsider.Add(t.Context(), storage("plain"), catalogtest.File{Query: "SELECT 9 v, 'z' k", FieldIDs: "{v: 1, k: 2}"}))
	w.Served("plain", w.queries["plain"])
	w.Restart()
	require.Contains(t, w.refresh("plain", refresh.Full), "another writer")

	w.compact(storage("sums"))
	w.Run("DELETE FROM db.t WHERE v = 1")
	w.refresh("sums", refresh.Full)

	// A storage table that is rolled back holds an older version, and a whole one.
	w.rollBack(storage("extremes"), w.Table(storage("extremes")).Snapshots()[0].ID)
	w.refresh("extremes", refresh.Incremental)
}

func TestLostOrDamagedFilesNeverChangeAnAnswer(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"deleted":   os.Remove,
		"cut short": func(path string) error { return os.Truncate(path, 20) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, asLog)
			w.withPairs("('a', 1), ('b', 2)")
			version := func(name string) string { return w.reflection(name).Version.Table.MetadataLocation() }
			list := w.reflection("total").Version.Table.Current().Bookmark(t.Context()).ManifestList
			for _, location := range []string{w.stored("sums").Locations()[0], version("extremes"), list} {
				require.NoError(t, damage(strings.TrimPrefix(location, "file://")))
			}
			w.Restart()
			for _, name := range []string{"sums", "extremes", "total"} {
				base := must(w.Try(query.Request{SQL: w.queries[name], NoReflections: true}))
				require.Empty(t, w.Run(`/*+ choose_reflections("`+name+`") */ `+w.queries[name]).Difference(base))
				require.Equal(t, "outdated", w.status(name))
				w.refresh(name, refresh.Full)
			}
		})
	}
}

func TestACoarseReflectionBuildsFromAFinerOne(t *testing.T) {
	w := newWorld(t, asLog)
	w.withDays()
	require.Contains(t, w.reflect("monthly", "SELECT date_trunc('month', ts) AS month, max(v) hi FROM db.t GROUP BY ALL").Value("reason"), "built from daily")

	// The finer one is behind, so it is topped up on the way.
	w.Run("DELETE FROM db.t WHERE v > 90")
	require.Contains(t, w.reflect("yearly", "SELECT year(ts) AS year, k, max(v) hi FROM db.t GROUP BY ALL").Value("reason"), "built from daily")
	w.Served("yearly", w.queries["yearly"])
	w.refresh("monthly", refresh.Incremental)
	w.Run("DROP REFLECTION daily", "INSERT INTO db.t VALUES ('1', '1971-01-01', 1)")
	w.refresh("yearly", refresh.Incremental)

	require.NoError(t, os.Remove(strings.TrimPrefix(w.stored("yearly").Locations()[0], "file://")))
	w.Restart()
	require.Equal(t, "first build", w.reflect("last", "SELECT year(ts) AS year, k, max(v) hi FROM db.t WHERE k > '0' GROUP BY ALL").Value("reason"))
}

func TestDefinitionsMustBeDeterministic(t *testing.T) {
	w := newWorld(t, asLog)
	w.withDays()
	for cause, sql := range map[string]string{
		"now":               "SELECT k FROM db.t WHERE ts > now() - INTERVAL 1 DAY",
		"current_date":      "SELECT k FROM db.t WHERE ts > current_date",
		"ago":               "SELECT k FROM db.t WHERE ts > ago(INTERVAL 1 DAY)",
		"random":            "SELECT k, sum(v * random()) FROM db.t GROUP BY k",
		"uuid":              "SELECT uuid(), k FROM db.t",
		"current_setting":   "SELECT current_setting('TimeZone'), k FROM db.t",
		"sampl":             "SELECT k FROM db.t USING SAMPLE 10%",
		"without order by":  "SELECT k, first(v) FROM db.t GROUP BY k",
		"cannot read db.t ": fmt.Sprintf("SELECT k FROM db.t AT (VERSION => %d)", w.Table("db.t").Current().ID),
	} {
		_, err := w.Try(query.Request{SQL: "CREATE REFLECTION bad AS " + sql})
		require.Error(t, err, sql)
		require.Contains(t, strings.ToLower(err.Error()), cause)
	}
	w.reflect("shouting", `SELECT K, COUNT(V) FROM "DB".T GROUP BY 1`)
	w.after(refresh.Incremental, "INSERT INTO db.T VALUES ('1', NULL, 1)")
}

func TestOnlyQueriesOnCurrentRowsUseAReflection(t *testing.T) {
	w := newWorld(t, asLog)
	w.withPairs("('a', 1)")
	old := w.Table("db.t").Current().ID
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('a', 2)")
	then := w.Run(fmt.Sprintf("SELECT sum(v) s FROM db.t AT (VERSION => %d)", old))
	require.Equal(t, "1", then.Value("s"))
	require.Empty(t, then.Reflections)
	sampled := w.Run("SELECT count(*) c FROM db.t USING SAMPLE 1 ROWS")
	require.Equal(t, "1", sampled.Value("c"))
}

func TestATopUpIsKeptForTheNextQuery(t *testing.T) {
	w := newWorld(t, asLog)
	w.withDays()
	before := w.files("db.t").Len()
	w.Run("INSERT INTO db.t VALUES ('1', NULL, 1000), ('new', NULL, 1)")
	want := w.Served("sums", sums)
	w.Served("daily", "SELECT max(v) FROM db.t WHERE ts::DATE IS NULL")
	require.NoError(t, os.Remove(strings.TrimPrefix(w.files("db.t").Locations()[before], "file://")))
	require.Empty(t, w.Run(sums).Difference(want))
}
