package scheduler_test

import (
	"context"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

var once = []string{"r incremental"}

func TestOnChangeSettlesAndCoalesces(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	assert.Zero(t, w.state("r").Next)
	assert.Empty(t, w.pass(time.Hour))

	w.commit()
	assert.Empty(t, w.pass(settle/2))
	w.commit()
	assert.Empty(t, w.pass(settle-time.Millisecond), "the second commit settles too")
	assert.Equal(t, once, w.pass(time.Millisecond))
	assert.Equal(t, planner.Current, w.state("r").Status)
	w.Served("r", byKey)

	for range 5 {
		w.commit()
		assert.Empty(t, w.pass(settle/3))
	}
	w.commit()
	assert.Equal(t, once, w.pass(settle/3), "a steady stream cannot put it off for ever")
}

func TestStatementsRightAfterACommitDoTheRefreshThemselves(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	for range 4 {
		w.Run("INSERT INTO logs.events VALUES (1, 1)")
		w.pass(settle - time.Millisecond)
		assert.Equal(t, "incremental", w.Run("REFRESH REFLECTION r").Value("mode"))
	}
}

func TestTimedPolicies(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "refresh = 'manual'", byKey)
	w.commit()
	assert.Empty(t, w.pass(24*time.Hour), "manual")
	assert.Zero(t, w.Service.Scheduler.Watched())

	w.Run("ALTER REFLECTION r SET (refresh = 'every 5m')")
	for range 2 {
		assert.Empty(t, w.pass(5*time.Minute-time.Second))
		assert.Equal(t, w.clock.Now().Add(time.Second), w.state("r").Next)
		assert.Equal(t, once, w.pass(time.Second))
		w.commit()
	}

	w.Run("ALTER REFLECTION r SET (refresh = 'cron 0 8 * * *')")
	for range 2 {
		next := w.state("r").Next
		require.Equal(t, "08:00:00", next.UTC().Format(time.TimeOnly))
		assert.Empty(t, w.pass(w.clock.Until(next)-time.Second))
		assert.Equal(t, once, w.pass(time.Second))
		w.commit()
	}

	w.Run("ALTER REFLECTION r SET (refresh = 'lag 1m')")
	w.pass(time.Minute)
	assert.Empty(t, w.pass(time.Hour), "no commit, no lag")
	w.commit()
	assert.Empty(t, w.pass(45*time.Second))
	w.commit()
	assert.Equal(t, once, w.pass(10*time.Second), "the target counts from the oldest commit")
}

func TestDisabledReflectionsRest(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	w.Run("ALTER REFLECTION r DISABLE")
	w.commit()
	assert.Empty(t, w.pass(time.Hour))
	w.Run("ALTER REFLECTION r ENABLE")
	assert.Equal(t, once, w.pass(settle))
}

func TestBadPoliciesAreRefusedWithAnExample(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	for _, policy := range []string{"", "sometimes", "every", "every 0s", "every -5m", "lag soon", "cron 61 * * * *", "cron 0 0 30 2 *", "cron", "cron TZ=UTC", "manual 5m"} {
		err := w.fails("ALTER REFLECTION r SET (refresh = '" + policy + "')")
		assert.Equal(t, fault.InvalidQuery, fault.CodeOf(err), policy)
		assert.ErrorContains(t, err, "'every 5m'")
	}
	assert.Equal(t, "on change", w.Run("SELECT policy FROM sys.reflections").Value("policy"))
}

func TestChangesWithoutASnapshotAreNoticed(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.Run("CREATE VIEW logs.some AS SELECT * FROM logs.events WHERE v > 2")
	const query = "SELECT k, sum(v) AS total FROM logs.some GROUP BY k"
	w.create("r", "", query)

	w.Run("CREATE OR REPLACE VIEW logs.some AS SELECT * FROM logs.events WHERE v > 4")
	assert.Equal(t, []string{"r full"}, w.pass(settle))

	require.NoError(t, w.Outsider.Alter(w.Context(), "logs.events", func(u *table.UpdateSchema) {
		u.UpdateColumn([]string{"k"}, table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: iceberg.PrimitiveTypes.Int64, Valid: true}})
	}))
	assert.Len(t, w.pass(settle), 1)
	w.Served("r", query)

	w.Run("INSERT INTO logs.events VALUES (1, 7)")
	assert.Equal(t, once, w.pass(settle), "a table behind a view is watched")
}

