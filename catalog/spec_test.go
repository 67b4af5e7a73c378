package catalog_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
)

// Hive and Spark store an instant as INT96, which reads as a plain timestamp.
func TestImportedTimestampsMeanTheSameInEveryZone(t *testing.T) {
	w := newWorld(t)
	row := func(zoned, plain string) string {
		return "SELECT z AS zoned, p AS plain, [{'at': z}, NULL] AS list, MAP {p: z} AS map FROM (SELECT " +
			zoned + " '2020-06-01 12:00:00' z, " + plain + " '2020-06-01 12:00:00' p)"
	}
	w.create("db.t", row("TIMESTAMPTZ", "TIMESTAMP"))
	other := w.outsider()
	other.change("db.t", func(txn *table.Transaction) error {
		return txn.SetProperties(iceberg.Properties{"schema.name-mapping.default": string(must(json.Marshal(other.load("db.t").Schema().NameMapping())))})
	})
	id := func(name string) int {
		field, _ := other.load("db.t").Schema().FindFieldByName(name)
		return field.ID
	}
	ids := fmt.Sprintf("{zoned: 1, plain: 2, list: {__duckdb_field_id: %d, element: {__duckdb_field_id: %d, 'at': %d}}, map: {__duckdb_field_id: %d, key: %d, value: %d}}",
		id("list"), id("list.element"), id("list.element.at"), id("map"), id("map.key"), id("map.value"))
	other.add("db.t", catalogtest.File{Query: row("TIMESTAMP", "TIMESTAMPTZ")}, catalogtest.File{Query: row("TIMESTAMPTZ", "TIMESTAMP")},
		catalogtest.File{Query: row("TIMESTAMP", "TIMESTAMPTZ"), FieldIDs: ids})

	for _, zone := range []string{"", "Asia/Tokyo"} {
		require.Equal(t, "[4]", w.valueIn(zone, "SELECT list(n)::VARCHAR FROM (SELECT *, count(*) n FROM t GROUP BY ALL)"), zone)
	}
}

// valueIn runs a query, in which t is db.t, in a time zone.
func (w *world) valueIn(zone, query string) string {
	files := w.files("db.t")
	scan, release, err := w.engine.ScanSQL(w.Context(), files, files.Fields(), duckdb.ScanOptions{})
	require.NoError(w, err)
	defer release()
	result := must(w.engine.Query(w.Context(), engine.Statement{SQL: "WITH t AS (" + scan + ") " + query, TimeZone: zone}))
	defer result.Close()
	return strings.Clone(must(result.Next()).Column(0).ValueStr(0))
}

func TestTimestampsOfEarlyWritersMeanTheSameInEveryZone(t *testing.T) {
	w := newWorld(t)
	w.commit(w.stage("db.t", "SELECT now() a, now() b LIMIT 0", map[string]string{
		"schema.name-mapping.default": `[{"field-id": 1, "names": ["a"]}, {"field-id": 2, "names": ["b"]}]`,
	}))
	w.outsider().add("db.t", catalogtest.File{Query: "SELECT 1 AS placeholder"})
	files := w.files("db.t")
	required := parquet.Repetitions.Required
	root := schema.MustGroup(schema.NewGroupNode("t", required, schema.FieldList{
		schema.NewInt96Node("a", required, -1),
		schema.MustPrimitive(schema.NewPrimitiveNodeConverted("b", required, parquet.Types.Int64, schema.ConvertedTypes.TimestampMillis, 0, 0, 0, -1)),
	}, -1))
	writer := file.NewParquetWriter(must(os.Create(pathOf(files.Locations()[0]))), root)
	group := must(writer.AppendRowGroupChecked())
	const julian1970 = 2440588
	must(must(group.NextColumn()).(*file.Int96ColumnChunkWriter).WriteBatch([]parquet.Int96{parquet.NewInt96([3]uint32{0, 0, julian1970})}, nil, nil))
	must(must(group.NextColumn()).(*file.Int64ColumnChunkWriter).WriteBatch([]int64{0}, nil, nil))
	require.NoError(t, writer.Close())

	require.Equal(t, "[0, 0]", w.valueIn("Asia/Tokyo", "SELECT [epoch_us(a), epoch_us(b)]::VARCHAR FROM t"))
}

