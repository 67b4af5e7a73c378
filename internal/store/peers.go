package store

import (
	"context"
	"database/sql"
	"sync/atomic"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
)

// Versions has the latest commit to each reflection's storage. Only a shared database keeps it.
const Versions Collection = "versions"

// catchUpTimeout bounds what a request waits for a state database that is down.
const catchUpTimeout = 5 * time.Second

// peers is what a store keeps to stay in step with other servers.
type peers struct {
	term time.Duration
	// agreed is when the last check that succeeded began.
	agreed atomic.Pointer[time.Time]

	// turn guards what follows.
	turn      chan struct{}
	followers []*follower
	began     time.Time
	failure   error
}

// follower keeps a collection in memory.
type follower struct {
	collection Collection
	revision   int64
	reload     func(context.Context) error
}

// Follow has CatchUp call reload whenever one of some collections has changed.
func (s *Store) Follow(reload func(context.Context) error, collections ...Collection) {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	for _, c := range collections {
		s.followers = append(s.followers, &follower{collection: c, reload: reload})
	}
}

// CatchUp takes in what other servers had changed by maxAge ago. Callers share
// a check that began after they arrived. It does nothing unless the database is shared.
func (s *Store) CatchUp(ctx context.Context, maxAge time.Duration) error {
	if !s.Shared {
		return nil
	}
	arrived := time.Now()
	if agreed := s.agreed.Load(); agreed != nil && arrived.Sub(*agreed) < maxAge {
		return nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.began.After(arrived) {
		return s.failure
	}
	// No one caller may cancel what others wait for.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), catchUpTimeout)
	defer cancel()
	s.began, s.failure = time.Now(), nil
	if err := s.reloadChanged(ctx); err != nil {
		s.failure = unavailable(err)
	} else {
		s.agreed.Store(new(s.began))
	}
	return s.failure
}

func unavailable(err error) error {
	return fault.Errorf(fault.Unavailable, "the state database is unavailable: %w", err)
}

func (s *Store) reloadChanged(ctx context.Context) error {
	revisions := map[Collection]int64{}
	_, err := scan(ctx, s, "SELECT collection, revision FROM revisions", nil, func(rows *sql.Rows, f *follower) error {
		err := rows.Scan(&f.collection, &f.revision)
		revisions[f.collection] = f.revision
		return err
	})
	for _, f := range s.followers {
		if err == nil && f.revision != revisions[f.collection] {
			if err = f.reload(ctx); err == nil {
				f.revision = revisions[f.collection]
			}
		}
	}
	return err
}

// announce tells the other servers, as part of a write, that it changes a collection.
func (s *Store) announce(ctx context.Context, tx *sql.Tx, c Collection) error {
	if !s.Shared {
		return nil
	}
	_, err := tx.ExecContext(ctx, "INSERT INTO revisions VALUES ($1, 1) ON CONFLICT (collection) DO UPDATE SET revision = revisions.revision + 1", string(c))
	return err
}
