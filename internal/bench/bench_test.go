package bench

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/client"
)

// Run fails on any answer that differs from plain DuckDB's.
func TestEverySuiteAgreesWithTheBaseline(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("TMPDIR", t.TempDir())
	report, err := Run(t.Context(), Options{Rows: minRows, Progress: io.Discard})
	require.NoError(t, err)
	require.Len(t, report.Suites, slices.IndexFunc(suites, func(s suite) bool { return s.byName }))
	assert.Equal(t, "incremental", report.Suites[slices.Index(Suites(), "refresh")].Measurements[0].How)
	assert.Len(t, report.Suites[slices.Index(Suites(), "scheduler")].Figures, 5)
	var text strings.Builder
	require.NoError(t, report.Print(&text))
	assert.Contains(t, text.String(), "geometric mean")
}

func TestWrongAnswersAreCaught(t *testing.T) {
	want := &answer{names: []string{"n", "x", "s"}, rows: [][]any{{int64(1), 0.3, nil}}}
	for rows, right := range map[string]bool{
		`[[1, 0.30000000000000004, null]]`: true,
		`[[2, 0.3, null]]`:                 false,
		`[[1, 0.3001, null]]`:              false,
		`[[1, 0.3, "null"]]`:               false,
		`[]`:                               false,
	} {
		reply := &client.Reply{Columns: []client.Column{{Name: "n"}, {Name: "x"}, {Name: "s"}}}
		require.NoError(t, json.Unmarshal([]byte(rows), &reply.Rows))
		assert.Equal(t, right, want.check(reply) == nil, rows)
	}
}

func TestSummary(t *testing.T) {
	result := summarize("suite", []Measurement{{Ratio: 1000}, {Ratio: 10}})
	assert.InDelta(t, 100, result.GeometricMean, 1e-9)
	assert.InDelta(t, 10, result.Minimum, 0)
}
