package flight_test

import (
	"encoding/json"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tableSchema returns the columns that GetTables gives for the first table that matches.
func (w *world) tableSchema(options *flightsql.GetTablesOpts) *arrow.Schema {
	options.IncludeSchema = true
	var row [5]json.RawMessage
	var encoded []byte
	require.NoError(w.t, json.Unmarshal([]byte(w.must(w.GetTables(w.ctx, options)).rows[0]), &row))
	require.NoError(w.t, json.Unmarshal(row[4], &encoded))
	schema, err := arrowflight.DeserializeSchema(encoded, memory.DefaultAllocator)
	require.NoError(w.t, err)
	return schema
}

// sqlInfo returns the values that GetSqlInfo gives, each as a list of one.
func (w *world) sqlInfo(ids ...flightsql.SqlInfo) map[flightsql.SqlInfo]string {
	info, err := w.GetSqlInfo(w.ctx, ids)
	require.NoError(w.t, err)
	reader, err := w.DoGet(w.ctx, info.GetEndpoint()[0].GetTicket())
	require.NoError(w.t, err)
	defer reader.Release()
	all := map[flightsql.SqlInfo]string{}
	for reader.Next() {
		values := reader.RecordBatch().Column(1).(*array.DenseUnion)
		for i, id := range reader.RecordBatch().Column(0).(*array.Uint32).Values() {
			all[flightsql.SqlInfo(id)] = values.Field(values.ChildID(i)).ValueStr(int(values.ValueOffset(i)))
		}
	}
	require.NoError(w.t, reader.Err())
	return all
}

func TestMetadata(t *testing.T) {
	w := start(t)
	w.setUp("CREATE SCHEMA hr", "CREATE TABLE hr.a_b AS SELECT 1 AS n", `CREATE TABLE hr."a+b" AS SELECT 1 AS n`,
		"CREATE TABLE hr.gone AS SELECT 1 AS n", "CREATE VIEW hr.broken AS FROM hr.gone", "DROP TABLE hr.gone")
	tables := func(options *flightsql.GetTablesOpts) string { return w.must(w.GetTables(w.ctx, options)).String() }

	assert.Equal(t, `["iceblink"]`, w.must(w.GetCatalogs(w.ctx)).String())
	assert.Equal(t, `["iceblink","hr"] ["iceblink","shop"]`, w.must(w.GetDBSchemas(w.ctx, &flightsql.GetDBSchemasOpts{})).String())
	assert.Equal(t, `["iceblink","shop"]`, w.must(w.GetDBSchemas(w.ctx, &flightsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("S%")})).String())
	assert.Equal(t, `["TABLE"] ["VIEW"]`, w.must(w.GetTableTypes(w.ctx)).String())
	assert.Equal(t, `["iceblink","hr","a+b","TABLE"] ["iceblink","hr","a_b","TABLE"]`, tables(&flightsql.GetTablesOpts{TableNameFilterPattern: new("a_b")}))
	assert.Equal(t, `["iceblink","hr","a_b","TABLE"]`, tables(&flightsql.GetTablesOpts{TableNameFilterPattern: new(`a\_b`)}))
	assert.Equal(t, `["iceblink","hr","a+b","TABLE"]`, tables(&flightsql.GetTablesOpts{TableNameFilterPattern: new(`a+b`)}))
	assert.Equal(t, `["iceblink","hr","broken","VIEW"] ["iceblink","shop","east","VIEW"]`, tables(&flightsql.GetTablesOpts{TableTypes: []string{"VIEW"}}))
	assert.Empty(t, tables(&flightsql.GetTablesOpts{Catalog: new("")}))

	assert.True(t, w.tableSchema(&flightsql.GetTablesOpts{TableNameFilterPattern: new("orders")}).Equal(w.query("FROM shop.orders LIMIT 0").schema))
	assert.Zero(t, w.tableSchema(&flightsql.GetTablesOpts{TableNameFilterPattern: new("broken")}).NumFields())
	amount := w.tableSchema(&flightsql.GetTablesOpts{TableNameFilterPattern: new("east")}).Field(1)
	assert.Equal(t, map[string]string{flightsql.TypeNameKey: "DECIMAL(9,2)", flightsql.PrecisionKey: "9", flightsql.ScaleKey: "2"}, amount.Metadata.ToMap())

	orders := flightsql.TableRef{DBSchema: new("shop"), Table: "orders"}
	assert.Empty(t, w.must(w.GetPrimaryKeys(w.ctx, orders)).rows)
	assert.Empty(t, w.must(w.GetImportedKeys(w.ctx, orders)).rows)
	assert.Empty(t, w.must(w.GetExportedKeys(w.ctx, orders)).rows)
	assert.Empty(t, w.must(w.GetCrossReference(w.ctx, orders, orders)).rows)
	assert.Equal(t, `["DATE",91,10,"DATE '","'",null,1,false,2,null,false,null,"DATE",null,null,9,1,null,null]`,
		w.must(w.GetXdbcTypeInfo(w.ctx, new(int32(91)))).String())
	assert.Equal(t, `["DOUBLE",8,53,null,null,null,1,false,2,false,false,false,"DOUBLE",null,null,8,null,2,null]`,
		w.must(w.GetXdbcTypeInfo(w.ctx, new(int32(8)))).String())

	_, w.ctx = w.reader("limited", "shop")
	assert.Equal(t, `["iceblink","shop"]`, w.must(w.GetDBSchemas(w.ctx, &flightsql.GetDBSchemasOpts{})).String())
	assert.Equal(t, `["iceblink","shop","east","VIEW"] ["iceblink","shop","orders","TABLE"]`, tables(&flightsql.GetTablesOpts{}))
}

func TestTheDialectIsAsAdvertised(t *testing.T) {
	w := start(t)
	const unknown = 9999
	assert.Equal(t, map[flightsql.SqlInfo]string{flightsql.SqlInfoFlightSqlServerName: "Iceblink"}, w.sqlInfo(unknown, flightsql.SqlInfoFlightSqlServerName))
	assert.Empty(t, w.sqlInfo(unknown))
	for _, row := range w.must(w.GetXdbcTypeInfo(w.ctx, nil)).rows {
		var columns []any
		require.NoError(t, json.Unmarshal([]byte(row), &columns))
		w.query("SELECT NULL::" + columns[0].(string))
	}
}

// These are the types that JDBC, ODBC and pyarrow would misread as the engine has them.
func TestEnumsAreTextAndTuplesHaveNames(t *testing.T) {
	got := start(t).query("SELECT 'a'::ENUM('a'), [row(1, 'b'::ENUM('b'))]")
	assert.Equal(t, arrow.BinaryTypes.String, got.schema.Field(0).Type)
	assert.Equal(t, `["a",[{"element1":1,"element2":"b"}]]`, got.String())
}
