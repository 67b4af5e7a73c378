package planner

import (
	"context"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
)

// smallFileBytes is the size below which a file's footer is quick to read again.
const smallFileBytes = 1 << 20

// footers decides whether a query goes through DuckDB's cache of Parquet footers.
// That cache never forgets a deleted file, and counts a fraction of what it
// holds. So it is kept for large files, and from the small ones that a stream of
// commits leaves and compaction soon removes.
type footers struct{ large, shortLived bool }

func (f *footers) note(files *catalog.FileSet) {
	small := files.Smaller(smallFileBytes).Len()
	f.large, f.shortLived = f.large || small < files.Len(), f.shortLived || small > 1 || files.HasDeletes()
}

func (f footers) context(ctx context.Context) context.Context {
	if f.large && !f.shortLived {
		return ctx
	}
	return duckdb.ReadingOnce(ctx)
}
