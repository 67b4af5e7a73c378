package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
)

// peerPause is how long a job waits for another server to finish with a reflection.
const peerPause = time.Second

// leftToPeer reports whether another server is at work on a reflection. A job
// would then only hold a worker up, so the entry is put off.
func (s *Scheduler) leftToPeer(e *entry, r *reflections.Reflection) bool {
	_, release, err := s.registry.Lease(s.ctx, reflections.Storing, r.ID, false)
	if err == nil {
		release()
	}
	if !errors.Is(err, store.ErrLeased) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e.held = later(e.held, s.cfg.Clock.Now().Add(peerPause))
	return true
}

// alone runs f unless another server is at work on a reflection. This server
// cannot see the other's transactions, and would take their files for unused ones.
func (s *Scheduler) alone(ctx context.Context, id string, f func(context.Context) error) error {
	for _, work := range []string{reflections.Storing, reflections.Following} {
		held, release, err := s.registry.Lease(ctx, work, id, false)
		if errors.Is(err, store.ErrLeased) {
			return nil
		} else if err != nil {
			return err
		}
		defer release()
		ctx = held
	}
	return f(ctx)
}
