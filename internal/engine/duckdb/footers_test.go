package duckdb

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/iceblink/iceblink/internal/engine"
)

func TestTheCacheOfFootersStopsAtItsShareOfMemory(t *testing.T) {
	dir := t.TempDir()
	e := openEngine(t, Config{AllowedDirs: []string{dir}, MemoryLimit: "20MB"})
	e.footers.check = rate.Sometimes{Every: 1}
	var sizes []int
	for n := range 40 {
		require.NoError(t, e.Exec(t.Context(), fmt.Sprintf("COPY (SELECT i, i::VARCHAR FROM range(100000) r(i)) TO '%s/%d.parquet' (ROW_GROUP_SIZE 2048)", dir, n)))
		rows, err := e.textRows(t.Context(), engine.Statement{SQL: fmt.Sprintf("SELECT count(*) FROM '%s/%d.parquet'", dir, n), KeepFooters: n > 0})
		require.NoError(t, err)
		require.Equal(t, "100000", rows[0][0].String)
		rows, err = e.Strings(t.Context(), "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'OBJECT_CACHE'")
		require.NoError(t, err)
		size, err := strconv.Atoi(rows[0][0].String)
		require.NoError(t, err)
		sizes = append(sizes, size)
	}
	require.Zero(t, sizes[0], "a statement must ask for the cache")
	require.Positive(t, sizes[1])
	require.InDelta(t, 200_000, sizes[39], float64(2*sizes[1]))
	require.Equal(t, sizes[30], sizes[39])
}
