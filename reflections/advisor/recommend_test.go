package advisor_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/reflections/advisor"
)

var starts = []string{"'2026-01-10'", "'2026-02-01'", "'2026-02-17'"}

func TestHeldOutQueriesAreServed(t *testing.T) {
	for _, orders := range []int{300, 30_000, 300_000} {
		t.Run(fmt.Sprint(orders, " rows"), func(t *testing.T) {
			s := newShop(t, orders, querytest.Options{})
			s.train("SELECT date_trunc('day', ordered_at), status, count(*) FROM shop.orders WHERE ordered_at >= $_ GROUP BY ALL", starts...)
			s.train("SELECT channel, avg(price), max(price) FROM shop.orders WHERE status = $_ GROUP BY 1", "'paid'", "'paid'")
			s.train(`SELECT "group", sum(quantity) FILTER (channel = 'web') FROM shop.orders WHERE ordered_at < $_ GROUP BY 1`, starts...)
			s.train("SELECT brand, sum(price) FROM shop.orders JOIN shop.products USING (product_id) WHERE channel = $_ GROUP BY 1", "'web'", "'app'")

			answer := s.Run("RECOMMEND REFLECTIONS")
			require.NotEmpty(t, answer.Rows)
			assert.LessOrEqual(t, len(answer.Rows), 5)
			t.Log(answer.Column("sql"))
			s.Run(answer.Column("sql")...)
			s.accelerated(
				"SELECT date_trunc('day', ordered_at), status, count(*) FROM shop.orders WHERE ordered_at >= '2026-03-03' GROUP BY ALL",
				"SELECT channel, avg(price), max(price) FROM shop.orders WHERE status = 'open' GROUP BY 1",
				`SELECT "group", sum(quantity) FILTER (channel = 'app') FROM shop.orders GROUP BY 1`,
				"SELECT brand, sum(price) FROM shop.orders JOIN shop.products USING (product_id) WHERE channel = 'store' GROUP BY 1",
				`SELECT status, channel, "group", sum(price), sum(quantity) FROM shop.orders GROUP BY ALL`,
				"SELECT date_trunc('week', ordered_at), channel, max(price) FROM shop.orders WHERE status = 'open' GROUP BY ALL",
				"SELECT brand, status, count(*) FROM shop.orders JOIN shop.products USING (product_id) GROUP BY ALL",
			)
			assert.Empty(t, s.recommend().Recommendations, "what was accepted is not recommended again")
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
