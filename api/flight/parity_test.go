package flight_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/iceblink/iceblink/api/flight"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
)

// outcome is what a client learns of a statement, whatever the protocol.
type outcome struct {
	Columns       []client.Column
	Rows          []string
	Reflections   []string
	Code, Message string
}

func overREST(t *testing.T, c *client.Client, sql string) outcome {
	reply, err := c.Run(t.Context(), sql)
	if err != nil {
		return outcome{Code: string(fault.CodeOf(err)), Message: err.Error()}
	}
	o := outcome{Columns: reply.Columns, Reflections: reply.Acceleration.Reflections}
	for _, row := range reply.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell.RawMessage)
		}
		o.Rows = append(o.Rows, "["+strings.Join(cells, ",")+"]")
	}
	return o
}

func (w *world) overFlight(ctx context.Context, sql string) outcome {
	var trailer metadata.MD
	a, err := w.try(ctx, sql, grpc.Trailer(&trailer))
	if err != nil {
		failure, ok := errors.AsType[interface {
			error
			GRPCStatus() *status.Status
		}](err)
		require.True(w.t, ok, err)
		return outcome{Code: strings.Join(trailer.Get(flight.CodeTrailer), ""), Message: failure.GRPCStatus().Message()}
	}
	o := outcome{Rows: a.rows, Reflections: a.report(w.t).Reflections}
	for _, f := range a.schema.Fields() {
		name, _ := f.Metadata.GetValue(flightsql.TypeNameKey)
		o.Columns = append(o.Columns, client.Column{Name: f.Name, Type: name})
	}
	return o
}

// Each protocol has a server of its own, so that commands meet the same state.
func TestRESTAndFlightAgree(t *testing.T) {
	suite, err := os.ReadFile("testdata/statements.txt")
	require.NoError(t, err)
	first, second := start(t), start(t)
	token, _ := first.reader("analyst", "shop")
	restReader := client.New(first.server.URL(), token)
	defer restReader.Close()
	_, flightReader := second.reader("analyst", "shop")

	for block := range strings.SplitSeq(strings.TrimSpace(string(suite)), "\n\n") {
		sql, want, _ := strings.Cut(block, "\n----\n")
		rest, ctx := first.rest, second.ctx
		if strings.HasPrefix(sql, "-- as a reader") {
			rest, ctx = restReader, flightReader
		}
		got := second.overFlight(ctx, sql)
		assert.Equal(t, overREST(t, rest, sql), got, sql)
		lines := got.Rows
		if got.Code != "" {
			lines = []string{"error " + got.Code}
		} else if len(got.Rows) > 20 {
			lines = []string{fmt.Sprint(len(got.Rows), " rows")}
		} else if got.Rows == nil {
			lines = []string{"no rows"}
		}
		if len(got.Reflections) > 0 {
			lines = append(lines, "from "+strings.Join(got.Reflections, ", "))
		}
		assert.Equal(t, want, strings.Join(lines, "\n"), "%s\n%s", sql, got.Message)
	}
}

func TestARequestsStalenessOverridesAReflections(t *testing.T) {
	w := start(t)
	const count = "SELECT count(*) AS n FROM shop.orders"
	w.setUp("ALTER REFLECTION by_hour SET (max_staleness = '1h')", "INSERT INTO shop.orders FROM shop.orders LIMIT 1")
	for staleness, want := range map[string]string{"": "30000", "0s": "30001", "1ns": "30001"} {
		reply, err := w.rest.Query(t.Context(), client.Request{SQL: count, MaxStaleness: staleness, NoCache: true})
		require.NoError(t, err)
		assert.Equal(t, want, reply.Text("n"), staleness)
		ctx := as(t.Context(), w.server.Token(), "max_staleness", staleness, "cache", "false")
		assert.Equal(t, []string{"[" + want + "]"}, w.overFlight(ctx, count).Rows, staleness)
	}
}
