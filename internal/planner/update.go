package planner

import (
	"slices"
	"strconv"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
	"github.com/iceblink/iceblink/rewrite"
)

// Update turns stored rows into current ones: those that it replaces go, and
// Add comes in. Add holds no negative state, so storage never does either.
type Update struct {
	// Add may be nil.
	Add plan.Relation
	// Replaced, if not nil, returns the condition under which a stored row goes,
	// given its columns. The condition may be NULL for a row that stays.
	Replaced func(columns []*plan.Column) plan.Expr
	Method   Method
}

// Method is a way to apply a change, in words for the record.
type Method string

// The methods.
const (
	Append              Method = "adds what the new rows give"
	Retract             Method = "takes the removed rows out"
	RecomputeGroups     Method = "recomputes the touched groups"
	RecomputePartitions Method = "recomputes the touched window partitions"
	MergeTop            Method = "merges the new rows into the first ones"
	DropRange           Method = "drops a range of keys, from metadata alone"
)

// MethodFor returns the way to apply the terms, short of DropRange.
func MethodFor(shape *layout.Shape, terms plan.Terms) Method {
	switch {
	case shape.Top > 0:
		return MergeTop
	case shape.HasWindow():
		return RecomputePartitions
	case shape.HasFinal() || terms.Minus != nil && !shape.Retractable():
		return RecomputeGroups
	case terms.Minus != nil:
		return Retract
	}
	return Append
}

// Survivors returns the stored rows that the update leaves.
func (u *Update) Survivors(stored plan.Relation) plan.Relation {
	if u.Replaced == nil {
		return stored
	}
	return plan.Filtered(stored, plan.Not(plan.Fn(plan.OpCoalesce, u.Replaced(stored.Columns()), plan.False)))
}

// Apply returns the current rows, unfolded.
func (u *Update) Apply(shape *layout.Shape, stored plan.Relation) plan.Relation {
	if u.Add == nil {
		return u.Survivors(stored)
	}
	return shape.Concat(u.Survivors(stored), u.Add)
}

// Update works out the change of what is stored. stored returns the version's
// rows in fresh columns each time.
func (d *Diff) Update(stored func() plan.Relation) (*Update, error) {
	terms, err := d.Terms()
	if err != nil {
		return nil, err
	}
	shape := d.bound.Shape
	added := d.build(terms.Plus)
	method := MethodFor(shape, terms)
	switch vanished := d.vanishedRange(); {
	case method == Append:
		return &Update{Add: added, Method: method}, nil
	case method == MergeTop:
		return d.mergeTop(stored(), added), nil
	case !shape.Additive():
		return d.recompute(method, slices.Concat(terms.Plus, terms.Minus), nil)
	case vanished != nil:
		return &Update{Add: added, Replaced: vanished, Method: DropRange}, nil
	case method == RecomputeGroups:
		return d.recompute(method, terms.Minus, added)
	}
	removed, err := d.touched(shape.Fields, shape.Unit(), d.build(terms.Minus))
	if err != nil {
		return nil, err
	}
	old := stored()
	rows := plan.Relation(plan.Filtered(old, removed.stored(old.Columns())))
	if added != nil {
		rows = shape.Concat(rows, added)
	}
	return &Update{Add: shape.Subtract(d.session.Env, rows, plan.NewScan(removed.table)), Replaced: removed.stored, Method: Retract}, nil
}

func (d *Diff) build(terms []plan.Relation) plan.Relation {
	if terms == nil {
		return nil
	}
	parts := make([]plan.Relation, len(terms))
	for i, term := range terms {
		parts[i] = d.bound.Shape.Build(term.(*plan.Block))
	}
	return d.bound.Shape.Concat(parts...)
}

// mergeTop picks the first rows among the old first rows and the new ones.
func (d *Diff) mergeTop(stored, added plan.Relation) *Update {
	shape := d.bound.Shape
	top := plan.Filtered(shape.Concat(stored, added))
	for _, order := range shape.OrderBy {
		order.Expr = top.Cols[plan.IndexOf(shape.Keys, order.Expr)]
		top.OrderBy = append(top.OrderBy, order)
	}
	top.Limit = plan.Number(strconv.FormatInt(shape.Top, 10))
	return &Update{Add: top, Replaced: func([]*plan.Column) plan.Expr { return plan.True }, Method: MergeTop}
}

