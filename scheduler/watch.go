package scheduler

import (
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections"
)

const (
	// pulseEvery is how often a local catalog is asked whether anything has changed.
	pulseEvery = 50 * time.Millisecond
	// A table that has been quiet is checked less often: after a tenth of its
	// quiet time, and at least every quietPolls times Poll.
	quietPolls = 10
	// checksAtOnce bounds the calls to one catalog.
	checksAtOnce = 8
)

// source is a table that reflections read or publish, as it was last seen. The scheduler's lock guards it.
type source struct {
	name []string

	uuid, schema string
	snapshot     int64
	err          error
	// commits counts the changes of its snapshot, and forms those of all else.
	commits, forms int
	// intrusions counts the changes that no refresh can have made, and written is the snapshot's time.
	intrusions int
	written    time.Time

	checked, changed time.Time
	// unseen is how long the last change may have gone unnoticed.
	unseen time.Duration
}

// sourceNames lists the tables that a reflection names, and those that it reads through views.
func sourceNames(r *reflections.Reflection) (names [][]string) {
	for _, table := range r.Tables {
		names = append(names, table.Name)
	}
	if r.Version != nil {
		for _, state := range r.Version.Sources {
			names = append(names, state.Table().Parts())
		}
	}
	return names
}

// watch follows the tables of one catalog.
func (s *Scheduler) watch(catalog string) {
	pulse, tick := s.lake.Pulse(catalog), s.cfg.Poll/4
	if pulse != nil {
		defer pulse.Close()
		tick = pulseEvery
	}
	var pulsed time.Time
	for pause := time.Duration(0); s.sleep(pause); {
		began := s.cfg.Clock.Now()
		moved := pulse != nil && pulse.Moved()
		var checks errgroup.Group
		checks.SetLimit(checksAtOnce)
		for _, source := range s.toCheck(catalog, moved, pulse != nil) {
			if pulse != nil {
				s.check(source, 0, pulsed)
				continue
			}
			// An answer that a query has just had will do.
			checks.Go(func() error { s.check(source, tick, time.Time{}); return nil })
		}
		_ = checks.Wait() // A check keeps its own error.
		if pause, pulsed = tick, began; pulse != nil {
			// Checking a great many tables after every commit takes a fifth of a core at most.
			pause = min(max(tick, 4*s.cfg.Clock.Since(began)), 4*tick)
		}
	}
}

func (s *Scheduler) toCheck(catalog string, all, hasPulse bool) (due []*source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.cfg.Clock.Now()
	for _, source := range s.sources {
		interval := quietPolls * s.cfg.Poll
		if !hasPulse || source.err != nil {
			interval = min(max(now.Sub(source.changed)/10, s.cfg.Poll), interval)
		}
		if source.name[0] == catalog && (all || now.Sub(source.checked) >= interval) {
			due = append(due, source)
		}
	}
	return due
}

// check asks the catalog for a table, which had not changed by quietAt.
func (s *Scheduler) check(source *source, maxAge time.Duration, quietAt time.Time) {
	table, err := s.lake.Table(s.ctx, source.name, maxAge)
	if s.ctx.Err() != nil {
		return
	}
	uuid, schema, snapshot := "", string(fault.CodeOf(err)), int64(0)
	var written time.Time
	if err == nil {
		current := table.Current()
		uuid, schema, snapshot, written = table.UUID(), fmt.Sprint(current.Fields()), current.ID, current.Time()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now, previous := s.cfg.Clock.Now(), source.checked
	source.checked, source.err = now, err
	switch {
	case uuid != source.uuid || schema != source.schema:
		source.forms++
		source.intrusions++
	case snapshot != source.snapshot:
		source.commits++
		if !reflections.HasWatermark(table.Current()) || written.Before(source.written) {
			source.intrusions++
		}
	default:
		return
	}
	source.uuid, source.schema, source.snapshot, source.written, source.changed = uuid, schema, snapshot, written, now
	if !previous.IsZero() {
		source.unseen = now.Sub(later(previous, quietAt))
	}
	s.wake()
}
