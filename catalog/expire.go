package catalog

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/iceblink/iceblink/catalog/internal/backend"
)

// branchAge is how far back Iceberg keeps a branch's history unless it is told otherwise.
const branchAge = 5 * 24 * time.Hour

// retention returns how many of a ref's snapshots stay whatever their age, and
// the time from which all do. For main, the defaults are keep and none.
func (t *Table) retention(name string, ref table.SnapshotRef, keep int) (count int, since int64) {
	var age int64
	switch {
	case ref.SnapshotRefType != table.BranchRef:
		return 1, math.MaxInt64
	case name != table.MainBranch:
		keep, age = 1, branchAge.Milliseconds()
	}
	properties := iceberg.Properties(t.properties)
	count = max(keep, valueOr(ref.MinSnapshotsToKeep, properties.GetInt("history.expire.min-snapshots-to-keep", 0)))
	if age = valueOr(ref.MaxSnapshotAgeMs, properties.GetInt64("history.expire.max-snapshot-age-ms", age)); age == 0 {
		return count, math.MaxInt64
	}
	return count, time.Now().UnixMilli() - age
}

// expirable returns the snapshots that pass a test, except the newest keep of
// the main branch, and those that the table's owner has asked to retain.
func (t *Table) expirable(keep int, test func(*table.Snapshot) bool) (ids []int64) {
	history, kept := t.history(), map[int64]bool{}
	for name, ref := range t.meta.Refs() {
		count, since := t.retention(name, ref, keep)
		for at, n := history[ref.SnapshotID], 0; at != nil && n < len(history) && (n < count || at.TimestampMs >= since); n++ {
			kept[at.SnapshotID], at = true, t.parentOf(at)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(history)) {
		if !kept[id] && test(history[id]) {
			ids = append(ids, id)
		}
	}
	return ids
}

// olderThan returns the snapshots that ExpireSnapshots would drop.
func (t *Table) olderThan(before time.Time, keep []int64) []int64 {
	return t.expirable(1, func(s *table.Snapshot) bool {
		return s.TimestampMs < before.UnixMilli() && !slices.Contains(keep, s.SnapshotID)
	})
}

// ExpireSnapshots drops from a table's history the snapshots written before a
// time, except the current one, those that tags and branches retain, and those in keep.
// It returns how many it dropped. Their files stay until RemoveOrphans.
func (l *Lake) ExpireSnapshots(ctx context.Context, name Name, before time.Time, keep ...int64) (expired int, err error) {
	t, err := l.maintained(ctx, name)
	if err != nil {
		return 0, err
	}
	x := t.Begin()
	defer x.Abort()
	_, err = t.handle.retry(ctx, func(on *Table) (*Table, error) {
		ids := on.olderThan(before, keep)
		if expired = len(ids); expired == 0 {
			return on, nil
		}
		change := backend.Change{
			Requirements: []table.Requirement{table.AssertTableUUID(t.meta.TableUUID())},
			Updates:      []table.Update{table.NewRemoveSnapshotsUpdate(ids, false)},
			Stamp:        x.stamp(),
		}
		for name, ref := range on.meta.Refs() {
			change.Requirements = append(change.Requirements, table.AssertRefSnapshotID(name, &ref.SnapshotID))
		}
		return t.handle.commit(ctx, on, change)
	})
	if err != nil {
		return 0, t.fail(err)
	}
	return expired, nil
}
