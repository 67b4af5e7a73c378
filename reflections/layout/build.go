package layout

import (
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
)

var zero = plan.Number("0")

// Where returns the shape's rows that also meet the conditions.
func (s *Shape) Where(conditions ...plan.Expr) *plan.Block {
	return Narrow(s.Rows, conditions...)
}

// Narrow adds conditions to a block of rows.
func Narrow(rows *plan.Block, conditions ...plan.Expr) *plan.Block {
	return &plan.Block{From: rows.From, Where: plan.Conjuncts(slices.Concat(rows.Where, conditions)...)}
}

// Build returns what the shape stores for some rows: Rows itself, a part of it,
// or a term of its change.
func (s *Shape) Build(rows *plan.Block) *plan.Block {
	b := &plan.Block{From: rows.From, Where: rows.Where, Cols: s.NewColumns()}
	if !s.Grouped {
		b.Select, b.Qualify = slices.Clip(s.Keys), s.Qualify
		if s.Top > 0 {
			b.OrderBy, b.Limit = s.OrderBy, plan.Number(strconv.FormatInt(s.Top, 10))
		}
		return b
	}
	b.Group = plan.GroupBy(slices.Concat(s.Keys, s.Counted)...)
	b.Select = plan.Exprs(b.Group.Cols)
	var firstSection plan.Expr
	if s.Counted != nil {
		keys := make([]int, len(s.Keys))
		for i := range keys {
			keys[i] = i
		}
		b.Group.Sets = [][]int{keys}
		var cases []plan.Expr
		for i := range s.Counted {
			at := len(s.Keys) + i
			b.Group.Sets = append(b.Group.Sets, append(slices.Clone(keys), at))
			cases = append(cases, plan.Fn(plan.OpEqual, plan.Fn(plan.OpGrouping, b.Group.Cols[at]), zero), section(i+1))
		}
		number := plan.Fn(plan.OpCase, append(cases, section(0))...)
		b.Select = slices.Insert(b.Select, len(s.Keys), plan.Expr(number))
		firstSection = plan.Fn(plan.OpEqual, number, zero)
	}
	b.Select = append(b.Select, plan.RowCount.Build())
	for _, state := range s.States[1:] {
		b.Select = append(b.Select, plan.When(firstSection, state.Build()))
	}
	if len(s.Keys) == 0 {
		b.Having = []plan.Expr{plan.Fn(plan.OpGreater, plan.RowCount.Build(), zero)}
	}
	return b
}

// BuildSection is Build for a reader of some fields of one section, who merges
// states anyway: the rows are grouped by no other keys.
func (s *Shape) BuildSection(rows *plan.Block, n int, fields []int) *plan.Block {
	b := &plan.Block{From: rows.From, Where: rows.Where}
	if s.Grouped {
		b.Group, b.Having = plan.GroupBy(), []plan.Expr{plan.Fn(plan.OpGreater, plan.RowCount.Build(), zero)}
	}
	key := func(e plan.Expr) plan.Expr {
		if !s.Grouped {
			return e
		}
		return b.Group.Add(e)
	}
	grain := s.Grain()
	for _, i := range fields {
		value := plan.Cast(plan.Null, s.Fields[i].Type)
		switch {
		case i < len(s.Keys):
			value = key(s.Keys[i])
		case i == grain || i > grain && n == 0:
			value = s.States[i-grain].Build()
		case i == len(s.Keys):
			value = section(n)
		case i == len(s.Keys)+n:
			value = key(s.Counted[n-1])
		}
		b.Output("", value)
	}
	return b
}

// Concat joins parts that have the shape's Fields.
func (s *Shape) Concat(parts ...plan.Relation) plan.Relation {
	if len(parts) == 1 {
		return parts[0]
	}
	return plan.Concat(s.NewColumns(), parts...)
}