func TestANewMemberOfAStructHasItsDefault(t *testing.T) {
	w := newWorld(t)
	w.commit(w.stage("db.t", "SELECT unnest([{'x': 3}, NULL]) point", map[string]string{"format-version": "3"}))
	w.outsider().patch("db.t", func(metadata map[string]any) {
		field := metadata["schemas"].([]any)[0].(map[string]any)["fields"].([]any)[0].(map[string]any)
		point := field["type"].(map[string]any)
		point["fields"] = append(point["fields"].([]any), map[string]any{"id": 9, "name": "y", "required": false, "type": "int", "initial-default": 7})
		metadata["last-column-id"] = 9
	})
	require.Equal(t, []string{"{'x': 3, 'y': 7}", "∅"}, w.rows("db.t"))
	require.Equal(t, []string{"1"}, w.query(w.files("db.t"), "SELECT count(*) FROM t WHERE point.y = 7"))
}

func TestBoundsHoldBothZeros(t *testing.T) {
	w := newWorld(t)
	w.create("db.t", "SELECT unnest(['0', '-0'])::DOUBLE a, unnest(['-0', '0'])::FLOAT b")
	for _, id := range []int{1, 2} {
		lower, upper, ok := w.reopened().files("db.t").Range(id)
		require.True(t, ok && math.Signbit(lower.Float) && !math.Signbit(upper.Float), "%v to %v", lower.Float, upper.Float)
	}
}

func TestExpiryKeepsWhatTheOwnerRetains(t *testing.T) {
	w := newWorld(t)
	other, name := w.outsider(), w.create("db.t", "SELECT 0 a").Name()
	var ids []int64
	for range 6 {
		ids = append(ids, w.compact("db.t").Current().ID)
	}
	update := func(updates ...table.Update) { require.NoError(t, other.Update(t.Context(), "db.t", updates...)) }
	expire := func() int { return must(w.ExpireSnapshots(t.Context(), name, time.Now().Add(time.Hour))) }

	update(table.NewSetSnapshotRefUpdate("audit", ids[1], table.BranchRef, 0, 0, 0), table.NewSetSnapshotRefUpdate(table.MainBranch, ids[5], table.BranchRef, 0, 0, 3))
	require.Equal(t, 1, expire(), "the one between the branch and the last three")
	update(table.NewRemoveSnapshotRefUpdate("audit"), table.NewSetPropertiesUpdate(iceberg.Properties{"gc.enabled": "false"}))
	require.Equal(t, 3, expire())
	require.Zero(t, must(w.RemoveOrphans(t.Context(), name, 0)).Files)
}

func TestATableThatOnlyItsCatalogMayPlanIsRefused(t *testing.T) {
	r := startRemote(t)
	r.open(t).create("db.t", "SELECT 1 a")
	w := r.open(t)
	r.rest.Intercept(func(out http.ResponseWriter, request *http.Request, next http.Handler) {
		reply, body := httptest.NewRecorder(), map[string]any{}
		next.ServeHTTP(reply, request)
		decoder := json.NewDecoder(reply.Body)
		decoder.UseNumber()
		if decoder.Decode(&body) == nil {
			body["config"] = map[string]string{"scan-planning-mode": "server"}
		}
		catalogtest.Reply(out, reply.Code, body)
	})
	_, err := w.Table(t.Context(), []string{"db", "t"}, 0)
	requireCode(t, fault.Unsupported, err, "db.t", "planned on its server")
}

func TestFilesThatAnAbortCouldNotRemoveGoLater(t *testing.T) {
	r := startRemote(t)
	w := r.open(t)
	txn := w.write(w.create("db.t", "SELECT 1 a").Begin(), "SELECT 2")
	r.s3.Intercept(func(out http.ResponseWriter, _ *http.Request, _ http.Handler) {
		catalogtest.RefuseS3(out, http.StatusForbidden, "AccessDenied", "not now")
	})
	txn.Abort()
	r.s3.Intercept(nil)
	require.EqualValues(t, 1, must(w.RemoveLeftovers(t.Context(), 0)).Files)
	require.Equal(t, []string{"1"}, w.reopened().rows("db.t"))
}
