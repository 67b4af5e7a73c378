package query

import (
	"testing"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/reflections"
)

// blamesInput fails unless an error is the sender's to fix.
func blamesInput(t *testing.T, err error) {
	if err != nil && fault.Is(err, fault.Internal) {
		t.Fatalf("bad input gave an internal error: %v", err)
	}
}

func FuzzCommands(f *testing.F) {
	for _, seed := range []string{
		"CREATE OR REPLACE REFLECTION r WITH (refresh = 'every 5m', keep = 'day 30d') AS SELECT 1",
		"ALTER TABLE a.b CREATE AGGREGATE REFLECTION r USING DIMENSIONS (c BY DAY) MEASURES (m (SUM, APPROX COUNT DISTINCT)) PARTITION BY (bucket(4, c))",
		"EXPLAIN CREATE MATERIALIZED VIEW a.v (x) AS (SELECT 1)", "INSERT INTO a.b (c) VALUES (1)", "DELETE FROM a.b x WHERE (c)", "DESCRIBE TABLE a.b",
		"CREATE TABLE a.b PARTITIONED BY (day(ts)) AS FROM t", "ALTER REFLECTION r SET (a = 'b')", "EXPLAIN EXPLAIN",
		"WITH a AS (FROM t), b AS (PIVOT a ON x, y IN (1) USING sum(z)) FROM b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		text, err := syntax.Lex(sql)
		if blamesInput(t, err); err != nil {
			return
		}
		_, err = parseCommand(text)
		blamesInput(t, err)
		_, err = withFrom(text)
		blamesInput(t, err)
		if term, _, ok := openPivotTerm(text); ok && (term.From >= term.To || term.To > len(text.Tokens)) {
			t.Fatalf("the term %v is not in the statement", term)
		}
	})
}

func FuzzHints(f *testing.F) {
	f.Add(`no_reflections(false), choose_reflections("a", 'b', c) other(1)`)
	f.Fuzz(func(t *testing.T, hint string) {
		_, err := parseHints([]string{hint})
		blamesInput(t, err)
	})
}

func FuzzOptions(f *testing.F) {
	for name, value := range map[string]string{
		"refresh": "cron 0 8 * * *", "max_staleness": "1h30m", "keep": "day 30d", "publish": `a."b"`, "partition_by": "day(ts), bucket(4, c)", "sort_by": "a DESC",
	} {
		f.Add(name, value)
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		options, err := reflections.ParseOptions(map[string]string{name: value})
		if blamesInput(t, err); err == nil && options.MaxStaleness < 0 {
			t.Fatalf("%q gives a negative staleness", value)
		}
	})
}