// recompute replaces the groups or partitions that the terms touch by what the
// current tables give for them. Of added, it keeps what is in no such group.
func (d *Diff) recompute(method Method, terms []plan.Relation, added plan.Relation) (*Update, error) {
	shape := d.bound.Shape
	fields := []plan.Field{}
	var keys []plan.Expr
	var positions []int
	for i, key := range shape.Unit() {
		fields, keys, positions = append(fields, shape.Fields[key]), append(keys, shape.Keys[key]), append(positions, i)
	}
	// A table needs a column, also when there is one group and no key.
	fields = numbered(append(fields, plan.Field{Name: "touched", Type: plan.Boolean}))
	union := &plan.SetOp{Op: plan.Union, Cols: plan.NewScan(&plan.Table{Fields: fields}).Cols}
	for _, term := range terms {
		part := layout.Narrow(term.(*plan.Block))
		part.Select, part.Cols, part.Distinct = append(slices.Clip(keys), plan.True), union.Cols, true
		union.Inputs = append(union.Inputs, part)
	}
	touched, err := d.touched(fields, positions, union)
	if err != nil {
		return nil, err
	}
	update := &Update{Replaced: touched.stored, Method: method}
	if touched.isEmpty {
		return &Update{Add: added, Method: method}, nil
	}
	update.Add = shape.Build(shape.Where(touched.base()))
	if added != nil {
		update.Add = shape.Concat(update.Add, update.Survivors(added))
	}
	return update, nil
}

// touchedKeys is the keys whose stored rows are replaced, in memory.
type touchedKeys struct {
	shape *layout.Shape
	table *plan.Table
	// positions says where in table each key of the shape's Unit is.
	positions []int
	isEmpty   bool
	// bounds holds, by key, the least and greatest value, where none is NULL.
	// They let a scan skip the files and row groups that hold no touched key.
	bounds map[int][2]plan.Value
}

func (d *Diff) touched(fields []plan.Field, positions []int, rows plan.Relation) (*touchedKeys, error) {
	s, shape := d.session, d.bound.Shape
	like := plan.Table{Name: d.bound.Name + " (touched)", Fields: fields}
	table, err := s.inMemory(slot{d.bound.ID, "touched"}, d.key(), like, rowBytes(fields, nil), func() (plan.Relation, error) { return rows, nil })
	if err != nil {
		return nil, err
	}
	source := s.rows[table.ID].(sqlRows)
	t := &touchedKeys{shape: shape, table: table, positions: positions, isEmpty: source.rows == 0, bounds: map[int][2]plan.Value{}}
	scan := plan.NewScan(table)
	summary := &plan.Block{From: plan.FromOne(scan), Group: plan.GroupBy()}
	var bounded []int
	for i, key := range shape.Unit() {
		value := plan.Expr(scan.Cols[positions[i]])
		if bucket, ok := shape.Buckets[key]; ok && !bucket.Epoch {
			value = bucket.Start(value)
		} else if t := shape.Fields[key].Type; !t.IsInteger() && t != plan.Varchar {
			continue
		}
		complete := plan.Fn(plan.OpEqual, plan.Agg("count", value), plan.RowCount.Build())
		summary.Output("", plan.When(complete, plan.Agg("min", value)))
		summary.Output("", plan.Agg("max", value))
		bounded = append(bounded, key)
	}
	text, err := s.SQL(summary)
	if err != nil {
		return nil, err
	}
	// The table's name is never used again, so its summary can be remembered.
	row := s.Row(text)
	for i := 0; row != nil && i < len(bounded); i++ {
		valueType := s.TypeOf(summary.Select[2*i+1])
		low, hasLow := plan.ParseValue(row[2*i].String, valueType)
		high, hasHigh := plan.ParseValue(row[2*i+1].String, valueType)
		if row[2*i].Valid && hasLow && hasHigh {
			t.bounds[bounded[i]] = [2]plan.Value{low, high}
		}
	}
	return t, nil
}

