package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/sample"
)

// Both sides keep the same groups. Trino does not rewrite a query to use a
// materialized view, so its fastest way is Q1 written by hand against the view.
const (
	pricing = `SELECT l_returnflag, l_linestatus, l_shipdate, count(*) AS n, sum(l_quantity) AS quantity, sum(l_extendedprice) AS price,
		sum(l_discount) AS discount, sum(l_extendedprice * (1 - l_discount)) AS discounted,
		sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge FROM %s.lineitem GROUP BY 1, 2, 3`
	q1 = `SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)),
		sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
		FROM %s.lineitem WHERE l_shipdate <= DATE '%s' GROUP BY 1, 2 ORDER BY 1, 2`
	q1OnView = `SELECT l_returnflag, l_linestatus, sum(quantity), sum(price), sum(discounted), sum(charge),
		sum(quantity) / sum(n), sum(price) / sum(n), sum(discount) / sum(n), sum(n)
		FROM %s.pricing WHERE l_shipdate <= DATE '%s' GROUP BY 1, 2 ORDER BY 1, 2`
)

// peer races a reflection against a materialized view of Trino's, which is the baseline.
type peer struct {
	*beside
	asked int
}

func trinoPeer(ctx context.Context, b *beside) ([]Measurement, error) {
	p := &peer{beside: b}
	for _, statement := range []string{
		"CREATE SCHEMA IF NOT EXISTS " + b.views,
		"CREATE MATERIALIZED VIEW " + b.views + ".pricing AS " + fmt.Sprintf(pricing, b.theirs),
		"REFRESH MATERIALIZED VIEW " + b.views + ".pricing",
	} {
		if _, err := b.trino.ExecContext(ctx, statement); err != nil {
			return nil, err
		}
	}
	if err := b.create(ctx, sample.Reflection{Name: "pricing", Query: fmt.Sprintf(pricing, b.namespace)}, "engine = 'duckdb'"); err != nil {
		return nil, err
	}
	var measurements []Measurement
	for _, test := range []struct {
		name         string
		warmUp, runs int
		race         func(*samples) error
	}{
		{"Q1 as it is written", 5, 7, func(s *samples) error { return p.read(ctx, q1, b.theirs, s) }},
		{"Q1 by hand on Trino's view", 300, 51, func(s *samples) error { return p.read(ctx, q1OnView, b.views, s) }},
		{"Refresh after a 1% append", 4, 5, func(s *samples) error { return p.refresh(ctx, s) }},
	} {
		b.say("timing %s", test.name)
		var timed samples
		for run := range test.warmUp + test.runs {
			if run == test.warmUp {
				timed = samples{}
			}
			if err := test.race(&timed); err != nil {
				return nil, fmt.Errorf("%s: %w", test.name, err)
			}
		}
		measurements = append(measurements, timed.measurement(test.name))
	}
	return measurements, nil
}

// read runs Q1 with a date of its own on both sides, and fails unless they agree.
func (p *peer) read(ctx context.Context, theirs, schema string, s *samples) error {
	p.asked++
	day := time.Date(1998, time.December, 1-p.asked, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	var want [][]any
	took, err := p.ask(ctx, fmt.Sprintf(theirs, schema, day), func(row []any) { want = append(want, slices.Clone(row)) })
	if err != nil {
		return err
	}
	s.baseline = append(s.baseline, took)
	reply, took, err := p.run(ctx, fmt.Sprintf(q1, p.namespace, day))
	if err != nil {
		return err
	}
	s.add(took, answeredBy(reply))
	if !slices.EqualFunc(reply.Rows, want, func(a []client.Cell, b []any) bool { return slices.EqualFunc(a, b, equalToTheCent) }) {
		return fmt.Errorf("wrong answer: %s, and Trino gives %v", reply.Rows, want)
	}
	return nil
}

// equalToTheCent allows for Trino's averages, which are rounded decimals.
func equalToTheCent(got client.Cell, want any) bool {
	a, notOurs := strconv.ParseFloat(got.String(), 64)
	b, notTheirs := strconv.ParseFloat(fmt.Sprint(want), 64)
	return got.String() == fmt.Sprint(want) || notOurs == nil && notTheirs == nil && math.Abs(a-b) < 0.01
}

func (p *peer) refresh(ctx context.Context, s *samples) error {
	if err := p.exec(ctx, fmt.Sprintf("INSERT INTO %s.lineitem FROM %[1]s.lineitem WHERE l_partkey %% 100 = %d", p.namespace, p.asked%100)); err != nil {
		return err
	}
	took, err := p.ask(ctx, "REFRESH MATERIALIZED VIEW "+p.views+".pricing", func([]any) {})
	if err != nil {
		return err
	}
	s.baseline = append(s.baseline, took)
	reply, took, err := p.run(ctx, "REFRESH REFLECTION pricing")
	if err != nil {
		return err
	}
	s.add(took, reply.Text("mode"))
	return p.read(ctx, q1OnView, p.views, &samples{})
}
