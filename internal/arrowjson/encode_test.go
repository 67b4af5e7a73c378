package arrowjson

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
)

func encode(t *testing.T, e *duckdb.Engine, query string) []string {
	t.Helper()
	result, err := e.Query(t.Context(), engine.Statement{SQL: query})
	require.NoError(t, err, query)
	defer result.Close()
	var lines []string
	for batch, err := range result.Batches {
		require.NoError(t, err)
		rows, err := NewRows(batch)
		require.NoError(t, err)
		for i := range int(batch.NumRows()) {
			line := rows.Append(nil, i)
			assert.True(t, json.Valid(line), "%s", line)
			lines = append(lines, string(line))
		}
	}
	return lines
}

func TestEveryType(t *testing.T) {
	e, err := duckdb.Open(duckdb.Config{})
	require.NoError(t, err)
	defer e.Close()
	for values, want := range map[string]string{
		"NULL, true, -1::TINYINT, 255::UTINYINT, 18446744073709551615::UBIGINT":     `null,true,-1,255,18446744073709551615`,
		"'-170141183460469231731687303715884105728'::HUGEINT, -5::HUGEINT":          `-170141183460469231731687303715884105728,-5`,
		"9223372036854775808::HUGEINT, (-1)::BIGNUM":                                `9223372036854775808,-1`,
		"'340282366920938463463374607431768211455'::UHUGEINT":                       `340282366920938463463374607431768211455`,
		"1.50, -0.05, 0.000, 12::DECIMAL(38,0), -1.5::DECIMAL(38,30)":               `"1.50","-0.05","0.000","12","-1.500000000000000000000000000000"`,
		"0.1::FLOAT, 1::DOUBLE, 1e20, 1e-7, -(0::DOUBLE)":                           `0.1,1.0,1e+20,1e-07,-0.0`,
		"'nan'::DOUBLE, 'inf'::FLOAT, '-inf'::DOUBLE":                               `"NaN","Infinity","-Infinity"`,
		`'null'::JSON, 'null'`:                                                      `null,"null"`,
		`'é"\' || chr(10) || chr(0), '{"a": 1}'::JSON, '\xFF'::BLOB`:                `"é\"\\\n\u0000","{\"a\": 1}","/w=="`,
		"DATE '2024-02-29', DATE '12345-01-01', DATE '0044-03-15 (BC)'":             `"2024-02-29","+12345-01-01","-0043-03-15"`,
		"DATE 'infinity', TIMESTAMP '-infinity', 'infinity'::TIMESTAMP_S":           `"infinity","-infinity","infinity"`,
		"TIMESTAMP '1969-12-31 23:59:59.05', TIMESTAMPTZ '2024-01-01 01:00:00+01'":  `"1969-12-31T23:59:59.05","2024-01-01T00:00:00Z"`,
		"'2024-01-01 00:00:00.000000001'::TIMESTAMP_NS, '2024-01-01'::TIMESTAMP_MS": `"2024-01-01T00:00:00.000000001","2024-01-01T00:00:00"`,
		"TIME '24:00:00', TIME '01:02:10.5', '01:02:03+05:30'::TIMETZ":              `"24:00:00","01:02:10.5","01:02:03+05:30"`,
		"INTERVAL '1 month 2 days', INTERVAL 3000000 HOURS":                         `"1 month 2 days","3000000:00:00"`,
		"'0101'::BIT, 'b'::ENUM('a', 'b'), 'POINT(1 2)'::GEOMETRY, 1::VARIANT":      `"0101","b","POINT (1 2)","1"`,
		"'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'::UUID":                              `"f81d4fae-7dec-11d0-a765-00a0c91e6bf6"`,
		"[1, NULL], [], [[1.5], NULL], [1, 2]::HUGEINT[2], [NULL]":                  `[1,null],[],[["1.5"],null],[1,2],[null]`,
		`{'a"': 1::UHUGEINT, 'b': {'c': NULL::INT}}, row(1, 'x')`:                   `{"a\"":1,"b":{"c":null}},[1,"x"]`,
		"map{'k': 1::HUGEINT}, map{1: 'v'}, map{['x']: 1}":                          `{"k":1},{"1":"v"},{"[\"x\"]":1}`,
		"'x'::UNION(n INT, s VARCHAR), NULL::UNION(n INT)":                          `{"s":"x"},null`,
	} {
		assert.Equal(t, []string{"[" + want + "]"}, encode(t, e, "SELECT "+values), values)
	}
	assert.Len(t, encode(t, e, "FROM test_all_types()"), 3)

	// Nested offsets and order hold across batches, and through the casts to text.
	rows := encode(t, e, "SELECT [range, -range], {'i': to_days(range::INT)} FROM range(5000) ORDER BY range DESC")
	assert.Equal(t, `[[4999,-4999],{"i":"4999 days"}]`, rows[0])
	assert.Equal(t, `[[2,-2],{"i":"2 days"}]`, rows[4997])
}
