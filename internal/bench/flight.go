package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/dustin/go-humanize"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/iceblink/iceblink/api/flight"
	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/sample"
)

const (
	streamedRows = 6_000_000
	streamRuns   = 3
)

// overFlight measures a large result, and then the dashboard, through arrow-go's
// Flight SQL client as it comes. The client shares the server's process and cores.
func overFlight(ctx context.Context, l *lab) ([]Measurement, error) {
	ctx, c, err := l.dialFlight(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if l.figures, err = c.measureStream(ctx, l); err != nil {
		return nil, err
	}
	l.flight = &c
	defer func() { l.flight = nil }()
	return dashboard(ctx, l)
}

type flightClient struct{ *flightsql.Client }

// dialFlight returns a client, and the context that signs its calls in and turns the result cache off.
func (l *lab) dialFlight(ctx context.Context) (context.Context, flightClient, error) {
	connection, err := flightsql.NewClientCtx(ctx, l.server.FlightAddr(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+l.server.Token(), "cache", "false"), flightClient{connection}, err
}

// stream hands each batch of a query to visit.
func (c flightClient) stream(ctx context.Context, sql string, visit func(arrow.RecordBatch)) (*arrowflight.FlightInfo, error) {
	info, err := c.Execute(ctx, sql)
	if err != nil {
		return nil, err
	}
	reader, err := c.DoGet(ctx, info.GetEndpoint()[0].GetTicket())
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		visit(reader.RecordBatch())
	}
	return info, reader.Err()
}

// run times a query from before GetFlightInfo until the end of DoGet.
func (c flightClient) run(ctx context.Context, sql string) (*client.Reply, time.Duration, error) {
	var batches []arrow.RecordBatch
	start := time.Now()
	info, err := c.stream(ctx, sql, func(batch arrow.RecordBatch) {
		batch.Retain()
		batches = append(batches, batch)
	})
	took := time.Since(start)
	if err != nil {
		return nil, 0, err
	}
	reply, err := replyOf(info, batches)
	return reply, took, err
}

// replyOf restates a result for the baseline to check, and releases its batches.
func replyOf(info *arrowflight.FlightInfo, batches []arrow.RecordBatch) (*client.Reply, error) {
	var report flight.Report
	if err := json.Unmarshal(info.GetAppMetadata(), &report); err != nil {
		return nil, err
	}
	schema, err := arrowflight.DeserializeSchema(info.GetSchema(), memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	reply := &client.Reply{}
	reply.Acceleration.Reflections = report.Reflections
	for _, field := range schema.Fields() {
		reply.Columns = append(reply.Columns, client.Column{Name: field.Name})
	}
	for _, batch := range batches {
		defer batch.Release()
		rows, err := arrowjson.NewRows(batch)
		for i := 0; err == nil && i < int(batch.NumRows()); i++ {
			var row []client.Cell
			err = json.Unmarshal(rows.Append(nil, i), &row)
			reply.Rows = append(reply.Rows, row)
		}
		if err != nil {
			return nil, err
		}
	}
	return reply, nil
}

// count times a query that must give a number of rows.
func (c flightClient) count(ctx context.Context, sql string, want int64) (time.Duration, error) {
	rows, start := int64(0), time.Now()
	_, err := c.stream(ctx, sql, func(batch arrow.RecordBatch) { rows += batch.NumRows() })
	if err == nil && rows != want {
		err = fmt.Errorf("wrong answer: %d rows, not %d", rows, want)
	}
	return time.Since(start), err
}

// inProcess times a query whose Arrow batches go nowhere.
func inProcess(ctx context.Context, queries *query.Service, sql string) (time.Duration, error) {
	start := time.Now()
	response, err := queries.Run(ctx, query.Request{SQL: sql, NoCache: true})
	if err != nil {
		return 0, err
	}
	defer response.Result.Close()
	for _, err := range response.Result.Batches {
		if err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

func (c flightClient) measureStream(ctx context.Context, l *lab) ([]Figure, error) {
	rows := min(streamedRows, l.data.Rows)
	copies := func(n int) string {
		return fmt.Sprintf("SELECT e.* FROM security.auth_events e, range(%d) WHERE event_id < %d", n, rows)
	}
	sql := fmt.Sprintf("SELECT * FROM security.auth_events WHERE event_id < %d", rows)
	l.say("streaming %s rows", humanize.Comma(rows))
	var local, remote []time.Duration
	for range streamRuns {
		took, err := inProcess(ctx, l.server.Queries(), sql)
		if err != nil {
			return nil, err
		}
		local = append(local, took)
		if took, err = c.count(ctx, sql, rows); err != nil {
			return nil, err
		}
		remote = append(remote, took)
	}
	rate := func(times []time.Duration) float64 { return float64(rows) / 1e6 / sample.Median(times).Seconds() }
	wide := humanize.Comma(rows) + " rows of every column"
	figures := []Figure{
		{"Arrow in process", rate(local), " M rows/s", wide},
		{"Arrow over Flight", rate(remote), " M rows/s", wide},
		{"Flight against in process", rate(remote) / rate(local), "x", "the client shares the cores"},
	}
	for _, n := range []int{1, 10} {
		total := rows * int64(n)
		l.say("watching memory over %s rows", humanize.Comma(total))
		peak, err := peakMemory(func() error {
			_, err := c.count(ctx, copies(n), total)
			return err
		})
		if err != nil {
			return nil, err
		} else if peak > 0 {
			figures = append(figures, Figure{"Peak memory, " + humanize.Comma(total) + " rows", float64(peak) / 1e6, " MB", "resident, of server and client"})
		}
	}
	return figures, nil
}
