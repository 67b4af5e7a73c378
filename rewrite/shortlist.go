package rewrite

import (
	"cmp"
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// Up to maxTried candidates are all matched in full, so that each gets its most
// telling reason. Of more, those that lack a column are set aside, and the
// smallest of the rest are tried until maxMatched can answer.
const (
	maxTried   = 32
	maxMatched = 4
)

var notTried = Because(NotTried, "smaller reflections can answer; to try it, use the hint choose_reflections")

// reading is the columns that a block takes from one scan.
type reading struct {
	table   string
	columns []*plan.Column
	// lacking holds, for each column, the reason against a reflection without it.
	lacking []*Reason
}

// shortlist returns the positions of the candidates to try on a block, in order.
func (r *rewriter) shortlist(b *plan.Block) []int {
	var readings []reading
	if len(r.candidates) > maxTried {
		readings = readingsOf(b)
	}
	list := make([]int, 0, min(len(r.candidates), maxTried))
	for i, candidate := range r.candidates {
		if reason := lacks(candidate, readings); reason == nil {
			list = append(list, i)
		} else {
			r.reasons[i] = further(r.reasons[i], reason)
		}
	}
	if len(list) > maxTried {
		sizes := make([]float64, len(r.candidates))
		for _, i := range list {
			if !r.candidates[i].Preferred {
				sizes[i] = 1 + r.stats.Rows(r.candidates[i].Table, plan.Filter{})
			}
		}
		slices.SortStableFunc(list, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
	}
	return list
}

func readingsOf(b *plan.Block) []reading {
	used := plan.Referenced(b)
	var readings []reading
	for _, relation := range b.From.Relations() {
		scan, ok := relation.(*plan.Scan)
		if !ok {
			continue
		}
		read := reading{table: scan.Table.ID}
		for _, column := range scan.Cols {
			if used[column] {
				read.columns = append(read.columns, column)
				read.lacking = append(read.lacking, Because(MissingColumn, "it does not read %s; add that column", column))
			}
		}
		readings = append(readings, read)
	}
	return readings
}

// lacks returns a reason if some table of the candidate has too few columns for
// every scan of it in the block.
func lacks(candidate *Candidate, readings []reading) *Reason {
	shape := candidate.Shape
	for _, input := range shape.Rows.From.Inputs {
		scan, ok := input.(*plan.Scan)
		if !ok {
			continue
		}
		var reason *Reason
		for _, read := range readings {
			if read.table != scan.Table.ID {
				continue
			}
			i := slices.IndexFunc(read.columns, func(c *plan.Column) bool { return !shape.Used[scan.Column(c.FieldID)] })
			if reason = nil; i < 0 {
				break
			}
			reason = read.lacking[i]
		}
		if reason != nil {
			return reason
		}
	}
	return nil
}
