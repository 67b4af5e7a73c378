package catalog_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

func widen(to iceberg.Type) table.ColumnUpdate {
	return table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: to, Valid: true}}
}

func TestSchemaChangesMakeNoSnapshot(t *testing.T) {
	w := newWorld(t)
	other := w.outsider()
	first := w.create("db.t", "SELECT 1 a, 2 b, 'old' note, 0.5::FLOAT f, 1.25::DECIMAL(4,2) d, [{'x': 1, 'y': 2}] l")
	step := func(want string, apply func(*table.UpdateSchema)) {
		t.Helper()
		before := w.table("db.t")
		other.alter("db.t", apply)
		require.NotSame(t, before, w.table("db.t"))
		require.Equal(t, first.Current().ID, w.table("db.t").Current().ID)
		require.Equal(t, []string{want}, w.query(w.files("db.t"), "SELECT t FROM t"))
	}
	step("{'c': 1, 'b': 2, 'note': old, 'f': 0.5, 'd': 1.25, 'l': [{'z': 1, 'y': 2}]}", func(u *table.UpdateSchema) {
		u.RenameColumn([]string{"a"}, "c").RenameColumn([]string{"l", "element", "x"}, "z")
	})
	step("{'c': 1, 'a': 2, 'f': 0.5, 'd': 1.25, 'l': [{'z': 1}]}", func(u *table.UpdateSchema) {
		u.RenameColumn([]string{"b"}, "a").DeleteColumn([]string{"note"}).DeleteColumn([]string{"l", "element", "y"})
	})
	narrow, _ := w.table("db.t").Current().Column(6)
	step("{'b': 1, 'a': 2, 'f': 0.5, 'd': 1.25, 'l': [{'z': 1, 'y': NULL}], 'note': NULL}", func(u *table.UpdateSchema) {
		u.RenameColumn([]string{"c"}, "b").AddColumn([]string{"note"}, iceberg.StringType{}, "", false, nil)
		u.AddColumn([]string{"l", "y"}, iceberg.Int32Type{}, "", false, nil)
		u.UpdateColumn([]string{"a"}, widen(iceberg.Int64Type{})).UpdateColumn([]string{"f"}, widen(iceberg.Float64Type{}))
		u.UpdateColumn([]string{"d"}, widen(iceberg.DecimalTypeOf(30, 2)))
	})

	files := w.files("db.t")
	note := files.Fields()[5].ID
	require.False(t, files.HasValues(note), "the file is older than the column")
	lower, upper, ok := files.Range(2)
	require.True(t, ok)
	require.Equal(t, []plan.Value{{Type: plan.BigInt, Int: 2}, {Type: plan.BigInt, Int: 2}}, []plan.Value{lower, upper})
	original, _ := first.Current().Column(6)
	wide, _ := files.Table().Current().Column(6)
	require.True(t, wide.Extends(narrow))
	require.False(t, narrow.Extends(wide))
	require.False(t, wide.Extends(original))

	w.insert("db.t", "SELECT 3, 5000000000, 0.1, 123456.78, NULL, 'new'")
	require.Equal(t, []string{"1|2|0.5|1.25|[{'z': 1, 'y': NULL}]|∅", "3|5000000000|0.1|123456.78|∅|new"}, w.rows("db.t"))
	require.True(t, w.files("db.t").HasValues(note))
	require.Equal(t, first.Current().Fields(), must(w.table("db.t").At(first.Current().ID)).Fields())

	// A caller may ask for a column under its own name and type.
	asked := []plan.Field{{ID: 1, Name: "file_index", Type: plan.HugeInt}, {ID: 6, Name: "l", Type: narrow.Type}}
	require.Equal(t, []string{"HUGEINT|[{'z': 1}]"}, must(w.tryQuery(files, asked, "SELECT typeof(file_index), l FROM t")))
}

// addFields appends fields, given as JSON, to the table's only schema.
func (o *outsider) addFields(name, fields string) {
	o.patch(name, func(metadata map[string]any) {
		var more []any
		require.NoError(o, json.Unmarshal([]byte(fields), &more))
		schema := metadata["schemas"].([]any)[0].(map[string]any)
		schema["fields"], metadata["last-column-id"] = append(schema["fields"].([]any), more...), 99
	})
}

