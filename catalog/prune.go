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

// Within reports whether every row provably passes the filter.
func (fs *FileSet) Within(filter plan.Filter) bool {
	return !slices.ContainsFunc(fs.tasks, func(t task) bool { return !fs.under.mustPass(t.data, &filter) })
}

// Divide returns the files whose every row provably passes the filter, and the rest.
func (fs *FileSet) Divide(filter plan.Filter) (within, rest *FileSet) {
	passes := func(t task) bool { return fs.under.mustPass(t.data, &filter) }
	return fs.where(passes), fs.where(func(t task) bool { return !passes(t) })
}

// combine evaluates an AND or an OR, given the test for its operands.
func combine(f *file, filter *plan.Filter, test func(*file, *plan.Filter) bool) bool {
	decisive := filter.Op == plan.FilterOr
	for i := range filter.Operands {
		if test(f, &filter.Operands[i]) == decisive {
			return decisive
		}
	}
	return !decisive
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
	if filter.Op == plan.FilterAnd || filter.Op == plan.FilterOr {
		return combine(f, filter, s.mayPass)
	}
	c := s.column(filter)
	if c == nil {
		return true
	}
	// Most files fail on their statistics alone, which are the cheapest to consult.
	return f.statsOf(c.ID).span(c, f.rows).mayPass(filter.Op, c, filter.Values, func(plan.Value) bool { return true }) &&
		s.span(f, c).mayPass(filter.Op, c, filter.Values, func(v plan.Value) bool { return s.inBuckets(f, c, v) })
}

// opposites are the tests that a value other than NULL passes when it fails another.
var opposites = map[plan.FilterOp]plan.FilterOp{
	plan.FilterIn: plan.FilterNotIn, plan.FilterNotIn: plan.FilterIn,
	plan.FilterLess: plan.FilterGreaterEqual, plan.FilterGreaterEqual: plan.FilterLess,
	plan.FilterGreater: plan.FilterLessEqual, plan.FilterLessEqual: plan.FilterGreater,
	plan.FilterIsNull: plan.FilterNotNull, plan.FilterNotNull: plan.FilterIsNull,
}

func (s *Snapshot) mustPass(f *file, filter *plan.Filter) bool {
	if filter.Op == plan.FilterAnd || filter.Op == plan.FilterOr {
		return combine(f, filter, s.mustPass)
	}
	c := s.column(filter)
	if c == nil {
		return false
	}
	held := s.span(f, c)
	if held.nulls && filter.Op != plan.FilterIsNull {
		return false
	}
	return !held.mayPass(opposites[filter.Op], c, filter.Values, func(v plan.Value) bool { return s.inBuckets(f, c, v) })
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
