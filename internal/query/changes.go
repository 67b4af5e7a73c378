package query

import (
	"context"
	"encoding/json"
	"time"

	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/scheduler"
	"github.com/iceblink/iceblink/scheduler/follow"
)

const heartbeatEvery = 5 * time.Second

// heartbeat tells a quiet feed from one that is late or broken.
type heartbeat struct {
	Status      planner.Status     `json:"status"`
	Cause       string             `json:"cause,omitempty"`
	LagSeconds  float64            `json:"lag_seconds"`
	Failure     *scheduler.Failure `json:"failure"`
	NextRefresh time.Time          `json:"next_refresh,omitzero"`
}

// Changes sends a reflection's changes after an event, or from now on, until ctx
// ends, send fails, or the caller can no longer see the reflection. It starts
// with a heartbeat.
func (s *Service) Changes(ctx context.Context, name, lastID string, send func(...follow.Event) error) error {
	r, err := s.visibleReflection(ctx, name)
	if err != nil {
		return err
	}
	listener, err := s.Scheduler.Followers.Listen(ctx, r, lastID)
	if err != nil {
		return err
	}
	defer listener.Close()
	for beat := time.Now(); ; {
		var events []follow.Event
		if !time.Now().Before(beat) {
			events, beat = append(events, s.heartbeat(ctx, name, listener.ID())), time.Now().Add(heartbeatEvery)
		}
		read, moved, err := listener.Read(ctx)
		if err != nil {
			return err
		}
		// Only now, since a view may have come to read other tables while the events were made.
		if now, err := s.visibleReflection(ctx, name); err != nil || now.ID != r.ID {
			return reflections.ErrGone(name)
		}
		if err := send(append(events, read...)...); err != nil {
			return err
		}
		if read != nil {
			continue
		}
		select {
		case <-moved:
		case <-time.After(time.Until(beat)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Service) visibleReflection(ctx context.Context, name string) (*reflections.Reflection, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	return session.Set.Reflection(name)
}

func (s *Service) heartbeat(ctx context.Context, name, id string) follow.Event {
	ctx, cancel := context.WithTimeout(ctx, heartbeatEvery)
	defer cancel()
	session := s.Session(ctx, time.Second)
	defer session.Close()
	var state scheduler.State
	if r, err := session.Set.Reflection(name); err == nil {
		state = s.stateOf(session, r)
	}
	data, _ := json.Marshal(heartbeat{state.Status, state.Cause, state.Lag.Seconds(), state.Failure, state.Next.UTC()}) // Its types cannot fail.
	return follow.Event{ID: id, Kind: "heartbeat", Data: data}
}
