package follow

import (
	"context"

	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
)

// reloadFeeds takes up the positions that other servers have stored, and wakes their listeners here.
func (f *Followers) reloadFeeds(ctx context.Context) error {
	positions, err := store.All[position](ctx, f.store, store.Feeds)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, at := range positions {
		// A later one of our own may have been stored since the read.
		if feed := f.feeds[at.Reflection]; feed == nil {
			f.feeds[at.Reflection] = newFeed(at)
		} else if at.Last >= feed.Last {
			feed.moveTo(at)
		}
	}
	return err
}

// moveTo needs the lock.
func (f *feed) moveTo(at position) {
	if f.Heard.After(at.Heard) {
		at.Heard = f.Heard
	}
	f.position = at
	close(f.moved)
	f.moved = make(chan struct{})
}

func (f *Followers) reloadEditions(ctx context.Context) error {
	editions, err := store.All[edition](ctx, f.store, store.Publications)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, last := range editions {
		if f.publications[last.Reflection] == nil {
			f.publications[last.Reflection] = &publication{}
		}
		f.publications[last.Reflection].edition = last
	}
	return err
}

// hold keeps other servers from moving a reflection's followers, and learns where they left them.
func (f *Followers) hold(ctx context.Context, id string) (context.Context, func(), error) {
	return f.planner.Registry.Lease(ctx, reflections.Following, id, true)
}
