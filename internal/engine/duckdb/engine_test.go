package duckdb

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

func openEngine(t testing.TB, cfg Config) *Engine {
	t.Helper()
	e, err := Open(cfg)
	require.NoError(t, err)
	t.Cleanup(e.Close)
	return e
}

func drain(result *engine.Result) error {
	defer result.Close()
	for _, err := range result.Batches {
		if err != nil {
			return err
		}
	}
	return nil
}

func TestTypesAreSpelledAsDescribeSpellsThem(t *testing.T) {
	e := openEngine(t, Config{})
	for _, query := range []string{
		"SELECT * FROM test_all_types()",
		`SELECT {'a b': 1, 'select': 2, 'A': 3, 'name': 4, 'é': 5}, row(1, 'x'), NULL, [NULL], [], 1 a, 2 a,
			'{}'::JSON, ['{}'::JSON], 1::VARIANT, 'POINT(1 1)'::GEOMETRY, now()::TIMESTAMPTZ_NS, 'a' COLLATE nocase,
			'a'::ENUM('a', 'b''c'), {'t': ['01:00:00+02'::TIMETZ]}, map{1::UHUGEINT: '1'::BIT}, row(1::UHUGEINT, 2)`,
	} {
		described, err := e.Strings(t.Context(), "DESCRIBE "+query)
		require.NoError(t, err)
		var want []plan.Field
		for _, row := range described {
			want = append(want, plan.Field{Name: row[0].String, Type: plan.Type(row[1].String)})
		}
		fields, err := e.Describe(t.Context(), query)
		require.NoError(t, err)
		assert.Equal(t, want, fields)

		result, err := e.Query(t.Context(), engine.Statement{SQL: query})
		require.NoError(t, err)
		assert.Equal(t, want, result.Fields)
		assert.NoError(t, drain(result))
	}
}

func TestArgumentsKeepTheirTypes(t *testing.T) {
	e := openEngine(t, Config{})
	for want, arg := range map[string]plan.Value{
		"true":                   {Type: plan.Boolean, Int: 1},
		"-1":                     {Type: plan.TinyInt, Int: -1},
		"2":                      {Type: plan.SmallInt, Int: 2},
		"3":                      {Type: plan.Integer, Int: 3},
		"4":                      {Type: plan.BigInt, Int: 4},
		"-5":                     {Type: plan.HugeInt, Int: -5},
		"0.5":                    {Type: plan.Float, Float: 0.5},
		"0.1":                    {Type: plan.Double, Float: 0.1},
		"-12.34":                 {Type: plan.DecimalType(9, 2), Int: -1234},
		"-0.001":                 {Type: plan.DecimalType(30, 3), Int: -1},
		"it's\x00":               {Type: plan.Varchar, Text: "it's\x00"},
		"":                       {Type: plan.Varchar},
		"1970-01-02":             {Type: plan.Date, Int: 1},
		"1970-01-01 00:00:01":    {Type: plan.Timestamp, Int: 1e6},
		"1970-01-01 00:00:02+00": {Type: plan.TimestampTZ, Int: 2e6},
	} {
		rows, err := e.textRows(t.Context(), engine.Statement{SQL: "SELECT typeof($1), $1::VARCHAR", Args: []plan.Value{arg}, Reuse: true})
		require.NoError(t, err)
		assert.Equal(t, []string{string(arg.Type), want}, []string{rows[0][0].String, rows[0][1].String})
	}
}

func TestKeptStatementFollowsAReplacedTable(t *testing.T) {
	e := openEngine(t, Config{})
	for _, value := range []string{"1", "1.5", "true"} {
		require.NoError(t, e.Exec(t.Context(), "CREATE OR REPLACE TABLE t AS SELECT "+value+" AS v"))
		for _, asWritten := range []bool{false, true} {
			rows, err := e.textRows(t.Context(), engine.Statement{SQL: "SELECT v FROM t", Reuse: true, AsWritten: asWritten})
			require.NoError(t, err)
			assert.Equal(t, value, rows[0][0].String)
		}
	}
}

func TestOnlyStatementsAsWrittenSkipTheOptimizer(t *testing.T) {
	e := openEngine(t, Config{})
	for _, asWritten := range []bool{true, false, true, false} {
		rows, err := e.textRows(t.Context(), engine.Statement{SQL: "SELECT current_setting('enable_optimizer')", AsWritten: asWritten})
		require.NoError(t, err)
		assert.Equal(t, strconv.FormatBool(!asWritten), rows[0][0].String)
	}
}

func TestKeptPlanSeesNewRowsAndArguments(t *testing.T) {
	e := openEngine(t, Config{})
	require.NoError(t, e.Exec(t.Context(), "CREATE TABLE t (v BIGINT)"))
	for i := range int64(3) {
		require.NoError(t, e.Exec(t.Context(), "INSERT INTO t FROM range(10)"))
		rows, err := e.textRows(t.Context(), engine.Statement{SQL: "SELECT count(*) FROM t WHERE v <= $1::BIGINT",
			Args: []plan.Value{{Type: plan.BigInt, Int: i}}, Reuse: true, AsWritten: true})
		require.NoError(t, err)
		assert.Equal(t, strconv.FormatInt((i+1)*(i+1), 10), rows[0][0].String)
	}
}

