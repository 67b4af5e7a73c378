package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/cenkalti/backoff/v5"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

const commitAttempts = 12

// errRaced marks a commit that lost to another, and may be tried again on top of it.
var errRaced = errors.New("other writers keep committing first")

// Commit makes the changes one snapshot, with summary among its properties, and
// returns the table as of that commit. When it returns, all is on disk. If it
// fails, the transaction is aborted.
func (x *Txn) Commit(ctx context.Context, summary map[string]string) (*Table, error) {
	defer x.Abort()
	if err := x.Err(); err != nil {
		return nil, err
	}
	c := &commit{Txn: x, summary: summary, snapshotID: 1 + rand.Int64N(1<<63-1)}
	h := x.base.handle
	var t *Table
	var err error
	if x.base.version.Staged {
		h = h.lake.handle(h.name)
		if t, err = c.attempt(ctx, h, x.base); errors.Is(err, errRaced) {
			err = fault.Errorf(fault.AlreadyExists, "it already exists")
		}
	} else {
		t, err = h.retry(ctx, func(on *Table) (*Table, error) { return c.attempt(ctx, h, on) })
	}
	if err != nil && c.sent {
		// An error does not prove that the commit failed: the reply may be what was lost.
		latest, loadErr := h.current(context.WithoutCancel(ctx), 0)
		if loadErr == nil && c.isIn(latest) {
			t, err = latest, nil
		} else if c.inDoubt || loadErr != nil && !fault.Is(loadErr, fault.NotFound) {
			x.finish(nil)
			return nil, fmt.Errorf("commit to table %s, which may yet take effect: %w", x.Name(), err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("commit to table %s: %w", x.Name(), err)
	}
	if lost := x.base.version.Supersedes; lost != "" {
		h.lake.noteRemains(&lostTable{h.name, lost})
	}
	x.finish(without(x.written, c.referenced, plan.Same[string]))
	return t, nil
}

// commit is the state of one call of Commit.
type commit struct {
	*Txn
	summary    map[string]string
	snapshotID int64
	// referenced is what the last attempt wrote or adopted.
	referenced    []string
	sent, inDoubt bool
}

func (c *commit) isIn(t *Table) bool { return t.meta.SnapshotByID(c.snapshotID) != nil }

func (c *commit) attempt(ctx context.Context, h *handle, on *Table) (*Table, error) {
	switch {
	case c.isIn(on):
		return on, nil
	case on.uuid != c.base.uuid:
		return nil, fault.Errorf(fault.Conflict, "the table was dropped and created again meanwhile")
	case c.exclusive && on.Current().ID != c.base.Current().ID,
		c.redefinition != nil && (on.meta.LastColumnID() != c.base.meta.LastColumnID() || len(on.specs()) != len(c.base.specs())):
		return nil, fault.Errorf(fault.Conflict, "another writer changed the table meanwhile")
	case c.redefinition == nil && on.FormatVersion() != c.base.FormatVersion() && len(c.deletes) > 0,
		c.redefinition == nil && len(c.added) > 0 && on.needsMoreThan(c.base):
		return nil, fault.Errorf(fault.Conflict, "another writer changed the table's definition meanwhile")
	}
	snapshot, err := c.writeSnapshot(ctx, on, on.Current().meta)
	if c.removeAll && fault.Is(err, fault.Corrupt) {
		// The old files cannot be listed as removed. With no parent, the snapshot does not claim to list them.
		snapshot, err = c.writeSnapshot(ctx, on, nil)
	}
	if err == nil {
		err = on.store.Sync(c.referenced...)
	}
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	c.sent = true
	t, err := h.commit(ctx, on, c.change(on, snapshot))
	refusals := []fault.Code{fault.Conflict, fault.InvalidInput, fault.Forbidden, fault.NotFound}
	c.inDoubt = c.inDoubt || err != nil && !errors.Is(err, backend.ErrNotApplied) && !slices.Contains(refusals, fault.CodeOf(err))
	return t, err
}

// needsMoreThan reports whether t has a column that rows written for an older
// version would leave empty, because that one was replaced or lacks a required value.
func (t *Table) needsMoreThan(older *Table) bool {
	was, is := older.Current().schema, t.Current().schema
	return slices.ContainsFunc(is.columns, func(c Column) bool {
		old := was.byID[c.ID]
		return old == nil && was.named(c.Name) != nil || c.Required && (old == nil && !c.Default.Valid || old != nil && !old.Required)
	})
}

func (c *commit) change(on *Table, snapshot *table.Snapshot) backend.Change {
	var head *int64
	if current := on.Current(); current.meta != nil {
		head = new(current.ID)
	}
	change := backend.Change{
		Requirements: []table.Requirement{
			table.AssertTableUUID(on.meta.TableUUID()),
			table.AssertRefSnapshotID(table.MainBranch, head),
			table.AssertCurrentSchemaID(on.Current().schema.source.ID),
		},
		Updates: slices.Clone(c.redefinition),
		Stamp:   c.stamp(),
	}
	if c.redefinition != nil {
		change.Requirements = append(change.Requirements,
			table.AssertLastAssignedFieldID(on.meta.LastColumnID()), table.AssertDefaultSpecID(on.meta.DefaultPartitionSpec()))
	}
	main := maps.Collect(on.meta.Refs())[table.MainBranch]
	change.Updates = append(change.Updates, table.NewAddSnapshotUpdate(snapshot),
		table.NewSetSnapshotRefUpdate(table.MainBranch, snapshot.SnapshotID, table.BranchRef,
			valueOr(main.MaxRefAgeMs, 0), valueOr(main.MaxSnapshotAgeMs, 0), valueOr(main.MinSnapshotsToKeep, 0)))
	if c.keep > 0 {
		if ids := on.expirable(c.keep-1, func(*table.Snapshot) bool { return true }); len(ids) > 0 {
			change.Updates = append(change.Updates, table.NewRemoveSnapshotsUpdate(ids, false))
		}
	}
	return change
}

// retry runs attempt on the table's latest version until it does not lose a race.
func (h *handle) retry(ctx context.Context, attempt func(on *Table) (*Table, error)) (*Table, error) {
	if err := h.committing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer h.committing.Release(1)
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, MaxInterval: 256 * time.Millisecond, Multiplier: 2, RandomizationFactor: 1}
	return backoff.Retry(ctx, func() (*Table, error) {
		t, err := h.current(ctx, 0)
		if err == nil {
			t, err = attempt(t)
		}
		if !errors.Is(err, errRaced) {
			err = backoff.Permanent(err)
		}
		return t, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(commitAttempts))
}

// commit sends a change to the catalog. Once sent, it is not cancelled: its outcome must be known.
func (h *handle) commit(ctx context.Context, on *Table, change backend.Change) (*Table, error) {
	ctx, began := context.WithoutCancel(ctx), now()
	version, err := h.catalog.Commit(ctx, h.id, on.version, change)
	if fault.Is(err, fault.Conflict) || fault.Is(err, fault.AlreadyExists) {
		return nil, fault.Errorf(fault.Conflict, "%w", errRaced)
	} else if err != nil {
		return nil, err
	}
	t := h.learn(version, began, now())
	if t.properties[table.MetadataDeleteAfterCommitEnabledKey] == "true" {
		name := func(entry table.MetadataLogEntry) string { return entry.MetadataFile }
		for _, entry := range without(slices.Collect(on.meta.PreviousFiles()), slices.Collect(t.meta.PreviousFiles()), name) {
			_ = t.store.Remove(ctx, entry.MetadataFile) // The commit stands, whatever is left behind.
		}
	}
	return t, nil
}
