package rest_test

import (
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

func TestTLS(t *testing.T) {
	// httptest has a certificate for loopback, and a client that trusts it.
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	files, cfg := server.TLS{Cert: save("CERTIFICATE", lender.Certificate().Raw), Key: save("PRIVATE KEY", key)}, servertest.Config(t)
	for _, cfg.TLS = range []server.TLS{{Cert: files.Cert}, {Cert: files.Key, Key: files.Cert}} {
		_, err := server.Start(t.Context(), cfg, slog.New(slog.DiscardHandler))
		require.ErrorContains(t, err, "TLS")
	}

	cfg.TLS = files
	admin := startWith(t, cfg)
	status := func(url string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/api/v1/query", strings.NewReader(`{"sql": "SELECT 1"}`))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+admin.token)
		response, err := lender.Client().Do(request)
		if err != nil {
			return 0, err.Error()
		}
		defer response.Body.Close()
		return response.StatusCode, response.Proto
	}
	code, protocol := status(admin.server.URL())
	assert.Equal(t, []any{http.StatusOK, "HTTP/2.0"}, []any{code, protocol})
	code, _ = status(strings.Replace(admin.server.URL(), "https:", "http:", 1))
	assert.NotEqual(t, http.StatusOK, code)
}
