package main

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/server/process"
)

var (
	crashes   = flag.Int("crashes", 4, "how often TestCrashes kills the server")
	crashSeed = flag.Uint64("crash-seed", 1, "seeds the work and the moments of TestCrashes")
)

// TestMain lets a test start this binary as the real program.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		main()
	}
	os.Exit(m.Run())
}

// Refreshes and clean-up come so soon that a kill is likely to meet them.
const hastyConfig = "log_level: error\nscheduler: {settle: 5ms, retention: 100ms}"

var crashReflections = map[string]string{
	// This one is small, and rewritten by every refresh. The others are appended to and compacted.
	"batches": "SELECT batch, count(*) AS n FROM logs.events GROUP BY batch",
	"groups":  "SELECT id % 15000 AS bucket, count(*) AS n, max(batch) AS latest FROM logs.events GROUP BY bucket",
	"raw":     "SELECT batch, id FROM logs.events",
}

// ledger is what a client knows of the batches that it has written.
type ledger struct {
	next int
	// present is true for an acknowledged write, and lacks an acknowledged delete.
	present map[int]bool
	// inDoubt is the batch whose statement had no answer.
	inDoubt int
}

const batchRows = 50

func (l *ledger) write(ctx context.Context, c *client.Client, random *rand.Rand, dir string) error {
	l.next++
	l.inDoubt = l.next
	var err error
	switch random.IntN(4) {
	case 0:
		l.inDoubt = 1 + random.IntN(l.next)
		if _, err = c.Run(ctx, fmt.Sprintf("DELETE FROM logs.events WHERE batch = %d", l.inDoubt)); err == nil {
			delete(l.present, l.inDoubt)
		}
		return err
	case 1:
		text := "batch,id\n"
		for i := range batchRows {
			text += fmt.Sprintf("%d,%d\n", l.next, l.next*997+i)
		}
		file := filepath.Join(dir, "batch.csv")
		if err = os.WriteFile(file, []byte(text), 0o600); err == nil {
			_, err = c.Load(ctx, client.Upload{Table: "logs.events", Paths: []string{file}})
		}
	default:
		_, err = c.Run(ctx, fmt.Sprintf("INSERT INTO logs.events SELECT %d, %[1]d * 997 + i FROM range(%d) t(i)", l.next, batchRows))
	}
	if err == nil {
		l.present[l.next] = true
	}
	return err
}

func churn(ctx context.Context, c *client.Client, random *rand.Rand) error {
	statements := []string{
		"CREATE OR REPLACE REFLECTION passing AS SELECT max(id) FROM logs.events", "DROP REFLECTION IF EXISTS passing",
		"CREATE TABLE IF NOT EXISTS logs.passing AS FROM range(10)", "DROP TABLE IF EXISTS logs.passing", "REFRESH REFLECTION groups FULL",
	}
	_, err := c.Run(ctx, statements[random.IntN(len(statements))])
	return err
}

