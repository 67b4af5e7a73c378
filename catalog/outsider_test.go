package catalog_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/iceberg-go"
	icesql "github.com/apache/iceberg-go/catalog/sql"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
)

// outsider is another program on the embedded catalog: plain iceberg-go.
type outsider struct {
	*world
	db      *sql.DB
	catalog *icesql.Catalog
}

func (w *world) outsider() *outsider {
	db := must(sql.Open("sqlite", filepath.Join(w.config.DataDir, "catalog.db")+"?_pragma=busy_timeout(10000)&_txlock=immediate"))
	w.Cleanup(func() { require.NoError(w, db.Close()) })
	properties := iceberg.Properties{"warehouse": "file://" + filepath.Join(w.config.DataDir, "warehouse")}
	return &outsider{w, db, must(icesql.NewCatalog(catalog.Embedded, db, icesql.SQLite, properties))}
}

func (o *outsider) load(name string) *table.Table {
	return must(o.catalog.LoadTable(o.Context(), strings.Split(name, ".")))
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

// point makes a name lead to a metadata file.
func (o *outsider) point(name, metadata string) {
	namespace, table, _ := strings.Cut(name, ".")
	must(o.db.Exec("INSERT OR REPLACE INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location) VALUES (?, ?, ?, ?)",
		catalog.Embedded, namespace, table, metadata))
}

// change commits what apply does to a transaction.
func (o *outsider) change(name string, apply func(*table.Transaction) error) {
	o.Helper()
	txn := o.load(name).NewTransaction()
	require.NoError(o, apply(txn))
	_, err := txn.Commit(o.Context())
	require.NoError(o, err)
}

func (o *outsider) alter(name string, apply func(*table.UpdateSchema)) {
	o.Helper()
	o.change(name, func(txn *table.Transaction) error {
		update := txn.UpdateSchema(true, true)
		apply(update)
		return update.Commit()
	})
}

// foreignFile describes a file for the outsider to write.
type foreignFile struct {
	query string
	// fieldIDs is DuckDB's FIELD_IDS option. Without it the file has none.
	fieldIDs  string
	content   iceberg.ManifestEntryContent
	keys      []int
	spec      int
	partition map[int]any
	// bounds are the least and greatest value of integer columns that have no NULL.
	bounds map[int][2]int64
}

func (o *outsider) file(name string, f foreignFile) iceberg.DataFile {
	o.Helper()
	t := o.load(name)
	path := filepath.Join(strings.TrimPrefix(t.Location(), "file://"), uuid.NewString()+".parquet")
	options := "ROW_GROUP_SIZE 2048"
	if f.fieldIDs != "" {
		options += ", FIELD_IDS " + f.fieldIDs
	}
	require.NoError(o, o.engine.Exec(o.Context(), fmt.Sprintf("COPY (%s) TO '%s' (%s)", f.query, path, options)))
	rows := must(strconv.ParseInt(o.sql("SELECT count(*) FROM (" + f.query + ")")[0], 10, 64))
	builder := must(iceberg.NewDataFileBuilder(*t.Metadata().PartitionSpecByID(f.spec), f.content, "file://"+path,
		iceberg.ParquetFile, f.partition, nil, nil, rows, must(os.Stat(path)).Size()))
	if f.keys != nil {
		builder.EqualityFieldIDs(f.keys)
	}
	lower, upper, nulls := map[int][]byte{}, map[int][]byte{}, map[int]int64{}
	for id, bounds := range f.bounds {
		lower[id], upper[id] = must(iceberg.Int64Literal(bounds[0]).MarshalBinary()), must(iceberg.Int64Literal(bounds[1]).MarshalBinary())
		nulls[id] = 0
	}
	return builder.LowerBoundValues(lower).UpperBoundValues(upper).NullValueCounts(nulls).Build()
}

// add commits data files and delete files as one snapshot.
func (o *outsider) add(name string, files ...foreignFile) {
	o.Helper()
	o.change(name, func(txn *table.Transaction) error {
		delta := txn.NewRowDelta(nil)
		for _, f := range files {
			if f.content == iceberg.EntryContentData {
				delta.AddRows(o.file(name, f))
			} else {
				delta.AddDeletes(o.file(name, f))
			}
		}
		return delta.Commit(o.Context())
	})
}

// equality is a file of equality deletes on some fields.
func equality(query, fieldIDs string, keys ...int) foreignFile {
	return foreignFile{query: query, fieldIDs: fieldIDs, content: iceberg.EntryContentEqDeletes, keys: keys}
}

// patch edits the current metadata file's JSON, and commits the result.
func (o *outsider) patch(name string, edit func(metadata map[string]any)) {
	path := strings.TrimPrefix(o.table(name).MetadataLocation(), "file://")
	decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(path))))
	decoder.UseNumber()
	var metadata map[string]any
	require.NoError(o, decoder.Decode(&metadata))
	edit(metadata)
	path = filepath.Join(filepath.Dir(path), "00900-"+uuid.NewString()+".metadata.json")
	require.NoError(o, os.WriteFile(path, must(json.Marshal(metadata)), 0o644))
	o.point(name, "file://"+path)
}
