package rewrite

import (
	"cmp"
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// Of more than maxTried candidates that have a block's columns, the smallest are
// tried until maxMatched can answer.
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

// option is a block restated on the candidate at an index.
type option struct {
	index int
	block *plan.Block
	cost  float64
}

// options returns the ways to serve a block, and notes why the other candidates cannot.
func (r *rewriter) options(b *plan.Block, asSet bool) (options []option) {
	readings := readingsOf(b)
	var shortlist []int
	lacking := make([]*Reason, len(r.candidates))
	for i, candidate := range r.candidates {
		if lacking[i] = lacks(candidate, readings); lacking[i] == nil {
			shortlist = append(shortlist, i)
		}
	}
	if len(shortlist) > maxTried {
		r.sortBySize(shortlist)
	}
	for _, i := range shortlist {
		candidate := r.candidates[i]
		if len(shortlist) > maxTried && len(options) >= maxMatched && !candidate.Preferred {
			r.reasons[i] = further(r.reasons[i], notTried)
			continue
		}
		block, reason := r.match(b, candidate, asSet)
		var catchUp float64
		if reason == nil && candidate.CatchUp != nil {
			catchUp, reason = candidate.CatchUp()
		}
		if r.reasons[i] = further(r.reasons[i], reason); reason == nil {
			options = append(options, option{i, block, catchUp + Cost(r.stats, block)})
		}
	}
	for i, reason := range lacking {
		// When nothing serves, the user will want the most telling reason, and has time for it.
		if reason != nil && options == nil && len(r.candidates) <= maxTried {
			_, telling := r.match(b, r.candidates[i], asSet)
			reason = cmp.Or(telling, reason)
		}
		r.reasons[i] = further(r.reasons[i], reason)
	}
	return options
}

func (r *rewriter) sortBySize(list []int) {
	sizes := make([]float64, len(r.candidates))
	for _, i := range list {
		if !r.candidates[i].Preferred {
			sizes[i] = 1 + r.stats.Rows(r.candidates[i].Table, plan.Filter{})
		}
	}
	slices.SortStableFunc(list, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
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
