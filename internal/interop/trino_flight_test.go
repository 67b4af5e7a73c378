package interop

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/iceblink/iceblink/internal/server/servertest"
	"github.com/iceblink/iceblink/internal/testenv"
)

func TestTrinoStreamsThroughFlight(t *testing.T) {
	cfg := servertest.Config(t)
	cfg.Flight = "127.0.0.1:0"
	cfg.Lake, cfg.Trino = sharedLake(t)
	server, rest := servertest.Start(t, cfg)
	namespace := testenv.Unique("flight")
	servertest.Rows(t, rest, "CREATE SCHEMA "+namespace)
	servertest.Rows(t, rest, script(t, "testdata/engines.sql", " odd", " "+namespace+".odd")[0].SQL)
	client, err := flightsql.NewClient(server.FlightAddr(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer client.Close()
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+server.Token(), "cache", "false")

	// read returns the schema and the values, and checks where the query ran.
	read := func(on string, info *flight.FlightInfo, err error) (schema *arrow.Schema, values []string) {
		require.NoError(t, err)
		promised, err := flight.DeserializeSchema(info.GetSchema(), memory.DefaultAllocator)
		require.NoError(t, err)
		reader, err := client.DoGet(ctx, info.GetEndpoint()[0].GetTicket())
		require.NoError(t, err)
		defer reader.Release()
		require.Equal(t, promised.String(), reader.Schema().String())
		for reader.Next() {
			for row := range int(reader.RecordBatch().NumRows()) {
				for _, column := range reader.RecordBatch().Columns() {
					values = append(values, strings.Clone(column.ValueStr(row)))
				}
			}
		}
		require.NoError(t, reader.Err())
		await(t, rest, "SELECT engine FROM sys.queries WHERE sql LIKE '%.odd ' || 'a,%' ORDER BY started DESC LIMIT 1", "[["+on+"]]")
		return promised, values
	}
	// Every type that travels, in several batches or in none.
	sql := "SELECT a.* EXCLUDE (st, items), a.big::HUGEINT * 2, (a.i % 100)::TINYINT, (a.i % 100)::SMALLINT, a.ts - INTERVAL 3000 YEAR FROM " +
		namespace + ".odd a, " + namespace + ".odd c WHERE c.id < ? ORDER BY a.id, c.id"
	for _, copies := range []string{"12", "0"} {
		info, err := client.Execute(ctx, "/*+ engine(duckdb) */ "+strings.Replace(sql, "?", copies, 1))
		schema, want := read("duckdb", info, err)
		require.Equal(t, copies == "0", want == nil)

		prepared, err := client.Prepare(ctx, "/*+ engine(trino) */ "+sql)
		require.NoError(t, err)
		parameter, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int32}}, nil),
			strings.NewReader(`[{"n": `+copies+`}]`))
		require.NoError(t, err)
		prepared.SetParameters(parameter)
		info, err = prepared.Execute(ctx)
		theirs, got := read("trino", info, err)
		require.Equal(t, schema.Fields(), theirs.Fields())
		require.Equal(t, want, got)
		require.NoError(t, prepared.Close(ctx))
	}
}
