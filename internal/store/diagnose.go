package store

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	sqlitedriver "modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/iceblink/iceblink/internal/fault"
)

const postgresDiskFull = "53100"

// Diagnose names the cause of a database's error, if that lies with its disk or
// its file. Any other error is returned as it is.
func Diagnose(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == postgresDiskFull {
		return fault.Errorf(fault.Unavailable, "PostgreSQL's disk is full: %w", err)
	}
	failure, ok := errors.AsType[*sqlitedriver.Error](err)
	if !ok {
		return err
	}
	// The low byte of an extended code is its kind.
	switch kind := failure.Code() & 0xff; {
	// The first thing to need room at a start is the index of the log.
	case kind == sqlitelib.SQLITE_FULL, failure.Code() == sqlitelib.SQLITE_IOERR_SHMSIZE:
		return fault.Errorf(fault.Unavailable, "the disk is full; free some space "+
			"(the data directory's cache/ and iceblink-scratch/ are safe to delete while the server is stopped): %w", err)
	case kind == sqlitelib.SQLITE_IOERR:
		return fault.Errorf(fault.Unavailable, "the disk is full, over its quota or failing: %w", err)
	case kind == sqlitelib.SQLITE_CORRUPT, kind == sqlitelib.SQLITE_NOTADB:
		return fault.Errorf(fault.Corrupt, "the file is damaged; restore a backup into an empty directory, "+
			"or see \"A damaged database\" in docs/operations.md: %w", err)
	}
	return err
}
