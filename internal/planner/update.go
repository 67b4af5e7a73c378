package planner

import (
	"slices"
	"strconv"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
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
	// A counted value is a key too: of a group's many, only those of removed rows change.
	keys := make([]int, shape.Grain())
	for i := range keys {
		keys[i] = i
	}
	removed, err := d.touched(shape.Fields, keys, d.build(terms.Minus))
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
	for _, key := range shape.Unit() {
		fields, keys = append(fields, shape.Fields[key]), append(keys, shape.Keys[key])
	}
	// A table needs a column, also when there is one group and no key.
	fields = numbered(append(fields, plan.Field{Name: "touched", Type: plan.Boolean}))
	union := &plan.SetOp{Op: plan.Union, Cols: plan.NewScan(&plan.Table{Fields: fields}).Cols}
	for _, term := range terms {
		part := layout.Narrow(term.(*plan.Block))
		part.Select, part.Cols, part.Distinct = append(slices.Clip(keys), plan.True), union.Cols, true
		union.Inputs = append(union.Inputs, part)
	}
	touched, err := d.touched(fields, shape.Unit(), union)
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
