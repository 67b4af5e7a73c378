package advisor_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/reflections/advisor"
)

var starts = []string{"'2026-01-10'", "'2026-02-01'", "'2026-02-17'"}

func TestHeldOutQueriesAreServed(t *testing.T) {
	for _, orders := range []int{300, 30_000, 250_000} {
		t.Run(fmt.Sprint(orders, " rows"), func(t *testing.T) {
			s := newShop(t, orders, querytest.Options{})
			s.train("SELECT date_trunc('day', ordered_at), status, count(*) FROM shop.orders WHERE ordered_at >= $_ GROUP BY ALL", starts...)
			s.train("SELECT channel, avg(price), max(price) FROM shop.orders WHERE status = $_ GROUP BY 1", "'paid'", "'paid'")
			s.train(`SELECT "group", sum(quantity) FILTER (channel = 'web') FROM shop.orders WHERE ordered_at < $_ GROUP BY 1`, starts...)
			s.train("SELECT brand, sum(price) FROM shop.orders JOIN shop.products USING (product_id) WHERE channel = $_ GROUP BY 1", "'web'", "'app'")

			answer := s.Run("RECOMMEND REFLECTIONS")
			require.NotEmpty(t, answer.Rows)
			assert.LessOrEqual(t, len(answer.Rows), 5)
			s.Run(answer.Column("sql")...)
			assert.Empty(t, s.Run("RECOMMEND REFLECTIONS").Column("sql"), "what was accepted needs nothing more")
			s.accelerated(
				"SELECT date_trunc('day', ordered_at), status, count(*) FROM shop.orders WHERE ordered_at >= '2026-03-03' GROUP BY ALL",
				"SELECT channel, avg(price), max(price) FROM shop.orders WHERE status = 'open' GROUP BY 1",
				`SELECT "group", sum(quantity) FILTER (channel = 'app') FROM shop.orders GROUP BY 1`,
				"SELECT brand, sum(price) FROM shop.orders JOIN shop.products USING (product_id) WHERE channel = 'store' GROUP BY 1",
				`SELECT status, channel, "group", sum(price), sum(quantity) FROM shop.orders GROUP BY ALL`,
				"SELECT date_trunc('week', ordered_at), channel, max(price) FROM shop.orders WHERE status = 'open' GROUP BY ALL",
				"SELECT brand, status, count(*) FROM shop.orders JOIN shop.products USING (product_id) GROUP BY ALL",
			)
		})
	}
}

