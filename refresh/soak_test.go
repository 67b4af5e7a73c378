package refresh_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/scheduler"
)

var soak = flag.Duration("soak", 0, "how long to run the concurrency test, which then also checks that its use of the machine is flat")

// window is how many rows the table holds: commit n upserts the key n % window with the value n.
const window = 5

func sumAfter(commit int64) (sum int64) {
	for n := max(commit-window+1, 0); n <= commit; n++ {
		sum += n
	}
	return sum
}

// usage is what the process holds. Resident memory and files are known only on Linux.
type usage struct{ heap, engine, resident, goroutines, files, disk int64 }

func (w *world) usage() (u usage) {
	number := func(text string) int64 { return must(strconv.ParseInt(text, 10, 64)) }
	held := must(w.Engine.Strings(w.Context(), "SELECT sum(memory_usage_bytes) FROM duckdb_memory()"))
	u.engine = number(held[0][0].String)
	time.Sleep(2 * time.Second) // DuckDB's allocator returns free pages after a second.
	runtime.GC()                // Pools last for two collections.
	debug.FreeOSMemory()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	open, _ := os.ReadDir("/proc/self/fd")
	if pages, err := os.ReadFile("/proc/self/statm"); err == nil {
		// The system pages the program's own code in and out as it likes.
		counts := strings.Fields(string(pages))
		u.resident = (number(counts[1]) - number(counts[2])) * int64(os.Getpagesize())
	}
	u.heap, u.goroutines, u.files = int64(live[0].Value.Uint64()), int64(runtime.NumGoroutine()), int64(len(open))
	_ = filepath.Walk(w.Options.Lake.DataDir, func(path string, info fs.FileInfo, err error) error {
		if strings.HasSuffix(path, filepath.Join("warehouse", "db")) {
			return fs.SkipDir // Its files are the outsider's to clean up.
		}
		if err == nil {
			u.disk += info.Size()
		}
		return nil
	})
	return u
}

// fillEvictionQueues brings DuckDB's queues of buffers to their greatest length. They
// drop the entries of freed buffers only from there on, and take hours of this test to get there.
func (w *world) fillEvictionQueues() {
	const filled = "SELECT min(total_insertions) > 40000 FROM duckdb_eviction_queues() WHERE queue_type = 'MANAGED_BUFFER'"
	const joins = "WITH t AS MATERIALIZED (SELECT range::VARCHAR k FROM range(300)) SELECT count(*) FROM t a JOIN t b USING (k) JOIN t c USING (k) JOIN t d USING (k)"
	for must(w.Engine.Strings(w.Context(), filled))[0][0].String != "true" {
		must(w.Engine.Strings(w.Context(), joins))
	}
}

func TestEveryAnswerIsOfASnapshotDuringItsQuery(t *testing.T) {
	limits := query.DefaultLimits
	limits.HistorySize = 1000
	w := openWorld(t, querytest.Options{
		Scheduled: true, Lake: catalog.Config{Cache: catalog.CacheConfig{MetadataSize: 1e6}},
		Service: query.Config{Limits: limits, RefreshLimits: asLog, Scheduler: scheduler.Config{Settle: 50 * time.Millisecond, Retention: 5 * time.Second}},
	})
	w.Run("CREATE TABLE db.t AS SELECT 0::BIGINT k, 0::BIGINT v", "CREATE REFLECTION kept AS SELECT k, sum(v), max(v) FROM db.t GROUP BY k")
	if *soak > 0 {
		runtime.MemProfileRate = 0 // The profile grows with each new stack.
		w.fillEvictionQueues()
	}
	var begun, committed, served atomic.Int64
	writing, done := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer done()
	// Usage is taken between statements, so that none of it is theirs.
	var working sync.RWMutex
	rest := func(pause time.Duration) {
		if *soak > 0 {
			pause *= 2 // A long run leaves room for other work.
		}
		time.Sleep(pause)
	}
	repeat := func(pause time.Duration, do func()) {
		others.Go(func() {
			for ; writing.Err() == nil; rest(pause) {
				working.RLock()
				do()
				working.RUnlock()
			}
		})
	}
	for _, hint := range []string{"choose_reflections(kept)", "choose_reflections(passing)"} {
		repeat(20*time.Millisecond, func() {
			least := committed.Load()
			answer, err := w.Try(query.Request{SQL: "/*+ " + hint + " */ SELECT max(v) AS latest, sum(v) AS total FROM db.t"})
			if assert.NoError(t, err) {
				latest := must(strconv.ParseInt(answer.Value("latest"), 10, 64))
				assert.True(t, least <= latest && latest <= begun.Load(), "commit %d is not between %d and %d", latest, least, begun.Load())
				assert.Equal(t, fmt.Sprint(sumAfter(latest)), answer.Value("total"))
				served.Add(int64(len(answer.Reflections)))
			}
		})
	}
	for _, sql := range []string{"CREATE OR REPLACE REFLECTION passing AS FROM db.t", "REFRESH REFLECTION passing", "DROP REFLECTION passing"} {
		repeat(time.Duration(len(sql))*20*time.Millisecond, func() {
			if _, err := w.Try(query.Request{SQL: sql}); err != nil {
				assert.Contains(t, []fault.Code{fault.NotFound, fault.Conflict}, fault.CodeOf(err), err)
			}
		})
	}

	var usages []usage
	for start := time.Now(); !t.Failed() && (begun.Load() < 30 || time.Since(start) < *soak); rest(100 * time.Millisecond) {
		n := begun.Add(1)
		require.NoError(t, w.Outsider.Add(t.Context(), "db.t", catalogtest.Equality(fmt.Sprintf("SELECT %d::BIGINT k", n%window), "{k: 1}", 1),
			catalogtest.File{Query: fmt.Sprintf("SELECT %d::BIGINT k, %d::BIGINT v", n%window, n), FieldIDs: "{k: 1, v: 2}"}))
		committed.Store(n)
		// The table's owner keeps it in shape.
		if n%10 == 0 {
			w.compact("db.t")
			must(w.Lake.ExpireSnapshots(t.Context(), w.Table("db.t").Name(), time.Now().Add(-5*time.Second)))
		}
		if *soak > 0 && time.Since(start) > time.Duration(len(usages)+1)**soak/29 {
			working.Lock()
			usages = append(usages, w.usage())
			working.Unlock()
			t.Logf("after %d commits: %+v", n, usages[len(usages)-1])
		}
	}
	require.Positive(t, served.Load())
	if *soak > 0 {
		// After a quarter of the run, the bounded caches are full.
		quarter := len(usages) / 4
		flat := func(name string, factor float64, slack int64, of func(usage) int64) {
			median := func(usages []usage) int64 {
				return of(slices.SortedFunc(slices.Values(usages), func(a, b usage) int { return cmp.Compare(of(a), of(b)) })[len(usages)/2])
			}
			early, late := median(usages[quarter:2*quarter]), median(usages[len(usages)-quarter:])
			t.Logf("%s: %d in the second quarter, %d in the last", name, early, late)
			assert.LessOrEqual(t, late, int64(float64(early)*factor)+slack, name)
		}
		flat("Go's heap", 1.1, 0, func(u usage) int64 { return u.heap })
		flat("DuckDB's memory", 1, 1<<20, func(u usage) int64 { return u.engine })
		flat("resident memory", 1.05, 0, func(u usage) int64 { return u.resident })
		flat("goroutines", 1, 5, func(u usage) int64 { return u.goroutines })
		flat("open files", 1, 8, func(u usage) int64 { return u.files })
		flat("disk", 1.2, 0, func(u usage) int64 { return u.disk })
	}
}
