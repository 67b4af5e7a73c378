package catalog

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// Prune returns the files that may have a row that passes the filter.
func (fs *FileSet) Prune(filter plan.Filter) *FileSet {
	if filter.Op == plan.FilterAnd && len(filter.Operands) == 0 {
		return fs
	}
	return fs.where(func(t task) bool { return fs.under.mayPass(t.data, &filter) })
}

// column returns the column that a test is on, unless the test cannot be judged.
func (s *Snapshot) column(filter *plan.Filter) *Column {
	c := s.schema.byID[filter.FieldID]
	if c == nil || filter.Op == plan.FilterIsNull || filter.Op == plan.FilterNotNull {
		return c
	}
	if len(filter.Values) == 0 || filter.Values[0].Type != c.Type && (!filter.Values[0].Type.IsInteger() || !c.Type.IsInteger()) {
		return nil
	}
	return c
}

func (s *Snapshot) mayPass(f *file, filter *plan.Filter) bool {
	if isOr := filter.Op == plan.FilterOr; isOr || filter.Op == plan.FilterAnd {
		for i := range filter.Operands {
			if s.mayPass(f, &filter.Operands[i]) == isOr {
				return isOr
			}
		}
		return !isOr
	}
	c := s.column(filter)
	if c == nil {
		return true
	}
	// Most files fail on their statistics alone, which are the cheapest to consult.
	return f.statsOf(c.ID).span(c, f.rows).mayPass(filter.Op, c, filter.Values, func(plan.Value) bool { return true }) &&
		s.span(f, c).mayPass(filter.Op, c, filter.Values, func(v plan.Value) bool { return s.inBuckets(f, c, v) })
}

// mayPass reports whether the span may hold a value that passes a test.
// Possible rules out single values by other means.
func (s span) mayPass(op plan.FilterOp, c *Column, values []plan.Value, possible func(plan.Value) bool) bool {
	switch op {
	case plan.FilterIsNull:
		return s.nulls
	case plan.FilterNotNull:
		return s.values || s.nans
	case plan.FilterIn:
		return s.values && slices.ContainsFunc(values, func(value plan.Value) bool {
			v := c.order.scalar(value)
			return !less(v, s.lower) && !less(s.upper, v) && possible(value)
		})
	case plan.FilterNotIn:
		return s.nans || s.values && !slices.ContainsFunc(values, func(value plan.Value) bool {
			v := c.order.scalar(value)
			return atMost(v, s.lower) && atMost(s.upper, v)
		})
	case plan.FilterLess:
		return s.values && !atMost(c.order.scalar(values[0]), s.lower)
	case plan.FilterLessEqual:
		return s.values && !less(c.order.scalar(values[0]), s.lower)
	case plan.FilterGreater:
		return s.nans || s.values && !atMost(s.upper, c.order.scalar(values[0]))
	case plan.FilterGreaterEqual:
		return s.nans || s.values && !less(s.upper, c.order.scalar(values[0]))
	default:
		return true
	}
}
