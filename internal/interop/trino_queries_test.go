package interop

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/trino"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server/servertest"
	"github.com/iceblink/iceblink/internal/testenv"
)

func TestTrinoAgreesOrDeclines(t *testing.T) {
	c := newCluster(t, testenv.Unique("engines"))
	for i, statement := range script(t, "testdata/engines.sql", " odd", " "+c.namespace+".odd") {
		sql := strings.TrimSpace(statement.SQL)
		if statement.Hints == nil {
			c.Run(sql)
			continue
		}
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			ordered := strings.LastIndex(sql, "ORDER BY") > strings.LastIndex(sql, " FROM ") && !strings.Contains(sql, "WINDOW")
			ran, reason := c.in(t).agree(sql, ordered)
			if expected := strings.TrimSpace(statement.Hints[0]); expected == "trino" {
				require.Equal(t, engine.Trino, ran, "%s\n%s", sql, reason)
			} else {
				require.Equal(t, engine.DuckDB, ran, sql)
				require.Contains(t, reason, expected, sql)
			}
		})
	}
	// Neither engine wraps around.
	for _, e := range []string{"big + 1", "((i * 0 - 2147483647 - 1) // -(id + 1))::BIGINT"} {
		_, err := c.Try(query.Request{SQL: "SELECT " + e + " FROM " + c.namespace + ".odd"})
		require.ErrorContains(t, err, "Overflow")
	}
}

func TestTrinoChangesTheCaseOfEveryLetterAlike(t *testing.T) {
	c := newCluster(t, testenv.Unique("letters"))
	table := c.namespace + ".t"
	c.Run("CREATE TABLE " + table + ` AS SELECT n, string_agg(chr(n::INTEGER), '' ORDER BY n) AS s FROM (SELECT n FROM range(1, 131072) r(n)
		WHERE n NOT BETWEEN 55296 AND 57343 AND NOT regexp_matches(chr(if(n BETWEEN 55296 AND 57343, 1, n)::INTEGER), '` + trino.NewlyCased + `')) GROUP BY n`)
	c.agreeOnTrino("SELECT n, lower(s), upper(s) FROM " + table + " WHERE lower(s) <> s OR upper(s) <> s")
}

func TestTrinoRunsTPCH(t *testing.T) {
	c := newCluster(t, sample.TPCH.Name)
	require.NoError(t, c.Engine.Exec(t.Context(), "CALL dbgen(sf = 0.01)"))
	c.copyTables("main", "customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
	queries, err := sample.TPCH.Queries(t.Context())
	require.NoError(t, err)
	require.Len(t, queries, 22)
	for i, sql := range queries {
		// Another test's namespace has orders too.
		ran, reason := c.agree(regexp.MustCompile(`\borders\b`).ReplaceAllString(sql, "tpch.orders"), true)
		assert.Equal(t, engine.Trino, ran, "query %d: %s", i+1, reason)
	}
}

func TestTrinoGetsOnlyLargeQueriesThatNoReflectionServes(t *testing.T) {
	cfg := servertest.Config(t)
	cfg.Lake, cfg.Trino = sharedLake(t)
	cfg.Trino.Threshold = "100kB"
	_, client := servertest.Start(t, cfg)
	namespace := testenv.Unique("routes")
	run := func(sql string) [][]string {
		return servertest.Rows(t, client, strings.ReplaceAll(sql, "$t", namespace+".t"))
	}
	run("CREATE SCHEMA " + namespace)
	run("CREATE TABLE $t PARTITIONED BY (p) AS SELECT i % 10 AS p, md5(i::VARCHAR) AS s FROM range(20000) r(i)")
	requireEngine := func(want engine.Name, reason, sql string) {
		t.Helper()
		explained, err := client.Run(t.Context(), "EXPLAIN "+strings.ReplaceAll(sql, "$t", namespace+".t"))
		require.NoError(t, err)
		require.Equal(t, string(want), explained.Text("engine"), explained.Text("engine_reason"))
		require.Contains(t, explained.Text("engine_reason"), reason)
		require.ElementsMatch(t, run("/*+ engine(duckdb) no_reflections */"+sql), run(sql))
		require.Equal(t, [][]string{{string(want)}}, run("SELECT engine FROM sys.queries ORDER BY started DESC LIMIT 1"))
	}
	requireEngine(engine.Trino, "the threshold is 100 kB", "SELECT p, s FROM $t WHERE s < '3'")
	requireEngine(engine.DuckDB, "the threshold is 100 kB", "SELECT max(s) FROM $t WHERE p = 3")
	requireEngine(engine.Trino, "asked for", "SELECT /*+ engine(trino) */ max(s) FROM $t WHERE p = 3")
	run("CREATE REFLECTION r AS SELECT p, max(s) FROM $t GROUP BY p")
	requireEngine(engine.DuckDB, "", "SELECT max(s) FROM $t")
}
