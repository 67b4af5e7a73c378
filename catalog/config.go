package catalog

import (
	"time"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/internal/units"
)

const (
	// Embedded is the name of the catalog that lives in the data directory.
	Embedded = "iceblink"
	// DefaultReflectionNamespace holds reflections unless the config names another.
	DefaultReflectionNamespace = "iceblink_reflections"

	defaultTimeout = 15 * time.Second
)

// Config says where tables are. Only DataDir is required.
type Config struct {
	// DataDir holds the embedded catalog, its warehouse and the file cache.
	DataDir string `koanf:"-"`
	// Shared leaves the embedded catalog out, since the other servers could not see it.
	Shared bool `koanf:"-"`
	// Catalogs are served beside the embedded one. Names without a catalog are
	// looked up in the first, or in the embedded one if there are none.
	Catalogs []Connection `koanf:"catalogs"`
	// Relocate has rules of the form OLD=NEW: locations under OLD are found under NEW.
	Relocate []string    `koanf:"relocate"`
	Cache    CacheConfig `koanf:"file_cache"`
	// Reflections says where storage tables go.
	Reflections Placement `koanf:"reflection_storage"`
}

// Connection describes a catalog. In its strings, ${NAME} is an environment variable.
type Connection struct {
	Name string `koanf:"name"`
	// Type is rest, sql, glue, hive or hadoop.
	Type      string `koanf:"type"`
	URI       string `koanf:"uri"`
	Warehouse string `koanf:"warehouse"`
	// Writable allows writes outside the namespace of reflections.
	Writable bool `koanf:"writable"`
	// Timeout bounds a catalog call, and a stall of the object store.
	Timeout time.Duration `koanf:"timeout"`
	// Properties are Iceberg's own, such as credential and s3.endpoint.
	Properties map[string]string `koanf:"properties"`
}

// CacheConfig bounds the caches.
type CacheConfig struct {
	// Dir defaults to the data directory's "cache".
	Dir string `koanf:"dir"`
	// MaxSize bounds the disk that remote Parquet takes.
	MaxSize units.Size `koanf:"max_size"`
	// MetadataSize bounds the memory for manifests, footers and delete positions.
	MetadataSize units.Size `koanf:"metadata_size"`
}

// Placement is a place for storage tables.
type Placement struct {
	// Catalog defaults to that of each reflection's source.
	Catalog   string `koanf:"catalog"`
	Namespace string `koanf:"namespace"`
}

// ExpandVariables replaces each ${NAME} in a setting with that environment variable.
func ExpandVariables(setting string) (string, error) { return backend.Expand(setting) }
