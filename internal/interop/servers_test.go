package interop

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/engine/trino"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/internal/testenv"
)

// TestMain is also the server that a test kills.
func TestMain(m *testing.M) {
	encoded := os.Getenv("ICEBLINK_TEST_SERVER")
	if encoded == "" {
		os.Exit(m.Run())
	}
	var cfg server.Config
	if err := json.Unmarshal([]byte(encoded), &struct {
		Data  *string
		Lake  *catalog.Config
		State *store.Config
	}{&cfg.DataDir, &cfg.Lake, &cfg.State}); err != nil {
		panic(err)
	}
	defaults := server.DefaultConfig()
	cfg.HTTP, cfg.Flight, cfg.Token, cfg.Limits, cfg.Scheduler.Off = "127.0.0.1:0", server.NoFlight, "test-token", defaults.Limits, true
	s, err := server.Start(context.Background(), cfg, slog.Default())
	if err != nil {
		panic(err)
	}
	fmt.Println(s.URL())
	_, _ = io.Copy(io.Discard, os.Stdin) // It ends with the test's process at the latest.
}

// site is a lakehouse and a state database, for several servers.
type site struct {
	*testing.T
	rest  *catalogtest.REST
	s3    *catalogtest.S3
	state string
}

func newSite(t *testing.T, state string) site {
	s := site{t, catalogtest.StartREST("s3://bucket"), catalogtest.StartS3(), state}
	t.Cleanup(s.rest.Close)
	t.Cleanup(s.s3.Close)
	return s
}

func (s site) config(name string) server.Config {
	cfg, properties := servertest.Config(s), s.s3.Properties()
	properties["header.X-Server"] = name
	cfg.Lake.Catalogs = []catalog.Connection{{Name: "lake", Type: "rest", URI: s.rest.URL, Writable: true, Timeout: patience, Properties: properties}}
	cfg.State.URI, cfg.Scheduler.Settle, cfg.Scheduler.Poll = s.state, time.Millisecond, 50*time.Millisecond
	return cfg
}

// spawn starts a server in a process of its own, whose leases are short.
func (s site) spawn(name string) (_ *client.Client, kill func()) {
	cfg := s.config(name)
	cfg.State.Lease = 6 * time.Second
	encoded, err := json.Marshal(map[string]any{"Data": cfg.DataDir, "Lake": cfg.Lake, "State": cfg.State})
	require.NoError(s, err)
	process := exec.Command(os.Args[0])
	process.Env, process.Stderr = append(os.Environ(), "ICEBLINK_TEST_SERVER="+string(encoded)), s.Output()
	_, err = process.StdinPipe()
	require.NoError(s, err)
	out, err := process.StdoutPipe()
	require.NoError(s, err)
	require.NoError(s, process.Start())
	kill = sync.OnceFunc(func() { _, _ = process.Process.Kill(), process.Wait() })
	s.Cleanup(kill)
	address, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(s, err)
	return client.New(strings.TrimSpace(address), cfg.Token), kill
}

const (
	patience = 2 * time.Minute
	totals   = "SELECT k, count(*) AS n, sum(i) AS total FROM db.t GROUP BY k"
)

func numbers(from, to int) string {
	return fmt.Sprintf("SELECT i, i %% 3 AS k FROM range(%d, %d) r(i)", from, to)
}

// requireServed checks that the reflection r answers for the numbers below count.
func requireServed(t testing.TB, c *client.Client, count int) {
	t.Helper()
	reply, err := c.Run(t.Context(), "/*+ choose_reflections(r) */ SELECT count(*), sum(i) FROM db.t")
	require.NoError(t, err)
	require.Equal(t, [][]string{{fmt.Sprint(count), fmt.Sprint(count * (count - 1) / 2)}}, texts(reply))
	require.Equal(t, []string{"r"}, reply.Acceleration.Reflections)
}

func await(t testing.TB, c *client.Client, sql, want string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		got := fmt.Sprint(servertest.Rows(t, c, sql))
		if got == want || time.Now().After(deadline) {
			require.Equal(t, want, got, sql)
			return
		}
	}
}

func TestServersOnSQLite(t *testing.T) {
	severalServers(t, func(t testing.TB) string { return "sqlite:///" + filepath.Join(t.TempDir(), "state.db") })
}

func TestInteropServersOnPostgreSQL(t *testing.T) { severalServers(t, testenv.Postgres) }

func severalServers(t *testing.T, database func(testing.TB) string) {
	t.Run("each sees what the other did at once", func(t *testing.T) { changesShowAtOnce(newSite(t, database(t))) })
	t.Run("they take turns", func(t *testing.T) { serversTakeTurns(newSite(t, database(t))) })
	t.Run("killed before its commit", func(t *testing.T) { killedWhileRefreshing(newSite(t, database(t)), false) })
	t.Run("killed after its commit", func(t *testing.T) { killedWhileRefreshing(newSite(t, database(t)), true) })
}

// call sends a request as the admin, and returns the reply's body.
func call(t testing.TB, to *server.Server, method, path, body string) io.Reader {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, to.URL()+"/api/v1"+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+to.Token())
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Less(t, response.StatusCode, http.StatusMultipleChoices, path)
	return response.Body
}

