package flight_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// accelerated checks that a reflection answers each query, as the base table does.
func (w *world) accelerated(queries ...string) {
	for _, sql := range queries {
		got, err := w.try(w.ctx, sql)
		if !assert.NoError(w.t, err, sql) {
			continue
		}
		assert.NotEmpty(w.t, got.report(w.t).Reflections, sql)
		assert.NotEmpty(w.t, got.rows, sql)
		assert.ElementsMatch(w.t, w.query("/*+ no_reflections */"+sql).rows, got.rows, sql)
	}
}

// The calls and macro expansions are those of influxdata/grafana-flightsql-datasource 1.1.
func TestGrafana(t *testing.T) {
	w := start(t)
	token, _ := w.reader("grafana")
	w.ctx = as(t.Context(), token+"?types=grafana")

	assert.Equal(t, "[1]", w.query("select 1").String())
	assert.Contains(t, w.sqlInfo()[flightsql.SqlInfoKeywords], "QUALIFY")
	assert.Equal(t, `["iceblink","shop","orders","TABLE"]`, w.must(w.GetTables(w.ctx, &flightsql.GetTablesOpts{TableTypes: []string{"BASE TABLE", "table"}})).String())
	columns := w.tableSchema(&flightsql.GetTablesOpts{TableNameFilterPattern: new("orders")})
	assert.Equal(t, "timestamp[ns]", columns.Field(1).Type.String())

	got := w.query(`SELECT TIMESTAMPTZ '2026-01-01 10:00:00.5+00', DATE '2026-01-02', 1.25, sum(2), [1, 2], TIME '10:00', 'a'::ENUM('a'), NULL, NULL::DATE`)
	assert.Equal(t, `["2026-01-01T10:00:00.5Z","2026-01-02T00:00:00",1.25,2.0,"[1,2]","10:00:00","a",null,null]`, got.String())
	for _, column := range got.schema.Fields() {
		assert.Regexp(t, `^(timestamp\[ns|float64|utf8)`, column.Type.String())
	}
	// It sees only an error that comes before the schema.
	for _, sql := range []string{"SELECT DATE '9999-12-31'", "SELECT region::INTEGER FROM shop.orders"} {
		info, err := w.Execute(w.ctx, sql)
		if err == nil {
			_, err = w.DoGet(w.ctx, info.GetEndpoint()[0].GetTicket())
		}
		assertCode(t, codes.InvalidArgument, err)
	}

	expand := strings.NewReplacer(
		"$__dateBin(ts)", "date_bin(interval '7200 second', ts, timestamp '1970-01-01T00:00:00Z')",
		"$__timeRange(ts)", "ts >= '2026-01-03T09:41:17Z' AND ts <= '2026-01-17T09:41:17Z'",
		"$__timeFrom", "cast('2026-01-03T09:41:17Z' as timestamp)", "$__timeTo", "cast('2026-01-17T09:41:17Z' as timestamp)",
		"$__timeGroupAlias(ts, day)", "datepart('day', ts) as ts_day,datepart('month', ts) as ts_month,datepart('year', ts) as ts_year",
		"$__timeGroup(ts, day)", "datepart('day', ts),datepart('month', ts),datepart('year', ts)",
		"$__interval", "interval '21600 second'",
	).Replace
	w.accelerated(
		expand("SELECT $__dateBin(ts) AS time, region, count(*) FROM shop.orders WHERE $__timeRange(ts) GROUP BY 1, 2 ORDER BY 1"),
		expand("SELECT time_bucket($__interval, ts) AS time, sum(amount) FROM shop.orders WHERE ts >= $__timeFrom AND ts < $__timeTo GROUP BY 1 ORDER BY 1"),
		expand("SELECT $__timeGroupAlias(ts, day), sum(quantity) FROM shop.orders WHERE $__timeRange(ts) GROUP BY $__timeGroup(ts, day)"),
		expand("SELECT count(*) FROM shop.orders WHERE $__timeRange(ts) AND region IN ('east','west')"),
		"SELECT DISTINCT region FROM shop.orders",
	)
}

// The calls are those of flightsql-dbapi's SQLAlchemy dialect, and the time
// grains those of Superset's engine spec for it.
func TestSuperset(t *testing.T) {
	w := start(t)
	token, _ := w.reader("superset")
	var err error
	w.ctx, err = w.Client.Client.AuthenticateBasicToken(t.Context(), "superset", token)
	require.NoError(t, err)

	info := w.sqlInfo(flightsql.SqlInfoFlightSqlServerName, flightsql.SqlInfoFlightSqlServerArrowVersion,
		flightsql.SqlInfoFlightSqlServerReadOnly, flightsql.SqlInfoIdentifierQuoteChar)
	assert.Len(t, info, 4)
	assert.Equal(t, `"`, info[flightsql.SqlInfoIdentifierQuoteChar])
	assert.Equal(t, `["iceblink","shop"]`, w.must(w.GetDBSchemas(w.ctx, &flightsql.GetDBSchemasOpts{})).String())
	assert.Len(t, w.must(w.GetTables(w.ctx, &flightsql.GetTablesOpts{DbSchemaFilterPattern: new("shop")})).rows, 2)
	assert.Equal(t, 5, w.tableSchema(&flightsql.GetTablesOpts{DbSchemaFilterPattern: new("shop"), TableNameFilterPattern: new("orders")}).NumFields())

	const during = "ts >= TIMESTAMP '2026-01-03 00:00:00.000000' AND ts < TIMESTAMP '2026-01-17 09:41:17.000000'"
	for _, grain := range []string{"hour", "day", "week", "month", "quarter", "year"} {
		bucket := "DATE_TRUNC('" + grain + "', ts)"
		w.accelerated("SELECT " + bucket + ` AS ts, region AS region, COUNT(*) AS count, sum(amount) AS "SUM(amount)" FROM shop.orders WHERE ` + during +
			" GROUP BY " + bucket + ", region ORDER BY count DESC LIMIT 10000")
	}
	w.setUp(`CREATE REFLECTION by_five AS SELECT time_bucket(INTERVAL '5 minutes', ts) AS t, count(*) AS n FROM shop.orders GROUP BY ALL`)
	const bin = "DATE_BIN(INTERVAL '30 minutes', ts, TIMESTAMP '1970-01-01 00:00:00')"
	w.accelerated(
		"SELECT "+bin+" AS ts, COUNT(*) AS count FROM shop.orders WHERE "+during+" GROUP BY "+bin+" ORDER BY count DESC LIMIT 10000",
		// A big number, a filter's choices, a virtual dataset, and a chart with a limit on its series.
		`SELECT sum(quantity) AS "SUM(quantity)" FROM shop.orders WHERE `+during+" AND region IN ('east') LIMIT 50000",
		"SELECT region AS region FROM shop.orders GROUP BY region ORDER BY region ASC LIMIT 1000",
		"SELECT region AS region, COUNT(*) AS count FROM (SELECT ts, region, amount FROM shop.orders) AS virtual_table WHERE "+during+
			" GROUP BY region ORDER BY count DESC LIMIT 100",
		`SELECT DATE_TRUNC('day', ts) AS ts, region AS region, sum(quantity) AS "SUM(quantity)" FROM shop.orders
			JOIN (SELECT region AS region__, sum(quantity) AS mme_inner__ FROM shop.orders WHERE `+during+` GROUP BY region ORDER BY mme_inner__ DESC LIMIT 2)
			AS series_limit ON region = region__ WHERE `+during+` GROUP BY DATE_TRUNC('day', ts), region ORDER BY "SUM(quantity)" DESC LIMIT 10000`,
	)
}
