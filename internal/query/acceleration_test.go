package query_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

func newVisits(t *testing.T) *querytest.World {
	w := querytest.New(t, querytest.Options{})
	w.Run("CREATE SCHEMA web", `CREATE TABLE web.visits AS
		SELECT i AS id, TIMESTAMP '2025-03-29' + to_hours(i) AS ts, TIMESTAMPTZ '2025-03-29 00:00:00+00' + to_hours(i) AS tz,
			['a', 'b', NULL][1 + i % 3] AS page, (i % 5)::INTEGER AS ms FROM range(96) t(i)`)
	return w
}

func requireFault(w *querytest.World, code fault.Code, fragment, sql string) {
	w.Helper()
	_, err := w.Try(query.Request{SQL: sql})
	if assert.Error(w, err, sql) {
		assert.Equal(w, code, fault.CodeOf(err), "%s: %v", sql, err)
		assert.Contains(w, err.Error(), fragment, sql)
	}
}

func TestExplainGivesEachCandidateAVerdict(t *testing.T) {
	w := newVisits(t)
	assert.Equal(t, "no_candidates", w.Run("EXPLAIN SELECT count(*) FROM web.visits").Value("code"))
	w.Run("CREATE REFLECTION by_day AS SELECT date_trunc('day', ts), count(*) FROM web.visits GROUP BY 1",
		"CREATE REFLECTION by_hour AS SELECT date_trunc('hour', ts), count(*) FROM web.visits GROUP BY 1",
		"CREATE REFLECTION slow AS SELECT ts FROM web.visits WHERE ms > 3",
		"CREATE REFLECTION off AS SELECT ts FROM web.visits", "ALTER REFLECTION off DISABLE")

	hourly := w.Run("EXPLAIN SELECT hour(ts), count(*) FROM web.visits GROUP BY 1")
	assert.Equal(t, []string{"by_hour", "by_day", "off", "slow"}, hourly.Column("reflection"))
	assert.Equal(t, []string{"chosen", "considered", "considered", "considered"}, hourly.Column("verdict"))
	assert.Equal(t, []string{"cheapest", "coarser_grain", "excluded", "narrower_filter"}, hourly.Column("code"))
	assert.Equal(t, "it groups ts by day, but the query needs the hour; use a finer grain", hourly.Column("reason")[1])
	assert.Contains(t, hourly.Column("reason")[3], "only rows where ms > 3")
	assert.Contains(t, hourly.Value("rewritten_sql"), "FROM by_hour")

	daily := w.Run("explain plan for SELECT count(*) FROM web.visits")
	assert.Equal(t, []string{"by_day", "by_hour"}, daily.Column("reflection")[:2])
	assert.Equal(t, []string{"cheapest", "costlier"}, daily.Column("code")[:2])
	assert.Equal(t, "matched", daily.Column("verdict")[1])

	w.Run("SELECT 'recorded', count(*) FROM web.visits")
	record := w.Run("SELECT verdicts::VARCHAR AS v, rewritten_sql FROM sys.queries WHERE sql LIKE 'SELECT ''recorded%'")
	assert.Contains(t, record.Value("v"), "by_day is cheaper")
	assert.Contains(t, record.Value("rewritten_sql"), "FROM by_day")

	requireFault(w, fault.Unsupported, "EXPLAIN takes", "EXPLAIN DROP TABLE web.visits")
	requireFault(w, fault.Syntax, "expected", "EXPLAIN")
}

func TestHintsSteerTheChoice(t *testing.T) {
	w := newVisits(t)
	w.Run("CREATE REFLECTION small AS SELECT page, count(*) FROM web.visits GROUP BY 1",
		`CREATE REFLECTION "Large One" AS SELECT page, id FROM web.visits`, "CREATE REFLECTION unfit AS SELECT ms FROM web.visits")
	for hint, want := range map[string][]string{
		"":                                  {"small"},
		"no_reflections":                    nil,
		"NO_REFLECTIONS(false)":             {"small"},
		"exclude_reflections(small)":        {"Large One"},
		`consider_reflections("large one")`: {"Large One"},
		"choose_reflections('Large One')":   {"Large One"},
		"choose_reflections(unfit)":         {"small"},
		"consider_reflections(unfit)":       nil,
		`broadcast(x), exclude_reflections("small", "Large One")`: nil,
	} {
		for _, format := range []string{"SELECT /*+ %s */ page, count(*) FROM web.visits GROUP BY 1", "SELECT page, count(*) FROM web.visits GROUP BY 1; /*+ %s */"} {
			assert.Equal(t, want, w.Same(fmt.Sprintf(format, hint)).Reflections, hint)
		}
	}
	assert.NotEmpty(t, w.Same("SELECT '/*+ no_reflections */', count(*) FROM web.visits").Reflections)
	assert.Equal(t, "hinted", w.Run("EXPLAIN SELECT /*+ choose_reflections(unfit) */ count(*) FROM web.visits").Value("code"))
	requireFault(w, fault.Syntax, "choose_reflections", "SELECT /*+ choose_reflections( */ 1")
}