func changesShowAtOnce(s site) {
	first, a := servertest.Start(s, s.config("a"))
	second, b := servertest.Start(s, s.config("b"))
	run := func(c *client.Client, sql string) [][]string { s.Helper(); return servertest.Rows(s, c, sql) }
	run(a, "CREATE SCHEMA db")
	run(a, "CREATE TABLE db.t AS "+numbers(0, 100))
	for i := range 3 {
		run(a, fmt.Sprint("CREATE OR REPLACE VIEW db.v AS SELECT count(*) + ", i, " FROM db.t"))
		require.Equal(s, [][]string{{fmt.Sprint(100 + i)}}, run(b, "FROM db.v"))
	}

	run(a, "CREATE REFLECTION r WITH (refresh = 'manual') AS "+totals)
	requireServed(s, b, 100)
	run(b, "INSERT INTO db.t "+numbers(100, 200))
	requireServed(s, a, 200)
	require.Equal(s, "incremental", run(b, "REFRESH REFLECTION r")[0][1])
	require.Equal(s, "none", run(a, "REFRESH REFLECTION r")[0][1])
	require.Equal(s, [][]string{{"full"}, {"incremental"}}, run(a, "SELECT mode FROM sys.refreshes ORDER BY started"))
	run(b, "DROP REFLECTION r")
	_, err := a.Run(s.Context(), "ALTER REFLECTION r DISABLE")
	require.Equal(s, fault.NotFound, fault.CodeOf(err))

	var created struct{ Token string }
	require.NoError(s, json.NewDecoder(call(s, first, http.MethodPost, "/tokens", `{"name": "panel", "role": "reader"}`)).Decode(&created))
	reader := client.New(second.URL(), created.Token)
	defer reader.Close()
	run(reader, "FROM db.v")
	call(s, first, http.MethodDelete, "/tokens/panel", "")
	_, err = reader.Run(s.Context(), "FROM db.v")
	require.Equal(s, fault.Unauthenticated, fault.CodeOf(err))
}

// Both servers refresh, publish and clean up, as fast as they can.
func serversTakeTurns(s site) {
	var servers [2]*server.Server
	var clients [2]*client.Client
	for i := range servers {
		cfg := s.config(fmt.Sprint(i))
		cfg.Scheduler.Retention = 200 * time.Millisecond
		servers[i], clients[i] = servertest.Start(s, cfg)
	}
	servertest.Rows(s, clients[0], "CREATE SCHEMA db")
	servertest.Rows(s, clients[0], "CREATE TABLE db.t AS "+numbers(0, 10))
	servertest.Rows(s, clients[0], "CREATE REFLECTION r WITH (publish = 'db.totals') AS "+totals)
	feed := bufio.NewScanner(call(s, servers[1], http.MethodGet, "/reflections/r/changes", ""))
	for i := 1; i < 6; i++ {
		servertest.Rows(s, clients[i%2], "INSERT INTO db.t "+numbers(10*i, 10*i+10))
		servertest.Rows(s, clients[0], "REFRESH REFLECTION r")
		requireServed(s, clients[1], 10*i+10)
	}
	await(s, clients[1], "SELECT sum(n), sum(total) FROM db.totals", "[[60 1770]]")
	require.Equal(s, [][]string{{"50", "0"}}, servertest.Rows(s, clients[1], "SELECT sum(source_rows) FILTER (mode = 'incremental'), count(error) FROM sys.refreshes"))
	// The last group's last total reaches a listener on either server.
	for !bytes.Contains(feed.Bytes(), []byte("610")) {
		require.True(s, feed.Scan(), feed.Err())
		require.NotContains(s, feed.Text(), "gap")
	}
}

func killedWhileRefreshing(s site, committed bool) {
	doomed, kill := s.spawn("doomed")
	_, survivor := servertest.Start(s, s.config("survivor"))
	for _, sql := range []string{
		"CREATE SCHEMA db", "CREATE TABLE db.t AS " + numbers(0, 100), "CREATE REFLECTION r WITH (refresh = 'manual') AS " + totals,
		"INSERT INTO db.t " + numbers(100, 200),
	} {
		servertest.Rows(s, survivor, sql)
	}
	reached, commits := make(chan struct{}), make(chan string, 100)
	s.rest.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		isCommit, sender := r.Method == http.MethodPost && strings.Contains(r.URL.Path, "/tables/r_"), r.Header.Get("X-Server")
		if isCommit && (sender != "doomed" || committed) {
			commits <- sender
		}
		if !isCommit || sender != "doomed" {
			next.ServeHTTP(w, r)
			return
		}
		if committed {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		_, _ = io.Copy(io.Discard, r.Body) // Only then is the sender's death noticed.
		close(reached)
		<-r.Context().Done()
	})
	ended := make(chan error, 1)
	go func() {
		_, err := doomed.Run(s.Context(), "REFRESH REFLECTION r")
		ended <- err
	}()
	select {
	case <-reached:
	case err := <-ended:
		require.FailNow(s, "the refresh ended without a commit", err)
	}
	requireServed(s, survivor, 200)
	kill()

	servertest.Rows(s, survivor, "ALTER REFLECTION r SET (refresh = 'on change')")
	await(s, survivor, "SELECT status FROM sys.reflections", "[[current]]")
	requireServed(s, survivor, 200)
	require.Len(s, commits, 1)
	require.Equal(s, map[bool]string{true: "doomed", false: "survivor"}[committed], <-commits)
}

