// Package store is the state database: definitions and history, in SQLite. What
// a reflection holds is not here but in its storage table, which commits it
// together with the data.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver

	"github.com/iceblink/iceblink/internal/fault"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open state database. It is safe for concurrent use.
type Store struct {
	db *sql.DB
	// Installation tells this data directory's storage tables from any other's.
	Installation string
}

// Open opens or creates the database in a data directory, and migrates it. One
// from a later release is refused untouched.
func Open(ctx context.Context, dataDir string) (*Store, error) {
	path := filepath.Join(dataDir, "state.db")
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+
		"?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	s := &Store{db: db}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return s, nil
}

func (s *Store) prepare(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, files)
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
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	const create = "INSERT INTO installation SELECT $1 WHERE NOT EXISTS (SELECT 1 FROM installation)"
	if _, err := s.db.ExecContext(ctx, create, rand.Text()); err != nil {
		return err
	}
	return s.db.QueryRowContext(ctx, "SELECT id FROM installation").Scan(&s.Installation)
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Collection is a table of JSON definitions by key.
type Collection string

// The collections.
const (
	Views       Collection = "views"
	Reflections Collection = "reflections"
	Tokens      Collection = "tokens"
)

// Put adds or replaces a definition.
func (s *Store) Put(ctx context.Context, c Collection, key string, definition any) error {
	return s.write(ctx, "INSERT INTO "+string(c)+" VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET definition = excluded.definition", key, definition)
}

// Delete removes a definition.
func (s *Store) Delete(ctx context.Context, c Collection, key string) error {
	if _, err := s.db.ExecContext(ctx, "DELETE FROM "+string(c)+" WHERE key = $1", key); err != nil {
		return fmt.Errorf("delete from the state database: %w", err)
	}
	return nil
}

// All reads a collection's definitions.
func All[T any](ctx context.Context, s *Store, c Collection) ([]T, error) {
	return read[T](ctx, s, "SELECT definition FROM "+string(c)+" ORDER BY key")
}

// keptRefreshes is how much of each reflection's history is kept.
const keptRefreshes = 200

// AddRefresh records a refresh, and forgets the reflection's oldest.
func (s *Store) AddRefresh(ctx context.Context, reflectionID string, record any) error {
	return s.write(ctx, fmt.Sprintf(`INSERT INTO refreshes (reflection_id, record) VALUES ($1, $2);
		DELETE FROM refreshes WHERE reflection_id = $1 AND id <=
			(SELECT id FROM refreshes WHERE reflection_id = $1 ORDER BY id DESC LIMIT 1 OFFSET %d)`, keptRefreshes), reflectionID, record)
}

// ForgetRefreshes removes a reflection's history.
func (s *Store) ForgetRefreshes(ctx context.Context, reflectionID string) error {
	if _, err := s.db.ExecContext(ctx, "DELETE FROM refreshes WHERE reflection_id = $1", reflectionID); err != nil {
		return fmt.Errorf("delete from the state database: %w", err)
	}
	return nil
}

// Refreshes reads the recorded refreshes, the oldest first.
func Refreshes[T any](ctx context.Context, s *Store) ([]T, error) {
	return read[T](ctx, s, "SELECT record FROM refreshes ORDER BY id")
}

func (s *Store) write(ctx context.Context, statement, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err == nil {
		_, err = s.db.ExecContext(ctx, statement, key, string(encoded))
	}
	if err != nil {
		return fmt.Errorf("write the state database: %w", err)
	}
	return nil
}

func read[T any](ctx context.Context, s *Store, query string) ([]T, error) {
	return scan(ctx, s, query, nil, func(rows *sql.Rows, item *T) error {
		var encoded []byte
		return errors.Join(rows.Scan(&encoded), json.Unmarshal(encoded, item))
	})
}
