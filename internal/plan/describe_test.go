package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

func TestPastSchemasLeaveNothingInTheEngine(t *testing.T) {
	defer func(idle time.Duration) { *plan.StandInIdle = idle }(*plan.StandInIdle)
	*plan.StandInIdle = 3 * time.Second
	w := querytest.New(t, querytest.Options{})
	standIns := func() int {
		rows, err := w.Engine.Strings(t.Context(), "SELECT table_name FROM duckdb_tables() WHERE table_name LIKE 'iceblink_shape_%'")
		require.NoError(t, err)
		return len(rows)
	}
	w.Run("CREATE SCHEMA db")
	for n := range 3 {
		w.Run(fmt.Sprintf("CREATE TABLE db.t%d AS SELECT 1 AS c", n), fmt.Sprintf("FROM db.t%d", n))
	}
	require.Positive(t, standIns())
	require.Eventually(t, func() bool { return standIns() == 0 }, time.Minute, 100*time.Millisecond)
	require.Equal(t, "2", w.Run("SELECT c + 1 AS next FROM db.t0").Value("next"))
}
