package advisor_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/reflections/advisor"
)

func TestWorkloadFilesAsPeopleSaveThem(t *testing.T) {
	s := newShop(t, 2000, querytest.Options{})
	queries := []string{
		"SELECT channel, count(*)\nFROM shop.orders -- it's; fine;\nWHERE status <> 'a;\nb'\nGROUP BY 1",
		"WITH o AS (\nSELECT * FROM shop.orders\n)\nSELECT status, sum(price) FROM o GROUP BY 1",
		"SELECT max(price) FROM shop.orders\nUNION ALL\nSELECT min(price) FROM shop.orders",
	}
	clean := strings.Join(queries, ";\n") + ";\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	around := func(bad string) string { return queries[0] + ";\n" + bad + "\n" + queries[1] + ";\n" + queries[2] }
	want := s.adviseOn(clean)
	require.NotEmpty(t, want.Recommendations)
	for name, c := range map[string]struct {
		file    string
		skipped []int
	}{
		"Windows":          {"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), nil},
		"UTF-16":           {utf16, nil},
		"empty statements": {";;\n\n/* a; b */\n" + strings.Join(queries, " ;;\n\n") + ";\n-- end", nil},
		"one line":         {strings.Join(queries, "; "), nil},
		"GO":               {strings.Join(queries, "\nGO\n"), nil},
		"no semicolons":    {strings.Join(queries, "\n\n"), nil},
		"title":            {"Ann's dashboard\n\n" + clean, []int{1}},
		"typo":             {around("SELEC 1 FROM shop.orders;"), []int{6}},
		"open quote":       {around("SELECT 'oops FROM shop.orders;"), []int{6}},
		"open parenthesis": {around("SELECT count(* FROM shop.orders;"), []int{6}},
		"open comment":     {around("SELECT /* 1;"), []int{6}},
		"unknown table":    {around("\n-- old\nSELECT * FROM shop.gone;"), []int{8}},
		"command":          {around("DROP TABLE shop.orders;"), []int{6}},
		"not UTF-8":        {around("SELECT 'caf\xe9';"), []int{6}},
	} {
		got := s.adviseOn(c.file)
		var lines []int
		for _, skipped := range got.Skipped {
			lines = append(lines, skipped.Line)
		}
		assert.Equal(t, c.skipped, lines, "%s: %v", name, got.Skipped)
		assert.Equal(t, want.Message, got.Message, name)
	}

	assert.Equal(t, "There is no query here that reads an Iceberg table.", s.adviseOn("").Message)
	_, err = s.advisor().RecommendForScript(t.Context(), make([]byte, advisor.MaxScriptBytes+1), advisor.Budget{})
	assert.Equal(t, fault.LimitExceeded, fault.CodeOf(err))
}