// Fold merges the states of each group into one row, and drops the groups that
// have no rows left. Retracted states must meet all that they retract from.
func (s *Shape) Fold(env *plan.Env, stored plan.Relation) plan.Relation {
	if !s.Grouped {
		return stored
	}
	columns := stored.Columns()
	grain := s.Grain()
	b := &plan.Block{From: plan.FromOne(stored), Group: plan.GroupBy(plan.Exprs(columns[:grain])...), Cols: s.NewColumns()}
	b.Select = plan.Exprs(b.Group.Cols)
	merged := func(i int) plan.Expr { return s.States[i].Merge(columns[grain+i]) }
	for i, state := range s.States {
		value := merged(i)
		if state.Kind == plan.SumState {
			value = plan.When(plan.Fn(plan.OpGreater, merged(s.stateIndex(counting(env, state))), zero), value)
		}
		b.Select = append(b.Select, plan.Cast(value, s.Fields[grain+i].Type))
	}
	b.Having = []plan.Expr{plan.Fn(plan.OpGreater, merged(0), zero)}
	return b
}

// Retractable reports whether removed rows can be taken out of what is stored
// without reading the rows that remain.
func (s *Shape) Retractable() bool {
	return !s.HasWindow() && !slices.ContainsFunc(s.States, func(state plan.State) bool { return !state.Retractable() })
}

// Subtract returns stored without what removed holds.
func (s *Shape) Subtract(env *plan.Env, stored, removed plan.Relation) plan.Relation {
	if !s.Grouped {
		return &plan.SetOp{Op: plan.ExceptAll, Inputs: []plan.Relation{stored, removed}, Cols: s.NewColumns()}
	}
	negated := &plan.Block{From: plan.FromOne(removed), Select: plan.Exprs(removed.Columns()), Cols: s.NewColumns()}
	for i := s.Grain(); i < len(negated.Select); i++ {
		negated.Select[i] = plan.Fn("-", negated.Select[i])
	}
	return s.Fold(env, s.Concat(stored, negated))
}

// Additive reports whether what is stored for two sets of rows, put together,
// is what is stored for their union.
func (s *Shape) Additive() bool { return !s.HasFinal() && !s.HasWindow() && s.Top == 0 }

// Unit returns the positions of the keys that divide the stored rows into parts
// that can be replaced one by one: groups, window partitions or equal rows.
func (s *Shape) Unit() []int {
	keys := s.Keys
	if s.HasWindow() {
		keys = s.partition()
	}
	unit := make([]int, len(keys))
	for i, key := range keys {
		unit[i] = plan.IndexOf(s.Keys, key)
	}
	return unit
}

// Clustering returns the positions of the fields that keep together the groups
// which one query reads: the section, and the first time key.
func (s *Shape) Clustering() (fields []int) {
	if s.Counted != nil {
		fields = append(fields, len(s.Keys))
	}
	for i := range s.Keys {
		if _, isTime := s.Buckets[i]; isTime && s.Grouped {
			return append(fields, i)
		}
	}
	return fields
}

// StoredType is the type that a column has in Parquet. Left alone, a HUGEINT
// would silently become a DOUBLE there, and Iceberg has no INTERVAL.
func StoredType(t plan.Type) plan.Type {
	if t == plan.HugeInt {
		return plan.DecimalType(38, 0)
	}
	switch base := strings.TrimRight(string(t), "[]"); base {
	case "INTERVAL", "UHUGEINT", "BIGNUM", "BIT", "TIME WITH TIME ZONE", "TIMESTAMP_NS", "TIME_NS":
		return plan.Varchar + t[len(base):]
	}
	return t
}

// Convert casts a relation's columns to the given fields' types.
func Convert(r plan.Relation, fields []plan.Field) *plan.Block {
	b := &plan.Block{From: plan.FromOne(r)}
	for i, field := range fields {
		b.Select = append(b.Select, plan.Cast(r.Columns()[i], field.Type))
		b.Cols = append(b.Cols, &plan.Column{Name: field.Name, Type: field.Type})
	}
	return b
}

// StoredFields are the columns of the storage table.
func (s *Shape) StoredFields() []plan.Field {
	fields := slices.Clone(s.Fields)
	for i := range fields {
		fields[i].Type = StoredType(fields[i].Type)
	}
	return fields
}
