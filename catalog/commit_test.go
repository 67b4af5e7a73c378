package catalog_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
	"weak"

	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

func TestTableIsCurrentAndStable(t *testing.T) {
	w := newWorld(t)
	created := w.create("db.Events", "SELECT 1 a")
	for _, spelling := range []string{"db.Events", "DB.EVENTS", "Iceblink.db.events"} {
		require.Same(t, created, w.table(spelling))
	}
	require.Equal(t, "iceblink.db.Events", created.Name().String())

	w.outsider().add("db.Events", catalogtest.File{Query: "SELECT 2 a", FieldIDs: "{a: 1}"})
	require.Same(t, created, must(w.Table(t.Context(), []string{"db", "Events"}, time.Hour)), "staleness was asked for")
	require.Equal(t, []string{"1", "2"}, w.rows("db.events"))

	// Dropped and made again from outside, in another case.
	second := w.reopened()
	must(second.DropTable(t.Context(), created.Name()))
	_, err := w.Table(t.Context(), []string{"db", "Events"}, 0)
	requireCode(t, fault.NotFound, err, "db.Events")
	second.create("db.events", "SELECT 3 a")
	require.Equal(t, []string{"3"}, w.rows("DB.EVENTS"))
	require.NotEqual(t, created.UUID(), w.table("db.Events").UUID())
	_, err = w.write(created.Begin(), "SELECT 4").Commit(t.Context(), nil)
	require.Error(t, err)
	require.Equal(t, []string{"3"}, w.rows("db.events"))
}

func TestNames(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, w.CreateNamespace(t.Context(), []string{"iceblink", "Sales", "EU", "Raw"}))
	requireCode(t, fault.AlreadyExists, w.CreateNamespace(t.Context(), []string{"sales", "eu"}), "Sales.EU")
	requireCode(t, fault.InvalidInput, w.CreateNamespace(t.Context(), []string{".."}))
	require.Equal(t, "iceblink.Sales.EU.New", w.name("sales.eu.New").String())
	w.create("sales.eu.raw.orders", "SELECT 1 a")
	require.Equal(t, []string{"1"}, w.rows("iceblink.SALES.eu.raw.Orders"))

	namespaces := must(w.ListNamespaces(t.Context(), catalog.Embedded))
	require.Equal(t, "[iceblink.Sales iceblink.Sales.EU iceblink.Sales.EU.Raw iceblink.db]", fmt.Sprint(namespaces))
	require.Equal(t, "[iceblink.Sales.EU.Raw.orders]", fmt.Sprint(must(w.ListTables(t.Context(), namespaces[2]))))
	require.Empty(t, must(w.ListTables(t.Context(), w.ReflectionName(namespaces[0], ""))))

	// Another program may make names that differ only in case.
	w.outsider().point("db.ab", w.create("db.AB", "SELECT 1 a").MetadataLocation())
	require.Equal(t, "ab", w.table("db.ab").Name().Table)
	_, err := w.Table(t.Context(), []string{"db", "Ab"}, 0)
	requireCode(t, fault.InvalidQuery, err, "spell it exactly")
	_, err = w.Table(t.Context(), []string{"orders"}, 0)
	requireCode(t, fault.NotFound, err, "namespace.table")
}

func TestConcurrentAppendsAllLand(t *testing.T) {
	w := newWorld(t)
	base := w.create("db.t", "SELECT 0 writer, 0 n LIMIT 0")
	lakes := []*world{w, w.reopened(), w.reopened()}
	var writers sync.WaitGroup
	errs := make([]error, 6)
	for writer := range errs {
		in := lakes[writer%len(lakes)]
		stale := in.table("db.t")
		writers.Go(func() {
			for n := 0; n < 5 && errs[writer] == nil; n++ {
				txn := stale.Begin()
				if _, errs[writer] = in.engine.WriteRows(t.Context(), txn, fmt.Sprintf("SELECT %d, %d", writer, n), duckdb.WriteOptions{}); errs[writer] == nil {
					_, errs[writer] = txn.Commit(t.Context(), nil)
				}
			}
		})
	}
	writers.Wait()
	require.Equal(t, make([]error, 6), errs)
	require.Equal(t, w.sql("FROM range(6) a, range(5) b"), w.rows("db.t"))
	require.Equal(t, 30, w.outsider().count("db.t"))
	require.Equal(t, "30", w.table("db.t").Current().Summary()["total-records"])
	require.Zero(t, must(w.RemoveOrphans(t.Context(), base.Name(), 0)).Files, "lost attempts clean up after themselves")
}

