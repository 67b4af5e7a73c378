package catalog_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

type remote struct {
	s3   *catalogtest.S3
	rest *catalogtest.REST
}

func startREST(t *testing.T, warehouse string) *catalogtest.REST {
	rest := catalogtest.StartREST(warehouse)
	t.Cleanup(rest.Close)
	return rest
}

func startRemote(t *testing.T) remote {
	s3 := catalogtest.StartS3()
	t.Cleanup(s3.Close)
	return remote{s3, startREST(t, "s3://bucket")}
}

func (r remote) connection() catalog.Connection {
	return catalog.Connection{Name: "lake", Type: "rest", URI: r.rest.URL, Writable: true, Properties: r.s3.Properties()}
}

// open returns a lake with nothing cached, and the namespace db.
func (r remote) open(t *testing.T, adjust ...func(*catalog.Config)) *world {
	config := catalog.Config{Catalogs: []catalog.Connection{r.connection()}}
	for _, f := range adjust {
		f(&config)
	}
	w := openWorld(t, config)
	if err := w.CreateNamespace(t.Context(), []string{"db"}); !fault.Is(err, fault.AlreadyExists) {
		require.NoError(t, err)
	}
	return w
}

func impatient(c *catalog.Config) { c.Catalogs[0].Timeout = 2 * time.Second }

func refuse(w http.ResponseWriter, status int, message string) {
	status, body := catalogtest.Refusal(status, "Exception", message)
	catalogtest.Reply(w, status, body)
}

func hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

func sendHalf(w http.ResponseWriter, r *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
}

const wideRows = "SELECT i, hash(i) % 1000 k, md5(i::VARCHAR) a, md5((-i)::VARCHAR) b, {'x': hash(i)::DOUBLE} s FROM range(40000) r(i)"

func (w *world) column(files *catalog.FileSet, names ...string) (fields []plan.Field) {
	for _, f := range files.Fields() {
		if strings.Contains(" "+strings.Join(names, " ")+" ", " "+f.Name+" ") {
			fields = append(fields, f)
		}
	}
	return fields
}

// cachedBytes sums the ranges that the file cache has on disk.
func (w *world) cachedBytes() (total int64) {
	for _, list := range must(filepath.Glob(filepath.Join(w.LocalDirs()[0], "files", "*.ranges"))) {
		var held struct{ Ranges []struct{ Start, End int64 } }
		require.NoError(w, json.Unmarshal(must(os.ReadFile(list)), &held))
		for _, r := range held.Ranges {
			total += r.End - r.Start
		}
	}
	return total
}

func TestOnlyNeededColumnsAreFetchedAndOnlyOnce(t *testing.T) {
	r := startRemote(t)
	r.open(t).create("db.t", wideRows)
	dir := t.TempDir()
	inDir := func(c *catalog.Config) { c.DataDir = dir }
	fetched := func(w *world, query string, names ...string) int64 {
		files := w.files("db.t")
		before := r.s3.Sent()
		require.Equal(t, w.sql("WITH t AS ("+wideRows+") "+query), must(w.tryQuery(files, w.column(files, names...), query)))
		return r.s3.Sent() - before
	}
	t.Run("first run", func(t *testing.T) {
		w := r.open(t, inDir)
		wanted := w.files("db.t").ColumnBytes([]int{1, 3})
		require.InEpsilon(t, wanted, fetched(w, "SELECT sum(i), max(a) FROM t", "i", "a"), 0.05)
		require.Zero(t, fetched(w, "SELECT a FROM t WHERE i = 30000", "i", "a"))
		require.Zero(t, fetched(w, "SELECT count(*) FROM t"))
		// This filter consults Bloom filters, which lie outside the column's chunks.
		require.Less(t, fetched(w, "SELECT i FROM t WHERE k = 7", "i", "k"), wanted/4)
		require.Positive(t, fetched(w, "SELECT max(s.x) FROM t", "s"))
	})
	t.Run("after a restart", func(t *testing.T) {
		w := r.open(t, inDir)
		require.Zero(t, fetched(w, "SELECT sum(i), max(a) FROM t WHERE k = 9", "i", "a", "k"))
		require.NoError(t, os.RemoveAll(filepath.Join(w.LocalDirs()[0], "files")))
		require.Positive(t, fetched(w, "SELECT sum(i) FROM t", "i"))
	})
}

