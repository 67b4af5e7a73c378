package sample

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
)

// rowsPerScale is the number of sign-ins at scale 1.
const rowsPerScale = 5_000_000

// Demo builds a data set and shows its reflections at work. What an earlier run
// built is kept.
type Demo struct {
	dataset string
	scale   float64
	client  *client.Client
	out     io.Writer
	// nextEvent is the id that Ingest goes on from.
	nextEvent int64
}

// NewDemo checks its arguments. A scale of zero picks one that builds quickly.
func NewDemo(dataset string, scale float64) (*Demo, error) {
	usual, ok := map[string]float64{"security": 1, TPCH.Name: 0.1, TPCDS.Name: 0.1}[dataset]
	if !ok {
		return nil, fault.Errorf(fault.InvalidInput, "unknown data set %q: use security, tpch or tpcds", dataset)
	}
	if scale == 0 {
		scale = usual
	}
	if !(scale >= 0.001 && scale <= 1000) {
		return nil, fault.Errorf(fault.InvalidInput, "the scale must be between 0.001 and 1000, not %g", scale)
	}
	return &Demo{dataset: dataset, scale: scale}, nil
}

// Run runs the demo on a server, and returns a query for the user to try.
func (d *Demo) Run(ctx context.Context, c *client.Client, out io.Writer) (string, error) {
	d.client, d.out = c, out
	switch d.dataset {
	case TPCH.Name:
		return "SELECT l_returnflag, sum(l_quantity) FROM tpch.lineitem GROUP BY 1", d.tpc(ctx, TPCH)
	case TPCDS.Name:
		return "SELECT ss_store_sk, sum(ss_net_paid) FROM tpcds.store_sales GROUP BY 1", d.tpc(ctx, TPCDS)
	}
	return "SELECT country, count(*) FROM security.auth_events GROUP BY 1 ORDER BY 2 DESC LIMIT 5", d.security(ctx)
}

func (d *Demo) printf(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format, args...) }

// step prints what is about to be done, and then how it went.
func (d *Demo) step(label string, do func() (outcome string, err error)) error {
	d.printf("  %-42s", label)
	start := time.Now()
	outcome, err := do()
	if err != nil {
		d.printf("failed\n")
		return fmt.Errorf("%s: %w", label, err)
	}
	d.printf("%12s  %s\n", millis(time.Since(start)), outcome)
	return nil
}

