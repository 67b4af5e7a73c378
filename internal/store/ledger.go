package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// The advisor's collections.
const (
	Patterns  Collection = "patterns"
	Autopilot Collection = "autopilot"
)

// LedgerEntry is what a reflection, or the server if the id is "", did in a step of time.
type LedgerEntry struct {
	Start        time.Time
	ReflectionID string

	Queries, Accelerated, Refreshes int64
	AcceleratedMS, BaseMS           float64
	SavedMS, EstimatedMS, RefreshMS float64
	// Bytes is a level, where the others are sums.
	Bytes int64
}

const (
	// With max(start) beside it, SQLite takes a bare column from that same row.
	ledgerSums = `sum(queries), sum(accelerated), sum(accelerated_ms), sum(base_ms), sum(saved_ms), sum(estimated_ms),
		sum(refreshes), sum(refresh_ms), bytes, max(start)`
	addToLedger = `INSERT INTO ledger VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO UPDATE SET
		queries = queries + $3, accelerated = accelerated + $4, accelerated_ms = accelerated_ms + $5, base_ms = base_ms + $6,
		saved_ms = saved_ms + $7, estimated_ms = estimated_ms + $8, refreshes = refreshes + $9, refresh_ms = refresh_ms + $10, bytes = $11`
)

func (s *Store) inLedger(ctx context.Context, write func(tx *sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err == nil {
		if err = write(tx); err == nil {
			err = tx.Commit()
		} else {
			err = errors.Join(err, tx.Rollback())
		}
	}
	if err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return nil
}

// Book adds entries to the ledger and puts patterns by key, at once. A nil pattern is deleted.
func (s *Store) Book(ctx context.Context, entries []LedgerEntry, patterns map[string]json.RawMessage) error {
	return s.inLedger(ctx, func(tx *sql.Tx) (err error) {
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.ExecContext(ctx, statement, args...)
			}
		}
		for _, e := range entries {
			exec(addToLedger, e.Start.Unix(), e.ReflectionID, e.Queries, e.Accelerated, e.AcceleratedMS, e.BaseMS,
				e.SavedMS, e.EstimatedMS, e.Refreshes, e.RefreshMS, e.Bytes)
		}
		for key, pattern := range patterns {
			if pattern == nil {
				exec("DELETE FROM patterns WHERE key = $1", key)
			} else {
				exec("INSERT OR REPLACE INTO patterns VALUES ($1, $2)", key, string(pattern))
			}
		}
		return err
	})
}

// CompactLedger sums the entries before one time into hours, and forgets those before another.
func (s *Store) CompactLedger(ctx context.Context, hourlyBefore, forgetBefore time.Time) error {
	return s.inLedger(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			WITH hours(hour, id, c1, c2, c3, c4, c5, c6, c7, c8, c9, latest) AS (
				SELECT start - start % 3600, reflection_id, `+ledgerSums+` FROM ledger WHERE start < $1 GROUP BY 1, 2)
			INSERT OR REPLACE INTO ledger SELECT hour, id, c1, c2, c3, c4, c5, c6, c7, c8, c9 FROM hours WHERE latest > hour;
			DELETE FROM ledger WHERE start < $1 AND start % 3600 > 0 OR start < $2`,
			hourlyBefore.Truncate(time.Hour).Unix(), forgetBefore.Unix())
		return err
	})
}

// Ledger sums the entries in steps from a time, the oldest first. All that is
// older makes one more step just before it.
func (s *Store) Ledger(ctx context.Context, since time.Time, step time.Duration) (entries []LedgerEntry, err error) {
	rows, err := s.db.QueryContext(ctx, `SELECT CASE WHEN start < $1 THEN $1 - $2 ELSE start - (start - $1) % $2 END, reflection_id, `+
		ledgerSums+` FROM ledger GROUP BY 1, 2 ORDER BY 1`, since.Unix(), int64(step.Seconds()))
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	defer func() { err = errors.Join(err, rows.Err(), rows.Close()) }()
	for rows.Next() {
		var e LedgerEntry
		var start, latest int64
		if err := rows.Scan(&start, &e.ReflectionID, &e.Queries, &e.Accelerated, &e.AcceleratedMS, &e.BaseMS,
			&e.SavedMS, &e.EstimatedMS, &e.Refreshes, &e.RefreshMS, &e.Bytes, &latest); err != nil {
			return nil, fmt.Errorf("read the ledger: %w", err)
		}
		e.Start = time.Unix(start, 0).UTC()
		entries = append(entries, e)
	}
	return entries, nil
}

// LastUsed returns the start of the last entry in which a reflection served a query, or nil.
func (s *Store) LastUsed(ctx context.Context, reflectionID string) (*time.Time, error) {
	var start sql.NullInt64
	err := s.db.QueryRowContext(ctx, "SELECT max(start) FROM ledger WHERE reflection_id = $1 AND queries > 0", reflectionID).Scan(&start)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	} else if !start.Valid {
		return nil, nil
	}
	return new(time.Unix(start.Int64, 0).UTC()), nil
}
