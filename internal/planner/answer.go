package planner

import (
	"crypto/sha256"
	"slices"
	"strconv"

	"github.com/iceblink/iceblink/internal/plan"
)

// AnswerKey is the same for two queries only if they have the same answer.
type AnswerKey [sha256.Size]byte

// AnswerKey digests all that decides a resolved query's answer: its text, that
// of its views, the version of each table, the scope and the caller's settings.
// The reflections on its tables count too, since a reply names those that it
// came from. There is no key for a query that reads a clock, chance or a system
// table.
func (s *Session) AnswerKey(source *plan.Source, settings ...string) (_ AnswerKey, ok bool) {
	if s.Unrepeatable(source) != "" {
		return AnswerKey{}, false
	}
	parts := make([]byte, 0, 1024)
	add := func(texts ...string) {
		for _, text := range texts {
			parts = append(append(strconv.AppendInt(parts, int64(len(text)), 10), ':'), text...)
		}
		parts = append(parts, ';')
	}
	add(s.Scope.Key())
	add(settings...)
	ok = true
	source.Walk(func(source *plan.Source) {
		add(source.SQL)
		for _, ref := range source.Refs {
			if ref.Table == nil {
				add()
				continue
			}
			rows, isTable := s.rows[ref.Table.ID].(snapshotRows)
			if ok = ok && isTable && rows.snapshot.Table.MetadataLocation() != ""; !ok {
				return
			}
			// A schema change makes no snapshot, but it does make a metadata file.
			add(ref.Table.ID, ref.Schema, rows.snapshot.Table.MetadataLocation(), strconv.FormatInt(rows.snapshot.ID, 10))
			for _, r := range s.Set.On(ref.Table.ID) {
				if r.Ready() && !r.Disabled {
					add(r.ID, r.Version.Table.MetadataLocation())
				}
			}
		}
	})
	return sha256.Sum256(parts), ok
}

// IsExact reports whether the answer is that of the session's snapshots, and
// not of a reflection that was allowed to be behind them.
func (q *Query) IsExact() bool {
	return !slices.ContainsFunc(q.chosen, func(c *candidate) bool { return c.age > 0 })
}
