package load

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// engineTables keeps tables in the engine. The server's tests load into Iceberg.
type engineTables struct{ *duckdb.Engine }

func (e engineTables) Columns(ctx context.Context, table string) ([]plan.Field, error) {
	fields, err := e.Describe(ctx, "FROM "+table)
	if err != nil {
		return nil, fault.Errorf(fault.NotFound, "%w", err)
	}
	return fields, nil
}

func (e engineTables) Load(ctx context.Context, table, query string) (int64, error) {
	if _, err := e.Columns(ctx, table); err != nil {
		return 0, e.Exec(ctx, "CREATE TABLE "+table+" AS "+query)
	}
	return 0, e.Exec(ctx, "INSERT INTO "+table+" BY NAME "+query)
}

type loadCase struct {
	name  string
	table string // the columns of a table that exists
	opts  Options
	files []string // a name, then its content; SQL for Parquet
	want  string   // the columns, then a line for each row
	note  string
	err   string
}

func csvFile(content string) []string  { return []string{"a.csv", content} }
func jsonFile(content string) []string { return []string{"a.jsonl", content} }

func zipped(content string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return buf.String()
}

func run(t *testing.T, cases []loadCase) {
	dir, staging := t.TempDir(), t.TempDir()
	e, err := duckdb.Open(duckdb.Config{AllowedDirs: []string{dir, staging}})
	require.NoError(t, err)
	defer e.Close()
	loader := &Loader{Engine: e, Tables: engineTables{e}, Dir: staging, MaxBytes: 4 << 20}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			ctx := t.Context()
			require.NoError(t, e.Exec(ctx, "DROP TABLE IF EXISTS t"))
			if c.table != "" {
				require.NoError(t, e.Exec(ctx, "CREATE TABLE t ("+c.table+")"))
			}
			report, err := loader.Load(ctx, "t", c.opts, func(yield func(File, error) bool) {
				for i := 0; i < len(c.files); i += 2 {
					content := []byte(c.files[i+1])
					if strings.HasPrefix(c.files[i+1], "SELECT") {
						path := filepath.Join(dir, "made.parquet")
						require.NoError(t, e.Exec(ctx, "COPY ("+c.files[i+1]+") TO "+plan.QuoteText(path)))
						content, _ = os.ReadFile(path)
					}
					if !yield(File{c.files[i], bytes.NewReader(content)}, nil) {
						return
					}
				}
			})
			left, _ := os.ReadDir(staging)
			assert.Empty(t, left)
			if c.err != "" {
				require.ErrorContains(t, err, c.err)
				assert.Contains(t, []fault.Code{fault.InvalidInput, fault.LimitExceeded}, fault.CodeOf(err))
				assert.NotContains(t, err.Error(), staging)
				rows, _ := e.Strings(ctx, "FROM t")
				assert.Empty(t, rows)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, dump(t, e))
			if c.note == "" {
				assert.Empty(t, report.Notes)
			} else {
				assert.Contains(t, strings.Join(report.Notes, "\n"), c.note)
			}
		})
	}
}

func dump(t *testing.T, e *duckdb.Engine) string {
	fields, err := e.Describe(t.Context(), "FROM t")
	require.NoError(t, err)
	rows, err := e.Strings(t.Context(), "SELECT concat_ws('|', *COLUMNS(*)) FROM (SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM t)")
	require.NoError(t, err)
	var columns []string
	for _, f := range fields {
		columns = append(columns, fmt.Sprint(f.Name, " ", f.Type))
	}
	text := strings.Join(columns, ", ")
	for _, row := range rows {
		text += "\n" + row[0].String
	}
	return text
}

