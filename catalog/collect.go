package catalog

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/iceblink/iceblink/catalog/internal/blob"
	"github.com/iceblink/iceblink/internal/fault"
)

func (l *Lake) maintained(ctx context.Context, name Name) (*Table, error) {
	if _, err := l.writableCatalog(name); err != nil {
		return nil, err
	}
	t, err := l.Table(ctx, name.Parts(), 0)
	if err != nil {
		return nil, err
	}
	return t, t.fail(t.checkWritable())
}

// Removed counts deleted files.
type Removed struct{ Files, Bytes int64 }

// RemoveOrphans deletes files that Iceblink wrote for a table and that no
// snapshot uses. It spares those of this process's open scans and transactions.
// For the sake of other processes, and of queries about to start, a file goes
// only once calls at least grace apart have both found it unused.
func (l *Lake) RemoveOrphans(ctx context.Context, name Name, grace time.Duration) (Removed, error) {
	t, err := l.maintained(ctx, name)
	if err != nil || !t.collectable() {
		return Removed{}, err
	}
	objects, err := t.store.List(ctx, t.folder())
	if err != nil {
		return Removed{}, t.fail(err)
	}
	// In this order: a listed file's transaction is either still open, or in the version loaded next.
	writing := l.inUse.writing()
	latest, err := t.handle.current(ctx, 0)
	if err != nil || latest.uuid != t.uuid {
		return Removed{}, err
	}
	used, err := latest.referenced(ctx)
	if err != nil {
		return Removed{}, t.fail(err)
	}
	maps.Copy(used, l.inUse.reading(t.uuid))
	objects = slices.DeleteFunc(unusedAmong(objects, used), func(o blob.Object) bool {
		return !t.stamped(o) || slices.ContainsFunc(writing, func(id string) bool { return strings.Contains(o.Location, id) })
	})
	return t.remove(ctx, t.handle.ripe(objects, grace))
}

// unusedAmong goes by name alone, since writers spell the same folder in several ways.
func unusedAmong(objects []blob.Object, used map[string]bool) []blob.Object {
	names := map[string]bool{}
	for location := range used {
		names[path.Base(location)] = true
	}
	return slices.DeleteFunc(objects, func(o blob.Object) bool { return names[path.Base(o.Location)] })
}

// folder is the table's location as the prefix of its files'.
func (t *Table) folder() string { return strings.TrimSuffix(t.Location(), "/") }

// stamped reports whether a file in the table's folder was written by or for Iceblink.
func (t *Table) stamped(o blob.Object) bool {
	inside, ok := strings.CutPrefix(o.Location, t.folder())
	return ok && strings.Contains(inside, t.mark())
}

// ripe notes which files are orphans now, and returns those that have been so for grace.
func (h *handle) ripe(orphans []blob.Object, grace time.Duration) []blob.Object {
	h.mu.Lock()
	defer h.mu.Unlock()
	since, at := make(map[string]time.Time, len(orphans)), time.Now()
	for _, o := range orphans {
		if since[o.Location] = h.orphans[o.Location]; since[o.Location].IsZero() {
			since[o.Location] = at
		}
	}
	h.orphans = since
	return slices.DeleteFunc(orphans, func(o blob.Object) bool { return at.Sub(since[o.Location]) < grace })
}

// referenced returns every file that the table's metadata leads to.
func (t *Table) referenced(ctx context.Context) (map[string]bool, error) {
	used, err := t.filesOf(ctx, slices.Collect(maps.Values(t.history()))...)
	if err != nil {
		return nil, err
	}
	used[t.version.Location] = true
	for entry := range t.meta.PreviousFiles() {
		used[entry.MetadataFile] = true
	}
	return used, nil
}

// filesOf returns the manifest lists of some snapshots, and every file that they lead to.
func (t *Table) filesOf(ctx context.Context, snapshots ...*table.Snapshot) (map[string]bool, error) {
	used := map[string]bool{}
	lists, err := gather(ctx, snapshots, t.manifestList)
	if err != nil {
		return nil, err
	}
	var manifests []iceberg.ManifestFile
	for i, list := range lists {
		used[snapshots[i].ManifestList] = true
		for _, m := range list.all() {
			if !used[m.FilePath()] {
				used[m.FilePath()], manifests = true, append(manifests, m)
			}
		}
	}
	files, err := t.liveFiles(ctx, manifests)
	for _, f := range files {
		used[f.location] = true
	}
	return used, err
}

func (t *Table) remove(ctx context.Context, objects []blob.Object) (Removed, error) {
	removed, err := removeObjects(ctx, t.store, objects)
	return removed, t.fail(err)
}

func removeObjects(ctx context.Context, store *blob.Store, objects []blob.Object) (total Removed, _ error) {
	for _, o := range objects {
		total.Files, total.Bytes = total.Files+1, total.Bytes+o.Size
	}
	if err := forEach(ctx, objects, func(ctx context.Context, o blob.Object) error { return store.Remove(ctx, o.Location) }); err != nil {
		return Removed{}, err
	}
	return total, nil
}

// collectable is false for a table that says that it shares its files with another.
func (t *Table) collectable() bool {
	return iceberg.Properties(t.properties).GetBool("gc.enabled", true)
}

// ownsFolder reports whether the table's folder was made for it alone.
func (t *Table) ownsFolder() bool { return strings.HasSuffix(t.Location(), t.mark()) }

// Purge deletes the files of a dropped table that are inside its folder. While
// a scan in this process reads the table, or its catalog still has it, Purge
// deletes nothing and fails with fault.Conflict. The files of a table that its
// catalog has under another name stay.
func (t *Table) Purge(ctx context.Context) (Removed, error) {
	l := t.handle.lake
	live, err := l.maintained(ctx, t.Name())
	if err != nil && !fault.Is(err, fault.NotFound) {
		return Removed{}, err
	}
	if live != nil && live.uuid == t.uuid || len(l.inUse.reading(t.uuid)) > 0 {
		return Removed{}, fault.Errorf(fault.Conflict, "table %s is in use", t.Name())
	}
	if !t.collectable() || t.Misplaced() {
		return Removed{}, nil
	}
	if other, err := l.findElsewhere(ctx, note{Name: t.Name(), UUID: t.uuid, Location: t.Location()}); other != nil || err != nil {
		return Removed{}, t.fail(err)
	}
	objects, err := t.store.List(ctx, t.folder())
	if err == nil && !t.ownsFolder() && len(objects) > 0 {
		// Its successor may be in the same folder, and for Hadoop, under the same file names.
		var used map[string]bool
		if used, err = t.referenced(ctx); fault.Is(err, fault.Corrupt) {
			err = nil // The catalog, or an earlier Purge, has deleted some already.
		}
		objects = slices.DeleteFunc(objects, func(o blob.Object) bool {
			name := path.Base(o.Location)
			mayBeReused := live != nil && strings.HasSuffix(name, ".metadata.json")
			return !t.stamped(o) && (!used[o.Location] || mayBeReused)
		})
	}
	if err != nil {
		return Removed{}, t.fail(err)
	}
	removed, err := t.remove(ctx, objects)
	if live == nil || t.ownsFolder() {
		t.store.RemoveEmptyDirs(t.folder())
	}
	if err == nil {
		t.removeNote(t.uuid)
	}
	return removed, err
}
