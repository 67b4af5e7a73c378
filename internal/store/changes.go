package store

import (
	"context"
	"database/sql"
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
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM changes WHERE reflection_id = $1 AND sequence < $2", reflectionID, keepFrom)
		for i := 0; err == nil && i < len(changes); i++ {
			_, err = tx.ExecContext(ctx, "INSERT INTO changes VALUES ($1, $2, $3, $4)", reflectionID, changes[i].Sequence, changes[i].Kind, changes[i].Data)
		}
		if err != nil {
			return err
		}
		return s.put(ctx, tx, Feeds, reflectionID, position)
	})
}

// Changes reads some of the entries that follow a sequence number.
func (s *Store) Changes(ctx context.Context, reflectionID string, after int64, limit int) ([]Change, error) {
	const query = "SELECT sequence, kind, data FROM changes WHERE reflection_id = $1 AND sequence > $2 ORDER BY sequence LIMIT $3"
	return scan(ctx, s, query, []any{reflectionID, after, limit}, func(rows *sql.Rows, c *Change) error { return rows.Scan(&c.Sequence, &c.Kind, &c.Data) })
}

// ForgetDropped removes all that is recorded about reflections that no longer
// exist, and the logs of feeds that have lapsed.
func (s *Store) ForgetDropped(ctx context.Context) error {
	dropped := func(table, id string) string {
		return "DELETE FROM " + table + ` WHERE NOT EXISTS (SELECT 1 FROM reflections r WHERE r.definition LIKE '%"id":"' || ` + table + "." + id + ` || '"%')`
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, statement := range []string{
			dropped("refreshes", "reflection_id"), dropped("feeds", "key"), dropped("publications", "key"), dropped("versions", "key"),
			"DELETE FROM changes WHERE reflection_id NOT IN (SELECT key FROM feeds)",
		} {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}
