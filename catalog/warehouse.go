package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/catalog/internal/blob"
)

func (l *Lake) addEmbedded(ctx context.Context, dataDir string, relocations blob.Relocations) error {
	l.warehouse = filepath.Join(dataDir, "warehouse")
	moves, err := followWarehouse(l.warehouse)
	if err != nil {
		return fmt.Errorf("open the warehouse: %w", err)
	}
	err = l.add(Connection{
		Name: Embedded, Type: "sql", Writable: true,
		URI: backend.SQLiteURI(filepath.Join(dataDir, "catalog.db")), Warehouse: "file://" + filepath.ToSlash(l.warehouse),
	}, slices.Concat(relocations, moves))
	if err != nil {
		return err
	}
	_, err = l.catalog(Embedded).Namespaces(ctx, nil)
	return err
}

// followWarehouse creates the embedded warehouse, or relocates it from the paths that
// it has had. Metadata holds absolute locations, so a copy of a data directory
// would otherwise commit into its original's folders, and delete files there.
func followWarehouse(dir string) (moves blob.Relocations, _ error) {
	var paths []string
	record := dir + ".json"
	if _, err := os.Stat(dir); err == nil {
		text, err := os.ReadFile(record)
		if err == nil {
			err = json.Unmarshal(text, &paths)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read %s: %w", record, err)
		}
	} else if err := blob.MakeDir(dir); err != nil {
		return nil, err
	}
	for _, path := range paths {
		if path != dir {
			moves = append(moves, blob.Relocation{Old: "file://" + filepath.ToSlash(path), New: dir})
		}
	}
	if slices.Contains(paths, dir) {
		return moves, nil
	}
	text, _ := json.Marshal(append(paths, dir)) // Strings cannot fail.
	return moves, blob.ReplaceFile(record, text)
}

// InDataDir reports whether the table's files are in the embedded warehouse, and so
// were copied with the data directory.
func (t *Table) InDataDir() bool {
	path, local := t.store.LocalPath(t.Location())
	warehouse := t.handle.lake.warehouse
	return local && warehouse != "" && strings.HasPrefix(path, warehouse+string(filepath.Separator))
}

// Misplaced reports whether a table of the embedded catalog has its files outside
// this data directory. A copy of a data directory sees the original's tables so,
// and must not judge which of their files are unused.
func (t *Table) Misplaced() bool { return t.handle.lake.misplaced(t.Name(), t.store, t.Location()) }

func (l *Lake) misplaced(name Name, store *blob.Store, location string) bool {
	_, inside := l.reachable(store, location)
	_, local := store.LocalPath(location)
	return name.Catalog == Embedded && local && !inside
}
