package backend

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	icecat "github.com/apache/iceberg-go/catalog"
	icesql "github.com/apache/iceberg-go/catalog/sql"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	_ "github.com/jackc/pgx/v5/stdlib" // The PostgreSQL driver.
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/iceblink/iceblink/catalog/internal/blob"
	"github.com/iceblink/iceblink/internal/fault"
	state "github.com/iceblink/iceblink/internal/store"
)

const (
	whereTable     = " WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3"
	sqlConnections = 8
)

// sqlDriver is the JDBC catalog's layout. It reads and moves pointers itself:
// iceberg-go parses the metadata again for each, and never flushes it.
type sqlDriver struct {
	catalog   *Catalog
	db        *sql.DB
	shared    icecat.Catalog
	lookup    *sql.Stmt
	inProcess bool
	// typed is set if rows say whether they are tables or views.
	typed bool
}

// SQLiteURI returns the URI of a catalog that this program owns, at path.
func SQLiteURI(path string) string {
	return "sqlite:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?_pragma=journal_mode(WAL)"
}

func dataSource(uri string) (driver, source string, dialect icesql.SupportedDialect, err error) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(uri, "jdbc:"), ":")
	// SQLAlchemy, and so PyIceberg, names its driver after a plus sign.
	switch scheme, _, _ = strings.Cut(scheme, "+"); scheme {
	case "postgres", "postgresql":
		return "pgx", "postgres:" + rest, icesql.Postgres, nil
	case "sqlite":
		file, options, _ := strings.Cut(strings.TrimPrefix(rest, "///"), "?")
		options = strings.TrimSuffix("_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(FULL)&"+options, "&")
		return "sqlite", "file:" + file + "?" + options, icesql.SQLite, nil
	}
	return "", "", "", fault.Errorf(fault.InvalidInput, "the uri must start with postgres:// or sqlite:")
}

func connectSQL(ctx context.Context, c *Catalog) (_ driver, err error) {
	name, source, dialect, err := dataSource(c.config.URI)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open(name, source)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(state.Diagnose(err), db.Close())
		}
	}()
	db.SetMaxOpenConns(sqlConnections)
	db.SetMaxIdleConns(sqlConnections)
	if err := db.PingContext(ctx); err != nil {
		return nil, err
	}
	has := func(column string) bool {
		_, err := db.ExecContext(ctx, "SELECT "+column+" FROM iceberg_tables WHERE 1 = 0")
		return err == nil
	}
	d := &sqlDriver{catalog: c, db: db, inProcess: dialect == icesql.SQLite}
	// A role that may only read must not be asked to create anything.
	properties := map[string]string{"init_catalog_tables": strconv.FormatBool(!has("table_name"))}
	if d.shared, err = icesql.NewCatalog(c.config.Name, db, dialect, properties); err != nil {
		return nil, err
	}
	query := "SELECT metadata_location FROM iceberg_tables" + whereTable
	if d.typed = has("iceberg_type"); d.typed {
		query += " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'"
	}
	d.lookup, err = db.PrepareContext(ctx, query)
	return d, err
}

func (d *sqlDriver) library() icecat.Catalog { return d.shared }

func (d *sqlDriver) close() error { return errors.Join(d.lookup.Close(), d.db.Close()) }

func (d *sqlDriver) key(id []string, more ...any) []any {
	last := len(id) - 1
	return append([]any{d.catalog.config.Name, strings.Join(id[:last], "."), id[last]}, more...)
}

func (d *sqlDriver) pointer(ctx context.Context, id []string) (location string, err error) {
	if d.inProcess {
		// Watching a context takes two goroutines, and longer than the lookup.
		ctx = context.WithoutCancel(ctx)
	}
	err = d.lookup.QueryRowContext(ctx, d.key(id)...).Scan(&location)
	if errors.Is(err, sql.ErrNoRows) {
		return "", icecat.ErrNoSuchTable
	}
	return location, err
}

