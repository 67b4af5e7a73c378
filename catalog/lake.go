package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/catalog/internal/blob"
	"github.com/iceblink/iceblink/internal/fault"
)

// Lake is a set of catalogs and the caches that they share. It is safe for concurrent use.
type Lake struct {
	catalogs    []*source // The default comes first.
	reflections Name      // Has no table, and no catalog unless one is configured.
	warehouse   string    // That of the embedded catalog, if there is one.
	localDirs   []string
	buckets     *blob.Buckets
	caches      *caches
	inUse       inUse
	distant     bool

	handles   sync.Map     // By the key of a table's full name.
	spellings sync.Map     // The same handles, by the key of a name as a query wrote it.
	swept     atomic.Int64 // The moment at which idle handles were last looked for.
}

// source is one catalog.
type source struct {
	*backend.Catalog
	name     string
	writable bool
}

// Open sets up a lake. Only the embedded catalog is reached now, so a server
// starts while another is down.
func Open(ctx context.Context, cfg Config) (_ *Lake, err error) {
	if cfg.DataDir == "" {
		return nil, fault.Errorf(fault.InvalidInput, "open the catalogs: no data directory")
	}
	if cfg.DataDir, err = filepath.Abs(cfg.DataDir); err != nil {
		return nil, fmt.Errorf("open the catalogs: %w", err)
	}
	l := &Lake{buckets: blob.NewBuckets()}
	if l.caches, err = openCaches(cfg); err != nil {
		return nil, err
	}
	if err := l.connect(ctx, cfg); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Lake) connect(ctx context.Context, cfg Config) error {
	relocations, err := blob.ParseRelocations(cfg.Relocate)
	if err != nil {
		return err
	}
	l.localDirs = []string{l.caches.dir}
	for _, r := range relocations {
		if dir, ok := blob.LocalPath(r.New); ok {
			l.localDirs = append(l.localDirs, dir)
		}
	}
	for _, c := range cfg.Catalogs {
		if err := l.add(c, relocations); err != nil {
			return err
		}
	}
	if l.distant = len(l.catalogs) > 0; cfg.Shared && !l.distant {
		return fault.Errorf(fault.InvalidInput, "servers that share their state must share a catalog too: list one under catalogs")
	}
	if l.catalog(Embedded) == nil && !cfg.Shared {
		if err := l.addEmbedded(ctx, cfg.DataDir, relocations); err != nil {
			return err
		}
	}
	l.reflections.Namespace = strings.Split(cmp.Or(cfg.Reflections.Namespace, DefaultReflectionNamespace), ".")
	if name := cfg.Reflections.Catalog; name != "" {
		c := l.catalog(name)
		if c == nil {
			return fault.Errorf(fault.InvalidInput, "reflection_storage.catalog: there is no catalog %s", name)
		}
		l.reflections.Catalog = c.name
	}
	return checkNewName(l.reflections.Namespace)
}

func (l *Lake) add(c Connection, relocations blob.Relocations) error {
	if c.Name == "" || l.catalog(c.Name) != nil {
		return fault.Errorf(fault.InvalidInput, "every catalog needs a name of its own: got %q", c.Name)
	}
	opened, err := backend.New(backend.Config{
		Name: c.Name, Type: strings.ToLower(c.Type), URI: c.URI, Warehouse: c.Warehouse, Properties: c.Properties,
		Timeout: cmp.Or(c.Timeout, defaultTimeout), Relocations: relocations, Buckets: l.buckets,
	})
	if err != nil {
		return err
	}
	l.catalogs = append(l.catalogs, &source{opened, c.Name, c.Writable})
	if dir, ok := opened.LocalWarehouse(); ok {
		l.localDirs = append(l.localDirs, dir)
	}
	return nil
}

// Close disconnects from every catalog.
func (l *Lake) Close() error {
	var err error
	for _, c := range l.catalogs {
		err = errors.Join(err, c.Close())
	}
	return errors.Join(err, l.caches.close())
}

// LocalDirs returns the directories that the engine must be able to read and
// write. Files anywhere else, even local ones, reach it through the file cache.
func (l *Lake) LocalDirs() []string { return slices.Clone(l.localDirs) }

// reachable returns the path at which the engine can use a location as it is.
func (l *Lake) reachable(store *blob.Store, location string) (string, bool) {
	path, ok := store.LocalPath(location)
	return path, ok && slices.ContainsFunc(l.localDirs, func(dir string) bool {
		return len(path) > len(dir) && path[len(dir)] == filepath.Separator && strings.HasPrefix(path, dir)
	})
}

// Catalogs returns the names of the catalogs, the default first.
func (l *Lake) Catalogs() []string {
	names := make([]string, len(l.catalogs))
	for i, c := range l.catalogs {
		names[i] = c.name
	}
	return names
}

// Distant reports whether asking some catalog for a table may take a round trip.
func (l *Lake) Distant() bool { return l.distant }

func (l *Lake) catalog(name string) *source {
	for _, c := range l.catalogs {
		if strings.EqualFold(c.name, name) {
			return c
		}
	}
	return nil
}

// ReflectionName returns the name of a storage table for a reflection on source.
func (l *Lake) ReflectionName(source Name, table string) Name {
	catalog := cmp.Or(l.reflections.Catalog, source.Catalog, l.catalogs[0].name)
	return Name{Catalog: catalog, Namespace: l.reflections.Namespace, Table: table}
}

// HoldsReflections reports whether a name is in the namespace of storage tables.
func (l *Lake) HoldsReflections(name Name) bool {
	return strings.EqualFold(name.Catalog, l.ReflectionName(name, "").Catalog) &&
		slices.EqualFunc(name.Namespace, l.reflections.Namespace, strings.EqualFold)
}

// writableCatalog returns the catalog of a name that Iceblink may write.
func (l *Lake) writableCatalog(name Name) (*source, error) {
	c, err := l.catalogOf(name)
	if err == nil && !c.writable && !l.HoldsReflections(name) {
		return nil, fault.Errorf(fault.Forbidden, "cannot write %s: catalog %s is not marked writable", name, c.name)
	}
	return c, err
}

func (l *Lake) catalogOf(name Name) (*source, error) {
	if c := l.catalog(name.Catalog); c != nil {
		return c, nil
	}
	return nil, fault.Errorf(fault.NotFound, "catalog %s does not exist", name.Catalog)
}
