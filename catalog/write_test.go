package catalog_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

const everyType = `SELECT i::INTEGER AS "select", i * 4000000000 AS big, i % 2 = 0 AS flag,
	(i / 3)::FLOAT AS f, CASE i WHEN 1 THEN 'nan'::DOUBLE WHEN 2 THEN '-0.0'::DOUBLE ELSE i / 7 END AS d,
	(i * 1.28)::DECIMAL(9,2) AS d9, (i * 1234567.5)::DECIMAL(18,6) AS d18, (i::HUGEINT * 12345678901234567890123)::DECIMAL(38,0) AS d38,
	DATE '1970-01-01' + (i * 200)::INTEGER AS day, TIME '12:00:00.5' + to_seconds(i) AS t,
	TIMESTAMP '1970-01-01' + to_microseconds(i * 9999999999999) AS ts, TIMESTAMPTZ '1970-01-01 00:00:00+00' + to_microseconds(i) AS tz,
	CASE i WHEN 0 THEN '' WHEN 1 THEN 'NULL' WHEN 2 THEN 'a/b=%2F*' WHEN 3 THEN 'A' WHEN 4 THEN 'a' ELSE repeat('é😀', 100) || i END AS "odd ""name",
	CASE WHEN i IS NOT NULL THEN md5(i::VARCHAR)::UUID END AS u, unhex(repeat('00ff', abs(i))) AS b,
	{'year': i, 'a b': [i, NULL], 'Deep': {'z': i::VARCHAR}} AS s, [{'k': i}] AS l, MAP {'x': [i]} AS m
	FROM (SELECT * FROM range(-4, 6) UNION ALL SELECT NULL) r(i)`

func TestEveryTypeSurvivesAWrite(t *testing.T) {
	w := newWorld(t)
	table := w.create("db.t", everyType)
	require.Equal(t, w.sql(everyType), w.rows("db.t"))
	for i, field := range must(w.engine.Describe(t.Context(), everyType)) {
		field.ID = table.Current().Fields()[i].ID
		require.Equal(t, field, table.Current().Fields()[i])
	}
	for _, files := range []*catalog.FileSet{w.files("db.t"), must(table.FilesAt(t.Context(), catalog.Bookmark{SnapshotID: 0}))} {
		scan, release, err := w.engine.ScanSQL(t.Context(), files, files.Fields(), duckdb.ScanOptions{})
		require.NoError(t, err)
		require.Equal(t, must(w.engine.Describe(t.Context(), everyType)), must(w.engine.Describe(t.Context(), scan)))
		require.Equal(t, []string{fmt.Sprint(files.Rows())}, must(w.tryQuery(files, nil, "SELECT count(*) FROM t")))
		release()
	}
}

func TestMemberNamesAreQuotedAsDuckDBQuotesThem(t *testing.T) {
	w := newWorld(t)
	members := w.sql(`SELECT DISTINCT '"' || keyword_name || '": 1' FROM duckdb_keywords()`)
	value := "{" + strings.Join(members, ", ") + `, _a1: 1, "1a": 1, "é": 1}`
	described := must(w.engine.Describe(t.Context(), "SELECT "+value))[0].Type
	require.Equal(t, []string{string(described)}, w.sql("SELECT typeof("+value+")"))
	require.Equal(t, described, must(catalog.StoredType(described)))
}

func TestTypesThatIcebergLacks(t *testing.T) {
	w := newWorld(t)
	const query = `SELECT 1::TINYINT a, 65535::USMALLINT b, 4294967295::UINTEGER c, 18446744073709551615::UBIGINT d,
		99999999999999999999999999999999999999::HUGEINT e, '{"a":1}'::JSON f, 'x,)'::ENUM('x,)', 'y') g,
		TIMESTAMP_S '2020-01-01' h, [1, 2]::SMALLINT[2] i, NULL j, TIMESTAMP_NS '2020-01-01 00:00:00.123456789' k`
	table := w.create("db.t", query)
	require.Equal(t, w.sql(query), w.rows("db.t"))
	var types []plan.Type
	for _, f := range table.Current().Fields() {
		types = append(types, f.Type)
	}
	require.Equal(t, []plan.Type{"INTEGER", "INTEGER", "BIGINT", "DECIMAL(20,0)", "DECIMAL(38,0)", "VARCHAR", "VARCHAR",
		"TIMESTAMP", "INTEGER[]", "INTEGER", "TIMESTAMP_NS"}, types)
	require.Equal(t, 3, table.FormatVersion())

	for _, refused := range []plan.Type{"INTERVAL", "STRUCT(a BIT)[]", "UNION(a INTEGER)", "TIME WITH TIME ZONE"} {
		_, err := w.CreateTable(t.Context(), w.name("db.u"), []plan.Field{{Name: "wait", Type: refused}}, nil, nil)
		requireCode(t, fault.Unsupported, err, "wait")
	}
}

