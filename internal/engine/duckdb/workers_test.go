package duckdb

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWorkersComeAndGoBetweenLargeAndSmallStatements(t *testing.T) {
	e := openEngine(t, Config{Threads: 4})
	require.NoError(t, e.Exec(t.Context(), "CREATE TABLE t AS FROM range(500000) r(i)"))
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for n := range 30 {
				large, err := e.Strings(t.Context(), "SELECT count(DISTINCT i % 1000) FROM t")
				small, smallErr := e.Evaluate(t.Context(), "", fmt.Sprint("SELECT 0 + ", n))
				if assert.NoError(t, err) && assert.NoError(t, smallErr) {
					assert.Equal(t, []string{"1000", fmt.Sprint(n)}, []string{large[0][0].String, small[0][0].String})
				}
			}
		})
	}
	callers.Wait()
	_, err := e.Evaluate(t.Context(), "", "SELECT 1")
	require.NoError(t, err)
	assert.Nil(t, e.workers.dismiss, "a small statement leaves no workers")
	require.NoError(t, e.Exec(t.Context(), "FROM t"))
	assert.NotNil(t, e.workers.dismiss, "a large one brings them back")
}