// matches is the condition that the keys, as key gives them, are touched.
func (t *touchedKeys) matches(key func(i int) plan.Expr, within func(i int, from, to int64) plan.Expr) plan.Expr {
	scan := plan.NewScan(t.table)
	var bounds, same []plan.Expr
	for i, at := range t.shape.Unit() {
		same = append(same, plan.Fn(plan.OpNotDistinct, scan.Cols[t.positions[i]], key(at)))
		if limits, ok := t.bounds[at]; ok && limits[0].Type.IsTime() {
			bounds = append(bounds, within(at, limits[0].Micros(), t.shape.Buckets[at].Grain.Next(limits[1].Micros())))
		} else if ok {
			bounds = append(bounds, valueBetween(key(at), limits[0], limits[1]))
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

// onlyAdds reports whether the update leaves every stored row as it is.
func (d *Diff) onlyAdds() bool {
	if d.Changes == nil {
		return true
	}
	terms, err := d.Terms()
	return err == nil && MethodFor(d.bound.Shape, terms) == Append
}

// IsFree reports whether the removed rows can be taken out without reading them.
func (d *Diff) IsFree() bool {
	_, err := d.Terms()
	return err == nil && d.bound.Shape.Additive() && d.vanishedRange() != nil
}

// vanishedRange finds a key in whose range of removed values no row is left, as
// after a partition is dropped. Those groups go without any file being read.
func (d *Diff) vanishedRange() func([]*plan.Column) plan.Expr {
	shape := d.bound.Shape
	if len(d.Changes) != 1 || len(d.terms.Minus) != 1 || d.Changes[0].Removed.Len() == 0 {
		return nil
	}
	change := d.Changes[0]
	current, err := change.Table.Current().Files(d.session.ctx)
	if err != nil {
		return nil
	}
	for _, input := range shape.Rows.From.Inputs {
		scan, ok := input.(*plan.Scan)
		if !ok || scan.Table.ID != change.Table.UUID() {
			continue
		}
		for key := range shape.Keys {
			if condition := vanished(shape, key, scan, change.Removed, current); condition != nil {
				return condition
			}
		}
	}
	return nil
}

func vanished(shape *layout.Shape, key int, scan *plan.Scan, removed, current *catalog.FileSet) func([]*plan.Column) plan.Expr {
	bucket, isTime := shape.Buckets[key]
	if !isTime {
		bucket.Base = shape.Keys[key]
	}
	column, ok := bucket.Base.(*plan.Column)
	if !ok || bucket.Epoch || column.Type.IsFloat() || scan.Column(column.FieldID) != column || removed.HasNulls(column.FieldID) {
		return nil
	}
	low, high, ok := removed.Range(column.FieldID)
	if !ok || isTime && (!low.IsOrdinaryTime() || !high.IsOrdinaryTime()) {
		return nil
	}
	onBase := valueBetween(column, low, high)
	onStored := func(columns []*plan.Column) plan.Expr { return valueBetween(columns[key], low, high) }
	if isTime {
		from, to := bucket.Grain.Floor(low.Micros()), bucket.Grain.Next(high.Micros())
		onBase = plan.Between(column, column.Type, from, to)
		onStored = func(columns []*plan.Column) plan.Expr { return bucket.KeyBetween(columns[key], from, to) }
	}
	if current.Prune(plan.ScanFilter(scan, []plan.Expr{onBase})).Len() > 0 {
		return nil
	}
	return onStored
}

// recomputeCost estimates the values read to recompute the touched groups, if
// that is how the update is made: all, over the removed rows' span of time.
func (d *Diff) recomputeCost() float64 {
	shape := d.bound.Shape
	terms, err := d.Terms()
	if err != nil || terms.Minus == nil || MethodFor(shape, terms) != RecomputeGroups || d.IsFree() {
		return 0
	}
	var within []plan.Expr
	for _, scan := range plan.Scans(shape.Rows) {
		if len(d.Changes) != 1 || scan.Table.ID != d.Changes[0].Table.UUID() {
			continue
		}
		for _, bucket := range shape.Buckets {
			if !plan.IsAmong(scan.Cols)(bucket.Base) {
				continue
			}
			low, high, ok := d.Changes[0].Removed.Range(bucket.Base.(*plan.Column).FieldID)
			if ok && low.IsOrdinaryTime() && high.IsOrdinaryTime() {
				within = append(within, plan.Between(bucket.Base, bucket.Type, bucket.Grain.Floor(low.Micros()), bucket.Grain.Next(high.Micros())))
			}
		}
	}
	return rewrite.Cost(statistics{Session: d.session}, shape.Build(shape.Where(within...)))
}
