package backend

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/iceberg-go"
	icecat "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/singleflight"

	"github.com/iceblink/iceblink/catalog/internal/blob"
	"github.com/iceblink/iceblink/internal/fault"
)

// Config says how to reach a catalog. Its strings may name environment variables as ${NAME}.
type Config struct {
	Name, Type, URI, Warehouse string
	Properties                 map[string]string
	Timeout                    time.Duration
	Relocations                blob.Relocations
	Buckets                    *blob.Buckets
}

// Version is one version of a table's metadata.
type Version struct {
	// Location is that of the metadata file. It is empty for a staged table.
	Location string
	Metadata table.Metadata
	Store    *blob.Store
	// Staged is set until the table's first commit.
	Staged bool
	// Supersedes is the lost metadata file of the table whose place a staged one takes.
	Supersedes string

	lease *lease
}

// Definition describes a table to create.
type Definition struct {
	Schema     *iceberg.Schema
	Spec       iceberg.PartitionSpec
	Properties iceberg.Properties
}

// Change is a commit: updates that apply if the requirements hold.
type Change struct {
	Requirements []table.Requirement
	Updates      []table.Update
	// Stamp is the UUID in the new metadata file's name, where the choice is ours.
	Stamp string
}

// ErrNotApplied marks the failure of a commit that certainly changed nothing.
var ErrNotApplied = errors.New("nothing was committed")

// driver is one kind of catalog. An id is a namespace followed by a table's name.
type driver interface {
	library() icecat.Catalog
	// load returns known itself if that is still current.
	load(ctx context.Context, id []string, known *Version) (*Version, error)
	stage(ctx context.Context, id []string, def Definition) (*Version, error)
	commit(ctx context.Context, id []string, base *Version, change Change) (*Version, error)
	close() error
}

// Catalog is a connection to one catalog.
type Catalog struct {
	config  Config
	secrets secrets
	store   *blob.Store
	connect func(context.Context, *Catalog) (driver, error)

	connecting singleflight.Group
	driver     atomic.Pointer[driver]
}

// New checks a configuration. It does not connect.
func New(config Config) (*Catalog, error) {
	c := &Catalog{config: config}
	if err := c.secrets.expand(&c.config); err != nil {
		return nil, fmt.Errorf("catalog %s: %w", config.Name, err)
	}
	needs, value := "uri", config.URI
	switch config.Type {
	case "sql":
		c.connect = connectSQL
	case "rest":
		c.connect = connectREST
	case "hive":
		c.connect = connectLibrary
	case "hadoop":
		c.connect, needs, value = connectHadoop, "warehouse", config.Warehouse
	case "glue":
		c.connect, needs = connectLibrary, ""
	default:
		return nil, fault.Errorf(fault.InvalidInput, "catalog %s: type %q is not one of rest, sql, glue, hive, hadoop", config.Name, config.Type)
	}
	if needs != "" && value == "" {
		return nil, fault.Errorf(fault.InvalidInput, "catalog %s: a %s catalog needs a %s", config.Name, config.Type, needs)
	}
	c.store = &blob.Store{
		Relocations: config.Relocations, Buckets: config.Buckets, Timeout: config.Timeout, Redact: c.secrets.redact,
		Credentials: func(context.Context, string) (map[string]string, error) { return c.config.Properties, nil },
	}
	return c, nil
}

// LocalWarehouse returns the directory of a warehouse that is on local disk.
func (c *Catalog) LocalWarehouse() (string, bool) {
	if c.config.Warehouse == "" || c.config.Type == "rest" && !isLocation(c.config.Warehouse) {
		return "", false
	}
	return c.store.LocalPath(c.config.Warehouse)
}

// Close ends the connection.
func (c *Catalog) Close() error {
	if d := c.driver.Load(); d != nil {
		return (*d).close()
	}
	return nil
}

func (c *Catalog) connected(ctx context.Context) (driver, error) {
	if d := c.driver.Load(); d != nil {
		return *d, nil
	}
	_, err, _ := c.connecting.Do("", func() (any, error) {
		if c.driver.Load() != nil {
			return nil, nil
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.config.Timeout)
		defer cancel()
		d, err := c.connect(ctx, c)
		if err == nil && !c.driver.CompareAndSwap(nil, &d) {
			err = d.close()
		}
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	return c.connected(ctx)
}

// abandon lets the next call start afresh, after one that may be stuck for good.
func (c *Catalog) abandon() {
	c.connecting.Forget("")
	// Hive's client has one connection, which it never replaces. The others have pools.
	if c.config.Type == "hive" {
		if stuck := c.driver.Swap(nil); stuck != nil {
			go (*stuck).close()
		}
	}
}

// call runs one operation within the timeout, even if its client ignores the context.
func call[T any](ctx context.Context, c *Catalog, operation func(context.Context, driver) (T, error)) (T, error) {
	bounded, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if p := recover(); p != nil {
				r.err = fmt.Errorf("unreadable reply: %v", p)
			}
			done <- r
		}()
		var d driver
		if d, r.err = c.connected(bounded); r.err == nil {
			r.value, r.err = operation(bounded, d)
		}
	}()
	var r result
	select {
	case r = <-done:
	case <-bounded.Done():
		r.err = bounded.Err()
	}
	switch {
	case r.err == nil:
	case ctx.Err() != nil:
		r.err = ctx.Err()
	case bounded.Err() != nil:
		r.err = fault.Errorf(fault.Unavailable, "catalog %s did not answer within %s", c.config.Name, c.config.Timeout)
	default:
		r.err = fault.Errorf(classify(r.err), "catalog %s: %w", c.config.Name, c.secrets.redact(r.err))
	}
	if fault.Is(r.err, fault.Unavailable) {
		c.abandon()
	}
	return r.value, r.err
}

