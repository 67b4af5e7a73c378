package reflections

import (
	"cmp"
	"context"

	"github.com/iceblink/iceblink/internal/store"
)

// note tells the other servers that a reflection's storage has moved on. They read it for themselves.
type note struct {
	ID       string `json:"id"`
	Snapshot int64  `json:"snapshot"`
}

// announce has the other servers take up a version.
func (g *Registry) announce(ctx context.Context, id string, version *Version) error {
	if !g.store.Shared || version == nil {
		return nil
	}
	return g.store.Put(ctx, store.Versions, id, note{id, version.Table.Current().ID})
}

// define is change for an edit that writes definitions. It starts from the
// latest of all servers, and keeps the others out until it is stored.
func (g *Registry) define(ctx context.Context, edit func(next *Set) error) error {
	_, release, err := g.store.Lease(ctx, "definitions")
	if err != nil {
		return err
	}
	defer release()
	if err := g.store.CatchUp(ctx, 0); err != nil {
		return err
	}
	return g.change(edit)
}

// Lease holds a reflection for one kind of work against other servers, and takes in
// all that they had done to it. Unless it is to wait, it may fail with store.ErrLeased.
func (g *Registry) Lease(ctx context.Context, work, id string, wait bool) (_ context.Context, release func(), err error) {
	take := g.store.TryLease
	if wait {
		take = g.store.Lease
	}
	if ctx, release, err = take(ctx, work+" "+id); err != nil || !g.store.Shared {
		return ctx, release, err
	}
	if err = g.store.CatchUp(ctx, 0); err == nil {
		err = g.readNoted(ctx, id)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return ctx, release, nil
}

// The kinds of work that take a lease.
const (
	// Storing is whatever writes or deletes a storage table's files.
	Storing = "store"
	// Following is extending a change feed, or publishing.
	Following = "follow"
)

// readNoted insists on a version that the last load could not read.
func (g *Registry) readNoted(ctx context.Context, id string) error {
	missed := func() error {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.loaded.missed[id]
	}
	if missed() == nil {
		return nil
	}
	return cmp.Or(g.reload(ctx), missed())
}
