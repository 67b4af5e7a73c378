package rest_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

const cached = "acceleration.cached"

func TestCachedAnswersFollowEveryChange(t *testing.T) {
	cfg := servertest.Config(t)
	admin := startWith(t, cfg)
	admin.run("CREATE SCHEMA s", "CREATE TABLE s.t AS SELECT 1 AS a, 2 AS b", "CREATE VIEW s.v AS SELECT a FROM s.t", "CREATE VIEW s.w AS FROM s.v")
	outsider, err := catalogtest.OpenOutsider(cfg.DataDir, nil)
	require.NoError(t, err)
	defer outsider.Close()
	rename := func(from, to string) {
		require.NoError(t, outsider.Alter(t.Context(), "s.t", func(u *table.UpdateSchema) { u.RenameColumn([]string{from}, to) }))
	}
	changes := []func(n int){
		func(n int) { admin.run(fmt.Sprintf("INSERT INTO s.t VALUES (%d, %d)", n, -n)) },
		func(int) { admin.run("DELETE FROM s.t WHERE a = (SELECT max(a) FROM s.t)") },
		func(n int) { admin.run(fmt.Sprintf("CREATE OR REPLACE VIEW s.v AS SELECT a + %d AS a FROM s.t", n)) },
		func(n int) { admin.run("DROP TABLE s.t", fmt.Sprintf("CREATE TABLE s.t AS SELECT %d AS a, 0 AS b", n)) },
		func(int) { rename("a", "c"); rename("b", "a"); rename("c", "b") },
		func(int) {
			if loaded, err := outsider.Load(t.Context(), "s.t"); assert.NoError(t, err) && loaded.CurrentSnapshot().ParentSnapshotID != nil {
				require.NoError(t, outsider.RollBack(t.Context(), "s.t", *loaded.CurrentSnapshot().ParentSnapshotID))
			}
		},
	}
	random := rand.New(rand.NewPCG(7, 7))
	for step := range 24 {
		if step < len(changes) {
			changes[step](step)
		} else {
			changes[random.IntN(len(changes))](step)
		}
		for _, sql := range []string{"FROM s.t ORDER BY ALL", "SELECT sum(a) FROM s.w"} {
			want := admin.ok("POST /query", object{"sql": sql, "cache": false}).has(cached, "false")
			admin.run(sql).has("rows", want.text("rows"), "columns", want.text("columns"))
			admin.run(sql).has("rows", want.text("rows"), "columns", want.text("columns"), cached, "true")
		}
	}
}

func TestWhatTheCacheTellsApartAndLeavesOut(t *testing.T) {
	admin := start(t, func(cfg *server.Config) { cfg.Limits.CacheSize = 4 << 20 })
	admin.createEvents()
	twice := func(request object, second string) answer {
		t.Helper()
		admin.ok("POST /query", request).has(cached, "false")
		return admin.ok("POST /query", request).has(cached, second)
	}
	const day = "SELECT min(ts::DATE) FROM logs.events WHERE country = ?"
	twice(object{"sql": day, "params": []any{"DE"}}, "true").has("rows", "[[2024-01-01]]")
	twice(object{"sql": day, "params": []any{"de"}}, "true").has("rows", "[[<nil>]]")
	twice(object{"sql": day, "params": []any{"DE"}, "time_zone": "Asia/Tokyo"}, "true").has("rows", "[[2024-01-02]]")

	twice(object{"sql": byCountry}, "true").has("acceleration.reflections", "[]")
	admin.run(createByCountry, "CREATE VIEW logs.recent AS SELECT count(*) FROM logs.events WHERE ts > now()")
	twice(object{"sql": byCountry}, "true").has("acceleration.reflections", "[by_country]")
	twice(object{"sql": byCountry, "reflections": false}, "true").has("acceleration.reflections", "[]")

	for _, sql := range []string{
		"SELECT random()", "SELECT uuid()", "SELECT current_date", "SELECT ago(INTERVAL 1 DAY)", "FROM logs.recent", "SELECT age(TIMESTAMP '2020-01-01')",
		"SELECT person FROM logs.events USING SAMPLE 1", "SELECT count(*) FROM sys.queries", "SHOW TABLES", "EXPLAIN " + byCountry,
		"SELECT count(*) FROM logs.events AT (TIMESTAMP => now())",
	} {
		twice(object{"sql": sql}, "false")
	}
	// One answer may take a sixteenth of the cache.
	twice(object{"sql": "FROM range(20000)"}, "true")
	twice(object{"sql": "FROM range(40000)"}, "false")
	// Part of an answer must not stand for the whole.
	admin.ok("POST /query", object{"sql": "FROM range(5000)", "max_rows": 1})
	assert.Len(t, admin.run("FROM range(5000)").at("rows"), 5000)

	// Nor may the answer of a reflection that was allowed to be behind.
	admin.run("INSERT INTO logs.events VALUES (1, 'DE', '2024-01-02')")
	admin.ok("POST /query", object{"sql": byCountry, "max_staleness": "1h"}).has("rows.0.1", "25000")
	admin.run(byCountry).has("rows.0.1", "25001")

	// These add up to three times the cache.
	hits := 0
	for n := range 120 {
		if admin.run(fmt.Sprintf("SELECT repeat('x', 200000), %d", n%60)).text(cached) == "true" {
			hits++
		}
	}
	assert.Less(t, hits, 60)

	off := start(t, func(cfg *server.Config) { cfg.Limits.CacheSize = 0 })
	off.run("SELECT 1", "SELECT 1").has(cached, "false")
}

func TestATokensStalenessRidesOutAnOutage(t *testing.T) {
	warehouse := "file://" + t.TempDir()
	remote := catalogtest.StartREST(warehouse)
	t.Cleanup(remote.Close)
	admin := start(t, func(cfg *server.Config) {
		cfg.Lake.Catalogs = []catalog.Connection{{Name: "lake", Type: "rest", URI: remote.URL, Warehouse: warehouse, Writable: true}}
	})
	admin.run("CREATE SCHEMA s", "CREATE TABLE s.t AS SELECT 1 AS n")
	patient := admin.as(object{"name": "patient", "role": "reader", "namespaces": []string{"lake.s"}, "max_staleness": "1h"})
	patient.run("FROM s.t")
	admin.run("FROM s.t")

	remote.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	patient.run("SELECT n + 1 FROM s.t").has("rows", "[[2]]")
	patient.send("POST /query", object{"sql": "FROM s.t", "max_staleness": "0s"}).fails(http.StatusServiceUnavailable, fault.Unavailable)
	admin.try("FROM s.t").fails(http.StatusServiceUnavailable, fault.Unavailable)
	assert.NotNil(t, patient.run("FROM s.t").has(cached, "true").at("acceleration.staleness_ms"))
	admin.get("/status").has("catalogs.*.healthy", "[false true]")
	patient.get("/status").has("catalogs.*.error", "[the catalog does not answer]")
}