func TestDremioStatements(t *testing.T) {
	w := newVisits(t)
	w.Run(`ALTER TABLE web.visits CREATE AGGREGATE REFLECTION agg USING DIMENSIONS (ts BY DAY, "page")
		MEASURES (ms, id (MIN, MAX, APPROXIMATE COUNT DISTINCT), page) DISTRIBUTE BY (page) PARTITION BY (month(ts)) LOCALSORT BY (page)`)
	w.Served("agg", "SELECT date_trunc('month', ts), page, count(*), avg(ms), max(id), approx_count_distinct(id), count(page) FROM web.visits GROUP BY ALL")
	assert.Empty(t, w.Same("SELECT max(ms) FROM web.visits").Reflections)

	w.Run("ALTER DATASET web.visits CREATE RAW REFLECTION raw USING DISPLAY (id, ts, ms) PARTITION BY (day(ts), bucket(2, id)) LOCALSORT BY (ms)",
		"ALTER TABLE web.visits CREATE AGGREGATE REFLECTION total USING MEASURES (ms (SUM))",
		"CREATE VIEW web.slow AS FROM web.visits WHERE ms > 2", "ALTER VIEW web.slow CREATE AGGREGATE REFLECTION pages USING DIMENSIONS (page)")
	w.Served("raw", "SELECT id FROM web.visits WHERE ms = 4 AND ts < '2025-03-30'")
	w.Served("total", "SELECT sum(ms) FROM web.visits")
	w.Served("pages", "SELECT DISTINCT page FROM web.visits WHERE ms >= 3")

	w.Run("INSERT INTO web.visits FROM web.visits LIMIT 3")
	assert.Equal(t, []string{"incremental"}, w.Run("ALTER VIEW web.slow REFRESH REFLECTIONS").Column("mode"))
	assert.ElementsMatch(t, []string{"agg", "raw", "total", "pages"}, w.Run("ALTER TABLE web.visits REFRESH REFLECTIONS").Column("reflection"))

	requireFault(w, fault.NotFound, "is not on", "ALTER VIEW web.slow DROP REFLECTION raw")
	requireFault(w, fault.InvalidQuery, "nope", "ALTER TABLE web.visits CREATE RAW REFLECTION bad USING DISPLAY (nope)")
	requireFault(w, fault.Syntax, "COUNT, SUM", "ALTER TABLE web.visits CREATE AGGREGATE REFLECTION bad USING MEASURES (ms (AVG))")
	w.Run("ALTER TABLE web.visits DROP REFLECTION raw")
	assert.Equal(t, []string{"agg", "pages", "total"}, w.Run("SELECT name FROM sys.reflections ORDER BY 1").Column("name"))
}

