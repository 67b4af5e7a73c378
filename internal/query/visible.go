package query

import (
	"maps"
	"slices"

	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
	"github.com/iceblink/iceblink/scheduler"
)

// visibleSettings keeps from a limited token the table that a reflection is published as.
func visibleSettings(session *planner.Session, r *reflections.Reflection) map[string]string {
	settings := maps.Clone(r.Settings)
	if session.Scope != nil {
		delete(settings, "publish")
	}
	return settings
}

// stateOf keeps from a limited token what a refresh waits for, since that may be any reflection.
func (s *Service) stateOf(session *planner.Session, r *reflections.Reflection) scheduler.State {
	state := s.Scheduler.StateOf(session, r)
	if session.Scope != nil {
		state.Waiting = ""
	}
	return state
}

// refreshes lists the refreshes that a session may know of, the oldest first.
// A reason or an error may name any table or reflection, so a limited token
// gets neither.
func (s *Service) refreshes(session *planner.Session) ([]refresh.Record, error) {
	records, err := s.refresher.History(session.Context())
	if err != nil || session.Scope == nil {
		return records, err
	}
	var visible []refresh.Record
	for _, record := range records {
		r, _ := session.Set.Reflection(record.Reflection)
		if r == nil || r.Version == nil || slices.ContainsFunc(record.Sources, func(step refresh.Step) bool {
			return !slices.ContainsFunc(r.Version.Sources, func(source reflections.SourceState) bool { return planner.DisplayName(source.Table()) == step.Table })
		}) {
			continue
		}
		if record.Reason = ""; record.Error != "" {
			record.Error = "the refresh failed"
		}
		visible = append(visible, record)
	}
	return visible, nil
}
