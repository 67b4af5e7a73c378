package backend

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	icecat "github.com/apache/iceberg-go/catalog"
	_ "github.com/apache/iceberg-go/catalog/glue" // Registers the type.
	_ "github.com/apache/iceberg-go/catalog/hive" // Registers the type.
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/iceblink/iceblink/internal/fault"
)

// libraryDriver is a catalog that iceberg-go drives whole: Glue or Hive.
type libraryDriver struct {
	catalog *Catalog
	shared  icecat.Catalog
}

func connectLibrary(ctx context.Context, c *Catalog) (driver, error) {
	properties := overlay(map[string]string{"uri": c.config.URI, "warehouse": c.config.Warehouse}, c.config.Properties, map[string]string{"type": c.config.Type})
	shared, err := icecat.Load(context.WithoutCancel(ctx), c.config.Name, properties)
	return &libraryDriver{c, shared}, err
}

func (d *libraryDriver) library() icecat.Catalog { return d.shared }

func (d *libraryDriver) close() error {
	if closer, ok := d.shared.(icecat.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (d *libraryDriver) load(ctx context.Context, id []string, known *Version) (*Version, error) {
	loaded, err := d.shared.LoadTable(ctx, id)
	if err != nil {
		return nil, err
	}
	// A Hadoop table that is dropped and made again reuses its metadata files' names.
	if known != nil && known.Location == loaded.MetadataLocation() && known.Metadata.TableUUID() == loaded.Metadata().TableUUID() {
		return known, nil
	}
	return &Version{Location: loaded.MetadataLocation(), Metadata: loaded.Metadata(), Store: d.catalog.store}, nil
}

func (d *libraryDriver) stage(ctx context.Context, id []string, def Definition) (*Version, error) {
	tableUUID := uuid.New()
	location, err := d.catalog.newLocation(ctx, d.shared, id, tableUUID)
	if err != nil {
		return nil, err
	}
	return d.stageAt(location, tableUUID, def)
}

func (d *libraryDriver) stageAt(location string, tableUUID uuid.UUID, def Definition) (*Version, error) {
	wanted, err := def.metadata(location, tableUUID)
	if err != nil {
		return nil, err
	}
	// iceberg-go creates a table by updating an empty one, which shifts the ids
	// of the schema and the spec. The first manifests must carry those ids.
	empty, err := table.NewMetadata(iceberg.NewSchema(0), nil, table.UnsortedSortOrder, "", nil)
	if err != nil {
		return nil, err
	}
	metadata, err := table.UpdateTableMetadata(empty, creation(wanted, Change{}).Updates, "")
	return &Version{Metadata: metadata, Store: d.catalog.store, Staged: true}, err
}

func (d *libraryDriver) commit(ctx context.Context, id []string, base *Version, change Change) (*Version, error) {
	next, err := commitThrough(ctx, d.shared, id, base, change)
	if err == nil {
		return next, base.Store.Sync(next.Location)
	}
	// These catalogs report a requirement that fails as a plain error.
	if current, loadErr := d.load(ctx, id, nil); loadErr == nil {
		unmet := func(r table.Requirement) bool { return r.Validate(current.Metadata) != nil }
		if slices.ContainsFunc(change.Requirements, unmet) {
			return nil, table.ErrCommitFailed
		}
	}
	return nil, err
}

func commitThrough(ctx context.Context, through icecat.Catalog, id []string, base *Version, change Change) (*Version, error) {
	if base.Staged {
		change = creation(base.Metadata, change)
	}
	metadata, location, err := through.CommitTable(ctx, id, change.Requirements, change.Updates)
	return &Version{Location: location, Metadata: metadata, Store: base.Store, lease: base.lease}, err
}

// creation returns the change that creates a staged table and then applies first.
func creation(staged table.Metadata, first Change) Change {
	spec, order := staged.PartitionSpec(), staged.SortOrder()
	return Change{
		Requirements: []table.Requirement{table.AssertCreate()},
		Updates: append([]table.Update{
			table.NewAssignUUIDUpdate(staged.TableUUID()),
			table.NewUpgradeFormatVersionUpdate(staged.Version()),
			table.NewAddSchemaUpdate(staged.CurrentSchema()),
			table.NewSetCurrentSchemaUpdate(-1),
			table.NewAddPartitionSpecUpdate(&spec, true),
			table.NewSetDefaultSpecUpdate(-1),
			table.NewAddSortOrderUpdate(&order),
			table.NewSetDefaultSortOrderUpdate(-1),
			table.NewSetLocationUpdate(staged.Location()),
			table.NewSetPropertiesUpdate(staged.Properties()),
		}, first.Updates...),
	}
}

func (def Definition) metadata(location string, tableUUID uuid.UUID) (table.Metadata, error) {
	metadata, err := table.NewMetadataWithUUID(def.Schema, &def.Spec, table.UnsortedSortOrder, location, def.Properties, tableUUID)
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "define the table: %w", err)
	}
	return metadata, nil
}

var unsafeInPath = regexp.MustCompile(`[^\w.-]`)

// newLocation chooses the folder of a new table. It is the table's alone, so
// that one made under the name of a dropped table shares nothing with it.
func (c *Catalog) newLocation(ctx context.Context, through icecat.Catalog, id []string, tableUUID uuid.UUID) (string, error) {
	namespace, name := id[:len(id)-1], id[len(id)-1]
	properties, err := through.LoadNamespaceProperties(ctx, namespace)
	if err != nil {
		return "", err
	}
	safe := func(name string) string { return unsafeInPath.ReplaceAllString(name[:min(len(name), 100)], "_") }
	folder := strings.TrimSuffix(properties["location"], "/")
	if folder == "" {
		if c.config.Warehouse == "" {
			return "", fault.Errorf(fault.InvalidInput, "set the catalog's warehouse, so that new tables have a place")
		}
		folder = strings.TrimSuffix(c.config.Warehouse, "/") + "/" + safe(strings.Join(namespace, "."))
	}
	return folder + "/" + safe(name) + FolderSuffix(tableUUID), nil
}

// FolderSuffix ends the name of a folder that was made for one table alone.
func FolderSuffix(tableUUID uuid.UUID) string {
	return "-" + strings.ReplaceAll(tableUUID.String(), "-", "")[:12]
}

// MetadataFolder returns where a table's new metadata files go.
func MetadataFolder(metadata table.Metadata) string {
	return folderOf(metadata, table.WriteMetadataPathKey, "/metadata")
}

// DataFolder returns where a table's new data and delete files go.
func DataFolder(metadata table.Metadata) string {
	return folderOf(metadata, table.WriteDataPathKey, "/data")
}

func folderOf(metadata table.Metadata, property, usual string) string {
	return strings.TrimSuffix(metadata.Properties().Get(property, strings.TrimSuffix(metadata.Location(), "/")+usual), "/")
}

// isLocation tells a REST warehouse that is a place from one that is a name.
func isLocation(warehouse string) bool {
	return strings.HasPrefix(warehouse, "/") || strings.Contains(warehouse, ":/")
}

// childrenOf returns the names directly under parent. Some catalogs list every
// descendant, and some ignore the parent.
func childrenOf(parent []string, all [][]string) []string {
	var names []string
	for _, namespace := range all {
		if len(namespace) > len(parent) && slices.Equal(namespace[:len(parent)], parent) {
			names = append(names, namespace[len(parent)])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
