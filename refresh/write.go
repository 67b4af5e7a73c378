package refresh

import (
	"context"
	"fmt"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/layout"
)

// keptSnapshots bounds a storage table's history, and so the cost of its commits.
const keptSnapshots = 10

// arrangement describes how the options lay files out.
func (j *job) arrangement() string {
	return fmt.Sprint(j.reflection.Options.PartitionBy, planner.SortOrder(j.reflection, j.bound))
}

// beginReplace starts a commit that gives the storage table all new rows.
func (j *job) beginReplace() (*catalog.Txn, error) {
	if j.version != nil && j.version.Arrangement == j.arrangement() && j.version.Stores(j.bound.Shape) {
		txn := j.storage.Begin()
		txn.RemoveAll()
		return txn, nil
	}
	begin := j.Lake.CreateTable
	if j.storage != nil {
		begin = j.Lake.ReplaceTable
	}
	return begin(j.ctx, j.reflection.StorageTable(), j.bound.Shape.StoredFields(), j.reflection.Options.PartitionBy, map[string]string{
		reflections.InstallationProperty: j.Registry.Installation(), reflections.ReflectionProperty: j.reflection.ID,
	})
}

// write adds rows of the shape's fields to a commit, and returns how many.
func (j *job) write(txn *catalog.Txn, rows plan.Relation) (int64, error) {
	options := duckdb.WriteOptions{SortBy: planner.SortOrder(j.reflection, j.bound)}
	if options.SortBy != nil && !j.bound.Shape.Grouped {
		options.RowGroupRows = planner.LookupRowGroup
	}
	var written duckdb.Written
	err := j.Step(func() error {
		query, err := j.SQL(layout.Convert(rows, j.bound.Shape.StoredFields()))
		if err == nil {
			written, err = j.Engine.WriteRows(j.ctx, txn, query, options)
		}
		return err
	})
	j.record.RowsWritten += written.Rows
	j.record.BytesWritten += written.Bytes
	return written.Rows, err
}

// commit makes a transaction the reflection's new version.
func (j *job) commit(txn *catalog.Txn, watermark reflections.Watermark, contents reflections.Contents) error {
	contents.Identity, contents.Arrangement, contents.Parent = j.bound.Identity, j.arrangement(), 0
	if j.storage != nil {
		contents.Parent = j.storage.Current().ID
	}
	summary, err := reflections.Summary(watermark, contents)
	if err != nil {
		return err
	}
	if err := j.ctx.Err(); err != nil {
		return err
	}
	txn.Exclusive()
	txn.KeepSnapshots(keptSnapshots)
	// Once begun, a commit runs to its end, so that its outcome is known.
	table, err := txn.Commit(context.WithoutCancel(j.ctx), summary)
	if err != nil {
		return err
	}
	j.storage = table
	if j.version, err = reflections.ReadVersion(table); err != nil || !j.registered {
		return err
	}
	return j.Registry.Publish(j.reflection, j.version)
}