func TestViewsOutliveARestart(t *testing.T) {
	w := newVisits(t)
	w.Run("CREATE VIEW web.slow (p, cost) AS SELECT page, ms FROM web.visits WHERE ms > 2",
		"CREATE MATERIALIZED VIEW web.totals AS SELECT p, sum(cost) AS total FROM web.slow GROUP BY p")
	w.Restart()
	total := "SELECT sum(total) AS n FROM web.totals"
	assert.Equal(t, "133", w.Served("web.totals", total).Value("n"))
	w.Served("web.totals", "SELECT avg(ms) FROM web.visits WHERE ms > 2 AND page = 'a'")

	w.Run("INSERT INTO web.visits (ms) VALUES (100)")
	assert.Equal(t, "233", w.Served("web.totals", total).Value("n"))
	assert.Equal(t, "incremental", w.Run("REFRESH MATERIALIZED VIEW web.totals").Value("mode"))

	// What was stored for the old text must not answer for the new.
	w.Run("CREATE OR REPLACE VIEW web.slow (p, cost) AS SELECT page, ms FROM web.visits WHERE ms > 4")
	assert.Equal(t, "100", w.Same(total).Value("n"))
	assert.Equal(t, "full", w.Run("REFRESH MATERIALIZED VIEW web.totals").Value("mode"))
	assert.Equal(t, "100", w.Served("web.totals", total).Value("n"))

	requireFault(w, fault.AlreadyExists, "OR REPLACE", "CREATE VIEW web.slow AS SELECT 1")
	requireFault(w, fault.AlreadyExists, "is a table", "CREATE VIEW web.visits AS SELECT 1")
	requireFault(w, fault.InvalidQuery, "reads itself", "CREATE OR REPLACE VIEW web.slow AS FROM web.totals")
	requireFault(w, fault.InvalidQuery, "not materialized", "REFRESH MATERIALIZED VIEW web.slow")
	requireFault(w, fault.InvalidQuery, "not deterministic", "CREATE MATERIALIZED VIEW web.dice AS SELECT random() AS r FROM web.visits")
	requireFault(w, fault.NotFound, "dice", "FROM web.dice")

	w.Run("DROP MATERIALIZED VIEW web.totals", "DROP VIEW IF EXISTS web.totals")
	w.Restart()
	assert.Empty(t, w.Run("FROM sys.reflections").Rows)
	requireFault(w, fault.NotFound, "totals", total)
}

func TestAViewKeepsWhatItsBareNamesMeant(t *testing.T) {
	w := newVisits(t)
	w.Run("CREATE VIEW web.total AS SELECT count(*) AS n FROM Visits", "CREATE SCHEMA other", "CREATE TABLE other.visits AS SELECT 1")
	w.Restart()
	assert.Equal(t, "96", w.Run("FROM web.total").Value("n"))
}

// DuckDB drops a LIMIT that it takes to be idle, and misjudges that on tables in memory.
func TestALimitHoldsOnTablesInMemory(t *testing.T) {
	w := newVisits(t)
	w.Run("CREATE TABLE web.pages AS FROM (VALUES ('a', 1), ('b', 2)) t(page, tier)",
		"CREATE REFLECTION pairs AS SELECT page, ms, count(*) FROM web.visits GROUP BY ALL")
	const padded = "SELECT ms, tier FROM web.visits v LEFT JOIN web.pages p ON v.page = p.page AND tier > 5 GROUP BY ALL"
	for sql, want := range map[string]string{
		"SELECT count(*) AS n FROM (SELECT page FROM web.visits WHERE EXISTS (FROM web.pages) GROUP BY CUBE (page, ms) LIMIT 20)":                      "20",
		"SELECT count(*) AS n FROM (" + padded + " LIMIT 2)":                                                                                           "2",
		"SELECT EXISTS (" + padded + ") AS n":                                                                                                          "true",
		"SELECT count(*) AS n FROM (FROM (" + padded + ") WHERE random() < 2 LIMIT 2)":                                                                 "2",
		"SELECT count(*) AS n FROM (SELECT page FROM web.pages WHERE random() < (SELECT count(*) FROM web.visits) GROUP BY CUBE (page, tier) LIMIT 3)": "3",
	} {
		answer := w.Run(sql)
		assert.Equal(t, want, answer.Value("n"), sql)
		assert.Equal(t, []string{"pairs"}, answer.Reflections, sql)
	}
}

func TestEpochBucketsServeARangeInAnyZone(t *testing.T) {
	w := newVisits(t)
	w.Run("CREATE REFLECTION by_epoch AS SELECT floor(epoch(tz) / 86400), count(*) FROM web.visits GROUP BY 1")
	for _, zone := range []string{"Asia/Kathmandu", "America/New_York"} {
		answer, err := w.Try(query.Request{SQL: "SELECT count(*) AS n FROM web.visits WHERE tz > '2025-03-29 20:30:00+00' AND tz < '2025-04-01 02:30:00+00'", TimeZone: zone})
		require.NoError(t, err)
		assert.Equal(t, "54", answer.Value("n"), zone)
		assert.Equal(t, []string{"by_epoch"}, answer.Reflections, zone)
	}
}