func classify(err error) fault.Code {
	switch code := fault.CodeOf(err); {
	case errors.Is(err, icecat.ErrNoSuchTable), errors.Is(err, icecat.ErrNoSuchNamespace):
		return fault.NotFound
	case errors.Is(err, icecat.ErrTableAlreadyExists), errors.Is(err, icecat.ErrNamespaceAlreadyExists):
		return fault.AlreadyExists
	case errors.Is(err, table.ErrCommitFailed), errors.Is(err, rest.ErrCommitFailed):
		return fault.Conflict
	case errors.Is(err, rest.ErrForbidden):
		return fault.Forbidden
	case code != fault.Internal && code != fault.Cancelled && code != fault.Timeout:
		return code
	}
	return fault.Unavailable
}

// Load returns a table's current version: known itself, if that is still it.
func (c *Catalog) Load(ctx context.Context, id []string, known *Version) (*Version, error) {
	return call(ctx, c, func(ctx context.Context, d driver) (*Version, error) { return d.load(ctx, id, known) })
}

// LostMetadata returns the location of a table's metadata file if that is gone or
// damaged, and otherwise "". Only a SQL catalog can tell that from an outage.
func (c *Catalog) LostMetadata(ctx context.Context, id []string) string {
	location, _ := call(ctx, c, func(ctx context.Context, d driver) (string, error) {
		pointers, ok := d.(*sqlDriver)
		if !ok {
			return "", nil
		}
		location, err := pointers.pointer(ctx, id)
		if err == nil {
			_, err = d.load(ctx, id, nil)
		}
		if fault.Is(err, fault.Corrupt) {
			return location, nil
		}
		return "", err
	})
	return location
}

// Unchanged reports whether known is current, where that can be told without
// the network. False means that the caller must Load.
func (c *Catalog) Unchanged(id []string, known *Version) bool {
	d := c.driver.Load()
	if d == nil {
		return false
	}
	local, ok := (*d).(*sqlDriver)
	if !ok || !local.inProcess {
		return false
	}
	// A context that can end would cost the driver a goroutine for each check.
	location, err := local.pointer(context.Background(), id)
	return err == nil && location == known.Location
}

// Stage returns the first version of a new table, which its first Commit makes visible.
func (c *Catalog) Stage(ctx context.Context, id []string, def Definition) (*Version, error) {
	return call(ctx, c, func(ctx context.Context, d driver) (*Version, error) { return d.stage(ctx, id, def) })
}

// Commit applies a change to base. It fails with fault.Conflict, having changed
// nothing, if another commit came first. After fault.Unavailable or a
// cancellation, the outcome is not known, unless the error is ErrNotApplied.
func (c *Catalog) Commit(ctx context.Context, id []string, base *Version, change Change) (*Version, error) {
	return call(ctx, c, func(ctx context.Context, d driver) (*Version, error) { return d.commit(ctx, id, base, change) })
}

// Drop removes a table from the catalog.
func (c *Catalog) Drop(ctx context.Context, id []string) error {
	_, err := call(ctx, c, func(ctx context.Context, d driver) (any, error) { return nil, d.library().DropTable(ctx, id) })
	return err
}

// CreateNamespace adds a namespace.
func (c *Catalog) CreateNamespace(ctx context.Context, namespace []string) error {
	_, err := call(ctx, c, func(ctx context.Context, d driver) (any, error) {
		return nil, d.library().CreateNamespace(ctx, namespace, nil)
	})
	return err
}

// Namespaces returns the names of the namespaces directly under parent.
func (c *Catalog) Namespaces(ctx context.Context, parent []string) ([]string, error) {
	if len(parent) > 0 && (c.config.Type == "glue" || c.config.Type == "hive") {
		return nil, nil
	}
	return call(ctx, c, func(ctx context.Context, d driver) ([]string, error) {
		all, err := d.library().ListNamespaces(ctx, parent)
		return childrenOf(parent, all), err
	})
}

// Tables returns the names of a namespace's tables.
func (c *Catalog) Tables(ctx context.Context, namespace []string) ([]string, error) {
	return call(ctx, c, func(ctx context.Context, d driver) (names []string, _ error) {
		for id, err := range d.library().ListTables(ctx, namespace) {
			if err != nil {
				return nil, err
			}
			names = append(names, id[len(id)-1])
		}
		return names, nil
	})
}

// Type returns the kind of catalog, as its configuration names it.
func (c *Catalog) Type() string { return c.config.Type }

// Store reaches files with the catalog's own credentials, and none that it vends for a table.
func (c *Catalog) Store() *blob.Store { return c.store }