func TestSharedStateNeedsASharedCatalog(t *testing.T) {
	cfg := servertest.Config(t)
	cfg.State.URI = "sqlite:///" + filepath.Join(t.TempDir(), "state.db")
	_, err := server.Start(t.Context(), cfg, slog.Default())
	require.ErrorContains(t, err, "must share a catalog")
}

func TestAJoinAsksForItsTablesAtOnce(t *testing.T) {
	s := newSite(t, "")
	cfg := s.config("only")
	cfg.Scheduler.Off = true
	_, c := servertest.Start(t, cfg)
	for _, sql := range []string{"CREATE SCHEMA db", "CREATE TABLE db.t AS SELECT 1 a", "CREATE TABLE db.u AS SELECT 2 b", "CREATE VIEW db.v AS FROM db.u"} {
		servertest.Rows(t, c, sql)
	}
	var arrived atomic.Int64
	both := make(chan struct{})
	s.rest.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if arrived.Add(1) == 2 {
			close(both)
		}
		select {
		case <-both:
		case <-r.Context().Done():
		}
		next.ServeHTTP(w, r)
	})
	require.Equal(t, [][]string{{"1", "2"}}, servertest.Rows(t, c, "FROM db.t, db.v"))
}

func TestWhileTrinoIsDownReflectionsServe(t *testing.T) {
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	cfg := newSite(t, "").config("only")
	cfg.Trino = trino.Config{URI: strings.Replace(down.URL, "//", "//me@", 1), Catalogs: map[string]string{"lake": "iceberg"}, Threshold: "0"}
	_, c := servertest.Start(t, cfg)
	for _, sql := range []string{"CREATE SCHEMA db", "CREATE TABLE db.t AS " + numbers(0, 100), "CREATE REFLECTION r WITH (engine = 'duckdb') AS " + totals} {
		servertest.Rows(t, c, sql)
	}
	requireServed(t, c, 100)
	_, err := c.Run(t.Context(), "SELECT max(i) FROM db.t")
	require.Equal(t, fault.Unavailable, fault.CodeOf(err), err)
	require.ErrorContains(t, err, "Trino is unavailable")
	require.Equal(t, [][]string{{"99"}}, servertest.Rows(t, c, "SELECT /*+ engine(duckdb) */ max(i) FROM db.t"))
	_, err = c.Run(t.Context(), "SELECT /*+ engine(spark) */ 1")
	require.ErrorContains(t, err, "auto, duckdb or trino")
}

func TestOnlyOneQueryWaitsForATrinoThatIsDown(t *testing.T) {
	var requests atomic.Int64
	waiting, release := make(chan struct{}), make(chan struct{})
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) == 2 {
			close(waiting)
			<-release
		}
		panic(http.ErrAbortHandler)
	}))
	defer down.Close()
	cfg := newSite(t, "").config("only")
	cfg.Trino = trino.Config{URI: strings.Replace(down.URL, "//", "//me@", 1), Catalogs: map[string]string{"lake": "iceberg"}, Timeout: time.Hour}
	_, c := servertest.Start(t, cfg)
	ask := func() fault.Code {
		_, err := c.Run(t.Context(), "SELECT /*+ engine(trino) */ 1")
		return fault.CodeOf(err)
	}
	require.Equal(t, fault.Unavailable, ask())
	probed := make(chan fault.Code)
	go func() { probed <- ask() }()
	<-waiting
	meanwhile := ask()
	close(release)
	require.Equal(t, []fault.Code{fault.Unavailable, fault.Unavailable}, []fault.Code{meanwhile, <-probed})
	require.EqualValues(t, 2, requests.Load())

	// Nor is a refused connection tried again for the hour.
	down.Close()
	require.Equal(t, fault.Unavailable, ask())
}

func TestBadSettingsForTrinoKeepTheirPassword(t *testing.T) {
	shared := map[string]string{"lake": "iceberg"}
	for _, cfg := range []trino.Config{
		{URI: "https://me:hunter2@127.0.0.1"}, {URI: "https://me:hunter2@127.0.0.1:port", Catalogs: shared},
		{URI: "http://me:hunter2@127.0.0.1", Catalogs: shared}, {URI: "127.0.0.1", Catalogs: shared},
		{URI: "https://me@127.0.0.1", Catalogs: shared, Threshold: "lots"},
	} {
		_, err := trino.Open(cfg)
		require.Equal(t, fault.InvalidInput, fault.CodeOf(err), cfg.URI)
		require.NotContains(t, err.Error(), "hunter2")
	}
	secured, err := trino.Open(trino.Config{URI: "https://me:hunter2@127.0.0.1?SSLVerification=CA", Catalogs: shared})
	require.NoError(t, err)
	require.NoError(t, secured.Close())
}
