package catalog_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/plan"
)

func BenchmarkUnchangedTable(b *testing.B) {
	w := newWorld(b)
	want, parts := w.create("db.t", "SELECT 1 a"), []string{"db", "t"}
	for b.Loop() {
		if must(w.Table(b.Context(), parts, 0)) != want {
			b.Fatal("an unchanged table is another pointer")
		}
	}
}

// BenchmarkSmallCommit is the storage side of an incremental refresh: a diff, a write and a commit.
func BenchmarkSmallCommit(b *testing.B) {
	const rows = "SELECT i, i::VARCHAR s, i / 2 d FROM range(500) r(i)"
	for _, history := range []int{20, 2000} {
		b.Run(fmt.Sprint("after ", history), func(b *testing.B) {
			w := newWorld(b)
			table := w.create("db.t", rows)
			step := func() {
				txn := w.write(table.Begin(), rows)
				txn.KeepSnapshots(10)
				before := table.Current().ID
				table = w.commit(txn)
				require.Equal(b, 1, must(table.Diff(b.Context(), catalog.Bookmark{SnapshotID: before})).Added.Len())
			}
			for range history {
				step()
			}
			for b.Loop() {
				step()
			}
		})
	}
}

func BenchmarkPruneAnHourOf10000Files(b *testing.B) {
	w := newWorld(b)
	w.create("db.t", "SELECT TIMESTAMP '2024-01-01' + to_hours(i) ts FROM range(10000) r(i)", "hour(ts)")
	files := w.files("db.t")
	hour := plan.Filter{Operands: []plan.Filter{
		w.test(files, plan.FilterGreaterEqual, "ts", "'2024-03-01 10:00'"), w.test(files, plan.FilterLess, "ts", "'2024-03-01 11:00'"),
	}}
	for b.Loop() {
		require.Equal(b, 1, files.Prune(hour).Len())
	}
}

// BenchmarkAgainstDuckDB sets a scan and a write beside plain read_parquet and COPY.
func BenchmarkAgainstDuckDB(b *testing.B) {
	const rows = "SELECT i, (hash(i) % 1000)::INTEGER k, (hash(i) % 9973) / 7 v, 'user' || hash(i) % 5000 s FROM range(10000000) r(i)"
	w := newWorld(b)
	txn := must(w.CreateTable(b.Context(), w.name("db.t"), must(w.engine.Describe(b.Context(), rows)), nil, nil))
	must(w.engine.WriteRows(b.Context(), txn, rows, duckdb.WriteOptions{}))
	files := must(w.commit(txn).Current().Files(b.Context()))
	plain := "FROM read_parquet(" + plan.QuoteText(files.Locations()[0][len("file://"):]) + ")"
	for name, query := range map[string]string{
		"group": "SELECT k, sum(v) FROM t GROUP BY k", "text": "SELECT s, count(*) FROM t GROUP BY s", "count": "SELECT count(*) FROM t",
		"point": "FROM t WHERE i = 5000000", "float": "SELECT sum(i) FROM t WHERE v > 1400", "top": "FROM t ORDER BY i DESC LIMIT 5",
	} {
		run := func(b *testing.B, scan string) {
			require.NoError(b, w.engine.Exec(b.Context(), "WITH t AS ("+scan+") "+query))
		}
		b.Run(name+"/plain", func(b *testing.B) {
			for b.Loop() {
				run(b, plain)
			}
		})
		b.Run(name+"/table", func(b *testing.B) {
			for b.Loop() {
				scan, release, err := w.engine.ScanSQL(b.Context(), files, files.Fields(), duckdb.ScanOptions{})
				require.NoError(b, err)
				run(b, scan)
				release()
			}
		})
	}
	write := func(b *testing.B, into func(*catalog.Txn) error) {
		for b.Loop() {
			txn := files.Table().Begin()
			require.NoError(b, into(txn))
			txn.Abort()
		}
	}
	b.Run("write/plain", func(b *testing.B) {
		write(b, func(txn *catalog.Txn) error {
			return w.engine.Exec(b.Context(), "COPY ("+plain+") TO '"+must(txn.StagingDir())+"/copy.parquet'")
		})
	})
	b.Run("write/table", func(b *testing.B) {
		write(b, func(txn *catalog.Txn) error {
			_, err := w.engine.WriteRows(b.Context(), txn, plain, duckdb.WriteOptions{})
			return err
		})
	})
}
