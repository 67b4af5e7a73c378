package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/plan"
)

// The model is a DuckDB table that takes the same steps, so it shares no code with the reader.
func TestRandomHistories(t *testing.T) {
	for seed, version := range []string{"2", "3"} {
		t.Run("v"+version, func(t *testing.T) {
			w := newWorld(t)
			other, random := w.outsider(), rand.New(rand.NewPCG(uint64(seed), 7))
			model := func(format string, args ...any) {
				require.NoError(t, w.engine.Exec(t.Context(), fmt.Sprintf(format, args...)))
			}
			someRows := func() string {
				return fmt.Sprintf("SELECT nullif(i %% 40, 0) k, nullif(i %% 3, 0) v FROM range(%d, 300, %d) r(i)", random.IntN(99), 2+random.IntN(5))
			}
			model("CREATE TABLE model AS SELECT 0::BIGINT k, 0::BIGINT v LIMIT 0")
			history := []int64{w.commit(w.stage("db.t", "FROM model", map[string]string{"format-version": version})).Current().ID}
			model("CREATE TABLE at_%d AS FROM model", history[0])
			for range 45 {
				switch n := random.IntN(40); random.IntN(9) {
				case 0, 1, 2:
					rows := someRows()
					w.insert("db.t", rows)
					model("INSERT INTO model %s", rows)
				case 3, 4:
					condition := fmt.Sprintf("k %% %d = %d", 2+n%7, n%2)
					w.delete("db.t", condition)
					model("DELETE FROM model WHERE %s", condition)
				case 5:
					other.add("db.t", catalogtest.Equality(fmt.Sprintf("FROM range(%d, %d) r(k)", n, n+5), "{k: 1}", 1),
						catalogtest.Equality(fmt.Sprintf("SELECT %d::BIGINT k, NULL::BIGINT v", n+3), "{k: 1, v: 2}", 1, 2))
					model("DELETE FROM model WHERE k BETWEEN %d AND %d", n, n+4)
				case 6, 7:
					w.compact("db.t")
				case 8:
					back := w.table("db.t").Current().ParentID()
					if back == 0 {
						continue
					}
					other.change("db.t", func(txn *table.Transaction) error { return txn.RollbackToSnapshot(back) })
					model("CREATE OR REPLACE TABLE model AS FROM at_%d", back)
				}
				current := w.table("db.t")
				model("CREATE TABLE IF NOT EXISTS at_%d AS FROM model", current.Current().ID)
				require.Equal(t, w.sql("FROM model"), w.rows("db.t"))
				w.requireDiff(current, history[max(0, len(history)-1-random.IntN(5))])
				w.requireDiff(current, history[random.IntN(len(history))])
				history = append(history, current.Current().ID)
			}
		})
	}
}

func TestDiffSkipsCompaction(t *testing.T) {
	w := newWorld(t)
	w.create("db.t", "FROM range(100) r(i)")
	start := w.insert("db.t", "FROM range(100, 200)").Current().ID
	require.True(t, w.requireDiff(w.compact("db.t"), start).Empty())

	// Neither a delete before a compaction nor an append after one is hidden by it.
	w.delete("db.t", "i = 5")
	w.compact("db.t")
	w.insert("db.t", "SELECT 200")
	change := w.requireDiff(w.compact("db.t"), start)
	require.Equal(t, [][]string{{"200"}, {"5"}}, [][]string{w.rowsOf(change.Added), w.rowsOf(change.Removed)})

	// A row that came, was moved and went is in neither set.
	change = w.requireDiff(w.delete("db.t", "i = 200"), start)
	require.NotContains(t, append(w.rowsOf(change.Added), w.rowsOf(change.Removed)...), "200")
}

func TestDiffOfAnAppendReadsNoOldManifest(t *testing.T) {
	w := newWorld(t)
	old := w.create("db.t", "FROM range(100) r(i)")
	manifest := must(w.outsider().load("db.t").CurrentSnapshot().Manifests(iceio.LocalFS{}))[0].FilePath()
	w.insert("db.t", "SELECT 100")
	require.NoError(t, os.Remove(pathOf(manifest)))
	cold := w.reopened()
	require.Equal(t, []string{"100"}, cold.rowsOf(must(cold.table("db.t").Diff(t.Context(), catalog.Bookmark{SnapshotID: old.Current().ID})).Added))
}

func pathOf(location string) string { return strings.TrimPrefix(location, "file://") }

func TestDiffAcrossExpiry(t *testing.T) {
	w := newWorld(t)
	first := w.create("db.t", "SELECT i, i % 2 p FROM range(10) r(i)", "p")
	middle := w.delete("db.t", "i = 2").Current().ID
	w.insert("db.t", "SELECT 10, 0")
	odd := w.files("db.t").Prune(w.test(w.files("db.t"), plan.FilterIn, "p", "1"))
	txn := w.table("db.t").Begin()
	txn.RemoveFiles(odd)
	w.commit(txn)
	require.Equal(t, 2, must(w.ExpireSnapshots(t.Context(), first.Name(), time.Now().Add(time.Hour), first.Current().ID)))

	change := w.requireDiff(w.table("db.t"), first.Current().ID)
	require.Equal(t, []string{"10|0"}, w.rowsOf(change.Added))
	require.Equal(t, []string{"1|1", "2|0", "3|1", "5|1", "7|1", "9|1"}, w.rowsOf(change.Removed))

	_, err := w.table("db.t").Diff(t.Context(), catalog.Bookmark{SnapshotID: middle})
	require.ErrorIs(t, err, catalog.ErrHistoryGone)
	_, err = w.table("db.t").FilesAt(t.Context(), catalog.Bookmark{SnapshotID: middle})
	require.ErrorIs(t, err, catalog.ErrHistoryGone)

	require.NoError(t, os.Remove(pathOf(odd.Locations()[0])))
	require.ErrorIs(t, change.Removed.Verify(t.Context()), os.ErrNotExist)
}