func TestCrashes(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	ctx, dir, uploads := t.Context(), t.TempDir(), t.TempDir()
	seeded := func(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*crashSeed, stream)) }
	moments, writes, churns := seeded(0), seeded(1), seeded(2)
	var server *process.Server
	start := func() {
		var err error
		server, err = process.Start(ctx, dir, hastyConfig, t.Output())
		require.NoError(t, err)
	}
	start()
	defer func() { server.Kill() }()
	rows := func(sql string, base bool) [][]client.Cell {
		reply, err := server.Query(ctx, client.Request{SQL: sql, NoReflections: base, NoCache: true})
		require.NoError(t, err, sql)
		require.True(t, base || len(reply.Acceleration.Reflections) > 0, "no reflection answered %s", sql)
		return reply.Rows
	}
	rows("CREATE SCHEMA logs", true)
	rows("CREATE TABLE logs.events AS SELECT 0::BIGINT AS batch, i AS id FROM range(15000) t(i)", true)
	for name, sql := range crashReflections {
		rows(fmt.Sprintf("CREATE REFLECTION %s WITH (publish = 'logs.%[1]s') AS %s", name, sql), true)
	}
	known := &ledger{present: map[int]bool{}}
	for crash := range *crashes {
		// The moment is some way into a statement, so that a slow machine does as much work.
		reached := make(chan struct{})
		var clients sync.WaitGroup
		var killed atomic.Bool
		worked := func(err error) bool {
			assert.True(t, err == nil || killed.Load(), "before crash %d: %v", crash, err)
			return err == nil
		}
		clients.Go(func() {
			arrive := sync.OnceFunc(func() { close(reached) })
			defer arrive()
			for left := writes.IntN(4); worked(known.write(ctx, server.Client, writes, uploads)); left-- {
				if left == 0 {
					arrive()
				}
			}
		})
		clients.Go(func() {
			for worked(churn(ctx, server.Client, churns)) { //nolint:revive // It works until the server is gone.
			}
		})
		<-reached
		time.Sleep(time.Duration(moments.Int64N(int64(150 * time.Millisecond))))
		killed.Store(true)
		server.Kill()
		clients.Wait()
		start()

		found := map[int]bool{}
		for _, row := range rows("SELECT batch, count(*) FROM logs.events WHERE batch > 0 GROUP BY 1", true) {
			batch, _ := strconv.Atoi(row[0].String())
			require.Equal(t, strconv.Itoa(batchRows), row[1].String(), "batch %d after crash %d", batch, crash)
			found[batch] = true
		}
		if delete(known.present, known.inDoubt); found[known.inDoubt] {
			known.present[known.inDoubt] = true
		}
		require.Equal(t, known.present, found, "after crash %d", crash)
		for name, sql := range crashReflections {
			digest := func(from string) string { return "SELECT count(*), sum(hash(r)) FROM (" + from + ") r" }
			want := rows(digest(sql), true)
			require.NotEqual(t, "full", rows("REFRESH REFLECTION "+name, true)[0][1].String(), "%s after crash %d", name, crash)
			require.Equal(t, want, rows(`/*+ consider_reflections("`+name+`") choose_reflections("`+name+`") */ `+digest(sql), false), "%s after crash %d", name, crash)
			require.Equal(t, want, rows(digest("FROM logs."+name), true), "published %s after crash %d", name, crash)
		}
	}
	t.Logf("%d writes", known.next)

	lake, err := catalog.Open(ctx, catalog.Config{DataDir: dir, Cache: catalog.CacheConfig{Dir: t.TempDir()}})
	require.NoError(t, err)
	defer lake.Close()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Empty(c, leftovers(ctx, c, lake, dir))
		storage, err := lake.ListTables(ctx, lake.ReflectionName(catalog.Name{}, ""))
		require.NoError(c, err)
		assert.Len(c, storage, len(rows("FROM sys.reflections", true)))
	}, time.Minute, 500*time.Millisecond)
}

// leftovers lists the files in no table's folder, and the data files and manifest lists of no snapshot.
func leftovers(ctx context.Context, t require.TestingT, lake *catalog.Lake, dir string) (unused []string) {
	used := map[string]bool{}
	namespaces, err := lake.ListNamespaces(ctx, catalog.Embedded)
	require.NoError(t, err)
	for _, namespace := range namespaces {
		names, err := lake.ListTables(ctx, namespace)
		require.NoError(t, err)
		for _, name := range names {
			table, err := lake.Table(ctx, name.Parts(), 0)
			require.NoError(t, err)
			used[table.Location()] = true
			for _, snapshot := range table.Snapshots() {
				files, err := snapshot.Files(ctx)
				require.NoError(t, err)
				for _, location := range append(files.Locations(), snapshot.Bookmark(ctx).ManifestList) {
					used[location] = true
				}
			}
		}
	}
	require.NoError(t, filepath.WalkDir(filepath.Join(dir, "warehouse"), func(path string, entry fs.DirEntry, err error) error {
		name, location := filepath.Base(path), "file://"+path
		isData := strings.HasSuffix(name, ".parquet") && !strings.Contains(name, "delete") || strings.HasPrefix(name, "snap-")
		if err == nil && !entry.IsDir() && (isData && !used[location] || !used["file://"+filepath.Dir(filepath.Dir(path))]) {
			unused = append(unused, path)
		}
		return err
	}))
	return unused
}
