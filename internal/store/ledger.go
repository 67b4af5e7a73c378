package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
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

const addToLedger = `INSERT INTO ledger VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (reflection_id, start) DO UPDATE SET
	queries = ledger.queries + $3, accelerated = ledger.accelerated + $4, accelerated_ms = ledger.accelerated_ms + $5,
	base_ms = ledger.base_ms + $6, saved_ms = ledger.saved_ms + $7, estimated_ms = ledger.estimated_ms + $8,
	refreshes = ledger.refreshes + $9, refresh_ms = ledger.refresh_ms + $10, bytes = $11`

// ledgerSums sums the entries that meet a condition by a step, with the bytes of
// each step's latest entry. The start of that one is called latest.
func ledgerSums(step, condition string) string {
	return `SELECT step, id, c1, c2, c3, c4, c5, c6, c7, c8, l.bytes FROM (
		SELECT ` + step + ` AS step, reflection_id AS id, max(start) AS latest, sum(queries) AS c1, sum(accelerated) AS c2, sum(accelerated_ms) AS c3,
			sum(base_ms) AS c4, sum(saved_ms) AS c5, sum(estimated_ms) AS c6, sum(refreshes) AS c7, sum(refresh_ms) AS c8
		FROM ledger WHERE ` + condition + ` GROUP BY 1, 2) sums JOIN ledger l ON l.reflection_id = id AND l.start = latest`
}

// Book adds entries to the ledger and puts patterns by key, at once. A nil pattern is deleted.
func (s *Store) Book(ctx context.Context, entries []LedgerEntry, patterns map[string]json.RawMessage) error {
	return s.transact(ctx, func(tx *sql.Tx) (err error) {
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.ExecContext(ctx, statement, args...)
			}
		}
		// Servers that take rows in one order cannot deadlock.
		for _, e := range slices.SortedFunc(slices.Values(entries), func(a, b LedgerEntry) int {
			return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ReflectionID, b.ReflectionID))
		}) {
			exec(addToLedger, e.Start.Unix(), e.ReflectionID, e.Queries, e.Accelerated, e.AcceleratedMS, e.BaseMS,
				e.SavedMS, e.EstimatedMS, e.Refreshes, e.RefreshMS, e.Bytes)
		}
		for _, key := range slices.Sorted(maps.Keys(patterns)) {
			if pattern := patterns[key]; pattern == nil {
				exec("DELETE FROM patterns WHERE key = $1", key)
			} else {
				exec("INSERT INTO patterns VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET definition = excluded.definition", key, string(pattern))
			}
		}
		return err
	})
}

// CompactLedger sums the entries before one time into hours, and forgets those before another.
func (s *Store) CompactLedger(ctx context.Context, hourlyBefore, forgetBefore time.Time) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		before := hourlyBefore.Truncate(time.Hour).Unix()
		_, err := tx.ExecContext(ctx, "INSERT INTO ledger "+ledgerSums("start - start % 3600", "start < $1")+` WHERE latest > step
			ON CONFLICT (reflection_id, start) DO UPDATE SET queries = excluded.queries, accelerated = excluded.accelerated,
			accelerated_ms = excluded.accelerated_ms, base_ms = excluded.base_ms, saved_ms = excluded.saved_ms, estimated_ms = excluded.estimated_ms,
			refreshes = excluded.refreshes, refresh_ms = excluded.refresh_ms, bytes = excluded.bytes`, before)
		if err == nil {
			_, err = tx.ExecContext(ctx, "DELETE FROM ledger WHERE start < $1 AND start % 3600 > 0 OR start < $2", before, forgetBefore.Unix())
		}
		return err
	})
}

// Ledger sums the entries in steps from a time, the oldest first. All that is
// older makes one more step just before it.
func (s *Store) Ledger(ctx context.Context, since time.Time, step time.Duration) ([]LedgerEntry, error) {
	query := ledgerSums("CASE WHEN start < $1 THEN $1 - $2 ELSE start - (start - $1) % $2 END", "1 = 1") + " ORDER BY 1, 2"
	return scan(ctx, s, query, []any{since.Unix(), int64(step.Seconds())}, func(rows *sql.Rows, e *LedgerEntry) error {
		var start int64
		err := rows.Scan(&start, &e.ReflectionID, &e.Queries, &e.Accelerated, &e.AcceleratedMS, &e.BaseMS,
			&e.SavedMS, &e.EstimatedMS, &e.Refreshes, &e.RefreshMS, &e.Bytes)
		e.Start = time.Unix(start, 0).UTC()
		return err
	})
}

// LastUsed returns the start of the last entry in which a reflection served a query, or nil.
func (s *Store) LastUsed(ctx context.Context, reflectionID string) (*time.Time, error) {
	var start sql.NullInt64
	err := s.db.QueryRowContext(ctx, "SELECT max(start) FROM ledger WHERE reflection_id = $1 AND queries > 0", reflectionID).Scan(&start)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", Diagnose(err))
	} else if !start.Valid {
		return nil, nil
	}
	return new(time.Unix(start.Int64, 0).UTC()), nil
}