func TestErrorsHaveCodesAndNoExcerpt(t *testing.T) {
	dir := t.TempDir()
	torn := filepath.Join(dir, "torn.parquet")
	require.NoError(t, os.WriteFile(torn, []byte("PAR1 and then nothing of use"), 0o600))
	outside := filepath.Join(t.TempDir(), "outside.csv")
	require.NoError(t, os.WriteFile(outside, []byte("a\n1\n"), 0o600))
	e := openEngine(t, Config{AllowedDirs: []string{dir}, MemoryLimit: "32MB"})
	for sql, want := range map[string]fault.Code{
		"SELEC 1":               fault.Syntax,
		"SELECT 1\x00 + 1":      fault.Syntax,
		"SELECT missing":        fault.InvalidQuery,
		"FROM missing":          fault.InvalidQuery,
		"SELECT 'x'::INT":       fault.Execution,
		"SELECT 2147483647 + 1": fault.Execution,
		"SELECT list(range) FROM range(1000000000)":                     fault.LimitExceeded,
		"SELECT if(range < 3000000, '1', 'x')::INT FROM range(4000000)": fault.Execution,
		"FROM read_parquet(" + plan.QuoteText(torn) + ")":               fault.Corrupt,
		"FROM read_parquet(" + plan.QuoteText(torn+".gone") + ")":       fault.Unavailable,
		"FROM read_csv(" + plan.QuoteText(outside) + ")":                fault.Forbidden,
	} {
		result, err := e.Query(t.Context(), engine.Statement{SQL: sql})
		if err == nil {
			err = drain(result)
		}
		require.Error(t, err, sql)
		assert.Equal(t, want, fault.CodeOf(err), "%s: %v", sql, err)
		assert.NotContains(t, err.Error(), "LINE 1")
	}
	assert.ErrorContains(t, e.Exec(t.Context(), "SET threads = 1"), "locked")
	assert.Error(t, e.Exec(t.Context(), "CREATE TABLE a (i INT); CREATE TABLE b (i INT)"))
	assert.Error(t, e.Exec(t.Context(), "FROM a"))
}

func TestParse(t *testing.T) {
	e := openEngine(t, Config{})
	tree, err := e.Parse(t.Context(), "SELECT 'it''s'")
	require.NoError(t, err)
	assert.Contains(t, string(tree), "it's")

	_, err = e.Parse(t.Context(), "SELECT\n'éé' frm x y")
	assert.Equal(t, fault.Syntax, fault.CodeOf(err))
	assert.ErrorContains(t, err, `near "x"`)
	_, offset, _ := fault.OffsetOf(err)
	assert.Equal(t, len("SELECT\n'éé' frm "), offset)

	_, err = e.Parse(t.Context(), "DROP TABLE t")
	assert.Equal(t, fault.Unsupported, fault.CodeOf(err))
}

func TestStatementsRunWhileResultsAreOpen(t *testing.T) {
	e := openEngine(t, Config{})
	var open []*engine.Result
	for range maxIdleConns + 1 {
		result, err := e.Query(t.Context(), engine.Statement{SQL: "SELECT current_setting('TimeZone')"})
		require.NoError(t, err)
		open = append(open, result)
	}
	e.Close()
	for _, result := range open {
		result.Rename([]string{"zone"})
		batch, err := result.Next()
		require.NoError(t, err)
		assert.Equal(t, "zone", batch.ColumnName(0))
		assert.Equal(t, "UTC", batch.Column(0).ValueStr(0))
		_, err = result.Next()
		assert.ErrorIs(t, err, io.EOF)
		result.Close()
	}
	assert.Equal(t, fault.Unavailable, fault.CodeOf(e.Exec(t.Context(), "SELECT 1")))
}

func TestCancellingInterruptsOnlyItsOwnStatement(t *testing.T) {
	e := openEngine(t, Config{})
	for range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		assert.ErrorIs(t, e.Exec(ctx, "SELECT sum(hash(range)) FROM range(10000000000000)"), context.Canceled)
		assert.NoError(t, e.Exec(t.Context(), "SELECT sum(hash(range)) FROM range(100000)"))
	}
}

func TestStoreCountsItsRows(t *testing.T) {
	dir := t.TempDir()
	e := openEngine(t, Config{AllowedDirs: []string{dir}})
	rows, err := e.Store(t.Context(), "COPY (?) TO "+plan.QuoteText(filepath.Join(dir, "t?.parquet")), "SELECT '?' FROM range(3)")
	require.NoError(t, err)
	assert.EqualValues(t, 3, rows)
}