func TestRollbackIsAChange(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	before := w.Table("logs.events").Current().ID
	w.commit()
	w.Run("REFRESH REFLECTION r")
	w.pass(0)
	require.NoError(t, w.Outsider.RollBack(w.Context(), "logs.events", before))
	assert.Equal(t, once, w.pass(settle))
}

func TestEachTableIsCheckedOnceAndLessOftenWhenQuiet(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	w.create("other", "", "SELECT count(*) FROM LOGS.Events")
	s := w.Service.Scheduler
	assert.Equal(t, 1, s.Watched())
	w.clock.Advance(time.Second)
	assert.Equal(t, 1, s.Due(catalog.Embedded))
	w.pass(time.Hour)
	w.clock.Advance(9 * time.Second)
	assert.Zero(t, s.Due(catalog.Embedded))
	w.clock.Advance(time.Second)
	assert.Equal(t, 1, s.Due(catalog.Embedded))
}

func TestExpensiveRefreshesAreSpacedOut(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.Run("INSERT INTO logs.events SELECT 1, i FROM range(1000) t(i)")
	w.create("r", "", "SELECT k, v, rank() OVER (ORDER BY v) AS place FROM logs.events")
	w.onRefresh(func(context.Context, string) error { w.clock.Advance(10 * time.Second); return nil })
	w.commit()
	assert.Equal(t, []string{"r full"}, w.pass(settle))
	w.commit()
	assert.Empty(t, w.pass(38*time.Second))
	assert.Contains(t, w.state("r").Waiting, "expensive")
	assert.Equal(t, []string{"r full"}, w.pass(2*time.Second))
}

func TestAnExpensiveBuildDoesNotDelayCheapRefreshes(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.Run("INSERT INTO logs.events SELECT 1, i FROM range(1000) t(i)")
	w.onRefresh(func(context.Context, string) error { w.clock.Advance(time.Hour); return nil })
	w.Run("CREATE REFLECTION r WITH (wait = 'false', refresh = 'on change') AS " + byKey)
	assert.Equal(t, []string{"r full"}, w.pass(settle))
	w.onRefresh(nil)
	w.commit()
	assert.Equal(t, once, w.pass(settle))
}

func TestARestartResumesFromStorage(t *testing.T) {
	w := newWorld(t, querytest.Options{})
	w.create("r", "", byKey)
	w.create("hourly", "refresh = 'every 1h'", byKey)
	w.Run("CREATE REFLECTION unbuilt WITH (wait = 'false', refresh = 'manual') AS SELECT v FROM logs.events")
	w.commit()
	w.restart()
	assert.ElementsMatch(t, []string{"r incremental", "unbuilt full"}, w.pass(settle))
	assert.Equal(t, []string{"hourly incremental"}, w.pass(time.Hour))
}

func TestInRealTime(t *testing.T) {
	t.Parallel()
	w := &world{World: querytest.New(t, querytest.Options{Scheduled: true})}
	w.Run("CREATE SCHEMA logs", "CREATE TABLE logs.events AS SELECT 1 AS k, 1 AS v", "CREATE REFLECTION r WITH (wait = 'false') AS "+byKey)
	current := func() bool { return w.state("r").Status == planner.Current }
	eventually(t, current)
	w.commit()
	eventually(t, current)
	eventually(t, func() bool {
		return len(w.Run("SELECT mode FROM sys.refreshes WHERE mode = 'incremental' AND lag_seconds > 0").Column("mode")) == 1
	})
}
