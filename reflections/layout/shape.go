package layout

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Version numbers the layout. A release must read, or rebuild, every earlier one.
const Version = 1

// Shape is the stored form of a definition.
type Shape struct {
	// Rows is the joins and filters that every stored row went through.
	Rows *plan.Block
	// Grouped is false for a raw reflection.
	Grouped bool
	// Keys are the group keys, or the columns of a raw reflection.
	Keys    []plan.Expr
	Counted []plan.Expr
	// States starts with plan.RowCount.
	States []plan.State

	// Qualify and Top cut the rows of a raw reflection; Top is 0 for no limit.
	Qualify []plan.Expr
	OrderBy []plan.Order
	Top     int64

	// Fields are the stored columns: keys, section and counted values, states.
	Fields []plan.Field
	// Buckets describes, by position, the keys that are times.
	Buckets map[int]plan.Bucket
	// Variants starts with Rows itself.
	Variants []Variant
	Links    []Link
	// Used holds the columns that the shape reads.
	Used map[*plan.Column]bool
}

// New derives the shape of a bound definition whose result has the given fields.
func New(env *plan.Env, definition *plan.Block, fields []plan.Field) (*Shape, error) {
	block, names := innerAggregation(definition, plan.Names(plan.UniqueNames(fields)))
	s := &Shape{Rows: &plan.Block{From: block.From, Where: block.Where}}
	if len(plan.Scans(s.Rows)) == 0 {
		return nil, fault.Errorf(fault.InvalidQuery, "a reflection must read a table")
	}
	var unordered string
	plan.WalkExprs(definition, func(e plan.Expr) bool {
		if aggregate, ok := e.(*plan.Aggregate); ok && aggregate.NeedsRowOrder() {
			unordered = aggregate.Func
		}
		return true
	})
	if unordered != "" {
		return nil, fault.Errorf(fault.InvalidQuery,
			"a reflection cannot use %s() without ORDER BY inside it: its value depends on the order in which files are read", unordered)
	}
	selected := block.Select
	switch {
	case block.Group != nil:
		selected = plan.Substitute(plan.Binding(block.Group.Cols, block.Group.Keys)).All(selected)
		s.aggregate(env, block.Group.Keys, plan.Find[*plan.Aggregate](block.Late()...))
	case block.Distinct && !block.HasWindow():
		s.aggregate(env, selected, nil)
	default:
		if err := s.raw(env, block); err != nil {
			return nil, err
		}
	}
	s.addVariants(env)
	s.addLinks(env)
	if err := s.addFields(env, selected, names); err != nil {
		return nil, err
	}
	s.Used = plan.Referenced(s.Build(s.Rows))
	return s, nil
}

// innerAggregation looks through blocks that only present an aggregation's
// result, since its states can serve them and can be refreshed by the diff.
func innerAggregation(definition *plan.Block, names []string) (*plan.Block, []string) {
	block, innerNames := definition, names
	for block.Group == nil {
		if len(block.From.Inputs) != 1 || len(block.From.Joins) > 0 {
			return definition, names
		}
		inner, ok := block.From.Inputs[0].(*plan.Block)
		if !ok {
			return definition, names
		}
		outerNames := innerNames
		innerNames = make([]string, len(inner.Cols))
		for i, column := range inner.Cols {
			if at := plan.IndexOf(block.Select, column); at >= 0 {
				innerNames[i] = outerNames[at]
			}
		}
		block = inner
	}
	return block, innerNames
}

func appendNew(exprs []plan.Expr, more ...plan.Expr) []plan.Expr {
	for _, e := range more {
		if !plan.IsConstant(e) && plan.IndexOf(exprs, e) < 0 {
			exprs = append(exprs, e)
		}
	}
	return exprs
}

func (s *Shape) aggregate(env *plan.Env, keys []plan.Expr, aggregates []*plan.Aggregate) {
	s.Grouped, s.Keys, s.States = true, appendNew(nil, keys...), []plan.State{plan.RowCount}
	add := func(state plan.State) {
		if s.stateIndex(state) < 0 {
			s.States = append(s.States, state)
		}
	}
	notKey := func(column *plan.Column) bool { return plan.IndexOf(s.Keys, column) < 0 }
	for _, aggregate := range aggregates {
		if recipe, ok := env.Recipe(aggregate); ok {
			for _, state := range recipe.States {
				add(state)
				// The count tells an empty sum from zero, and makes an average.
				if state.Kind == plan.SumState {
					add(counting(env, state))
				}
			}
		} else if value, ok := env.Counted(aggregate); !ok {
			add(plan.State{Kind: plan.FinalState, Arg: aggregate})
		} else if plan.IndexOf(s.Keys, value) < 0 && plan.Refers(value, notKey) {
			s.Counted = appendNew(s.Counted, value)
		}
	}
}

func counting(env *plan.Env, sum plan.State) plan.State {
	return env.NewState(plan.CountState, sum.Arg, sum.Filter...)
}

// stateIndex returns the position of a state in States, or -1.
func (s *Shape) stateIndex(state plan.State) int { return slices.IndexFunc(s.States, state.Equal) }

func (s *Shape) raw(env *plan.Env, block *plan.Block) error {
	s.Keys, s.Qualify, s.OrderBy = appendNew(nil, block.Select...), block.Qualify, block.OrderBy
	// Bare windows let a query put a stricter condition on them.
	windows := plan.Find[*plan.Window](block.Late()...)
	for _, window := range windows {
		s.Keys = appendNew(s.Keys, window)
	}
	s.Keys = appendNew(s.Keys, s.partition()...)
	for _, order := range block.OrderBy {
		s.Keys = appendNew(s.Keys, order.Expr)
	}
	if len(s.Keys) == 0 {
		return fault.Errorf(fault.InvalidQuery, "a raw reflection must select a column")
	}
	if block.Limit == nil || block.Distinct {
		return nil
	}
	if block.OrderBy == nil {
		return fault.Errorf(fault.InvalidQuery, "a reflection cannot use LIMIT without ORDER BY: which rows it keeps is left to chance")
	}
	s.Top, _ = RowsNeeded(env, block)
	return nil
}

