package store

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/iceblink/iceblink/internal/fault"
)

var (
	// ErrLeased reports that another holds a lease.
	ErrLeased = fault.Errorf(fault.Conflict, "another server is at work on it")
	// ErrLeaseLost ends the context of a lease that could not be renewed in time.
	ErrLeaseLost = fault.Errorf(fault.Unavailable, "this server lost its lease on the work, which another may have taken over")
)

// longestPause bounds the wait between attempts at a lease.
const longestPause = 250 * time.Millisecond

// Lease waits until no other server holds a name, and then holds it until
// release is called. The context ends if the lease is lost. A lease only keeps
// work from being done twice: its holder may have been frozen past its term, so
// what it writes needs a guard of its own. Unless the database is shared, every
// lease is granted at once.
func (s *Store) Lease(ctx context.Context, name string) (_ context.Context, release func(), err error) {
	held, err := backoff.Retry(ctx, func() (held context.Context, err error) {
		if held, release, err = s.TryLease(ctx, name); !errors.Is(err, ErrLeased) {
			err = backoff.Permanent(err)
		}
		return held, err
	}, backoff.WithBackOff(&backoff.ExponentialBackOff{InitialInterval: 5 * time.Millisecond, MaxInterval: longestPause, Multiplier: 2}), backoff.WithMaxElapsedTime(0))
	return held, release, err
}

// TryLease is Lease, but fails with ErrLeased where that would wait.
func (s *Store) TryLease(ctx context.Context, name string) (_ context.Context, release func(), err error) {
	if !s.Shared {
		return ctx, func() {}, nil
	} else if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	l := lease{s, context.WithoutCancel(ctx), name, rand.Text()}
	asked := time.Now()
	switch taken, err := l.exec("INSERT INTO leases VALUES ($1, $2, "+s.now+" + $3) ON CONFLICT (name) "+
		"DO UPDATE SET holder = excluded.holder, expires = excluded.expires WHERE leases.expires < "+s.now, s.term.Milliseconds()); {
	case err != nil:
		return nil, nil, unavailable(err)
	case !taken:
		return nil, nil, ErrLeased
	}
	held, lose := context.WithCancelCause(ctx)
	released := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() { l.renew(asked, released, func() { lose(ErrLeaseLost) }) })
	return held, sync.OnceFunc(func() {
		close(released)
		renewing.Wait()
		lose(nil)
		_, _ = l.exec("DELETE FROM leases WHERE name = $1 AND holder = $2") // At worst it expires.
	}), nil
}

type lease struct {
	*Store
	ctx          context.Context
	name, holder string
}

// exec reports whether a statement on the lease changed its row.
func (l lease) exec(statement string, args ...any) (bool, error) {
	ctx, cancel := context.WithTimeout(l.ctx, l.term)
	defer cancel()
	result, err := l.db.ExecContext(ctx, statement, append([]any{l.name, l.holder}, args...)...)
	if err != nil {
		return false, Diagnose(err)
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}

// renew counts each term from before it was asked for, so it gives up no later than the database does.
func (l lease) renew(asked time.Time, released <-chan struct{}, lose func()) {
	expiry, tick := time.AfterFunc(l.term-time.Since(asked), lose), time.NewTicker(l.term/4)
	defer expiry.Stop()
	defer tick.Stop()
	for {
		select {
		case <-released:
			return
		case <-tick.C:
		}
		asked = time.Now()
		if kept, err := l.exec("UPDATE leases SET expires = "+l.now+" + $3 WHERE name = $1 AND holder = $2", l.term.Milliseconds()); kept {
			expiry.Reset(l.term - time.Since(asked))
		} else if err == nil {
			lose()
			return
		}
	}
}
