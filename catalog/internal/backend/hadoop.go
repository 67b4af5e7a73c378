package backend

import (
	"context"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	icecat "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/hadoop"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/google/uuid"

	"github.com/iceblink/iceblink/catalog/internal/blob"
	"github.com/iceblink/iceblink/internal/fault"
)

const unsafeCommitsKey = "allow-unsafe-commits"

// hadoopDriver is a catalog that is only folders: a table's newest metadata file is its pointer.
type hadoopDriver struct {
	libraryDriver
	warehouse string
	// mayCommit is false on an object store, where commits can overwrite each other, unless the user accepts that.
	mayCommit bool
}

func connectHadoop(_ context.Context, c *Catalog) (driver, error) {
	warehouse, local := c.LocalWarehouse()
	if !local {
		warehouse = strings.TrimSuffix(c.config.Relocations.Apply(c.config.Warehouse), "/")
	}
	// iceberg-go wants this even to read.
	shared, err := hadoop.NewCatalog(c.config.Name, warehouse, overlay(c.config.Properties, map[string]string{unsafeCommitsKey: "true"}))
	mayCommit := local || iceberg.Properties(c.config.Properties).GetBool(unsafeCommitsKey, false)
	return &hadoopDriver{libraryDriver{c, shared}, warehouse, mayCommit}, err
}

func (d *hadoopDriver) folder(id []string) string { return d.warehouse + "/" + strings.Join(id, "/") }

func (d *hadoopDriver) checkCommits() error {
	if d.mayCommit {
		return nil
	}
	return fault.Errorf(fault.Forbidden, "on an object store, a Hadoop catalog can lose concurrent commits: "+
		"set reflection_storage.catalog to another, or the property %s", unsafeCommitsKey)
}

func (d *hadoopDriver) stage(_ context.Context, id []string, def Definition) (*Version, error) {
	if err := d.checkCommits(); err != nil {
		return nil, err
	}
	return d.stageAt(d.folder(id), uuid.New(), def)
}

func (d *hadoopDriver) commit(ctx context.Context, id []string, base *Version, change Change) (*Version, error) {
	if err := d.checkCommits(); err != nil {
		return nil, err
	}
	return d.libraryDriver.commit(ctx, id, base, change)
}

func (d *hadoopDriver) library() icecat.Catalog { return gentleDrop{d.shared, d} }

// gentleDrop drops a table without deleting its data from under running queries.
type gentleDrop struct {
	icecat.Catalog
	driver *hadoopDriver
}

func (g gentleDrop) DropTable(ctx context.Context, id []string) error {
	current, err := g.driver.load(ctx, id, nil)
	if err != nil {
		return err
	}
	objects, err := current.Store.List(ctx, g.driver.folder(id)+"/metadata")
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(o blob.Object) bool {
		return o.Location == current.Location || !strings.Contains(o.Location, ".metadata.json") && !strings.HasSuffix(o.Location, "/version-hint.text")
	})
	// The newest goes last, so that no older version is ever the current one.
	for _, o := range append(objects, blob.Object{Location: current.Location}) {
		if err := current.Store.Remove(ctx, o.Location); err != nil {
			return err
		}
	}
	return nil
}

// iceberg-go publishes a local metadata file without flushing it, and takes its
// file system only from this registry.
func init() {
	for _, scheme := range []string{"", "file"} {
		iceio.Unregister(scheme)
		iceio.Register(scheme, func(context.Context, *url.URL, map[string]string) (iceio.IO, error) { return flushingFS{}, nil })
	}
}

type flushingFS struct{ iceio.LocalFS }

func (f flushingFS) Create(name string) (iceio.FileWriter, error) {
	created, err := f.LocalFS.Create(name)
	if file, ok := created.(*os.File); ok && err == nil {
		return flushingFile{file}, nil
	}
	return created, err
}

type flushingFile struct{ *os.File }

func (f flushingFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }
