package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

var rows = servertest.Rows

type exchange struct {
	status  int
	header  http.Header
	body    string
	readErr error
}

func send(t *testing.T, s *server.Server, method, path, token, contentType, body string) exchange {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL()+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Close = true
	request.Header.Set("Content-Type", contentType)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return exchange{response.StatusCode, response.Header, string(content), err}
}

func post(t *testing.T, s *server.Server, body string) exchange {
	t.Helper()
	return send(t, s, http.MethodPost, "/api/v1/query", s.Token(), "application/json", body)
}

func (e exchange) assertProblem(t *testing.T, status int, code fault.Code) {
	t.Helper()
	var problem struct {
		Status        int
		Code          fault.Code
		Title, Detail string
	}
	require.NoError(t, json.Unmarshal([]byte(e.body), &problem), e.body)
	assert.Equal(t, []any{status, status, code}, []any{e.status, problem.Status, problem.Code}, e.body)
	assert.Equal(t, "application/problem+json", e.header.Get("Content-Type"))
	assert.NotEmpty(t, problem.Title)
	assert.NotEmpty(t, problem.Detail)
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestOnlyHealthNeedsNoToken(t *testing.T) {
	s, _ := servertest.Start(t, servertest.Config(t))
	assert.Equal(t, http.StatusOK, send(t, s, http.MethodGet, "/healthz", "", "", "").status)
	for _, path := range []string{"/api/v1/query", "/api/v1/load?table=a.b"} {
		for _, token := range []string{"", "wrong"} {
			reply := send(t, s, http.MethodPost, path, token, "application/json", `{"sql": "SELECT 1"}`)
			reply.assertProblem(t, http.StatusUnauthorized, fault.Unauthenticated)
			assert.Equal(t, "Bearer", reply.header.Get("WWW-Authenticate"))
		}
	}
	send(t, s, http.MethodGet, "/api/v1/nothing", s.Token(), "", "").assertProblem(t, http.StatusNotFound, fault.NotFound)
	reply := send(t, s, http.MethodGet, "/api/v1/query", s.Token(), "", "")
	reply.assertProblem(t, http.StatusMethodNotAllowed, fault.InvalidInput)
	assert.Equal(t, "POST", reply.header.Get("Allow"))
}

func TestReplyHasTheDocumentedShape(t *testing.T) {
	s, _ := servertest.Start(t, servertest.Config(t))
	reply := post(t, s, `{"sql": "SELECT ?::HUGEINT + 1 AS n, 1.50 AS n, ? AS s", "params": [9223372036854775807, "it's"], "cache": false}`)
	assert.Regexp(t, `^\{"id":"[^"]+","columns":\[\{"name":"n","type":"HUGEINT"\},\{"name":"n","type":"DECIMAL\(3,2\)"\},\{"name":"s","type":"VARCHAR"\}\],`+
		`"rows":\[\[9223372036854775808,"1.50","it's"\]\],"acceleration":\{"reflections":\[\],"cached":false\},"elapsed_ms":[0-9.]+\}\n$`, reply.body)
	assert.Contains(t, post(t, s, `{"sql": "SELECT 1 WHERE false"}`).body, `"rows":[]`)
}

func TestBadRequests(t *testing.T) {
	s, _ := servertest.Start(t, servertest.Config(t))
	for _, body := range []string{
		``, `SELECT 1`, `[]`, `{}`, `{"sql": 1}`, `{"sql": "SELECT 1"} {}`, "{\"sql\": \"SELECT '\xff'\"}",
		`{"sql": "SELECT 1", "reflection": false}`, `{"sql": "SELECT 1", "max_staleness": "-1s"}`, `{"sql": "SELECT ?", "params": [[1]]}`,
	} {
		post(t, s, body).assertProblem(t, http.StatusBadRequest, fault.InvalidInput)
	}
	for _, terms := range []int{700, 1001} {
		post(t, s, `{"sql": "SELECT 1`+strings.Repeat("+1", terms)+`"}`).assertProblem(t, http.StatusRequestEntityTooLarge, fault.LimitExceeded)
	}
	post(t, s, `{"sql": "SELEC 1"}`).assertProblem(t, http.StatusBadRequest, fault.Syntax)
	post(t, s, `{"sql": "SELECT 'x'::INT"}`).assertProblem(t, http.StatusUnprocessableEntity, fault.Execution)
}

func TestFailedStatementsChangeNothing(t *testing.T) {
	cfg := servertest.Config(t)
	s, c := servertest.Start(t, cfg)
	rows(t, c, "CREATE SCHEMA shop")
	rows(t, c, "CREATE TABLE shop.t AS SELECT 1 AS n")
	inside := filepath.Join(cfg.DataDir, "warehouse", "file.csv")
	for sql, cause := range map[string]string{
		"SELECT * FROM shop.missing":                                                        "missing",
		"SELECT nope FROM shop.t":                                                           "nope",
		"INSERT INTO shop.t VALUES (2), ('two')":                                            "two",
		"DELETE FROM shop.t WHERE nope = 1":                                                 "nope",
		"CREATE TABLE shop.t AS SELECT 2 AS n":                                              "exists",
		"CREATE TABLE shop.u AS SELECT 'x'::INT n":                                          "'x'",
		"DELETE FROM shop.t; SELECT 1":                                                      "one statement",
		"SET threads = 1":                                                                   "",
		"COPY shop.t TO " + plan.QuoteText(inside):                                          "",
		"FROM glob(" + plan.QuoteText(filepath.Dir(inside)+"/**") + ")":                     "glob",
		"INSERT INTO shop.t SELECT if(range < 500000, '2', 'late')::INT FROM range(600000)": "late",
	} {
		body, err := json.Marshal(map[string]string{"sql": sql})
		require.NoError(t, err)
		reply := post(t, s, string(body))
		assert.Equal(t, 4, reply.status/100, "%s: %s", sql, reply.body)
		assert.Contains(t, reply.body, cause, sql)
	}
	assert.Equal(t, [][]string{{"1"}}, rows(t, c, "FROM shop.t"))
	_, err := c.Run(t.Context(), "FROM shop.u")
	assert.Error(t, err)
	assert.NoFileExists(t, inside)
}

func TestLargeResultStreamsWhole(t *testing.T) {
	_, c := servertest.Start(t, servertest.Config(t))
	got := rows(t, c, "SELECT range, repeat('x', 50) FROM range(60000)")
	require.Len(t, got, 60000)
	assert.Equal(t, "59999", got[59999][0])
}

func TestLateErrorCannotPassForAnAnswer(t *testing.T) {
	s, c := servertest.Start(t, servertest.Config(t))
	const sql = "SELECT repeat('x', 500), if(range < 100000, '1', 'late')::INT FROM range(101000)"
	reply := post(t, s, `{"sql": "`+sql+`"}`)
	require.Equal(t, http.StatusOK, reply.status)
	assert.ErrorIs(t, reply.readErr, io.ErrUnexpectedEOF)
	assert.False(t, json.Valid([]byte(reply.body)))

	_, err := c.Run(t.Context(), sql)
	assert.ErrorContains(t, err, "late")
	assert.Equal(t, fault.Execution, fault.CodeOf(err))
}

// If the query went on, the server could not stop, and the test would hang.
func TestLeavingCancelsTheQuery(t *testing.T) {
	_, c := servertest.Start(t, servertest.Config(t))
	ctx, cancel := context.WithCancel(t.Context())
	body, err := c.Send(ctx, client.Request{SQL: "FROM range(1000000000000000)"})
	require.NoError(t, err)
	defer body.Close()
	cancel()
	_, err = client.Decode(body, func(*client.Reply, []client.Cell) error { return nil })
	assert.Error(t, err)
}

func TestRestartKeepsTablesReflectionsAndToken(t *testing.T) {
	t.Setenv(auth.TokenEnv, "")
	cfg := servertest.Config(t)
	cfg.Token = ""
	first, c := servertest.Start(t, cfg)
	rows(t, c, "CREATE SCHEMA shop")
	rows(t, c, "CREATE TABLE shop.t AS SELECT range % 2 AS k, range AS v FROM range(100000)")
	rows(t, c, "CREATE REFLECTION by_k WITH (refresh = 'manual') AS SELECT k, count(*) AS n FROM shop.t GROUP BY k")
	rows(t, c, "INSERT INTO shop.t VALUES (1, 0)")

	_, err := server.Start(t.Context(), cfg, slog.New(slog.DiscardHandler))
	require.ErrorContains(t, err, "another server")
	require.NoError(t, first.Close())

	second, c := servertest.Start(t, cfg)
	assert.Equal(t, first.Token(), second.Token())
	const query = "SELECT k, count(*) FROM shop.t GROUP BY k ORDER BY k"
	assert.Equal(t, [][]string{{"0", "50000"}, {"1", "50001"}}, rows(t, c, query))
	refreshed, err := c.Run(t.Context(), "REFRESH REFLECTION by_k")
	require.NoError(t, err)
	assert.Equal(t, "incremental", refreshed.Text("mode"))
	for _, base := range []bool{false, true} {
		reply, err := c.Query(t.Context(), client.Request{SQL: query, NoReflections: base, NoCache: true})
		require.NoError(t, err)
		assert.Equal(t, base, len(reply.Acceleration.Reflections) == 0)
		assert.Equal(t, "50001", reply.Rows[1][1].String())
	}
}

func TestTypesSurviveATable(t *testing.T) {
	_, c := servertest.Start(t, servertest.Config(t))
	const query = `SELECT true b, 1 i, 9007199254740993 l, 0.1::FLOAT f, 'nan'::DOUBLE d, -12345678901234567890.50 m, 'é' s,
		'\x00'::BLOB bin, DATE '0001-01-01' AS day, TIME '23:59:59.999999' t, TIMESTAMP '1969-12-31 23:59:59.5' ts,
		TIMESTAMPTZ '2024-01-01 00:00:00+02' tz, 'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'::UUID u,
		[1, NULL] list, {'x': [1.5]} obj, map{'k': 'v'} dict, NULL::INT AS missing`
	rows(t, c, "CREATE SCHEMA shop")
	rows(t, c, "CREATE TABLE shop.t AS "+query)
	want, err := c.Run(t.Context(), query)
	require.NoError(t, err)
	got, err := c.Run(t.Context(), "FROM shop.t")
	require.NoError(t, err)
	assert.Equal(t, want.Columns, got.Columns)
	assert.Equal(t, want.Rows, got.Rows)
}

func TestLoadIsAllOrNothing(t *testing.T) {
	s, c := servertest.Start(t, servertest.Config(t))
	load := func(options url.Values, paths ...string) (*client.Loaded, error) {
		return c.Load(t.Context(), client.Upload{Table: "shop.orders", Paths: paths, Options: options})
	}
	good := writeFile(t, "it's [good]*.csv", "id,zip,day\n1,08001,2024-01-31\n")
	_, err := load(nil, good, writeFile(t, "ragged.csv", "id,zip,day\n2\n"))
	require.ErrorContains(t, err, "ragged.csv")
	_, err = c.Run(t.Context(), "FROM shop.orders")
	require.Error(t, err)

	loaded, err := load(url.Values{"type": {"id=INTEGER"}}, good)
	require.NoError(t, err)
	assert.Equal(t, &client.Loaded{Rows: 1, Created: true, Notes: []string{},
		Columns: []client.Column{{Name: "id", Type: "INTEGER"}, {Name: "zip", Type: "VARCHAR"}, {Name: "day", Type: "DATE"}}}, loaded)
	loaded, err = load(nil, writeFile(t, "more.jsonl", `{"ZIP": 10001, "Id": 2}`))
	require.NoError(t, err)
	assert.False(t, loaded.Created)

	for cause, path := range map[string]string{
		`"3.5"`:        writeFile(t, "rounded.csv", "id\n3.5\n"),
		"torn.parquet": writeFile(t, "torn.parquet", "PAR1 and no footer at all"),
		"absent.csv":   filepath.Join(t.TempDir(), "absent.csv"),
		"large.xlsx":   writeFile(t, "large.xlsx", strings.Repeat("x", 20<<20)),
	} {
		_, err = load(nil, good, path)
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, fault.InvalidInput, fault.CodeOf(err))
	}
	_, err = load(url.Values{"seperator": {";"}}, good)
	assert.ErrorContains(t, err, "seperator")

	var form bytes.Buffer
	parts := multipart.NewWriter(&form)
	for range 2 {
		part, err := parts.CreateFormFile("file", "cut.csv")
		require.NoError(t, err)
		_, err = io.WriteString(part, "id\n4\n")
		require.NoError(t, err)
	}
	for end := range form.Len() {
		send(t, s, http.MethodPost, "/api/v1/load?table=shop.orders", s.Token(), parts.FormDataContentType(), form.String()[:end]).
			assertProblem(t, http.StatusBadRequest, fault.InvalidInput)
	}
	assert.Equal(t, [][]string{{"1", "08001", "2024-01-31"}, {"2", "10001", "null"}}, rows(t, c, "FROM shop.orders ORDER BY id"))
}
