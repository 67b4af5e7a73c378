package catalog

import (
	"fmt"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/semaphore"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/catalog/internal/blob"
	"github.com/iceblink/iceblink/internal/fault"
)

// Table is one version of a table's metadata. It never changes, and neither
// may the slices and maps that it or its snapshots return.
type Table struct {
	handle  *handle
	version *backend.Version
	meta    table.Metadata
	store   *blob.Store
	checked atomic.Int64 // The last moment at which it was known to be current.

	// iceberg-go copies whatever it returns, so each thing is asked for once.
	uuid        string
	properties  map[string]string
	current     func() *Snapshot
	schemas     func() map[int]*iceberg.Schema
	specs       func() map[int32]*partitioning
	history     func() map[int64]*table.Snapshot
	nameMapping func() iceberg.NameMapping
	columns     sync.Map // *schema by schema id.
	snapshots   sync.Map // *Snapshot by snapshotKey.
	expired     sync.Map // *manifestList by the id of a snapshot that a Bookmark has recalled.
}

type snapshotKey struct {
	id     int64
	schema int
}

func newTable(h *handle, version *backend.Version) *Table {
	meta := version.Metadata
	t := &Table{
		handle: h, version: version, meta: meta, store: version.Store,
		uuid: meta.TableUUID().String(), properties: meta.Properties(),
		history: sync.OnceValue(version.History), nameMapping: sync.OnceValue(meta.NameMapping),
	}
	t.current = sync.OnceValue(func() *Snapshot { return t.snapshot(meta.CurrentSnapshot(), meta.CurrentSchema()) })
	t.schemas = sync.OnceValue(func() map[int]*iceberg.Schema {
		byID := map[int]*iceberg.Schema{}
		for _, s := range meta.Schemas() {
			byID[s.ID] = s
		}
		return byID
	})
	t.specs = sync.OnceValue(func() map[int32]*partitioning {
		byID := map[int32]*partitioning{}
		for _, spec := range meta.PartitionSpecs() {
			byID[int32(spec.ID())] = newPartitioning(spec)
		}
		return byID
	})
	return t
}

func (t *Table) is(v *backend.Version) bool {
	return t.version == v || v.Location != "" && v.Location == t.version.Location && v.Metadata.TableUUID() == t.meta.TableUUID()
}

func (t *Table) caches() *caches { return t.handle.lake.caches }

// fail names the table in an error.
func (t *Table) fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", t.Name(), err)
}

// Name returns the table's full name.
func (t *Table) Name() Name { return t.handle.name }

// UUID tells the table from any other that has had its name.
func (t *Table) UUID() string { return t.uuid }

// Properties returns the table's properties.
func (t *Table) Properties() map[string]string { return t.properties }

// Location returns the table's folder.
func (t *Table) Location() string { return t.meta.Location() }

// MetadataLocation returns the metadata file that this version was read from.
func (t *Table) MetadataLocation() string { return t.version.Location }

// FormatVersion returns the version of the Iceberg format: 1, 2 or 3.
func (t *Table) FormatVersion() int { return t.meta.Version() }

// Age returns how long ago this version was last known to be current.
func (t *Table) Age() time.Duration { return time.Duration(now() - t.checked.Load()) }

// Current returns the current snapshot under the current schema. A table that
// has none gives one with ID 0 and no files.
func (t *Table) Current() *Snapshot { return t.current() }

// At returns a snapshot under the schema that it was written with.
func (t *Table) At(snapshotID int64) (*Snapshot, error) {
	meta := t.meta.SnapshotByID(snapshotID)
	if meta == nil {
		return nil, fault.Errorf(fault.NotFound, "table %s has no snapshot %d", t.Name(), snapshotID)
	}
	return t.asWritten(meta), nil
}

func (t *Table) asWritten(meta *table.Snapshot) *Snapshot {
	if written := t.schemaOf(meta); written != nil {
		return t.snapshot(meta, written)
	}
	return t.snapshot(meta, t.Current().schema.source)
}

// schemaOf returns the schema that a snapshot was written with, if that is recorded.
func (t *Table) schemaOf(meta *table.Snapshot) *iceberg.Schema {
	if meta == nil || meta.SchemaID == nil {
		return nil
	}
	return t.schemas()[*meta.SchemaID]
}

// AtTime returns the snapshot that was current at a time, as At does.
func (t *Table) AtTime(at time.Time) (*Snapshot, error) {
	var found *table.SnapshotLogEntry
	for entry := range t.meta.SnapshotLogs() {
		if entry.TimestampMs <= at.UnixMilli() {
			found = &entry
		}
	}
	if found == nil {
		return nil, fault.Errorf(fault.NotFound, "table %s has no snapshot as old as %s", t.Name(), at.UTC().Format(time.RFC3339Nano))
	}
	return t.At(found.SnapshotID)
}

// AtRef returns a tag's snapshot as At does, or the head of a branch under the current schema.
func (t *Table) AtRef(name string) (*Snapshot, error) {
	if name == table.MainBranch {
		return t.Current(), nil
	}
	if ref, ok := maps.Collect(t.meta.Refs())[name]; ok {
		s, err := t.At(ref.SnapshotID)
		if err == nil && ref.SnapshotRefType == table.BranchRef {
			s = t.snapshot(s.meta, t.Current().schema.source)
		}
		return s, err
	}
	// An id that its writer made too large for an int64 arrives here.
	if id, err := strconv.ParseUint(name, 10, 64); err == nil {
		return t.At(int64(id))
	}
	return nil, fault.Errorf(fault.NotFound, "table %s has no branch or tag %q", t.Name(), name)
}

// Snapshots returns every snapshot that has not expired, as At does, oldest first.
func (t *Table) Snapshots() []*Snapshot {
	all := t.meta.Snapshots()
	snapshots := make([]*Snapshot, len(all))
	for i := range all {
		snapshots[i] = t.asWritten(&all[i])
	}
	return snapshots
}

func (t *Table) snapshot(meta *table.Snapshot, under *iceberg.Schema) *Snapshot {
	s := &Snapshot{Table: t, meta: meta, schema: t.schema(under), loading: semaphore.NewWeighted(1)}
	if meta != nil {
		s.ID = meta.SnapshotID
	}
	shared, _ := t.snapshots.LoadOrStore(snapshotKey{s.ID, under.ID}, s)
	return shared.(*Snapshot)
}

func (t *Table) schema(source *iceberg.Schema) *schema {
	s, ok := t.columns.Load(source.ID)
	if !ok {
		s, _ = t.columns.LoadOrStore(source.ID, newSchema(source))
	}
	return s.(*schema)
}
