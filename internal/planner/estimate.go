package planner

import (
	"slices"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
)

// LookupRowGroup is the row group of a sorted raw reflection, and about the
// fewest rows that any scan of a file reads.
const LookupRowGroup = 30_720

// statistics answers the rewriter's questions from Iceberg's metadata.
type statistics struct {
	*Session
	// storage holds the candidates by their table.
	storage map[*plan.Table]*candidate
}

// Rows counts the files that survive pruning, and within them the share of the
// range of a time or of the sort key, by which row groups are skipped.
func (st statistics) Rows(table *plan.Table, filter plan.Filter) float64 {
	var files *catalog.FileSet
	c := st.storage[table]
	if c != nil {
		files, filter = c.files, c.storageFilter(filter)
	} else if files, _ = st.Files(table); files == nil {
		return LookupRowGroup
	}
	if files.Rows() <= LookupRowGroup || filter.IsAll() {
		return float64(files.Rows())
	}
	files = files.Prune(filter)
	rows, sorted := float64(files.Rows()), 0
	if c != nil {
		// Sorting by something else scatters the times that arrived in order.
		if order := c.sortFields(); len(order) > 0 {
			filter, sorted = onlyOn(filter, order), order[0]
		}
	}
	return min(rows, rows*share(files, filter, sorted)+LookupRowGroup)
}

// onlyOn drops a filter's tests of other fields.
func onlyOn(filter plan.Filter, fields []int) plan.Filter {
	if filter.FieldID > 0 && !slices.Contains(fields, filter.FieldID) {
		return plan.Filter{}
	}
	filter.Operands = slices.Clone(filter.Operands)
	for i, operand := range filter.Operands {
		filter.Operands[i] = onlyOn(operand, fields)
	}
	return filter
}

func share(files *catalog.FileSet, filter plan.Filter, sorted int) float64 {
	if filter.Op == plan.FilterOr {
		sum := 0.0
		for _, operand := range filter.Operands {
			sum += share(files, operand, sorted)
		}
		return min(sum, 1)
	}
	if filter.Op != plan.FilterAnd {
		filter.Operands = []plan.Filter{filter}
	}
	// Two bounds on one field each cut off a share of its range.
	cut := map[int]float64{}
	least := 1.0
	for _, operand := range filter.Operands {
		switch {
		case operand.Operands != nil:
			least = min(least, share(files, operand, sorted))
		case operand.Op == plan.FilterIn && operand.FieldID == sorted:
			least = min(least, float64(len(operand.Values)*LookupRowGroup)/float64(max(files.Rows(), 1)))
		case len(operand.Values) == 1 && (operand.FieldID == sorted || operand.Values[0].Type.IsTime()):
			cut[operand.FieldID] += cutOff(files, operand)
			least = min(least, max(0, 1-cut[operand.FieldID]))
		}
	}
	return least
}

func cutOff(files *catalog.FileSet, bound plan.Filter) float64 {
	low, high, ok := files.Range(bound.FieldID)
	below := 0.4
	if ok && high.Int > low.Int {
		below = min(max((float64(bound.Values[0].Int)-float64(low.Int))/(float64(high.Int)-float64(low.Int)), 0), 1)
	}
	switch {
	case slices.Contains([]plan.FilterOp{plan.FilterGreater, plan.FilterGreaterEqual}, bound.Op):
		return below
	case slices.Contains([]plan.FilterOp{plan.FilterLess, plan.FilterLessEqual}, bound.Op):
		return 1 - below
	}
	return 0
}

// Range returns the bounds that the manifests give for a field.
func (st statistics) Range(table *plan.Table, fieldID int) (low, high plan.Value, ok bool) {
	files, _ := st.Files(table)
	if files == nil {
		return low, high, false
	}
	return files.Range(fieldID)
}
