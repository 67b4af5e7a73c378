package catalog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// requireConformance takes a writable catalog through a table's whole life. Two
// lakes take turns, so that each sees the other as an outside writer.
func requireConformance(t *testing.T, connection catalog.Connection) {
	connection.Name, connection.Writable = "lake", true
	config := catalog.Config{Catalogs: []catalog.Connection{connection}}
	w, peer := openWorld(t, config), openWorld(t, config)
	namespace := fmt.Sprint("life_", time.Now().UnixNano())
	name := namespace + ".events"
	require.NoError(t, w.CreateNamespace(t.Context(), []string{namespace}))
	requireCode(t, fault.AlreadyExists, peer.CreateNamespace(t.Context(), []string{strings.ToUpper(namespace)}))

	staged := w.stage(name, "SELECT {'x': i} s, i, i % 3 p FROM range(100) r(i)", nil, "p")
	_, err := peer.Table(t.Context(), strings.Split(name, "."), 0)
	requireCode(t, fault.NotFound, err, name)
	created := w.commit(staged)
	require.Same(t, created, w.table("LAKE."+strings.ToUpper(name)))
	require.Equal(t, []catalog.Name{created.Name()}, must(peer.ListTables(t.Context(), created.Name())))
	require.Contains(t, must(peer.ListNamespaces(t.Context(), "lake")), catalog.Name{Catalog: "lake", Namespace: []string{namespace}})
	require.Equal(t, []string{"33"}, peer.query(peer.files(name).Prune(peer.test(peer.files(name), plan.FilterIn, "p", "1")), "SELECT count(s.x) FROM t"))

	appending, deleting := w.write(created.Begin(), "SELECT NULL, 100, NULL"), w.deleting(name, "i = 1")
	peer.delete(name, "i < 50")
	_, err = deleting.Commit(t.Context(), nil)
	requireCode(t, fault.Conflict, err)
	w.commit(appending)
	require.Equal(t, []string{"51|50|100"}, peer.query(peer.files(name), "SELECT count(*), min(i), max(i) FROM t"))
	change := peer.requireDiff(peer.compact(name), created.Current().ID)
	require.Equal(t, []int64{1, 50}, []int64{change.Added.Rows(), change.Removed.Rows()})

	require.Equal(t, 3, must(w.ExpireSnapshots(t.Context(), created.Name(), time.Now().Add(time.Hour))))
	require.Positive(t, must(w.RemoveOrphans(t.Context(), created.Name(), 0)).Files)
	require.Len(t, openWorld(t, config).rows(name), 51)

	const again = "SELECT 'new' note, 7::BIGINT i"
	w.commit(w.write(must(w.ReplaceTable(t.Context(), created.Name(), must(w.engine.Describe(t.Context(), again)), []string{"note"}, nil)), again))
	require.Equal(t, []string{"new|7"}, openWorld(t, config).rows(name))

	dropped := must(w.DropTable(t.Context(), created.Name()))
	_, err = peer.Table(t.Context(), strings.Split(name, "."), 0)
	requireCode(t, fault.NotFound, err, name)
	peer.create(name, "SELECT 1 a")
	must(dropped.Purge(t.Context()))
	require.Equal(t, []string{"1"}, openWorld(t, config).rows(name))
	require.NotEqual(t, created.UUID(), w.table(name).UUID())
}

func TestEveryKindOfCatalog(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) {
		requireConformance(t, catalog.Connection{Type: "sql", URI: "sqlite:///" + filepath.Join(t.TempDir(), "c.db"), Warehouse: t.TempDir()})
	})
	t.Run("Hadoop", func(t *testing.T) {
		requireConformance(t, catalog.Connection{Type: "hadoop", Warehouse: t.TempDir()})
	})
	t.Run("REST on S3", func(t *testing.T) { requireConformance(t, startRemote(t).connection()) })
	t.Run("REST on a disk that the engine may not read", func(t *testing.T) {
		requireConformance(t, catalog.Connection{Type: "rest", URI: startREST(t, t.TempDir()).URL})
	})
}

