package advisor

import (
	"cmp"
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
)

// maxJoinedRows bounds the tables that are read whole to sample a join.
const maxJoinedRows = 50_000_000

// join is the FROM clause of some designs, on the study's own scans.
type join struct {
	// scans starts with the largest table, and has the inner joins before the left ones.
	scans []*plan.Scan
	// on has the conditions that bring in each scan.
	on    [][]plan.Expr
	inner int

	designs []*design
	sample  sample
}

func (j *join) fact() *plan.Scan { return j.scans[0] }

// rows returns the join as a block with no outputs.
func (j *join) rows() *plan.Block {
	b := &plan.Block{}
	for i, scan := range j.scans {
		if i < j.inner {
			b.From.Inputs, b.Where = append(b.From.Inputs, scan), append(b.Where, j.on[i]...)
		} else {
			b.From.Joins = append(b.From.Joins, plan.LeftJoin{Right: plan.FromOne(scan), On: j.on[i]})
		}
	}
	return b
}

// intern returns the study's join that is the same as j.
func (st *study) intern(j *join) *join {
	for _, known := range st.joins {
		if known.inner == j.inner && slices.Equal(known.scans, j.scans) && slices.EqualFunc(known.on, j.on, plan.SameSet) {
			return known
		}
	}
	st.joins = append(st.joins, j)
	return j
}

func (st *study) alone(scan *plan.Scan) *join {
	return st.intern(&join{scans: []*plan.Scan{scan}, on: [][]plan.Expr{nil}, inner: 1})
}

// cover is some of a block's tables, for which one reflection could stand.
type cover struct {
	// scans are the block's own, in the order of the join's.
	scans []*plan.Scan
	on    [][]plan.Expr
	inner int
	// filters are the conditions on the rows of the tables that it is among.
	filters []plan.Expr
}

func (c cover) with(scan *plan.Scan, on []plan.Expr, inner bool) cover {
	c.scans, c.on = append(slices.Clip(c.scans), scan), append(slices.Clip(c.on), on)
	if inner {
		c.inner++
	}
	return c
}

func (c cover) has(column *plan.Column) bool {
	return slices.ContainsFunc(c.scans, func(scan *plan.Scan) bool { return scan.Column(column.FieldID) == column })
}

// holds reports whether e can be computed from the cover's tables alone.
func (c cover) holds(e plan.Expr) bool {
	return !plan.Has[*plan.Subquery](e) && !plan.Refers(e, func(column *plan.Column) bool { return !c.has(column) })
}

// links returns the equalities between the cover's columns and those of a scan.
func (c cover) links(scan *plan.Scan) (on []plan.Expr) {
	own := plan.Among(scan.Cols)
	for _, condition := range c.filters {
		if a, b, ok := plan.EqualColumns(condition); ok && (c.has(a) && own(b) || c.has(b) && own(a)) {
			on = append(on, condition)
		}
	}
	return on
}

// covers lists the parts of a FROM clause worth storing: each large table alone,
// and the largest with more and more of those that it is joined to. The last of
// those is the widest.
func (st *study) covers(from plan.From, filters []plan.Expr) []cover {
	var scans []*plan.Scan
	for _, input := range from.Inputs {
		if st.tableOf(input) != nil {
			scans = append(scans, input.(*plan.Scan))
		}
	}
	if scans == nil {
		return nil
	}
	slices.SortStableFunc(scans, func(a, b *plan.Scan) int {
		return cmp.Or(cmp.Compare(st.rowsOf(b), st.rowsOf(a)), cmp.Compare(a.Table.Name, b.Table.Name))
	})
	var covers []cover
	for _, scan := range slices.Backward(scans) {
		if st.rowsOf(scan) >= st.rowsOf(scans[0])/8 {
			covers = append(covers, cover{filters: filters}.with(scan, nil, true))
		}
	}
	grown := covers[len(covers)-1]
	keep := func() {
		if len(grown.scans) > len(covers[len(covers)-1].scans) {
			covers = append(covers, grown)
		}
	}
	for {
		next := slices.IndexFunc(scans, func(scan *plan.Scan) bool {
			return !slices.Contains(grown.scans, scan) && st.rowsOf(scan) <= maxJoinedRows && grown.links(scan) != nil
		})
		if next < 0 {
			break
		}
		if grown = grown.with(scans[next], grown.links(scans[next]), true); st.rowsOf(scans[next]) > planner.MaxDimensionRows {
			keep()
		}
	}
	keep()
	for _, left := range from.Joins {
		if right := left.Right.Relations(); len(right) == 1 && st.tableOf(right[0]) != nil && st.rowsOf(right[0]) <= maxJoinedRows {
			if wider := grown.with(right[0].(*plan.Scan), left.On, false); left.On != nil && wider.holds(plan.And(left.On...)) {
				grown = wider
			}
		}
	}
	keep()
	return covers
}

// adopt returns a cover's join, and what restates the block's expressions on it.
func (st *study) adopt(c cover) (*join, plan.Replacer) {
	j := &join{inner: c.inner}
	columns := map[*plan.Column]plan.Expr{}
	seen := map[*table]int{}
	for _, scan := range c.scans {
		t := st.tableOf(scan)
		own := st.scanOf(t, seen[t])
		seen[t]++
		j.scans = append(j.scans, own)
		for _, column := range scan.Cols {
			if same := own.Column(column.FieldID); same != nil {
				columns[column] = same
			}
		}
	}
	restate := plan.Substitute(columns)
	for _, on := range c.on {
		j.on = append(j.on, restate.All(on))
	}
	return st.intern(j), restate
}

// reaches reports whether a term's columns are all the join's.
func (st *study) reaches(j *join, t *term) bool {
	return !plan.Refers(t.expr, func(column *plan.Column) bool { return !slices.Contains(j.scans, st.owners[column]) })
}
