package server_test

import (
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

func TestQueriesThatAStopCutsOffAreAnswered(t *testing.T) {
	s, c := servertest.Start(t, servertest.Config(t))
	s.SetPatience(0, time.Minute, 2*time.Minute)
	flight, err := flightsql.NewClient(s.FlightAddr(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer flight.Close()

	_, err = c.Run(t.Context(), "CREATE SCHEMA db")
	require.NoError(t, err)
	const endless = "SELECT max(hash(range))::VARCHAR AS h FROM range(1000000000000000)"
	overREST, overFlight := make(chan error, 1), make(chan error, 1)
	go func() {
		_, err := c.Run(t.Context(), endless)
		overREST <- err
	}()
	go func() {
		// A query's first call may return before its first row; an update's does not.
		_, err := flight.ExecuteUpdate(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+s.Token()), "CREATE TABLE db.t AS "+endless)
		overFlight <- err
	}()
	require.Eventually(t, func() bool {
		return strings.Count(send(t, s, http.MethodGet, "/api/v1/queries?state=running", s.Token(), "", "").body, endless) == 2
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, s.Close())

	err = <-overREST
	assert.Equal(t, fault.Cancelled, fault.CodeOf(err))
	assert.ErrorContains(t, err, "the server is stopping")
	err = <-overFlight
	assert.Equal(t, codes.Canceled, status.Code(err))
	assert.ErrorContains(t, err, "the server is stopping")
}

func TestAStopGivesUpOnWorkThatWillNotEnd(t *testing.T) {
	cfg := servertest.Config(t)
	s, _ := servertest.Start(t, cfg)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	entered, release, dropped := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	s.AlsoServe(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		close(entered)
		<-release
	}))
	go func() {
		_, err := client.New("http://"+listener.Addr().String(), s.Token()).Run(t.Context(), "SELECT 1")
		dropped <- err
	}()
	<-entered
	s.SetPatience(0, 0, 50*time.Millisecond)
	require.ErrorContains(t, s.Close(), "cannot be interrupted")
	require.Error(t, <-dropped)

	// The work may yet write, so the directory is nobody else's until it ends.
	quiet := slog.New(slog.DiscardHandler)
	_, err = server.Start(t.Context(), cfg, quiet)
	require.ErrorContains(t, err, "another server")
	close(release)
	require.Eventually(t, func() bool {
		next, err := server.Start(t.Context(), cfg, quiet)
		return err == nil && next.Close() == nil
	}, time.Minute, 10*time.Millisecond)
}
