package flight_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/iceblink/iceblink/api/flight"
	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

// world is a server with a small shop, and a client of each protocol.
type world struct {
	*flightsql.Client
	t      *testing.T
	server *server.Server
	rest   *client.Client
	// ctx carries the admin token.
	ctx context.Context
}

var shop = []string{
	"CREATE SCHEMA shop",
	`CREATE TABLE shop.orders AS SELECT range::INTEGER AS id, TIMESTAMP '2026-01-01' + to_minutes(range) AS ts,
		['east', 'west', 'north'][range % 3 + 1] AS region, (range % 100 / 4)::DECIMAL(9,2) AS amount, range % 7 AS quantity FROM range(30000)`,
	"CREATE VIEW shop.east AS SELECT id, amount FROM shop.orders WHERE region = 'east'",
	`CREATE REFLECTION by_hour AS SELECT date_trunc('hour', ts) AS hour, region, count(*) AS n, sum(amount) AS amount, sum(quantity) AS quantity
		FROM shop.orders GROUP BY ALL`,
}

func start(t *testing.T, configure ...func(*server.Config)) *world {
	cfg := servertest.Config(t)
	cfg.FlightLimits = flight.DefaultLimits
	for _, change := range configure {
		change(&cfg)
	}
	w := &world{t: t}
	w.server, w.rest = servertest.Start(t, cfg)
	w.Client, w.ctx = w.dial(), as(t.Context(), w.server.Token())
	w.setUp(shop...)
	return w
}

func (w *world) setUp(statements ...string) {
	for _, sql := range statements {
		servertest.Rows(w.t, w.rest, sql)
	}
}

func (w *world) dial(middleware ...arrowflight.ClientMiddleware) *flightsql.Client {
	c, err := flightsql.NewClient(w.server.FlightAddr(), nil, middleware, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(w.t, err)
	w.t.Cleanup(func() { _ = c.Close() })
	return c
}

func as(ctx context.Context, token string, headers ...string) context.Context {
	return metadata.NewOutgoingContext(ctx, metadata.Pairs(append(headers, "authorization", "Bearer "+token)...))
}

// reader makes a reader's token, and returns it with a context that carries it.
func (w *world) reader(name string, namespaces ...string) (string, context.Context) {
	token, err := w.rest.CreateToken(w.ctx, client.Grant{Name: name, Role: "reader", Namespaces: namespaces})
	require.NoError(w.t, err)
	return token, as(w.t.Context(), token)
}

// answer is a result with each row as the REST API would write it.
type answer struct {
	schema *arrow.Schema
	rows   []string
}

func (a answer) String() string { return strings.Join(a.rows, " ") }

func (a answer) report(t *testing.T) (report flight.Report) {
	encoded, _ := a.schema.Metadata().GetValue(flight.ReportKey)
	require.NoError(t, json.Unmarshal([]byte(encoded), &report))
	return report
}

func read(t *testing.T, reader array.RecordReader) (answer, error) {
	defer reader.Release()
	a := answer{schema: reader.Schema()}
	fields := a.schema.Fields()
	for i, field := range fields {
		name, _ := field.Metadata.GetValue(flightsql.TypeNameKey)
		fields[i].Metadata = arrow.NewMetadata([]string{engine.TypeKey}, []string{name})
	}
	for reader.Next() {
		batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), reader.RecordBatch().Columns(), reader.RecordBatch().NumRows())
		rows, err := arrowjson.NewRows(batch)
		require.NoError(t, err)
		for i := range int(batch.NumRows()) {
			a.rows = append(a.rows, string(rows.Append(nil, i)))
		}
		batch.Release()
	}
	return a, reader.Err()
}

func (w *world) fetch(ctx context.Context, info *arrowflight.FlightInfo, options ...grpc.CallOption) (answer, error) {
	require.Len(w.t, info.GetEndpoint(), 1)
	reader, err := w.DoGet(ctx, info.GetEndpoint()[0].GetTicket(), options...)
	if err != nil {
		return answer{}, err
	}
	promised, err := arrowflight.DeserializeSchema(info.GetSchema(), memory.DefaultAllocator)
	require.NoError(w.t, err)
	require.True(w.t, promised.Equal(reader.Schema()), "promised %s, sent %s", promised, reader.Schema())
	return read(w.t, reader)
}

// must fetches the result of a call that has to succeed.
func (w *world) must(info *arrowflight.FlightInfo, err error) answer {
	w.t.Helper()
	require.NoError(w.t, err)
	a, err := w.fetch(w.ctx, info)
	require.NoError(w.t, err)
	return a
}

func (w *world) try(ctx context.Context, sql string, options ...grpc.CallOption) (answer, error) {
	info, err := w.Execute(ctx, sql, options...)
	if err != nil {
		return answer{}, err
	}
	return w.fetch(ctx, info, options...)
}

func (w *world) query(sql string) answer {
	w.t.Helper()
	return w.must(w.Execute(w.ctx, sql))
}

// batchOf builds parameters from JSON objects.
func batchOf(t *testing.T, rows string, fields ...arrow.Field) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	require.NoError(t, err)
	t.Cleanup(batch.Release)
	return batch
}

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}
