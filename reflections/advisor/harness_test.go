package advisor_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/reflections/advisor"
)

// shop is a world with orders, and the customers and products that they refer to.
type shop struct {
	*querytest.World
}

func ordersSQL(first, count int) string {
	return fmt.Sprintf(`
		SELECT i AS order_id, TIMESTAMP '2026-01-01' + to_seconds((hash(i * 16 + 1) %% (90 * 86400))::BIGINT) AS ordered_at,
		       (hash(i * 16 + 2) %% 3000)::INTEGER AS customer_id, (hash(i * 16 + 3) %% 40)::INTEGER AS product_id,
		       ['paid', 'open', 'cancelled', NULL][1 + (hash(i * 16 + 4) %% 4)::INTEGER] AS status,
		       ['web', 'app', 'store'][1 + (hash(i * 16 + 5) %% 3)::INTEGER] AS channel, (hash(i * 16 + 6) %% 8)::INTEGER AS "group",
		       ((hash(i * 16 + 7) %% 50000)::INTEGER * 0.01)::DECIMAL(12, 2) AS price, (hash(i * 16 + 8) %% 9)::INTEGER AS quantity, md5(i::VARCHAR) AS note,
		       '{"color":"' || ['red', 'green', 'blue'][1 + (hash(i * 16 + 9) %% 3)::INTEGER] || '","serial":' || i || '}' AS attrs
		FROM range(%d, %d) AS r(i)`, first, first+count)
}

func newShop(t *testing.T, orders int, options querytest.Options) shop {
	t.Parallel()
	w := querytest.New(t, options)
	w.Run("CREATE SCHEMA shop", "CREATE TABLE shop.orders AS "+ordersSQL(0, orders),
		"CREATE TABLE shop.customers AS SELECT range::INTEGER AS customer_id, 'segment ' || range % 5 AS segment, 'name ' || range AS name FROM range(2900)",
		"CREATE TABLE shop.products AS SELECT range::INTEGER AS product_id, 'brand ' || range % 6 AS brand, (range * 1.5)::DECIMAL(8, 2) AS cost FROM range(40)")
	return shop{w}
}

func (s shop) advisor() *advisor.Advisor { return s.Service.Advisor }

// train runs a query once with each literal in place of its $_.
func (s shop) train(query string, literals ...string) {
	s.Helper()
	for _, literal := range literals {
		s.Run(strings.ReplaceAll(query, "$_", literal))
	}
}

func (s shop) recommend() *advisor.Advice {
	s.Helper()
	advice, err := s.advisor().Recommend(s.Context(), advisor.Budget{})
	require.NoError(s, err)
	return advice
}

// accept creates every recommendation, and requires that each serves what it was credited with.
func (s shop) accept(advice *advisor.Advice) {
	s.Helper()
	require.NotEmpty(s, advice.Recommendations, advice.Message)
	for _, r := range advice.Recommendations {
		s.Logf("%s\n-- %s", r.SQL, r.Reason)
		s.Run(r.SQL)
	}
	for _, r := range advice.Recommendations {
		require.NotEmpty(s, r.Queries, r.Name)
		for _, helped := range r.Queries {
			s.Served(r.Name, helped.SQL)
		}
	}
}

// accelerated requires that reflections serve the queries, with the right answers.
func (s shop) accelerated(queries ...string) {
	s.Helper()
	for _, sql := range queries {
		answer := s.Same(sql)
		require.NotEmpty(s, answer.Reflections, "%s\n%s", sql, answer.Explanation())
	}
}

// script writes a query once with each literal in place of its $_.
func script(query string, literals ...string) string {
	var statements []string
	for _, literal := range literals {
		statements = append(statements, strings.ReplaceAll(query, "$_", literal))
	}
	return strings.Join(statements, ";\n")
}

func (s shop) adviseOn(file string) *advisor.Advice {
	s.Helper()
	advice, err := s.advisor().RecommendForScript(s.Context(), []byte(file), advisor.Budget{})
	require.NoError(s, err)
	return advice
}

// requireSizes holds the estimates of accepted recommendations to within a factor of two.
func (s shop) requireSizes(advice *advisor.Advice) {
	s.Helper()
	for _, r := range advice.Recommendations {
		real := s.Run("SELECT rows, bytes FROM sys.reflections WHERE name = '" + r.Name + "'")
		for column, estimate := range map[string]int64{"rows": r.Rows, "bytes": r.Bytes} {
			value, err := strconv.ParseFloat(real.Value(column), 64)
			require.NoError(s, err)
			require.InDelta(s, 0, math.Log2(float64(estimate)/value), 1, "%s of %s: estimated %d, real %.0f", column, r.Name, estimate, value)
		}
	}
}
