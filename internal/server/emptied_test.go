package server_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

func TestADamagedDatabaseIsRefusedUntouched(t *testing.T) {
	for _, name := range []string{"state.db", "catalog.db"} {
		for _, content := range [][]byte{nil, []byte("\n"), bytes.Repeat([]byte("noise"), 2000)} {
			cfg := restored(t)
			s, _ := servertest.Start(t, cfg)
			require.NoError(t, s.Close())
			path := filepath.Join(cfg.DataDir, name)
			require.NoError(t, os.WriteFile(path, content, 0o600))
			before := contents(t, cfg.DataDir)

			_, err := server.Start(t.Context(), cfg, slog.New(slog.DiscardHandler))
			require.ErrorContains(t, err, "restore a backup", name)
			require.Equal(t, fault.Corrupt, fault.CodeOf(err))
			require.Equal(t, before, contents(t, cfg.DataDir))
		}
	}
}

func TestTheEmptyDatabasesOfAFirstStartAreUsed(t *testing.T) {
	cfg := servertest.Config(t)
	for _, name := range []string{"lock", "token", "state.db", "state.db-journal"} {
		require.NoError(t, os.WriteFile(filepath.Join(cfg.DataDir, name), nil, 0o600))
	}
	s, _ := servertest.Start(t, cfg)
	require.NoError(t, s.Close())

	require.NoError(t, os.Truncate(filepath.Join(cfg.DataDir, "catalog.db"), 0))
	_, c := servertest.Start(t, cfg)
	rows(t, c, "CREATE SCHEMA db")
}
