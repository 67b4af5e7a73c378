package catalog_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// world is a lake, with the namespace db, and an engine that can read it.
type world struct {
	testing.TB
	*catalog.Lake
	engine *duckdb.Engine
	config catalog.Config
}

func newWorld(t testing.TB) *world {
	w := openWorld(t, catalog.Config{})
	require.NoError(t, w.CreateNamespace(t.Context(), []string{"db"}))
	return w
}

func openWorld(t testing.TB, config catalog.Config) *world {
	t.Helper()
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	lake, err := catalog.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lake.Close()) })
	engine, err := duckdb.Open(duckdb.Config{AllowedDirs: lake.LocalDirs()})
	require.NoError(t, err)
	t.Cleanup(engine.Close)
	return &world{t, lake, engine, config}
}

// in returns the same world for a subtest.
func (w *world) in(t *testing.T) *world { return &world{t, w.Lake, w.engine, w.config} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func requireCode(t testing.TB, code fault.Code, err error, mentions ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, code, fault.CodeOf(err), err.Error())
	for _, text := range mentions {
		require.ErrorContains(t, err, text)
	}
}

func (w *world) name(name string) catalog.Name {
	return must(w.Resolve(w.Context(), strings.Split(name, ".")))
}

func (w *world) table(name string) *catalog.Table {
	w.Helper()
	t, err := w.Table(w.Context(), strings.Split(name, "."), 0)
	require.NoError(w, err)
	return t
}

func (w *world) files(name string) *catalog.FileSet {
	w.Helper()
	files, err := w.table(name).Current().Files(w.Context())
	require.NoError(w, err)
	return files
}

func (w *world) stage(name, query string, properties map[string]string, partitionBy ...string) *catalog.Txn {
	w.Helper()
	txn, err := w.CreateTable(w.Context(), w.name(name), must(w.engine.Describe(w.Context(), query)), partitionBy, properties)
	require.NoError(w, err)
	return w.write(txn, query)
}

func (w *world) create(name, query string, partitionBy ...string) *catalog.Table {
	w.Helper()
	return w.commit(w.stage(name, query, nil, partitionBy...))
}

func (w *world) write(txn *catalog.Txn, query string) *catalog.Txn {
	w.Helper()
	_, err := w.engine.WriteRows(w.Context(), txn, query, duckdb.WriteOptions{RowGroupRows: 2048})
	require.NoError(w, err)
	return txn
}

func (w *world) commit(txn *catalog.Txn) *catalog.Table {
	w.Helper()
	t, err := txn.Commit(w.Context(), nil)
	require.NoError(w, err)
	return t
}

func (w *world) insert(name, query string) *catalog.Table {
	w.Helper()
	return w.commit(w.write(w.table(name).Begin(), query))
}

func (w *world) deleting(name, condition string) *catalog.Txn {
	w.Helper()
	files := w.files(name)
	scan, release, err := w.engine.ScanSQL(w.Context(), files, files.Fields(), duckdb.ScanOptions{Positions: true})
	require.NoError(w, err)
	defer release()
	txn := files.Table().Begin()
	_, err = w.engine.WriteDeletes(w.Context(), txn, "FROM ("+scan+") WHERE "+condition)
	require.NoError(w, err)
	return txn
}

func (w *world) delete(name, condition string) *catalog.Table {
	w.Helper()
	return w.commit(w.deleting(name, condition))
}

// compact rewrites a table's files, with its deletes applied.
func (w *world) compact(name string) *catalog.Table {
	w.Helper()
	files := w.files(name)
	scan, release, err := w.engine.ScanSQL(w.Context(), files, files.Fields(), duckdb.ScanOptions{})
	require.NoError(w, err)
	defer release()
	txn := w.write(files.Table().Begin(), scan)
	txn.RemoveFiles(files)
	txn.Compaction()
	return w.commit(txn)
}

// tryQuery runs a query in which t is some columns of a set of files.
func (w *world) tryQuery(files *catalog.FileSet, fields []plan.Field, query string) ([]string, error) {
	scan, release, err := w.engine.ScanSQL(w.Context(), files, fields, duckdb.ScanOptions{})
	if err != nil {
		return nil, err
	}
	defer release()
	return w.trySQL(fmt.Sprintf("WITH t AS NOT MATERIALIZED (%s) %s", scan, query))
}

// trySQL returns a query's rows, sorted, each as its values joined by "|".
func (w *world) trySQL(query string) ([]string, error) {
	rows, err := w.engine.Strings(w.Context(), query)
	lines := make([]string, len(rows))
	for i, row := range rows {
		values := make([]string, len(row))
		for j, value := range row {
			if values[j] = value.String; !value.Valid {
				values[j] = "∅"
			}
		}
		lines[i] = strings.Join(values, "|")
	}
	slices.Sort(lines)
	return lines, err
}

func (w *world) sql(query string) []string {
	w.Helper()
	rows, err := w.trySQL(query)
	require.NoError(w, err)
	return rows
}

func (w *world) query(files *catalog.FileSet, query string) []string {
	w.Helper()
	rows, err := w.tryQuery(files, files.Fields(), query)
	require.NoError(w, err)
	return rows
}

func (w *world) rowsOf(files *catalog.FileSet) []string {
	w.Helper()
	return w.query(files, "FROM t")
}

func (w *world) rows(name string) []string {
	w.Helper()
	return w.rowsOf(w.files(name))
}

// requireDiff checks that the change since a snapshot leads from its rows to the current ones.
func (w *world) requireDiff(t *catalog.Table, from int64) catalog.Change {
	w.Helper()
	change, err := t.Diff(w.Context(), catalog.Bookmark{SnapshotID: from})
	require.NoError(w, err)
	count := map[string]int{}
	for _, row := range w.rowsOf(must(t.FilesAt(w.Context(), catalog.Bookmark{SnapshotID: from}))) {
		count[row]++
	}
	for _, row := range w.rowsOf(change.Removed) {
		count[row]--
		require.GreaterOrEqual(w, count[row], 0, "%s is removed, but was not in snapshot %d", row, from)
	}
	rows := w.rowsOf(change.Added)
	for row, n := range count {
		rows = append(rows, slices.Repeat([]string{row}, n)...)
	}
	slices.Sort(rows)
	require.Equal(w, w.rowsOf(must(t.Current().Files(w.Context()))), rows, "from snapshot %d", from)
	return change
}

// reopened returns the same tables through another lake, which has cached nothing.
func (w *world) reopened() *world { return openWorld(w.TB, w.config) }
