package flight_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/iceblink/iceblink/api/flight"
	"github.com/iceblink/iceblink/internal/server"
)

const (
	endlessRows = "SELECT range FROM range(1e15::BIGINT)"
	endlessWork = "SELECT max(hash(range)) FROM range(1e15::BIGINT)"
)

func assertCode(t *testing.T, want codes.Code, err error) {
	t.Helper()
	assert.Equal(t, want, status.Code(err), "%v", err)
}

// awaitRunning waits until exactly n statements are running.
func (w *world) awaitRunning(n int) {
	w.t.Helper()
	require.Eventually(w.t, func() bool {
		running, _ := w.server.Queries().Busy()
		return running == n
	}, time.Minute, 10*time.Millisecond)
}

func TestAStatementRunsOnce(t *testing.T) {
	w := start(t)
	const insert = "INSERT INTO shop.orders (id) VALUES (-1)"
	_, err := w.GetExecuteSchema(w.ctx, insert)
	require.NoError(t, err)
	statement, err := w.Prepare(w.ctx, insert)
	require.NoError(t, err)
	assert.Equal(t, "[0]", w.query("SELECT count(*) FROM shop.orders WHERE id < 0").String(), "describing it ran it")

	info, err := statement.Execute(w.ctx)
	assert.Equal(t, "[1]", w.must(info, err).String())
	_, err = w.fetch(w.ctx, info)
	assertCode(t, codes.NotFound, err)

	// An update needs no fetch, and cannot be taken back.
	info, err = w.Execute(w.ctx, insert)
	require.NoError(t, err)
	cancelled, err := w.CancelFlightInfo(w.ctx, &arrowflight.CancelFlightInfoRequest{Info: info})
	require.NoError(t, err)
	assert.Equal(t, arrowflight.CancelStatusNotCancellable, cancelled.GetStatus())
	assert.Equal(t, "[2]", w.query("SELECT count(*) FROM shop.orders WHERE id < 0").String())

	info, err = w.Execute(w.ctx, "SELECT count(*) AS once FROM shop.east")
	var report flight.Report
	require.NoError(t, json.Unmarshal(info.GetAppMetadata(), &report))
	assert.Equal(t, report, w.must(info, err).report(t))
	assert.Equal(t, fmt.Sprintf("[%q]", report.ID), w.query("SELECT id FROM sys.queries WHERE sql LIKE '% AS on' || 'ce %'").String())
}

func TestUpdateCounts(t *testing.T) {
	w := start(t)
	for _, c := range []struct {
		sql  string
		want int64
	}{
		{"CREATE TABLE shop.t AS FROM range(5)", 5},
		{"DELETE FROM shop.t WHERE range < 2", 2},
		{"SELECT 7::BIGINT AS rows", 0},
		{"REFRESH REFLECTION by_hour", 0},
		{"DROP TABLE shop.t", 0},
	} {
		got, err := w.ExecuteUpdate(w.ctx, c.sql)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.sql)
	}
}

func TestTicketsAndStatementsBelongToTheirToken(t *testing.T) {
	w := start(t)
	_, other := w.reader("other")
	info, err := w.Execute(w.ctx, "SELECT 1")
	require.NoError(t, err)
	_, err = w.fetch(other, info)
	assertCode(t, codes.NotFound, err)
	_, err = w.CancelFlightInfo(other, &arrowflight.CancelFlightInfoRequest{Info: info})
	assertCode(t, codes.NotFound, err)
	assert.Equal(t, "[1]", w.must(info, nil).String())

	statement, err := w.Prepare(w.ctx, "SELECT 2")
	require.NoError(t, err)
	borrowed := flightsql.NewPreparedStatement(w.Client, statement.Handle())
	_, err = borrowed.Execute(other)
	assertCode(t, codes.NotFound, err)
	require.NoError(t, borrowed.Close(other))
	assert.Equal(t, "[2]", w.must(statement.Execute(w.ctx)).String())

	info, err = w.Execute(other, "SELECT 3")
	require.NoError(t, err)
	require.NoError(t, w.rest.RevokeToken(w.ctx, "other"))
	_, err = w.fetch(other, info)
	assertCode(t, codes.Unauthenticated, err)
}

