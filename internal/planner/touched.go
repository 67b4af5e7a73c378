package planner

import (
	"database/sql"
	"regexp"
	"strconv"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
)

// touchedKeys is the keys whose stored rows are replaced, in memory.
type touchedKeys struct {
	shape *layout.Shape
	table *plan.Table
	// keys are the positions, among the shape's fields, of the table's first columns.
	keys    []int
	isEmpty bool
	extent
}

// extent says, by key, where the touched values lie, if none is NULL. It lets a
// scan skip the files and row groups that hold no touched key.
type extent struct {
	// bounds holds the least and the greatest value of what is not a time.
	bounds  map[int][2]plan.Value
	periods map[int][]period
}

// period is a run of whole buckets, without its end.
type period struct{ from, to int64 }

func (d *Diff) touched(fields []plan.Field, keys []int, rows plan.Relation) (*touchedKeys, error) {
	s := d.session
	like := plan.Table{Name: d.bound.Name + " (touched)", Fields: fields}
	table, err := s.inMemory(slot{d.bound.ID, "touched"}, d.key(), like, rowBytes(fields, nil), func() (plan.Relation, error) { return rows, nil })
	if err != nil {
		return nil, err
	}
	hot := s.rows[table.ID].(sqlRows).hot
	t := &touchedKeys{shape: d.bound.Shape, table: table, keys: keys, isEmpty: hot.rows == 0}
	hot.measured.Do(func() { hot.extent = s.extentOf(t) })
	t.extent = hot.extent
	return t, nil
}

func (s *Session) extentOf(t *touchedKeys) extent {
	scan := plan.NewScan(t.table)
	var bounded []int
	var values, limits []plan.Expr
	for i, key := range t.keys {
		value := plan.Expr(scan.Cols[i])
		if bucket, ok := t.shape.Buckets[key]; ok && !bucket.Epoch {
			value = bucket.Start(value)
		} else if t := t.shape.Fields[key].Type; !t.IsInteger() && t != plan.Varchar {
			continue
		}
		complete := plan.Fn(plan.OpEqual, plan.Agg("count", value), plan.RowCount.Build())
		limits = append(limits, plan.When(complete, plan.Agg("min", value)), plan.Agg("max", value))
		bounded, values = append(bounded, key), append(values, value)
	}
	e := extent{map[int][2]plan.Value{}, map[int][]period{}}
	row := s.summary(scan, limits...)
	for i := 0; row != nil && i < len(bounded); i++ {
		key, valueType := bounded[i], s.TypeOf(values[i])
		low, hasLow := plan.ParseValue(row[2*i].String, valueType)
		high, hasHigh := plan.ParseValue(row[2*i+1].String, valueType)
		switch {
		case !row[2*i].Valid || !hasLow || !hasHigh:
		case valueType.IsTime():
			e.periods[key] = s.periods(scan, values[i], t.shape.Buckets[key].Grain, low.Micros(), high.Micros())
		default:
			e.bounds[key] = [2]plan.Value{low, high}
		}
	}
	return e
}

// summary returns some aggregates of a table in memory as text, or nil. Other
// sessions share the outcome, so it outlives this one's request.
func (s *Session) summary(scan *plan.Scan, aggregates ...plan.Expr) []sql.NullString {
	b := &plan.Block{From: plan.FromOne(scan), Group: plan.GroupBy()}
	for _, aggregate := range aggregates {
		b.Output("", aggregate)
	}
	text, err := s.SQL(b)
	if err != nil || aggregates == nil {
		return nil
	}
	rows, err := s.Engine.Evaluate(s.hot.ctx, "", text)
	if err != nil {
		return nil
	}
	return rows[0]
}

// timeCells is how finely a span of time is searched for gaps.
const timeCells = 256

// touchedCells bridges short gaps, which would save less than testing for them costs.
var touchedCells = regexp.MustCompile(`1(0{0,3}1)*`)

// periods covers the buckets that start at some rows' values, of which low is the
// first and high the last. A few scattered deletes then read no more than a few recent ones.
func (s *Session) periods(rows *plan.Scan, start plan.Expr, grain plan.Grain, low, high int64) (periods []period) {
	whole := []period{{low, grain.Next(high)}}
	if high <= grain.Next(low) {
		return whole
	}
	number := func(n int64) plan.Expr { return plan.Cast(plan.Number(strconv.FormatInt(n, 10)), plan.BigInt) }
	width := (high-low)/timeCells + 1
	cell := plan.Fn("//", plan.Fn("-", plan.Fn("epoch_us", start), number(low)), number(width))
	cells := s.summary(rows, plan.Agg("bitstring_agg", cell, number(0), number(timeCells-1)))
	if cells == nil {
		return whole
	}
	for _, run := range touchedCells.FindAllStringIndex(cells[0].String, -1) {
		next := period{grain.Ceil(low + int64(run[0])*width), grain.Next(min(high, low+int64(run[1])*width-1))}
		if last := len(periods) - 1; last >= 0 && periods[last].to >= next.from {
			periods[last].to = next.to
		} else {
			periods = append(periods, next)
		}
	}
	return periods
}

// matches is the condition that the keys, as key gives them, are touched.
func (t *touchedKeys) matches(key func(i int) plan.Expr, within func(i int, from, to int64) plan.Expr) plan.Expr {
	scan := plan.NewScan(t.table)
	var bounds, same []plan.Expr
	for i, at := range t.keys {
		same = append(same, plan.Fn(plan.OpNotDistinct, scan.Cols[i], key(at)))
		if limits, ok := t.bounds[at]; ok {
			bounds = append(bounds, valueBetween(key(at), limits[0], limits[1]))
		}
		var inPeriod []plan.Expr
		for _, p := range t.periods[at] {
			inPeriod = append(inPeriod, within(at, p.from, p.to))
		}
		if inPeriod != nil {
			bounds = append(bounds, plan.Or(inPeriod...))
		}
	}
	return plan.And(append(bounds, plan.Exists(plan.Pass(plan.FromOne(scan), nil, same...)))...)
}

func valueBetween(e plan.Expr, low, high plan.Value) plan.Expr {
	return plan.And(plan.Fn(plan.OpGreaterEqual, e, &plan.Const{Value: low}), plan.Fn(plan.OpLessEqual, e, &plan.Const{Value: high}))
}

func (t *touchedKeys) stored(columns []*plan.Column) plan.Expr {
	return t.matches(func(i int) plan.Expr { return columns[i] },
		func(i int, from, to int64) plan.Expr { return t.shape.Buckets[i].KeyBetween(columns[i], from, to) })
}

func (t *touchedKeys) base() plan.Expr {
	return t.matches(func(i int) plan.Expr { return t.shape.Keys[i] },
		func(i int, from, to int64) plan.Expr {
			return plan.Between(t.shape.Buckets[i].Base, t.shape.Buckets[i].Type, from, to)
		})
}