func TestTheHourOfADateIsItsMidnight(t *testing.T) {
	w := newVisits(t)
	w.Run("CREATE TABLE web.days AS SELECT DISTINCT ts::DATE AS day FROM web.visits")
	for condition, want := range map[string]string{"= '2025-03-30'": "1", "< '2025-03-30 18:35'": "2", ">= '2025-03-30 01:00'": "2"} {
		assert.Equal(t, want, w.Run("SELECT count(*) AS n FROM web.days WHERE date_trunc('hour', day) "+condition).Value("n"), condition)
	}
	assert.Equal(t, plan.Timestamp, w.Run("SELECT date_trunc('hour', day) FROM web.days").Fields[0].Type)
	described, err := w.Engine.Describe(t.Context(), "SELECT date_trunc('hour', DATE '2025-03-30')")
	require.NoError(t, err)
	assert.Equal(t, plan.Timestamp, described[0].Type)
}

func TestDefinitionsMustRepeat(t *testing.T) {
	w := newVisits(t)
	w.Run("CREATE VIEW web.today AS FROM web.visits WHERE ts > current_date")
	for _, definition := range []string{
		"FROM web.visits WHERE ts > now() - INTERVAL 1 DAY", "SELECT current_timestamp AS t, id FROM web.visits", "FROM web.today",
		"FROM web.visits WHERE tz > ago(INTERVAL 1 DAY)", "SELECT age(ts) AS a FROM web.visits", "SELECT localtimestamp AS t, id FROM web.visits",
		"SELECT uuid() AS u FROM web.visits", "FROM web.visits WHERE random() < 0.5", "FROM web.visits USING SAMPLE 5 ROWS",
		"SELECT current_schema() AS s, id FROM web.visits", "SELECT current_catalog AS s, id FROM web.visits",
	} {
		requireFault(w, fault.InvalidQuery, "not deterministic", "CREATE REFLECTION r AS "+definition)
	}
	requireFault(w, fault.InvalidQuery, "ORDER BY", "CREATE REFLECTION r AS FROM web.visits LIMIT 5")
	requireFault(w, fault.InvalidQuery, "ORDER BY", "CREATE REFLECTION r AS SELECT first(id) FROM web.visits")

	w.Run(`CREATE REFLECTION r AS SELECT PAGE, count(*) FROM WEB."Visits" GROUP BY 1`, "INSERT INTO web.visits (page) VALUES ('new')")
	assert.Len(t, w.Served("r", "SELECT DISTINCT page FROM iceblink.web.visits").Rows, 4)
	assert.Equal(t, "incremental", w.Run("REFRESH REFLECTION R").Value("mode"))
}

func TestThePastAndSamplesUseNoReflection(t *testing.T) {
	w := newVisits(t)
	old := fmt.Sprintf("web.visits AT (VERSION => %d)", w.Table("web.visits").Current().ID)
	w.Run("INSERT INTO web.visits (page) VALUES ('new')", "CREATE REFLECTION r AS FROM web.visits")
	for from, want := range map[string]string{old: "96", "web.visits USING SAMPLE 10 ROWS": "10", "web.visits AT (VERSION => 'main')": "97"} {
		answer := w.Same("SELECT /*+ choose_reflections(r) */ count(*) AS n FROM " + from)
		assert.Equal(t, want, answer.Value("n"), from)
		assert.Empty(t, answer.Reflections, from)
	}
	assert.Equal(t, "1", w.Served("r", "SELECT (SELECT count(*) FROM web.visits) - (SELECT count(*) FROM "+old+") AS n").Value("n"))
	requireFault(w, fault.InvalidQuery, "current rows", "CREATE REFLECTION past AS FROM "+old)
}

