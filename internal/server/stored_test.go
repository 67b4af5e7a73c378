package server_test

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

// restored unpacks a backup of /var/lib/iceblink, taken after the first format
// version ran testdata/stored.sql. It is never made again: later formats add their own.
func restored(t *testing.T) server.Config {
	cfg := servertest.Config(t)
	require.NoError(t, catalogtest.Unpack("testdata/stored-1.tar.gz", cfg.DataDir))
	cfg.Lake.Relocate = []string{"file:///var/lib/iceblink/warehouse=" + filepath.Join(cfg.DataDir, "warehouse")}
	return cfg
}

func TestWhatTheFirstFormatStoredOpensWhole(t *testing.T) {
	s, c := servertest.Start(t, restored(t))
	rows := func(sql string) [][]string { return servertest.Rows(t, c, sql) }
	require.Equal(t, [][]string{{"by_day", "current"}, {"by_user", "current"}, {"joined", "disabled"}, {"logs.failures", "current"}},
		rows("SELECT name, status FROM sys.reflections ORDER BY name"))
	require.Equal(t, [][]string{{"1"}}, rows("SELECT count(*) FROM sys.refreshes WHERE reflection = 'by_day' AND mode = 'incremental'"))
	require.Equal(t, [][]string{{"1"}}, rows("SELECT count(*) FROM sys.queries WHERE sql LIKE 'CREATE SCHEMA%'"))
	require.Equal(t, [][]string{{"2"}}, rows("SELECT count(*) FROM logs.published"))

	served := func(by, sql string, want ...[]string) {
		t.Helper()
		require.Equal(t, want, rows(sql))
		reply, err := c.Run(t.Context(), `/*+ choose_reflections("`+by+`") */`+sql)
		require.NoError(t, err)
		require.Equal(t, []string{by}, reply.Acceleration.Reflections)
	}
	const states = "SELECT count(*), sum(ms), max(ms), count(DISTINCT usr), approx_count_distinct(usr), round(var_pop(ms))::INT FROM logs.logins"
	served("by_day", states, []string{"3", "90", "50", "2", "2", "267"})
	served("by_user", "SELECT ms FROM logs.logins WHERE usr = 'b'", []string{"50"})
	served("logs.failures", "FROM logs.failures", []string{"a", "1"})

	rows("INSERT INTO logs.logins VALUES ('2026-01-03', 'c', true, 30)")
	require.Equal(t, "incremental", rows("REFRESH REFLECTION by_day")[0][1])
	served("by_day", states, []string{"4", "120", "50", "3", "3", "200"})

	token, err := os.ReadFile("testdata/stored-1.token")
	require.NoError(t, err)
	reader := client.New(s.URL(), string(token))
	defer reader.Close()
	require.Equal(t, [][]string{{"4"}}, servertest.Rows(t, reader, "SELECT count(*) FROM logs.logins"))
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	cfg := restored(t)
	path := filepath.Join(cfg.DataDir, "state.db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
	require.NoError(t, err)
	require.NoError(t, db.Close())
	before := contents(t, cfg.DataDir)

	_, err = server.Start(t.Context(), cfg, slog.New(slog.DiscardHandler))
	require.ErrorContains(t, err, "upgrade Iceblink")
	require.Equal(t, before, contents(t, cfg.DataDir))
}

// contents returns a digest of each file that holds something, and that a backup would take.
func contents(t *testing.T, dir string) map[string][sha256.Size]byte {
	digests := map[string][sha256.Size]byte{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		if len(content) > 0 && !strings.HasPrefix(name, "cache/") {
			digests[name] = sha256.Sum256(content)
		}
		return err
	}))
	return digests
}

func TestBackupAndRestore(t *testing.T) {
	cfg, backup := servertest.Config(t), t.TempDir()
	const sum = "SELECT sum(v) FROM db.t"
	original, c := servertest.Start(t, cfg)
	for _, sql := range []string{"CREATE SCHEMA db", "CREATE TABLE db.t AS SELECT 1 v", "CREATE REFLECTION total AS " + sum, "INSERT INTO db.t VALUES (10)"} {
		servertest.Rows(t, c, sql)
	}
	require.NoError(t, original.Close())
	require.NoError(t, os.CopyFS(backup, os.DirFS(cfg.DataDir)))
	require.NoError(t, errors.Join(os.RemoveAll(filepath.Join(backup, "cache")), os.RemoveAll(filepath.Join(backup, "iceblink-scratch"))))

	restoreAndWrite := func(cfg server.Config) {
		require.NoError(t, errors.Join(os.RemoveAll(cfg.DataDir), os.CopyFS(cfg.DataDir, os.DirFS(backup))))
		s, c := servertest.Start(t, cfg)
		servertest.Rows(t, c, "INSERT INTO db.t VALUES (100)")
		require.Equal(t, "incremental", servertest.Rows(t, c, "REFRESH REFLECTION total")[0][1])
		reply, err := c.Run(t.Context(), "/*+ choose_reflections(total) */ "+sum)
		require.NoError(t, err)
		require.Equal(t, []string{"total"}, reply.Acceleration.Reflections)
		require.Equal(t, "111", reply.Rows[0][0].String())
		servertest.Rows(t, c, "DROP REFLECTION total")
		servertest.Rows(t, c, "DROP TABLE db.t")
		require.NoError(t, s.Close())
	}
	before, elsewhere := contents(t, cfg.DataDir), servertest.Config(t)
	restoreAndWrite(elsewhere)
	require.Equal(t, before, contents(t, cfg.DataDir), "the copy touched its original")
	restoreAndWrite(cfg)
}

// A note tells of a write that is open. The copy would take it for one that crashed, and delete its files.
func TestACopyForgetsItsOriginalsOpenWrites(t *testing.T) {
	cfg, twin := servertest.Config(t), servertest.Config(t)
	original, _ := servertest.Start(t, cfg)
	require.NoError(t, original.Close())
	require.NoError(t, os.CopyFS(twin.DataDir, os.DirFS(cfg.DataDir)))
	note := filepath.Join(twin.DataDir, "cache", "0", "notes", "open")
	require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(note), 0o700), os.WriteFile(note, []byte("{}"), 0o600)))

	broken := twin
	broken.Trino.URI = "not a URL"
	_, err := server.Start(t.Context(), broken, slog.New(slog.DiscardHandler))
	require.ErrorContains(t, err, "trino")
	require.FileExists(t, note)
	servertest.Start(t, twin)
	require.NoFileExists(t, note)
}

func TestTheStateURITakesVariables(t *testing.T) {
	cfg, file := servertest.Config(t), filepath.Join(t.TempDir(), "shared.db")
	t.Setenv("STATE_URI", "sqlite:///"+file)
	cfg.State.URI = "${STATE_URI}"
	cfg.Lake.Catalogs = []catalog.Connection{{Name: "lake", Type: "hadoop", Warehouse: t.TempDir()}}
	servertest.Start(t, cfg)
	require.FileExists(t, file)
}
