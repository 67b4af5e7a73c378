package rest

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json")

func TestOpenAPIDocumentIsCurrent(t *testing.T) {
	const path = "../../docs/openapi.json"
	served := httptest.NewRecorder()
	new(API).Handler().ServeHTTP(served, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1/openapi.json", nil))
	var want bytes.Buffer
	require.NoError(t, json.Indent(&want, served.Body.Bytes(), "", "  "))
	want.WriteByte('\n')
	if *update {
		require.NoError(t, os.WriteFile(path, want.Bytes(), 0o644))
	}
	committed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want.Bytes(), committed), "run: go test ./api/rest -run OpenAPI -update")
}
