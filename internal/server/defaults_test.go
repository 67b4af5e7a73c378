package server_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

func TestColumnsThatAWriteLeavesOutGetTheirDefaults(t *testing.T) {
	cfg := servertest.Config(t)
	_, c := servertest.Start(t, cfg)
	rows(t, c, "CREATE SCHEMA db")
	rows(t, c, "CREATE TABLE db.t AS SELECT 1 id")
	other, err := catalogtest.OpenOutsider(cfg.DataDir, nil)
	require.NoError(t, err)
	defer other.Close()
	evolved := iceberg.NewSchema(1, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.Int32Type{}},
		iceberg.NestedField{ID: 2, Name: "era", Type: iceberg.StringType{}, InitialDefault: "old", WriteDefault: "it's new"},
		iceberg.NestedField{ID: 3, Name: "n", Type: iceberg.Int32Type{}, Required: true, InitialDefault: 1, WriteDefault: 2})
	require.NoError(t, other.Update(t.Context(), "db.t",
		table.NewUpgradeFormatVersionUpdate(3), table.NewAddSchemaUpdate(evolved), table.NewSetCurrentSchemaUpdate(-1)))

	rows(t, c, "INSERT INTO db.t (id) VALUES (2)")
	rows(t, c, "INSERT INTO db.t BY NAME SELECT 3 id, NULL era")
	file := filepath.Join(t.TempDir(), "more.csv")
	require.NoError(t, os.WriteFile(file, []byte("id,n\n4,9\n"), 0o600))
	_, err = c.Load(t.Context(), client.Upload{Table: "db.t", Paths: []string{file}})
	require.NoError(t, err)
	require.Equal(t, [][]string{{"old", "1"}, {"it's new", "2"}, {"none", "2"}, {"it's new", "9"}},
		rows(t, c, "SELECT coalesce(era, 'none'), n FROM db.t ORDER BY id"))
}
