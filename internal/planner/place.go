package planner

import (
	"cmp"
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// place puts real rows where the rewritten plan scans a reflection, and reads
// the small tables beside them from memory.
func (s *Session) place(a Acceleration) (plan.Relation, error) {
	defer s.inUTC()()
	var failure error
	var bitmaps []*plan.Column
	used, oneByOne, inText := plan.Referenced(a.rewritten), readOneByOne(a.rewritten), plan.ScansInText(a.rewritten)
	counted := onlyCounted(a.rewritten)
	placed := plan.MapScans(a.rewritten, func(scan *plan.Scan) plan.Relation {
		i := slices.IndexFunc(a.chosen, func(c *candidate) bool { return c.Table == scan.Table })
		// The printer cannot guard a LIMIT in the user's text against a table in memory.
		if slices.Contains(inText, scan) {
			return scan
		} else if i < 0 {
			hot, err := s.hotBase(scan, used)
			failure = cmp.Or(failure, err)
			return cmp.Or(hot, scan)
		}
		read := make([]bool, len(scan.Cols))
		for j, column := range scan.Cols {
			read[j] = used[column] || oneByOne[scan]
		}
		if j := slices.IndexFunc(scan.Cols, plan.Among(counted)); j >= 0 && !oneByOne[scan] {
			if hot := s.hotBitmaps(a.chosen[i], read, j); hot != nil {
				bitmaps = append(bitmaps, scan.Cols[j])
				return scan.Of(hot)
			}
		}
		rows, err := s.currentRows(a.chosen[i], read)
		if failure = cmp.Or(failure, err); err != nil {
			return scan
		}
		return standIn(scan, rows, used)
	})
	if bitmaps != nil {
		placed = plan.MapExprs(placed, countingBits(bitmaps))
	}
	return placed, failure
}

// standIn gives rows the columns of a scan, in as few layers as it can: DuckDB
// takes as long to plan one as to read some thousand rows.
func standIn(scan *plan.Scan, rows plan.Relation, used map[*plan.Column]bool) plan.Relation {
	renamed, values := &plan.Block{From: plan.FromOne(rows)}, plan.Exprs(rows.Columns())
	switch rows := rows.(type) {
	case *plan.Scan:
		return scan.Of(rows.Table)
	case *plan.Block:
		if rows.IsPlain() {
			renamed.From, renamed.Where, values = rows.From, rows.Where, rows.Select
		}
	}
	for i, column := range scan.Cols {
		if used[column] {
			renamed.Select, renamed.Cols = append(renamed.Select, values[i]), append(renamed.Cols, column)
		}
	}
	return renamed
}

// readOneByOne returns the scans of which a plan may take each row for a group,
// and so count them without reading a key.
func readOneByOne(root plan.Relation) map[*plan.Scan]bool {
	scans := map[*plan.Scan]bool{}
	plan.WalkRelations(root, func(r plan.Relation) {
		if b, ok := r.(*plan.Block); ok && b.Group == nil {
			for _, input := range b.From.Relations() {
				if scan, ok := input.(*plan.Scan); ok {
					scans[scan] = true
				}
			}
		}
	})
	return scans
}