func TestCancellation(t *testing.T) {
	w := start(t)
	for _, sql := range []string{endlessRows, endlessWork} {
		for _, how := range []string{"before the fetch", "during the fetch", "by leaving"} {
			info, err := w.Execute(w.ctx, sql)
			require.NoError(t, err)
			cancel := func() {
				result, err := w.CancelFlightInfo(w.ctx, &arrowflight.CancelFlightInfoRequest{Info: info})
				require.NoError(t, err)
				assert.Equal(t, arrowflight.CancelStatusCancelled, result.GetStatus())
			}
			if how == "before the fetch" {
				cancel()
			}
			ctx, leave := context.WithCancel(w.ctx)
			reader, err := w.DoGet(ctx, info.GetEndpoint()[0].GetTicket())
			if how != "before the fetch" {
				require.NoError(t, err)
				// Nobody is reading, and yet it neither ends nor fills the memory.
				w.awaitRunning(1)
				map[string]func(){"during the fetch": cancel, "by leaving": leave}[how]()
				_, err = read(t, reader)
			}
			assertCode(t, codes.Canceled, err)
			w.awaitRunning(0)
			leave()
		}
	}
}

func TestAClientThatStopsReadingDoesNotOutlastItsToken(t *testing.T) {
	w := start(t)
	_, ctx := w.reader("slow")
	reader, err := w.DoGet(ctx, &arrowflight.Ticket{Ticket: []byte(endlessRows)})
	require.NoError(t, err)
	w.awaitRunning(1)
	require.NoError(t, w.rest.RevokeToken(w.ctx, "slow"))
	w.awaitRunning(0)
	_, err = read(t, reader)
	assertCode(t, codes.Unauthenticated, err)
}

func TestWhatIsAbandonedIsBounded(t *testing.T) {
	w := start(t, func(cfg *server.Config) {
		cfg.FlightLimits.Tickets, cfg.FlightLimits.Prepared, cfg.FlightLimits.PreparedBytes = 3, 2, 1000
		cfg.FlightLimits.Unattended, cfg.FlightLimits.Grace = 1, 2*time.Second
	})
	_, careless := w.reader("careless")
	kept, err := w.Execute(w.ctx, "SELECT 1")
	require.NoError(t, err)
	var infos []*arrowflight.FlightInfo
	for range 5 {
		info, err := w.Execute(careless, endlessRows)
		require.NoError(t, err)
		infos = append(infos, info)
	}
	_, err = w.fetch(careless, infos[1])
	assertCode(t, codes.NotFound, err)
	assert.Equal(t, "[1]", w.must(kept, nil).String(), "another token pushed a ticket out")
	w.awaitRunning(1)

	prepare := func(sql string) *flightsql.PreparedStatement {
		statement, err := w.Prepare(w.ctx, sql)
		require.NoError(t, err)
		return statement
	}
	used, unused := prepare("SELECT 1"), prepare("SELECT 2")
	w.must(used.Execute(w.ctx))
	prepare("SELECT 3")
	w.must(used.Execute(w.ctx))
	_, err = unused.Execute(w.ctx)
	assertCode(t, codes.NotFound, err)
	prepare("SELECT 4" + strings.Repeat(" ", 990))
	_, err = used.Execute(w.ctx)
	assertCode(t, codes.NotFound, err)
}

func TestWhatIsAbandonedExpires(t *testing.T) {
	w := start(t, func(cfg *server.Config) {
		cfg.FlightLimits.TicketLife, cfg.FlightLimits.PreparedLife = time.Millisecond, time.Millisecond
	})
	_, err := w.Execute(w.ctx, endlessRows)
	require.NoError(t, err)
	statement, err := w.Prepare(w.ctx, "SELECT 1")
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		_, err := statement.GetSchema(w.ctx)
		return status.Code(err) == codes.NotFound
	}, time.Minute, 50*time.Millisecond)
	w.awaitRunning(0)
}

