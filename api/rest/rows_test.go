package rest_test

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/fault"
)

const (
	csvType   = "text/csv"
	arrowType = "application/vnd.apache.arrow.stream"
)

// everyType has more rows than a batch, and NULLs in each column.
const everyType = `SELECT if(range % 7 = 3, NULL, COLUMNS(*)) FROM (SELECT range, range % 2 = 0 AS b, range::HUGEINT << 100 AS h, range / 3 AS d,
	(range * 0.25)::DECIMAL(9, 2) AS m, 'é' || range AS s, encode('x' || range) AS bin, DATE '2024-01-01' + range::INT AS day,
	to_timestamp(range) AS ts, to_days(range::INT) AS span, [range, NULL] AS list, {'a': {'b': range}} AS obj, map{range: 'v'} AS dict,
	if(range % 3 = 0, 'x', 'y')::ENUM('x', 'y') AS label, union_value(n := range)::UNION(n BIGINT, t VARCHAR) AS choice,
	array_value(range, 1) AS pair FROM range(5000))`

// arrowRows reads an IPC stream as the JSON of its rows.
func arrowRows(t *testing.T, stream string) (answer, error) {
	reader, err := ipc.NewReader(strings.NewReader(stream))
	require.NoError(t, err)
	defer reader.Release()
	var rows []string
	for reader.Next() {
		encoder, err := arrowjson.NewRows(reader.RecordBatch())
		require.NoError(t, err)
		for i := range int(reader.RecordBatch().NumRows()) {
			rows = append(rows, string(encoder.Append(nil, i)))
		}
	}
	return answer{T: t, body: `{"rows":[` + strings.Join(rows, ",") + "]}"}, reader.Err()
}

func TestEveryWayGivesTheSameRows(t *testing.T) {
	admin := start(t)
	want := admin.run(everyType).has("acceleration.cached", "false").at("rows").([]any)
	require.Len(t, want, 5000)
	same := func(want []any, got answer, way string) {
		t.Helper()
		assert.True(t, assert.ObjectsAreEqual(want, got.at("rows")), "%s: %.500s", way, got.body)
	}
	same(want, admin.run(everyType).has("acceleration.cached", "true"), "cached")
	stream := admin.accepting(arrowType).run(everyType)
	assert.JSONEq(t, `{"reflections": [], "cached": true}`, stream.header.Get("Iceblink-Acceleration"))
	decoded, err := arrowRows(t, stream.body)
	require.NoError(t, err)
	same(want, decoded, "Arrow")

	for rows, truncated := range map[int]string{1: "true", 2048: "true", 4999: "true", 5000: "<nil>"} {
		same(want[:rows], admin.ok("POST /query", object{"sql": everyType, "max_rows": rows, "cache": false}).has("truncated", truncated), "max_rows")
	}

	rows := "/queries/" + admin.ok("POST /queries", object{"sql": everyType, "cache": false}).text("id") + "/rows"
	next, pages := rows+"?limit=1251", 0
	for ; next != ""; pages++ {
		expected := want[pages*1251 : min(5000, (pages+1)*1251)]
		page := admin.get(next)
		same(expected, page, next)
		decoded, err := arrowRows(t, admin.accepting(arrowType).get(next).body)
		require.NoError(t, err)
		same(expected, decoded, "Arrow "+next)
		next = strings.TrimSuffix(strings.TrimPrefix(page.header.Get("Link"), "</api/v1"), `>; rel="next"`)
	}
	assert.Equal(t, 4, pages)
	admin.get(rows+"?offset=9223372036854775807&limit=9223372036854775807").has("rows", "[]")
	admin.send("GET "+rows+"?limit=-1", nil).invalid()
	admin.send("GET "+rows+"?page=2", nil).invalid()

	empty := "/queries/" + admin.ok("POST /queries", object{"sql": "SELECT 1 AS n WHERE false"}).text("id") + "/rows"
	admin.get(empty).has("rows", "[]", "columns.*.name", "[n]")
	decoded, err = arrowRows(t, admin.accepting(arrowType).get(empty).body)
	require.NoError(t, err)
	decoded.has("rows", "[]")
}

