package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/iceblink/iceblink/internal/sample"
)

const (
	dashboardClients = 32
	ingestInterval   = time.Second
)

// concurrent measures the throughput of many dashboards while rows come in and
// the scheduler refreshes. The baseline has the machine to itself.
func concurrent(ctx context.Context, l *lab) ([]Measurement, error) {
	for _, r := range sample.DashboardReflections {
		if err := l.create(ctx, r); err != nil {
			return nil, err
		}
		if err := l.exec(ctx, "ALTER REFLECTION "+r.Name+" SET (refresh = 'on change')"); err != nil {
			return nil, err
		}
	}
	span := time.Duration(min(l.data.Rows/2000, 10_000)) * time.Millisecond
	l.say("%d clients on the baseline", dashboardClients)
	baseline, err := l.throng(ctx, span, func(sql string) error {
		_, _, err := l.baseline.query(ctx, sql)
		return err
	})
	if err != nil {
		return nil, err
	}
	l.say("%d clients on Iceblink, during ingest", dashboardClients)
	var ingest errgroup.Group
	var commits int
	ingest.Go(func() error {
		for end := time.Now().Add(span); time.Now().Before(end); commits++ {
			if _, err := l.appendEvents(ctx, l.data.Rows/2000); err != nil {
				return err
			}
			time.Sleep(min(ingestInterval, span))
		}
		return nil
	})
	var unserved atomic.Int64
	ours, err := l.throng(ctx, span, func(sql string) error {
		reply, _, err := l.run(ctx, sql)
		if err == nil && len(reply.Acceleration.Reflections) == 0 {
			unserved.Add(1)
		}
		return err
	})
	if err := errors.Join(err, ingest.Wait()); err != nil {
		return nil, err
	}
	if err := l.baseline.follow(ctx, l.catalog); err != nil {
		return nil, err
	}
	for _, panel := range sample.Dashboard {
		if err := l.race(ctx, panel.SQL(l.data.End, 0), &samples{}); err != nil {
			return nil, err
		}
	}
	s := samples{baseline: []time.Duration{baseline}}
	s.add(ours, fmt.Sprintf("%d commits, no errors, %d queries on the base table", commits, unserved.Load()))
	return []Measurement{s.measurement(fmt.Sprintf("Time between answers to %d clients", dashboardClients))}, nil
}

// throng has every client ask for one panel after another, and returns the mean time between answers.
func (l *lab) throng(ctx context.Context, span time.Duration, ask func(sql string) error) (time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	var asked atomic.Int64
	start := time.Now()
	for range dashboardClients {
		group.Go(func() (err error) {
			for more := true; more; more = err == nil && ctx.Err() == nil && time.Since(start) < span {
				n := int(asked.Add(1))
				err = ask(sample.Dashboard[n%len(sample.Dashboard)].SQL(l.data.End, n/len(sample.Dashboard)%sample.Variants))
			}
			return err
		})
	}
	err := group.Wait()
	return time.Since(start) / time.Duration(asked.Load()), err
}
