package advisor_test

import (
	"slices"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections/advisor"
)

const (
	day       = 24 * time.Hour
	byChannel = "SELECT channel, count(*) FROM shop.orders GROUP BY 1"
	byProduct = "SELECT product_id, sum(price) FROM shop.orders GROUP BY 1"
)

func newShopWithClock(t *testing.T) (shop, *clockwork.FakeClock) {
	clock := clockwork.NewFakeClockAt(time.Now())
	var options querytest.Options
	options.Service.Scheduler.Clock = clock
	return newShop(t, 5000, options), clock
}

// observe reports runs of a query with a given time, so that no test depends on a real one.
func (s shop) observe(at time.Time, runs int, sql string, ms float64, reflections ...string) {
	q := store.Query{Kind: store.KindQuery, State: store.Succeeded, SQL: sql, Started: at, ElapsedMS: ms, Reflections: reflections}
	s.advisor().Observe(slices.Repeat([]store.Query{q}, runs))
}

func (s shop) ledger(window time.Duration) (*advisor.Ledger, map[string]advisor.Account) {
	s.Helper()
	ledger, err := s.advisor().Ledger(s.Context(), window, "")
	require.NoError(s, err)
	accounts := map[string]advisor.Account{}
	for _, account := range ledger.Reflections {
		accounts[account.Name] = account
	}
	return ledger, accounts
}

func flags(account advisor.Account) (kinds []advisor.FlagKind) {
	for _, flag := range account.Flags {
		kinds = append(kinds, flag.Kind)
	}
	return kinds
}

func TestLedger(t *testing.T) {
	s, clock := newShopWithClock(t)
	s.Run("CREATE REFLECTION channels AS "+byChannel, "CREATE REFLECTION products AS "+byProduct,
		"CREATE REFLECTION twin AS "+byChannel, "CREATE REFLECTION notes AS SELECT note FROM shop.orders")
	_, accounts := s.ledger(time.Hour)
	assert.Empty(t, flags(accounts["notes"]), "a new reflection is not judged")

	s.observe(clock.Now(), 1, byChannel, 100_000)
	s.observe(clock.Now(), 3, byChannel, 1, "channels")
	s.observe(clock.Now(), 1, byProduct, 0, "products")
	s.Run("INSERT INTO shop.orders "+ordersSQL(5000, 10), "REFRESH REFLECTION channels", "REFRESH REFLECTION channels")
	s.Restart()
	clock.Advance(3 * day)

	check := func() {
		ledger, accounts := s.ledger(advisor.DefaultWindow)
		channels, products := accounts["channels"], accounts["products"]
		assert.EqualValues(t, 3, channels.Queries)
		assert.InDelta(t, 3*99_999, channels.SavedMS, 0.001)
		assert.Zero(t, channels.SavedEstimatedMS)
		assert.EqualValues(t, 2, channels.Refreshes, "the build, and the refresh that had something to do")
		assert.InDelta(t, channels.SavedMS-channels.RefreshMS-channels.StorageMS, channels.NetMS, 0.001)
		assert.Positive(t, channels.Bytes)
		assert.NotNil(t, channels.LastUsed)
		assert.Empty(t, flags(channels))

		assert.Positive(t, products.SavedMS)
		assert.Equal(t, products.SavedMS, products.SavedEstimatedMS, "it has no run on the base table")
		assert.Equal(t, []advisor.FlagKind{advisor.Losing}, flags(products))
		assert.Equal(t, []advisor.FlagKind{advisor.Unused}, flags(accounts["notes"]))
		assert.Equal(t, []advisor.FlagKind{advisor.Unused, advisor.Covered}, flags(accounts["twin"]))

		var queries int64
		for _, bucket := range ledger.Buckets {
			queries += bucket.Queries
		}
		assert.Equal(t, []int64{5, 5, 4}, []int64{queries, ledger.Totals.Queries, ledger.Totals.Accelerated})
		assert.Equal(t, channels.Bytes+products.Bytes+accounts["twin"].Bytes+accounts["notes"].Bytes, ledger.Buckets[len(ledger.Buckets)-1].Bytes)
	}
	check()
	require.NoError(t, s.Service.Store().CompactLedger(t.Context(), clock.Now(), time.Time{}))
	check()

	ledger, _ := s.ledger(time.Hour)
	assert.Zero(t, ledger.Totals.Queries)
	assert.Len(t, ledger.Buckets, 61)
	assert.Equal(t, "3", s.Run("SELECT queries FROM sys.ledger WHERE reflection = 'channels'").Value("queries"))
}

func TestLedgerCountsRealQueriesAtOnce(t *testing.T) {
	s := newShop(t, 1000, querytest.Options{})
	s.Run(byChannel, "CREATE REFLECTION channels AS "+byChannel, byChannel, byChannel, "SELECT 1")
	ledger, accounts := s.ledger(time.Hour)
	assert.EqualValues(t, 3, ledger.Totals.Queries)
	assert.EqualValues(t, 2, accounts["channels"].Queries)
}