func TestSessionsHaveTimeZones(t *testing.T) {
	w := newVisits(t)
	w.Run("CREATE REFLECTION days AS SELECT tz::DATE, count(*) FROM web.visits GROUP BY 1")
	inBerlin := func(sql string) *querytest.Answer {
		answer, err := w.Try(query.Request{SQL: sql, TimeZone: "europe/berlin"})
		require.NoError(t, err, sql)
		return answer
	}
	shortDay := "SELECT count(*) AS n FROM web.visits WHERE tz::DATE = '2025-03-30'"
	assert.Equal(t, "24", w.Served("days", shortDay).Value("n"))
	assert.Equal(t, "23", inBerlin(shortDay).Value("n"))
	assert.Equal(t, "other_zone", inBerlin("EXPLAIN "+shortDay).Value("code"))

	w.Run("CREATE REFLECTION hours AS SELECT date_trunc('hour', tz), count(*) FROM web.visits GROUP BY 1")
	local := inBerlin("SELECT date_trunc('day', tz), count(*) AS n FROM web.visits WHERE tz > '2025-03-29 20:30' GROUP BY 1 ORDER BY 1")
	assert.Equal(t, []string{"3", "23", "24", "24", "2", "hours"}, append(local.Column("n"), local.Reflections...))
	halfHourOff, err := w.Try(query.Request{SQL: "EXPLAIN SELECT tz::DATE, count(*) FROM web.visits GROUP BY 1", TimeZone: "Asia/Kolkata"})
	require.NoError(t, err)
	assert.Contains(t, halfHourOff.Column("reason"), "it groups tz by hour, which does not line up with the clocks of Asia/Kolkata; group by 15 minutes")
	w.Run("DROP REFLECTION hours")

	w.Run("CREATE REFLECTION instants AS SELECT tz FROM web.visits")
	served := inBerlin("SELECT count(*) AS n FROM web.visits WHERE tz >= '2025-03-30' AND tz < DATE '2025-03-31'")
	assert.Equal(t, []string{"23", "instants"}, append(served.Column("n"), served.Reflections...))
	assert.Equal(t, "24", w.Run(shortDay).Value("n"))

	_, err = w.Try(query.Request{SQL: "SELECT 1", TimeZone: "Mars/Olympus'; --"})
	assert.Equal(t, fault.InvalidInput, fault.CodeOf(err))
	_, err = w.Try(query.Request{SQL: "DELETE FROM web.visits WHERE tz < '2025-03-30'", TimeZone: "Europe/Berlin"})
	assert.Equal(t, fault.Unsupported, fault.CodeOf(err))
}

func TestParametersMatchLikeLiterals(t *testing.T) {
	w := newVisits(t)
	w.Run("CREATE REFLECTION r AS SELECT ms, count(*) FROM web.visits WHERE ms > 2 GROUP BY 1")
	for limit, want := range map[string][]string{"3": {"19", "r"}, "1": {"57"}, "2": {"38", "r"}} {
		answer, err := w.Try(query.Request{SQL: "SELECT count(*) AS n FROM web.visits WHERE ms > $1", Params: []any{json.Number(limit)}})
		require.NoError(t, err)
		assert.Equal(t, want, append(answer.Column("n"), answer.Reflections...))
	}
}

func TestTheSmallestOfManyReflectionsAnswers(t *testing.T) {
	w := newVisits(t)
	for i := range 34 {
		w.Run(fmt.Sprintf("CREATE REFLECTION r%d AS SELECT id %% %d, count(*) FROM web.visits GROUP BY 1", i, 35-i))
	}
	assert.Equal(t, []string{"r33"}, w.Same("SELECT count(*) FROM web.visits").Reflections)
	assert.Contains(t, w.Run("EXPLAIN SELECT count(*) FROM web.visits").Column("code"), "not_tried")
	assert.Equal(t, []string{"r0"}, w.Same("SELECT id % 35, count(*) FROM web.visits GROUP BY 1").Reflections)
	w.Served("r1", "SELECT count(*) FROM web.visits")
	assert.Contains(t, w.Run("EXPLAIN SELECT max(ms) FROM web.visits").Value("reason"), "does not read ms")
}

