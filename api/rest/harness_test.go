package rest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

type object = map[string]any

// caller sends requests to a real server with one token.
type caller struct {
	*testing.T
	server *server.Server
	token  string
	accept string
}

// start returns the admin of a new server.
func start(t *testing.T, configure ...func(*server.Config)) caller {
	cfg := servertest.Config(t)
	for _, change := range configure {
		change(&cfg)
	}
	return startWith(t, cfg)
}

func startWith(t *testing.T, cfg server.Config) caller {
	s, _ := servertest.Start(t, cfg)
	return caller{T: t, server: s, token: s.Token()}
}

func (c caller) accepting(contentType string) caller {
	c.accept = contentType
	return c
}

// as returns the holder of a new token.
func (c caller) as(grant object) caller {
	c.token = c.ok("POST /tokens", grant).text("token")
	return c
}

func (c caller) reader(name string, namespaces ...string) caller {
	return c.as(object{"name": name, "role": "reader", "namespaces": append([]string{}, namespaces...)})
}

// open sends a request such as "GET /me", and leaves the reply unread.
func (c caller) open(ctx context.Context, route string, body any) *http.Response {
	c.Helper()
	var content []byte
	if body != nil {
		var err error
		content, err = json.Marshal(body)
		require.NoError(c, err)
	}
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, c.server.URL()+"/api/v1"+path, bytes.NewReader(content))
	require.NoError(c, err)
	request.Close = true
	request.Header.Set("Accept", c.accept)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(c, err, route)
	c.Cleanup(func() { _ = response.Body.Close() })
	return response
}

type answer struct {
	*testing.T
	status  int
	header  http.Header
	body    string
	readErr error
}

func (c caller) send(route string, body any) answer {
	c.Helper()
	response := c.open(c.Context(), route, body)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return answer{c.T, response.StatusCode, response.Header, string(content), err}
}

func (c caller) ok(route string, body any) answer {
	c.Helper()
	a := c.send(route, body)
	require.NoError(c, a.readErr)
	require.Equal(c, 2, a.status/100, "%s %.200v: %s", route, body, a.body)
	return a
}

func (c caller) get(path string) answer { c.Helper(); return c.ok("GET "+path, nil) }

func (c caller) try(sql string) answer { c.Helper(); return c.send("POST /query", object{"sql": sql}) }

// run returns the last statement's answer.
func (c caller) run(statements ...string) (a answer) {
	c.Helper()
	for _, sql := range statements {
		a = c.ok("POST /query", object{"sql": sql})
	}
	return a
}

// endless has more rows than anyone reads, and costs nothing while they are not read.
const endless = "FROM range(1000000000000000)"

// opened is a response whose body is closed when the test ends.
type opened struct{ *http.Response }

// hold takes a turn until the returned function is called.
func (c caller) hold() (opened, context.CancelFunc) {
	c.Helper()
	ctx, leave := context.WithCancel(c.Context())
	response := c.open(ctx, "POST /query", object{"sql": endless})
	c.Cleanup(func() { response.Body.Close() })
	require.Equal(c, http.StatusOK, response.StatusCode)
	return opened{response}, leave
}

// await polls until the value at a path of a reply is as wanted.
func (c caller) await(url, path, want string) {
	c.Helper()
	for deadline := time.Now().Add(time.Minute); c.get(url).text(path) != want; time.Sleep(10 * time.Millisecond) {
		require.True(c, time.Now().Before(deadline), "%s of %s never became %s", path, url, want)
	}
}

// at follows a path such as "rows.0.1" into the body. "*" takes every item.
func (a answer) at(path string) any {
	a.Helper()
	var value any
	decoder := json.NewDecoder(strings.NewReader(a.body))
	decoder.UseNumber()
	require.NoError(a, decoder.Decode(&value), a.body)
	return descend(value, strings.Split(path, "."))
}

func descend(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	switch value := value.(type) {
	case object:
		return descend(value[path[0]], path[1:])
	case []any:
		all := []any{}
		for i, item := range value {
			if path[0] == fmt.Sprint(i) {
				return descend(item, path[1:])
			}
			all = append(all, descend(item, path[1:]))
		}
		if path[0] == "*" {
			return all
		}
	}
	return nil
}

func (a answer) text(path string) string { a.Helper(); return fmt.Sprint(a.at(path)) }

// has asserts the values at pairs of path and text.
func (a answer) has(pairs ...string) answer {
	a.Helper()
	for i := 0; i < len(pairs); i += 2 {
		assert.Equal(a, pairs[i+1], a.text(pairs[i]), "%s in %.2000s", pairs[i], a.body)
	}
	return a
}

func (a answer) fails(status int, code fault.Code) answer {
	a.Helper()
	assert.Equal(a, status, a.status, "%.2000s", a.body)
	assert.Equal(a, "application/problem+json", a.header.Get("Content-Type"))
	return a.has("code", string(code), "status", fmt.Sprint(status))
}

func (a answer) forbidden() answer { a.Helper(); return a.fails(http.StatusForbidden, fault.Forbidden) }
func (a answer) notFound() answer  { a.Helper(); return a.fails(http.StatusNotFound, fault.NotFound) }
func (a answer) invalid() answer {
	a.Helper()
	return a.fails(http.StatusBadRequest, fault.InvalidInput)
}

const (
	createByCountry = "CREATE REFLECTION by_country AS SELECT country, count(*) AS n FROM logs.events GROUP BY ALL"
	byCountry       = "SELECT country, count(*) FROM logs.events GROUP BY ALL ORDER BY ALL"
)

func (c caller) createEvents() {
	c.Helper()
	c.run("CREATE SCHEMA logs", `CREATE TABLE logs.events PARTITIONED BY (day(ts)) AS SELECT range::INT % 10 AS person,
		if(range % 4 = 0, 'DE', 'FR') AS country, TIMESTAMPTZ '2024-01-01 23:00:00+00' + to_milliseconds(range) AS ts FROM range(100000)`)
}
