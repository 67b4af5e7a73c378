package catalog_test

import (
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
)

func TestEqualityDeletes(t *testing.T) {
	w := newWorld(t)
	other := w.outsider()
	history := []int64{w.create("db.t", "FROM (VALUES (1, 'a', 10), (2, NULL, 20), (NULL, 'c', 30), (NULL, NULL, 40), (5, 'e', 50), (6, 'e', 60)) v(id, name, n)").Current().ID}
	expect := func(want ...string) {
		t.Helper()
		files := w.files("db.t")
		onlyN := files.Fields()[len(files.Fields())-1:]
		require.Equal(t, want, must(w.tryQuery(files, onlyN, "FROM t")), "with no key column selected")
		require.Equal(t, []string{fmt.Sprint(len(want))}, must(w.tryQuery(files, nil, "SELECT count(*) FROM t")))
		for _, from := range history {
			w.requireDiff(files.Table(), from)
		}
		history = append(history, files.Table().Current().ID)
	}

	// NULL matches NULL, and every key must match. The file has its keys in another order.
	other.add("db.t", catalogtest.Equality("FROM (VALUES ('c', NULL), (NULL, 1)) v(x, y)", "{x: 2, y: 1}", 2, 1))
	expect("10", "20", "40", "50", "60")

	// An upsert: the deletes spare rows with their own sequence number.
	other.add("db.t", catalogtest.Equality("SELECT 1 id", "{id: 1}", 1), catalogtest.File{Query: "SELECT 1 a, 'e' b, 11 c", FieldIDs: "{a: 1, b: 2, c: 3}"})
	expect("11", "20", "40", "50", "60")

	// Several files and kinds of delete in one step, some hitting the same row. One has a column that is no key.
	w.delete("db.t", "n = 50")
	other.add("db.t", catalogtest.Equality("SELECT NULL::VARCHAR x, 999 y", "{x: 2, y: 3}", 2), catalogtest.Equality("FROM (VALUES (2), (5)) v(id)", "{id: 1}", 1))
	expect("11", "60")

	// Later rows with deleted keys stay.
	w.insert("db.t", "VALUES (2, NULL, 21), (7, 'g', 70)")
	expect("11", "21", "60", "70")

	// The key column is dropped, and another takes its name.
	other.add("db.t", catalogtest.Equality("SELECT 'g' x", "{x: 2}", 2))
	other.alter("db.t", func(u *table.UpdateSchema) { u.DeleteColumn([]string{"name"}) })
	other.alter("db.t", func(u *table.UpdateSchema) {
		u.AddColumn([]string{"name"}, iceberg.StringType{}, "", false, nil).MoveFirst([]string{"name"})
		u.UpdateColumn([]string{"id"}, table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: iceberg.Int64Type{}, Valid: true}})
	})
	expect("11", "21", "60")

	other.change("db.t", func(txn *table.Transaction) error { return txn.RollbackToSnapshot(history[1]) })
	expect("10", "20", "40", "50", "60")
}

func TestEqualityDeletesOnAMemberOfAStruct(t *testing.T) {
	w := newWorld(t)
	other := w.outsider()
	w.create("db.t", "SELECT {'id': i, 'v': i * 10} s FROM range(3) r(i)")
	other.add("db.t", catalogtest.Equality("SELECT {'id': 1} s", "{s: {__duckdb_field_id: 1, id: 2}}", 2))
	require.Equal(t, []string{"{'id': 0, 'v': 0}", "{'id': 2, 'v': 20}"}, w.rows("db.t"))
	other.alter("db.t", func(u *table.UpdateSchema) { u.DeleteColumn([]string{"s", "id"}) })
	require.Equal(t, []string{"{'v': 0}", "{'v': 20}"}, w.rows("db.t"))
	require.Equal(t, []string{"2"}, must(w.tryQuery(w.files("db.t"), nil, "SELECT count(*) FROM t")))
}

