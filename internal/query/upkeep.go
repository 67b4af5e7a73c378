package query

import (
	"context"
	"time"

	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/scheduler"
)

func (s *Service) schedule(ctx context.Context, cfg scheduler.Config) (err error) {
	if cfg.Busy == nil {
		cfg.Busy = func() bool {
			running, _ := s.Busy()
			return running > 0
		}
	}
	if s.Scheduler, err = scheduler.New(ctx, cfg, s.refresher, s.purger, s.store); err == nil {
		s.Metrics = s.newMetrics()
	}
	return err
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}

func (s *Service) reflectionsTable(session *planner.Session) (*planner.Virtual, error) {
	var rows [][]any
	for _, r := range session.Set.Reflections() {
		state := s.stateOf(session, r)
		var refreshed, failingSince, stage, progress any
		failures := 0
		if r.Version != nil {
			refreshed = r.Version.Started()
		}
		if state.Failure != nil {
			failures, failingSince = state.Failure.Attempts, state.Failure.Since
		}
		if state.Job != nil {
			stage, progress = state.Job.Stage, state.Job.Progress
		}
		rows = append(rows, []any{
			r.Name, orNull(state.Kind), state.Status, orNull(state.Cause), state.Sources, state.Rows, state.Bytes, refreshed,
			state.Lag.Seconds(), r.Policy(), timeOrNull(state.Next), orNull(state.Waiting), stage, progress, failures, failingSince,
			r.SQL, visibleSettings(session, r), planner.DisplayName(r.StorageTable()), r.Created,
		})
	}
	return table("name VARCHAR, kind VARCHAR, status VARCHAR, cause VARCHAR, sources VARCHAR[], rows BIGINT, bytes BIGINT, refreshed "+timestamp+
		", lag_seconds DOUBLE, policy VARCHAR, next_refresh "+timestamp+", waiting_for VARCHAR, stage VARCHAR, progress DOUBLE, failures INTEGER"+
		", failing_since "+timestamp+", sql VARCHAR, options JSON, storage VARCHAR, created "+timestamp, rows)
}

func (s *Service) refreshesTable(session *planner.Session) (*planner.Virtual, error) {
	records, err := s.refreshes(session)
	if err != nil {
		return nil, err
	}
	rows := make([][]any, len(records))
	for i, record := range records {
		rows[i] = append(refreshRow(record), record.Started, record.LagSeconds, orNull(record.Error))
	}
	return table(refreshColumns+", started "+timestamp+", lag_seconds DOUBLE, error VARCHAR", rows)
}