func TestTheCacheIsBounded(t *testing.T) {
	r := startRemote(t)
	r.open(t).create("db.t", wideRows, "bucket(8, i)")
	w := r.open(t, func(c *catalog.Config) { c.Cache.MaxSize = 2e6 })
	files, before := w.files("db.t"), r.s3.Sent()
	_, err := w.tryQuery(files, files.Fields(), "FROM t")
	requireCode(t, fault.LimitExceeded, err, "db.t", "file_cache.max_size")
	require.Less(t, r.s3.Sent()-before, files.Bytes()/10, "it fails before it fetches the columns")

	// A running query keeps its files while batches pass through the rest of the cache.
	batches := files.Split(files.BatchBytes())
	running, release, err := w.engine.ScanSQL(t.Context(), batches[0], files.Fields(), duckdb.ScanOptions{})
	require.NoError(t, err)
	defer release()
	var rows []string
	for _, batch := range batches[1:] {
		rows = append(rows, w.rowsOf(batch)...)
		require.LessOrEqual(t, w.cachedBytes(), int64(2e6))
	}
	rows = append(rows, w.sql(running)...)
	slices.Sort(rows)
	require.Equal(t, w.sql(wideRows), rows)

	for _, batch := range batches[1:] {
		var another func()
		if _, another, err = w.engine.ScanSQL(t.Context(), batch, files.Fields(), duckdb.ScanOptions{}); err != nil {
			break
		}
		defer another()
	}
	requireCode(t, fault.LimitExceeded, err, "running queries", "file_cache.max_size")
}

func TestAFailingStoreGivesBoundedErrorsAndRecovers(t *testing.T) {
	r := startRemote(t)
	r.open(t).create("db.t", wideRows)
	for mention, failure := range map[string]catalogtest.Interceptor{
		"did not answer within 2s": hang,
		"AccessDenied": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			catalogtest.RefuseS3(w, http.StatusForbidden, "AccessDenied", "example-secret is wrong")
		},
		".parquet": sendHalf,
	} {
		w := r.open(t, impatient)
		files := w.files("db.t")
		must(w.tryQuery(files, nil, "SELECT count(*) FROM t"))
		r.s3.Intercept(failure)
		_, err := w.tryQuery(files, files.Fields(), "FROM t")
		requireCode(t, fault.Unavailable, err, "db.t", mention)
		require.NotContains(t, err.Error(), "example-secret")
		r.s3.Intercept(nil)
		const digest = "SELECT count(*), bit_xor(hash(i, a, b, s)) FROM t"
		require.Equal(t, w.sql("WITH t AS ("+wideRows+") "+digest), w.query(files, digest))
	}
}

func TestAFailingCatalogGivesBoundedErrorsAndRecovers(t *testing.T) {
	r := startRemote(t)
	r.open(t).create("db.t", "SELECT 1 a")
	parts := []string{"db", "t"}
	r.rest.Intercept(hang)
	config := catalog.Config{Catalogs: []catalog.Connection{r.connection()}}
	impatient(&config)
	w := openWorld(t, config)
	_, err := w.Table(t.Context(), parts, 0)
	requireCode(t, fault.Unavailable, err, "catalog lake did not answer within 2s")
	r.rest.Intercept(nil)
	require.Eventually(t, func() bool { _, err = w.Table(t.Context(), parts, 0); return err == nil }, time.Minute, time.Millisecond)
	known := w.table("db.t")

	for status, code := range map[int]fault.Code{500: fault.Unavailable, 401: fault.Unavailable, 403: fault.Forbidden} {
		r.rest.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { refuse(w, status, "not today") })
		_, err = w.Table(t.Context(), parts, 0)
		requireCode(t, code, err, "lake.db.t", "not today")
		require.Same(t, known, must(w.Table(t.Context(), parts, time.Minute)), "a dashboard rides it out")
	}
	r.rest.Intercept(hang)
	hurried, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = w.Table(hurried, parts, 0)
	requireCode(t, fault.Timeout, err)
	r.rest.Intercept(nil)
	require.Same(t, known, w.table("db.t"))
}

