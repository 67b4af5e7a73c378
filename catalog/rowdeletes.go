package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/internal/fault"
)

// pendingDeletes is the one file of position deletes that a data file has after
// the commit. It holds the earlier deletes too, so such files do not add up.
type pendingDeletes struct {
	task
	rows    *roaring.Bitmap
	newRows int64
	written iceberg.DataFile
}

// AddDeletes deletes rows, given by data file and position, of the snapshot that
// the transaction began on. It counts those that were not deleted already.
func (x *Txn) AddDeletes(ctx context.Context, rows map[string]*roaring.Bitmap) (Written, error) {
	if err := x.Err(); err != nil {
		return Written{}, err
	}
	x.exclusive = true
	pending, err := x.writeDeletes(ctx, rows)
	if err != nil {
		return Written{}, x.base.fail(err)
	}
	var total Written
	for _, p := range pending {
		x.deletes[p.data.location] = p
		total.Rows += p.newRows
		total.Bytes += valueOr(p.written.ContentSizeInBytes(), p.written.FileSizeBytes())
	}
	return total, nil
}

func (x *Txn) writeDeletes(ctx context.Context, rows map[string]*roaring.Bitmap) ([]pendingDeletes, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	if x.base.FormatVersion() < 2 {
		return nil, fault.Errorf(fault.Unsupported, "format version 1 has no row-level deletes: upgrade the table to version 2")
	}
	current, err := x.base.Current().Files(ctx)
	if err != nil {
		return nil, err
	}
	tasks := current.where(func(t task) bool { return rows[t.data.location] != nil }).tasks
	if len(groupBy(tasks, func(t task) string { return t.data.location })) != len(tasks) {
		return nil, fault.Errorf(fault.Unsupported, "a data file is in the table twice, so its rows cannot be deleted by position")
	}
	if len(tasks) != len(rows) {
		return nil, fmt.Errorf("delete rows: not all of %v are data files of the current snapshot", slices.Sorted(maps.Keys(rows)))
	}
	pending, err := gather(ctx, tasks, func(ctx context.Context, t task) (pendingDeletes, error) {
		return x.mergeDeletes(ctx, t, rows[t.data.location])
	})
	if err != nil {
		return nil, err
	}
	pending = slices.DeleteFunc(pending, func(p pendingDeletes) bool { return p.newRows == 0 })
	if x.base.FormatVersion() >= 3 {
		return pending, x.writeVectors(ctx, pending)
	}
	return gather(ctx, pending, x.writePositions)
}

func (x *Txn) mergeDeletes(ctx context.Context, t task, more *roaring.Bitmap) (pendingDeletes, error) {
	if !more.IsEmpty() && int64(more.Maximum()) >= t.data.rows {
		return pendingDeletes{}, fmt.Errorf("delete rows: %s has no row %d", t.data.location, more.Maximum())
	}
	if x.base.specs()[t.data.spec] == nil {
		return pendingDeletes{}, fault.Errorf(fault.Corrupt, "%s has the unknown partition spec %d", t.data.location, t.data.spec)
	}
	before, err := x.base.deletedRows(ctx, t.data, t.minus)
	if err != nil {
		return pendingDeletes{}, err
	}
	if earlier, ok := x.deletes[t.data.location]; ok {
		before = earlier.rows
	}
	after := roaring.Or(before, more)
	return pendingDeletes{task: t, rows: after, newRows: int64(after.GetCardinality() - before.GetCardinality())}, nil
}

func (x *Txn) writePositions(ctx context.Context, p pendingDeletes) (pendingDeletes, error) {
	target := p.data.location
	rows := appendRows(nil, 0, p.rows)
	data, err := encodeRows(target, rows)
	if err != nil {
		return p, err
	}
	location := x.sealedLocation(backend.DataFolder(x.base.meta), "%s-%d-deletes.parquet", data)
	builder, err := iceberg.NewDataFileBuilder(x.base.specs()[p.data.spec].spec, iceberg.EntryContentPosDeletes,
		location, iceberg.ParquetFile, p.data.partition, nil, nil, int64(len(rows)), int64(len(data)))
	if err != nil {
		return p, err
	}
	// Equal bounds are how readers of format v2 learn which data file this is for.
	bounds := map[int][]byte{deletedPathID: []byte(target)}
	p.written = builder.LowerBoundValues(bounds).UpperBoundValues(bounds).ReferencedDataFile(target).Build()
	x.base.caches().memory.Set(cacheKey{cachedPositions, location, 0}, positions{target: p.rows})
	return p, x.base.store.Write(ctx, location, data)
}

func (x *Txn) writeVectors(ctx context.Context, pending []pendingDeletes) error {
	if len(pending) == 0 {
		return nil
	}
	writer := dv.NewDVWriter(x.base.store.IO(ctx), func(id int32) *iceberg.PartitionSpec { return &x.base.specs()[id].spec })
	for _, p := range pending {
		if err := writer.Add(p.data.location, appendRows(nil, 0, p.rows), p.data.spec, p.data.partition); err != nil {
			return fmt.Errorf("write deletion vectors: %w", err)
		}
	}
	vectors, err := writer.Flush(ctx, x.newLocation(backend.DataFolder(x.base.meta), "%s-%d.puffin"))
	if err != nil {
		return fmt.Errorf("write deletion vectors: %w", err)
	}
	for i, vector := range vectors { // In the order of adding.
		pending[i].written = vector
	}
	return nil
}
