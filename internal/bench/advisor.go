package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/sample"
)

// trainingVariants of each panel are all that the advisor sees.
const trainingVariants = 4

// regrouped asks the dashboard's columns in ways that the advisor has not seen.
var regrouped = []sample.Panel{
	{Title: "New: applications by country", Span: 30 * day, Step: day, Query: `
		SELECT country, app, count(*) AS sign_ins FROM security.auth_events WHERE $range GROUP BY 1, 2 ORDER BY 1, 2`},
	{Title: "New: latency by method", Span: 30 * day, Step: day, Query: `
		SELECT method, avg(latency_ms) AS avg_ms, max(latency_ms) AS max_ms FROM security.auth_events WHERE $range GROUP BY 1 ORDER BY 1`},
	{Title: "New: risk by application", Span: 30 * day, Step: day, Query: `
		SELECT app, avg(risk_score) AS avg_risk FROM security.auth_events WHERE $range AND outcome = 'failure' GROUP BY 1 ORDER BY 1`},
	{Title: "New: one country's methods", Span: 30 * day, Step: day, Query: `
		SELECT method, outcome, count(*) AS sign_ins FROM security.auth_events WHERE $range AND country = $country GROUP BY 1, 2 ORDER BY 1, 2`},
	{Title: "New: client systems by week", Span: 28 * day, Step: day, Query: `
		SELECT date_trunc('week', ts) AS week, details ->> '$.client.os' AS os, count(*) AS sign_ins
		FROM security.auth_events WHERE $range GROUP BY 1, 2 ORDER BY 1, 2`},
	{Title: "New: methods by hour", Span: 7 * day, Step: time.Hour, Query: `
		SELECT date_trunc('hour', ts) AS hour, method, count(*) AS sign_ins FROM security.auth_events WHERE $range GROUP BY 1, 2 ORDER BY 1, 2`},
	{Title: "New: latency by owning team", Span: 30 * day, Step: day, Query: `
		SELECT a.team, e.method, avg(e.latency_ms) AS avg_ms
		FROM security.auth_events e JOIN security.applications a ON e.app = a.app WHERE $range GROUP BY 1, 2 ORDER BY 1, 2`},
	{Title: "New: most denied accounts", Span: 30 * day, Step: day, Query: `
		SELECT user_id, count(*) AS denials
		FROM security.auth_events WHERE $range AND outcome = 'mfa denied' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10`},
	{Title: "New: risk by client system", Span: 30 * day, Step: day, Query: `
		SELECT details ->> '$.client.os' AS os, max(risk_score) AS max_risk
		FROM security.auth_events WHERE $range AND country = $country GROUP BY 1 ORDER BY 1`},
	{Title: "New: one application by day", Span: 30 * day, Step: day, Query: `
		SELECT date_trunc('day', ts) AS day, method, sum(latency_ms) AS total_ms
		FROM security.auth_events WHERE $range AND app = 'vpn' GROUP BY 1, 2 ORDER BY 1, 2`},
}

// advisor measures the dashboard, and other groupings of its columns, on the
// reflections that the advisor recommends after a few runs of each panel.
func advisor(ctx context.Context, l *lab) ([]Measurement, error) {
	var training []string
	for _, panel := range sample.Dashboard {
		for variant := range trainingVariants {
			// Ranges that end before any that is measured make every text a different one.
			training = append(training, panel.SQL(l.data.End.Add(-10*panel.Step), variant))
		}
	}
	if err := l.followAdvice(ctx, training, "security", 5); err != nil {
		return nil, err
	}
	measurements, err := l.panels(ctx, slices.Concat(sample.Dashboard, regrouped))
	l.noteAccelerated(measurements)
	return measurements, err
}

