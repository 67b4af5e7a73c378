package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/iceblink/iceblink/internal/fault"
)

// File is the name of a server's own database in its data directory.
const File = "state.db"

//go:embed migrations/*.sql
var migrations embed.FS

// Config names a database that several servers share. Without a URI, a server has its own.
type Config struct {
	// URI starts with postgres://, or for servers on one machine, sqlite:///.
	URI string `koanf:"uri"`
	// Lease is how long a server may be silent before another takes over its work.
	Lease time.Duration `koanf:"lease"`
	// TakeOver says that a copied data directory replaces its original, which is gone for good.
	TakeOver bool `koanf:"-"`
}

// dialect is all that differs between the databases. Statements are written once, for both.
type dialect struct {
	goose goose.Dialect
	// types respells the migrations' column types.
	types *strings.Replacer
	// now is the database's clock in milliseconds.
	now string
	// lock and unlock keep servers that start together from migrating at once.
	lock, unlock string
}

var (
	sqlite = dialect{goose: goose.DialectSQLite3, types: strings.NewReplacer(), now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)"}

	postgres = dialect{
		goose: goose.DialectPostgres,
		types: strings.NewReplacer("INTEGER PRIMARY KEY", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
			"INTEGER", "BIGINT", "REAL", "DOUBLE PRECISION", "BLOB", "BYTEA", "WITHOUT ROWID", ""),
		now:  "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
		lock: "SELECT pg_advisory_lock(hashtext('iceblink'))", unlock: "SELECT pg_advisory_unlock(hashtext('iceblink'))",
	}
)

const (
	postgresConnections = 12
	connectTimeout      = 5 * time.Second
)

// Open opens or creates the database, in a data directory unless it is shared,
// and migrates it. One from a later release is refused untouched. Its Identity
// is known after Settle.
func Open(ctx context.Context, dataDir string, cfg Config) (*Store, error) {
	s := &Store{dialect: sqlite, peers: peers{term: cmp.Or(cfg.Lease, 15*time.Second), turn: make(chan struct{}, 1)}, Shared: cfg.URI != ""}
	if s.term < time.Second {
		return nil, fault.Errorf(fault.InvalidInput, "state.lease must be at least 1s")
	}
	file, isFile := strings.CutPrefix(cfg.URI, "sqlite:///")
	var err error
	switch {
	case !s.Shared || isFile:
		file = cmp.Or(file, filepath.Join(dataDir, File))
		s.db, err = sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(file)}).EscapedPath()+
			"?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	case strings.HasPrefix(cfg.URI, "postgres://") || strings.HasPrefix(cfg.URI, "postgresql://"):
		file, s.dialect = "the state database", postgres
		s.db, err = openPostgres(cfg.URI)
	default:
		err = fault.Errorf(fault.InvalidInput, "state.uri must start with postgres:// or sqlite:///")
	}
	if err != nil {
		return nil, err
	}
	s.file, s.takeOver = file, cfg.TakeOver
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", file, Diagnose(err)), s.db.Close())
	}
	return s, nil
}

func openPostgres(uri string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(uri)
	if err != nil {
		// The parser's own message may quote the password.
		return nil, fault.Errorf(fault.InvalidInput, "state.uri is not a valid PostgreSQL URL")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	// A server that freezes within a transaction must not hold the others up for good.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = "30s"
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	return db, nil
}

func (s *Store) prepare(ctx context.Context) (err error) {
	if s.lock != "" {
		conn, err := s.db.Conn(ctx)
		if err != nil {
			return fault.Errorf(fault.Unavailable, "%w", err)
		}
		defer conn.Close()
		if _, err := conn.ExecContext(ctx, s.lock); err != nil {
			return err
		}
		defer conn.ExecContext(context.WithoutCancel(ctx), s.unlock) //nolint:errcheck // A broken connection holds no lock.
	}
	if err := s.migrate(ctx); err != nil {
		return err
	}
	const create = "INSERT INTO installation SELECT $1 WHERE NOT EXISTS (SELECT 1 FROM installation)"
	if _, err := s.db.ExecContext(ctx, create, rand.Text()); err != nil {
		return err
	}
	return s.db.QueryRowContext(ctx, "SELECT id FROM installation").Scan(&s.Installation)
}

func (s *Store) migrate(ctx context.Context) error {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	files := fstest.MapFS{}
	for _, name := range names {
		text, err := migrations.ReadFile(name)
		if err != nil {
			return err
		}
		files[path.Base(name)] = &fstest.MapFile{Data: []byte(s.types.Replace(string(text)))}
	}
	provider, err := goose.NewProvider(s.goose, s.db, files)
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > latest {
		return fault.Errorf(fault.Unsupported, "its format is version %d, and this release knows only up to %d; upgrade Iceblink", current, latest)
	}
	_, err = provider.Up(ctx)
	return err
}
