package reflections

import (
	"strings"

	"github.com/iceblink/iceblink/catalog"
)

// StagingComment marks a table that another engine writes for a reflection of
// this installation. Trino can give a table a comment, but no property of ours.
func (g *Registry) StagingComment(id string) string {
	return "Staged by Iceblink " + g.store.Installation + " for the reflection " + id
}

// StagedFor returns the id in a table's StagingComment, if it has one.
func (g *Registry) StagedFor(table *catalog.Table) (id string, ok bool) {
	return strings.CutPrefix(table.Properties()["comment"], g.StagingComment(""))
}
