package refresh_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/refresh"
)

var timeOuts = flag.Bool("time-outs", false, "also leave each request unanswered in turn, which takes over a minute")

// failure is how a request goes wrong: whether it takes effect all the same,
// and whether its sender gets an error or waits in vain.
type failure struct{ takesEffect, silent bool }

// failNth makes one request to the store or the catalog fail. It returns whether there were that many requests.
func failNth(s3 *catalogtest.S3, rest *catalogtest.REST, n int64, how failure) (end func() bool) {
	var requests atomic.Int64
	failing := func(refuse func(http.ResponseWriter)) catalogtest.Interceptor {
		return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if requests.Add(1) != n {
				next.ServeHTTP(w, r)
				return
			}
			if how.takesEffect {
				next.ServeHTTP(httptest.NewRecorder(), r)
			}
			if how.silent {
				_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice the sender leave.
				<-r.Context().Done()
			}
			refuse(w)
		}
	}
	s3.Intercept(failing(func(w http.ResponseWriter) {
		catalogtest.RefuseS3(w, http.StatusInsufficientStorage, "StorageFull", "the disk is full")
	}))
	rest.Intercept(failing(func(w http.ResponseWriter) {
		status, body := catalogtest.Refusal(http.StatusGatewayTimeout, "CommitStateUnknownException", "no answer came")
		catalogtest.Reply(w, status, body)
	}))
	return func() bool {
		s3.Intercept(nil)
		rest.Intercept(nil)
		return requests.Load() >= n
	}
}

func TestEachStorageAndCatalogOperationMayFail(t *testing.T) {
	t.Run("refused", func(t *testing.T) { failInTurn(t, failure{}, 1, 1) })
	t.Run("outcome unknown", func(t *testing.T) { failInTurn(t, failure{takesEffect: true}, 1, 1) })
	if !*timeOuts {
		return
	}
	// Several worlds share out the waiting.
	const worlds = 4
	var all sync.WaitGroup
	for first := range int64(worlds) {
		all.Go(func() {
			t.Run("time-out", func(t *testing.T) { failInTurn(t, failure{takesEffect: true, silent: true}, first+1, worlds) })
		})
	}
	all.Wait()
}

// failInTurn repeats a write, a delete, a query and a refresh, each time with a later request failing.
func failInTurn(t *testing.T, how failure, first, step int64) {
	timeout := time.Minute
	if how.silent {
		timeout = 3 * time.Second
	}
	s3, rest := catalogtest.StartS3(), catalogtest.StartREST("s3://lake/warehouse")
	t.Cleanup(s3.Close)
	t.Cleanup(rest.Close)
	w := openWorld(t, querytest.Options{Service: query.Config{RefreshLimits: asLog}, Lake: catalog.Config{
		Catalogs: []catalog.Connection{{Name: "lake", Type: "rest", URI: rest.URL, Writable: true, Timeout: timeout, Properties: s3.Properties()}},
	}})
	w.Run("CREATE TABLE db.t AS SELECT 'a' k, 0 v")
	w.reflect("sums", sums)
	rowsWith := func(v int64) int { return len(w.Run(fmt.Sprint("SELECT * FROM db.t WHERE v = ", v)).Rows) }
	n := first
	for reached := true; reached; n += step {
		end := failNth(s3, rest, n, how)
		_, insertErr := w.Try(query.Request{SQL: fmt.Sprintf("INSERT INTO db.t VALUES ('a', %d), ('b', %[1]d)", n)})
		_, deleteErr := w.Try(query.Request{SQL: fmt.Sprint("DELETE FROM db.t WHERE v < ", n)})
		answer, queryErr := w.Try(query.Request{SQL: sums})
		_, _ = w.Try(query.Request{SQL: "REFRESH REFLECTION sums"}) // Its outcome shows in the next one.
		reached = end()

		require.Contains(t, map[bool][]int{true: {2}, false: {0, 2}}[insertErr == nil], rowsWith(n), "request %d: %v", n, insertErr)
		require.True(t, deleteErr != nil || rowsWith(n-step) == 0, "request %d", n)
		if want := w.Served("sums", sums); queryErr == nil {
			require.Empty(t, answer.Difference(want), "request %d", n)
		}
		reply := w.Run("REFRESH REFLECTION sums")
		require.NotEqual(t, "full", reply.Value("mode"), "request %d: %s", n, reply.Value("reason"))
		w.Served("sums", sums)
		w.compact("db.t")
	}
	require.Greater(t, n, int64(15))
}

func TestAChangedByteNeverChangesAnAnswer(t *testing.T) {
	w := newWorld(t, asLog)
	w.Run("CREATE TABLE db.t AS SELECT 'k' || range AS k, range * 1000003 AS v FROM range(20)")
	w.reflect("sums", sums)
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 8 {
		w.Run(fmt.Sprintf("DELETE FROM db.t WHERE k = 'k%d'", round), "REFRESH REFLECTION sums")
		kind := []string{"data/*[0-9]-crc*", "data/*-deletes-*", "metadata/*-m[0-9]*", "metadata/snap-*"}[round%4]
		paths := must(filepath.Glob(filepath.Join(strings.TrimPrefix(w.reflection("sums").Version.Table.Location(), "file://"), kind)))
		require.NotEmpty(t, paths, kind)
		for _, path := range paths {
			content := must(os.ReadFile(path))
			content[random.IntN(len(content))] ^= 1
			require.NoError(t, os.WriteFile(path, content, 0o600))
		}
		w.Restart()
		base := must(w.Try(query.Request{SQL: sums, NoReflections: true}))
		require.Empty(t, w.Run("/*+ choose_reflections(sums) */ "+sums).Difference(base), kind)
		require.Equal(t, "outdated", w.status("sums"), kind)
		w.refresh("sums", refresh.Full)
	}
}
