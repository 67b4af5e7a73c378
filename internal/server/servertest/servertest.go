package servertest

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/server"
)

// Config returns the settings of a server with a new directory and a free port.
func Config(t testing.TB) server.Config {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	cfg := server.DefaultConfig()
	cfg.DataDir, cfg.HTTP, cfg.Token = t.TempDir(), "127.0.0.1:0", "test-token"
	// No background refresh gets in ahead of a test's own, unless the test resets this.
	cfg.Scheduler.Settle = time.Hour
	return cfg
}

// Start starts a server that stops when the test ends, if not before.
func Start(t testing.TB, cfg server.Config) (*server.Server, *client.Client) {
	t.Helper()
	s, err := server.Start(t.Context(), cfg, slog.New(slog.NewTextHandler(t.Output(), nil)))
	require.NoError(t, err)
	c := client.New(s.URL(), s.Token())
	t.Cleanup(func() {
		c.Close()
		assert.NoError(t, s.Close())
	})
	return s, c
}

// Rows runs a statement that must succeed, and returns its values as text.
func Rows(t testing.TB, c *client.Client, sql string) [][]string {
	t.Helper()
	reply, err := c.Run(t.Context(), sql)
	require.NoError(t, err, sql)
	rows := make([][]string, len(reply.Rows))
	for i, row := range reply.Rows {
		for _, cell := range row {
			rows[i] = append(rows[i], cell.String())
		}
	}
	return rows
}