func TestEachFormOfQuery(t *testing.T) {
	s := newShop(t, 150_000, querytest.Options{})
	s.Run("CREATE VIEW shop.sales AS SELECT ordered_at::DATE AS day, channel AS via, price * quantity AS gross FROM shop.orders")
	for _, c := range []struct {
		name, query string
		literals    []string
		kind        advisor.Kind
		holds       string
	}{
		{"lookup", "SELECT order_id, price FROM shop.orders WHERE customer_id = $_", []string{"1", "2", "3", "4"}, advisor.SortOrder, "sort_by = 'customer_id'"},
		{"JSON key", "SELECT attrs ->> 'color', count(*) FROM shop.orders WHERE status = $_ GROUP BY 1", []string{"'paid'", "'open'", "'x'"}, advisor.Aggregation, "json_extract_string"},
		{
			"JSON rows", "SELECT order_id FROM shop.orders WHERE (attrs ->> 'serial')::INTEGER % 1000 = $_",
			[]string{"1", "2", "3", "4"}, advisor.JSONExtraction, "'$.serial') AS serial",
		},
		{
			"joined rows", "SELECT order_id, name, brand FROM shop.orders JOIN shop.customers USING (customer_id) JOIN shop.products USING (product_id) WHERE name = $_",
			[]string{"'name 1'", "'name 2'", "'name 3'", "'name 4'"}, advisor.SortOrder, "JOIN shop.customers",
		},
		{
			"left join", "SELECT segment, count(*) FROM shop.orders o LEFT JOIN shop.customers c ON o.customer_id = c.customer_id WHERE ordered_at >= $_ GROUP BY 1",
			starts, advisor.Aggregation, "LEFT JOIN",
		},
		{"distinct count", "SELECT channel, count(DISTINCT product_id), median(quantity) FROM shop.orders WHERE ordered_at >= $_ GROUP BY 1", starts, advisor.Aggregation, "DISTINCT"},
		{"distinct rows", "SELECT DISTINCT lower(channel) FROM shop.orders WHERE quantity > $_", []string{"1", "2", "3"}, advisor.Aggregation, "quantity"},
		{
			"unaligned range", "SELECT status, count(*) FROM shop.orders WHERE ordered_at > $_ GROUP BY 1",
			[]string{"'2026-01-10 10:11:12'", "'2026-01-11 01:02:03'", "'2026-02-01 23:00:09'"}, advisor.Aggregation, "date_trunc",
		},
		{
			"time zone", "SELECT date_trunc('day', timezone('Asia/Kolkata', ordered_at::TIMESTAMPTZ)), count(*) FROM shop.orders WHERE channel = $_ GROUP BY 1",
			[]string{"'web'", "'app'", "'store'"}, advisor.Aggregation, "15 minutes",
		},
		{"view", "SELECT via, sum(gross) FROM shop.sales WHERE day >= $_ GROUP BY 1", starts, advisor.Aggregation, "sum(price * quantity)"},
		{
			"CASE", "SELECT channel, sum(CASE WHEN status = 'paid' THEN price ELSE 0 END) FROM shop.orders WHERE quantity = $_ GROUP BY 1",
			[]string{"1", "2", "3"}, advisor.Aggregation, "sum(price)",
		},
		{
			"steady search", "SELECT channel, count(*) FROM shop.orders WHERE note LIKE '%abc%' AND status = $_ GROUP BY 1",
			[]string{"'paid'", "'open'", "'cancelled'", "'x'"}, advisor.Aggregation, "WHERE note LIKE '%abc%'\n",
		},
		{
			"subquery", "SELECT brand FROM shop.products p WHERE cost * 200 > (SELECT sum(quantity) FROM shop.orders o WHERE o.product_id = p.product_id AND channel = $_)",
			[]string{"'web'", "'app'", "'store'"}, advisor.Aggregation, "product_id",
		},
		{
			"NOT EXISTS", "SELECT channel, count(*) FROM shop.orders o WHERE status = $_ AND NOT EXISTS (FROM shop.orders x WHERE x.order_id = o.order_id + 1 AND x.quantity = o.quantity) GROUP BY 1",
			[]string{"'paid'", "'open'", "'cancelled'"}, advisor.Aggregation, "WHERE NOT EXISTS (SELECT 1 FROM shop.orders o_2",
		},
		{
			"factor", "SELECT brand, sum(quantity * cost) FROM shop.orders JOIN shop.products USING (product_id) WHERE status = $_ GROUP BY 1",
			[]string{"'paid'", "'open'", "'cancelled'"}, advisor.Aggregation, "sum(",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := shop{s.In(t)}
			seen, unseen := c.literals[:len(c.literals)-1], c.literals[len(c.literals)-1]
			advice := s.adviseOn(script(c.query, seen...))
			s.accept(advice)
			assert.Equal(t, c.kind, advice.Recommendations[0].Kind)
			assert.Contains(t, advice.Recommendations[0].SQL, c.holds)
			s.accelerated(script(c.query, unseen))
			s.requireSizes(advice)
			for _, r := range advice.Recommendations {
				s.Run("DROP REFLECTION " + r.Name)
			}
		})
	}
}

func TestNothingIsRecommendedWhereNothingPays(t *testing.T) {
	s := newShop(t, 20_000, querytest.Options{})
	assert.Contains(t, s.recommend().Message, "no query on an Iceberg table yet")

	s.Run("SELECT 1", "SELECT count(*) FROM sys.queries",
		"SELECT * FROM shop.orders WHERE order_id = 77",
		"SELECT count(*) FROM shop.orders WHERE note LIKE '%beef%'",
		"SELECT status, count(*) FROM shop.orders WHERE regexp_matches(attrs, 'serial.:12') GROUP BY 1",
		"SELECT note, max(price) FROM shop.orders WHERE customer_id = 5 GROUP BY 1",
		"SELECT name FROM shop.customers ORDER BY 1 LIMIT 3",
		"SELECT channel, count(*) FROM shop.orders GROUP BY 1")
	advice := s.recommend()
	assert.Empty(t, advice.Recommendations)
	assert.EqualValues(t, 6, advice.Queries)
	assert.Contains(t, advice.Message, "one-offs")

	response, err := s.Service.Run(t.Context(), query.Request{SQL: "RECOMMEND REFLECTIONS"})
	require.NoError(t, err)
	response.Result.Close()
	assert.Equal(t, advice.Message, response.Notice)

	s.Run(s.Run("RECOMMEND REFLECTIONS FOR SELECT price FROM shop.orders WHERE customer_id = 9").Column("sql")...)
	s.accelerated("SELECT price FROM shop.orders WHERE customer_id = 10")
}

