package bench

import (
	"context"
	"time"

	"github.com/iceblink/iceblink/internal/sample"
)

const day = 24 * time.Hour

// advanced measures what plain rollups cannot answer.
func advanced(ctx context.Context, l *lab) ([]Measurement, error) {
	for _, r := range []sample.Reflection{
		sample.ByHour,
		{Name: "users_by_day", Query: `
			SELECT date_trunc('day', ts) AS day, outcome, count(DISTINCT user_id) AS users
			FROM security.auth_events GROUP BY ALL`},
		{Name: "latency_by_day", Query: `
			SELECT date_trunc('day', ts) AS day, method, quantile_cont(latency_ms, 0.95) AS p95
			FROM security.auth_events GROUP BY ALL`},
	} {
		if err := l.create(ctx, r); err != nil {
			return nil, err
		}
	}
	byAddress := sample.Reflection{Name: "auth_by_address", Query: "SELECT source_ip, ts, user_id, outcome FROM security.auth_events"}
	if err := l.create(ctx, byAddress, "sort_by = 'source_ip'"); err != nil {
		return nil, err
	}
	return l.panels(ctx, []sample.Panel{
		{Title: "Exact distinct users, 30 days", Span: 30 * day, Step: day, Query: `
			SELECT outcome, count(DISTINCT user_id) AS users
			FROM security.auth_events WHERE $range GROUP BY 1 ORDER BY 1`},
		{Title: "Exact percentiles, 30 days", Span: 30 * day, Step: day, Query: `
			SELECT method, median(latency_ms) AS p50, quantile_cont(latency_ms, 0.95) AS p95
			FROM security.auth_events WHERE $range GROUP BY 1 ORDER BY 1`},
		{Title: "Rolling 30 days, unaligned edges", Span: 30*day + 7*time.Minute, Step: 17*time.Minute + 3*time.Second, Query: `
			SELECT outcome, count(*) AS sign_ins, avg(latency_ms) AS avg_ms
			FROM security.auth_events WHERE $range GROUP BY 1 ORDER BY 1`},
		{Title: "One address's sign-ins", Query: `
			SELECT ts, user_id, outcome FROM security.auth_events WHERE source_ip = $address ORDER BY ALL`},
	})
}
