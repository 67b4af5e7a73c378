package refresh_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

// failNth makes one request to the store or the catalog fail, either before or
// after it has taken effect. It returns whether there were that many requests.
func failNth(s3 *catalogtest.S3, rest *catalogtest.REST, n int64, takesEffect bool) (end func() bool) {
	var requests atomic.Int64
	failing := func(refuse func(http.ResponseWriter)) catalogtest.Interceptor {
		return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if requests.Add(1) != n {
				next.ServeHTTP(w, r)
				return
			}
			if takesEffect {
				next.ServeHTTP(httptest.NewRecorder(), r)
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
	for name, takesEffect := range map[string]bool{"refused": false, "outcome unknown": true} {
		t.Run(name, func(t *testing.T) {
			s3, rest := catalogtest.StartS3(), catalogtest.StartREST("s3://lake/warehouse")
			t.Cleanup(s3.Close)
			t.Cleanup(rest.Close)
			w := openWorld(t, querytest.Options{Service: query.Config{RefreshLimits: asLog}, Lake: catalog.Config{
				Catalogs: []catalog.Connection{{Name: "lake", Type: "rest", URI: rest.URL, Writable: true, Properties: s3.Properties()}},
			}})
			w.Run("CREATE TABLE db.t AS SELECT 'a' k, 0 v")
			w.reflect("sums", sums)
			rowsWith := func(v int64) int { return len(w.Run(fmt.Sprint("SELECT * FROM db.t WHERE v = ", v)).Rows) }
			n := int64(1)
			for reached := true; reached; n++ {
				end := failNth(s3, rest, n, takesEffect)
				_, insertErr := w.Try(query.Request{SQL: fmt.Sprintf("INSERT INTO db.t VALUES ('a', %d), ('b', %[1]d)", n)})
				_, deleteErr := w.Try(query.Request{SQL: fmt.Sprint("DELETE FROM db.t WHERE v < ", n)})
				answer, queryErr := w.Try(query.Request{SQL: sums})
				_, _ = w.Try(query.Request{SQL: "REFRESH REFLECTION sums"}) // Its outcome shows in the next one.
				reached = end()

				require.Contains(t, map[bool][]int{true: {2}, false: {0, 2}}[insertErr == nil], rowsWith(n), "request %d: %v", n, insertErr)
				require.True(t, deleteErr != nil || rowsWith(n-1) == 0, "request %d", n)
				if want := w.Served("sums", sums); queryErr == nil {
					require.Empty(t, answer.Difference(want), "request %d", n)
				}
				reply := w.Run("REFRESH REFLECTION sums")
				require.NotEqual(t, "full", reply.Value("mode"), "request %d: %s", n, reply.Value("reason"))
				w.Served("sums", sums)
				w.compact("db.t")
			}
			require.Greater(t, n, int64(15))
		})
	}
}
