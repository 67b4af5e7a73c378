package refresh_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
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
type usage struct{ heap, resident, goroutines, files, disk int64 }

func usageOf(dir string) (u usage) {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/proc/self/fd")
	if pages, err := os.ReadFile("/proc/self/statm"); err == nil {
		u.resident = must(strconv.ParseInt(strings.Fields(string(pages))[1], 10, 64)) * int64(os.Getpagesize())
	}
	u.heap, u.goroutines, u.files = int64(memory.HeapAlloc), int64(runtime.NumGoroutine()), int64(len(open))
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			u.disk += info.Size()
		}
		return nil
	})
	return u
}

func TestEveryAnswerIsOfASnapshotDuringItsQuery(t *testing.T) {
	w := openWorld(t, querytest.Options{
		Scheduled: true, Lake: catalog.Config{Cache: catalog.CacheConfig{MetadataSize: "4MB"}},
		Service: query.Config{RefreshLimits: asLog, Scheduler: scheduler.Config{Settle: 50 * time.Millisecond, Retention: 5 * time.Second}},
	})
	w.Run("CREATE TABLE db.t AS SELECT 0::BIGINT k, 0::BIGINT v", "CREATE REFLECTION kept AS SELECT k, sum(v), max(v) FROM db.t GROUP BY k")
	var begun, committed, served atomic.Int64
	writing, done := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer done()
	repeat := func(pause time.Duration, do func()) {
		others.Go(func() {
			for ; writing.Err() == nil; time.Sleep(pause) {
				do()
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
	storage := filepath.Join(w.Options.Lake.DataDir, "warehouse", "iceblink_reflections")
	for start := time.Now(); !t.Failed() && (begun.Load() < 30 || time.Since(start) < *soak); time.Sleep(100 * time.Millisecond) {
		n := begun.Add(1)
		require.NoError(t, w.Outsider.Add(t.Context(), "db.t", catalogtest.Equality(fmt.Sprintf("SELECT %d::BIGINT k", n%window), "{k: 1}", 1),
			catalogtest.File{Query: fmt.Sprintf("SELECT %d::BIGINT k, %d::BIGINT v", n%window, n), FieldIDs: "{k: 1, v: 2}"}))
		committed.Store(n)
		// The table's owner keeps it in shape.
		if n%10 == 0 {
			w.compact("db.t")
			must(w.Lake.ExpireSnapshots(t.Context(), w.Table("db.t").Name(), time.Now().Add(-5*time.Second)))
		}
		if *soak > 0 && time.Since(start) > time.Duration(len(usages)+1)**soak/11 {
			usages = append(usages, usageOf(storage))
			t.Logf("after %d commits: %+v", n, usages[len(usages)-1])
		}
	}
	require.Positive(t, served.Load())
	if *soak > 0 {
		// By the middle of the run, the bounded caches are full.
		middle, last := usages[len(usages)/2], usages[len(usages)-1]
		assert.Less(t, last.heap, middle.heap*3/2)
		assert.LessOrEqual(t, last.resident, middle.resident*3/2)
		assert.Less(t, last.goroutines, middle.goroutines+20)
		assert.Less(t, last.files, middle.files+20)
		assert.Less(t, last.disk, middle.disk*3)
	}
}
