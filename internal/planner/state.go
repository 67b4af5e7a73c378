package planner

import (
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections"
)

// Status sums up a reflection's state.
type Status string

// The statuses.
const (
	// Current and Behind both serve queries; one that is behind is topped up.
	Current  Status = "current"
	Behind   Status = "behind"
	Building Status = "building"
	// Outdated needs a rebuild, and Invalid a change by its owner.
	Outdated    Status = "outdated"
	Invalid     Status = "invalid"
	Unreachable Status = "unreachable"
	Disabled    Status = "disabled"
)

// State is how a reflection stands against its sources now.
type State struct {
	Status Status
	Cause  string
	// Kind is raw or aggregation, or "" if the definition does not bind.
	Kind        string
	Sources     []string
	Rows, Bytes int64
	Lag         time.Duration
}

// StateOf judges a reflection at the session's snapshots.
func (s *Session) StateOf(r *reflections.Reflection) State {
	state := State{Status: Current}
	if r.Version != nil {
		if files, err := r.Version.Table.Current().Files(s.ctx); err == nil {
			state.Rows, state.Bytes = files.Rows(), files.Bytes()
		}
	}
	bound, err := s.BindDefinition(r)
	if err == nil {
		state.Kind = bound.Shape.Kind()
		for _, table := range s.Sources(bound) {
			state.Sources = append(state.Sources, DisplayName(table.Name()))
		}
	}
	switch {
	case r.Disabled:
		state.Status = Disabled
	case fault.IsOutage(err):
		state.Status, state.Cause = Unreachable, err.Error()
	case err != nil:
		state.Status, state.Cause = Invalid, err.Error()
	case r.Damage != nil:
		state.Status, state.Cause = Outdated, r.Damage.Error()
	case !r.Ready():
		state.Status = Building
	case s.Unfit(bound, r.Version) != "":
		state.Status, state.Cause = Outdated, s.Unfit(bound, r.Version)
	case s.IsBehind(bound, r.Version):
		state.Status, state.Lag = Behind, s.Lag(bound, r.Version)
	}
	return state
}
