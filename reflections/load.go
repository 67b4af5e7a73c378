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

// reloadTimeout bounds what every request would otherwise wait for a catalog that is down.
const reloadTimeout = 2 * time.Second

// loading is what one load finds out, beside the set.
type loading struct {
	// noted is the snapshot that some server has announced, and missed why a version could not be read, by ID.
	noted  map[string]int64
	missed map[string]error
}

var errUnchanged = errors.New("nothing has changed")

// firstLoad waits as long as the catalogs take, but asks one that is down only once.
func (g *Registry) firstLoad(ctx context.Context) error {
	down := map[string]error{}
	return g.load(ctx, func(d Definition) (version *Version, err error) {
		if err = down[d.Storage[0]]; err == nil {
			_, version, err = g.ReadStorage(ctx, d)
		}
		if fault.IsOutage(err) {
			down[d.Storage[0]] = err
		}
		return version, err
	})
}

// reload takes in the changes of other servers.
func (g *Registry) reload(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, reloadTimeout)
	defer cancel()
	return g.load(ctx, func(d Definition) (*Version, error) {
		_, version, err := g.ReadStorage(bounded, d)
		return version, err
	})
}

type versionReader func(Definition) (*Version, error)

// load makes the set agree with the database. What has not changed stays the same value.
func (g *Registry) load(ctx context.Context, read versionReader) error {
	err := g.change(func(next *Set) error {
		views, err1 := store.All[View](ctx, g.store, store.Views)
		definitions, err2 := store.All[Definition](ctx, g.store, store.Reflections)
		notes, err3 := store.All[note](ctx, g.store, store.Versions)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		l := loading{map[string]int64{}, map[string]error{}}
		for _, n := range notes {
			l.noted[n.ID] = n.Snapshot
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
		for _, definition := range definitions {
			r, err := New(definition)
			if err != nil {
				return fmt.Errorf("read the reflection %s: %w", definition.Name, err)
			}
			was := old.Latest(r)
			r = g.withVersion(l, read, r, was)
			next.reflections[Key(r.Name)], changed = r, changed || r != was
		}
		if g.loaded = l; !changed {
			return errUnchanged
		}
		return nil
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// withVersion completes a reflection that has just been read. Old is nil unless it was known.
func (g *Registry) withVersion(l loading, read versionReader, r, old *Reflection) *Reflection {
	if old != nil {
		r.Version, r.Damage = old.Version, old.Damage
	}
	noted := l.noted[r.ID]
	holdsNoted := r.Version != nil && r.Version.Table.Current().ID == noted
	if old == nil || !holdsNoted && (g.loaded.missed[r.ID] != nil || noted != g.loaded.noted[r.ID]) {
		version, err := read(r.Definition)
		if fault.IsOutage(err) {
			// An older version is still right: queries top it up.
			l.missed[r.ID], version = err, r.Version
		}
		if r.Version, r.Damage = version, err; version != nil {
			r.Damage = nil
		}
	}
	if old != nil && r.Version == old.Version && reflect.DeepEqual(r.Damage, old.Damage) && sameJSON(r.Definition, old.Definition) {
		return old
	}
	return r
}

func sameJSON(a, b any) bool {
	x, err1 := json.Marshal(a)
	y, err2 := json.Marshal(b)
	return err1 == nil && err2 == nil && bytes.Equal(x, y)
}