func TestAUsersCatalogTakesOnlyReflections(t *testing.T) {
	theirs := catalog.Connection{Name: "theirs", Type: "hadoop", Warehouse: t.TempDir(), Writable: true}
	owner := openWorld(t, catalog.Config{Catalogs: []catalog.Connection{theirs}})
	require.NoError(t, owner.CreateNamespace(t.Context(), []string{"db"}))
	source := owner.create("db.t", "SELECT 1 a").Name()
	before := filesUnder(t, theirs.Warehouse)

	theirs.Writable = false
	w := openWorld(t, catalog.Config{Catalogs: []catalog.Connection{theirs}})
	require.Equal(t, []string{"theirs", "iceblink"}, w.Catalogs())
	fields := []plan.Field{{Name: "a", Type: plan.Integer}}
	second := func(_ any, err error) error { return err }
	for _, err := range []error{
		w.CreateNamespace(t.Context(), []string{"more"}),
		second(w.CreateTable(t.Context(), w.name("db.u"), fields, nil, nil)),
		second(w.ReplaceTable(t.Context(), source, fields, nil, nil)),
		second(w.table("db.t").Begin().StagingDir()),
		second(w.table("db.t").Begin().Commit(t.Context(), nil)),
		second(w.DropTable(t.Context(), source)),
		second(w.table("db.t").Purge(t.Context())),
		second(w.ExpireSnapshots(t.Context(), source, time.Now())),
		second(w.Reclaim(t.Context(), source, time.Now())),
		second(w.RemoveOrphans(t.Context(), source, 0)),
	} {
		requireCode(t, fault.Forbidden, err, "not marked writable")
	}
	require.Equal(t, before, filesUnder(t, theirs.Warehouse))
	stored := w.commit(must(w.CreateTable(t.Context(), w.ReflectionName(source, "r"), fields, nil, nil)))
	require.Equal(t, "theirs.iceblink_reflections.r", stored.Name().String())

	// With reflections elsewhere, nothing at all is written there.
	w = openWorld(t, catalog.Config{Catalogs: []catalog.Connection{theirs}, Reflections: catalog.Placement{Catalog: "Iceblink", Namespace: "fast.lane"}})
	requireCode(t, fault.Forbidden, second(w.DropTable(t.Context(), stored.Name())))
	stored = w.commit(must(w.CreateTable(t.Context(), w.ReflectionName(source, "r"), fields, nil, nil)))
	require.Equal(t, "iceblink.fast.lane.r", stored.Name().String())
}

func TestAMovedDataDirectory(t *testing.T) {
	old, moved := filepath.Join(t.TempDir(), "old"), filepath.Join(t.TempDir(), "new")
	t.Run("write", func(t *testing.T) {
		w := openWorld(t, catalog.Config{DataDir: old})
		require.NoError(t, w.CreateNamespace(t.Context(), []string{"db"}))
		w.create("db.t", "FROM range(3) r(a)")
		w.delete("db.t", "a = 0")
	})
	require.NoError(t, os.Rename(old, moved))
	w := openWorld(t, catalog.Config{DataDir: moved, Relocate: []string{"file://" + old + "/=" + moved, "file://" + old + "/ware=/nowhere"}})
	w.delete("db.t", "a = 1")
	w.insert("db.t", "SELECT 3")
	require.Equal(t, []string{"2", "3"}, w.reopened().rows("db.t"))
	require.NoDirExists(t, old)
}

func TestBadConfigsAreRefused(t *testing.T) {
	one := func(c catalog.Connection) catalog.Config { return catalog.Config{Catalogs: []catalog.Connection{c}} }
	for mention, config := range map[string]catalog.Config{
		"OLD=NEW":           {Relocate: []string{"s3://a"}},
		"no catalog other":  {Reflections: catalog.Placement{Catalog: "other"}},
		"a name of its own": one(catalog.Connection{Type: "glue"}),
		`"nessie"`:          one(catalog.Connection{Name: "c", Type: "nessie"}),
		"needs a uri":       one(catalog.Connection{Name: "c", Type: "rest"}),
		"NOT_SET_ANYWHERE":  one(catalog.Connection{Name: "c", Type: "rest", URI: "${NOT_SET_ANYWHERE}"}),
	} {
		config.DataDir = t.TempDir()
		_, err := catalog.Open(t.Context(), config)
		requireCode(t, fault.InvalidInput, err, mention)
	}
}

func TestTablesThatNobodyAsksForLeaveMemory(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"db.dropped", "db.idle", "db.busy"} {
		w.create(name, "SELECT 1 i")
	}
	dropped, idle, busy := weak.Make(w.table("DB.Dropped")), weak.Make(w.table("db.idle")), w.table("db.busy")
	require.NoError(t, w.outsider().Catalog.DropTable(t.Context(), []string{"db", "dropped"}))
	w.Idle()
	require.Same(t, busy, w.table("db.busy"))
	w.create("db.new", "SELECT 2 i")
	require.Eventually(t, func() bool {
		runtime.GC()
		return dropped.Value() == nil && idle.Value() == nil
	}, time.Minute, 10*time.Millisecond)
	require.Same(t, busy, w.table("db.busy"))
	require.Equal(t, []string{"1"}, w.rows("db.idle"))
}
