package plan

import "slices"

// Need is the part of a table that a plan reads.
type Need struct {
	// Fields has a flag for each of the table's fields.
	Fields []bool
	Filter Filter
}

// Needs holds the Need of each scan in a plan.
type Needs map[*Scan]Need

// Used returns the fields that are read.
func (n Need) Used(table *Table) []Field {
	var used []Field
	for i, field := range table.Fields {
		if n.Fields[i] {
			used = append(used, field)
		}
	}
	return used
}

// IsAll reports whether the filter wants every row.
func (f Filter) IsAll() bool { return f.Op == FilterAnd && len(f.Operands) == 0 }

func (n Need) union(other Need) Need {
	out := Need{Fields: slices.Clone(n.Fields)}
	for i, used := range other.Fields {
		out.Fields[i] = out.Fields[i] || used
	}
	if !n.Filter.IsAll() && !other.Filter.IsAll() {
		out.Filter = Filter{Op: FilterOr, Operands: []Filter{n.Filter, other.Filter}}
	}
	return out
}

// Referenced returns the columns that something in r reads, and r's own.
func Referenced(r Relation) map[*Column]bool {
	used := map[*Column]bool{}
	all := func(r Relation) {
		for _, column := range r.Columns() {
			used[column] = true
		}
	}
	all(r)
	WalkRelations(r, func(r Relation) {
		switch r.(type) {
		case *SetOp, *CTE, *Opaque:
			for _, input := range inputsOf(r) {
				all(input)
			}
		}
		walkOwn(r, func(e Expr) bool {
			switch e := e.(type) {
			case *Column:
				used[e] = true
			case *Subquery:
				all(e.Query)
			}
			return true
		})
	})
	return used
}

// NeedsOf works out what each scan in r must yield.
func NeedsOf(r Relation) Needs { return needsOf(r, Referenced(r)) }

func needsOf(root Relation, used map[*Column]bool) Needs {
	n := &needFinder{needs: Needs{}, used: used}
	n.relation(root, nil)
	return n.needs
}

type needFinder struct {
	needs  Needs
	used   map[*Column]bool
	bodies []Relation
}

// relation visits r, of whose rows only those that meet the conditions matter.
func (n *needFinder) relation(r Relation, conditions []Expr) {
	switch r := r.(type) {
	case *Scan:
		need := Need{Fields: make([]bool, len(r.Cols)), Filter: ScanFilter(r, conditions)}
		for i, column := range r.Cols {
			need.Fields[i] = n.used[column]
		}
		if known, ok := n.needs[r]; ok {
			need = known.union(need)
		}
		n.needs[r] = need
	case *Block:
		n.from(r.From, slices.Concat(r.Where, r.below(conditions)))
	case *Unnest:
		n.from(FromOne(r.Input), conditions)
	case *SetOp:
		for _, input := range r.Inputs {
			n.relation(input, renamed(conditions, r.Cols, Exprs(input.Columns())))
		}
	case *CTE:
		if !slices.Contains(n.bodies, r.Body) {
			n.bodies = append(n.bodies, r.Body)
			n.relation(r.Body, nil)
		}
	default:
		for _, input := range inputsOf(r) {
			n.relation(input, nil)
		}
	}
	walkOwn(r, func(e Expr) bool {
		if sub, ok := e.(*Subquery); ok {
			n.relation(sub.Query, nil)
		}
		return true
	})
}

func (n *needFinder) from(f From, conditions []Expr) {
	for _, input := range f.Inputs {
		if _, isScan := input.(*Scan); isScan {
			n.relation(input, conditions)
			continue
		}
		own := Among(input.Columns())
		n.relation(input, slices.DeleteFunc(slices.Clone(conditions), func(e Expr) bool {
			return Has[*Subquery](e) || Refers(e, func(c *Column) bool { return !own(c) })
		}))
	}
	for _, join := range f.Joins {
		n.from(join.Right, join.On)
	}
}

// below restates conditions on a block's output as conditions on its input.
func (b *Block) below(conditions []Expr) []Expr {
	if len(conditions) == 0 || b.Limit != nil || b.Offset != nil || b.HasWindow() || b.Group != nil && b.Group.Sets != nil {
		return nil
	}
	conditions = renamed(conditions, b.Cols, b.Select)
	if b.Group != nil {
		conditions = renamed(conditions, b.Group.Cols, b.Group.Keys)
	}
	return conditions
}

func renamed(exprs []Expr, columns []*Column, values []Expr) []Expr {
	if len(exprs) == 0 {
		return nil
	}
	return Substitute(Binding(columns, values)).All(exprs)
}

// Binding pairs columns with the expressions that they stand for.
func Binding(columns []*Column, values []Expr) map[*Column]Expr {
	binding := make(map[*Column]Expr, len(columns))
	for i, column := range columns {
		binding[column] = values[i]
	}
	return binding
}

var filterOps = map[string]FilterOp{
	OpEqual: FilterIn, OpIn: FilterIn, OpNotEqual: FilterNotIn, OpNotIn: FilterNotIn,
	OpLess: FilterLess, OpLessEqual: FilterLessEqual, OpGreater: FilterGreater, OpGreaterEqual: FilterGreaterEqual,
	OpIsNull: FilterIsNull, OpNotNull: FilterNotNull,
}

// ScanFilter returns what the conditions demand of a scan's own fields.
func ScanFilter(scan *Scan, conditions []Expr) Filter {
	var all Filter
	for _, condition := range conditions {
		if filter := scanFilter(scan, condition); !filter.IsAll() {
			all.Operands = append(all.Operands, filter)
		}
	}
	return all
}

func scanFilter(scan *Scan, e Expr) Filter {
	call, ok := e.(*Call)
	if !ok {
		return Filter{}
	}
	switch call.Op {
	case OpAnd:
		return ScanFilter(scan, call.Args)
	case OpOr:
		some := Filter{Op: FilterOr}
		for _, arm := range call.Args {
			filter := scanFilter(scan, arm)
			if filter.IsAll() {
				return filter
			}
			some.Operands = append(some.Operands, filter)
		}
		return some
	}
	op, ok := filterOps[call.Op]
	if !ok {
		return Filter{}
	}
	subject, grain, floored := plainFloor(call.Args[0])
	column, ok := subject.(*Column)
	if !ok || column.FieldID == 0 || scan.Column(column.FieldID) != column {
		return Filter{}
	}
	filter := Filter{Op: op, FieldID: column.FieldID}
	for _, arg := range call.Args[1:] {
		constant, ok := arg.(*Const)
		if !ok || constant.Type != column.Type && (!floored || !constant.Type.IsTime()) {
			return Filter{}
		}
		filter.Values = append(filter.Values, constant.Value)
	}
	if floored {
		return widen(filter, grain, column.Type)
	}
	return filter
}

// widen turns a filter on a column's bucket into one on the column.
func widen(filter Filter, grain Grain, t Type) Filter {
	if !t.IsTime() || len(filter.Values) == 0 || filter.Op == FilterNotIn {
		return Filter{}
	}
	var out Filter
	bound := func(op FilterOp, micros int64) {
		out.Operands = append(out.Operands, Filter{Op: op, FieldID: filter.FieldID, Values: []Value{TimeValue(t, micros)}})
	}
	if filter.Op != FilterLess && filter.Op != FilterLessEqual {
		bound(FilterGreaterEqual, slices.MinFunc(filter.Values, Value.Compare).Micros())
	}
	if filter.Op != FilterGreater && filter.Op != FilterGreaterEqual {
		bound(FilterLessEqual, grain.Next(slices.MaxFunc(filter.Values, Value.Compare).Micros())-1)
	}
	return out
}