func (d *sqlDriver) load(ctx context.Context, id []string, known *Version) (*Version, error) {
	store := d.catalog.store
	var failed string
	var failure error
	for {
		location, err := d.pointer(ctx, id)
		switch {
		case err != nil:
			return nil, err
		case known != nil && location == known.Location:
			return known, nil
		case failure != nil && location == failed:
			return nil, failure
		}
		metadata, err := readMetadata(ctx, store, location, known)
		switch {
		case err == nil:
			return &Version{Location: location, Metadata: metadata, Store: store}, nil
		case fault.CodeOf(err) == fault.Internal:
			return nil, fault.Errorf(fault.Corrupt, "parse %s: %w", location, err)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
		// Later commits may have deleted the file since the pointer was read.
		failed, failure = location, err
	}
}

// longSnapshotID finds the ids that may be too large for the specification's signed integers.
var longSnapshotID = regexp.MustCompile(`(snapshot-id"\s*:\s*)(\d{19,20})\b`)

// readMetadata parses a metadata file. Unsigned snapshot ids are taken as the signed ones with the same bits.
func readMetadata(ctx context.Context, store *blob.Store, location string, known *Version) (table.Metadata, error) {
	text, err := store.Read(ctx, location)
	if err != nil {
		return nil, err
	}
	if metadata, err := parseMetadata(text, cmp.Or(known, &Version{}).Metadata); err == nil {
		return metadata, nil
	}
	// It may be compressed.
	loaded, err := table.NewFromLocation(ctx, nil, location, func(ctx context.Context) (iceio.IO, error) { return store.IO(ctx), nil }, nil)
	if err == nil {
		return loaded.Metadata(), nil
	}
	if tooLarge := (*json.UnmarshalTypeError)(nil); !errors.As(err, &tooLarge) {
		return nil, err
	}
	return table.ParseMetadataBytes(longSnapshotID.ReplaceAllFunc(text, func(member []byte) []byte {
		parts := longSnapshotID.FindSubmatch(member)
		id, err := strconv.ParseUint(string(parts[2]), 10, 64)
		if err != nil {
			return member
		}
		return fmt.Appendf(nil, "%s%d", parts[1], int64(id))
	}))
}

func (d *sqlDriver) stage(ctx context.Context, id []string, def Definition) (*Version, error) {
	tableUUID := uuid.New()
	location, err := d.catalog.newLocation(ctx, d.shared, id, tableUUID)
	if err != nil {
		return nil, err
	}
	metadata, err := def.metadata(location, tableUUID)
	return &Version{Metadata: metadata, Store: d.catalog.store, Staged: true}, err
}

func (d *sqlDriver) commit(ctx context.Context, id []string, base *Version, change Change) (*Version, error) {
	// The swap below succeeds only if base is current, which implies the requirements.
	metadata, err := table.UpdateTableMetadata(base.Metadata, change.Updates, base.Location)
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "update the table's metadata: %w", err)
	}
	text, err := json.Marshal(metadata)
	if err != nil {
		return nil, err
	}
	next := &Version{Location: nextMetadataLocation(metadata, base.Location, change.Stamp), Metadata: metadata, Store: base.Store}
	if err = base.Store.Write(ctx, next.Location, text); err == nil {
		err = base.Store.Sync(next.Location)
	}
	if err == nil {
		var swapped bool
		if swapped, err = d.swap(ctx, id, base, next.Location); swapped || err != nil && !outOfSpace(err) {
			return next, err
		}
	}
	if err == nil {
		err = table.ErrCommitFailed
	}
	return nil, errors.Join(fmt.Errorf("%w: %w", ErrNotApplied, err), base.Store.Remove(ctx, next.Location))
}

// outOfSpace reports whether SQLite could not write a change, and so has not committed it.
func outOfSpace(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code() == sqlitelib.SQLITE_FULL || failure.Code() == sqlitelib.SQLITE_IOERR_WRITE)
}

func (d *sqlDriver) swap(ctx context.Context, id []string, base *Version, location string) (bool, error) {
	statement := "UPDATE iceberg_tables SET metadata_location = $4, previous_metadata_location = $5" +
		whereTable + " AND metadata_location = $5"
	arguments := d.key(id, location, cmp.Or(base.Supersedes, base.Location))
	if base.Staged && base.Supersedes == "" {
		columns, values := "catalog_name, table_namespace, table_name, metadata_location", "$1, $2, $3, $4"
		if d.typed {
			columns, values = columns+", iceberg_type", values+", 'TABLE'"
		}
		statement = "INSERT INTO iceberg_tables (" + columns + ") VALUES (" + values + ") ON CONFLICT DO NOTHING"
		arguments = d.key(id, location)
	}
	result, err := d.db.ExecContext(ctx, statement, arguments...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}

func nextMetadataLocation(metadata table.Metadata, previous, stamp string) string {
	number, _, _ := strings.Cut(path.Base(previous), "-")
	version, err := strconv.Atoi(number)
	if err != nil {
		version = -1
	}
	return fmt.Sprintf("%s/%05d-%s.metadata.json", MetadataFolder(metadata), version+1, stamp)
}