// RowsNeeded returns a block's LIMIT plus its OFFSET.
func RowsNeeded(env *plan.Env, block *plan.Block) (int64, bool) {
	var total int64
	for _, e := range []plan.Expr{block.Limit, block.Offset} {
		if e == nil {
			continue
		}
		v, ok := env.Fold(e)
		if !ok || !v.Type.IsInteger() || v.Int < 0 || v.Int > 1<<60 {
			return 0, false
		}
		total += v.Int
	}
	return total, block.Limit != nil
}

// HasWindow reports whether a stored value depends on other rows.
func (s *Shape) HasWindow() bool { return plan.Has[*plan.Window](s.Keys...) }

// partition returns what all the stored windows partition by.
func (s *Shape) partition() []plan.Expr {
	windows := plan.Find[*plan.Window](s.Keys...)
	if windows == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(windows[0].Partition), func(e plan.Expr) bool {
		return plan.IsConstant(e) || slices.ContainsFunc(windows, func(w *plan.Window) bool { return plan.IndexOf(w.Partition, e) < 0 })
	})
}

// HasFinal reports whether some aggregate is stored finished, one row a group.
func (s *Shape) HasFinal() bool {
	return slices.ContainsFunc(s.States, func(state plan.State) bool { return state.Kind == plan.FinalState })
}

func (s *Shape) addFields(env *plan.Env, selected []plan.Expr, names []string) error {
	var fields []plan.Field
	add := func(name string, e plan.Expr) error {
		t := env.TypeOf(e)
		if t == "" || t == plan.NullType {
			return fault.Errorf(fault.Unsupported, "a reflection cannot store %s: it has no type of its own", plan.ExprSQL(e))
		}
		fields = append(fields, plan.Field{ID: len(fields) + 1, Name: name, Type: t})
		return nil
	}
	var err error
	s.Buckets = map[int]plan.Bucket{}
	for i, key := range s.Keys {
		name := "key_" + strconv.Itoa(i+1)
		if column, ok := key.(*plan.Column); ok {
			name = cmp.Or(column.Name, name)
		}
		if at := plan.IndexOf(selected, key); at >= 0 && names[at] != "" && !strings.Contains(names[at], "(") {
			name = names[at]
		}
		err = cmp.Or(err, add(name, key))
		if bucket, ok := BucketOf(env, key); ok {
			s.Buckets[i] = bucket
		}
	}
	if s.Counted != nil {
		err = cmp.Or(err, add("section", section(0)))
	}
	for i, value := range s.Counted {
		err = cmp.Or(err, add("value_"+strconv.Itoa(i+1), value))
	}
	for i, state := range s.States {
		err = cmp.Or(err, add(state.Kind.Name+"_"+strconv.Itoa(i), state.Build()))
	}
	s.Fields = plan.UniqueNames(fields)
	return err
}

// BucketOf describes a key that is a time, or buckets of one.
func BucketOf(env *plan.Env, key plan.Expr) (plan.Bucket, bool) {
	if bucket, ok := env.AsBucket(key); ok {
		return bucket, true
	}
	if t := env.TypeOf(key); t.IsTime() && !plan.Has[*plan.Window](key) {
		return plan.Bucket{Base: key, Type: t, Grain: plan.FinestGrain(t)}, true
	}
	return plan.Bucket{}, false
}

func section(i int) plan.Expr {
	return &plan.Const{Value: plan.Value{Type: plan.Integer, Int: int64(i)}}
}

// Columns names the parts of a relation that has the shape's Fields.
type Columns struct {
	Keys []*plan.Column
	// Section is nil if the shape has no counted values.
	Section *plan.Column
	Counted []*plan.Column
	States  []*plan.Column
}

// Grain is the number of fields that tell the stored rows apart: all but the states.
func (s *Shape) Grain() int { return len(s.Fields) - len(s.States) }

// Split sorts a relation's columns into their parts.
func (s *Shape) Split(columns []*plan.Column) Columns {
	keys, grain := len(s.Keys), s.Grain()
	c := Columns{Keys: columns[:keys], States: columns[grain:]}
	if s.Counted != nil {
		c.Section, c.Counted = columns[keys], columns[keys+1:grain]
	}
	return c
}

// In is the condition that a row belongs to one of the sections.
func (c Columns) In(sections ...int) plan.Expr {
	if c.Section == nil {
		return nil
	}
	tests := make([]plan.Expr, len(sections))
	for i, n := range sections {
		tests[i] = plan.Fn(plan.OpEqual, c.Section, section(n))
	}
	return plan.Or(tests...)
}

// NewColumns returns fresh columns for the shape's Fields.
func (s *Shape) NewColumns() []*plan.Column {
	columns := make([]*plan.Column, len(s.Fields))
	for i, field := range s.Fields {
		columns[i] = &plan.Column{Name: field.Name, Type: field.Type}
	}
	return columns
}

// FieldIndex finds a stored key by name, or returns -1.
func (s *Shape) FieldIndex(name string) int {
	return slices.IndexFunc(s.Fields[:len(s.Keys)], func(f plan.Field) bool { return strings.EqualFold(f.Name, name) })
}

// Kind is the word for the shape that users see.
func (s *Shape) Kind() string {
	if s.Grouped {
		return "aggregation"
	}
	return "raw"
}
