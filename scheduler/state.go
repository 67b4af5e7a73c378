package scheduler

import (
	"slices"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
)

// Failing is the status of a valid reflection whose last refresh failed.
const Failing planner.Status = "failing"

// Failure is a run of attempts that have failed.
type Failure struct {
	// Cause and Code are those of the latest.
	Cause    string     `json:"cause"`
	Code     fault.Code `json:"code"`
	Since    time.Time  `json:"since"`
	Attempts int        `json:"attempts"`

	// following says that the refresh went well, and publishing or feeding did not.
	following bool
}

// State is how a reflection stands against its sources, and what is being done about it.
type State struct {
	planner.State
	// Failure is nil unless the last attempt failed.
	Failure *Failure
	// Next is when the next refresh or retry is due. It is zero if none is in sight.
	Next time.Time
	// Waiting says what a refresh that is due is waiting for, if anything.
	Waiting string
	// Job is nil unless a refresh is running.
	Job *refresh.Job
}

// StateOf judges a reflection at a session's snapshots.
func (s *Scheduler) StateOf(session *planner.Session, r *reflections.Reflection) State {
	state := s.planFor(r)
	state.State = session.StateOf(r)
	if state.Job = s.refresher.JobOf(r.ID); state.Job != nil {
		state.Next, state.Waiting = time.Time{}, ""
	}
	if state.Failure != nil && session.Scope != nil {
		// The cause may name any table.
		state.Failure = &Failure{Cause: "the refresh failed", Code: state.Failure.Code, Since: state.Failure.Since, Attempts: state.Failure.Attempts}
	}
	if state.Failure != nil && !slices.Contains([]planner.Status{planner.Disabled, planner.Invalid, planner.Unreachable}, state.Status) {
		state.Status, state.Cause = Failing, state.Failure.Cause
	}
	return state
}

func (s *Scheduler) planFor(r *reflections.Reflection) (state State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.reconcile()
	e := s.entries[r.ID]
	if e == nil {
		return state
	}
	if state.Failure = e.failure; s.cfg.Off {
		return state
	}
	e.look(now, s.set.ViewEpoch)
	if state.Next = e.refreshDue(s.cfg.Settle); e.failure != nil && e.failure.following {
		state.Next = earlier(state.Next, e.held)
	}
	switch {
	case e.outage != nil:
		state.Waiting = "its catalog to come back"
	case state.Next.IsZero():
	case e.resting && now.Before(e.rested):
		state.Waiting = "the rest after an expensive refresh to end"
	case state.Next.After(now):
	case s.obstacle(e, now) != "":
		state.Waiting = s.obstacle(e, now)
	case !e.busy && s.jobs == s.cfg.Workers:
		state.Waiting = "a free worker"
	}
	return state
}
