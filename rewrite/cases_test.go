package rewrite_test

import (
	"cmp"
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
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/query"
)

func script(t testing.TB, name string) []*syntax.Text {
	content, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	statements, err := syntax.LexScript(string(content))
	require.NoError(t, err)
	return statements
}

// newShop runs shop.sql in the oracle, and copies its tables into the lake.
func newShop(t *testing.T) lab {
	l := newLab(t)
	for _, statement := range script(t, "shop.sql") {
		// A temporary macro would belong to one connection of the pool.
		require.NoError(t, l.oracle.Exec(t.Context(), strings.Replace(statement.SQL, "TEMP MACRO", "MACRO", 1)))
	}
	for _, table := range []string{"regions", "customers", "products", "orders", "returns"} {
		file := filepath.Join(l.Lake.LocalDirs()[0], table+".parquet")
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		require.NoError(t, l.oracle.Exec(t.Context(), "COPY shop."+table+" TO "+plan.QuoteText(file)))
		_, err := l.Service.Load(t.Context(), "shop."+table, "FROM read_parquet("+plan.QuoteText(file)+")")
		require.NoError(t, err)
	}
	return l
}

// A "hit" must be served by a reflection. In the other cases a naive match is wrong.
func TestShopCases(t *testing.T) {
	content, err := os.ReadFile("testdata/rewrite.jsonl")
	require.NoError(t, err)
	shop := newShop(t)
	for line := range strings.Lines(string(content)) {
		var c struct {
			ID, Query, Expect, Why string
			Reflections            []string
			Ordered                bool
		}
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		t.Run(c.ID, func(t *testing.T) {
			l := shop.in(t)
			hint := ""
			for i, definition := range c.Reflections {
				_, err := l.Try(query.Request{SQL: fmt.Sprintf("CREATE REFLECTION r%d AS %s", i, definition)})
				if c.Expect != "hit" && fault.Is(err, fault.InvalidQuery) {
					continue
				}
				require.NoError(t, err)
				defer l.Run(fmt.Sprint("DROP REFLECTION r", i))
				hint += fmt.Sprintf("/*+ choose_reflections(r%d) */ ", i)
			}
			want, err := l.plain(query.Request{SQL: c.Query})
			require.NoError(t, err)
			got, problem := l.compare(query.Request{SQL: hint + c.Query}, want, c.Ordered)
			require.Empty(t, problem, c.Why)
			assert.True(t, c.Expect != "hit" || len(got.Reflections) > 0, "%s\n%s", c.Why, got.Explanation())
		})
	}
}

// The scripts in testdata/rules hold CREATE statements, and queries with a hint
// that says what must become of the latest reflection: /*+ served */, or the
// code of the reason against it. Every query must answer as plain DuckDB does.
func TestRules(t *testing.T) {
	l := newLab(t)
	for _, statement := range script(t, "small.sql") {
		l.both(statement.SQL)
	}
	files, err := filepath.Glob("testdata/rules/*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".sql"), func(t *testing.T) {
			l := l.in(t)
			defer l.Run("DROP REFLECTION IF EXISTS r")
			for _, statement := range script(t, filepath.Join("rules", filepath.Base(file))) {
				switch sql := strings.TrimSpace(statement.SQL); {
				case statement.Hints != nil:
					l.expect(sql, strings.TrimSpace(statement.Hints[0]))
				case strings.HasPrefix(sql, "CREATE OR REPLACE REFLECTION"):
					l.Run(sql)
				default:
					l.both(sql)
				}
			}
		})
	}
}

func (l lab) expect(sql, outcome string) {
	request := query.Request{SQL: sql}
	want, err := l.plain(request)
	if !assert.NoError(l, err, sql) {
		return
	}
	got, problem := l.compare(request, want, strings.Contains(sql, "ORDER BY ALL"))
	if !assert.Empty(l, problem, sql) {
		return
	}
	var code string
	for _, verdict := range got.Verdicts {
		code = string(verdict.Code)
	}
	if got.Reflections != nil {
		code = "served"
	}
	assert.Equal(l, outcome, cmp.Or(code, "no_candidates"), "%s\n%s", sql, got.Explanation())
}
