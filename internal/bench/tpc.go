package bench

import (
	"context"
	"fmt"
	"strings"

	"github.com/iceblink/iceblink/internal/sample"
)

// scaleFor gives scale factor 1 for the usual size of the event table.
func scaleFor(rows int64) float64 { return max(float64(rows)/20e6, 0.002) }

// tpch measures TPC-H with the reflections that the demo ships.
func tpch(ctx context.Context, l *lab) ([]Measurement, error) {
	queries, err := l.loadTPC(ctx, sample.TPCH, scaleFor(l.rows))
	if err != nil {
		return nil, err
	}
	statements, err := sample.TPCH.Reflections()
	if err != nil {
		return nil, err
	}
	for _, statement := range statements {
		reply, err := l.client.Run(ctx, statement)
		if err != nil {
			return nil, err
		}
		l.say("built %s", reply.Text("reflection"))
	}
	// The first uses load reflections and their rollups into memory, behind the queries.
	for _, sql := range trainingTPCH(queries) {
		if _, _, err := l.run(ctx, sql); err != nil {
			return nil, err
		}
	}
	return l.timeTPCH(ctx, queries)
}

// unaccelerated measures what Iceblink adds to queries that no reflection serves.
func unaccelerated(ctx context.Context, l *lab) ([]Measurement, error) {
	var totals []Measurement
	for _, data := range []struct {
		sample.TPC
		title, useless string
	}{
		{sample.TPCH, "TPC-H", "SELECT l_linenumber, count(*) FROM tpch.lineitem WHERE l_tax < 0 GROUP BY ALL"},
		{sample.TPCDS, "TPC-DS", "SELECT ss_promo_sk, count(*) FROM tpcds.store_sales WHERE ss_ext_tax < 0 GROUP BY ALL"},
	} {
		texts, err := l.loadTPC(ctx, data.TPC, max(scaleFor(l.rows), data.MinScale))
		if err != nil {
			return nil, err
		}
		if err := l.create(ctx, sample.Reflection{Name: data.Name + "_useless", Query: data.useless}); err != nil {
			return nil, err
		}
		// The median of three leaves out the run that warms the caches.
		runs := 3
		if l.rows <= minRows {
			runs = 1
		}
		l.say("timing %s", data.title)
		queries, err := l.workload(ctx, texts, runs)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", data.title, err)
		}
		total := Measurement{Name: fmt.Sprintf("%s, all %d queries", data.title, len(queries)), How: queries[0].How}
		for _, query := range queries {
			if query.How != total.How {
				return nil, fmt.Errorf("%s %s was answered by %s", data.title, query.Name, query.How)
			}
			total.BaselineMS, total.IceblinkMS = total.BaselineMS+query.BaselineMS, total.IceblinkMS+query.IceblinkMS
		}
		total.Ratio = total.BaselineMS / total.IceblinkMS
		totals = append(totals, total)
	}
	return totals, nil
}

// loadTPC creates the tables that are missing, shows them to the baseline, and returns the queries.
func (l *lab) loadTPC(ctx context.Context, set sample.TPC, scale float64) ([]string, error) {
	l.say("generating %s at scale factor %g", set.Name, scale)
	var names []string
	err := set.CreateTables(ctx, l.client, scale, func(table string, _ int64) { names = append(names, strings.TrimPrefix(table, set.Name+".")) })
	if err == nil {
		err = l.baseline.followTables(ctx, l.catalog, set.Name, names)
	}
	if err != nil {
		return nil, err
	}
	return set.Queries(ctx)
}

// workload races each query as it stands.
func (l *lab) workload(ctx context.Context, queries []string, runs int) ([]Measurement, error) {
	measurements := make([]Measurement, len(queries))
	for i, query := range queries {
		var timed samples
		for range runs {
			if err := l.race(ctx, query, &timed); err != nil {
				return nil, fmt.Errorf("query %d: %w", i+1, err)
			}
		}
		measurements[i] = timed.measurement(fmt.Sprint("Q", i+1))
	}
	return measurements, nil
}
