package refresh_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

// overColumns returns a raw query, one that can retract and one that cannot,
// over the columns with the given ids, by the names that they have now.
func overColumns(table *catalog.Table, ids []int) []string {
	name := table.Name().String()
	var all, counts, bounds string
	for _, id := range ids {
		field, _ := table.Current().Column(id)
		column := plan.QuoteName(field.Name)
		all, counts = all+column+", ", counts+"count("+column+"), "
		if field.Nesting == catalog.Primitive {
			bounds += "min(" + column + "), max(" + column + "), "
		}
		if precision, _, _ := field.Type.Decimal(); field.Type.IsExact() && precision < 38 {
			counts += "sum(" + column + "), "
		}
	}
	key, _ := table.Current().Column(ids[min(1, len(ids)-1)])
	grouped := plan.QuoteName(key.Name) + " FROM " + name + " GROUP BY ALL"
	return []string{"SELECT " + all + "FROM " + name, "SELECT " + counts + grouped, "SELECT " + bounds + grouped}
}

func TestReplayingOtherWritersHistories(t *testing.T) {
	dir := t.TempDir()
	fixtures := must(catalogtest.UnpackFixtures("../catalog/testdata/written-by-others.tar.gz", dir))
	w := openWorld(t, querytest.Options{
		Lake: catalog.Config{Relocate: []string{catalogtest.FixtureRoot + "=" + dir}}, Service: query.Config{RefreshLimits: asLog},
	})
	modes := map[string]int{}
	for n, fixture := range fixtures {
		if fixture.Name == "trino.orc" {
			continue
		}
		var ids []int
		for _, version := range fixture.History {
			require.NoError(t, w.Outsider.Point(t.Context(), fixture.Name, version))
			table := w.Table(fixture.Name)
			name := func(i int) string { return fmt.Sprintf("r%d_%d", n, i) }
			dropped := slices.ContainsFunc(ids, func(id int) bool { _, ok := table.Current().Column(id); return !ok })
			if dropped {
				require.Equal(t, "invalid", w.status(name(0)))
			}
			if ids == nil || dropped {
				ids = nil
				for _, field := range table.Current().Fields() {
					ids = append(ids, field.ID)
				}
				for i, sql := range overColumns(table, ids) {
					w.Run("CREATE OR REPLACE REFLECTION " + name(i) + " WITH (refresh = 'manual') AS " + sql)
				}
			}
			for i, sql := range overColumns(table, ids) {
				w.Same(`/*+ choose_reflections("` + name(i) + `") */ ` + sql)
				reply := w.Run("REFRESH REFLECTION " + name(i))
				if modes[reply.Value("mode")]++; reply.Value("mode") == "full" {
					t.Log(version, reply.Value("reason"))
				}
				w.Served(name(i), sql)
			}
		}
	}
	t.Log("refreshes:", modes)
	require.Less(t, 10*modes["full"], modes["incremental"])
}
