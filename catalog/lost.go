package catalog

import (
	"context"
	"path"
	"regexp"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
)

// lostTable is a name in a catalog whose metadata file is gone or damaged.
type lostTable struct {
	name     Name
	metadata string
}

// lost returns nil unless a table's failure to load means that its metadata is lost.
func (l *Lake) lost(ctx context.Context, name Name, failure error) *lostTable {
	if !fault.Is(failure, fault.Corrupt) {
		return nil
	}
	name, err := l.Resolve(ctx, name.Parts())
	if err != nil {
		return nil
	}
	if metadata := l.catalog(name.Catalog).LostMetadata(ctx, name.id()); metadata != "" {
		return &lostTable{name, metadata}
	}
	return nil
}

// IsLost reports whether a table's metadata is gone or damaged, and not just out of reach.
func (l *Lake) IsLost(ctx context.Context, name Name) bool {
	_, err := l.Table(ctx, name.Parts(), 0)
	return l.lost(ctx, name, err) != nil
}

func (l *Lake) dropLost(ctx context.Context, t *lostTable) error {
	h := l.handle(t.name)
	if err := h.catalog.Drop(ctx, h.id); err != nil {
		return err
	}
	h.forget()
	l.noteRemains(t)
	return nil
}

// markedMetadata matches a metadata file's folder, that folder's mark, and the file's own.
var markedMetadata = regexp.MustCompile(`^(.+(-[0-9a-f]{12}))/metadata/[^/]+(-[0-9a-f]{12})\.metadata\.json$`)

// noteRemains leaves to RemoveLeftovers the folder of a lost table that has left
// its catalog, if the marks show that Iceblink made it for that table alone.
func (l *Lake) noteRemains(t *lostTable) {
	if parts := markedMetadata.FindStringSubmatch(t.metadata); parts != nil && parts[2] == parts[3] && l.purges(t.name) {
		l.caches.writeNote(path.Base(parts[1]), note{Name: t.name, Location: parts[1], Folder: true})
	}
}

// isWithin reports whether a location is a folder, or is inside it.
func isWithin(location, folder string) bool {
	return strings.HasPrefix(location+"/", strings.TrimSuffix(folder, "/")+"/")
}
