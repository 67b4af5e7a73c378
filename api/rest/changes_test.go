package rest_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

// watched is a server with an alerting reflection that the scheduler keeps current.
type watched struct {
	*testing.T
	*server.Server
	run func(sql string)
}

const alertFeed = "/api/v1/reflections/failed%2Flogins/changes"

func newWatched(t *testing.T) watched {
	cfg := servertest.Config(t)
	cfg.Scheduler.Settle = 0
	s, c := servertest.Start(t, cfg)
	w := watched{t, s, func(sql string) { servertest.Rows(t, c, sql) }}
	w.run("CREATE SCHEMA logs")
	w.run("CREATE SCHEMA open")
	w.run("CREATE TABLE logs.logins AS SELECT 'ann' AS who")
	w.run(`CREATE REFLECTION "failed/logins" AS SELECT who, count(*) AS n FROM logs.logins GROUP BY who HAVING n > 1`)
	return w
}

func (w watched) send(method, path, token, lastID, body string) opened {
	request, err := http.NewRequestWithContext(w.Context(), method, w.URL()+path, strings.NewReader(body))
	require.NoError(w, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Last-Event-Id": {lastID}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(w, err)
	w.Cleanup(func() { response.Body.Close() })
	return opened{response}
}

func (w watched) text(response opened) string {
	body, err := io.ReadAll(response.Body)
	require.NoError(w, err)
	return string(body)
}

func (w watched) reader(name, namespace string) string {
	reply := w.text(w.send("POST", "/api/v1/tokens", w.Token(), "", `{"name": "`+name+`", "role": "reader", "namespaces": ["`+namespace+`"]}`))
	_, secret, found := strings.Cut(reply, `"token":"`)
	require.True(w, found, reply)
	return secret[:strings.IndexByte(secret, '"')]
}

// follow returns a function that skips to the next event of a kind, and gives its fields.
func (w watched) follow(token, lastID string) func(kind string) map[string]string {
	response := w.send("GET", alertFeed, token, lastID, "")
	require.Equal(w, "text/event-stream", response.Header.Get("Content-Type"))
	lines := bufio.NewScanner(response.Body)
	return func(kind string) map[string]string {
		for event := map[string]string{}; lines.Scan(); {
			if name, value, ok := strings.Cut(lines.Text(), ": "); ok {
				event[name] = value
			} else if event["event"] == kind {
				return event
			} else {
				require.Equal(w, "heartbeat", event["event"], event)
				clear(event)
			}
		}
		return nil
	}
}

func TestChangesStreamAndResume(t *testing.T) {
	w := newWatched(t)
	next := w.follow(w.Token(), "")
	first := next("heartbeat")
	assert.Contains(t, first["data"], `"status":"current","lag_seconds":0,"failure":null`)
	w.run("INSERT INTO logs.logins VALUES ('ann')")
	alert := next("change")
	assert.Contains(t, alert["data"], `"added":[{"who":"ann","n":2}],"changed":[],"removed":[]`)
	assert.Equal(t, alert, w.follow(w.Token(), first["id"])("change"))
	assert.Equal(t, alert["id"], w.follow(w.Token(), "expired-7")("gap")["id"])

	w.run(`DROP REFLECTION "failed/logins"`)
	assert.Contains(t, next("error")["data"], "not_found")
	assert.Equal(t, http.StatusNotFound, w.send("GET", alertFeed, w.Token(), "", "").StatusCode)
}

func TestChangesAndMetricsKeepToATokensNamespaces(t *testing.T) {
	w := newWatched(t)
	outsider, insider := w.reader("outsider", "open"), w.reader("insider", "logs")
	assert.Equal(t, http.StatusNotFound, w.send("GET", alertFeed, outsider, "", "").StatusCode)
	assert.Equal(t, http.StatusUnauthorized, w.send("GET", alertFeed, "wrong", "", "").StatusCode)
	assert.Equal(t, http.StatusForbidden, w.send("GET", "/metrics", insider, "", "").StatusCode)
	assert.Equal(t, http.StatusUnauthorized, w.send("GET", "/metrics", "wrong", "", "").StatusCode)

	next := w.follow(insider, "")
	w.run("INSERT INTO logs.logins VALUES ('ann')")
	require.NotNil(t, next("change"))
	require.Equal(t, http.StatusNoContent, w.send("DELETE", "/api/v1/tokens/insider", w.Token(), "", "").StatusCode)
	w.run("INSERT INTO logs.logins VALUES ('ann')")
	assert.Contains(t, next("error")["data"], "unauthenticated")
}

func TestMetrics(t *testing.T) {
	w := newWatched(t)
	w.run("SELECT count(*) FROM logs.logins")
	w.run("SELECT 1")
	metrics := w.text(w.send("GET", "/metrics", w.Token(), "", ""))
	for _, line := range []string{
		`iceblink_queries_total{answered_by="reflection"} 1`, `iceblink_queries_total{answered_by="base"} 1`,
		`iceblink_reflection_lag_seconds{reflection="failed/logins"} 0`, `iceblink_refreshes_total{mode="full",reflection="failed/logins"} 1`,
		`iceblink_refresh_failures_total{reflection="failed/logins"} 0`,
	} {
		assert.Contains(t, metrics, line+"\n")
	}
	w.run(`DROP REFLECTION "failed/logins"`)
	assert.Eventually(t, func() bool {
		return !strings.Contains(w.text(w.send("GET", "/metrics", w.Token(), "", "")), "failed/logins")
	}, time.Minute, 10*time.Millisecond)
}