func TestCSVDialects(t *testing.T) {
	const want = "id BIGINT, name VARCHAR\n1|é, \"x\"\n2|b c"
	var cases []loadCase
	for name, content := range map[string]string{
		"plain":              "id,name\n1,\"é, \"\"x\"\"\"\n2,b c\n",
		"mixed line ends":    "id,name\r\n1,\"é, \"\"x\"\"\"\r2,b c",
		"semicolons":         "id;name\n1;\"é, \"\"x\"\"\"\n2;b c\n",
		"tabs":               "id\tname\n1\t\"é, \"\"x\"\"\"\n2\tb c\n",
		"named separator":    "sep=;\r\nid;name\n1;\"é, \"\"x\"\"\"\n2;b c\n",
		"spaces":             "\nid , name \n 1, \"é, \"\"x\"\"\" \n  \n2, b c \n\n",
		"trailing separator": "id,name,\n1,\"é, \"\"x\"\"\",\n2,b c,\n",
		"byte-order mark":    "\ufeff\"id\",\"name\"\n\"1\",\"é, \"\"x\"\"\"\n\"2\",\"b c\"\n",
		"gzip":               zipped("id,name\n1,\"é, \"\"x\"\"\"\n2,b c\n"),
	} {
		cases = append(cases, loadCase{name: name, files: csvFile(content), want: want})
	}
	run(t, append(cases, []loadCase{
		{name: "quotes keep everything", files: csvFile("a,b\n\" x\r\n\",\"\"\n5\" pipe,\n"), want: "a VARCHAR, b VARCHAR\n x\r\n|\n5\" pipe|NULL"},
		{name: "UTF-16", files: csvFile("\xff\xfea\x00\n\x00\xe9\x00\n\x00"), want: "a VARCHAR\né"},
		{name: "other encoding", files: csvFile("a\n\xe9\n"), err: "--encoding"},
		{name: "named encoding", opts: Options{Encoding: "windows-1252"}, files: csvFile("a\n\xe9\n"), want: "a VARCHAR\né"},
		{name: "title", files: csvFile("Report\n\na;b\n1;2\n"), err: "--skip"},
		{name: "padded title", files: csvFile("Report,\n,\na,b\n1,2\n"), err: "--skip"},
		{name: "title skipped", opts: Options{Skip: 1}, files: csvFile("\"Report\n\na;b\n1;2\n"), want: "a BIGINT, b BIGINT\n1|2"},
		{name: "no header", files: csvFile("1,x\n2,y\n"), err: "--header"},
		{name: "no header, by position", table: "n INT, s VARCHAR", opts: Options{Header: new(false)}, files: csvFile("1,x\n"), want: "n INTEGER, s VARCHAR\n1|x"},
		{name: "header only", files: csvFile("a,b\n"), want: "a VARCHAR, b VARCHAR"},
		{name: "separator rows", files: csvFile("a,b\n1,2\n,\n"), want: "a BIGINT, b BIGINT\n1|2", note: "left out 1 rows"},
		{name: "unnamed column", files: csvFile(",b\n0,x\n"), want: "column0 BIGINT, b VARCHAR\n0|x", note: "no name"},
		{name: "odd names", files: csvFile("a'b,\"c\"\"d\",f1\nx,y,1\n"), want: "a'b VARCHAR, c\"d VARCHAR, f1 BIGINT\nx|y|1"},
		{name: "short row", files: csvFile("a,b\n1,2\n3\n4,5\n"), err: "Line: 3"},
		{name: "long row", files: csvFile("a,b\n1,2,3\n"), err: "Line: 2"},
		{name: "open quote", files: csvFile("a,b\n1,\"x\n2,y\n"), err: "quote"},
		{name: "repeated name", files: csvFile("a,A\nx,y\n"), err: "two columns"},
		{name: "empty", files: csvFile(""), err: "a.csv: the file is empty"},
		{name: "cut archive", files: csvFile(zipped("a\n1\n2\n")[:25]), err: "unexpected EOF"},
		{name: "too large unzipped", files: csvFile(zipped(strings.Repeat("a\n", 3<<20))), err: "max_load_size"},
		{name: "unknown format", files: []string{"a.xlsx", "PK"}, err: "--format"},
	}...))
}

