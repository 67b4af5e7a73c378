package main

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/server/process"
)

var (
	crashes   = flag.Int("crashes", 7, "how often TestCrashes kills the server, and TestCrashesInTheFirstStart a fifth as often")
	crashSeed = flag.Uint64("crash-seed", 1, "seeds the work and the moments of TestCrashes")
)

// TestMain lets a test start this binary as the real program.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		if file := os.Getenv(aimEnv); file != "" {
			go aim(file).watch()
		}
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

// phases are where the kills land, in turn, as patterns for a goroutine's stack.
var phases = []string{
	`load\.\(\*Loader\)\.Load`,
	`catalog\.\(\*handle\)\.commit`,
	`refresh\.\(\*job\)\.apply`,
	`catalog\.\(\*Txn\)(.+\n)*.*scheduler/follow\.`,
	`refresh\.\(\*job\)\.(write|commit)(.+\n)*.*refresh\.\(\*job\)\.compact`,
	`catalog\.\(\*Lake\)\.(RemoveOrphans|ExpireSnapshots)`,
	`catalog\.\(\*Table\)\.Purge|catalog\.\(\*Lake\)\.DropTable`,
}

// served is a server in a process of its own.
type served struct {
	*testing.T
	*process.Server
}

func startProcess(t *testing.T, dir, config string) served {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	server, err := process.Start(t.Context(), dir, config, t.Output())
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	return served{t, server}
}

// rows runs a statement on the base tables, or else requires that a reflection answers it.
func (s served) rows(sql string, base bool) [][]client.Cell {
	s.Helper()
	reply, err := s.Query(s.Context(), client.Request{SQL: sql, NoReflections: base, NoCache: true})
	require.NoError(s, err, "%.200s", sql)
	require.True(s, base || len(reply.Acceleration.Reflections) > 0, "no reflection answered %s", sql)
	return reply.Rows
}

func (s served) setUpLogs() {
	s.rows("CREATE SCHEMA logs", true)
	s.rows("CREATE TABLE logs.events AS SELECT 0::BIGINT AS batch, i AS id FROM range(15000) t(i)", true)
	for name, sql := range crashReflections {
		s.rows(fmt.Sprintf("CREATE REFLECTION %s WITH (publish = 'logs.%[1]s') AS %s", name, sql), true)
	}
}

// requireWhole checks the table against the ledger, and the reflections against the table.
func (s served) requireWhole(known *ledger, when string) {
	found := map[int]bool{}
	for _, row := range s.rows("SELECT batch, count(*) FROM logs.events WHERE batch > 0 GROUP BY 1", true) {
		batch, _ := strconv.Atoi(row[0].String())
		require.Equal(s, strconv.Itoa(batchRows), row[1].String(), "batch %d %s", batch, when)
		found[batch] = true
	}
	if delete(known.present, known.inDoubt); found[known.inDoubt] {
		known.present[known.inDoubt] = true
	}
	require.Equal(s, known.present, found, when)
	for name, sql := range crashReflections {
		digest := func(from string) string { return "SELECT count(*), sum(hash(r)) FROM (" + from + ") r" }
		want := s.rows(digest(sql), true)
		require.NotEqual(s, "full", s.rows("REFRESH REFLECTION "+name, true)[0][1].String(), "%s %s", name, when)
		require.Equal(s, want, s.rows(`/*+ consider_reflections("`+name+`") choose_reflections("`+name+`") */ `+digest(sql), false), "%s %s", name, when)
		require.Equal(s, want, s.rows(digest("FROM logs."+name), true), "published %s %s", name, when)
	}
}

// ledger is what a client knows of the batches that it has written.
type ledger struct {
	next int
	// present is true for an acknowledged write, and lacks an acknowledged delete.
	present map[int]bool
	// inDoubt is the batch whose statement had no answer, if any.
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
			l.inDoubt = 0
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
		l.present[l.next], l.inDoubt = true, 0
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
	ctx, dir, uploads, target := t.Context(), t.TempDir(), t.TempDir(), newAim(t)
	seeded := func(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*crashSeed, stream)) }
	moments, writes, churns := seeded(0), seeded(1), seeded(2)
	server := startProcess(t, dir, hastyConfig)
	server.setUpLogs()
	known := &ledger{present: map[int]bool{}}
	for crash := range *crashes {
		phase := phases[crash%len(phases)]
		target.at(t, phase, 1+moments.IntN(12))
		deadline := time.Now().Add(5 * time.Minute)
		worked := func(err error) bool {
			assert.True(t, err == nil || target.hit(), "before crash %d: %v", crash, err)
			return err == nil && assert.True(t, time.Now().Before(deadline), "the server never got to %s", phase)
		}
		var clients sync.WaitGroup
		clients.Go(func() {
			for worked(churn(ctx, server.Client, churns)) { //nolint:revive // It works until the server is gone.
			}
		})
		for worked(known.write(ctx, server.Client, writes, uploads)) { //nolint:revive // So does this.
		}
		clients.Wait()
		server.Kill()
		require.True(t, target.hit())
		server = startProcess(t, dir, hastyConfig)
		server.requireWhole(known, fmt.Sprintf("after crash %d, in %s", crash, phase))
	}
	t.Logf("%d writes", known.next)
	server.requireNoLeftovers(dir)
}

