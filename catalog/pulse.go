package catalog

import "github.com/iceblink/iceblink/catalog/internal/backend"

// Pulse tells whether any table of a catalog may have changed.
type Pulse = backend.Pulse

// Pulse returns a pulse that the caller must close, or nil if the catalog's
// tables can only be asked one by one.
func (l *Lake) Pulse(catalog string) *Pulse {
	if c := l.catalog(catalog); c != nil {
		return c.Pulse()
	}
	return nil
}