func TestOnlyPlainAppendsSurviveAConflict(t *testing.T) {
	w := newWorld(t)
	base := w.create("db.t", "FROM (VALUES (1), (2), (NULL)) v(a)")
	appending, exclusive, overwriting, removing := w.write(base.Begin(), "SELECT 3"), base.Begin(), base.Begin(), base.Begin()
	deleting := w.deleting("db.t", "a <> 1")
	exclusive.Exclusive()
	overwriting.RemoveAll()
	removing.RemoveFiles(w.files("db.t"))

	// The append goes after these, so the equality delete does not reach it.
	w.outsider().add("db.t", catalogtest.File{Query: "SELECT 9 a", FieldIDs: "{a: 1}"}, catalogtest.Equality("SELECT 3 a", "{a: 1}", 1))
	for _, txn := range []*catalog.Txn{exclusive, overwriting, removing, deleting} {
		_, err := txn.Commit(t.Context(), nil)
		requireCode(t, fault.Conflict, err, "db.t")
	}
	w.commit(appending)
	require.Equal(t, []string{"1", "2", "3", "9", "∅"}, w.rows("db.t"))
	w.delete("db.t", "a <> 1")
	require.Equal(t, []string{"1", "∅"}, w.rows("db.t"))

	// Rows written for a column that has since been replaced would read as NULL.
	late := w.write(w.table("db.t").Begin(), "SELECT 4")
	w.commit(must(w.ReplaceTable(t.Context(), base.Name(), []plan.Field{{Name: "a", Type: plan.Varchar}}, nil, nil)))
	_, err := late.Commit(t.Context(), nil)
	requireCode(t, fault.Conflict, err, "definition")
}

func TestOneSnapshotHoldsRowsDeletesAndRemovals(t *testing.T) {
	w := newWorld(t)
	w.create("db.t", "SELECT 1 a")
	first := w.files("db.t")
	before := w.insert("db.t", "VALUES (2), (3)")
	txn := w.write(w.deleting("db.t", "a IN (1, 2)"), "SELECT 4")
	txn.RemoveFiles(first)
	after := must(txn.Commit(t.Context(), map[string]string{"watermark": "7"})).Current()
	require.Equal(t, []string{"3", "4"}, w.rows("db.t"))
	require.Equal(t, before.Current().ID, after.ParentID())
	require.Equal(t, "overwrite", after.Operation())
	require.Subset(t, after.Summary(), map[string]string{"watermark": "7", "total-data-files": "2", "total-delete-files": "1", "deleted-records": "1"})
	require.Equal(t, 2, w.outsider().count("db.t"))

	empty := must(after.Table.Begin().Commit(t.Context(), map[string]string{"watermark": "8"}))
	require.Equal(t, "8", empty.Current().Summary()["watermark"])
	require.True(t, must(empty.Diff(t.Context(), catalog.Bookmark{SnapshotID: after.ID})).Empty())

	again := empty.Begin()
	again.RemoveFiles(first)
	_, err := again.Commit(t.Context(), nil)
	requireCode(t, fault.Conflict, err, "no longer in the table")
}

func TestLongHistoriesStaySmall(t *testing.T) {
	w := newWorld(t)
	current := w.create("db.t", "SELECT 0 a")
	for i := 1; i < 100; i++ {
		txn := current.Begin()
		if i%10 == 0 {
			txn.Abort()
			txn = w.deleting("db.t", fmt.Sprint("a = ", i-5))
		}
		txn.KeepSnapshots(3)
		current = w.commit(w.write(txn, fmt.Sprint("SELECT ", i)))
	}
	require.Len(t, current.Snapshots(), 3)
	require.Less(t, len(must(w.outsider().load("db.t").CurrentSnapshot().Manifests(iceio.LocalFS{}))), 16)
	require.Len(t, must(filepath.Glob(pathOf(current.Location())+"/metadata/*.metadata.json")), 21)

	require.Greater(t, must(w.RemoveOrphans(t.Context(), current.Name(), 0)).Files, int64(150))
	require.Equal(t, w.sql("FROM range(100) r(a) WHERE a % 10 <> 5 OR a = 95"), w.reopened().rows("db.t"))
	require.Equal(t, 91, w.outsider().count("db.t"))
}

