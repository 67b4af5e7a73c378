package catalog_test

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog/catalogtest"
)

// outsider is a catalogtest.Outsider whose errors fail the test.
type outsider struct {
	*world
	*catalogtest.Outsider
}

func (w *world) outsider() *outsider {
	other := must(catalogtest.OpenOutsider(w.config.DataDir, w.engine))
	w.Cleanup(func() { require.NoError(w, other.Close()) })
	return &outsider{w, other}
}

func (o *outsider) load(name string) *table.Table { return must(o.Load(o.Context(), name)) }

func (o *outsider) count(name string) int {
	rows := must(o.load(name).Scan().ToArrowTable(o.Context()))
	defer rows.Release()
	return int(rows.NumRows())
}

// firstRow returns the primitive values in a file's first row, by field id.
func (o *outsider) firstRow(t *table.Table, task table.FileScanTask) map[int]iceberg.Optional[iceberg.Literal] {
	_, batches, err := t.Scan().ReadTasks(o.Context(), []table.FileScanTask{task})
	require.NoError(o, err)
	row := map[int]iceberg.Optional[iceberg.Literal]{}
	for batch, err := range batches {
		require.NoError(o, err)
		for i, column := range batch.Columns() {
			if column.IsValid(0) {
				row[t.Schema().Field(i).ID] = iceberg.Optional[iceberg.Literal]{Val: firstValue(column), Valid: true}
			}
		}
	}
	return row
}

func firstValue(column arrow.Array) iceberg.Literal {
	switch c := column.(type) {
	case *array.Boolean:
		return iceberg.NewLiteral(c.Value(0))
	case *array.Int32:
		return iceberg.NewLiteral(c.Value(0))
	case *array.Int64:
		return iceberg.NewLiteral(c.Value(0))
	case *array.Float32:
		return iceberg.NewLiteral(c.Value(0))
	case *array.Float64:
		return iceberg.NewLiteral(c.Value(0))
	case *array.String:
		return iceberg.NewLiteral(c.Value(0))
	case *array.Binary:
		return iceberg.NewLiteral(c.Value(0))
	case *array.Date32:
		return iceberg.DateLiteral(c.Value(0))
	case *array.Time64:
		return iceberg.TimeLiteral(c.Value(0))
	case *array.Timestamp:
		return iceberg.TimestampLiteral(c.Value(0))
	case *array.Decimal128:
		return iceberg.DecimalLiteral{Val: c.Value(0), Scale: int(c.DataType().(*arrow.Decimal128Type).Scale)}
	case *extensions.UUIDArray:
		return iceberg.NewLiteral(c.Value(0))
	}
	return nil
}

func (o *outsider) point(name, metadata string) {
	require.NoError(o, o.Point(o.Context(), name, metadata))
}

func (o *outsider) change(name string, apply func(*table.Transaction) error) {
	require.NoError(o, o.Change(o.Context(), name, apply))
}

func (o *outsider) alter(name string, apply func(*table.UpdateSchema)) {
	require.NoError(o, o.Alter(o.Context(), name, apply))
}

func (o *outsider) add(name string, files ...catalogtest.File) {
	require.NoError(o, o.Add(o.Context(), name, files...))
}

func (o *outsider) patch(name string, edit func(metadata map[string]any)) {
	require.NoError(o, o.Patch(o.Context(), name, o.table(name).MetadataLocation(), edit))
}