func TestNewColumnsLoseNothing(t *testing.T) {
	run(t, []loadCase{
		{name: "plain types", files: csvFile("i,d,b,day,ts,tz,e\n-1,1.50,TRUE,2024-01-31,2024-01-31T10:00,2024-01-31T10:00:00+05:30,\n2,1e3,false,2024/2/1,2024-02-01 00:00:00.5,2024-01-31 10:00:00Z,\n"),
			want: "i BIGINT, d DOUBLE, b BOOLEAN, day DATE, ts TIMESTAMP, tz TIMESTAMP WITH TIME ZONE, e VARCHAR\n" +
				"-1|1.5|true|2024-01-31|2024-01-31 10:00:00|2024-01-31 04:30:00+00|NULL\n2|1000.0|false|2024-02-01|2024-02-01 00:00:00.5|2024-01-31 10:00:00+00|NULL"},
		{name: "codes", files: csvFile("zip,phone,hex\n08001,+4155550100,0x10\n10001,+4155550101,1_000\n"), want: "zip VARCHAR, phone VARCHAR, hex VARCHAR\n08001|+4155550100|0x10\n10001|+4155550101|1_000"},
		{name: "long numbers", files: csvFile("i,m,f\n12345678901234567890123,1234567890123456.7,0.10000000000000001\n1,1,NaN\n"),
			want: "i DECIMAL(38,0), m DECIMAL(38,1), f DOUBLE\n12345678901234567890123|1234567890123456.7|0.1\n1|1.0|nan"},
		{name: "beyond doubles", files: csvFile("a,b\n1e999,1e-999\n"), want: "a VARCHAR, b VARCHAR\n1e999|1e-999", note: "1e-999"},
		{name: "late fraction", files: csvFile("a\n" + strings.Repeat("1\n", 30000) + "1.5\n"), want: "a DOUBLE\n" + strings.Repeat("1.0\n", 30000) + "1.5"},
		{name: "stray word", files: csvFile("a\n1\nn/a\n"), want: "a VARCHAR\n1\nn/a", note: `"n/a"`},
		{name: "named null", opts: Options{Null: []string{"n/a"}}, files: csvFile("a\n1\nn/a\n"), want: "a BIGINT\n1\nNULL"},
		{name: "decimal comma", files: csvFile("a;b\n1.234,5;x\n"), want: "a VARCHAR, b VARCHAR\n1.234,5|x", note: "--decimal-comma"},
		{name: "decimal comma named", opts: Options{DecimalComma: true}, files: csvFile("a;b\n1.234,5;x\n2;y\n"), want: "a DOUBLE, b VARCHAR\n1234.5|x\n2.0|y"},
		{name: "day first", files: csvFile("a\n01/02/2024\n31/01/2024\n"), want: "a DATE\n2024-02-01\n2024-01-31"},
		{name: "month first", files: csvFile("a\n1/2/2024 1:30 PM\n1/31/2024 1:30 AM\n"), want: "a TIMESTAMP\n2024-01-02 13:30:00\n2024-01-31 01:30:00"},
		{name: "month name", files: csvFile("a\n1 Feb 2024\n\"March 2, 2024\"\n"), want: "a DATE\n2024-02-01\n2024-03-02"},
		{name: "either order", files: csvFile("a\n01/02/2024\n"), err: "--date-format"},
		{name: "named order", opts: Options{DateFormat: "%m/%d/%y"}, files: csvFile("a\n01/02/24\n"), want: "a DATE\n2024-01-02"},
		{name: "short years", files: csvFile("a\n01/02/03\n"), want: "a VARCHAR\n01/02/03"},
		{name: "no such day", files: csvFile("a\n2024-02-30\n"), want: "a VARCHAR\n2024-02-30", note: "2024-02-30"},
		{name: "nanoseconds", files: csvFile("a\n2024-01-01T00:00:00.123456789Z\n"), want: "a VARCHAR\n2024-01-01T00:00:00.123456789Z", note: "cannot hold"},
		{name: "some zones", files: csvFile("a\n2024-01-01T00:00:00Z\n2024-01-01T00:00:00\n"), want: "a VARCHAR\n2024-01-01T00:00:00Z\n2024-01-01T00:00:00", note: "time zone"},
		{name: "declared", opts: Options{Types: map[string]string{"A": "decimal(4,1)"}}, files: csvFile("a\n01.26\n"), want: "a DECIMAL(4,1)\n1.3"},
		{name: "not a type", opts: Options{Types: map[string]string{"a": "INT), (SELECT 1"}}, files: csvFile("a\n1\n"), err: "not a type"},
		{name: "several files", files: []string{"a.csv", "a,b\n1,x\n", "b.jsonl", `{"A": 2.5, "c": true}`, "c.csv", "a,b\n3,y\n"},
			want: "a DOUBLE, b VARCHAR, c BOOLEAN\n1.0|x|NULL\n3.0|y|NULL\n2.5|NULL|true", note: `no column "c"`},
	})
}

