package rest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/server/servertest"
)

func BenchmarkQuery(b *testing.B) {
	s, c := servertest.Start(b, servertest.Config(b))
	servertest.Rows(b, c, "CREATE SCHEMA logs")
	servertest.Rows(b, c, "CREATE TABLE logs.events AS SELECT range AS id, 'c' || range % 20 AS country, range / 7 AS score FROM range(200000)")
	servertest.Rows(b, c, createByCountry)
	call := func(b *testing.B, path, token, accept, body string) []byte {
		request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, s.URL()+"/api/v1"+path, strings.NewReader(body))
		require.NoError(b, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {accept}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(b, err)
		defer response.Body.Close()
		content, err := io.ReadAll(response.Body)
		require.NoError(b, err)
		require.Equal(b, http.StatusOK, response.StatusCode)
		return content
	}
	var limited struct{ Token string }
	require.NoError(b, json.Unmarshal(call(b, "/tokens", s.Token(), "", `{"name": "l", "role": "reader", "namespaces": ["logs"]}`), &limited))
	const filtered = "SELECT country, count(*) FROM logs.events WHERE country <> '%d' GROUP BY ALL"
	for _, run := range []struct {
		name, token, accept, sql string
		cache, varied            bool
	}{
		{"cache off", s.Token(), "", filtered, false, true},
		{"cache miss", s.Token(), "", filtered, true, true},
		{"cache hit", s.Token(), "", filtered, true, false},
		{"limited token", limited.Token, "", filtered, false, true},
		{"all rows as JSON", s.Token(), "", "FROM logs.events OFFSET %d", false, false},
		{"all rows as CSV", s.Token(), csvType, "FROM logs.events OFFSET %d", false, false},
		{"all rows as Arrow", s.Token(), arrowType, "FROM logs.events OFFSET %d", false, false},
	} {
		b.Run(run.name, func(b *testing.B) {
			for n := 0; b.Loop(); {
				if run.varied {
					n++
				}
				call(b, "/query", run.token, run.accept, fmt.Sprintf(`{"sql": %q, "cache": %t}`, fmt.Sprintf(run.sql, n), run.cache))
			}
		})
	}
}

func BenchmarkFullHistory(b *testing.B) {
	s, c := servertest.Start(b, servertest.Config(b))
	servertest.Rows(b, c, "CREATE SCHEMA logs")
	servertest.Rows(b, c, "CREATE TABLE logs.events AS SELECT range AS id, 'c' || range % 20 AS country, range / 7 AS score FROM range(200000)")
	servertest.Rows(b, c, createByCountry)
	for n := range 10_000 {
		servertest.Rows(b, c, fmt.Sprintf("SELECT country, count(*) FROM logs.events WHERE country <> '%d' GROUP BY ALL", n))
		if n%200 == 0 { // Only so many of a batch keep their profiles.
			require.NoError(b, s.Queries().FlushHistory(b.Context()))
		}
	}
	for name, sql := range map[string]string{
		"count":   "SELECT count(*) FROM sys.queries",
		"slowest": "SELECT sql, elapsed_ms, reflections FROM sys.queries ORDER BY elapsed_ms DESC LIMIT 10",
		"whole":   "FROM sys.queries ORDER BY started DESC LIMIT 10",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				servertest.Rows(b, c, sql)
			}
		})
	}
}
