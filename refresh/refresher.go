package refresh

import (
	"context"
	"sync"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/memo"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
)

// Limits are the sizes at which a refresh changes its ways.
type Limits struct {
	// RewriteRows is the most rows for which storage is written anew when some
	// are replaced, which then costs less than deleting those by position.
	RewriteRows int64
	// CostFloorRows is the fewest source rows for which cost may pick a rebuild.
	CostFloorRows int64
	// StepBytes is how much of its largest source a first build takes in a commit.
	StepBytes int64
	// Appends is how many refreshes may add files before the small ones are merged.
	Appends int
}

// DefaultLimits suit a server.
var DefaultLimits = Limits{RewriteRows: 10_000, CostFloorRows: 1_000_000, StepBytes: 4 << 30, Appends: 24}

// Refresher creates, refreshes and drops reflections. It is safe for concurrent use.
type Refresher struct {
	*planner.Planner
	// Finished, if set, follows every refresh and first build, while the job is
	// still running. Its result takes the place of err.
	Finished func(ctx context.Context, r *reflections.Reflection, record Record, err error) error
	// Vet, if set, is the last step of Check.
	Vet func(session *planner.Session, r *reflections.Reflection, bound *planner.Bound) error

	limits  Limits
	history *store.Store
	purger  *Purger

	// turns has a channel, by ID, for each reflection whose storage is being changed. It closes afterwards.
	turns sync.Map
	// lost holds the UUIDs of the tables that were looked for under other names, in vain.
	lost memo.Cache[string, bool]

	mu      sync.Mutex
	running map[*tracker]bool
}

// New returns a Refresher.
func New(p *planner.Planner, history *store.Store, purger *Purger, limits Limits) *Refresher {
	return &Refresher{
		Planner: p, limits: limits, history: history, purger: purger,
		lost: memo.New(memo.Options[string, bool]{Max: 1000}), running: map[*tracker]bool{},
	}
}

// takeTurn waits until nothing else in this process is changing a reflection's storage.
func (f *Refresher) takeTurn(ctx context.Context, id string) (give func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := f.turns.LoadOrStore(id, mine)
		if !taken {
			return func() { f.turns.Delete(id); close(mine) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// begin takes a reflection's turn here and its lease among servers, and lists a
// running job. end undoes all three, and may be called more than once.
func (f *Refresher) begin(ctx context.Context, definition reflections.Definition) (_ context.Context, _ *tracker, end func(), _ error) {
	give, err := f.takeTurn(ctx, definition.ID)
	if err != nil {
		return nil, nil, nil, err
	}
	ctx, release, err := f.Registry.Lease(ctx, reflections.Storing, definition.ID, true)
	if err != nil {
		give()
		return nil, nil, nil, err
	}
	ctx, tracker, untrack := f.track(ctx, definition)
	return ctx, tracker, sync.OnceFunc(func() { untrack(); release(); give() }), nil
}

// Refresh brings a reflection up to the current snapshots of its sources.
func (f *Refresher) Refresh(ctx context.Context, name string, full bool) (_ Record, err error) {
	asked, err := f.Registry.Current().Reflection(name)
	if err != nil {
		return Record{}, err
	}
	isGone := func() bool { return f.Registry.Current().Latest(asked) == nil }
	defer func() {
		if err != nil && isGone() {
			err = fault.Errorf(fault.NotFound, "the reflection %q was dropped or replaced while it was being refreshed", name)
		}
	}()
	ctx, tracker, end, err := f.begin(ctx, asked.Definition)
	if err != nil {
		return Record{}, err
	}
	defer end()
	// The snapshots are pinned only now, so they are not older than the last
	// refresh's. A drop is either in the session's set, or finds the tracker.
	session := f.Session(ctx, 0)
	defer session.Close()
	r := session.Set.Latest(asked)
	if r == nil {
		return Record{}, reflections.ErrGone(name)
	}
	j := f.newJob(session, tracker, r, nil)
	j.registered = true
	record, err := j.finish(j.run(full))
	if isGone() {
		return record, err
	}
	return record, f.conclude(ctx, r, record, err)
}
