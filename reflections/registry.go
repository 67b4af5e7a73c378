package reflections

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/store"
)

// Registry holds the current Set. Readers take no lock.
type Registry struct {
	store *store.Store
	lake  *catalog.Lake
	// mu orders writers, so that the database and the Set change in step.
	mu      sync.Mutex
	current atomic.Pointer[Set]
	// loaded is what the last load found. It needs the lock.
	loaded loading
}

// Open reads the definitions, and what their storage tables hold.
func Open(ctx context.Context, db *store.Store, lake *catalog.Lake) (*Registry, error) {
	g := &Registry{store: db, lake: lake}
	empty := &Set{reflections: map[string]*Reflection{}, views: map[string]View{}}
	empty.index()
	g.current.Store(empty)
	if err := g.firstLoad(ctx); err != nil {
		return nil, err
	}
	db.Follow(g.reload, store.Views, store.Reflections, store.Versions)
	return g, nil
}

// Current returns the reflections and views as they are now.
func (g *Registry) Current() *Set { return g.current.Load() }

// ReadStorage asks the catalog for a definition's storage table, and for the
// version that it holds. Both are nil if it does not exist.
func (g *Registry) ReadStorage(ctx context.Context, definition Definition) (*catalog.Table, *Version, error) {
	table, err := g.lake.Table(ctx, definition.Storage, 0)
	if fault.Is(err, fault.NotFound) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	} else if !g.Owns(table) {
		return nil, nil, ErrNotOurs
	}
	version, err := ReadVersion(table)
	return table, version, err
}

func (g *Registry) change(edit func(next *Set) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.Current()
	next := &Set{reflections: maps.Clone(old.reflections), views: maps.Clone(old.views), ViewEpoch: old.ViewEpoch}
	if err := edit(next); err != nil {
		return err
	}
	next.index()
	g.current.Store(next)
	close(old.superseded)
	return nil
}

// Put adds a reflection. If replace is set, it returns the one that it replaced, if any.
func (g *Registry) Put(ctx context.Context, r *Reflection, replace bool) (replaced *Reflection, err error) {
	err = g.define(ctx, func(next *Set) error {
		if replaced = next.reflections[Key(r.Name)]; replaced != nil && !replace {
			return ErrExists(r.Name)
		}
		next.reflections[Key(r.Name)] = r
		return g.store.Put(ctx, store.Reflections, Key(r.Name), r.Definition)
	})
	return replaced, err
}

// ErrExists is the error for a reflection's name that is taken.
func ErrExists(name string) error {
	return fault.Errorf(fault.AlreadyExists, "a reflection named %q exists already; use CREATE OR REPLACE", name)
}

// ErrGone is the error for a reflection that is no longer on record.
func ErrGone(name string) error {
	return fault.Errorf(fault.NotFound, "the reflection %q was dropped or replaced", name)
}

// update replaces a reflection by an edited copy.
func (s *Set) update(r *Reflection, edit func(*Reflection) error) error {
	latest := s.Latest(r)
	if latest == nil {
		return ErrGone(r.Name)
	}
	edited := *latest
	s.reflections[Key(r.Name)] = &edited
	return edit(&edited)
}

// Edit changes a reflection's definition, other than its query.
func (g *Registry) Edit(ctx context.Context, r *Reflection, edit func(*Definition)) error {
	return g.define(ctx, func(next *Set) error {
		return next.update(r, func(edited *Reflection) (err error) {
			edit(&edited.Definition)
			if edited.Options, err = ParseOptions(edited.Settings); err != nil {
				return err
			}
			return g.store.Put(ctx, store.Reflections, Key(r.Name), edited.Definition)
		})
	})
}

// Publish makes a committed version the one that queries read.
func (g *Registry) Publish(r *Reflection, version *Version) error {
	err := g.change(func(next *Set) error {
		return next.update(r, func(published *Reflection) error {
			published.Version, published.Damage = version, nil
			return nil
		})
	})
	if err != nil {
		return err
	}
	return g.announce(context.Background(), r.ID, version)
}

// Condemn takes a reflection's version out of service until it is rebuilt,
// unless a newer one has taken its place.
func (g *Registry) Condemn(r *Reflection, cause error) {
	_ = g.change(func(next *Set) error { // an error means that it is gone already
		return next.update(r, func(condemned *Reflection) error {
			if condemned.Version == r.Version {
				condemned.Version, condemned.Damage = nil, cause
			}
			return nil
		})
	})
}

// Remove forgets a reflection. Its storage table is the caller's to drop.
func (g *Registry) Remove(ctx context.Context, r *Reflection) error {
	return g.define(ctx, func(next *Set) error {
		if next.Latest(r) == nil {
			return ErrGone(r.Name)
		}
		delete(next.reflections, Key(r.Name))
		return g.store.Delete(ctx, store.Reflections, Key(r.Name))
	})
}

// PutView adds or replaces a view.
func (g *Registry) PutView(ctx context.Context, view View) error {
	return g.define(ctx, func(next *Set) error {
		next.views[Key(view.Name...)] = view
		next.ViewEpoch++
		return g.store.Put(ctx, store.Views, Key(view.Name...), view)
	})
}

// RemoveView forgets a view.
func (g *Registry) RemoveView(ctx context.Context, view View) error {
	return g.define(ctx, func(next *Set) error {
		delete(next.views, Key(view.Name...))
		next.ViewEpoch++
		return g.store.Delete(ctx, store.Views, Key(view.Name...))
	})
}
