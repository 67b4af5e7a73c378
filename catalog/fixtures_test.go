package catalog_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// withFixtures unpacks the tables and registers them in a lake that relocates them.
func withFixtures(t *testing.T) (w *world, dir string, all []catalogtest.Fixture) {
	dir = t.TempDir()
	all = must(catalogtest.UnpackFixtures("testdata/written-by-others.tar.gz", dir))
	w = openWorld(t, catalog.Config{Relocate: []string{catalogtest.FixtureRoot + "=" + dir}})
	other := w.outsider()
	for _, f := range all {
		other.point(f.Name, f.Metadata)
	}
	return w, dir, all
}

// expected reads rows in the fixtures' encoding, as the snapshot's types.
func (w *world) expected(s *catalog.Snapshot, path string) []string {
	var rows []string
	for line := range strings.Lines(string(must(os.ReadFile(path)))) {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		var row map[string]any
		require.NoError(w, decoder.Decode(&row))
		require.Len(w, row, len(s.Fields()))
		var values []string
		for _, f := range s.Fields() {
			require.Contains(w, row, f.Name)
			c, _ := s.Column(f.ID)
			values = append(values, literalOf(c, row[f.Name]))
		}
		rows = append(rows, "("+strings.Join(values, ", ")+")")
	}
	if len(rows) == 0 {
		return []string{}
	}
	return w.sql("VALUES " + strings.Join(rows, ", "))
}

func literalOf(c catalog.Column, value any) string {
	list := func(element catalog.Column, values any) string {
		var items []string
		for _, item := range values.([]any) {
			items = append(items, literalOf(element, item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	object, _ := value.(map[string]any)
	text := plan.QuoteText(fmt.Sprint(value))
	switch {
	case value == nil:
		text = "NULL"
	case c.Nesting == catalog.List:
		text = list(c.Members[0], value)
	case c.Nesting == catalog.Map:
		text = "MAP(" + list(c.Members[0], object["keys"]) + ", " + list(c.Members[1], object["values"]) + ")"
	case c.Nesting == catalog.Struct:
		var members []string
		for _, m := range c.Members {
			members = append(members, plan.QuoteText(m.Name)+": "+literalOf(m, object[m.Name]))
		}
		text = "{" + strings.Join(members, ", ") + "}"
	case c.Type == "BLOB":
		text = "unhex(" + text + ")"
	}
	return "CAST(" + text + " AS " + string(c.Type) + ")"
}

func TestEverySnapshotReadsAsItsWriterSays(t *testing.T) {
	w, dir, all := withFixtures(t)
	require.Len(t, all, 14)
	for _, f := range all {
		t.Run(f.Name, func(t *testing.T) {
			w := w.in(t)
			table := w.table(f.Name)
			if f.Name == "trino.orc" {
				_, err := w.tryQuery(w.files(f.Name), nil, "SELECT count(*) FROM t")
				requireCode(t, fault.Unsupported, err, f.Name, "ORC")
				return
			}
			require.Equal(t, w.expected(table.Current(), filepath.Join(dir, f.Current.Expected)), w.rows(f.Name))
			require.Len(t, table.Snapshots(), len(f.Snapshots))
			for _, want := range f.Snapshots {
				s := must(table.At(must(strconv.ParseInt(want.ID, 10, 64))))
				require.Equal(t, w.expected(s, filepath.Join(dir, want.Expected)), w.rowsOf(must(s.Files(t.Context()))), want.ID)
			}
			for name, ref := range f.Refs {
				require.Equal(t, ref.SnapshotID, fmt.Sprint(must(table.AtRef(name)).ID))
			}
		})
	}
}

func TestDiffOverOtherWritersHistories(t *testing.T) {
	w, _, all := withFixtures(t)
	other := w.outsider()
	for _, f := range slices.DeleteFunc(all, func(f catalogtest.Fixture) bool { return f.Name == "trino.orc" }) {
		t.Run(f.Name, func(t *testing.T) {
			w := w.in(t)
			require.NotEmpty(t, f.History)
			var previous int64
			for i, version := range f.History {
				other.point(f.Name, version)
				table := w.table(f.Name)
				w.requireDiff(table, previous)
				previous = table.Current().ID
				if i == len(f.History)-1 {
					for _, s := range table.Snapshots() {
						w.requireDiff(table, s.ID)
					}
				}
			}
		})
	}
}

func TestWritingAfterOtherWriters(t *testing.T) {
	w, _, all := withFixtures(t)
	for _, f := range slices.DeleteFunc(all, func(f catalogtest.Fixture) bool { return f.Name == "trino.orc" }) {
		t.Run(f.Name, func(t *testing.T) {
			w := w.in(t)
			want := w.rows(f.Name)
			w.compact(f.Name)
			require.Equal(t, want, w.rows(f.Name))
		})
	}
	// The deletes must land in the partitions of each of three specs.
	w, _, _ = withFixtures(t)
	for _, name := range []string{"trino.partition_evolution", "trino.appends_day", "trino.pos_deletes", "pyiceberg.identity_partition"} {
		want := w.query(w.files(name), "FROM t WHERE id % 2 <> 0")
		before := w.table(name).Current().ID
		w.requireDiff(w.delete(name, "id % 2 = 0"), before)
		require.Equal(t, want, w.reopened().rows(name))
	}
	_, err := w.engine.WriteDeletes(t.Context(), w.table("trino.format_v1").Begin(), "SELECT 'x' iceblink_file, 0 iceblink_pos")
	requireCode(t, fault.Unsupported, err, "version 1")
}

func TestTimeTravel(t *testing.T) {
	w, _, _ := withFixtures(t)
	table := w.table("pyiceberg.appends")
	second := table.Snapshots()[1]
	require.Same(t, second, must(table.AtTime(second.Time())))
	require.Equal(t, second.ParentID(), must(table.AtTime(second.Time().Add(-1e6))).ID)
	_, err := table.AtTime(table.Snapshots()[0].Time().Add(-1e6))
	requireCode(t, fault.NotFound, err, "pyiceberg.appends")
	_, err = table.At(12)
	requireCode(t, fault.NotFound, err, "12")
	_, err = table.AtRef("v9")
	requireCode(t, fault.NotFound, err, "v9")
}