// iceberg-go is the judge: it must find each row in the partition that its own transform gives.
func TestPartitionValuesAreIcebergs(t *testing.T) {
	w := newWorld(t)
	other := w.outsider()
	specs := [][]string{
		{"flag", "f", "d", "t", "u", "bucket(1000, t)", "bucket(1000, u)", "hour(ts)", "hour(tz)"},
		{"day", "ts", "tz", "bucket(1000, day)", "bucket(ts, 1000)", "bucket(1000, tz)"},
	}
	for _, c := range []string{`"select"`, "big", "d9", "d18", "d38", `"odd ""name"`, "b"} {
		specs = append(specs, []string{c, "bucket(1000, " + c + ")"}, []string{"big", "truncate(3, " + c + ")"})
	}
	for _, unit := range []string{"year", "MONTH", "days"} {
		specs = append(specs, []string{"big", unit + "(day)", unit + "(ts)", unit + "(tz)"})
	}
	for i, some := range specs {
		name := fmt.Sprint("db.t", i)
		w.create(name, everyType, some...)
		require.Equal(t, w.sql(everyType), w.rows(name))
		table := other.load(name)
		spec := table.Spec()
		tasks := must(table.Scan().PlanFiles(t.Context()))
		require.Greater(t, len(tasks), 5)
		for _, task := range tasks {
			row := other.firstRow(table, task)
			for _, field := range spec.Fields() {
				var want any
				if result := field.Transform.Apply(row[field.SourceID()]); result.Valid {
					want = result.Val.Any()
				}
				got := task.File.Partition()[field.FieldID]
				if decimal, ok := got.(iceberg.DecimalLiteral); ok {
					got = iceberg.Decimal(decimal)
				}
				require.Equal(t, fmt.Sprint(want), fmt.Sprint(got), "%s of %v", field.Name, row[field.SourceID()])
			}
		}
	}
}

func TestBadDefinitionsAreRefused(t *testing.T) {
	w := newWorld(t)
	w.create("db.Taken", "SELECT 1 a")
	fields := []plan.Field{{Name: "a", Type: plan.Integer}}
	create := func(name catalog.Name, fields []plan.Field, partitionBy ...string) error {
		_, err := w.CreateTable(t.Context(), name, fields, partitionBy, nil)
		return err
	}
	requireCode(t, fault.AlreadyExists, create(w.name("DB.taken"), fields), "db.Taken")
	requireCode(t, fault.NotFound, create(w.name("nowhere.t"), fields), "nowhere")
	requireCode(t, fault.InvalidInput, create(w.name("db.a/b"), fields), "a/b")
	requireCode(t, fault.InvalidQuery, create(w.name("db.t"), append(fields, plan.Field{Name: "A", Type: plan.Date})), `"A"`)
	for _, term := range []string{"b", "day(a)", "bucket(0, a)", "bucket(a)", "shuffle(a)"} {
		requireCode(t, fault.InvalidQuery, create(w.name("db.t"), fields, term), term)
	}
	requireCode(t, fault.InvalidInput, create(w.name("db.t"), fields, "a", "a"))
	requireCode(t, fault.Unsupported, create(w.name("db.t"), []plan.Field{{Name: "a", Type: "DECIMAL(9,2)"}}, "a", "truncate(9, a)"), "decimal")
}

func filesUnder(t *testing.T, dir string) (paths []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, filepath.Join(dir, path))
		}
		return err
	}))
	return paths
}

