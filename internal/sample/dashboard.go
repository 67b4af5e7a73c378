package sample

import (
	"strings"
	"time"
)

// Reflection is a named definition.
type Reflection struct{ Name, Query string }

// Create returns the statement that creates r with the given options, such as
// "refresh = 'manual'".
func (r Reflection) Create(options ...string) string {
	with := ""
	if len(options) > 0 {
		with = " WITH (" + strings.Join(options, ", ") + ")"
	}
	return "CREATE REFLECTION " + r.Name + with + " AS " + r.Query
}

// ByHour is the dashboard's finest reflection.
var ByHour = Reflection{"auth_by_hour", `
	SELECT date_trunc('hour', ts) AS hour, outcome, count(*) AS events, avg(latency_ms) AS avg_ms, max(latency_ms) AS max_ms
	FROM security.auth_events GROUP BY ALL`}

// DashboardReflections serve Dashboard. None holds a panel's time range.
var DashboardReflections = []Reflection{
	ByHour,
	{"auth_by_country", `
	SELECT date_trunc('day', ts) AS day, country, outcome, count(*) AS events, avg(risk_score) AS avg_risk, max(risk_score) AS max_risk
	FROM security.auth_events GROUP BY ALL`},
	{"auth_by_app", `
	SELECT date_trunc('day', ts) AS day, app, method, outcome, count(*) AS events,
	       avg(latency_ms) AS avg_ms, min(latency_ms) AS min_ms, max(latency_ms) AS max_ms
	FROM security.auth_events GROUP BY ALL`},
	{"auth_by_client", `
	SELECT date_trunc('day', ts) AS day, json_extract_string(details, '$.client.os') AS os, outcome, count(*) AS events
	FROM security.auth_events GROUP BY ALL`},
	{"lockouts_by_user", `
	SELECT date_trunc('day', ts) AS day, user_id, count(*) AS events
	FROM security.auth_events WHERE outcome = 'locked' GROUP BY ALL`},
}

// Panel is a query over a time range.
type Panel struct {
	Title string
	// Query has $range for the condition on ts, and may have $country or $address.
	Query string
	// Span is the usual length of the range, and Step what its ends move by.
	Span, Step time.Duration
}

// Variants is how many different texts Panel.SQL gives.
const Variants = 70

// SQL returns one variant of the query. The first ten cover exactly Span; the
// others cover up to three steps more or less, and Span on average.
func (p Panel) SQL(end time.Time, variant int) string {
	to := end.Add(-time.Duration(variant%10) * p.Step)
	from := to.Add(-p.Span - time.Duration((variant/10+3)%7-3)*p.Step)
	countries := []string{"GB", "DE", "IN", "CA", "FR", "NL", "BR"}
	return strings.NewReplacer(
		"$range", "ts >= TIMESTAMP '"+from.Format(time.DateTime)+"' AND ts < TIMESTAMP '"+to.Format(time.DateTime)+"'",
		"$country", "'"+countries[variant%len(countries)]+"'",
		"$address", "'"+Address(variant*2003)+"'",
	).Replace(p.Query)
}

// Totals is the row of figures at the top of the dashboard.
var Totals = Panel{"Totals, 30 days", `
	SELECT count(*) AS sign_ins, count(*) FILTER (outcome = 'failure') AS failures, avg(latency_ms) AS avg_ms, max(latency_ms) AS max_ms
	FROM security.auth_events WHERE $range`, 30 * day, day}

// DailyOutcomes is the dashboard's main chart.
var DailyOutcomes = Panel{"Outcomes by day, 30 days", `
	SELECT date_trunc('day', ts) AS day, outcome, count(*) AS sign_ins
	FROM security.auth_events WHERE $range GROUP BY 1, 2 ORDER BY 1, 2`, 30 * day, day}

// Dashboard is what an identity team watches.
var Dashboard = []Panel{
	Totals,
	DailyOutcomes,
	{"Failures by hour, 7 days", `
	SELECT date_trunc('hour', ts) AS hour, count(*) AS failures
	FROM security.auth_events WHERE $range AND outcome IN ('failure', 'mfa denied') GROUP BY 1 ORDER BY 1`, 7 * day, time.Hour},
	{"Methods by week, 4 weeks", `
	SELECT date_trunc('week', ts) AS week, method, count(*) AS sign_ins
	FROM security.auth_events WHERE $range GROUP BY 1, 2 ORDER BY 1, 2`, 28 * day, day},
	{"Top countries by failures, 30 days", `
	SELECT country, count(*) AS failures
	FROM security.auth_events WHERE $range AND outcome <> 'success' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10`, 30 * day, day},
	{"One country's risk by day, 30 days", `
	SELECT date_trunc('day', ts) AS day, avg(risk_score) AS avg_risk, max(risk_score) AS max_risk
	FROM security.auth_events WHERE $range AND country = $country GROUP BY 1 ORDER BY 1`, 30 * day, day},
	{"Latency by application, 30 days", `
	SELECT app, min(latency_ms) AS min_ms, avg(latency_ms) AS avg_ms, max(latency_ms) AS max_ms, sum(latency_ms) AS total_ms
	FROM security.auth_events WHERE $range GROUP BY 1 ORDER BY 1`, 30 * day, day},
	{"Client systems (JSON), 30 days", `
	SELECT json_extract_string(details, '$.client.os') AS os, count(*) AS sign_ins
	FROM security.auth_events WHERE $range AND outcome = 'success' GROUP BY 1 ORDER BY 2 DESC, 1`, 30 * day, day},
	{"Outcomes by owning team (join), 30 days", `
	SELECT a.team, e.outcome, count(*) AS sign_ins
	FROM security.auth_events e JOIN security.applications a ON e.app = a.app
	WHERE $range GROUP BY 1, 2 ORDER BY 1, 2`, 30 * day, day},
	{"Most locked-out accounts, 30 days", `
	SELECT user_id, count(*) AS lockouts
	FROM security.auth_events WHERE $range AND outcome = 'locked' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10`, 30 * day, day},
}