func TestSummariesThatRanOnceAreMerged(t *testing.T) {
	s := newShop(t, 20_000, querytest.Options{})
	s.Run("SELECT channel, count(*) FROM shop.orders GROUP BY 1",
		"SELECT status, sum(price) FROM shop.orders WHERE ordered_at >= '2026-02-01' GROUP BY 1",
		"SELECT segment, max(quantity) FROM shop.orders JOIN shop.customers USING (customer_id) GROUP BY 1")
	s.Restart()
	s.accept(s.recommend())
	s.accelerated("SELECT channel, status, sum(price) FROM shop.orders WHERE ordered_at >= '2026-02-11' GROUP BY ALL",
		"SELECT segment, channel, count(*) FROM shop.orders JOIN shop.customers USING (customer_id) GROUP BY ALL")
}

func TestLiteralsThatNeverChangedAreStillGeneralised(t *testing.T) {
	s := newShop(t, 40_000, querytest.Options{})
	queries := []string{
		"SELECT product_id, sum(price) FROM shop.orders WHERE status = $_ AND ordered_at >= '2026-02-01' AND quantity > 3 GROUP BY 1",
		"SELECT order_id, price FROM shop.orders WHERE note = $_",
		"SELECT segment, count(*) FILTER (channel = $_) FROM shop.orders JOIN shop.customers USING (customer_id) GROUP BY 1",
	}
	for _, sql := range queries {
		s.train(sql, "'paid'", "'paid'", "'paid'")
	}
	s.accept(s.recommend())
	for _, sql := range queries {
		s.accelerated(strings.NewReplacer("$_", "'open'", "02-01", "03-09", "> 3", "> 1").Replace(sql))
	}
}

func TestTheBudgetHolds(t *testing.T) {
	s := newShop(t, 60_000, querytest.Options{})
	s.train("SELECT channel, count(*) FROM shop.orders WHERE status = $_ GROUP BY 1", "'paid'", "'open'")
	s.train("SELECT note FROM shop.orders WHERE customer_id = $_", "1", "2", "3")
	kinds := func(budget string) []string {
		return s.Run("RECOMMEND REFLECTIONS WITH (budget = '" + budget + "')").Column("kind")
	}
	assert.ElementsMatch(t, []string{"aggregation", "sort order"}, kinds("1 GB"))
	assert.Equal(t, []string{"aggregation"}, kinds("2%"))
	advice, err := s.advisor().Recommend(t.Context(), advisor.Budget{Bytes: 10})
	require.NoError(t, err)
	assert.Equal(t, "No reflection that would help fits in the budget of 10 B.", advice.Message)
	for _, bad := range []string{"(budget = 'lots')", "(budget = '-5%')", "(budget = 'NaN%')", "(budget = '0')", "(size = '1GB')"} {
		_, err := s.Try(query.Request{SQL: "RECOMMEND REFLECTIONS WITH " + bad})
		assert.ErrorContains(t, err, "budget", bad)
	}
}

func TestChangingSourcesAreCounted(t *testing.T) {
	s := newShop(t, 5000, querytest.Options{})
	for i := range 8 {
		s.Run("INSERT INTO shop.orders " + ordersSQL(5000+i, 1))
	}
	advice := s.adviseOn("SELECT channel, count(*) FROM shop.orders GROUP BY 1")
	assert.Empty(t, advice.Recommendations)
	assert.Contains(t, advice.Message, "refreshing would cost more")

	advice = s.adviseOn(strings.Repeat("SELECT channel, count(*) FROM shop.orders GROUP BY 1;", 150))
	require.Len(t, advice.Recommendations, 1)
	assert.Contains(t, advice.Recommendations[0].SQL, "refresh = 'every 15m'")
	assert.Positive(t, advice.Recommendations[0].RefreshMS)
	s.accept(advice)
}

func TestWhatCannotBeBuiltIsNotRecommended(t *testing.T) {
	s := newShop(t, 100, querytest.Options{})
	s.Run(`CREATE TABLE shop."odd ""name""" AS SELECT range % 2 AS "is; json", range % 3 AS "größe", CASE WHEN range % 2 = 1 THEN '{"a":1}' ELSE '{' END AS doc FROM range(5000)`)
	s.train(`SELECT doc ->> 'a', count(*) FROM shop."odd ""name""" WHERE "is; json" = 1 AND "größe" = $_ GROUP BY 1`, "0", "1", "2")
	s.train(`SELECT "is; json", count(*) FROM shop."odd ""name""" WHERE "größe" = $_ GROUP BY 1`, "0", "1", "2")
	s.accept(s.recommend())
	s.accelerated(`SELECT "größe", count(*) FROM shop."odd ""name""" GROUP BY 1`)
}