func TestCleanUpSparesWhatIsInUse(t *testing.T) {
	w := newWorld(t)
	other := w.outsider()
	name := w.create("db.t", "SELECT 1 a").Name()
	old := w.files("db.t")
	scan, release, err := w.engine.ScanSQL(t.Context(), old, old.Fields(), duckdb.ScanOptions{})
	require.NoError(t, err)
	tagged := w.compact("db.t").Current().ID
	_, _, err = other.Catalog.CommitTable(t.Context(), []string{"db", "t"}, nil,
		[]table.Update{table.NewSetSnapshotRefUpdate("v1", tagged, table.TagRef, 0, 0, 0)})
	require.NoError(t, err)
	w.compact("db.t")
	open := w.write(w.table("db.t").Begin(), "SELECT 2")
	foreign := must(other.Write(t.Context(), "db.t", catalogtest.File{Query: "SELECT 3 a"})).FilePath()
	require.Equal(t, 1, must(w.ExpireSnapshots(t.Context(), name, time.Now().Add(time.Hour))))

	require.Zero(t, must(w.RemoveOrphans(t.Context(), name, time.Hour)).Files)
	require.EqualValues(t, 2, must(w.RemoveOrphans(t.Context(), name, 0)).Files, "the first snapshot's list and manifest")
	require.Equal(t, []string{"1"}, w.sql(scan))
	release()
	require.Equal(t, catalog.Removed{Files: 1, Bytes: old.Bytes()}, must(w.RemoveOrphans(t.Context(), name, 0)))
	require.FileExists(t, pathOf(foreign))
	require.Equal(t, []string{"1"}, w.rowsOf(must(must(w.commit(open).AtRef("v1")).Files(t.Context()))))
	require.Equal(t, []string{"1", "2"}, w.rows("db.t"))
}

func TestDropThenPurge(t *testing.T) {
	w := newWorld(t)
	live := w.create("db.t", "SELECT 1 a")
	_, err := live.Purge(t.Context())
	requireCode(t, fault.Conflict, err, "in use")

	files := w.files("db.t")
	scan, release, err := w.engine.ScanSQL(t.Context(), files, files.Fields(), duckdb.ScanOptions{})
	require.NoError(t, err)
	dropped := must(w.DropTable(t.Context(), live.Name()))
	_, err = w.DropTable(t.Context(), live.Name())
	requireCode(t, fault.NotFound, err, "db.t")
	w.create("db.t", "SELECT 2 a")
	_, err = dropped.Purge(t.Context())
	requireCode(t, fault.Conflict, err, "in use")
	require.Equal(t, []string{"1"}, w.sql(scan))

	release()
	require.EqualValues(t, 4, must(dropped.Purge(t.Context())).Files)
	require.NoDirExists(t, pathOf(dropped.Location()))
	require.Equal(t, []string{"2"}, w.rows("db.t"))
}

func TestPurgeSparesATableThatHasASecondName(t *testing.T) {
	w := newWorld(t)
	w.outsider().point("db.alias", w.create("db.t", "SELECT 1 a").MetadataLocation())
	require.Zero(t, must(must(w.DropTable(t.Context(), w.name("db.alias"))).Purge(t.Context())))
	require.Zero(t, must(w.RemoveLeftovers(t.Context(), 0)))
	require.Equal(t, []string{"1"}, w.reopened().rows("db.t"))
}

func TestAVersionDoesNotHoldOnToEarlierOnes(t *testing.T) {
	w := newWorld(t)
	first := weak.Make(w.create("db.t", "SELECT 1 a"))
	w.insert("db.t", "SELECT 2")
	w.insert("db.t", "SELECT 3")
	runtime.GC()
	runtime.GC()
	require.True(t, first.Value() == nil)
}
