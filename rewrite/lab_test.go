package rewrite_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/rewrite"
)

// lab is a lake, and beside it a DuckDB with the same rows in tables of its own.
type lab struct {
	*querytest.World
	oracle *duckdb.Engine
}

func newLab(t *testing.T) lab {
	w := querytest.New(t, querytest.Options{Threads: 1})
	oracle, err := duckdb.Open(duckdb.Config{Threads: 1, MemoryLimit: "1GB", AllowedDirs: w.Lake.LocalDirs()})
	require.NoError(t, err)
	t.Cleanup(oracle.Close)
	// This defines date_bin, which DuckDB lacks.
	_, err = plan.NewDialect(t.Context(), oracle)
	require.NoError(t, err)
	return lab{w, oracle}
}

func (l lab) in(t *testing.T) lab { return lab{l.In(t), l.oracle} }

// both runs statements on the lake and on the oracle.
func (l lab) both(statements ...string) {
	l.Helper()
	for _, sql := range statements {
		l.Run(sql)
		require.NoError(l, l.oracle.Exec(l.Context(), sql), sql)
	}
}

// plain returns the oracle's answer to the text as it stands.
func (l lab) plain(request query.Request) (*querytest.Answer, error) {
	return l.ask(engine.Statement{SQL: request.SQL, TimeZone: request.TimeZone})
}

func (l lab) ask(statement engine.Statement) (*querytest.Answer, error) {
	result, err := l.oracle.Query(l.Context(), statement)
	if err != nil {
		return nil, err
	}
	return querytest.Collect(result)
}

// compare runs a request on the lake, and says what is wrong with its answer.
// A rewritten plan that failed counts, though the base tables made up for it.
func (l lab) compare(request query.Request, want *querytest.Answer, ordered bool) (got *querytest.Answer, problem string) {
	got, err := l.Try(request)
	if err != nil {
		return nil, err.Error()
	}
	for _, verdict := range got.Verdicts {
		if verdict.Code == rewrite.Failed {
			return got, got.Explanation()
		}
	}
	problem = got.Difference(want)
	for i := 0; ordered && problem == "" && i < len(got.Rows); i++ {
		row := func(a *querytest.Answer) *querytest.Answer {
			return &querytest.Answer{Fields: a.Fields, Rows: a.Rows[i : i+1]}
		}
		if row(got).Difference(row(want)) != "" {
			problem = fmt.Sprintf("row %d is out of order: %v, not %v", i, got.Rows[i], want.Rows[i])
		}
	}
	if problem != "" {
		problem += "\n" + got.Explanation()
	}
	return got, problem
}