func TestChecksAreSharedConditionalAndNeverStale(t *testing.T) {
	r := startRemote(t)
	writer, w := r.open(t), r.open(t)
	writer.create("db.t", "SELECT 1 a")
	old := w.table("db.t")

	// One check is answered, but its reply is held while a commit lands and thirty panels arrive.
	answered, deliver := make(chan int), make(chan struct{})
	r.rest.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		r.rest.Intercept(nil)
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, request)
		answered <- reply.Code
		<-deliver
		w.WriteHeader(reply.Code)
	})
	var panels sync.WaitGroup
	seen := make([]*catalog.Table, 31)
	ask := func(i int) { panels.Go(func() { seen[i], _ = w.Table(t.Context(), []string{"db", "t"}, 0) }) }
	ask(0)
	require.Equal(t, http.StatusNotModified, <-answered)
	committed := writer.insert("db.t", "SELECT 2").Current().ID
	before := r.rest.Requests()
	r.rest.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		time.Sleep(30 * time.Millisecond)
		next.ServeHTTP(w, r)
	})
	for i := 1; i < len(seen); i++ {
		ask(i)
	}
	time.Sleep(20 * time.Millisecond)
	close(deliver)
	panels.Wait()
	require.Same(t, old, seen[0])
	for _, table := range seen[1:] {
		require.Equal(t, committed, table.Current().ID)
	}
	require.Less(t, r.rest.Requests()-before, int64(15), "two, unless the machine holds some panels back")
}

func TestCommitsWhoseReplyIsLost(t *testing.T) {
	r := startRemote(t)
	w := r.open(t)
	w.create("db.t", "SELECT 1 a")
	onCommit := func(apply bool, status int, thenDown bool) {
		r.rest.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			if request.Method != http.MethodPost {
				next.ServeHTTP(w, request)
				return
			}
			if r.rest.Intercept(nil); thenDown {
				r.rest.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { refuse(w, status, "down") })
			}
			if apply {
				next.ServeHTTP(httptest.NewRecorder(), request)
			}
			refuse(w, status, "lost")
		})
	}
	// It landed. The second is a proxy that sent the commit twice.
	for value, status := range map[int]int{2: http.StatusBadGateway, 3: http.StatusConflict} {
		onCommit(true, status, false)
		w.insert("db.t", fmt.Sprint("SELECT ", value))
	}
	// It did not land, and may be tried again.
	onCommit(false, http.StatusConflict, false)
	w.insert("db.t", "SELECT 4")

	// It was refused: its files go.
	stored := r.s3.Locations()
	onCommit(false, http.StatusForbidden, false)
	_, err := w.write(w.table("db.t").Begin(), "SELECT 0").Commit(t.Context(), nil)
	requireCode(t, fault.Forbidden, err)
	require.Equal(t, stored, r.s3.Locations())

	// Nobody can tell: its files must stay.
	for value, status := range map[int]int{5: http.StatusServiceUnavailable, 6: http.StatusConflict} {
		txn := w.write(w.table("db.t").Begin(), fmt.Sprint("SELECT ", value))
		onCommit(true, status, true)
		_, err = txn.Commit(t.Context(), nil)
		requireCode(t, fault.Unavailable, err, "may yet take effect")
		txn.Abort()
		r.rest.Intercept(nil)
	}
	require.Equal(t, []string{"1", "2", "3", "4", "5", "6"}, r.open(t).rows("db.t"))
}

func TestOAuthAndVendedCredentials(t *testing.T) {
	r := startRemote(t)
	t.Setenv("LAKE_SECRET", "hunter2+")
	r.rest.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		switch {
		case request.URL.Path == "/v1/oauth/tokens" && request.FormValue("client_secret") == "hunter2+":
			catalogtest.Reply(w, http.StatusOK, map[string]any{"access_token": "granted-1", "token_type": "bearer", "expires_in": 3600})
		case strings.HasSuffix(request.URL.Path, "/echo"):
			refuse(w, http.StatusBadRequest, "hunter2+ "+request.Header.Get("Authorization"))
		case request.Header.Get("Authorization") == "Bearer granted-1":
			next.ServeHTTP(w, request)
		default:
			refuse(w, http.StatusUnauthorized, "who?")
		}
	})
	var valid atomic.Value
	vend := func(key string, life time.Duration) {
		valid.Store(key)
		properties := r.s3.Properties()
		properties["s3.access-key-id"], properties["s3.session-token-expires-at-ms"] = key, fmt.Sprint(time.Now().Add(life).UnixMilli())
		r.rest.Vend(properties)
	}
	r.s3.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if !strings.Contains(request.Header.Get("Authorization"), "Credential="+valid.Load().(string)+"/") {
			catalogtest.RefuseS3(w, http.StatusForbidden, "ExpiredToken", "expired")
			return
		}
		next.ServeHTTP(w, request)
	})
	vend("first", 0)
	w := r.open(t, func(c *catalog.Config) {
		// The endpoint stays, so that a request without vended keys goes nowhere else.
		c.Catalogs[0].Properties["credential"] = "me:${LAKE_SECRET}"
	})
	table := w.create("db.t", "SELECT 1 a")

	// A table that was loaded long ago gets new credentials by itself.
	vend("second", time.Hour)
	require.Equal(t, []string{"1"}, w.rowsOf(must(table.Current().Files(t.Context()))))
	require.Same(t, table, w.table("db.t"))

	_, err := w.Table(t.Context(), []string{"db", "echo"}, 0)
	require.ErrorContains(t, err, "[secret] Bearer [secret]")
	for ; err != nil; err = errors.Unwrap(err) {
		require.NotContains(t, fmt.Sprintf("%v %#v", err, err), "hunter2")
	}
}

