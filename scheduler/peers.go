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
	_, release, err := s.refresher.Registry.Lease(s.ctx, reflections.Storing, r.ID, false)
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
		held, release, err := s.refresher.Registry.Lease(ctx, work, id, false)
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

// tidyAlone is tidy for the reflection as all servers have left it.
func (s *Scheduler) tidyAlone(ctx context.Context, asked *reflections.Reflection) error {
	registry := s.refresher.Registry
	return s.alone(ctx, asked.ID, func(ctx context.Context) error {
		r := registry.Current().Latest(asked)
		if r == nil {
			return nil
		}
		if s.store.Shared && r.Version != nil {
			// A server that was killed just after its commit has told nobody, and the version in use is about to expire.
			if _, stored, _ := registry.ReadStorage(ctx, r.Definition); stored != nil && stored.Table.Current().ID != r.Version.Table.Current().ID {
				return registry.Publish(r, stored)
			}
		}
		return s.tidy(ctx, r)
	})
}
