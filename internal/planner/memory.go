package planner

import (
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
)

// What is worth keeping in memory, in rows.
const (
	// A query waits for this many to be loaded; more load behind it.
	maxAwaitedRows = 100_000
	maxHotRows     = 5_000_000
	// Up to a vector of rows, merging them beforehand saves next to nothing.
	minRollupRows = 2048
	// maxRollupSource bounds the work that a query may start behind it.
	maxRollupSource = 50_000_000
	// rowGroupRows is the unit in which DuckDB skips the rows of a table.
	rowGroupRows = 122_880
)

// rowBytes estimates the memory of a row, given the files that it comes from, if any.
func rowBytes(fields []plan.Field, files *catalog.FileSet) int64 {
	var total int64
	for _, field := range fields {
		switch {
		case strings.Contains(string(field.Type), "[]"):
			total += 4096
		case field.Type.IsExact() || field.Type.IsFloat() || field.Type.IsTime() || field.Type == plan.Boolean:
			total += 12
		default:
			total += 32
		}
	}
	if files != nil && files.Rows() > 1000 {
		return max(total, 4*files.Bytes()/files.Rows())
	}
	return total
}

// loader gives the rows of a table in memory, and about the bytes that each takes.
type loader func(*Session) (rows plan.Relation, width int64, err error)

func (s *Session) load(table *hotTable, like plan.Table, build loader) {
	names := make([]string, len(like.Fields))
	for i, field := range like.Fields {
		names[i] = hotColumn(field)
	}
	var query string
	rows, width, err := build(s)
	if err == nil {
		query, err = s.SQL(rows, names...)
	}
	s.hot.load(table, query, width, err)
}

// inMemory returns a table of the rows that build gives, which it computes only
// if the slot does not hold this version yet.
func (s *Session) inMemory(at slot, version string, like plan.Table, width int64, build func() (plan.Relation, error)) (*plan.Table, error) {
	table, isNew := s.hot.acquire(at, version)
	s.releases = append(s.releases, func() { s.hot.release(table) })
	if isNew {
		s.load(table, like, func(*Session) (plan.Relation, int64, error) {
			rows, err := build()
			return rows, width, err
		})
	}
	select {
	case <-table.loaded:
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
	if !isNew && (fault.Is(table.err, fault.Cancelled) || fault.Is(table.err, fault.Timeout)) {
		return s.inMemory(at, version, like, width, build) // The load was another session's, which gave up.
	} else if table.err != nil {
		return nil, table.err
	}
	return s.reading(table, like), nil
}

func (s *Session) reading(table *hotTable, like plan.Table) *plan.Table {
	return s.table(like.Name, like.Fields, sqlRows{from: table.name, hot: table})
}

// onceLoaded is inMemory for a query that does not wait: until the table has been
// loaded behind it, it returns nil. build runs in a session of its own.
func (s *Session) onceLoaded(at slot, version string, like plan.Table, build loader) *plan.Table {
	table, isNew := s.hot.acquire(at, version)
	if isNew {
		s.hot.work.Go(func() {
			own := s.Session(s.hot.ctx, 0)
			defer own.Close()
			defer s.hot.release(table)
			own.load(table, like, build)
		})
		return nil
	}
	s.releases = append(s.releases, func() { s.hot.release(table) })
	select {
	case <-table.loaded:
		if table.err == nil {
			return s.reading(table, like)
		}
	default:
	}
	return nil
}

// StoredRows reads some of a reflection's files as its shape's fields.
func (s *Session) StoredRows(b *Bound, files *catalog.FileSet) plan.Relation {
	return layout.Convert(plan.NewScan(s.table(b.Name, files.Fields(), fileRows{files})), b.Shape.Fields)
}

// FitsMemory reports whether a reflection of so many rows, in the files if it
// has any, is served from memory.
func (s *Session) FitsMemory(shape *layout.Shape, rows int64, files *catalog.FileSet) bool {
	return rows <= maxHotRows && s.hot.fits(rows*rowBytes(shape.Fields, files))
}
