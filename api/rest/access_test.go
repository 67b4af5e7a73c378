package rest_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

// The lists here must be changed on purpose when a route is opened to more callers.
func TestEveryRouteHasItsAudience(t *testing.T) {
	admin := start(t)
	reader, nobody := admin.reader("ro"), caller{T: t, server: admin.server}
	public := map[string]bool{"GET /openapi.json": true, "POST /signin": true}
	readersMaySend := map[string]bool{
		"POST /query": true, "POST /explain": true, "POST /queries": true, "POST /queries/{id}/cancel": true, "DELETE /queries/{id}/rows": true,
	}
	paths := nobody.get("/openapi.json").at("paths").(object)
	require.Greater(t, len(paths), 20)
	for path, methods := range paths {
		for method, operation := range methods.(object) {
			route := strings.ToUpper(method) + " " + strings.TrimPrefix(path, "/api/v1")
			if public[route] {
				continue
			}
			concrete := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "x")
			nobody.send(concrete, object{}).fails(http.StatusUnauthorized, fault.Unauthenticated)
			if descend(operation, []string{"security", "0", "token", "0"}) == "admin" {
				reader.send(concrete, object{}).forbidden()
			} else {
				assert.True(t, method == "get" || readersMaySend[route], "a reader may call %s", route)
			}
		}
	}
}

func TestTokensAreHashedKeptAndRevocable(t *testing.T) {
	cfg := servertest.Config(t)
	admin := startWith(t, cfg)
	admin.run("CREATE SCHEMA logs")
	reader := admin.as(object{"name": "Grafana", "role": "reader", "namespaces": []string{"LOGS"}, "max_staleness": "30s", "expires_in": "90d"})
	reader.get("/me").has("name", "Grafana", "role", "reader", "namespaces", "[logs]", "max_staleness", "30s")
	admin.as(object{"name": "second", "role": "admin"}).get("/tokens").has("*.name", "[Grafana second]", "*.token", "[<nil> <nil>]")
	admin.as(object{"name": "brief", "role": "admin", "expires_in": "1ns"}).send("GET /me", nil).fails(http.StatusUnauthorized, fault.Unauthenticated)

	for _, name := range []string{"grafana", "Admin"} {
		admin.send("POST /tokens", object{"name": name, "role": "reader"}).fails(http.StatusConflict, fault.AlreadyExists)
	}
	admin.send("POST /tokens", object{"name": "x", "role": "reader", "namespaces": []string{"lgos"}}).notFound()
	for _, grant := range []object{
		{"name": "x"}, {"name": "a/b", "role": "reader"}, {"name": "x", "role": "root"}, {"name": "x", "role": "reader", "namespace": "logs"},
		{"name": "x", "role": "admin", "namespaces": []string{"logs"}}, {"name": "x", "role": "reader", "namespaces": []string{""}},
		{"name": "x", "role": "reader", "namespaces": []string{"iceblink_reflections"}}, {"name": "x", "role": "reader", "expires_in": "0s"},
	} {
		admin.send("POST /tokens", grant).invalid()
	}

	require.NoError(t, admin.server.Close())
	state, err := os.ReadFile(filepath.Join(cfg.DataDir, "state.db"))
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(state), "Grafana") && !strings.Contains(string(state), reader.token[4:]))

	admin = startWith(t, cfg)
	reader.server = admin.server
	running, leave := reader.hold()
	defer leave()
	admin.ok("DELETE /tokens/grafana", nil)
	rest, err := io.ReadAll(running.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Contains(t, string(rest[len(rest)-300:]), "revoked")
	reader.try("SELECT 1").fails(http.StatusUnauthorized, fault.Unauthenticated)
	admin.send("DELETE /tokens/grafana", nil).notFound()
	admin.reader("Grafana").get("/queries").has("*", "[]")
}

