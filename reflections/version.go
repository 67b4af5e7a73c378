package reflections

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
)

// Properties of a storage table.
const (
	InstallationProperty = "iceblink.installation"
	ReflectionProperty   = "iceblink.reflection"
)

// Properties of its snapshots. refresh-state is that of the proposed Iceberg
// specification for materialized views.
const (
	refreshStateKey = "refresh-state"
	contentsKey     = "iceblink.contents"
)

// SourceState is the snapshot of one table that a reflection has taken in.
type SourceState struct {
	Type      string   `json:"type"`
	Catalog   string   `json:"catalog"`
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
	UUID      string   `json:"uuid"`
	catalog.Bookmark
}

// StateOf describes a table's current snapshot.
func StateOf(ctx context.Context, table *catalog.Table) SourceState {
	name := table.Name()
	return SourceState{"table", name.Catalog, name.Namespace, name.Table, table.UUID(), table.Current().Bookmark(ctx)}
}

// Table is the source's name.
func (s SourceState) Table() catalog.Name {
	return catalog.Name{Catalog: s.Catalog, Namespace: s.Namespace, Table: s.Name}
}

// Watermark says what a refresh read.
type Watermark struct {
	StartedMillis int64         `json:"refresh-start-timestamp-ms"`
	Sources       []SourceState `json:"source-states"`
}

// Started is when the refresh began.
func (w Watermark) Started() time.Time { return time.UnixMilli(w.StartedMillis) }

// Summary returns the snapshot properties that record the watermark.
func (w Watermark) Summary() (map[string]string, error) {
	state, err := json.Marshal(w)
	return map[string]string{refreshStateKey: string(state)}, err
}

// Source finds a table by UUID.
func (w Watermark) Source(uuid string) (SourceState, bool) {
	for _, source := range w.Sources {
		if source.UUID == uuid {
			return source, true
		}
	}
	return SourceState{}, false
}

// Identity says which rows a shape stands for.
type Identity struct {
	// Hash covers the query, by table UUID and field id, and the types that it computes with.
	Hash string `json:"definition-hash"`
	// Fields lists the fields that it reads, at any depth. A struct that is
	// stored whole may gain members without changing any stored row.
	Fields []string `json:"fields"`
}

// Contents describes the rows of a storage snapshot.
type Contents struct {
	Layout int `json:"layout"`
	Identity
	// Parent is the storage snapshot's parent. A writer that copies our
	// summary to a snapshot of its own gives itself away by it.
	Parent int64 `json:"parent"`
	// Unfolded counts the rows added or deleted since the last full fold.
	Unfolded int64 `json:"unfolded-rows,omitempty"`
	// Appends counts the commits that have added files since small ones were merged.
	Appends int `json:"appends,omitempty"`
	// Lossless lists the shape's links that neither drop nor multiply rows.
	Lossless []int `json:"lossless-links,omitempty"`
	// KeptFrom, in microseconds, is where the keep option has cut the time key KeptKey.
	KeptFrom *int64 `json:"kept-from,omitempty"`
	KeptKey  int    `json:"kept-key,omitempty"`
	// Arrangement is the partitioning and sort order that the files were written with.
	Arrangement string `json:"arrangement,omitempty"`
	// BuiltFrom names the reflections that the last full build read in place of the sources.
	BuiltFrom []string `json:"built-from,omitempty"`
	// Progress is set while a first build has batches to go.
	Progress *Progress `json:"progress,omitempty"`
}

// Progress is how far a first build has come through its largest source.
type Progress struct {
	Table      string `json:"table"`
	BatchBytes int64  `json:"batch-bytes"`
	Done       int    `json:"done"`
}

// Version is one committed state of a reflection.
type Version struct {
	Table *catalog.Table
	Watermark
	Contents
}

// Stores reports whether the storage table has just the columns that a shape needs.
func (v *Version) Stores(shape *layout.Shape) bool { return HasColumns(v.Table, shape.StoredFields()) }

// HasColumns reports whether a table's columns are those that it would get for some fields.
func HasColumns(table *catalog.Table, fields []plan.Field) bool {
	return slices.EqualFunc(table.Current().Fields(), fields, func(have, want plan.Field) bool {
		stored, err := catalog.StoredType(want.Type)
		return err == nil && have.Type == stored && have.Name == want.Name
	})
}

// Summary returns the snapshot properties that record a version.
func Summary(watermark Watermark, contents Contents) (map[string]string, error) {
	contents.Layout = layout.Version
	summary, err1 := watermark.Summary()
	described, err2 := json.Marshal(contents)
	summary[contentsKey] = string(described)
	return summary, errors.Join(err1, err2)
}

// HasWatermark reports whether a snapshot says what it was computed from.
func HasWatermark(snapshot *catalog.Snapshot) bool { return snapshot.Summary()[refreshStateKey] != "" }

// ErrForeign reports that another writer has changed a storage table's rows.
var ErrForeign = errors.New("another writer has committed to its storage table")

// ErrNotOurs reports that a definition names another installation's table, as in a copied data directory.
var ErrNotOurs = errors.New("its storage table belongs to another installation")

// ReadVersion returns what a storage table holds.
func ReadVersion(table *catalog.Table) (*Version, error) {
	snapshot := table.Current()
	v := &Version{Table: table}
	summary := snapshot.Summary()
	if json.Unmarshal([]byte(summary[contentsKey]), &v.Contents) != nil || v.Parent != snapshot.ParentID() {
		return nil, ErrForeign
	}
	if v.Layout > layout.Version {
		return nil, fault.Errorf(fault.Unsupported, "the table %s has layout version %d, and this release knows only up to %d; upgrade Iceblink",
			table.Name(), v.Layout, layout.Version)
	}
	if err := json.Unmarshal([]byte(summary[refreshStateKey]), &v.Watermark); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrForeign, err)
	}
	return v, nil
}
