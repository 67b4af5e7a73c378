package bench

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server"
)

// TrinoOptions are for the suites that need a Trino, which run only when they are named.
type TrinoOptions struct {
	// Config is a server's config file. Its first catalog must be writable, and shared with Trino.
	Config string
	// Views is a catalog of Trino's that can hold materialized views, or "" for the shared one.
	Views string
}

// beside is a lab whose server shares a catalog with Trino, and has TPC-H in a namespace of its own.
type beside struct {
	*lab
	trino *sql.DB
	// namespace is our name for it, and theirs is Trino's.
	namespace, theirs string
	views             string
}

func besideTrino(run func(context.Context, *beside) ([]Measurement, error)) func(context.Context, *lab) ([]Measurement, error) {
	return func(ctx context.Context, l *lab) (_ []Measurement, err error) {
		if l.trino.Config == "" {
			return nil, fault.Errorf(fault.InvalidInput, "it needs --config, with a Trino and a catalog that it shares; scripts/bench-trino.sh starts both")
		}
		given, err := server.ReadConfig(l.trino.Config)
		if err != nil {
			return nil, err
		} else if len(given.Lake.Catalogs) == 0 || given.Trino.Catalogs[given.Lake.Catalogs[0].Name] == "" {
			return nil, fault.Errorf(fault.InvalidInput, "trino.catalogs must name the config's first catalog")
		}
		shared := given.Lake.Catalogs[0]
		b := &beside{lab: &lab{progress: l.progress, rows: l.rows}, namespace: "bench_" + strings.ToLower(rand.Text()[:8])}
		b.theirs = plan.QuoteName(given.Trino.Catalogs[shared.Name]) + "." + b.namespace
		if b.views = b.theirs; l.trino.Views != "" {
			b.views = plan.QuoteName(l.trino.Views) + "." + b.namespace
		}
		uri, err := catalog.ExpandVariables(given.Trino.URI)
		if err != nil {
			return nil, err
		}
		if b.trino, err = sql.Open("trino", uri); err != nil {
			return nil, err
		}
		defer b.trino.Close()
		defer func() { err = errors.Join(err, b.close(), b.dropAll(context.WithoutCancel(ctx))) }()
		err = b.serve(ctx, func(cfg *server.Config) {
			cfg.Trino, cfg.Lake.Catalogs, cfg.Lake.Reflections.Namespace = given.Trino, []catalog.Connection{shared}, b.namespace+"_reflections"
		})
		if err != nil {
			return nil, err
		}

		set := sample.TPCH
		set.Name = b.namespace
		b.say("generating TPC-H at scale factor %g", scaleFor(l.rows))
		if err := set.CreateTables(ctx, b.client, scaleFor(l.rows), func(string, int64) {}); err != nil {
			return nil, err
		}
		return run(ctx, b)
	}
}

func (b *beside) dropAll(ctx context.Context) (failures error) {
	for _, schema := range []string{b.views, b.theirs, b.theirs + "_reflections"} {
		_, err := b.trino.ExecContext(ctx, "DROP SCHEMA IF EXISTS "+schema+" CASCADE")
		failures = errors.Join(failures, err)
	}
	return failures
}

// ask times a statement through Trino's own client, and hands each row to visit.
func (b *beside) ask(ctx context.Context, statement string, visit func([]any)) (time.Duration, error) {
	start := time.Now()
	rows, err := b.trino.QueryContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	_, err = eachRow(rows, visit)
	return time.Since(start), err
}

// trinoRouted measures what passing through Iceblink adds to a query that Trino
// runs. The baseline is Trino's Go client, with the query as one would write it there.
func trinoRouted(ctx context.Context, b *beside) (measurements []Measurement, err error) {
	ctx, connection, err := b.dialFlight(ctx)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	for _, test := range []struct {
		name, sql string
		runs      int
	}{
		{"A lookup", "SELECT n_name FROM %s.nation WHERE n_nationkey = 7", 40},
		{"An aggregate", "SELECT l_shipmode, count(*), sum(l_extendedprice), avg(l_linenumber) FROM %s.lineitem GROUP BY 1", 10},
		{"Whole rows", "SELECT * FROM %s.lineitem WHERE l_linenumber = 7", 4},
	} {
		b.say("timing %s", strings.ToLower(test.name))
		ours := "/*+ engine(trino) */ " + fmt.Sprintf(test.sql, b.namespace)
		if explained, err := b.client.Run(ctx, "EXPLAIN "+ours); err != nil {
			return nil, err
		} else if explained.Text("engine") != "trino" {
			return nil, fmt.Errorf("%s stays on DuckDB: %s", ours, explained.Text("engine_reason"))
		}
		var rest, flight samples
		for run := range 2 * test.runs {
			count := 0
			theirs, err := b.ask(ctx, fmt.Sprintf(test.sql, b.theirs), func([]any) { count++ })
			if err != nil {
				return nil, err
			}
			reply, overREST, err := b.run(ctx, ours)
			if err != nil {
				return nil, err
			} else if len(reply.Rows) != count {
				return nil, fmt.Errorf("wrong answer: %d rows, not %d", len(reply.Rows), count)
			}
			overFlight, err := connection.count(ctx, ours, int64(count))
			if err != nil {
				return nil, err
			}
			// The first half warms Trino up.
			if size := humanize.Comma(int64(count)) + " rows"; run >= test.runs {
				rest.baseline, flight.baseline = append(rest.baseline, theirs), append(flight.baseline, theirs)
				rest.add(overREST, size)
				flight.add(overFlight, size)
			}
		}
		measurements = append(measurements, rest.measurement(test.name+", REST"), flight.measurement(test.name+", Flight SQL"))
	}
	return measurements, nil
}