func TestSigV4(t *testing.T) {
	r := startRemote(t)
	r.rest.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		signature := request.Header.Get("Authorization")
		if !strings.HasPrefix(signature, "AWS4-HMAC-SHA256 Credential=example-id/") || !strings.Contains(signature, "/eu-west-1/glue/") {
			refuse(w, http.StatusForbidden, "unsigned")
			return
		}
		next.ServeHTTP(w, request)
	})
	w := r.open(t, func(c *catalog.Config) {
		maps.Copy(c.Catalogs[0].Properties, map[string]string{"rest.sigv4-enabled": "true", "rest.signing-region": "eu-west-1", "rest.signing-name": "glue"})
	})
	w.create("db.t", "SELECT 1 a")
	require.Equal(t, []string{"1"}, w.rows("db.t"))
}

// Each client must end, and keep its password to itself, when its server accepts connections and says nothing.
func TestSilentServers(t *testing.T) {
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	address := silent.Addr().String()
	glue := map[string]string{"glue.endpoint": "http://" + address, "glue.region": "us-east-1", "glue.access-key-id": "id", "glue.secret-access-key": "hunter2"}
	for _, c := range []catalog.Connection{
		{Type: "sql", URI: "postgresql+psycopg2://me:hunter2@" + address + "/db"},
		{Type: "sql", URI: "postgres://me:hunter2@" + address + "/db?sslmode=bogus"},
		{Type: "hive", URI: "thrift://" + address},
		{Type: "glue", Properties: glue},
	} {
		c.Name, c.Timeout = "lake", 100*time.Millisecond
		_, err := openWorld(t, catalog.Config{Catalogs: []catalog.Connection{c}}).Table(t.Context(), []string{"db", "t"}, 0)
		requireCode(t, fault.Unavailable, err, "catalog lake")
		require.NotContains(t, err.Error(), "hunter2")
	}
}

// A copy of a cache that was never closed, with half of some ranges written, is what a kill leaves.
func TestAKillLeavesNoTornRange(t *testing.T) {
	r := startRemote(t)
	r.open(t).create("db.t", wideRows)
	cache, copied := t.TempDir(), t.TempDir()
	w := r.open(t, func(c *catalog.Config) { c.Cache.Dir = cache })
	files := w.files("db.t")
	must(w.tryQuery(files, w.column(files, "i"), "SELECT sum(i) FROM t"))
	r.s3.Intercept(sendHalf)
	_, err := w.tryQuery(files, files.Fields(), "FROM t")
	require.Error(t, err)
	r.s3.Intercept(nil)

	require.NoError(t, os.CopyFS(copied, os.DirFS(cache)))
	w = r.open(t, func(c *catalog.Config) { c.Cache.Dir = copied })
	require.Positive(t, w.cachedBytes())
	const digest = "SELECT count(*), bit_xor(hash(i, a, b, s)) FROM t"
	require.Equal(t, w.sql("WITH t AS ("+wideRows+") "+digest), w.query(w.files("db.t"), digest))
}

func TestEncryptedFilesAreRefused(t *testing.T) {
	r := startRemote(t)
	w := r.open(t)
	files := must(w.create("db.t", "SELECT 1 a").Current().Files(t.Context()))
	r.s3.Put(files.Locations()[0], append(make([]byte, files.Bytes()-4), "PARE"...))
	_, err := w.tryQuery(files, files.Fields(), "FROM t")
	requireCode(t, fault.Unsupported, err, "db.t", "encrypted")
}
