package follow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/layout"
)

// PublisherProperty marks a published table, with the name of its reflection.
const PublisherProperty = "iceblink.published-from"

// edition says which rows a snapshot of a published table has. It is recorded
// after that snapshot is committed. If the table is at any other, after a crash
// or another writer's commit, it is written anew.
type edition struct {
	place
	Published int64 `json:"published"`
	// Patched counts the rows deleted since the table was last written anew.
	Patched int64 `json:"patched"`
}

type publication struct {
	turn sync.Mutex
	edition
	// anew has the next edition written whole, even if no row has changed.
	anew atomic.Bool
}

// publication needs the lock.
func (f *Followers) publication(id string) *publication {
	f.publications[id] = cmp.Or(f.publications[id], &publication{})
	return f.publications[id]
}

// Republish has a reflection's published table, if any, written anew by the next CatchUp.
// That repairs one whose files are damaged.
func (f *Followers) Republish(r *reflections.Reflection) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.publication(r.ID).anew.Store(true)
}

func (f *Followers) reloadEditions(ctx context.Context) error {
	editions, err := store.All[edition](ctx, f.store, store.Publications)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, last := range editions {
		f.publication(last.Reflection).edition = last
	}
	return err
}

// Publishes reports whether a reflection publishes the table with a full name.
func Publishes(r *reflections.Reflection, name []string) bool {
	if r.Options.Publish == nil {
		return false
	}
	key := reflections.Key(r.Options.Publish...)
	return key == reflections.Key(name...) || key == reflections.Key(name[1:]...)
}

// Publisher returns the reflection that publishes a table, or nil.
func Publisher(set *reflections.Set, table catalog.Name) *reflections.Reflection {
	for _, r := range set.Reflections() {
		if Publishes(r, table.Parts()) {
			return r
		}
	}
	return nil
}

// target returns the name that a reflection publishes to, and the table if it exists.
func (f *Followers) target(ctx context.Context, r *reflections.Reflection) (catalog.Name, *catalog.Table, error) {
	table, err := f.planner.Lake.Table(ctx, r.Options.Publish, 0)
	if fault.Is(err, fault.NotFound) {
		name, err := f.planner.Lake.Resolve(ctx, r.Options.Publish)
		return name, nil, err
	} else if fault.Is(err, fault.Corrupt) {
		return catalog.Name{}, nil, fmt.Errorf("%w; drop the table to have it published again", err)
	} else if err != nil {
		return catalog.Name{}, nil, err
	}
	return table.Name(), table, f.checkOwner(table)
}

// Published returns the table that a reflection publishes, or nil if there is none of this installation's.
func (f *Followers) Published(ctx context.Context, r *reflections.Reflection) *catalog.Table {
	if r.Options.Publish == nil {
		return nil
	}
	if _, table, err := f.target(ctx, r); err == nil {
		return table
	}
	return nil
}

func (f *Followers) checkOwner(table *catalog.Table) error {
	registry, name := f.planner.Registry, planner.DisplayName(table.Name())
	switch published := table.Properties()[PublisherProperty] != ""; {
	case published && registry.Owns(table):
		return nil
	case published && registry.IsOriginals(table):
		return fault.Errorf(fault.AlreadyExists, "the table %s is published by the data directory that this one is a copy of; "+
			"publish under another name or, if the original is gone for good, start once with --take-over", name)
	}
	return fault.Errorf(fault.AlreadyExists, "the table %s exists, and this installation did not publish it; drop it or publish under another name", name)
}

// Vet refuses a publish option that cannot work, or that would overwrite another's table.
func (f *Followers) Vet(session *planner.Session, r *reflections.Reflection, bound *planner.Bound) error {
	if r.Options.Publish == nil {
		return nil
	}
	name, table, err := f.target(session.Context(), r)
	if err != nil {
		return err
	}
	shown := planner.DisplayName(name)
	if f.planner.Lake.HoldsReflections(name) {
		return fault.Errorf(fault.Forbidden, "publish names %s, which is in Iceblink's own namespace", shown)
	}
	// A table that outlived its reflection is its user's as soon as they write to it.
	if table != nil && Publisher(session.Set, name) == nil && !reflections.HasWatermark(table.Current()) {
		return fault.Errorf(fault.AlreadyExists, "the table %s has changed since it was last published; drop it or publish under another name", shown)
	}
	if _, isView := session.Set.View(name.Parts()...); isView {
		return fault.Errorf(fault.AlreadyExists, "publish names %s, which is a view", shown)
	}
	others := slices.DeleteFunc(session.Set.Reflections(), func(other *reflections.Reflection) bool {
		return reflections.Key(other.Name) == reflections.Key(r.Name)
	})
	if i := slices.IndexFunc(others, func(other *reflections.Reflection) bool { return Publishes(other, name.Parts()) }); i >= 0 {
		return fault.Errorf(fault.AlreadyExists, "the reflection %s publishes %s already", others[i].Name, shown)
	}
	if reads(session, bound, name, others) {
		return fault.Errorf(fault.InvalidQuery, "the reflection cannot publish %s, since its own rows come from that table", shown)
	}
	_, err = Draft(session, bound, name)
	return err
}

// Draft returns the table that a definition would publish under a name, without committing it.
func Draft(session *planner.Session, bound *planner.Bound, name catalog.Name) (*catalog.Table, error) {
	finisher, err := session.Finisher(bound)
	if err != nil {
		return nil, err
	}
	txn, err := session.Lake.ReplaceTable(session.Context(), name, publishedFields(finisher), nil, nil)
	if err != nil {
		return nil, err
	}
	defer txn.Abort()
	return txn.Draft(), txn.Err()
}

// reads reports whether a definition reads a table, itself or through what others publish.
func reads(session *planner.Session, bound *planner.Bound, table catalog.Name, others []*reflections.Reflection) bool {
	return slices.ContainsFunc(bound.Sources, func(source []string) bool {
		i := slices.IndexFunc(others, func(other *reflections.Reflection) bool { return Publishes(other, source) })
		if i < 0 {
			return slices.Equal(source, table.Parts())
		}
		further, err := session.BindDefinition(others[i])
		return err == nil && reads(session, further, table, slices.Delete(slices.Clone(others), i, i+1))
	})
}

func publishedFields(finisher *planner.Finisher) []plan.Field {
	fields := slices.Clone(finisher.Fields)
	for i := range fields {
		fields[i].Type = layout.StoredType(fields[i].Type)
	}
	return fields
}

// publish brings a reflection's published table, if any, up to its storage.
func (f *Followers) publish(ctx context.Context, r *reflections.Reflection) error {
	f.mu.Lock()
	published := f.publication(r.ID)
	f.mu.Unlock()
	published.turn.Lock()
	defer published.turn.Unlock()
	session := f.planner.Session(ctx, 0)
	defer session.Close()
	if latest := session.Set.Latest(r); latest == nil || latest.Options.Publish == nil {
		return nil
	}
	rows, err := read(session, r)
	if rows == nil || rows.storage == nil {
		return err
	}
	f.mu.Lock()
	last := published.edition
	f.mu.Unlock()
	p := &press{reading: rows, followers: f, edition: last}
	if p.name, p.table, err = f.target(ctx, rows.reflection); err != nil {
		return err
	}
	if err := p.run(published.anew.Load()); err != nil || p.edition == last {
		return rows.blame(err)
	}
	published.anew.Store(false)
	f.mu.Lock()
	published.edition = p.edition
	f.mu.Unlock()
	return f.store.Put(context.WithoutCancel(ctx), store.Publications, r.ID, p.edition)
}