func TestAppendsUseTheTablesTypes(t *testing.T) {
	misfit := func(typ, value string) loadCase {
		return loadCase{name: typ + " " + value, table: "a " + typ, opts: Options{Header: new(true)},
			files: csvFile("a\n\n" + value + "\n"), err: `a.csv: row 2: the column "a" is`}
	}
	run(t, []loadCase{
		{name: "exact", table: "s VARCHAR, i INT, m DECIMAL(9,2), f FLOAT, ts TIMESTAMP, d DATE, t TIME",
			files: csvFile("I,S,m,f,ts,d,t\n12.0,007,1.5e1,0.1,2024-01-01T05:30:00+05:30,31.01.2024,10:30\n"),
			want:  "s VARCHAR, i INTEGER, m DECIMAL(9,2), f FLOAT, ts TIMESTAMP, d DATE, t TIME\n007|12|15.00|0.1|2024-01-01 00:00:00|2024-01-31|10:30:00"},
		misfit("INT", "1.5"), misfit("INT", "007"), misfit("INT", "3000000000"), misfit("INT", "x"),
		misfit("DECIMAL(9,2)", "0.004"), misfit("DOUBLE", "9007199254740993"), misfit("FLOAT", "0.123456789"),
		misfit("DATE", "2024-01-01 10:00:00"), misfit("DATE", "01/02/03"), misfit("INT[]", "[1.5]"),
		{name: "either order", table: "a DATE", files: csvFile("a\n01/02/2024\n"), err: "--date-format"},
		{name: "unknown column", table: "a INT", files: csvFile("a,b\n1,2\n"), err: `"b", which the table lacks`},
		{name: "unknown column ignored", table: "a INT", opts: Options{IgnoreUnknown: true}, files: csvFile("a,b\n1,2\n"), want: "a INTEGER\n1"},
		{name: "bad second file", table: "a INT", files: []string{"a.csv", "a\n1\n", "b.csv", "a\n2\nx\n"}, err: "b.csv: row 2"},
	})
}

