package flight_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"

	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

func TestEveryCallNeedsAToken(t *testing.T) {
	w := start(t)
	for _, ctx := range []context.Context{t.Context(), as(t.Context(), "wrong"), as(t.Context(), "wrong?cache=false"), as(t.Context(), "")} {
		_, err := w.Execute(ctx, "SELECT 1")
		assertCode(t, codes.Unauthenticated, err)
		_, err = w.DoGet(ctx, &arrowflight.Ticket{Ticket: []byte("SELECT 1")})
		assertCode(t, codes.Unauthenticated, err)
		// The client reports only EOF if the refusal comes before it has sent the statement.
		if _, err = w.ExecuteUpdate(ctx, "DROP TABLE shop.orders"); !errors.Is(err, io.EOF) {
			assertCode(t, codes.Unauthenticated, err)
		}
		_, err = w.Prepare(ctx, "SELECT 1")
		assertCode(t, codes.Unauthenticated, err)
		_, err = w.GetSqlInfo(ctx, nil)
		assertCode(t, codes.Unauthenticated, err)
	}
	_, err := w.Client.Client.AuthenticateBasicToken(t.Context(), w.server.Token(), "wrong")
	assertCode(t, codes.Unauthenticated, err)
	_, err = w.Execute(as(t.Context(), w.server.Token()), "FROM shop.orders LIMIT 1")
	require.NoError(t, err)
}

func TestTLS(t *testing.T) {
	// This is only for its certificate, which is good for loopback.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	both := filepath.Join(t.TempDir(), "both.pem")
	require.NoError(t, os.WriteFile(both, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	cfg := servertest.Config(t)
	cfg.TLS = server.TLS{Cert: both, Key: both}
	w := &world{t: t, ctx: as(t.Context(), cfg.Token)}
	w.server, _ = servertest.Start(t, cfg)
	assert.Contains(t, w.server.FlightURL(), "grpc+tls://")

	_, err = w.dial().Execute(w.ctx, "SELECT 1")
	assertCode(t, codes.Unavailable, err)
	trust, err := credentials.NewClientTLSFromFile(both, "")
	require.NoError(t, err)
	w.Client, err = flightsql.NewClient(w.server.FlightAddr(), nil, nil, grpc.WithTransportCredentials(trust))
	require.NoError(t, err)
	defer w.Close()
	assert.Equal(t, "[1]", w.query("SELECT 1").String())
}

func TestPlainFlight(t *testing.T) {
	w := start(t, func(cfg *server.Config) { cfg.Token = "a:token?with=marks" })
	plain := w.Client.Client
	ctx, err := plain.AuthenticateBasicToken(t.Context(), "anyone", w.server.Token())
	require.NoError(t, err)
	// A statement that begins with a line break begins like a protobuf message.
	for _, sql := range []string{"SELECT count(*) FROM shop.east", "\n\tSELECT count(*) FROM shop.east"} {
		assert.Equal(t, "[10000]", w.must(plain.GetFlightInfo(ctx, &arrowflight.FlightDescriptor{Type: arrowflight.DescriptorCMD, Cmd: []byte(sql)})).String())
	}
	flights, err := plain.ListFlights(ctx, &arrowflight.Criteria{})
	require.NoError(t, err)
	rows := map[string]int{}
	for {
		info, err := flights.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		listed := w.must(info, err)
		assert.Len(t, w.must(plain.GetFlightInfo(ctx, info.GetFlightDescriptor())).rows, len(listed.rows))
		rows[strings.Join(info.GetFlightDescriptor().GetPath(), ".")] = len(listed.rows)
	}
	assert.Equal(t, map[string]int{"iceblink.shop.orders": 30000, "iceblink.shop.east": 10000}, rows)
}

func TestSessionOptions(t *testing.T) {
	w := start(t)
	const query = "SELECT count(*), hour(TIMESTAMPTZ '2026-01-01 00:00:00+00') FROM shop.orders"
	without := *w
	w.Client = w.dial(arrowflight.NewClientCookieMiddleware())
	values, err := arrowflight.NewSessionOptionValues(map[string]any{"TimeZone": "Asia/Tokyo", "reflections": false, "catalog": "iceblink"})
	require.NoError(t, err)
	result, err := w.SetSessionOptions(w.ctx, &arrowflight.SetSessionOptionsRequest{SessionOptions: values})
	require.NoError(t, err)
	assert.Empty(t, result.GetErrors())

	values, err = arrowflight.NewSessionOptionValues(map[string]any{"timezone": "Mars/Olympus", "cache": "perhaps", "catalog": "other", "threads": int64(1)})
	require.NoError(t, err)
	result, err = w.SetSessionOptions(w.ctx, &arrowflight.SetSessionOptionsRequest{SessionOptions: values})
	require.NoError(t, err)
	assert.Len(t, result.GetErrors(), 4)
	assert.Equal(t, arrowflight.SetSessionOptionsResultErrorInvalidName, result.GetErrors()["threads"].GetValue())

	current, err := w.GetSessionOptions(w.ctx, &arrowflight.GetSessionOptionsRequest{})
	require.NoError(t, err)
	assert.Equal(t, "Asia/Tokyo", current.GetSessionOptions()["timezone"].GetStringValue())
	got := w.query(query)
	assert.Equal(t, "[30000,9]", got.String())
	assert.Empty(t, got.report(t).Reflections)
	assert.Equal(t, "[30000,0]", without.query(query).String(), "the session reached another client")

	got, err = w.try(as(t.Context(), w.server.Token(), "timezone", "Europe/Paris"), query)
	require.NoError(t, err)
	assert.Equal(t, "[30000,1]", got.String())

	_, err = w.CloseSession(w.ctx, &arrowflight.CloseSessionRequest{})
	require.NoError(t, err)
	assert.Equal(t, "[30000,0]", w.query(query).String())

	got, err = w.try(as(t.Context(), w.server.Token()+"?timezone=Asia/Dubai"), query)
	require.NoError(t, err)
	assert.Equal(t, "[30000,4]", got.String())
	for _, options := range []string{"?zone=UTC", "?max_staleness=soon", "?types=all"} {
		_, err = w.try(as(t.Context(), w.server.Token()+options), query)
		assertCode(t, codes.InvalidArgument, err)
	}
	_, err = w.try(as(t.Context(), w.server.Token(), "timeout", "1ms"), endlessWork)
	assertCode(t, codes.DeadlineExceeded, err)
}
