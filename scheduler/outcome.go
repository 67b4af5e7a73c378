package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
)

// Finished must hear of every refresh, whoever asked for it. Its result takes the place of err.
func (s *Scheduler) Finished(ctx context.Context, r *reflections.Reflection, record refresh.Record, err error) error {
	s.mu.Lock()
	now := s.reconcile()
	if e := s.entries[r.ID]; e != nil {
		e.finished++
		s.metrics.observe(r.Name, record, err)
		if err != nil {
			s.failed(e, err, false)
		} else {
			s.succeeded(e, now, record)
		}
	}
	s.wake()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	if record.Forced {
		s.Followers.Republish(r)
	}
	return s.Follow(ctx, r)
}

func (s *Scheduler) succeeded(e *entry, now time.Time, record refresh.Record) {
	if !e.busy {
		e.last = now
	}
	e.first, e.resting, e.large = time.Time{}, false, false
	if e.failure == nil || !e.failure.following {
		s.recovered(e)
	}
	if record.Mode != refresh.None {
		s.log.Info("refreshed", "reflection", e.r.Name, "mode", record.Mode, "reason", record.Reason,
			"source_rows", record.SourceRows, "rows_written", record.RowsWritten, "elapsed_ms", record.Millis)
	}
}

func (s *Scheduler) recovered(e *entry) {
	failure := e.failure
	if e.failure, e.held = nil, (time.Time{}); failure != nil {
		s.log.Info("recovered", "reflection", e.r.Name, "failures", failure.Attempts)
		s.findSources()
	}
}

// failed needs the lock.
func (s *Scheduler) failed(e *entry, cause error, following bool) {
	now := s.reconcile()
	switch {
	case s.ctx.Err() != nil || s.entries[e.r.ID] != e:
	case fault.Is(cause, fault.Cancelled):
		// A client that gives up its own statement has not stopped the schedule.
		if e.reformed, e.unfollowed = true, true; e.busy || errors.Is(cause, refresh.ErrCancelled) {
			e.held = now.Add(afterCancel)
		}
	default:
		s.metrics.failures.WithLabelValues(e.r.Name).Inc()
		if e.fail(now, cause, following) {
			s.log.Warn("failing", "reflection", e.r.Name, "code", e.failure.Code, "error", cause)
		}
		s.findSources()
	}
}

// Follow brings a reflection's published table and change feed up to its storage.
func (s *Scheduler) Follow(ctx context.Context, r *reflections.Reflection) error {
	s.mu.Lock()
	s.reconcile()
	e := s.entries[r.ID]
	if e != nil {
		e.unfollowed = false
	}
	s.mu.Unlock()
	if e == nil {
		return nil
	}
	err := s.Followers.CatchUp(ctx, r)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followed(e, err)
	s.wake()
	return err
}

func (s *Scheduler) followed(e *entry, err error) {
	if err != nil {
		// The failure of a refresh says more than what follows from it.
		s.failed(e, err, e.failure == nil || e.failure.following || !e.retriesRefresh())
	} else if e.failure != nil && e.failure.following {
		s.recovered(e)
	}
}
