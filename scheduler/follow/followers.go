package follow

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jonboulle/clockwork"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
)

// place is how far a follower has come through a reflection's storage.
type place struct {
	Reflection string `json:"reflection"`
	// Recipe is that of the finisher that its rows came from.
	Recipe string `json:"recipe"`
	// Storage is the UUID of the table that has Snapshot.
	Storage  string `json:"storage"`
	Snapshot int64  `json:"snapshot"`
}

// Followers keeps the feeds and the published tables. It is safe for concurrent use.
type Followers struct {
	planner *planner.Planner
	store   *store.Store
	clock   clockwork.Clock

	// mu guards both maps, which are by reflection ID, and what is in them but their turns.
	mu           sync.Mutex
	feeds        map[string]*feed
	publications map[string]*publication
}

// New takes up the followers where they were left.
func New(ctx context.Context, p *planner.Planner, db *store.Store, clock clockwork.Clock) (*Followers, error) {
	f := &Followers{planner: p, store: db, clock: clock, feeds: map[string]*feed{}, publications: map[string]*publication{}}
	db.Follow(f.reloadFeeds, store.Feeds)
	db.Follow(f.reloadEditions, store.Publications)
	return f, errors.Join(f.reloadFeeds(ctx), f.reloadEditions(ctx))
}

// Follows reports whether a reflection is published or has a feed.
func (f *Followers) Follows(r *reflections.Reflection) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return r.Options.Publish != nil || f.feeds[r.ID] != nil
}

// CatchUp brings a reflection's feed and published table up to its storage.
func (f *Followers) CatchUp(ctx context.Context, r *reflections.Reflection) error {
	if r, _ = f.planner.Registry.Current().Reflection(r.Name); r == nil || !f.Follows(r) {
		return nil
	}
	ctx, release, err := f.hold(ctx, r.ID)
	if err != nil {
		return err
	}
	defer release()
	var failures []error
	if err := f.extendFeed(ctx, r); err != nil {
		failures = append(failures, fmt.Errorf("extend the change feed of %s: %w", r.Name, err))
	}
	if err := f.publish(ctx, r); err != nil {
		failures = append(failures, fmt.Errorf("publish %s: %w", r.Name, err))
	}
	return errors.Join(failures...)
}

// Pinned lists the snapshots of a reflection's storage that its followers still need.
func (f *Followers) Pinned(r *reflections.Reflection) (snapshots []int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if feed := f.feeds[r.ID]; feed != nil {
		snapshots = append(snapshots, feed.Snapshot)
	}
	if published := f.publications[r.ID]; published != nil && r.Options.Publish != nil {
		snapshots = append(snapshots, published.Snapshot)
	}
	return snapshots
}

// Trim forgets the followers of dropped reflections, and the feeds that nobody has listened to for long.
func (f *Followers) Trim(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	live := map[string]bool{}
	for _, r := range f.planner.Registry.Current().Reflections() {
		live[r.ID] = true
	}
	for id := range f.publications {
		if !live[id] {
			delete(f.publications, id)
		}
	}
	var failures []error
	for id, feed := range f.feeds {
		if (!live[id] || f.clock.Since(feed.Heard) > lapse) && feed.listeners == 0 && feed.turn.TryLock() {
			delete(f.feeds, id)
			failures = append(failures, f.store.Delete(ctx, store.Feeds, id))
			feed.turn.Unlock()
		}
	}
	return errors.Join(append(failures, f.store.ForgetDropped(ctx))...)
}

// reading is a reflection's finished rows as they are now.
type reading struct {
	*planner.Session
	*planner.Finisher
	reflection *reflections.Reflection
	// storage is nil while it holds no rows that fit the definition.
	storage *catalog.Table
	now     place
}

// read returns nil if the reflection is gone.
func read(session *planner.Session, asked *reflections.Reflection) (*reading, error) {
	r := session.Set.Latest(asked)
	if r == nil {
		return nil, nil
	}
	bound, err := session.BindDefinition(r)
	if err != nil {
		return nil, err
	}
	finisher, err := session.Finisher(bound)
	if err != nil {
		return nil, err
	}
	rows := &reading{Session: session, Finisher: finisher, reflection: r, now: place{Reflection: r.ID, Recipe: finisher.Recipe}}
	if r.Ready() && session.Unfit(bound, r.Version) == "" {
		rows.storage = r.Version.Table
		rows.now.Storage, rows.now.Snapshot = rows.storage.UUID(), rows.storage.Current().ID
	}
	return rows, nil
}

// blame returns a failure, having had the storage rebuilt if it is the cause.
func (r *reading) blame(err error) error {
	if fault.Is(err, fault.Unavailable) || planner.IsLost(err) {
		r.Suspect(r.reflection)
	}
	return err
}

// hold keeps other servers from moving a reflection's followers, and learns where they left them.
func (f *Followers) hold(ctx context.Context, id string) (context.Context, func(), error) {
	return f.planner.Registry.Lease(ctx, reflections.Following, id, true)
}
