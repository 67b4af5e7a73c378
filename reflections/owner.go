package reflections

import (
	"context"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/catalog"
)

// Installation is the id that marks the tables which this installation makes.
func (g *Registry) Installation() string { return g.store.Installation }

// Owns reports whether this installation may write and collect a storage table or a published one.
func (g *Registry) Owns(table *catalog.Table) bool {
	id := table.Properties()[InstallationProperty]
	return id == g.store.Installation || slices.Contains(g.store.Replaced, id) || g.IsOriginals(table) && table.InDataDir()
}

// OwnsLost reports whether the storage table that a definition names is lost, and may
// be dropped though its properties cannot be read. A copy's definitions may name its original's.
func (g *Registry) OwnsLost(ctx context.Context, storage catalog.Name) bool {
	return (storage.Catalog == catalog.Embedded || len(g.store.Originals) == 0) && g.lake.IsLost(ctx, storage)
}

// IsOriginals reports whether a table was made by an installation that this one is a copy of.
func (g *Registry) IsOriginals(table *catalog.Table) bool {
	return slices.Contains(g.store.Originals, table.Properties()[InstallationProperty])
}

// StagingComment marks a table that another engine writes for a reflection of
// this installation. Trino can give a table a comment, but no property of ours.
func (g *Registry) StagingComment(id string) string {
	return "Staged by Iceblink " + g.store.Installation + " for the reflection " + id
}

// StagedFor returns the id in a table's StagingComment, if it has one.
func (g *Registry) StagedFor(table *catalog.Table) (id string, ok bool) {
	return strings.CutPrefix(table.Properties()["comment"], g.StagingComment(""))
}
