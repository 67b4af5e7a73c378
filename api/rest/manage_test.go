package rest_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

func TestLifeOfAReflection(t *testing.T) {
	admin := start(t)
	admin.get("/reflections").has("*", "[]")
	admin.createEvents()
	const name = `it's a/b "é" 100%`
	path := "/reflections/" + url.PathEscape(name)
	design := object{
		"name": name, "dataset": "logs.events", "options": object{"refresh": "manual"},
		"dimensions": []object{{"column": "country"}, {"column": "ts", "grain": "hour"}}, "measures": []object{{"column": "person", "functions": []string{"sum"}}},
	}
	validated := admin.ok("POST /validate", design).has("kind", "aggregation", "columns.*.name", "[country ts_hour sum_person row_count]",
		"sources", "[logs.events]", "forecasts.*.mode", "[incremental incremental]")
	admin.get("/reflections").has("*", "[]")
	created := admin.ok("POST /reflections", design).has("name", name, "status", "current", "rows", "2", "source_rows", "100000",
		"sql", validated.text("sql"), "sources.0.fresh", "true")
	admin.send("POST /reflections", design).fails(http.StatusConflict, fault.AlreadyExists)
	admin.get("/queries?kind=command&state=succeeded").has("0.sql", validated.text("statement"))
	admin.ok("POST /explain", object{"sql": byCountry}).has("reflections.0", name, "verdicts.0.verdict", "chosen")
	assert.Contains(t, admin.accepting(csvType).run(byCountry).header.Get("Iceblink-Acceleration"), `"it's a/b \"\u00e9\" 100%"`)

	admin.run("INSERT INTO logs.events VALUES (1, 'IT', '2024-01-02')")
	admin.get(path).has("status", "behind", "sources.0.fresh", "false", "sources.0.reflected_snapshot", created.text("sources.0.current_snapshot"))
	admin.ok("POST "+path+"/refresh", nil).has("mode", "incremental", "source_rows", "1")
	admin.ok("POST "+path+"/refresh", object{"full": true, "wait": false})
	admin.await("/refreshes?reflection="+url.QueryEscape(name), "*.mode", "[full incremental full]")

	disabled := admin.ok("PATCH "+path, object{"version": created.text("version"), "enabled": false}).has("status", "disabled", "options.refresh", "manual")
	admin.run(byCountry).has("acceleration.reflections", "[]")
	admin.send("PATCH "+path, object{"version": created.text("version"), "enabled": true}).fails(http.StatusConflict, fault.Conflict)
	for _, bad := range []object{{"sql": "SELECT nope FROM logs.events"}, {"options": object{"refresh": "never"}}} {
		bad["version"], bad["enabled"] = disabled.text("version"), true
		admin.send("PATCH "+path, bad).fails(http.StatusBadRequest, fault.InvalidQuery)
	}
	enabled := admin.ok("PATCH "+path, object{"version": disabled.text("version"), "enabled": true, "options": object{}}).has("status", "current", "options", "map[]")
	admin.ok("PATCH "+path, object{"version": enabled.text("version"), "sql": "SELECT person, count(*) FROM logs.events GROUP BY 1;"}).has("rows", "10")

	admin.send("POST "+path+"/cancel", nil).fails(http.StatusConflict, fault.Conflict)
	admin.ok("DELETE "+path, nil)
	admin.send("GET "+path, nil).notFound()
	for _, bad := range []object{
		{"name": "r"}, {"name": "", "sql": "FROM logs.events"}, {"name": "r", "sql": "FROM logs.events", "dataset": "logs.events"},
		{"name": "r", "dataset": "logs.events", "display": []string{"ts"}, "dimensions": []object{{"column": "ts"}}},
		{"name": "r", "dataset": "logs.events", "measures": []object{{"column": "ts", "functions": []string{"error"}}}},
	} {
		admin.send("POST /reflections", bad).invalid()
	}
}

func TestARunningBuildCanBeCancelled(t *testing.T) {
	admin := start(t)
	admin.createEvents()
	admin.ok("POST /reflections", object{"name": "slow", "wait": false, "options": object{"refresh": "manual"},
		"sql": "SELECT sum(hash(a.ts, b.ts, c.ts) % 2) AS n FROM logs.events a, logs.events b, logs.events c"})
	admin.await("/reflections/slow", "job.stage", "building")
	admin.ok("POST /reflections/slow/cancel", nil)
	admin.await("/reflections/slow", "job", "<nil>")
	assert.Contains(t, admin.get("/refreshes").text("0.error"), "cancelled")
}

