package reflections

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/store"
)

// storageTimeout bounds what every request would otherwise wait for a catalog that is down.
const storageTimeout = 2 * time.Second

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

// readNoted insists on a version that reload could not read.
func (g *Registry) readNoted(ctx context.Context, id string) error {
	if _, missed := g.missed.Load(id); !missed {
		return nil
	} else if err := g.reload(ctx); err != nil {
		return err
	}
	if cause, missed := g.missed.Load(id); missed {
		return cause.(error)
	}
	return nil
}

var errUnchanged = errors.New("nothing has changed")

// reload makes the set agree with the database. What has not changed stays the same value.
func (g *Registry) reload(ctx context.Context) error {
	err := g.change(func(next *Set) error {
		views, err1 := store.All[View](ctx, g.store, store.Views)
		definitions, err2 := store.All[Definition](ctx, g.store, store.Reflections)
		notes, err3 := store.All[note](ctx, g.store, store.Versions)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		noted := map[string]int64{}
		for _, n := range notes {
			noted[n.ID] = n.Snapshot
		}
		old := *next
		next.views, next.reflections = map[string]View{}, map[string]*Reflection{}
		for _, view := range views {
			next.views[Key(view.Name...)] = view
		}
		changed := len(definitions) != len(old.reflections)
		if !sameJSON(next.views, old.views) {
			changed, next.ViewEpoch = true, next.ViewEpoch+1
		}
		ctx, cancel := context.WithTimeout(ctx, storageTimeout)
		defer cancel()
		for _, definition := range definitions {
			r, err := g.reloaded(ctx, old.reflections[Key(definition.Name)], definition, noted[definition.ID])
			if err != nil {
				return fmt.Errorf("read the reflection %s: %w", definition.Name, err)
			}
			next.reflections[Key(r.Name)], changed = r, changed || r != old.reflections[Key(r.Name)]
		}
		if g.noted = noted; !changed {
			return errUnchanged
		}
		return nil
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

func (g *Registry) reloaded(ctx context.Context, old *Reflection, definition Definition, noted int64) (*Reflection, error) {
	r, err := New(definition)
	if err != nil {
		return nil, err
	}
	known := old != nil && old.ID == r.ID
	if known {
		r.Version, r.Damage = old.Version, old.Damage
	}
	_, missed := g.missed.LoadAndDelete(r.ID)
	holdsNoted := r.Version != nil && r.Version.Table.Current().ID == noted
	if !known || !holdsNoted && (missed || noted != g.noted[r.ID]) {
		_, version, err := g.ReadStorage(ctx, definition)
		if fault.IsOutage(err) {
			// An older version is still right: queries top it up.
			g.missed.Store(r.ID, err)
			version = r.Version
		}
		if r.Version, r.Damage = version, err; version != nil {
			r.Damage = nil
		}
	}
	if known && r.Version == old.Version && reflect.DeepEqual(r.Damage, old.Damage) && sameJSON(r.Definition, old.Definition) {
		return old, nil
	}
	return r, nil
}

func sameJSON(a, b any) bool {
	x, err1 := json.Marshal(a)
	y, err2 := json.Marshal(b)
	return err1 == nil && err2 == nil && bytes.Equal(x, y)
}
