package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualsRestoreUndoesACrashedDirectory(t *testing.T) {
	page, err := os.ReadFile("../../docs/operations.md")
	require.NoError(t, err)
	parent := t.TempDir()
	follow := func(mark string) {
		for _, example := range fenced.FindAllStringSubmatch(string(page), -1) {
			if strings.Contains(example[2], mark) {
				shell := exec.CommandContext(t.Context(), "sh", "-ec", example[2])
				shell.Dir = parent
				output, err := shell.CombinedOutput()
				require.NoError(t, err, "%s", output)
				return
			}
		}
		require.Fail(t, "the manual has no example with "+mark)
	}
	dir := filepath.Join(parent, "iceblink-data")
	require.NoError(t, os.Mkdir(dir, 0o700))
	start := func() served { return startProcess(t, dir, "log_level: error") }
	value := func(s served, sql string) string { return s.rows(sql, true)[0][0].String() }
	const sum, reflections = "SELECT sum(v) FROM db.t", "SELECT count(*) FROM sys.reflections"

	server := start()
	for _, sql := range []string{"CREATE SCHEMA db", "CREATE TABLE db.t AS SELECT 1 v", "CREATE REFLECTION kept AS " + sum} {
		server.rows(sql, true)
	}
	require.NoError(t, server.Process().Signal(syscall.SIGTERM))
	require.NoError(t, server.Wait())
	follow("-czf")

	server = start()
	server.rows("INSERT INTO db.t VALUES (10)", true)
	server.rows("CREATE REFLECTION later AS SELECT max(v) FROM db.t", true)
	server.Kill()
	require.FileExists(t, filepath.Join(dir, "state.db-wal"))
	require.FileExists(t, filepath.Join(dir, "catalog.db-wal"))
	follow("-xzf")

	server = start()
	require.Equal(t, []string{"1", "1"}, []string{value(server, sum), value(server, reflections)})
	server.Kill()

	require.NoError(t, os.Truncate(filepath.Join(dir, "state.db"), 0))
	follow("damaged-state")
	server = start()
	require.Equal(t, []string{"1", "0"}, []string{value(server, sum), value(server, reflections)})
	server.rows("CREATE REFLECTION kept AS "+sum, true)
}
