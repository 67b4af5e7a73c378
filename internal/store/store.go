// Package store is the state database: definitions and history, in SQLite, or
// for several servers, in PostgreSQL. What a reflection holds is not here but in
// its storage table, which commits it together with the data.
//
// Every statement must run on both databases.
package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
)

// Store is an open state database. It is safe for concurrent use.
type Store struct {
	Identity
	// Shared is set if other servers may use the database too.
	Shared bool

	db *sql.DB
	// file is where the database is, unless it is shared.
	file     string
	takeOver bool
	dialect
	peers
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
	return s.transact(ctx, func(tx *sql.Tx) error { return s.put(ctx, tx, c, key, definition) })
}

func (s *Store) put(ctx context.Context, tx *sql.Tx, c Collection, key string, definition any) error {
	encoded, err := json.Marshal(definition)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO "+string(c)+" VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET definition = excluded.definition", key, string(encoded))
	if err != nil {
		return err
	}
	return s.announce(ctx, tx, c)
}

// Delete removes a definition.
func (s *Store) Delete(ctx context.Context, c Collection, key string) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM "+string(c)+" WHERE key = $1", key); err != nil {
			return err
		}
		return s.announce(ctx, tx, c)
	})
}

// All reads a collection's definitions.
func All[T any](ctx context.Context, s *Store, c Collection) ([]T, error) {
	return read[T](ctx, s, "SELECT definition FROM "+string(c)+" ORDER BY key")
}

// keptRefreshes is how much of each reflection's history is kept.
const keptRefreshes = 200

// AddRefresh records a refresh, and forgets the reflection's oldest.
func (s *Store) AddRefresh(ctx context.Context, reflectionID string, record any) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "INSERT INTO refreshes (reflection_id, record) VALUES ($1, $2)", reflectionID, string(encoded)); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM refreshes WHERE reflection_id = $1 AND id <=
			(SELECT id FROM refreshes WHERE reflection_id = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)`, reflectionID, keptRefreshes)
		return err
	})
}

// ForgetRefreshes removes a reflection's history.
func (s *Store) ForgetRefreshes(ctx context.Context, reflectionID string) error {
	if _, err := s.db.ExecContext(ctx, "DELETE FROM refreshes WHERE reflection_id = $1", reflectionID); err != nil {
		return fmt.Errorf("delete from the state database: %w", Diagnose(err))
	}
	return nil
}

// Refreshes reads the recorded refreshes, the oldest first.
func Refreshes[T any](ctx context.Context, s *Store) ([]T, error) {
	return read[T](ctx, s, "SELECT record FROM refreshes ORDER BY id")
}

func read[T any](ctx context.Context, s *Store, query string, args ...any) ([]T, error) {
	return scan(ctx, s, query, args, func(rows *sql.Rows, item *T) error {
		var encoded []byte
		return errors.Join(rows.Scan(&encoded), json.Unmarshal(encoded, item))
	})
}

func (s *Store) transact(ctx context.Context, write func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err == nil {
		defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to undo.
		if err = write(tx); err == nil {
			err = tx.Commit()
		}
	}
	if err != nil {
		return fmt.Errorf("write the state database: %w", Diagnose(err))
	}
	return nil
}

func scan[T any](ctx context.Context, s *Store, query string, args []any, decode func(*sql.Rows, *T) error) (items []T, err error) {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, fmt.Errorf("read the state database: %w", Diagnose(err))
	}
	defer func() { err = errors.Join(err, Diagnose(rows.Err()), rows.Close()) }()
	for rows.Next() {
		var item T
		if err := decode(rows, &item); err != nil {
			return nil, fmt.Errorf("read the state database: %w", Diagnose(err))
		}
		items = append(items, item)
	}
	return items, nil
}