func TestReaderChangesNothingAndSeesOnlyItsOwn(t *testing.T) {
	admin := start(t)
	admin.createEvents()
	admin.run(createByCountry, "CREATE VIEW logs.v AS FROM logs.events")
	ann, bob := admin.reader("ann"), admin.reader("bob")
	for _, sql := range []string{
		"CREATE SCHEMA more", "CREATE TABLE logs.t AS SELECT 1", "INSERT INTO logs.events FROM logs.events", "DELETE FROM logs.events",
		"DROP TABLE logs.events", "CREATE VIEW logs.w AS SELECT 1", "CREATE MATERIALIZED VIEW logs.w AS FROM logs.events", "DROP VIEW logs.v",
		"CREATE REFLECTION r AS FROM logs.events", "REFRESH REFLECTION by_country", "ALTER REFLECTION by_country DISABLE", "DROP REFLECTION by_country",
		"ALTER TABLE logs.events REFRESH REFLECTIONS", "ALTER TABLE logs.events DROP REFLECTION by_country", "RECOMMEND REFLECTIONS",
		"EXPLAIN CREATE REFLECTION r AS FROM logs.events",
	} {
		ann.try(sql).forbidden()
		ann.send("GET /queries/"+ann.ok("POST /queries", object{"sql": sql}).text("id")+"/rows", nil).forbidden()
	}
	ann.run("SHOW TABLES", "EXPLAIN "+byCountry, byCountry).has("rows", "[[DE 25000] [FR 75000]]", "acceleration.reflections", "[by_country]")

	id := ann.ok("POST /queries", object{"sql": "SELECT 'private'"}).text("id")
	ann.get("/queries/"+id+"/rows").has("rows", "[[private]]")
	admin.get("/queries/"+id).has("user", "ann")
	for _, route := range []string{"GET /queries/" + id, "GET /queries/" + id + "/rows", "DELETE /queries/" + id + "/rows", "POST /queries/" + id + "/cancel"} {
		bob.send(route, nil).notFound()
	}
	_, leave := ann.hold()
	defer leave()
	bob.send("POST /queries/"+admin.get("/queries?state=running").text("0.id")+"/cancel", nil).notFound()
	bob.get("/queries?user=ann").has("*", "[]")
	bob.get("/overview").has("totals.queries", "0")
	bob.run("SELECT 1", "SELECT sql FROM sys.queries").has("rows", "[[SELECT 1]]")
}

// Everything outside the token's namespace has "hush" in its name or its values.
func TestLimitedTokenLeaksNothing(t *testing.T) {
	admin := start(t)
	admin.createEvents()
	admin.run(
		"CREATE SCHEMA logs.inner", "CREATE TABLE logs.inner.t AS SELECT 7 AS n", "CREATE SCHEMA logs_hush", "CREATE TABLE logs_hush.t AS SELECT 1 AS n",
		"CREATE SCHEMA hush", "CREATE TABLE hush.events AS SELECT 'hush' AS hush_value",
		"CREATE TABLE hush.hush_people AS SELECT range::INT AS id, 'hush' AS hush_name FROM range(10)",
		"CREATE VIEW logs.across AS SELECT hush_name FROM hush.hush_people", "CREATE VIEW logs.bare AS FROM hush_people",
		"CREATE VIEW logs.nested AS FROM logs.across", "CREATE VIEW logs.fine AS FROM logs.events", "CREATE VIEW hush.hush_view AS FROM logs.events",
		"CREATE REFLECTION hush_join AS SELECT person, hush_name, count(*) AS n FROM logs.events JOIN hush.hush_people ON id = person GROUP BY ALL",
		"CREATE REFLECTION hush_on_view AS SELECT person, count(*) AS n FROM hush.hush_view GROUP BY ALL",
		"CREATE REFLECTION hush_alone AS SELECT hush_name, count(*) AS n FROM hush.hush_people GROUP BY ALL",
		strings.Replace(createByCountry, " AS ", " WITH (publish = 'hush.hush_copy') AS ", 1),
	)
	const byPerson = "SELECT person, count(*) FROM logs.events GROUP BY ALL ORDER BY ALL LIMIT 1"
	require.Contains(t, admin.run(byPerson).text("acceleration.reflections"), "hush")
	storage, ownStorage := admin.get("/reflections/hush_join").text("storage"), admin.get("/reflections/by_country").text("storage")
	limited := admin.reader("limited", "logs")
	quiet := func(a answer) answer {
		t.Helper()
		assert.NotContains(t, strings.ToLower(a.body), "hush")
		return a
	}

	quiet(limited.run(byPerson)).has("rows", "[[0 10000]]", "acceleration.reflections", "[]")
	limited.run(byCountry).has("acceleration.reflections", "[by_country]")
	limited.run("SELECT count(*) FROM events, iceblink.LOGS.inner.t").has("rows", "[[100000]]")
	quiet(limited.run("SHOW TABLES")).has("rows.*.0", "[logs.events logs.fine logs.inner.t]")
	for _, sql := range []string{
		"EXPLAIN " + byPerson, `EXPLAIN /*+ choose_reflections("by_country") */ ` + byCountry, "SHOW SCHEMAS", "SHOW REFLECTIONS", "FROM logs.fine LIMIT 1",
		"FROM sys.reflections", "FROM sys.refreshes", "FROM sys.queries", "FROM information_schema.schemata", "FROM information_schema.tables",
		"FROM information_schema.views", "FROM information_schema.columns",
	} {
		assert.NotEqual(t, "[]", quiet(limited.run(sql)).text("rows"), sql)
	}
	for _, sql := range []string{"FROM logs.across", "FROM logs.nested", "FROM logs.bare", "DESCRIBE logs.across", "EXPLAIN FROM logs.across"} {
		admin.run(sql)
		quiet(limited.try(sql)).forbidden()
	}
	for _, sql := range []string{"SELECT name FROM logs.events", "FROM people", "FROM logs.people", "FROM sys.other", "SELECT people.id FROM logs.events"} {
		assert.Equal(t, 4, quiet(limited.try(sql)).status/100, sql)
	}
	quiet(limited.ok("POST /explain", object{"sql": byPerson})).has("verdicts.*.reflection", "[by_country]")
	for _, path := range []string{
		"/me", "/status", "/overview", "/reflections", "/reflections/by_country", "/refreshes", "/views", "/catalog/namespaces", "/catalog/datasets",
		"/catalog/datasets/logs.events", "/queries",
	} {
		quiet(limited.get(path))
	}
	limited.get("/overview").has("reflections", "1")
	for _, path := range []string{"/views/logs.across", "/catalog/datasets/logs.nested", "/metrics"} {
		quiet(limited.send("GET "+path, nil)).forbidden()
	}

	// The admin's run puts each of these in the result cache first.
	for _, sql := range []string{
		"FROM hush.events", `FROM "HUSH".Events`, "FROM iceblink.hush.events", "FROM logs_hush.t", "FROM hush.hush_view LIMIT 1", "FROM " + storage, "FROM " + ownStorage,
		"SELECT (SELECT max(hush_value) FROM hush.events) FROM logs.inner.t", "WITH t AS (FROM hush.events) SELECT 1", "SUMMARIZE hush.events",
		"FROM hush.events AT (VERSION => 'main')", "PIVOT hush.events ON hush_value USING count(*)", "EXPLAIN FROM hush.events",
	} {
		admin.run(sql)
		limited.try(sql).forbidden()
	}
	// What exists and what does not look the same.
	for _, pair := range [][3]string{
		{"GET /catalog/datasets/hush.%", "events", "absent"}, {"GET /catalog/datasets/%.events", "hush", "absent"}, {"GET /views/hush.%", "hush_view", "absent"},
		{"GET /catalog/datasets/%", "hush_people", "absent"}, {"GET /reflections/%", "hush_join", "absent"},
		{"GET /reflections/%/changes", "hush_join", "absent"}, {"GET /refreshes?reflection=%", "hush_join", "absent"},
	} {
		there, absent := limited.send(strings.Replace(pair[0], "%", pair[1], 1), nil), limited.send(strings.Replace(pair[0], "%", pair[2], 1), nil)
		assert.Equal(t, 4, there.status/100, pair[0])
		assert.Equal(t, absent.body, strings.Replace(there.body, pair[1], pair[2], 1))
	}

	// A view that comes to read outside takes its reflection and its cached answers with it.
	admin.run("CREATE REFLECTION on_fine AS SELECT country, max(person) AS top FROM logs.fine GROUP BY ALL")
	limited.get("/reflections").has("*.name", "[by_country on_fine]")
	admin.run("CREATE OR REPLACE VIEW logs.fine AS SELECT hush_name AS country, id AS person FROM hush.hush_people")
	quiet(limited.get("/reflections")).has("*.name", "[by_country]")
	quiet(limited.try("FROM logs.fine LIMIT 1")).forbidden()
}

