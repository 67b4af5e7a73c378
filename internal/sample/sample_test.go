package sample_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

func TestTPCHGivesThePublishedAnswers(t *testing.T) {
	_, c := servertest.Start(t, servertest.Config(t))
	tables := 0
	for range 2 {
		require.NoError(t, sample.TPCH.CreateTables(t.Context(), c, 0.01, func(string, int64) { tables++ }))
	}
	require.Equal(t, 8, tables)

	engine, err := duckdb.Open(duckdb.Config{})
	require.NoError(t, err)
	defer engine.Close()
	answers, err := engine.Strings(t.Context(), "SELECT answer FROM tpch_answers() WHERE scale_factor = 0.01 ORDER BY query_nr")
	require.NoError(t, err)
	queries, err := sample.TPCH.Queries(t.Context())
	require.NoError(t, err)
	require.Len(t, queries, 22)

	for i, query := range queries {
		t.Run(fmt.Sprint("Q", i+1), func(t *testing.T) {
			var want [][]string
			for line := range strings.Lines(answers[i][0].String) {
				want = append(want, strings.Split(strings.TrimSuffix(line, "\n"), "|"))
			}
			got := servertest.Rows(t, c, query)
			require.Len(t, got, len(want)-1)
			for r, row := range got {
				require.Len(t, row, len(want[0]))
				for n, value := range row {
					assert.True(t, sameValue(value, want[r+1][n]), "row %d: %s is %s, not %s", r+1, want[0][n], value, want[r+1][n])
				}
			}
		})
	}
}

func sameValue(got, want string) bool {
	a, errA := strconv.ParseFloat(got, 64)
	b, errB := strconv.ParseFloat(want, 64)
	if errA == nil && errB == nil {
		return math.Abs(a-b) <= 1e-12*math.Abs(b)
	}
	return got == want || (got == "null" && (want == "NULL" || want == ""))
}

func TestDemoRunsAgainOnItsOwnData(t *testing.T) {
	_, c := servertest.Start(t, servertest.Config(t))
	demo, err := sample.NewDemo("security", 0.01)
	require.NoError(t, err)
	for _, events := range []string{"50500", "51005"} {
		var out strings.Builder
		query, err := demo.Run(t.Context(), c, &out)
		require.NoError(t, err, out.String())
		assert.Contains(t, out.String(), events+" sign-ins")
		assert.Contains(t, out.String(), "incremental")
		assert.Len(t, servertest.Rows(t, c, query), 5)
		assert.Equal(t, [][]string{{events}}, servertest.Rows(t, c, "SELECT count(DISTINCT event_id) FROM security.auth_events"))
	}
	assert.Equal(t, [][]string{{"100.64.0.7"}}, servertest.Rows(t, c, "SELECT ip FROM security.ip_reputation WHERE ip = '"+sample.Address(199_992)+"'"))
}

func TestEveryVariantOfAPanelIsNew(t *testing.T) {
	end := sample.NewSecurity(1).End
	for _, panel := range sample.Dashboard {
		texts := map[string]bool{}
		for variant := range sample.Variants {
			texts[panel.SQL(end, variant)] = true
		}
		assert.Len(t, texts, sample.Variants, panel.Title)
	}
}
