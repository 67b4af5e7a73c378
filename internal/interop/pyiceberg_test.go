package interop

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
	"github.com/iceblink/iceblink/internal/testenv"
)

// lakehouses each set a server up for a catalog, and return how PyIceberg reaches the same one.
var lakehouses = map[string]func(*testing.T, *server.Config) *outsider{
	"REST on S3": func(t *testing.T, cfg *server.Config) *outsider {
		c := catalog.Connection{Name: "lake", Type: "rest", URI: testenv.Need(t, "REST"), Warehouse: "s3://warehouse/", Properties: testenv.S3(t)}
		cfg.Lake.Catalogs = []catalog.Connection{c}
		return startOutsider(t, c.Properties, map[string]string{"type": "rest", "uri": c.URI, "warehouse": c.Warehouse})
	},
	"PostgreSQL on S3": func(t *testing.T, cfg *server.Config) *outsider {
		// Both programs take SQLAlchemy's spelling.
		uri := strings.Replace(testenv.Postgres(t), "postgres:", "postgresql+psycopg2:", 1)
		c := catalog.Connection{Name: "lake", Type: "sql", URI: uri, Warehouse: "s3://lake/warehouse", Properties: testenv.S3(t)}
		cfg.Lake.Catalogs = []catalog.Connection{c}
		return startOutsider(t, c.Properties, map[string]string{"type": "sql", "uri": c.URI, "warehouse": c.Warehouse})
	},
	"embedded": func(t *testing.T, cfg *server.Config) *outsider {
		return startOutsider(t, map[string]string{
			"name": catalog.Embedded, "type": "sql",
			"uri": "sqlite:///" + filepath.Join(cfg.DataDir, "catalog.db"), "warehouse": "file://" + filepath.Join(cfg.DataDir, "warehouse"),
		})
	},
}

func onEveryLakehouse(t *testing.T, writable bool, test func(*testing.T, server.Config, *outsider)) {
	for name, connect := range lakehouses {
		t.Run(name, func(t *testing.T) {
			cfg := servertest.Config(t)
			cfg.Lake.Reflections.Namespace = testenv.Unique("reflections")
			other := connect(t, &cfg)
			for i := range cfg.Lake.Catalogs {
				cfg.Lake.Catalogs[i].Writable = writable
			}
			test(t, cfg, other)
		})
	}
}

// totalsByRegion adds up PyIceberg's own reading of a table, as rows of region, count and cents.
func totalsByRegion(t *testing.T, rows []map[string]any) (totals [][]string) {
	counts, cents := map[any]int64{}, map[any]int64{}
	for _, row := range rows {
		amount, err := json.Number(strings.Replace(row["amount"].(string), ".", "", 1)).Int64()
		require.NoError(t, err)
		counts[row["region"]]++
		cents[row["region"]] += amount
	}
	for region, count := range counts {
		name, ok := region.(string)
		if !ok {
			name = "null"
		}
		totals = append(totals, []string{name, fmt.Sprint(count), fmt.Sprint(cents[region])})
	}
	return totals
}

func texts(reply *client.Reply) (rows [][]string) {
	for _, row := range reply.Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, cell.String())
		}
		rows = append(rows, cells)
	}
	return rows
}

// The main job: another engine writes, and a dashboard stays fast and current.
func TestInteropReflectionsFollowAnOutsideWriter(t *testing.T) {
	onEveryLakehouse(t, false, func(t *testing.T, cfg server.Config, other *outsider) {
		s, c := servertest.Start(t, cfg)
		table := testenv.Unique("logs") + ".events"
		other.do("create", table)
		other.do("append", table, 0, 3000)
		servertest.Rows(t, c, "CREATE REFLECTION by_day WITH (refresh = 'manual') AS "+
			"SELECT date_trunc('day', ts) AS day, region, count(*), sum(amount) FROM "+table+" GROUP BY ALL")
		requireCurrent := func() {
			t.Helper()
			want := totalsByRegion(t, other.read(table))
			panel := "SELECT /*+ choose_reflections(\"by_day\") */ region, count(*), (sum(amount) * 100)::BIGINT FROM " + table + " GROUP BY 1"
			for _, plain := range []bool{true, false} {
				reply, err := c.Query(t.Context(), client.Request{SQL: panel, NoReflections: plain})
				require.NoError(t, err)
				require.ElementsMatch(t, want, texts(reply))
				require.Equal(t, plain, len(reply.Acceleration.Reflections) == 0)
			}
		}
		requireCurrent()
		for _, change := range [][]any{{"append", table, 3000, 100}, {"delete", table, "id < 10 AND region = 'a/b'"}} {
			other.do(change...)
			requireCurrent()
			reply, err := c.Run(t.Context(), "REFRESH REFLECTION by_day")
			require.NoError(t, err)
			require.Equal(t, "incremental", reply.Text("mode"), reply.Text("reason"))
			requireCurrent()
		}

		other.do("add_column", table, "note")
		require.NoError(t, s.Close())
		_, c = servertest.Start(t, cfg)
		requireCurrent()
		require.Equal(t, [][]string{{"0", `["t","t"]`}}, servertest.Rows(t, c, "SELECT count(note), max(tags) FROM "+table))

		stored := ask[[]string](other, "tables", cfg.Lake.Reflections.Namespace)
		require.Len(t, stored, 1)
		require.GreaterOrEqual(t, len(other.read(stored[0])), 12, "a state for each day and region")
		require.Contains(t, ask[map[string]string](other, "summary", stored[0])["refresh-state"], "snapshot-id")
	})
}

func TestInteropOthersReadAndExtendOurTables(t *testing.T) {
	onEveryLakehouse(t, true, func(t *testing.T, cfg server.Config, other *outsider) {
		_, c := servertest.Start(t, cfg)
		namespace := testenv.Unique("ours")
		table := namespace + ".events"
		servertest.Rows(t, c, "CREATE SCHEMA "+namespace)
		servertest.Rows(t, c, "CREATE TABLE "+table+` PARTITIONED BY (day(ts), region) AS
			SELECT i AS id, TIMESTAMP '2024-01-01' + to_hours(i % 48) AS ts, ['eu', 'a/b', NULL][i % 3 + 1] AS region,
			       (i / 100)::DECIMAL(9, 2) AS amount, ['t'] AS tags FROM range(600) r(i)`)
		servertest.Rows(t, c, "DELETE FROM "+table+" WHERE id % 10 = 0")
		require.Len(t, other.read(table), 540)
		// PyIceberg prunes by our partition values and bounds.
		require.Len(t, other.read(table, "region = 'a/b' AND id < 100"), 30)
		require.Equal(t, []map[string]any{{"id": json.Number("25"), "ts": "2024-01-02 01:00:00", "region": "a/b", "amount": "0.25", "tags": []any{"t"}}},
			other.read(table, "ts = '2024-01-02T01:00:00' AND amount <= 0.25"))

		// Without its Rust extension, PyIceberg writes only identity partitions.
		servertest.Rows(t, c, "CREATE TABLE "+table+"_2 PARTITIONED BY (region) AS FROM "+table)
		table += "_2"
		other.do("append", table, 600, 40)
		servertest.Rows(t, c, "INSERT INTO "+table+" VALUES (-1, NULL, 'eu', 1.5, [])")
		require.Len(t, other.read(table), 581)
		require.ElementsMatch(t, totalsByRegion(t, other.read(table)),
			servertest.Rows(t, c, "SELECT region, count(*), (sum(amount) * 100)::BIGINT FROM "+table+" GROUP BY 1"))
	})
}