func TestASortedReflectionServesLookupsAndTheTableServesItsOwnOrder(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	w.Run("CREATE SCHEMA net", `CREATE TABLE net.flows PARTITIONED BY (day(ts)) AS
		SELECT TIMESTAMP '2025-01-01' + to_seconds(i) AS ts, (i * 7919 % 100003)::INTEGER AS host FROM range(800000) t(i)`,
		"CREATE REFLECTION by_host WITH (sort_by = 'host', partition_by = 'truncate(50000, host)') AS FROM net.flows")
	assert.Equal(t, []string{"by_host"}, w.Same("FROM net.flows WHERE host = 77").Reflections)
	assert.Equal(t, "costlier", w.Run("EXPLAIN FROM net.flows WHERE ts < '2025-01-01 01:00:00'").Value("code"))

	storage := w.Service.Registry.Current().Reflections()[0].Version.Table
	files, err := storage.Current().Files(t.Context())
	require.NoError(t, err)
	kept := files.Prune(plan.Filter{Op: plan.FilterIn, FieldID: files.Fields()[1].ID, Values: []plan.Value{{Type: plan.Integer, Int: 77}}})
	require.Equal(t, []int{3, 1}, []int{files.Len(), kept.Len()})
	groups, err := w.Engine.Strings(t.Context(), "SELECT count(*) > 8, count_if(77 BETWEEN stats_min_value::INTEGER AND stats_max_value::INTEGER) FROM parquet_metadata("+
		plan.QuoteText(strings.TrimPrefix(kept.Locations()[0], "file://"))+") WHERE path_in_schema = 'host'")
	require.NoError(t, err)
	assert.Equal(t, []string{"true", "1"}, []string{groups[0][0].String, groups[0][1].String}, "one of many row groups may hold the key")
}

// The file lies where the engine itself may read, so only the checks on SQL keep it out.
func TestSQLTouchesNoFileAndNoSetting(t *testing.T) {
	w := newVisits(t)
	dir := w.Lake.LocalDirs()[0]
	require.NoError(t, os.WriteFile(filepath.Join(dir, "private.csv"), []byte("a\nconfidential\n"), 0o600))
	in, out := plan.QuoteText(filepath.Join(dir, "private.csv")), filepath.Join(dir, "out.csv")
	queries := []string{
		"FROM " + in, "FROM " + plan.QuoteName(filepath.Join(dir, "private.csv")), "FROM read_csv(" + in + ")", "FROM main.READ_TEXT(" + in + ")",
		"SELECT (SELECT content FROM read_blob(" + in + "))", "FROM glob('*')", "FROM query('FROM duckdb_settings()')", "FROM query_table(" + in + ")",
		"WITH t AS (FROM " + in + ") FROM t", "FROM (WITH duckdb_settings AS (SELECT 1) SELECT 1), duckdb_settings()", "FROM duckdb_tables", "FROM pg_catalog.pg_settings",
		"FROM range((SELECT count(*) FROM read_csv(" + in + ")))", "FROM web.visits AT (VERSION => (FROM " + in + "))", "PIVOT " + in + " ON a",
		"PIVOT web.visits ON (SELECT a FROM read_csv(" + in + "))", "DESCRIBE " + in, "SUMMARIZE " + in, "FROM (SHOW ALL TABLES)",
		"SELECT current_setting('allowed_directories')", "SELECT 'threads'.current_setting()", "SELECT getenv('HOME')", "SELECT setseed(0.5)",
		"FROM enable_logging()", "FROM json_execute_serialized_sql(json_serialize_sql('SELECT 1'))", "SELECT 1) UNION (FROM " + in,
	}
	for _, sql := range queries {
		for _, prefix := range []string{"", "EXPLAIN ", "CREATE TABLE web.t AS ", "CREATE VIEW web.v AS ", "CREATE REFLECTION r AS ", "INSERT INTO web.visits (page) "} {
			_, err := w.Try(query.Request{SQL: prefix + sql})
			if assert.Error(t, err, prefix+sql) {
				assert.NotContains(t, err.Error(), "confidential", prefix+sql)
			}
		}
	}
	for _, sql := range []string{
		"COPY web.visits TO " + plan.QuoteText(out), "SELECT 1; COPY (SELECT 1) TO " + plan.QuoteText(out), "ATTACH " + plan.QuoteText(out), "EXPORT DATABASE " + plan.QuoteText(out),
		"WITH t AS (COPY (SELECT 1) TO " + plan.QuoteText(out) + ") SELECT 1", "SET TimeZone = 'Asia/Tokyo'", "EXPLAIN SET enable_optimizer = false", "PRAGMA version",
		"CALL dbgen(sf = 0)", "CREATE MACRO m() AS 1", "DELETE FROM web.visits WHERE page IN (FROM " + in + ")",
	} {
		_, err := w.Try(query.Request{SQL: sql})
		assert.Error(t, err, sql)
	}
	assert.NoFileExists(t, out)
}