func millis(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func (d *Demo) security(ctx context.Context) error {
	lake := NewSecurity(int64(d.scale * rowsPerScale))
	d.printf("Iceberg tables\n")
	for _, table := range securityTables {
		if err := d.step("security."+table.name, func() (string, error) { return d.ensureTable(ctx, lake, table.name) }); err != nil {
			return err
		}
	}
	// The events may be those of a run on an earlier day, at another scale.
	extent, err := d.client.Run(ctx, "SELECT max(event_id) + 1, epoch_us(min(ts)) FROM security.auth_events")
	if err != nil {
		return err
	}
	var first int64
	if _, err := fmt.Sscan(extent.Rows[0][0].String()+" "+extent.Rows[0][1].String(), &lake.Rows, &first); err != nil {
		return fmt.Errorf("security.auth_events is empty; drop it and run the demo again: %w", err)
	}
	lake.End = time.UnixMicro(first).UTC().Truncate(day).Add(Days * day)

	all := append(slices.Clip(DashboardReflections), failedLogins)
	var statements []string
	for _, r := range all {
		statements = append(statements, r.Create())
	}
	if err := d.reflections(ctx, statements); err != nil {
		return err
	}
	d.heading()
	for _, panel := range Dashboard {
		if err := d.compare(ctx, panel.Title, 9, func(run int) string { return panel.SQL(lake.End, run) }); err != nil {
			return err
		}
	}
	// The scheduler leaves them alone meanwhile, so that the steps can be seen, and timed, one by one.
	setPolicy := func(policy string) (err error) {
		for _, r := range all {
			if err == nil {
				_, err = d.client.Run(context.WithoutCancel(ctx), "ALTER REFLECTION "+r.Name+" SET (refresh = '"+policy+"')")
			}
		}
		return err
	}
	if err = setPolicy("manual"); err == nil {
		err = d.appendAndRefresh(ctx, lake)
	}
	return errors.Join(err, setPolicy("on change"))
}

func (d *Demo) ensureTable(ctx context.Context, lake Security, name string) (string, error) {
	found, err := lists(ctx, d.client, "SHOW TABLES", "security."+name)
	if err == nil && !found {
		err = lake.CreateTable(ctx, d.client, name)
	}
	if err != nil {
		return "", err
	}
	reply, err := d.client.Run(ctx, "SELECT count(*) AS n FROM security."+name)
	if err != nil {
		return "", err
	}
	rows, err := strconv.ParseInt(reply.Text("n"), 10, 64)
	if found {
		return humanize.Comma(rows) + " rows, from an earlier run", err
	}
	return humanize.Comma(rows) + " rows", err
}

func (d *Demo) appendAndRefresh(ctx context.Context, lake Security) error {
	d.printf("\nNew events arrive\n")
	rows := max(lake.Rows/100, 1)
	d.nextEvent = lake.Rows + rows
	count := func() (string, error) {
		reply, err := d.client.Query(ctx, client.Request{SQL: "SELECT count(*) AS n, max(date_trunc('hour', ts)) FROM security.auth_events", NoCache: true})
		if err != nil {
			return "", err
		}
		return reply.Text("n") + " sign-ins, from " + answeredBy(reply), nil
	}
	refresh := func(how string) func() (string, error) {
		return func() (string, error) {
			reply, err := d.client.Run(ctx, "REFRESH REFLECTION "+ByHour.Name+how)
			if err != nil {
				return "", err
			}
			return reply.Text("mode") + ": " + reply.Text("reason"), nil
		}
	}
	for _, step := range []struct {
		label string
		do    func() (string, error)
	}{
		{"Count", count},
		{"Append 1%", func() (string, error) {
			return humanize.Comma(rows) + " rows", lake.Append(ctx, d.client, lake.Rows, rows)
		}},
		{"Count, before any refresh", count},
		{"Refresh " + ByHour.Name, refresh("")},
		{"Rebuild it, to compare", refresh(" FULL")},
	} {
		if err := d.step(step.label, step.do); err != nil {
			return err
		}
	}
	return nil
}

func (d *Demo) tpc(ctx context.Context, t TPC) error {
	d.printf("Iceberg tables (generating any that are missing, at scale factor %g)\n", d.scale)
	err := t.CreateTables(ctx, d.client, d.scale, func(table string, rows int64) {
		d.printf("  %-42s%12s rows\n", table, humanize.Comma(rows))
	})
	if err != nil {
		return err
	}
	statements, err := t.Reflections()
	if err != nil {
		return err
	}
	if err := d.reflections(ctx, statements); err != nil {
		return err
	}
	queries, err := t.Queries(ctx)
	if err != nil {
		return err
	}
	d.heading()
	for i, query := range queries {
		if err := d.compare(ctx, fmt.Sprintf("Q%d", i+1), 1, func(int) string { return query }); err != nil {
			return err
		}
	}
	return nil
}

func (d *Demo) reflections(ctx context.Context, statements []string) error {
	d.printf("\nReflections\n")
	for _, statement := range statements {
		words := strings.Fields(statement)
		name := words[min(slices.IndexFunc(words, func(w string) bool { return strings.EqualFold(w, "REFLECTION") })+1, len(words)-1)]
		err := d.step(name, func() (string, error) {
			if found, err := lists(ctx, d.client, "SHOW REFLECTIONS", name); found || err != nil {
				return "from an earlier run", err
			}
			_, err := d.client.Run(ctx, statement)
			return "built", err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Demo) heading() {
	d.printf("\n%-44s%12s%12s%9s  %s\n", "Queries over REST, result cache off", "without", "with", "faster", "answered by")
}

// compare times a query without and with reflections: the median of some runs,
// after one that warms the caches.
func (d *Demo) compare(ctx context.Context, title string, runs int, sql func(run int) string) error {
	var medians [2]time.Duration
	var reply *client.Reply
	for side := range medians {
		times := make([]time.Duration, runs+1)
		for run := range times {
			start := time.Now()
			var err error
			if reply, err = d.client.Query(ctx, client.Request{SQL: sql(run), NoReflections: side == 0, NoCache: true}); err != nil {
				return fmt.Errorf("%s: %w", title, err)
			}
			times[run] = time.Since(start)
		}
		medians[side] = Median(times[1:])
	}
	d.printf("  %-42s%12s%12s%8.0fx  %s\n", title, millis(medians[0]), millis(medians[1]),
		float64(medians[0])/float64(medians[1]), answeredBy(reply))
	return nil
}

// Median returns the middle of some times.
func Median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func answeredBy(reply *client.Reply) string {
	if len(reply.Acceleration.Reflections) == 0 {
		return "the base tables"
	}
	return strings.Join(reply.Acceleration.Reflections, ", ")
}

// lists reports whether a query's first column has a name. Unlike a statement
// that is tried and fails, it leaves no error in the history.
func lists(ctx context.Context, c *client.Client, listing, name string) (bool, error) {
	reply, err := c.Run(ctx, listing)
	return err == nil && slices.ContainsFunc(reply.Rows, func(row []client.Cell) bool { return strings.EqualFold(row[0].String(), name) }), err
}
