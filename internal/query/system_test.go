package query_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

func TestTheHistoryAsATable(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	require.Empty(t, w.Run("FROM sys.queries").Rows)
	const odd = "SELECT '\"\\ é\n<' AS \"}\""
	w.Run("CREATE SCHEMA db", odd)
	_, failure := w.Try(query.Request{SQL: "SELECT missing"})

	history, null := w.Run("FROM sys.queries"), querytest.Null
	require.Equal(t, []string{"FROM sys.queries", "CREATE SCHEMA db", odd, "SELECT missing"}, history.Column("sql"))
	require.Equal(t, []string{"0", "1", "1", "0"}, history.Column("rows"))
	require.Equal(t, []string{"[]", null, "[]", "[]"}, history.Column("verdicts"))
	require.Equal(t, []string{"[]", "[]", "[]", "[]"}, history.Column("reflections"))
	require.Equal(t, []string{null, null, null, failure.Error()}, history.Column("error"))
	require.Equal(t, []string{"duckdb", null, "duckdb", "duckdb"}, history.Column("engine"))
	require.Equal(t, "iceblink", history.Value("user_name"))
	require.Equal(t, "5", w.Run("SELECT count(*) AS n FROM sys.queries a JOIN sys.queries b USING (id) WHERE a.started < now()").Value("n"))

	dir, err := w.Lake.ScratchDir()
	require.NoError(t, err)
	left, err := filepath.Glob(filepath.Join(filepath.Dir(dir), "*"))
	require.NoError(t, err)
	require.Equal(t, []string{dir}, left)
}
