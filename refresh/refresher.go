package refresh

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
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

	mu sync.Mutex
	// turns has a lock for each reflection, by ID.
	turns   map[string]*turn
	running map[*tracker]bool
	// lost holds the UUIDs of the tables that were looked for under other names, in vain.
	lost sync.Map
}

// turn is held by whoever changes a reflection's storage.
type turn struct {
	held chan struct{}
	// gone ends once the reflection is dropped.
	gone   context.Context
	cancel context.CancelFunc
}

// New returns a Refresher.
func New(p *planner.Planner, history *store.Store, purger *Purger, limits Limits) *Refresher {
	return &Refresher{Planner: p, limits: limits, history: history, purger: purger, turns: map[string]*turn{}, running: map[*tracker]bool{}}
}

func (f *Refresher) turn(id string) *turn {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.turns[id] == nil {
		gone, cancel := context.WithCancel(context.Background())
		f.turns[id] = &turn{make(chan struct{}, 1), gone, cancel}
	}
	return f.turns[id]
}

func (t *turn) take(ctx context.Context) error {
	select {
	case t.held <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *turn) give() { <-t.held }

// Define checks a definition, and completes it with what its names mean now.
func (f *Refresher) Define(session *planner.Session, definition reflections.Definition) (*reflections.Reflection, *planner.Bound, error) {
	definition.ID, definition.Created = cmp.Or(definition.ID, reflections.NewID()), session.Now
	r, err := reflections.New(definition)
	if err != nil {
		return nil, nil, err
	}
	bound, err := session.BindDefinition(r)
	if err != nil {
		return nil, nil, err
	}
	r.Tables, r.Outputs = bound.Tables, bound.Outputs
	r.Storage = f.Lake.ReflectionName(session.Sources(bound)[0].Name(), r.StorageName()).Parts()
	return r, bound, f.Check(session, r, bound)
}

// Check reports whether a reflection's options suit its shape.
func (f *Refresher) Check(session *planner.Session, r *reflections.Reflection, bound *planner.Bound) error {
	if _, err := keptKey(r, bound.Shape); err != nil {
		return err
	}
	txn, err := f.Lake.ReplaceTable(session.Context(), r.StorageTable(), bound.Shape.StoredFields(), r.Options.PartitionBy, nil)
	if err != nil {
		return err
	}
	defer txn.Abort()
	for _, term := range r.Options.SortBy {
		if _, err := txn.Term(planner.WithoutDirection(term)); err != nil {
			return err
		}
	}
	if f.Vet == nil {
		return nil
	}
	return f.Vet(session, r, bound)
}

// Create adds a reflection. If build is set it is built first, and a failure
// leaves nothing behind; otherwise its first refresh builds it.
func (f *Refresher) Create(ctx context.Context, definition reflections.Definition, replace, build bool) (Record, error) {
	definition.ID = reflections.NewID()
	tracked, tracker, end := f.track(ctx, definition)
	defer end()
	// Until the definition is on record, other servers would take its storage for a stray.
	held, release, err := f.Registry.Lease(tracked, reflections.Storing, definition.ID, true)
	if err != nil {
		return Record{}, err
	}
	defer release()
	session := f.Session(held, 0)
	defer session.Close()
	if _, err := session.Set.Reflection(definition.Name); err == nil && !replace {
		return Record{}, reflections.ErrExists(definition.Name)
	}
	r, bound, err := f.Define(session, definition)
	if err != nil {
		return Record{}, err
	}
	// A build in steps can resume after a restart only if its definition is on record.
	first := f.newJob(session, tracker, r, bound)
	inSteps := build && !replace && first.takesSteps()
	record := Record{Reflection: r.Name, Mode: None, Reason: "the first build runs in the background"}
	if build && !inSteps {
		record, err = first.finish(first.rebuild("first build"))
		r.Version = first.version
	}
	var replaced *reflections.Reflection
	if err == nil {
		replaced, err = f.Registry.Put(context.WithoutCancel(ctx), r, replace)
	}
	if release(); err != nil {
		return record, errors.Join(err, f.discard(ctx, r))
	}
	if inSteps {
		end()
		return f.Refresh(ctx, r.Name, false)
	}
	if replaced != nil {
		err = f.discard(ctx, replaced)
	}
	if turn := f.turn(r.ID); build && err == nil && turn.take(context.WithoutCancel(ctx)) == nil {
		defer turn.give()
		err = f.conclude(tracked, r, record, nil)
	}
	return record, err
}

// Refresh brings a reflection up to the current snapshots of its sources.
func (f *Refresher) Refresh(ctx context.Context, name string, full bool) (Record, error) {
	r, err := f.Registry.Current().Reflection(name)
	if err != nil {
		return Record{}, err
	}
	turn := f.turn(r.ID)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(turn.gone, cancel)()
	record, err := f.inTurn(ctx, turn, r, full)
	if err != nil && turn.gone.Err() != nil {
		err = fault.Errorf(fault.NotFound, "the reflection %q was dropped or replaced while it was being refreshed", name)
	}
	return record, err
}

func (f *Refresher) inTurn(ctx context.Context, turn *turn, asked *reflections.Reflection, full bool) (Record, error) {
	if err := turn.take(ctx); err != nil {
		return Record{}, err
	}
	defer turn.give()
	ctx, release, err := f.Registry.Lease(ctx, reflections.Storing, asked.ID, true)
	if err != nil {
		return Record{}, err
	}
	defer release()
	ctx, tracker, end := f.track(ctx, asked.Definition)
	defer end()
	// The snapshots are pinned only now, so they are not older than the last refresh's.
	session := f.Session(ctx, 0)
	defer session.Close()
	r, err := session.Set.Reflection(asked.Name)
	if err != nil {
		return Record{}, err
	} else if r.ID != asked.ID {
		return Record{}, fault.Errorf(fault.Conflict, "the reflection %q was replaced; refresh it again", r.Name)
	}
	j := f.newJob(session, tracker, r, nil)
	j.registered = true
	record, err := j.finish(j.run(full))
	if turn.gone.Err() == nil {
		err = f.conclude(ctx, r, record, err)
	}
	return record, err
}

// Drop removes a reflection and its storage.
func (f *Refresher) Drop(ctx context.Context, name string) error {
	r, err := f.Registry.Current().Reflection(name)
	if err != nil {
		return err
	}
	if err := f.Registry.Remove(ctx, r); err != nil {
		return err
	}
	return f.discard(ctx, r)
}

// discard drops the storage of a reflection that is not, or no longer, on record.
func (f *Refresher) discard(ctx context.Context, r *reflections.Reflection) error {
	ctx = context.WithoutCancel(ctx)
	turn := f.turn(r.ID)
	turn.cancel()
	if err := turn.take(ctx); err != nil {
		return err
	}
	defer turn.give()
	f.mu.Lock()
	delete(f.turns, r.ID)
	f.mu.Unlock()
	f.Forget(r)
	table, _, err := f.Registry.ReadStorage(ctx, r.Definition)
	if table != nil {
		var dropped *catalog.Table
		if dropped, err = f.Lake.DropTable(ctx, table.Name()); err == nil {
			f.purger.Purge(dropped)
		}
	}
	if err != nil && !errors.Is(err, reflections.ErrNotOurs) {
		f.Log.Warn("cannot drop a storage table", "table", r.StorageTable(), "error", err)
	}
	return f.history.ForgetRefreshes(ctx, r.ID)
}
