package bench

import (
	"context"
	"fmt"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/sample"
)

// rowsPerScale is the size of the event table that goes with scale factor 1.
const rowsPerScale = 20_000_000

func (l *lab) scale() float64 { return max(float64(l.data.Rows)/rowsPerScale, 0.001) }

// tpch measures TPC-H with the reflections that the demo ships.
func tpch(ctx context.Context, l *lab) ([]Measurement, error) {
	if err := l.loadTPC(ctx, sample.TPCH); err != nil {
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
		l.reflections = append(l.reflections, reply.Text("reflection"))
	}
	return l.workload(ctx, sample.TPCH, 5)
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
		if err := l.loadTPC(ctx, data.TPC); err != nil {
			return nil, err
		}
		if err := l.create(ctx, sample.Reflection{Name: data.Name + "_useless", Query: data.useless}); err != nil {
			return nil, err
		}
		queries, err := l.workload(ctx, data.TPC, 3)
		if err != nil {
			return nil, err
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

// loadTPC creates the tables that are missing, and shows them to the baseline.
func (l *lab) loadTPC(ctx context.Context, set sample.TPC) error {
	l.say("generating %s at scale factor %g", set.Name, l.scale())
	var loaded []string
	if err := set.CreateTables(ctx, l.client, l.scale(), func(table string, _ int64) { loaded = append(loaded, table) }); err != nil {
		return err
	}
	for _, table := range loaded {
		path := strings.Split(table, ".")
		if _, err := l.baseline.ExecContext(ctx, "CREATE SCHEMA IF NOT EXISTS "+set.Name); err != nil {
			return err
		}
		if err := l.baseline.view(ctx, l.catalog, path[0], path[1]); err != nil {
			return err
		}
		// The queries name most tables without their namespace.
		if _, err := l.baseline.ExecContext(ctx, "CREATE OR REPLACE VIEW "+plan.QuoteName(path[1])+" AS FROM "+table); err != nil {
			return err
		}
	}
	return nil
}

// workload races each query. A pass before the timed ones warms both sides.
func (l *lab) workload(ctx context.Context, set sample.TPC, passes int) ([]Measurement, error) {
	queries, err := set.Queries(ctx)
	if err != nil {
		return nil, err
	}
	first := -1
	if l.data.Rows <= minRows {
		// So little data only shows that the answers agree.
		first, passes = 0, 1
	}
	timed := make([]samples, len(queries))
	for pass := first; pass < passes; pass++ {
		l.say("timing %s, pass %d of %d", set.Name, pass-first+1, passes-first)
		for i, query := range queries {
			into := &timed[i]
			if pass < 0 {
				into = &samples{}
			}
			if err := l.race(ctx, query, into); err != nil {
				return nil, fmt.Errorf("%s Q%d: %w", set.Name, i+1, err)
			}
		}
	}
	measurements := make([]Measurement, len(queries))
	for i := range timed {
		measurements[i] = timed[i].measurement(fmt.Sprint("Q", i+1))
	}
	return measurements, nil
}