func TestNearMissesAndPreview(t *testing.T) {
	s := newShop(t, 20_000, querytest.Options{})
	s.Run(`CREATE REFLECTION daily WITH (sort_by = 'day') AS
		SELECT date_trunc('day', ordered_at) AS day, channel, sum(price) AS revenue FROM shop.orders WHERE status = 'paid' GROUP BY ALL`)
	const byGroup = `SELECT "group", avg(price) FROM shop.orders WHERE status = 'paid' AND ordered_at >= $_ GROUP BY 1`
	const served = "SELECT channel, sum(price) FROM shop.orders WHERE status = 'paid' GROUP BY 1"
	s.train(byGroup, starts...)
	s.Run(served, "SELECT quantity, product_id, customer_id, min(price) FROM shop.orders WHERE status = 'paid' GROUP BY ALL")

	preview, err := s.advisor().Preview(t.Context(), `SELECT ordered_at::DATE, status, "group", sum(price) FROM shop.orders GROUP BY ALL`, nil)
	require.NoError(t, err)
	assert.EqualValues(t, 3, preview.Runs)
	assert.EqualValues(t, 20_000, preview.SourceRows)
	assert.Equal(t, s.Run(`SELECT count(*) AS n FROM (SELECT DISTINCT ordered_at::DATE, status, "group" FROM shop.orders)`).Value("n"), fmt.Sprint(preview.Rows))
	_, err = s.advisor().Preview(t.Context(), "SELECT nothing FROM shop.orders", nil)
	assert.ErrorContains(t, err, "nothing")

	misses := s.recommend().NearMisses
	require.Len(t, misses, 1)
	assert.Equal(t, `Add "group" to daily and 3 more queries are served.`, misses[0].Message)
	s.Run(misses[0].SQL)
	s.Served("daily", script(byGroup, "'2026-03-01'"))
	s.Served("daily", served)
	assert.Contains(t, misses[0].SQL, "sort_by = 'day'")
}

func TestSmallDesignsDoNotCrowdOutABetterOne(t *testing.T) {
	s := newShop(t, 200_000, querytest.Options{})
	file := strings.Repeat("SELECT note FROM shop.orders WHERE customer_id = 1;", 70) +
		strings.Repeat("SELECT customer_id, product_id, sum(price) FROM shop.orders GROUP BY ALL;", 20)
	advise := func(bytes int64) []advisor.Recommendation {
		advice, err := s.advisor().RecommendForScript(t.Context(), []byte(file), advisor.Budget{Bytes: bytes})
		require.NoError(t, err)
		return advice.Recommendations
	}
	both := advise(1 << 30)
	require.Len(t, both, 2)
	best, small := both[0], both[1]
	require.Greater(t, best.Bytes, 5*small.Bytes)
	one := advise((best.Bytes + small.Bytes/2) * 10 / 9)
	require.Len(t, one, 1)
	assert.Equal(t, best.Name, one[0].Name)
}

func TestARecommendationForOtherGroupingsShowsSome(t *testing.T) {
	s := newShop(t, 200_000, querytest.Options{})
	var file string
	for _, key := range []string{"customer_id", "product_id", "ordered_at::DATE", `"group"`, "quantity", "status"} {
		file += strings.Repeat("SELECT "+key+", sum(price) FROM shop.orders GROUP BY 1;", 50)
	}
	advice := s.adviseOn(file)
	s.accept(advice)
	last := advice.Recommendations[len(advice.Recommendations)-1]
	require.Zero(t, last.Runs)
	s.accelerated(last.Queries[0].SQL)
}

func TestNothingIsRecommendedForUnnestedRows(t *testing.T) {
	s := newShop(t, 30_000, querytest.Options{})
	s.Run("CREATE TABLE shop.tagged AS SELECT status, [channel, status] AS tags FROM shop.orders")
	s.train("SELECT tag, count(*) FROM shop.tagged, unnest(tags) AS u(tag) WHERE status = $_ GROUP BY 1", "'paid'", "'open'", "'x'")
	s.train("SELECT tag, count(*) FROM (SELECT unnest(tags) AS tag FROM shop.tagged WHERE status = $_) GROUP BY 1", "'paid'", "'open'", "'x'")
	assert.Empty(t, s.recommend().Recommendations)
}
