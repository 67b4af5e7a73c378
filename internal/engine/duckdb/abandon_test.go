package duckdb

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/engine"
)

// An idle connection must not keep a half-read query, or its transaction, which would keep dropped tables.
func TestAnAbandonedResultHoldsNoMemory(t *testing.T) {
	e := openEngine(t, Config{})
	require.NoError(t, e.Exec(t.Context(), "CREATE TABLE t AS FROM range(2000000)"))
	for zone, query := range map[string]string{"Asia/Tokyo": "FROM t", "Europe/Oslo": "SELECT DISTINCT range FROM t"} {
		result, err := e.Query(t.Context(), engine.Statement{SQL: query, TimeZone: zone, Reuse: true})
		require.NoError(t, err)
		_, err = result.Next()
		require.NoError(t, err)
		result.Close()
	}
	require.NoError(t, e.Exec(t.Context(), "DROP TABLE t"))
	held, err := e.Strings(t.Context(), "SELECT tag, memory_usage_bytes FROM duckdb_memory() WHERE memory_usage_bytes > 4e6")
	require.NoError(t, err)
	require.Empty(t, held)
}