func TestCSV(t *testing.T) {
	admin := start(t).accepting("application/xml, text/csv;q=0.9, application/json;q=0.1")
	request := object{"sql": `SELECT ? AS "=name", ' +1' AS b, -1.50 AS c, NULL AS d, '' AS e, 'null' AS f, ? AS g, [1, 2] AS h, -9007199254740993 AS i`,
		"params": []string{"=1+1", "say \"é\",\nthen"}}
	reply := admin.ok("POST /query", request)
	assert.Equal(t, "'=name,b,c,d,e,f,g,h,i\r\n'=1+1,' +1,-1.50,,\"\",null,\"say \"\"é\"\",\nthen\",\"[1,2]\",-9007199254740993\r\n", reply.body)
	assert.Equal(t, "text/csv; charset=utf-8; header=present", reply.header.Get("Content-Type"))
	admin.accepting("").get("/queries/"+reply.header.Get("Iceblink-Query-Id")).has("rows", "1")
	assert.Contains(t, admin.ok("POST /query?verbatim=true", request).body, "\r\n=1+1,\" +1\",")

	admin.send("POST /query", object{"sql": "SELECT 1", "max_rows": 1}).invalid()
	admin.accepting("application/xml").try("CREATE SCHEMA unmade").fails(http.StatusNotAcceptable, fault.InvalidInput)
	admin.get("/catalog/namespaces").has("*", "[]")
}

func TestLateErrorBreaksEveryFormat(t *testing.T) {
	admin := start(t)
	for contentType, parse := range map[string]func(string) error{
		"application/json": func(body string) error { return json.Unmarshal([]byte(body), new(any)) },
		csvType:            func(body string) error { _, err := csv.NewReader(strings.NewReader(body)).ReadAll(); return err },
		arrowType:          func(body string) error { _, err := arrowRows(t, body); return err },
	} {
		c := admin.accepting(contentType)
		c.try("SELECT if(range < 3000, '1', 'early')::INT FROM range(4000)").fails(http.StatusUnprocessableEntity, fault.Execution)
		reply := c.try("SELECT repeat('x', 200) || if(range < 100000, '1', 'late')::INT AS s FROM range(101000)")
		require.Equal(t, http.StatusOK, reply.status, contentType)
		assert.ErrorIs(t, reply.readErr, io.ErrUnexpectedEOF, contentType)
		assert.Error(t, parse(reply.body), contentType)
		assert.Contains(t, reply.body[len(reply.body)-300:], "late", contentType)
		admin.get("/queries").has("0.state", "failed")
	}
}

func TestErrorsHaveTheirPosition(t *testing.T) {
	admin := start(t)
	admin.run("CREATE SCHEMA logs", "CREATE TABLE logs.t AS SELECT 1 AS n")
	// The fault is between the marks.
	for _, marked := range []string{
		"SELECT\n'é😀' frm «x» y", "/* é */ SELECT 1 a -- why\n «b»",
		"CREATE VIEW logs.v AS /* c */ SELECT 1 a\n «b»;", "CREATE «INDEX» i", "SELECT «'»open", "EXPLAIN SELECT 1 a «b»", "DROP TABLE«»",
		"SELECT n,\n «nope» FROM logs.t", "SELECT t.«nope» FROM logs.t", "SELECT «nope»(n) FROM logs.t", "SELECT 1 FROM logs.«absent»",
		"SELECT «n», count(*) FROM logs.t", "CREATE REFLECTION r AS SELECT «nope» FROM logs.t", "CREATE VIEW logs.v AS SELECT «nope» FROM logs.t",
	} {
		before, rest, _ := strings.Cut(marked, "«")
		culprit, after, _ := strings.Cut(rest, "»")
		lines := strings.Split(before, "\n")
		want, err := json.Marshal(fault.Position{
			Line: len(lines), Column: len([]rune(lines[len(lines)-1])) + 1, Offset: len([]rune(before)), Length: len([]rune(culprit)),
		})
		require.NoError(t, err)
		assert.Contains(t, admin.try(before+culprit+after).body, `"position":`+string(want), marked)
	}
	assert.Contains(t, admin.try("CREATE VIEW logs.v AS\nSELECT 1 a b").text("detail"), "(line 2, column 12)")
	admin.send("POST /validate", object{"sql": " SELECT nope FROM logs.t"}).has("position.offset", "8")
	admin.send("POST /reflections", object{"name": "r", "sql": " SELECT 1 a b"}).has("position.offset", "12")
}
