package catalog_test

import (
	"database/sql"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/iceberg-go"
	icesql "github.com/apache/iceberg-go/catalog/sql"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
)

// outsider is another program on the embedded catalog: plain iceberg-go.
type outsider struct {
	*world
	db  *sql.DB
	sql *icesql.Catalog
}

func (w *world) outsider() *outsider {
	db := must(sql.Open("sqlite", filepath.Join(w.config.DataDir, "catalog.db")+"?_pragma=busy_timeout(10000)&_txlock=immediate"))
	w.Cleanup(func() { require.NoError(w, db.Close()) })
	properties := iceberg.Properties{"warehouse": "file://" + filepath.Join(w.config.DataDir, "warehouse")}
	return &outsider{w, db, must(icesql.NewCatalog(catalog.Embedded, db, icesql.SQLite, properties))}
}

func (o *outsider) load(name string) *table.Table {
	return must(o.sql.LoadTable(o.Context(), strings.Split(name, ".")))
}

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
