package store_test

import (
	"database/sql"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/store"
)

func TestAFullDiskIsNamed(t *testing.T) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), store.File)+"?_pragma=max_page_count(2)")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CREATE TABLE t AS SELECT zeroblob(100000)")
	require.ErrorContains(t, store.Diagnose(err), "the disk is full; free some space")
	require.Equal(t, fault.Unavailable, fault.CodeOf(store.Diagnose(err)))
	require.Equal(t, fault.Unavailable, fault.CodeOf(&fs.PathError{Op: "write", Err: syscall.ENOSPC}))

	_, err = db.ExecContext(t.Context(), "SELECT nothing")
	require.Equal(t, fault.Internal, fault.CodeOf(store.Diagnose(err)))
}
