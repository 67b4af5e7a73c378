package sample_test

import (
	"flag"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

var tpcdsScale = flag.Float64("tpcds-scale", 0.01, "the scale factor of the TPC-DS test")

// runTPC loads a data set with its reflections, and requires each query to
// answer alike with and without them. It returns the answers, and how many were accelerated.
func runTPC(t *testing.T, set sample.TPC, scale float64) (answers []*client.Reply, accelerated int) {
	_, c := servertest.Start(t, servertest.Config(t))
	require.NoError(t, set.CreateTables(t.Context(), c, scale, func(string, int64) {}))
	require.NoError(t, set.CreateTables(t.Context(), c, scale, func(table string, _ int64) { t.Errorf("%s was loaded twice", table) }))
	statements, err := set.Reflections()
	require.NoError(t, err)
	for _, statement := range statements {
		_, err := c.Run(t.Context(), statement)
		require.NoError(t, err, statement)
	}
	queries, err := set.Queries(t.Context())
	require.NoError(t, err)
	for i, query := range queries {
		base, err := c.Query(t.Context(), client.Request{SQL: query, NoReflections: true, NoCache: true})
		require.NoError(t, err, "Q%d", i+1)
		got, err := c.Query(t.Context(), client.Request{SQL: query, NoCache: true})
		require.NoError(t, err, "Q%d", i+1)
		assert.Equal(t, base.Columns, got.Columns, "Q%d", i+1)
		assertRows(t, fmt.Sprint("Q", i+1), textOf(base), textOf(got))
		if answers = append(answers, got); len(got.Acceleration.Reflections) > 0 {
			accelerated++
		}
		t.Logf("Q%d: %d rows from %v", i+1, len(got.Rows), got.Acceleration.Reflections)
	}
	assert.Empty(t, servertest.Rows(t, c, "SELECT sql FROM sys.queries WHERE verdicts LIKE '%\"failed\"%'"))
	t.Logf("%d of %d queries are accelerated", accelerated, len(queries))
	return answers, accelerated
}

func textOf(reply *client.Reply) [][]string {
	rows := make([][]string, len(reply.Rows))
	for i, row := range reply.Rows {
		for _, cell := range row {
			rows[i] = append(rows[i], cell.String())
		}
	}
	return rows
}

func assertRows(t *testing.T, name string, want, got [][]string) {
	if !assert.Len(t, got, len(want), name) {
		return
	}
	for r, row := range got {
		require.Len(t, row, len(want[r]), name)
		for n, value := range row {
			if !assert.True(t, sameValue(value, want[r][n]), "%s: row %d is %v, not %v", name, r+1, row, want[r]) {
				return
			}
		}
	}
}

func sameValue(got, want string) bool {
	a, errA := strconv.ParseFloat(got, 64)
	b, errB := strconv.ParseFloat(want, 64)
	return got == want || errA == nil && errB == nil && math.Abs(a-b) <= 1e-12*math.Abs(b) || got == "null" && (want == "NULL" || want == "")
}

func TestTPCHGivesThePublishedAnswers(t *testing.T) {
	answers, accelerated := runTPC(t, sample.TPCH, 0.01)
	require.Len(t, answers, 22)
	assert.GreaterOrEqual(t, accelerated, 18)

	engine, err := duckdb.Open(duckdb.Config{})
	require.NoError(t, err)
	defer engine.Close()
	published, err := engine.Strings(t.Context(), "SELECT answer FROM tpch_answers() WHERE scale_factor = 0.01 ORDER BY query_nr")
	require.NoError(t, err)
	for i, answer := range answers {
		var want [][]string
		for line := range strings.Lines(published[i][0].String) {
			want = append(want, strings.Split(strings.TrimSuffix(line, "\n"), "|"))
		}
		assertRows(t, fmt.Sprint("Q", i+1), want[1:], textOf(answer))
	}
}

func TestTPCDSAnswersAlikeWithReflections(t *testing.T) {
	answers, accelerated := runTPC(t, sample.TPCDS, *tpcdsScale)
	require.Len(t, answers, 99)
	assert.GreaterOrEqual(t, accelerated, 50)
}

// The 1 of a discount, the 2 of a half and the place of a country code belong to formulas.
func TestNoTPCReflectionHoldsALiteral(t *testing.T) {
	formulas := regexp.MustCompile(`(sort|partition)_by = '[^']*'|date_trunc\('\w+'|\(1 [-+] |\) / 2\)|FROM 1 FOR 2|--.*`)
	for _, set := range []sample.TPC{sample.TPCH, sample.TPCDS} {
		statements, err := set.Reflections()
		require.NoError(t, err)
		for _, statement := range statements {
			assert.NotRegexp(t, `'|\b[0-9]`, formulas.ReplaceAllString(statement, ""))
		}
	}
}
