package rewrite_test

import (
	"context"
	"testing"
	"time"

	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

// Whatever DuckDB accepts must bind, match and print without a panic.
func FuzzBinder(f *testing.F) {
	w := querytest.New(f, querytest.Options{Threads: 1})
	for _, statement := range script(f, "small.sql") {
		w.Run(statement.SQL)
	}
	w.Run("CREATE REFLECTION r AS SELECT date_trunc('hour', ts), channel, store, product, sum(units), median(price) FROM s.sales GROUP BY ALL")
	for _, file := range []string{"spelling", "measures", "time", "joins"} {
		for _, statement := range script(f, "rules/"+file+".sql") {
			if statement.Hints != nil {
				f.Add(statement.SQL)
			}
		}
	}
	f.Fuzz(func(t *testing.T, sql string) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		session := w.Service.Session(ctx, 0)
		defer session.Close()
		text, err := syntax.Lex(sql)
		if err != nil {
			return
		}
		source, err := session.Resolve(text)
		if err != nil {
			return
		}
		query, err := session.Plan(source, planner.Choice{})
		if err != nil {
			return
		}
		if _, err := query.BaseSQL(); err != nil && ctx.Err() == nil {
			t.Fatalf("a planned query does not print: %v", err)
		}
		if (query.RewrittenSQL() == "") != (query.Reflections == nil) {
			t.Fatalf("the verdicts %v disagree with the plan", query.Verdicts)
		}
	})
}