func TestPreparedSignatures(t *testing.T) {
	w := start(t)
	types := func(schema *arrow.Schema) (names []string) {
		for i := 0; schema != nil && i < schema.NumFields(); i++ {
			names = append(names, schema.Field(i).Type.String())
		}
		return names
	}
	for _, c := range []struct {
		sql             string
		params, columns []string
	}{
		{"SELECT amount FROM shop.orders WHERE id = ? AND ts < ? AND region IN (?, ?) LIMIT ?",
			[]string{"int64", "timestamp[us]", "utf8", "utf8", "int64"}, []string{"decimal(9, 2)"}},
		{"SELECT $2::DATE, id FROM shop.east WHERE amount > $1", []string{"decimal(9, 2)", "date32"}, []string{"date32", "int32"}},
		{"SELECT ?", []string{"null"}, []string{"null"}},
		{"INSERT INTO shop.orders (region, id) VALUES (?, ?)", []string{"utf8", "int64"}, nil},
		{"DELETE FROM shop.orders o WHERE o.ts = ?", []string{"timestamp[us]"}, nil},
		{"SHOW TABLES", nil, []string{"utf8", "utf8"}},
	} {
		statement, err := w.Prepare(w.ctx, c.sql)
		require.NoError(t, err, c.sql)
		assert.Equal(t, c.params, types(statement.ParameterSchema()), c.sql)
		assert.Equal(t, c.columns, types(statement.DatasetSchema()), c.sql)
	}
	_, limited := w.reader("limited", "shop")
	w.setUp("CREATE SCHEMA hr", "CREATE TABLE hr.pay AS SELECT 1 AS amount")
	for sql, want := range map[string]codes.Code{
		"SELECT nothing FROM shop.orders WHERE id = 1": codes.InvalidArgument,
		"FROM shop.nothing WHERE id = ?":               codes.NotFound,
		"FROM hr.pay WHERE amount = ?":                 codes.PermissionDenied,
		"INSERT INTO shop.orders (id) VALUES (?)":      codes.PermissionDenied,
		"FROM read_text('token') WHERE size = ?":       codes.PermissionDenied,
		"SELECT $999999999":                            codes.ResourceExhausted,
	} {
		_, err := w.Prepare(limited, sql)
		assert.Equal(t, want, status.Code(err), "%s: %v", sql, err)
	}
}

func TestParametersKeepTheirValuesAndTypes(t *testing.T) {
	w := start(t)
	statement, err := w.Prepare(w.ctx, "SELECT $1, typeof($1)")
	require.NoError(t, err)
	for _, c := range []struct {
		t           arrow.DataType
		value, want string
	}{
		{arrow.PrimitiveTypes.Int8, "-128", `-128,"TINYINT"`},
		{arrow.PrimitiveTypes.Int64, "-9223372036854775808", `-9223372036854775808,"BIGINT"`},
		{arrow.PrimitiveTypes.Uint64, "18446744073709551615", `18446744073709551615,"UBIGINT"`},
		{arrow.PrimitiveTypes.Float32, "0.1", `0.1,"FLOAT"`},
		{arrow.PrimitiveTypes.Float64, `"+Inf"`, `"Infinity","DOUBLE"`},
		{arrow.FixedWidthTypes.Boolean, "true", `true,"BOOLEAN"`},
		{arrow.BinaryTypes.String, `"'); DROP TABLE shop.orders; -- ? \\"`, `"'); DROP TABLE shop.orders; -- ? \\","VARCHAR"`},
		{arrow.BinaryTypes.LargeString, `""`, `"","VARCHAR"`},
		{arrow.BinaryTypes.String, "null", `null,"\"NULL\""`},
		{arrow.BinaryTypes.Binary, `"ACf/"`, `"ACf/","BLOB"`},
		{&arrow.Decimal128Type{Precision: 38, Scale: 10}, `"-1234567890123456789012345678.0123456789"`, `"-1234567890123456789012345678.0123456789","DECIMAL(38,10)"`},
		{arrow.FixedWidthTypes.Date32, `"1969-12-31"`, `"1969-12-31","DATE"`},
		{arrow.FixedWidthTypes.Time32ms, `"10:11:12.5"`, `"10:11:12.5","TIME"`},
		{&arrow.TimestampType{Unit: arrow.Second}, "86400", `"1970-01-02T00:00:00","TIMESTAMP"`},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, "1", `"1970-01-01T00:00:00.000000001","TIMESTAMP_NS"`},
		{&arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"}, "1", `"1970-01-01T00:00:00.000000001Z","TIMESTAMPTZ_NS"`},
		{&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Asia/Tokyo"}, "0", `"1970-01-01T00:00:00Z","TIMESTAMP WITH TIME ZONE"`},
		{arrow.FixedWidthTypes.Duration_ms, "1500", `"00:00:01.5","INTERVAL"`},
		{arrow.FixedWidthTypes.MonthDayNanoInterval, `{"months": 1, "days": -2, "nanoseconds": 3000}`, `"1 month -2 days 00:00:00.000003","INTERVAL"`},
		{arrow.ListOf(arrow.BinaryTypes.String), `["a'", null]`, `["a'",null],"VARCHAR[]"`},
		{arrow.StructOf(field("a'", arrow.PrimitiveTypes.Int16)), `{"a'": 1}`, `{"a'":1},"STRUCT(\"a'\" SMALLINT)"`},
		{arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32), `[{"key": "k", "value": 1}]`, `{"k":1},"MAP(VARCHAR, INTEGER)"`},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, `"d"`, `"d","VARCHAR"`},
		// Superset's driver wraps each value in a union.
		{arrow.DenseUnionOf([]arrow.Field{field("0", arrow.PrimitiveTypes.Int64), field("1", arrow.BinaryTypes.String)}, []arrow.UnionTypeCode{0, 1}),
			`[1, "u"]`, `"u","VARCHAR"`},
	} {
		statement.SetParameters(batchOf(t, `[{"p": `+c.value+`}]`, field("p", c.t)))
		info, err := statement.Execute(w.ctx)
		if assert.NoError(t, err, c.t) {
			assert.Equal(t, "["+c.want+"]", w.must(info, nil).String(), c.t)
		}
	}
	statement.SetParameters(batchOf(t, `[{"p": 1}, {"p": 2}]`, field("p", arrow.PrimitiveTypes.Int8)))
	_, err = statement.Execute(w.ctx)
	assertCode(t, codes.InvalidArgument, err)
}

