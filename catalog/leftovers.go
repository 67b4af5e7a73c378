package catalog

import "github.com/iceblink/iceblink/catalog/internal/blob"

// Misplaced reports whether a table of the embedded catalog has its files outside
// this data directory. A copy of a data directory sees the original's tables so,
// and must not judge which of their files are unused.
func (t *Table) Misplaced() bool { return t.handle.lake.misplaced(t.Name(), t.store, t.Location()) }

func (l *Lake) misplaced(name Name, store *blob.Store, location string) bool {
	_, inside := l.reachable(store, location)
	_, local := store.LocalPath(location)
	return name.Catalog == Embedded && local && !inside
}