func TestNothingShowsBeforeCommitOrAfterAbort(t *testing.T) {
	w := newWorld(t)
	txn := w.stage("db.t", "SELECT 1 a", nil)
	_, err := w.Table(t.Context(), []string{"db", "t"}, 0)
	requireCode(t, fault.NotFound, err, "db.t")
	for query, code := range map[string]fault.Code{
		"SELECT 'x'": fault.Execution, "SELECT 1, 2": fault.InvalidQuery, "SELECT error('late') FROM range(9)": fault.Execution,
	} {
		_, err = w.engine.WriteRows(t.Context(), txn, query, duckdb.WriteOptions{})
		requireCode(t, code, err)
	}
	txn.Abort()
	require.Empty(t, filesUnder(t, filepath.Join(w.config.DataDir, "warehouse")))
	require.Len(t, filesUnder(t, filepath.Join(w.config.DataDir, "cache")), 1, "only the lock")
	_, err = txn.Commit(t.Context(), nil)
	require.ErrorContains(t, err, "has ended")

	first, second := w.stage("db.t", "SELECT 1 a", nil), w.stage("db.t", "SELECT 2 a", nil)
	w.commit(first)
	_, err = second.Commit(t.Context(), nil)
	requireCode(t, fault.AlreadyExists, err)
	require.Equal(t, []string{"1"}, w.rows("db.t"))
}

func TestSortedWrites(t *testing.T) {
	w := newWorld(t)
	for i, partitionBy := range [][]string{nil, {"p"}} {
		name := fmt.Sprint("db.t", i)
		txn := w.create(name, "SELECT 0 p, 0::BIGINT k LIMIT 0", partitionBy...).Begin()
		written, err := w.engine.WriteRows(t.Context(), txn, "SELECT i % 2, hash(i) % 1000003 FROM range(300000) r(i)",
			duckdb.WriteOptions{SortBy: []string{"K desc"}, RowGroupRows: 4096})
		require.NoError(t, err)
		w.commit(txn)
		files := w.files(name)
		require.Equal(t, duckdb.Written{Rows: 300000, Bytes: files.Bytes()}, written)
		scan, release, err := w.engine.ScanSQL(t.Context(), files, files.Fields(), duckdb.ScanOptions{Positions: true})
		require.NoError(t, err)
		require.Empty(t, w.sql("FROM ("+scan+") QUALIFY k > lag(k) OVER (PARTITION BY iceblink_file ORDER BY iceblink_pos) LIMIT 1"))
		release()
	}
}

func TestReplaceTable(t *testing.T) {
	w := newWorld(t)
	old := w.create("db.t", "SELECT 1 a, 'x' b, {'m': 1} c", "b")
	for _, partitionBy := range [][]string{{"bucket(2, a)"}, nil, {"b"}} {
		const query = "SELECT 2.5::DOUBLE b, 2 a, [{'m': 1}] d"
		txn := must(w.ReplaceTable(t.Context(), old.Name(), must(w.engine.Describe(t.Context(), query)), partitionBy, map[string]string{"k": "v"}))
		table := w.commit(w.write(txn, query))
		require.Equal(t, w.sql(query), w.rows("db.t"))
		require.Equal(t, []int{5, 1}, []int{table.Current().Fields()[0].ID, table.Current().Fields()[1].ID})
		require.Equal(t, "v", table.Properties()["k"])
		require.Len(t, table.Partitioning(), len(partitionBy))
		require.Equal(t, []string{"1|x|{'m': 1}"}, w.rowsOf(must(must(table.At(old.Current().ID)).Files(t.Context()))))
		w.requireDiff(table, old.Current().ID)
	}
}

func TestDeletes(t *testing.T) {
	for _, version := range []string{"2", "3"} {
		t.Run("v"+version, func(t *testing.T) {
			w := newWorld(t)
			const all = "SELECT i, nullif(i % 3, 0) p FROM range(9000) r(i)"
			table := w.commit(w.stage("db.t", all, map[string]string{"format-version": version}, "p"))
			gone := "false"
			for _, condition := range []string{"i = 7", "p > 1 AND i < 5000", "i % 100 = 0", "p IS NULL", "i = 7", "p <> 1"} {
				before := table.Current().ID
				table = w.delete("db.t", condition)
				gone += " OR coalesce(" + condition + ", false)"
				require.Equal(t, w.sql("FROM ("+all+") WHERE NOT ("+gone+")"), w.rows("db.t"), condition)
				change := w.requireDiff(table, before)
				require.Zero(t, change.Added.Len())
				require.Len(t, w.rowsOf(change.Removed), int(change.Removed.Rows()))
			}
			require.Equal(t, "3", table.Current().Summary()["total-delete-files"], "one for each data file")
			require.Equal(t, len(w.rows("db.t")), w.outsider().count("db.t"))
			require.Equal(t, w.rows("db.t"), w.reopened().rows("db.t"), "with cold caches")
		})
	}
}
