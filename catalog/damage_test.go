package catalog_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/fault"
)

func (w *world) tryRows(name string) ([]string, error) {
	table, err := w.Table(w.Context(), strings.Split(name, "."), 0)
	if err != nil {
		return nil, err
	}
	files, err := table.Current().Files(w.Context())
	if err != nil {
		return nil, err
	}
	return w.tryQuery(files, files.Fields(), "FROM t")
}

// Whichever file is damaged, and however, a read fails or is right. It recovers once the file is back.
func TestDamageIsNeverAWrongAnswer(t *testing.T) {
	damages := map[string]func([]byte) []byte{
		"missing": nil,
		"empty":   func([]byte) []byte { return nil },
		"halved":  func(data []byte) []byte { return data[:len(data)/2] },
		"garbage": func(data []byte) []byte { return bytes.Repeat([]byte{0xAB}, len(data)) },
		// An Avro file's header ends with the marker that ends each block.
		"header only": func(data []byte) []byte { return data[:min(bytes.Index(data, data[len(data)-16:])+16, len(data)-9)] },
	}
	for _, version := range []string{"2", "3"} {
		w := newWorld(t)
		w.commit(w.stage("db.t", "FROM range(5) r(a)", map[string]string{"format-version": version}))
		w.outsider().add("db.t", catalogtest.Equality("SELECT 1::BIGINT a", "{a: 1}", 1))
		table, want := w.delete("db.t", "a = 2"), []string{"0", "3", "4"}
		needed := 0
		for _, path := range filesUnder(t, pathOf(table.Location())) {
			whole := must(os.ReadFile(path))
			for name, damage := range damages {
				if require.NoError(t, os.Remove(path)); damage != nil {
					require.NoError(t, os.WriteFile(path, damage(whole), 0o644))
				}
				cold := w.reopened()
				rows, err := cold.tryRows("db.t")
				require.NoError(t, os.WriteFile(path, whole, 0o644))
				if err == nil {
					require.Equal(t, want, rows, "%s is %s", path, name)
					continue
				}
				require.Contains(t, []fault.Code{fault.Corrupt, fault.Unavailable}, fault.CodeOf(err), "%s is %s: %v", path, name, err)
				if name == "missing" {
					needed++
					require.ErrorContains(t, err, filepath.Base(path))
					require.Equal(t, want, cold.rows("db.t"))
				}
			}
		}
		require.Equal(t, 8, needed, "the metadata, a list, three manifests, the data and two delete files")
	}
}

func TestSummariesAreNotTrusted(t *testing.T) {
	w := newWorld(t)
	w.create("db.t", "FROM range(3) r(a)")
	before := w.insert("db.t", "SELECT 3").Current().ID
	w.delete("db.t", "a = 0")
	w.outsider().patch("db.t", func(metadata map[string]any) {
		for _, snapshot := range metadata["snapshots"].([]any) {
			snapshot.(map[string]any)["summary"] = map[string]string{
				"operation": "append", "total-records": "0", "total-data-files": "0", "total-delete-files": "0",
			}
		}
	})
	require.Equal(t, []string{"1", "2", "3"}, w.rows("db.t"))
	require.Equal(t, []string{"0"}, w.rowsOf(w.requireDiff(w.table("db.t"), before).Removed))
}

// Java wrote added_data_files_count where the spec has added_files_count, until 1.5. Trino 434 does.
func TestOldFieldNamesAndDeletedEntries(t *testing.T) {
	w, dir, _ := withFixtures(t)
	lists := must(filepath.Glob(filepath.Join(dir, "trino", "format_v1", "metadata", "snap-*.avro")))
	require.Contains(t, string(must(os.ReadFile(lists[0]))), "added_data_files_count")

	// A commit carries the old list's manifests over, DELETED entries and all.
	want := w.rows("trino.format_v1")
	for range 10 {
		w.commit(w.table("trino.format_v1").Begin())
	}
	require.Equal(t, want, w.reopened().rows("trino.format_v1"))
}

func TestManifestsWithoutIcebergsHeader(t *testing.T) {
	w := newWorld(t)
	w.create("db.t", "FROM range(3) r(a)")
	folder := strings.TrimPrefix(w.delete("db.t", "a = 0").Location(), "file://")
	manifests := must(filepath.Glob(filepath.Join(folder, "metadata", "*-m*.avro")))
	require.Len(t, manifests, 2)
	for _, path := range manifests {
		// In Avro, a key follows its length, doubled.
		unknown := strings.NewReplacer("\x0econtent", "\x0eunknown", "\x1cformat-version", "\x1cformat-unknown")
		require.NoError(t, os.WriteFile(path, []byte(unknown.Replace(string(must(os.ReadFile(path))))), 0o644))
	}
	require.Equal(t, []string{"1", "2"}, w.reopened().rows("db.t"))
}

func TestUnsignedSnapshotIDs(t *testing.T) {
	const unsigned = "9876543210123456789"
	w := newWorld(t)
	created := w.create("db.t", "SELECT 1 a")
	path := strings.TrimPrefix(created.MetadataLocation(), "file://")
	renumbered := strings.ReplaceAll(string(must(os.ReadFile(path))), fmt.Sprint(`id":`, created.Current().ID), `id":`+unsigned)
	require.NoError(t, os.WriteFile(path, []byte(renumbered), 0o644))
	cold := w.reopened()
	require.Equal(t, []string{"1"}, cold.rows("db.t"))
	require.Same(t, cold.table("db.t").Current(), must(cold.table("db.t").AtRef(unsigned)))
}

func TestPositionDeletesThatSpellOutTheFileSystem(t *testing.T) {
	dir := t.TempDir()
	w := openWorld(t, catalog.Config{DataDir: dir, Catalogs: []catalog.Connection{{
		Name: catalog.Embedded, Type: "sql", URI: "sqlite:///" + filepath.Join(dir, "catalog.db"), Warehouse: dir, Writable: true,
	}}})
	require.NoError(t, w.CreateNamespace(t.Context(), []string{"db"}))
	before := w.create("db.t", "FROM range(3) r(a)").Current().ID
	other := must(catalogtest.OpenOutsider(dir, w.engine))
	defer other.Close()
	require.NoError(t, other.Add(t.Context(), "db.t", catalogtest.File{
		Query:    "SELECT 'hdfs://namenode:8020" + w.files("db.t").Locations()[0] + "' file_path, 1::BIGINT pos",
		FieldIDs: "{file_path: 2147483546, pos: 2147483545}", Content: iceberg.EntryContentPosDeletes,
	}))
	require.Equal(t, []string{"0", "2"}, w.rows("db.t"))
	require.Equal(t, []string{"1"}, w.rowsOf(w.requireDiff(w.table("db.t"), before).Removed))
}
