package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/iceblink/iceblink/internal/plan"
)

// An exact distinct count hashes a stored row for each group and value. Where
// groups share most of their values, as days do their users, a bitmap of each
// group's values is smaller, and uniting bitmaps takes next to no time.

// bitmapBytesPerRow is how many bytes of bitmap are united in the time that one row is hashed.
const bitmapBytesPerRow = 16

// countedColumn returns the column whose distinct values e counts, maybe under a condition.
func countedColumn(e plan.Expr) (column *plan.Column, conditions []plan.Expr) {
	count, ok := e.(*plan.Aggregate)
	if !ok || count.Func != "count" || !count.Distinct || count.OrderBy != nil {
		return nil, nil
	}
	value, conditions := count.Args[0], plan.Conjuncts(count.Filter)
	if guarded, ok := plan.AsCall(value, plan.OpCase); ok && len(guarded.Args) == 3 && guarded.Args[2] == plan.Null {
		value, conditions = guarded.Args[1], append(conditions, guarded.Args[0])
	}
	column, _ = value.(*plan.Column)
	return column, conditions
}

// onlyCounted returns the columns of which a plan needs nothing but the number of distinct values.
func onlyCounted(root plan.Relation) (counted []*plan.Column) {
	plan.WalkExprs(root, func(e plan.Expr) bool {
		if column, _ := countedColumn(e); column != nil {
			counted = append(counted, column)
		}
		return true
	})
	return slices.DeleteFunc(counted, func(candidate *plan.Column) bool {
		return plan.Referenced(plan.MapExprs(root, func(e plan.Expr) plan.Expr {
			if column, conditions := countedColumn(e); column == candidate {
				return plan.Fn(plan.OpAnd, conditions...)
			}
			return nil
		}))[candidate]
	})
}

// countingBits restates the distinct counts of columns that have become bitmaps.
func countingBits(bitmaps []*plan.Column) plan.Replacer {
	return func(e plan.Expr) plan.Expr {
		column, conditions := countedColumn(e)
		if !slices.Contains(bitmaps, column) {
			return nil
		}
		united := plan.Agg("bit_or", plan.When(plan.And(conditions...), column))
		return plan.Cast(plan.Fn(plan.OpCoalesce, plan.Fn("bit_count", united), plan.Number("0")), plan.BigInt)
	}
}

// hotBitmaps is like hotRollup, but has in place of one key a bitmap of its
// values in each group of the others. A top-up could bring values without a bit.
func (s *Session) hotBitmaps(c *candidate, read []bool, key int) *plan.Table {
	r := c.stored()
	if key >= r.Shape.Grain() || !r.rollsUp() || c.diff != nil && c.diff.Changes != nil {
		return nil
	}
	at := slot{r.ID, fmt.Sprint("bitmaps of ", key, read[:r.Shape.Grain()])}
	if !s.hot.wantedBefore(at, r.key()) {
		return nil
	}
	return s.onceLoaded(at, r.key(), r.like(), func(s *Session) (plan.Relation, int64, error) {
		others, alone := slices.Clone(read), make([]bool, len(read))
		others[key], alone[key] = false, true
		groups, err := s.Count(r.Shape.Fold(s.Env, s.onlyKeys(r, others)))
		values, err2 := s.Count(r.Shape.Fold(s.Env, s.onlyKeys(r, alone)))
		width := r.width() + values/8
		if err = cmp.Or(err, err2); err != nil || groups*values/8 > bitmapBytesPerRow*r.files.Rows() || !s.hot.fits(groups*width) {
			s.hot.refuse(at)
			return nil, 0, cmp.Or(err, errors.New("the bitmaps would be too sparse or too large"))
		}
		return s.bitmaps(r, read, key, values), width, nil
	})
}

// bitmaps numbers a key's values from one, and folds them into bits.
func (s *Session) bitmaps(r stored, read []bool, key int, values int64) plan.Relation {
	numbered := s.onlyKeys(r, read)
	value := numbered.Select[key]
	numbered.Select[key] = plan.When(plan.Fn(plan.OpNotNull, value), &plan.Window{Aggregate: *plan.Agg("dense_rank"), Sort: []plan.Order{{Expr: value}}})
	folded := r.Shape.Fold(s.Env, numbered).(*plan.Block)
	folded.Group.Keys, folded.Group.Cols = slices.Delete(folded.Group.Keys, key, key+1), slices.Delete(folded.Group.Cols, key, key+1)
	last := plan.Number(strconv.FormatInt(values, 10))
	folded.Select[key] = plan.Agg("bitstring_agg", numbered.Cols[key], plan.Cast(plan.Number("1"), plan.BigInt), plan.Cast(last, plan.BigInt))
	return folded
}
