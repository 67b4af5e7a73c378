package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/iceblink/iceblink/catalog/internal/blob"
	"github.com/iceblink/iceblink/internal/fault"
)

// noteLife is how long a note whose files cannot be reached is tried again.
const noteLife = 7 * 24 * time.Hour

// note is a file that exists while a transaction is open, or a dropped table or
// an expired snapshot has files, so that whoever comes after a crash knows just
// where to clean up. It is not flushed: to lose one only wastes space.
type note struct {
	Name     Name   `json:"name"`
	UUID     string `json:"uuid"`
	Location string `json:"location"`
	// Txn is the transaction, if any, whose files go unless it was committed.
	Txn string `json:"txn,omitempty"`
	// Folder says that the whole folder goes unless the table exists.
	Folder bool `json:"folder,omitempty"`
	// Expired names the files that only expired snapshots used.
	Expired []string `json:"expired,omitempty"`
}

func (c *caches) notesDir() string { return filepath.Join(c.dir, "notes") }

func (c *caches) writeNote(id string, n note) {
	text, err := json.Marshal(n)
	if err == nil && os.MkdirAll(c.notesDir(), 0o755) == nil {
		_ = os.WriteFile(filepath.Join(c.notesDir(), id), text, 0o644)
	}
}

// purges reports whether the files of a table go when it is dropped.
func (l *Lake) purges(name Name) bool { return name.Catalog == Embedded || l.HoldsReflections(name) }

func (t *Table) writeNote(id, txn string, folder bool) {
	folder = folder && t.handle.lake.purges(t.Name()) && t.ownsFolder() && t.collectable()
	if txn == "" && !folder || t.Misplaced() {
		return
	}
	t.caches().writeNote(id, note{Name: t.Name(), UUID: t.uuid, Location: t.Location(), Txn: txn, Folder: folder})
}

func (t *Table) removeNote(id string) { _ = os.Remove(filepath.Join(t.caches().notesDir(), id)) }

// note comes before the transaction's first file.
func (x *Txn) note() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.noted {
		x.base.writeNote(x.id, x.id, x.base.version.Staged)
	}
	x.noted = true
}

// RemoveLeftovers deletes the files of transactions and purges that a process on
// this data directory began at least grace ago, and did not live to finish. It
// also deletes those of the lost tables and expired snapshots that went that long ago.
func (l *Lake) RemoveLeftovers(ctx context.Context, grace time.Duration) (total Removed, failures error) {
	entries, err := os.ReadDir(l.caches.notesDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return total, err
	}
	for _, entry := range entries {
		file := filepath.Join(l.caches.notesDir(), entry.Name())
		if slices.Contains(l.inUse.writing(), entry.Name()) {
			continue
		}
		info, err := os.Stat(file)
		if err != nil || time.Since(info.ModTime()) < grace {
			continue
		}
		var n note
		var removed Removed
		if text, _ := os.ReadFile(file); json.Unmarshal(text, &n) == nil && l.catalog(n.Name.Catalog) != nil {
			removed, err = l.removeNoted(ctx, n)
		}
		total.Files, total.Bytes = total.Files+removed.Files, total.Bytes+removed.Bytes
		if err == nil || time.Since(info.ModTime()) > noteLife {
			_ = os.Remove(file)
		} else if !fault.Is(err, fault.Conflict) {
			failures = errors.Join(failures, fmt.Errorf("remove the unused files of %s: %w", n.Name, err))
		}
	}
	return total, failures
}

func (l *Lake) removeNoted(ctx context.Context, n note) (Removed, error) {
	store, folder := l.catalog(n.Name.Catalog).Store(), strings.TrimSuffix(n.Location, "/")
	if l.misplaced(n.Name, store, folder) {
		return Removed{}, nil
	}
	if n.Expired != nil {
		return l.removeExpired(ctx, n)
	}
	if len(l.inUse.reading(n.UUID)) > 0 {
		return Removed{}, fault.Errorf(fault.Conflict, "table %s is in use", n.Name)
	}
	live, err := l.findNoted(ctx, n)
	switch {
	case err != nil || live == nil && !n.Folder || live != nil && n.Txn == "":
		return Removed{}, err
	case live != nil:
		return live.removeUncommitted(ctx, n.Txn)
	}
	objects, err := store.List(ctx, folder)
	if err != nil {
		return Removed{}, err
	}
	defer store.RemoveEmptyDirs(folder)
	return removeObjects(ctx, store, objects)
}

// findNoted returns the table that a note is about, under whatever name, or nil.
func (l *Lake) findNoted(ctx context.Context, n note) (*Table, error) {
	found, err := l.findAmong(ctx, n, n.Name)
	if found != nil || err != nil || !n.Folder {
		return found, err
	}
	return l.findElsewhere(ctx, n)
}

func (l *Lake) findAmong(ctx context.Context, n note, names ...Name) (*Table, error) {
	for _, name := range names {
		t, err := l.Table(ctx, name.Parts(), 0)
		// A lost table has a claim only to the folder that its metadata was in, from which it may yet be salvaged.
		if lost := l.lost(ctx, name, err); lost != nil && !isWithin(lost.metadata, n.Location) {
			continue
		}
		if err == nil && (t.uuid == n.UUID || isWithin(t.Location(), n.Location)) || err != nil && !fault.Is(err, fault.NotFound) {
			return t, err
		}
	}
	return nil, nil
}

// findElsewhere returns a table that has the same files under another name, as
// after a rename or a second registration, or nil.
func (l *Lake) findElsewhere(ctx context.Context, n note) (found *Table, err error) {
	if l.HoldsReflections(n.Name) {
		return nil, nil
	}
	namespaces, err := l.ListNamespaces(ctx, n.Name.Catalog)
	for i := 0; i < len(namespaces) && found == nil && err == nil; i++ {
		var names []Name
		if names, err = l.ListTables(ctx, namespaces[i]); err == nil {
			found, err = l.findAmong(ctx, n, slices.DeleteFunc(names, n.Name.Equal)...)
		}
	}
	return found, err
}

func (t *Table) removeUncommitted(ctx context.Context, txn string) (Removed, error) {
	objects, err := t.store.List(ctx, t.folder())
	objects = slices.DeleteFunc(objects, func(o blob.Object) bool { return !strings.Contains(o.Location, txn) && !t.outdates(o) })
	if err != nil || len(objects) == 0 {
		return Removed{}, err
	}
	used, err := t.referenced(ctx)
	if err != nil {
		return Removed{}, err
	}
	return t.remove(ctx, unusedAmong(objects, used))
}

// outdates reports whether a file is an earlier version of the metadata, which
// the commit that drops it from the log should delete.
func (t *Table) outdates(o blob.Object) bool {
	name, current := path.Base(o.Location), path.Base(t.version.Location)
	return t.properties[table.MetadataDeleteAfterCommitEnabledKey] == "true" && t.stamped(o) &&
		strings.HasSuffix(name, ".metadata.json") && len(name) == len(current) && name < current
}

// ForgetLeftovers keeps RemoveLeftovers from the work that was open when a data
// directory was copied. The original may yet commit it.
func (l *Lake) ForgetLeftovers() error { return os.RemoveAll(l.caches.notesDir()) }