// advisorTPCH does the same for TPC-H.
func advisorTPCH(ctx context.Context, l *lab) ([]Measurement, error) {
	queries, err := l.loadTPC(ctx, sample.TPCH, scaleFor(l.rows))
	if err != nil {
		return nil, err
	}
	if err := l.followAdvice(ctx, trainingTPCH(queries), "tpch", 50); err != nil {
		return nil, err
	}
	return l.timeTPCH(ctx, queries)
}

// timeTPCH times each query with literals that neither side has seen.
func (l *lab) timeTPCH(ctx context.Context, queries []string) (measurements []Measurement, err error) {
	for i, query := range queries {
		l.say("timing Q%d", i+1)
		var warming, timed samples
		err := l.race(ctx, varyTPCH(i+1, query, 0), &warming)
		for variant := tpchVariants / 2; variant < tpchVariants && err == nil; variant++ {
			err = l.race(ctx, varyTPCH(i+1, query, variant), &timed)
		}
		if err != nil {
			return nil, fmt.Errorf("query %d: %w", i+1, err)
		}
		measurements = append(measurements, timed.measurement("Q"+strconv.Itoa(i+1)))
	}
	l.noteAccelerated(measurements)
	return measurements, nil
}

// followAdvice runs a workload, creates all that the advisor then recommends
// within a share of the tables' size, and notes how good its estimates were.
func (l *lab) followAdvice(ctx context.Context, training []string, namespace string, percent int) error {
	l.say("running %d queries for the advisor", len(training))
	for _, sql := range training {
		if _, _, err := l.run(ctx, sql); err != nil {
			return err
		}
	}
	advice, took, err := l.run(ctx, fmt.Sprintf("RECOMMEND REFLECTIONS WITH (budget = '%d%%')", percent))
	if err != nil {
		return err
	}
	var stored, worst float64
	var worstName string
	for _, row := range advice.Rows {
		cell := func(name string) string {
			return row[slices.IndexFunc(advice.Columns, func(c client.Column) bool { return c.Name == name })].String()
		}
		l.say("%s;", cell("sql"))
		if err := l.exec(ctx, cell("sql")); err != nil {
			return err
		}
		sizes, err := l.client.Run(ctx, "SELECT bytes, greatest(bytes / "+cell("estimated_bytes")+", "+cell("estimated_bytes")+" / bytes) "+
			"FROM sys.reflections WHERE name = "+plan.QuoteText(cell("name")))
		if err != nil {
			return err
		}
		bytes, err1 := strconv.ParseFloat(sizes.Rows[0][0].String(), 64)
		factor, err2 := strconv.ParseFloat(sizes.Rows[0][1].String(), 64)
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		if stored += bytes; factor > worst {
			worst, worstName = factor, cell("name")
		}
	}
	source, err := l.namespaceBytes(ctx, namespace)
	l.figures = append(l.figures,
		Figure{"time to recommend", took.Seconds(), "s", fmt.Sprintf("%d reflections from %d queries", len(advice.Rows), len(training))},
		Figure{"extra storage", 100 * stored / source, "%", fmt.Sprintf("the budget was %d%%", percent)},
		Figure{"worst size estimate, off by", worst, "x", worstName})
	return err
}

func (l *lab) namespaceBytes(ctx context.Context, namespace string) (total float64, err error) {
	name, _, err := l.catalog.ResolveNamespace(ctx, []string{namespace})
	if err != nil {
		return 0, err
	}
	names, err := l.catalog.ListTables(ctx, name)
	for _, name := range names {
		files, err := filesOf(ctx, l.catalog, name.Parts()...)
		if err != nil {
			return 0, err
		}
		total += float64(files.Bytes())
	}
	return total, err
}

func (l *lab) noteAccelerated(measurements []Measurement) {
	accelerated := 0.0
	for _, m := range measurements {
		if !strings.Contains(m.How, "no reflection") {
			accelerated++
		}
	}
	l.figures = append(l.figures, Figure{"queries accelerated", 100 * accelerated / float64(max(len(measurements), 1)), "%", fmt.Sprint("of ", len(measurements))})
}
