package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// How far each reflection's change feed and published table have come, by its ID.
const (
	Feeds        Collection = "feeds"
	Publications Collection = "publications"
)

// Change is an entry in the log of a change feed.
type Change struct {
	Sequence int64
	Kind     string
	Data     []byte
}

// AddChanges extends a feed's log, forgets its entries before a sequence
// number, and records the feed's new position, all or none.
func (s *Store) AddChanges(ctx context.Context, reflectionID string, changes []Change, keepFrom int64, position any) error {
	encoded, err := json.Marshal(position)
	if err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("write the state database: %w", err)
	}
	defer tx.Rollback() //nolint:errcheck // It does nothing after a commit.
	exec := func(statement string, args ...any) {
		if err == nil {
			_, err = tx.ExecContext(ctx, statement, append([]any{reflectionID}, args...)...)
		}
	}
	exec("DELETE FROM changes WHERE reflection_id = $1 AND sequence < $2", keepFrom)
	for _, change := range changes {
		exec("INSERT INTO changes VALUES ($1, $2, $3, $4)", change.Sequence, change.Kind, change.Data)
	}
	exec("INSERT OR REPLACE INTO feeds VALUES ($1, $2)", string(encoded))
	if err == nil {
		err = tx.Commit()
	}
	if err != nil {
		return fmt.Errorf("write the state database: %w", err)
	}
	return nil
}

// Changes reads some of the entries that follow a sequence number.
func (s *Store) Changes(ctx context.Context, reflectionID string, after int64, limit int) (changes []Change, err error) {
	rows, err := s.db.QueryContext(ctx,
		"SELECT sequence, kind, data FROM changes WHERE reflection_id = $1 AND sequence > $2 ORDER BY sequence LIMIT $3", reflectionID, after, limit)
	if err != nil {
		return nil, fmt.Errorf("read the state database: %w", err)
	}
	defer func() { err = errors.Join(err, rows.Err(), rows.Close()) }()
	for rows.Next() {
		var change Change
		if err := rows.Scan(&change.Sequence, &change.Kind, &change.Data); err != nil {
			return nil, fmt.Errorf("read the state database: %w", err)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// ForgetDropped removes all that is recorded about reflections that no longer
// exist, and the logs of feeds that have lapsed.
func (s *Store) ForgetDropped(ctx context.Context) error {
	const live = "(SELECT definition ->> 'id' FROM reflections)"
	_, err := s.db.ExecContext(ctx, "DELETE FROM refreshes WHERE reflection_id NOT IN "+live+
		"; DELETE FROM feeds WHERE key NOT IN "+live+"; DELETE FROM publications WHERE key NOT IN "+live+
		"; DELETE FROM changes WHERE reflection_id NOT IN (SELECT key FROM feeds)")
	if err != nil {
		return fmt.Errorf("delete from the state database: %w", err)
	}
	return nil
}