func TestJSON(t *testing.T) {
	run(t, []loadCase{
		{name: "types", files: jsonFile(`{"n":1,"s":"12","t":"2024-01-01T00:00:00Z","l":[1,-2],"o":{"d":"01-02-2024","z":null}}` + "\n" + `{"n":2,"l":[],"late":true}`),
			want: "n BIGINT, s VARCHAR, t TIMESTAMP WITH TIME ZONE, l BIGINT[], o STRUCT(d VARCHAR, z VARCHAR), late BOOLEAN\n" +
				"1|12|2024-01-01 00:00:00+00|[1, -2]|{'d': 01-02-2024, 'z': NULL}|NULL\n2|NULL|NULL|[]|NULL|true"},
		{name: "array", files: []string{"a.JSON", `[{"a": 1}, {"a": 2}]`}, want: "a BIGINT\n1\n2"},
		{name: "long numbers", table: "m DECIMAL(38,2), s VARCHAR, f DOUBLE", files: jsonFile(`{"m":12345678901234567.89,"s":"\\\" 12345678901234567.89","f":0.30000000000000004}`),
			want: "m DECIMAL(38,2), s VARCHAR, f DOUBLE\n12345678901234567.89|\\\" 12345678901234567.89|0.30000000000000004"},
		{name: "object as text", table: "o VARCHAR", files: jsonFile(`{"o":{"a":[1]}}`), want: "o VARCHAR\n" + `{"a":[1]}`},
		{name: "fewer members", table: "o STRUCT(x INT, y INT)", files: jsonFile(`{"o":{"y":1}}`), want: "o STRUCT(x INTEGER, y INTEGER)\n{'x': NULL, 'y': 1}"},
		{name: "more members", table: "o STRUCT(x INT)", files: jsonFile(`{"o":{"x":1,"y":2}}`), err: "row 1"},
		{name: "cut short", files: jsonFile("{\"a\":1}\n{\"a\":"), err: "ends in the middle"},
		{name: "malformed", files: jsonFile("{\"a\":1}\n\n// note\n{\"a\":2}\n"), err: "line 3"},
		{name: "decimal comma", opts: Options{DecimalComma: true}, files: jsonFile(`{"a":1.234}`), err: "is for CSV"},
		{name: "not objects", files: jsonFile("{\"a\":1}\n[1]\n"), err: "JSON object"},
		{name: "repeated key", files: jsonFile(`{"a":1,"a":2}`), err: "duplicate key"},
	})
}

func wideDecimals(t *testing.T) string {
	schema := arrow.NewSchema([]arrow.Field{{Name: "amount", Type: &arrow.Decimal256Type{Precision: 50}}}, nil)
	rows, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{`[{"amount": "1"}]`})
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, pqarrow.WriteTable(rows, &file, 1, nil, pqarrow.DefaultWriterProps()))
	return file.String()
}

func TestParquet(t *testing.T) {
	run(t, []loadCase{
		{name: "too many digits", files: []string{"a.parquet", wideDecimals(t)}, err: `"amount" is a decimal of 50 digits`},
		{name: "types", files: []string{"part-0", "SELECT 1::INT a, '007' s, 1.50 m, [1] l, '2024-01-01'::TIMESTAMP_NS t", "b.parquet", "SELECT '2' s, 2::BIGINT a"},
			want: "a BIGINT, s VARCHAR, m DECIMAL(3,2), l INTEGER[], t TIMESTAMP\n1|007|1.50|[1]|2024-01-01 00:00:00\n2|2|NULL|NULL|NULL", note: "no column"},
		{name: "narrowed", table: "a INT", files: []string{"a.parquet", "SELECT unnest([1, 1.5]) a"}, err: "row 2"},
		{name: "widened with loss", files: []string{"a.parquet", "SELECT 9007199254740993 a", "b.parquet", "SELECT 1::DOUBLE a"}, err: "9007199254740993"},
		{name: "damaged", files: []string{"a.parquet", "PAR1 and no footer at all"}, err: "a.parquet"},
	})
}

func TestAJSONFileNeedsNoMemoryInStepWithItsSize(t *testing.T) {
	dir := t.TempDir()
	e, err := duckdb.Open(duckdb.Config{AllowedDirs: []string{dir}, MemoryLimit: "300MB", Threads: 1})
	require.NoError(t, err)
	defer e.Close()
	records := strings.Repeat(`{"a":[1,2,3,4,5,6,7,8],"b":true}`+"\n", 1_000_000) + `{"late":1}`
	loader := &Loader{Engine: e, Tables: engineTables{e}, Dir: dir, MaxBytes: 1 << 30}
	_, err = loader.Load(t.Context(), "t", Options{}, func(yield func(File, error) bool) { yield(File{"a.jsonl", strings.NewReader(records)}, nil) })
	require.NoError(t, err)
	rows, err := e.Strings(t.Context(), "SELECT (count(a), count(late)) FROM t")
	require.NoError(t, err)
	require.Equal(t, "(1000000, 1)", rows[0][0].String)
}