func TestCatalogAndViews(t *testing.T) {
	admin := start(t)
	admin.createEvents()
	admin.run(createByCountry, "DELETE FROM logs.events WHERE person = 0", `CREATE TABLE logs."order by" AS SELECT 1 AS n`)
	admin.ok("PUT /views/logs.countries", object{"sql": "SELECT DISTINCT country FROM logs.events", "materialized": true}).has("reflection", "logs.countries")
	admin.get("/catalog/namespaces").has("*.sql_name", "[logs]")
	admin.get("/catalog/datasets").has("*.sql_name", `[logs.events logs."order by" logs.countries]`, "*.kind", "[table table view]")
	admin.get("/catalog/datasets/"+url.PathEscape(`logs."order by"`)).has("rows", "1", "partitioning", "[]")
	table := admin.get("/catalog/datasets/logs.events").has("columns.*.name", "[person country ts]", "partitioning", "[day(ts)]",
		"reflections", "[by_country logs.countries]", "snapshots.*.current", "[true false]", "snapshots.*.deleted_rows", "[10000 0]")
	require.IsType(t, "", table.at("snapshots.1.id"))
	admin.run("SELECT count(*) FROM logs.events AT (VERSION => "+table.text("snapshots.1.id")+")").has("rows", "[[100000]]")

	admin.send("PUT /views/logs.countries", object{"sql": "DROP TABLE logs.events"}).fails(http.StatusBadRequest, fault.Syntax)
	admin.get("/views").has("*.sql", "[SELECT DISTINCT country FROM logs.events]")
	admin.send("GET /views/logs.events", nil).notFound()
	admin.get("/status").has("catalogs.*.name", "[iceblink]", "catalogs.0.healthy", "true")

	admin.run("DROP TABLE logs.events")
	assert.Contains(t, admin.get("/catalog/datasets/logs.countries").text("error"), "does not exist")
	admin.ok("DELETE /views/logs.countries", nil)
	admin.get("/overview").has("attention.*.reflection", "[by_country]", "serving", "0")
}

func TestHistoryIsFilteredKeptAndTrimmed(t *testing.T) {
	cfg := servertest.Config(t)
	admin := startWith(t, cfg)
	admin.createEvents()
	admin.run(createByCountry)
	first := admin.run(byCountry).text("id")
	admin.run(byCountry)
	admin.ok("POST /query", object{"sql": "SELECT max(person) FROM logs.events WHERE country = ?", "params": []string{"100%_"}})
	admin.try("SELECT '\x00'")
	require.NoError(t, admin.server.Close())

	admin = startWith(t, cfg)
	profiled := admin.get("/queries/"+first).has("user", "admin", "protocol", "rest", "rows", "2", "profile.verdicts.0.verdict", "chosen")
	assert.Contains(t, profiled.text("profile.rewritten_sql"), "by_country")
	admin.get("/queries?search="+url.QueryEscape("0%_")).has("*.sql", "[SELECT max(person) FROM logs.events WHERE country = ('100%_')]")
	for filter, want := range map[string]int{
		"": 7, "limit=2": 2, "kind=command": 3, "state=failed": 1, "accelerated=true": 2, "accelerated=false&kind=query": 2, "reflection=by_country": 2,
		"reflection=by": 0, "search=GROUP+by": 3, "search=_vents": 0, "user=admin": 7, "user=other": 0, "min_ms=1e9": 0,
		"before=" + profiled.text("started"): 3, "since=" + profiled.text("started"): 4,
	} {
		assert.Len(t, admin.get("/queries?"+filter).at("*"), want, filter)
	}
	admin.send("GET /queries?stat=failed", nil).invalid()
	overview := admin.get("/overview?window=1h").has("totals.queries", "4", "totals.accelerated", "2", "totals.cached", "1", "totals.failed", "1",
		"totals.hit_rate", fmt.Sprint(2.0/3), "period_seconds", "60", "serving", "1", "attention", "[]")
	assert.Len(t, overview.at("periods"), 61)
	assert.NotNil(t, overview.at("totals.p95_ms"))
	require.NoError(t, admin.server.Close())

	cfg.Limits.HistorySize = 3
	admin = startWith(t, cfg)
	for _, sql := range []string{"SELECT 1", "SELECT 2", "SELECT 3"} {
		admin.ok("POST /query", object{"sql": sql, "reflections": false})
	}
	admin.get("/queries").has("*.sql", "[SELECT 3 SELECT 2 SELECT 1]")
	// A query that switches reflections off is no miss.
	admin.get("/overview").has("totals.queries", "7", "totals.hit_rate", fmt.Sprint(2.0/3))
	require.NoError(t, admin.server.Close())

	cfg.Limits.HistoryAge = time.Microsecond
	startWith(t, cfg).await("/queries", "*", "[]")
}