// The first start of a release migrates the state: from nothing, or from what an earlier one stored.
func TestCrashesInTheFirstStart(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	target, moments := newAim(t), rand.New(rand.NewPCG(*crashSeed, 0))
	for hits, attempts := 0, 0; hits <= *crashes/5; attempts++ {
		require.Less(t, attempts, 20*(hits+5), "the kills miss")
		dir, config, upgrade := t.TempDir(), "log_level: error", hits%2 == 0
		if upgrade {
			config += fmt.Sprintf("\nrelocate: [%q]", "file:///var/lib/iceblink/warehouse="+filepath.Join(dir, "warehouse"))
			require.NoError(t, catalogtest.Unpack("../../internal/server/testdata/stored-1.tar.gz", dir))
		}
		const migration = `goose/v3\.\(\*Provider\)\.Up`
		target.at(t, []string{migration, migration, migration, `store\.Open`, `catalog\.Open`}[hits%5], 1+moments.IntN(4))
		if missed, err := process.Start(t.Context(), dir, config, t.Output()); err == nil {
			missed.Kill()
			continue
		}
		require.True(t, target.hit())
		hits++
		server := startProcess(t, dir, config)
		if upgrade {
			require.Len(t, server.rows("FROM sys.reflections", true), 4)
			require.Equal(t, "50", server.rows("/*+ choose_reflections(by_user) */ SELECT ms FROM logs.logins WHERE usr = 'b'", false)[0][0].String())
		}
		server.rows("CREATE SCHEMA db", true)
		server.rows("CREATE TABLE db.t AS FROM range(3)", true)
		server.rows("CREATE REFLECTION r AS SELECT sum(range) FROM db.t", true)
		require.Equal(t, "3", server.rows("/*+ choose_reflections(r) */ SELECT sum(range) FROM db.t", false)[0][0].String())
		server.Kill()
	}
}

// requireNoLeftovers waits until the warehouse has only what iceberg-go can reach from the catalog.
func (s served) requireNoLeftovers(dir string) {
	other, err := catalogtest.OpenOutsider(dir, nil)
	require.NoError(s, err)
	defer other.Close()
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		used, storage := reachable(s.Context(), c, other)
		assert.Len(c, s.rows("FROM sys.reflections", true), storage)
		var leftovers []string
		require.NoError(c, filepath.WalkDir(filepath.Join(dir, "warehouse"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !used["file://"+path] {
				leftovers = append(leftovers, path)
			}
			return err
		}))
		assert.Empty(c, leftovers)
	}, time.Minute, time.Second)
}

// reachable returns every table's files, and counts the storage tables.
func reachable(ctx context.Context, t require.TestingT, other *catalogtest.Outsider) (used map[string]bool, storage int) {
	used = map[string]bool{}
	for _, namespace := range []string{"logs", "iceblink_reflections"} {
		storage = 0
		for name, err := range other.Catalog.ListTables(ctx, []string{namespace}) {
			require.NoError(t, err)
			storage++
			table, err := other.Catalog.LoadTable(ctx, name)
			require.NoError(t, err)
			used[table.MetadataLocation()] = true
			for earlier := range table.Metadata().PreviousFiles() {
				used[earlier.MetadataFile] = true
			}
			for _, snapshot := range table.Metadata().Snapshots() {
				used[snapshot.ManifestList] = true
				manifests, err := snapshot.Manifests(iceio.LocalFS{})
				require.NoError(t, err)
				for _, manifest := range slices.DeleteFunc(manifests, func(m iceberg.ManifestFile) bool { return used[m.FilePath()] }) {
					used[manifest.FilePath()] = true
					for entry, err := range manifest.Entries(iceio.LocalFS{}, true) {
						require.NoError(t, err)
						used[entry.DataFile().FilePath()] = true
					}
				}
			}
		}
	}
	return used, storage
}
