package advisor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/semaphore"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/memo"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/refresh"
)

// How often the background work runs.
const (
	bookInterval    = 5 * time.Second
	pilotInterval   = 10 * time.Minute
	compactInterval = time.Hour
)

// Config wires an Advisor.
type Config struct {
	Refresher *refresh.Refresher
	Store     *store.Store
	// Flush hands Observe the queries that have finished so far.
	Flush func(context.Context) error
	// Clock is the real one if nil.
	Clock clockwork.Clock
}

// Advisor keeps the ledger, recommends reflections and runs the autopilot. It is
// safe for concurrent use. What it tells covers every user and namespace, so
// its callers must admit only those who may see all of them.
type Advisor struct {
	Config
	planner *planner.Planner
	books   books
	pilot   pilot
	// studying is held by the one study that may run at a time.
	studying *semaphore.Weighted
	// sizes remembers trial builds.
	sizes memo.Cache[string, planner.Size]

	stop context.CancelFunc
	work sync.WaitGroup
}

// New reads the advisor's state. Start sets it going.
func New(ctx context.Context, cfg Config) (*Advisor, error) {
	cfg.Clock = cmp.Or(cfg.Clock, clockwork.NewRealClock())
	a := &Advisor{
		Config: cfg, planner: cfg.Refresher.Planner, studying: semaphore.NewWeighted(1),
		sizes: memo.New(memo.Options[string, planner.Size]{Max: 1000}),
	}
	if err := errors.Join(a.openBooks(ctx), a.openPilot(ctx)); err != nil {
		return nil, err
	}
	return a, nil
}

// Start begins the background work, which goes on until Close.
func (a *Advisor) Start(ctx context.Context) {
	ctx, a.stop = context.WithCancel(context.WithoutCancel(ctx))
	a.repeat(ctx, bookInterval, nil, "keep the ledger", a.book)
	a.repeat(ctx, compactInterval, nil, "compact the ledger", a.compact)
	a.repeat(ctx, pilotInterval, a.pilot.wake, "run the autopilot", a.Steer)
}

func (a *Advisor) repeat(ctx context.Context, interval time.Duration, wake <-chan struct{}, what string, work func(context.Context) error) {
	a.work.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			case <-wake:
			}
			if err := work(ctx); err != nil && ctx.Err() == nil {
				a.planner.Log.Warn("cannot "+what, "error", err)
			}
		}
	})
}

// bookTimeout bounds a booking, which may have to ask a catalog.
const bookTimeout = 5 * time.Second

// Close stops the background work, and books what has been observed.
func (a *Advisor) Close() error {
	a.stop()
	a.work.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), bookTimeout)
	defer cancel()
	return a.catchUp(ctx)
}

// catchUp books every query that has finished.
func (a *Advisor) catchUp(ctx context.Context) error {
	if err := a.Flush(ctx); err != nil {
		return err
	}
	return a.book(ctx)
}

// study runs f on a study of a workload.
func (a *Advisor) study(ctx context.Context, load func(*planner.Session) (workload, error), f func(*study) error) (err error) {
	// The autopilot studies whatever users send, and must not take the server down with it.
	defer fault.Recover(a.planner.Log, &err)
	if err := a.studying.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.studying.Release(1)
	session := a.planner.Session(ctx, 0)
	defer session.Close()
	w, err := load(session)
	if err != nil {
		return err
	}
	st, err := newStudy(session, w)
	if err != nil {
		return err
	}
	st.sizes = a.sizes
	// A study leaves out whatever it cannot sample or bind, which is everything once it is cancelled.
	return cmp.Or(f(st), ctx.Err())
}
