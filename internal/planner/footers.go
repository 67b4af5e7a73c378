package planner

import "github.com/iceblink/iceblink/catalog"

// smallFileBytes is the size below which a file's footer is quick to read again.
const smallFileBytes = 1 << 20

// footers decides whether a query's files deserve a place in the engine's cache of
// Parquet footers, which they would never leave. Large ones do, unlike the small
// ones that a stream of commits leaves and compaction soon removes.
type footers struct{ large, shortLived bool }

func (f *footers) note(files *catalog.FileSet) {
	small := files.Smaller(smallFileBytes).Len()
	f.large, f.shortLived = f.large || small < files.Len(), f.shortLived || small > 1 || files.HasDeletes()
}

func (f *footers) worthKeeping() bool { return f.large && !f.shortLived }
