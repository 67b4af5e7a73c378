package refresh_test

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/refresh"
)

func add(kind iceberg.Type, path ...string) func(*table.UpdateSchema) {
	return func(u *table.UpdateSchema) { u.AddColumn(path, kind, "", false, nil) }
}

func rename(from, to string) func(*table.UpdateSchema) {
	return func(u *table.UpdateSchema) { u.RenameColumn([]string{from}, to) }
}

func drop(name string) func(*table.UpdateSchema) {
	return func(u *table.UpdateSchema) { u.DeleteColumn([]string{name}) }
}

func widen(name string, to iceberg.Type) func(*table.UpdateSchema) {
	return func(u *table.UpdateSchema) {
		u.UpdateColumn([]string{name}, table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: to, Valid: true}})
	}
}

func TestUnusedColumnsComeAndGo(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT 'a' k, 1 v, 2 spare, {'os': 'linux'} client")
	w.reflect("sums", sums)
	w.reflect("member", "SELECT client.os, count(*) c FROM db.t GROUP BY ALL")
	w.reflect("indexed", "SELECT client['OS'] os FROM db.t")
	w.Served("member", "SELECT client['os'], count(*) FROM db.t WHERE struct_extract(client, 'Os') > '' GROUP BY ALL")
	w.reflect("whole", "SELECT k, client FROM db.t")
	w.reflect("grouped", "SELECT client, count(client) c FROM db.t WHERE client IS NOT NULL GROUP BY ALL")
	w.alter("db.t", widen("spare", iceberg.PrimitiveTypes.Int64))
	w.after(refresh.None)
	w.alter("db.t", drop("spare"))
	w.alter("db.t", add(iceberg.PrimitiveTypes.String, "spare"))
	w.alter("db.t", add(iceberg.PrimitiveTypes.String, "client", "browser"))
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('b', 2, {'os': 'mac', 'browser': 'lynx'}, 'x')")
	require.Equal(t, []string{null, "lynx"}, w.Served("whole", "SELECT client.browser b FROM db.t ORDER BY k").Column("b"))
}

func TestAStarMeansTheColumnsAtCreation(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT 'a' k, 1 v")
	w.reflect("everything", "SELECT * FROM db.t")
	w.queries["everything"] = "SELECT k, v FROM db.t"
	w.alter("db.t", add(iceberg.PrimitiveTypes.Int32, "later"))
	w.Restart()
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('b', 2, 3)")
	require.Empty(t, w.Same("SELECT * FROM db.t").Reflections)
}

func TestRenamedAndSwappedColumnsAreFollowed(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT 'a' k, 1 v, 100 other")
	w.reflect("sums", "SELECT k, sum(v) s FROM db.t GROUP BY k")
	w.alter("db.t", rename("v", "amount"))
	w.alter("db.t", rename("other", "v"))
	require.Empty(t, w.Same(w.queries["sums"]).Reflections)
	w.queries["sums"] = "SELECT k, sum(amount) s FROM db.t GROUP BY k"
	w.after(refresh.None)
	w.Restart()
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('a', 2, 200)")
}

func TestWidenedColumns(t *testing.T) {
	eitherWay(t, func(t *testing.T, w *world) {
		w.Run("CREATE TABLE db.t AS SELECT 'a' k, 1 v, 1.5::DECIMAL(4, 1) m, 0.1::FLOAT f")
		w.reflect("sums", sums)
		w.reflect("bounds", "SELECT v, min(m) lo, sum(m) s, max(f) hi FROM db.t GROUP BY v")
		w.reflect("plain", "SELECT v, m, f FROM db.t")
		w.alter("db.t", widen("v", iceberg.PrimitiveTypes.Int64))
		w.alter("db.t", widen("m", iceberg.DecimalTypeOf(20, 1)))
		w.alter("db.t", widen("f", iceberg.PrimitiveTypes.Float64))
		w.after(refresh.Incremental, "INSERT INTO db.t VALUES ('a', 5000000000, 123456789012.5, 0.1)")
		w.after(refresh.Incremental, "DELETE FROM db.t WHERE v = 1")
	})
}

// These give other values for the same rows once their argument is wider.
func TestWideningThatChangesValuesRebuilds(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT -1 v, 0.1::FLOAT f")
	w.reflect("bits", "SELECT bit_count(v) b, count(*) c FROM db.t GROUP BY ALL")
	w.reflect("text", "SELECT f::VARCHAR s FROM db.t")
	w.reflect("filtered", "SELECT count(*) c FROM db.t WHERE f = 0.1")
	w.reflect("sketch", "SELECT approx_count_distinct(v) u FROM db.t")
	w.alter("db.t", widen("v", iceberg.PrimitiveTypes.Int64))
	w.alter("db.t", widen("f", iceberg.PrimitiveTypes.Float64))
	require.Contains(t, w.after(refresh.Full), "changed from")
}

func TestDroppingAUsedColumnInvalidates(t *testing.T) {
	w := newWorld(t, asLog)
	w.withPairs("('a', 1)")
	w.Served("sums", sums)
	w.alter("db.t", drop("v"))
	w.alter("db.t", add(iceberg.PrimitiveTypes.Int32, "v"))
	answer := w.Same("SELECT sum(v) s FROM db.t")
	require.Equal(t, null, answer.Value("s"))
	require.Empty(t, answer.Reflections)
	state := w.Run("SELECT status, cause FROM sys.reflections WHERE name = 'sums'")
	require.Equal(t, "invalid", state.Value("status"))
	require.Contains(t, state.Value("cause"), `column "v"`)
	_, err := w.Try(query.Request{SQL: "REFRESH REFLECTION sums"})
	require.ErrorContains(t, err, `column "v"`)
}

func TestEditingAViewRebuildsOnlyWhatWouldChange(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT 'a' usr, 1 v", "CREATE VIEW db.staged AS SELECT usr AS name, v FROM db.t")
	w.reflect("names", "SELECT name, count(*) c FROM db.staged GROUP BY name")
	w.reflect("amounts", "SELECT sum(v) s FROM db.staged")
	w.alter("db.t", add(iceberg.PrimitiveTypes.String, "user_name"))
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES (NULL, 2, 'b')", "CREATE OR REPLACE VIEW db.staged AS SELECT coalesce(user_name, usr) AS name, v FROM db.t")

	w.Run("CREATE OR REPLACE VIEW db.staged AS SELECT coalesce(user_name, usr) AS name, v * 2 AS v FROM db.t")
	w.refresh("names", refresh.None)
	w.refresh("amounts", refresh.Full)

	// By now, rows have been taken in whose name the edit changes.
	w.alter("db.t", add(iceberg.PrimitiveTypes.String, "login"))
	w.after(refresh.Incremental, "INSERT INTO db.t VALUES (NULL, 3, NULL, 'c')")
	w.Run("CREATE OR REPLACE VIEW db.staged AS SELECT coalesce(login, user_name, usr) AS name, v * 2 AS v FROM db.t")
	w.refresh("names", refresh.Full)
	w.refresh("amounts", refresh.None)
}