func TestEqualityDeletesKeepToTheirPartition(t *testing.T) {
	w := newWorld(t)
	other := w.outsider()
	first := w.create("db.t", "FROM (VALUES (0), (1), (NULL)) a(p), range(3) b(k)", "p").Current().ID
	in := func(partition any, f catalogtest.File) catalogtest.File {
		f.Partition = map[int]any{1000: partition}
		return f
	}
	other.add("db.t", in(int32(0), catalogtest.Equality("SELECT 0 k", "{k: 2}", 2)), in(nil, catalogtest.Equality("SELECT 1 k", "{k: 2}", 2)))
	require.Equal(t, []string{"0|1", "0|2", "1|0", "1|1", "1|2", "∅|0", "∅|2"}, w.rows("db.t"))

	// Under a spec with no fields, they apply everywhere.
	other.change("db.t", func(txn *table.Transaction) error { return txn.UpdateSpec(true).RemoveField("p").Commit() })
	global := catalogtest.Equality("SELECT 2 k", "{k: 2}", 2)
	global.Spec = 1
	other.add("db.t", global)
	require.Equal(t, []string{"0|1", "1|0", "1|1", "∅|0"}, w.rows("db.t"))
	w.requireDiff(w.table("db.t"), first)
}

func TestManyEqualityDeletesTouchOnlyFilesInTheirBounds(t *testing.T) {
	w := newWorld(t)
	w.create("db.t", "FROM range(0, 60000) r(id)")
	w.insert("db.t", "FROM range(60000, 120000)")
	before := w.insert("db.t", "FROM range(120000, 180000)").Current().ID
	deletes := catalogtest.Equality("FROM range(60000, 120000, 2) r(id)", "{id: 1}", 1)
	deletes.Bounds = map[int][2]int64{1: {60000, 119998}}
	w.outsider().add("db.t", deletes)

	require.Equal(t, []string{"150000|0"}, w.query(w.files("db.t"), "SELECT count(*), count_if(id BETWEEN 60000 AND 119999 AND id % 2 = 0) FROM t"))
	change := must(w.table("db.t").Diff(t.Context(), catalog.Bookmark{SnapshotID: before}))
	require.Equal(t, []int{0, 1}, []int{change.Added.Len(), change.Removed.Len()})
	require.Equal(t, []string{"30000|60000|119998"}, w.query(change.Removed, "SELECT count(*), min(id), max(id) FROM t"))
}

func TestPositionDeletesWhenRowGroupsAreSkipped(t *testing.T) {
	w := newWorld(t)
	const all = "SELECT i, CASE WHEN i % 10000 NOT BETWEEN 4096 AND 6500 THEN i END n FROM range(30000) r(i)"
	w.create("db.t", all+" WHERE i < 10000")
	w.insert("db.t", all+" WHERE i BETWEEN 10000 AND 19999")
	w.insert("db.t", all+" WHERE i >= 20000")
	files := w.files("db.t").Locations()
	// One delete file for two data files, as Flink and older Spark write them.
	w.outsider().add("db.t", catalogtest.File{
		Query:   fmt.Sprintf("FROM (VALUES ('%s'), ('%s'), ('elsewhere')) v(file_path), range(0, 10010, 7) r(pos) ORDER BY ALL", files[0], files[2]),
		Content: iceberg.EntryContentPosDeletes, FieldIDs: "{file_path: 2147483546, pos: 2147483545}",
	})
	w.delete("db.t", "i BETWEEN 8000 AND 18500")
	model := "FROM (" + all + ") WHERE NOT (i % 10000 % 7 = 0 AND i // 10000 <> 1) AND i NOT BETWEEN 8000 AND 18500"
	for _, filter := range []string{"true", "i BETWEEN 6200 AND 6300", "n IS NULL", "n > 28000", "i IN (7, 8, 19000, 27000, 27001)",
		"i IN (SELECT * FROM range(26000, 26100))"} {
		require.Equal(t, w.sql(model+" AND "+filter), w.query(w.files("db.t"), "FROM t WHERE "+filter), filter)
	}
}