func TestNoSQLTouchesAFileOrASetting(t *testing.T) {
	cfg := servertest.Config(t)
	admin := startWith(t, cfg)
	admin.run("CREATE SCHEMA logs")
	// The engine itself may use the warehouse, so only Iceblink stands in the way there.
	existing, target := filepath.Join(cfg.DataDir, "warehouse", "in.csv"), filepath.Join(cfg.DataDir, "warehouse", "out.db")
	require.NoError(t, os.WriteFile(existing, []byte("a\nclassified\n"), 0o600))
	paths := strings.NewReplacer("IN_FILE", plan.QuoteText(existing), "OUT_FILE", plan.QuoteText(target))
	for _, sql := range []string{
		"FROM IN_FILE", "FROM read_csv(IN_FILE)", "SELECT (FROM read_text(IN_FILE) SELECT content)", "DESCRIBE IN_FILE", "SUMMARIZE IN_FILE",
		"FROM query_table(IN_FILE)", "FROM query('FROM ' || IN_FILE)", "CREATE VIEW logs.v AS FROM read_blob(IN_FILE)",
		"CREATE TABLE logs.t AS FROM read_csv(IN_FILE)", "PIVOT read_csv(IN_FILE) ON a", "COPY (SELECT 1) TO OUT_FILE", "EXPORT DATABASE OUT_FILE",
		"ATTACH OUT_FILE", "LOAD IN_FILE", "SET threads = 1", "PRAGMA threads = 1", "SELECT current_setting('temp_directory')", "FROM duckdb_tables()",
		"FROM duckdb_tables", "FROM memory.main.iceblink_hot_1", "EXPLAIN COPY (SELECT 1) TO OUT_FILE",
	} {
		reply := admin.try(paths.Replace(sql))
		assert.Equal(t, 4, reply.status/100, "%s: %s", sql, reply.body)
		assert.NotContains(t, reply.body, "classified")
	}
	assert.NoFileExists(t, target)
}