func TestDefaults(t *testing.T) {
	w := newWorld(t)
	w.commit(w.stage("db.t", "SELECT 1 id", map[string]string{"format-version": "3"}))
	w.outsider().addFields("db.t", `[
		{"id": 2, "name": "n", "required": true, "type": "long", "initial-default": 40000000000},
		{"id": 3, "name": "s", "required": false, "type": "string", "initial-default": "it's"},
		{"id": 4, "name": "d", "required": false, "type": "decimal(5,2)", "initial-default": "14.20"},
		{"id": 5, "name": "tz", "required": false, "type": "timestamptz", "initial-default": "2017-11-16T22:31:08.123456+00:00"},
		{"id": 6, "name": "b", "required": false, "type": "binary", "initial-default": "00ff41"},
		{"id": 7, "name": "ok", "required": false, "type": "boolean", "initial-default": true},
		{"id": 8, "name": "st", "required": false, "initial-default": {}, "type": {"type": "struct", "fields": [
			{"id": 9, "name": "x", "required": false, "type": "string", "initial-default": "a, 'b'"},
			{"id": 10, "name": "y", "required": false, "type": "int"}]}},
		{"id": 11, "name": "l", "required": false, "initial-default": [1, 2], "type": {"type": "list", "element-id": 12, "element-required": true, "element": "int"}},
		{"id": 13, "name": "m", "required": false, "initial-default": {"keys": ["k"], "values": [1]},
			"type": {"type": "map", "key-id": 14, "key": "string", "value-id": 15, "value-required": true, "value": "int"}}]`)
	old := w.sql(`SELECT 1, 40000000000, 'it''s', 14.20, TIMESTAMPTZ '2017-11-16 22:31:08.123456+00', '\x00\xFFA'::BLOB, true,
		{'x': 'a, ''b''', 'y': NULL}, [1, 2], MAP {'k': 1}`)
	require.Equal(t, old, w.rows("db.t"))
	require.True(t, w.files("db.t").HasValues(3))

	w.insert("db.t", "SELECT 2, 7, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL")
	require.Equal(t, append(old, "2|7|∅|∅|∅|∅|∅|∅|∅|∅"), w.rows("db.t"))
	require.Equal(t, []string{"1"}, w.query(w.files("db.t"), "SELECT id FROM t WHERE n = 40000000000 AND s IS NOT NULL"))

	txn := w.table("db.t").Begin()
	defer txn.Abort()
	for column, row := range map[string]string{
		"column n": "NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL",
		"column l": "7, NULL, NULL, NULL, NULL, NULL, NULL, [1, NULL], NULL",
		"column m": "7, NULL, NULL, NULL, NULL, NULL, NULL, NULL, MAP {'a': NULL}",
	} {
		_, err := w.engine.WriteRows(t.Context(), txn, "SELECT 3, "+row, duckdb.WriteOptions{})
		requireCode(t, fault.Execution, err, column, "requires a value")
	}

	w.outsider().addFields("db.t", `[{"id": 20, "name": "huge", "required": false, "type": "long", "initial-default": 9007199254740993}]`)
	_, err := w.tryQuery(w.files("db.t"), w.files("db.t").Fields(), "FROM t")
	requireCode(t, fault.Unsupported, err, "huge")
}

func TestFilesFromHive(t *testing.T) {
	w := newWorld(t)
	other := w.outsider()
	w.create("db.t", "SELECT 1 id, [{'a': 1}] l, 'native' region, DATE '2020-01-01' AS day, 1.50::DECIMAL(5,2) price", "region", "day", "price")
	in := func(region any, query string) catalogtest.File {
		price := iceberg.Decimal{Val: decimal128.FromI64(-5), Scale: 2}
		return catalogtest.File{Query: query, Partition: map[int]any{1000: region, 1001: iceberg.Date(-1), 1002: price}}
	}
	// They have no field ids, and no partition columns.
	other.add("db.t", in("eu", "SELECT 2 AS id, [{'a': 2}] l"), in(nil, "SELECT [{'first': 3}] l, 3 AS key"), in("us", "SELECT 4 AS id"))
	_, err := w.tryQuery(w.files("db.t"), w.files("db.t").Fields(), "FROM t")
	requireCode(t, fault.Unsupported, err, "db.t", "no field ids")

	other.change("db.t", func(txn *table.Transaction) error {
		return txn.SetProperties(iceberg.Properties{"schema.name-mapping.default": `[{"field-id": 1, "names": ["id", "key"]},
			{"field-id": 2, "names": ["l"], "fields": [{"field-id": 3, "names": ["element"], "fields": [{"field-id": 4, "names": ["a", "first"]}]}]}]`})
	})
	require.Equal(t, []string{
		"1|[{'a': 1}]|native|2020-01-01|1.50", "2|[{'a': 2}]|eu|1969-12-31|-0.05", "3|[{'a': 3}]|∅|1969-12-31|-0.05", "4|∅|us|1969-12-31|-0.05",
	}, w.rows("db.t"))

	// With ids, but still without the partition columns.
	withIDs := func(f catalogtest.File) catalogtest.File {
		f.FieldIDs = "{id: 1}"
		return f
	}
	other.add("db.t", withIDs(in("eu", "SELECT 5 id")), withIDs(in("it's", "SELECT 6 id")), withIDs(in(nil, "SELECT 7 id")))
	require.Equal(t, []string{"2|eu", "5|eu", "6|it's"}, w.query(w.files("db.t"), "SELECT id, region FROM t WHERE region < 'j'"))
}

func TestOddPaths(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's [a] dir?*%41#", "year=1999")
	w := openWorld(t, catalog.Config{DataDir: dir})
	require.NoError(t, w.CreateNamespace(t.Context(), []string{"é space"}))
	w.create("é space.a*b", "SELECT i AS year FROM range(200) r(i)")
	w.delete("é space.a*b", "year % 2 = 1")
	require.Equal(t, []string{"100|198"}, w.query(w.files("É SPACE.A*B"), "SELECT count(*), max(year) FROM t"))
	require.FileExists(t, filepath.Join(dir, "catalog.db"))
}
