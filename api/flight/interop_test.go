package flight_test

import (
	"database/sql"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	adbcflight "github.com/apache/arrow-adbc/go/adbc/driver/flightsql"
	"github.com/apache/arrow-adbc/go/adbc/sqldriver"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/sample"
)

// The ADBC driver is Go, so this needs nothing installed.
func TestInteropADBC(t *testing.T) {
	w, ctx := start(t), t.Context()
	database, err := adbcflight.NewDriver(memory.DefaultAllocator).NewDatabase(map[string]string{
		adbc.OptionKeyURI: w.server.FlightURL(), adbc.OptionKeyUsername: "anyone", adbc.OptionKeyPassword: w.server.Token(),
	})
	require.NoError(t, err)
	defer database.Close()
	connection, err := database.Open(ctx)
	require.NoError(t, err)
	defer connection.Close()
	statement, err := connection.NewStatement()
	require.NoError(t, err)
	defer statement.Close()
	asJSON := func(reader array.RecordReader, err error) (text string) {
		require.NoError(t, err)
		defer reader.Release()
		for reader.Next() {
			encoded, err := reader.RecordBatch().MarshalJSON()
			require.NoError(t, err)
			text += string(encoded)
		}
		require.NoError(t, reader.Err())
		return text
	}
	query := func(sql string) (answer, error) {
		require.NoError(t, statement.SetSqlQuery(sql))
		reader, _, err := statement.ExecuteQuery(ctx)
		if err != nil {
			return answer{}, err
		}
		return read(t, reader)
	}

	assert.Contains(t, asJSON(connection.GetInfo(ctx, nil)), "Iceblink")
	assert.Contains(t, asJSON(connection.GetTableTypes(ctx)), "VIEW")
	objects := asJSON(connection.GetObjects(ctx, adbc.ObjectDepthAll, nil, nil, nil, nil, nil))
	for _, want := range []string{`"catalog_name":"iceblink"`, `"db_schema_name":"shop"`, `"table_name":"east"`, `"column_name":"quantity"`} {
		assert.Contains(t, objects, want)
	}
	schema, err := connection.GetTableSchema(ctx, nil, new("shop"), "orders")
	require.NoError(t, err)
	assert.Equal(t, "decimal(9, 2)", schema.Field(3).Type.String())
	options := connection.(adbc.GetSetOptions)
	catalog, err := options.GetOption(adbc.OptionKeyCurrentCatalog)
	require.NoError(t, err)
	assert.Equal(t, "iceblink", catalog)

	got, err := query("SELECT sum(quantity) FROM shop.orders")
	require.NoError(t, err)
	assert.Equal(t, "[89995]", got.String())
	assert.Equal(t, []string{"by_hour"}, got.report(t).Reflections)
	_, err = query("FROM shop.nothing")
	failure, _ := errors.AsType[adbc.Error](err)
	assert.Equal(t, adbc.StatusNotFound, failure.Code)
	_, err = query("SELECT CASE WHEN range = 300000 THEN error('too late') ELSE range END FROM range(400000)")
	assert.ErrorContains(t, err, "too late")

	// The driver keeps no cookies by default, and the option must hold all the same.
	require.NoError(t, options.SetOption(adbcflight.OptionSessionOptionPrefix+"timezone", "Asia/Tokyo"))
	got, err = query("SELECT hour(TIMESTAMPTZ '2026-01-01 00:00:00+00')")
	require.NoError(t, err)
	assert.Equal(t, "[9]", got.String())
	require.NoError(t, options.SetOption(adbcflight.OptionEraseSessionOptionPrefix+"timezone", ""))

	require.NoError(t, statement.SetSqlQuery("INSERT INTO shop.orders (id) VALUES (?)"))
	require.NoError(t, statement.Prepare(ctx))
	require.NoError(t, statement.Bind(ctx, batchOf(t, `[{"id": -1}, {"id": -2}]`, field("id", arrow.PrimitiveTypes.Int32))))
	inserted, err := statement.ExecuteUpdate(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 2, inserted)
}

func TestInteropDatabaseSQL(t *testing.T) {
	w := start(t)
	connector, err := sqldriver.Driver{Driver: adbcflight.NewDriver(memory.DefaultAllocator)}.OpenConnector(
		"uri=" + w.server.FlightURL() + ";" + adbcflight.OptionAuthorizationHeader + "=Bearer " + w.server.Token())
	require.NoError(t, err)
	db := sql.OpenDB(connector)
	defer db.Close()
	var count int64
	var latest time.Time
	statement, err := db.PrepareContext(t.Context(), "SELECT count(*), max(ts) FROM shop.orders WHERE region = ? AND id < ? AND ts > ?::VARCHAR::DATE")
	require.NoError(t, err)
	defer statement.Close()
	require.NoError(t, statement.QueryRowContext(t.Context(), "east", int64(10), "2026-01-01").Scan(&count, &latest))
	assert.EqualValues(t, 3, count)
	assert.Equal(t, time.Date(2026, 1, 1, 0, 9, 0, 0, time.UTC), latest)
}

func python(t *testing.T) string {
	path := os.Getenv("ICEBLINK_TEST_PYTHON")
	if path == "" {
		t.Skip("this needs pyarrow: run make test-interop")
	}
	return path
}

// run returns what a client program prints.
func (w *world) run(program string, args ...string) string {
	command := exec.CommandContext(w.ctx, program, args...)
	command.Env = append(os.Environ(), "ICEBLINK_FLIGHT="+w.server.FlightURL(), "ICEBLINK_TOKEN="+w.server.Token())
	output, err := command.CombinedOutput()
	require.NoError(w.t, err, "%s", output)
	return string(output)
}

func TestInteropPyArrow(t *testing.T) {
	interpreter := python(t)
	assert.Contains(t, start(t).run(interpreter, "testdata/pyarrow_client.py"), "passed")
}

func TestInteropExamplesInTheManual(t *testing.T) {
	interpreter, w := python(t), start(t)
	require.NoError(t, sample.NewSecurity(50_000).CreateTable(w.ctx, w.rest, "auth_events"))
	w.setUp(sample.ByHour.Create())
	manual, err := os.ReadFile("../../docs/clients.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```(python|go)\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	require.Len(t, examples, 2)
	for _, example := range examples {
		if example[1] == "python" {
			assert.Regexp(t, `(?s)success.*auth_by_hour`, w.run(interpreter, "-c", example[2]))
			continue
		}
		path := filepath.Join(t.TempDir(), "main.go")
		require.NoError(t, os.WriteFile(path, []byte(example[2]), 0o600))
		assert.Regexp(t, `^[1-9]\d* failures`, w.run("go", "run", path))
	}
}
