package main

import (
	"fmt"
	"math/rand/v2"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
)

// A write past the limit on the size of files must only fail, also on DuckDB's threads.
func init() { signal.Ignore(syscall.SIGXFSZ) }

func (s served) limit(resource int, to uint64) {
	require.NoError(s, unix.Prlimit(s.Process().Pid, resource, &unix.Rlimit{Cur: to, Max: unix.RLIM_INFINITY}, nil))
}

// A limit on the size of files fails writes part of the way, as a full disk
// does. Each limit stops another: data, manifests, metadata, the databases' logs.
func TestAFullDiskLosesNothing(t *testing.T) {
	dir, uploads, random := t.TempDir(), t.TempDir(), rand.New(rand.NewPCG(*crashSeed, 0))
	server := startProcess(t, dir, hastyConfig)
	server.setUpLogs()
	known, failed := &ledger{present: map[int]bool{}}, 0
	for _, bytes := range []uint64{0, 400, 2500, 6000, 30_000} {
		server.limit(unix.RLIMIT_FSIZE, bytes)
		for range 3 {
			if known.write(t.Context(), server.Client, random, uploads) != nil {
				failed, known.inDoubt = failed+1, 0 // A write that was refused must not show.
			}
			_ = churn(t.Context(), server.Client, random) // Whatever came of it, the checks below hold.
			const count = "SELECT count(*) FROM logs.events"
			require.Equal(t, fmt.Sprint(15000+batchRows*len(known.present)), server.rows("/*+ choose_reflections(batches) */ "+count, false)[0][0].String())
		}
		server.limit(unix.RLIMIT_FSIZE, unix.RLIM_INFINITY)
		require.NoError(t, known.write(t.Context(), server.Client, random, uploads))
		server.requireWhole(known, fmt.Sprint("after a limit of ", bytes))
	}
	require.Greater(t, failed, 5)
	server.limit(unix.RLIMIT_FSIZE, 0)
	for _, sql := range []string{"CREATE VIEW logs.v AS SELECT 1", "DROP REFLECTION raw"} {
		_, err := server.Client.Run(t.Context(), sql)
		require.ErrorContains(t, err, "the disk is full", sql)
		require.Equal(t, fault.Unavailable, fault.CodeOf(err), sql)
	}
	server.Kill()
	server = startProcess(t, dir, hastyConfig)
	server.requireWhole(known, "after a restart")
	server.requireNoLeftovers(dir)
}

func TestSIGTERMDrains(t *testing.T) {
	server := startProcess(t, t.TempDir(), "log_level: error")
	// These rows are more than the connection holds, so the query is running until they are read.
	const rows = 40_000
	body, err := server.Send(t.Context(), client.Request{SQL: fmt.Sprintf("SELECT repeat('x', 1000) FROM range(%d)", rows)})
	require.NoError(t, err)
	defer body.Close()
	require.NoError(t, server.Process().Signal(syscall.SIGTERM))
	require.Eventually(t, func() bool {
		_, err := server.Client.Run(t.Context(), "SELECT 1")
		return err != nil
	}, time.Minute, 10*time.Millisecond)

	got := 0
	_, err = client.Decode(body, func(*client.Reply, []client.Cell) error {
		got++
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, rows, got)
	require.NoError(t, server.Wait())
}