func TestPreparedQueriesAreAcceleratedAndNeverStale(t *testing.T) {
	w := start(t)
	statement, err := w.Prepare(w.ctx, "SELECT count(*) FROM shop.orders WHERE region = ? AND ts >= ? AND ts < ?")
	require.NoError(t, err)
	micros := &arrow.TimestampType{Unit: arrow.Microsecond}
	statement.SetParameters(batchOf(t, `[{"r": "east", "a": "2026-01-02", "b": "2026-01-03"}]`,
		field("r", arrow.BinaryTypes.String), field("a", micros), field("b", micros)))
	got := w.must(statement.Execute(w.ctx))
	assert.Equal(t, "[480]", got.String())
	assert.Equal(t, []string{"by_hour"}, got.report(t).Reflections)
	w.setUp("INSERT INTO shop.orders (ts, region) VALUES ('2026-01-02 05:00', 'east')")
	assert.Equal(t, "[481]", w.must(statement.Execute(w.ctx)).String())

	described, err := statement.GetSchema(w.ctx)
	require.NoError(t, err)
	schema, err := arrowflight.DeserializeSchema(described.GetSchema(), memory.DefaultAllocator)
	require.NoError(t, err)
	assert.True(t, schema.Equal(got.schema))
}

func TestRowsOfAnInsertCommitTogether(t *testing.T) {
	w := start(t)
	w.setUp("CREATE TABLE shop.t (id INTEGER, name VARCHAR)")
	update := func(sql, rows string) (int64, error) {
		statement, err := w.Prepare(w.ctx, sql)
		require.NoError(t, err)
		statement.SetParameters(batchOf(t, rows, field("id", arrow.BinaryTypes.String), field("name", arrow.BinaryTypes.String)))
		return statement.ExecuteUpdate(w.ctx)
	}
	const insert = "INSERT INTO shop.t VALUES (?, upper(?)) -- one row"
	_, err := update(insert, `[{"id": "1", "name": "a"}, {"id": "two", "name": "b"}]`)
	assertCode(t, codes.InvalidArgument, err)
	n, err := update(insert, `[{"id": "1", "name": "a"}, {"id": "2", "name": null}, {"id": "3", "name": "?"}]`)
	require.NoError(t, err)
	assert.EqualValues(t, 3, n)
	assert.Equal(t, `[1,"A"] [2,null] [3,"?"]`, w.query("FROM shop.t ORDER BY id").String())

	_, err = update("DELETE FROM shop.t WHERE id = ?::INTEGER AND name = ?", `[{"id": "1", "name": "A"}, {"id": "two", "name": "?"}]`)
	assert.ErrorContains(t, err, "the first 1 of 2 rows")

	long := `{"id": "9", "name": "` + strings.Repeat("x", 100_000) + `"}`
	n, err = update(insert, "["+strings.Repeat(long+",", 49)+long+"]")
	require.NoError(t, err)
	assert.EqualValues(t, 50, n)
	assert.Equal(t, "[52]", w.query("SELECT count(*) FROM shop.t").String())
}
