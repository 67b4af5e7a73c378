package catalog

import (
	"context"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/iceblink/iceblink/catalog/internal/blob"
	"github.com/iceblink/iceblink/internal/fault"
)

// Reclaim is ExpireSnapshots, and leaves to RemoveLeftovers the files that Iceblink
// wrote and that only those snapshots used. Unlike RemoveOrphans it suits a table
// that other processes write: the files of their open transactions are in no snapshot.
func (l *Lake) Reclaim(ctx context.Context, name Name, before time.Time, keep ...int64) (expired int, err error) {
	t, err := l.maintained(ctx, name)
	if err != nil {
		return 0, err
	}
	// First, so that a failure expires nothing whose files would then stay for good.
	files, err := t.filesOnlyOf(ctx, t.olderThan(before, keep))
	if err != nil {
		return 0, t.fail(err)
	}
	if expired, err = l.ExpireSnapshots(ctx, name, before, keep...); expired > 0 && len(files) > 0 {
		l.caches.writeNote(uuid.NewString(), note{Name: t.Name(), UUID: t.uuid, Location: t.Location(), Expired: files})
	}
	return expired, err
}

// filesOnlyOf returns the files that some snapshots use and the others do not.
func (t *Table) filesOnlyOf(ctx context.Context, ids []int64) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	others := maps.Clone(t.history())
	var chosen []*table.Snapshot
	for _, id := range ids {
		chosen = append(chosen, others[id])
		delete(others, id)
	}
	kept, err := t.filesOf(ctx, slices.Collect(maps.Values(others))...)
	if err != nil {
		return nil, err
	}
	files, err := t.readableFilesOf(ctx, chosen)
	return slices.DeleteFunc(slices.Collect(maps.Keys(files)), func(location string) bool { return kept[location] }), err
}

// readableFilesOf is filesOf, passing over the snapshots that are damaged.
func (t *Table) readableFilesOf(ctx context.Context, snapshots []*table.Snapshot) (map[string]bool, error) {
	files, err := t.filesOf(ctx, snapshots...)
	if !fault.Is(err, fault.Corrupt) {
		return files, err
	}
	files = map[string]bool{}
	for _, s := range snapshots {
		own, err := t.filesOf(ctx, s)
		if err != nil && !fault.Is(err, fault.Corrupt) {
			return nil, err
		}
		maps.Copy(files, own)
	}
	return files, nil
}

func (l *Lake) removeExpired(ctx context.Context, n note) (Removed, error) {
	reading := l.inUse.reading(n.UUID)
	if slices.ContainsFunc(n.Expired, func(location string) bool { return reading[location] }) {
		return Removed{}, fault.Errorf(fault.Conflict, "an expired snapshot of table %s is in use", n.Name)
	}
	t, err := l.findAmong(ctx, n, n.Name)
	if err != nil || t == nil || t.uuid != n.UUID || !t.collectable() {
		return Removed{}, err
	}
	// Under a second name, the table may still have those snapshots.
	if other, err := l.findElsewhere(ctx, n); other != nil || err != nil {
		return Removed{}, err
	}
	used, err := t.referenced(ctx)
	if err != nil {
		return Removed{}, err
	}
	objects, err := t.store.List(ctx, t.folder())
	if err != nil {
		return Removed{}, err
	}
	expired := map[string]bool{}
	for _, location := range n.Expired {
		expired[path.Base(location)] = true
	}
	objects = slices.DeleteFunc(objects, func(o blob.Object) bool { return !expired[path.Base(o.Location)] || !t.stamped(o) })
	return t.remove(ctx, unusedAmong(objects, used))
}
