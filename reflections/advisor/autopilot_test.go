package advisor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/reflections/advisor"
)

const bySegment = "SELECT segment, count(*) FROM shop.customers GROUP BY 1"

func (s shop) steer() *advisor.Autopilot {
	s.Helper()
	require.NoError(s, s.advisor().Steer(s.Context()))
	return s.advisor().Autopilot(s.Context())
}

func (s shop) switchOn(budget int64) {
	require.NoError(s, s.advisor().SetAutopilot(s.Context(), advisor.AutopilotSettings{Enabled: true, BudgetBytes: budget}))
}

func (s shop) reflections() []string { return s.Run("SHOW REFLECTIONS").Column("name") }

func TestAutopilotCreatesAndRetiresOnlyItsOwn(t *testing.T) {
	s, clock := newShopWithClock(t)
	s.Run("CREATE REFLECTION mine AS SELECT note FROM shop.orders")
	s.observe(clock.Now(), 10, byChannel, 500)
	s.observe(clock.Now(), 2, bySegment, 500)
	assert.Empty(t, s.steer().Decisions, "it is off until switched on")

	s.switchOn(1 << 20)
	state := s.steer()
	require.Equal(t, []string{"orders_by_channel"}, state.Reflections, "two runs are too few")
	assert.Contains(t, state.Decisions[0].Reason, "10 recent queries")
	s.accelerated(byChannel)

	s.Restart()
	clock.Advance(day / 2)
	assert.Len(t, s.steer().Decisions, 1, "nothing has changed")

	clock.Advance(8 * day)
	state = s.steer()
	assert.Equal(t, []string{"mine"}, s.reflections())
	assert.Equal(t, advisor.Retired, state.Decisions[0].Action)
	assert.Contains(t, state.Decisions[0].Reason, "served no query")

	s.observe(clock.Now(), 10, byChannel, 500)
	assert.Empty(t, s.steer().Reflections, "it does not undo a retirement at once")
	clock.Advance(8 * day)
	s.observe(clock.Now(), 10, byChannel, 500)
	assert.Len(t, s.steer().Reflections, 1)
}

func TestAutopilotYieldsToUsersAndToTheBudget(t *testing.T) {
	s, clock := newShopWithClock(t)
	for _, sql := range []string{byChannel, bySegment, "SELECT brand, count(*) FROM shop.products GROUP BY 1"} {
		s.observe(clock.Now(), 10, sql, 500)
	}
	s.switchOn(1 << 20)
	require.Len(t, s.steer().Reflections, 3)

	s.Run("ALTER REFLECTION orders_by_channel SET (refresh = 'manual')", "DROP REFLECTION products_by_brand")
	assert.Equal(t, []string{"customers_by_segment"}, s.steer().Reflections)

	s.switchOn(10)
	state := s.steer()
	assert.Equal(t, []string{"orders_by_channel"}, s.reflections())
	assert.Contains(t, state.Decisions[0].Reason, "budget")

	s.switchOn(1 << 20)
	assert.Equal(t, state.Decisions, s.steer().Decisions, "it brings back neither what a user dropped nor what it retired")
}
