package plan

import "slices"

// Expr is a scalar expression: a *Column, *Literal, *Const, *Call, *Aggregate,
// *Window or *Subquery.
type Expr interface{ isExpr() }

// Column is an output of a relation, or a group key.
type Column struct {
	Name string
	// Type may be empty, in which case it is that of def, or of the column's
	// position in owner.
	Type    Type
	FieldID int
	def     Expr
	owner   Relation
}

// NewColumn returns a column that has the type of def.
func NewColumn(name string, def Expr) *Column { return &Column{Name: name, def: def} }

// LiteralKind says how a Literal was written.
type LiteralKind uint8

// The kinds of literal.
const (
	NullLiteral LiteralKind = iota
	BooleanLiteral
	NumberLiteral
	StringLiteral
)

// Literal is a constant as written, whose type DuckDB adapts to its context.
type Literal struct {
	Kind LiteralKind
	Text string
}

// Const is a constant of exactly one type. Comparisons hold these, which makes
// them comparable with each other and fit to be bound as parameters.
type Const struct{ Value }

// Call is a function, named in lower case, or one of the Op forms.
type Call struct {
	Op   string
	Args []Expr
	// Names is nil, or holds a name or "" for each argument.
	Names []string
	// To is the target of a cast.
	To Type
}

// The forms of Call that are not functions.
const (
	OpAnd          = "AND"
	OpOr           = "OR"
	OpNot          = "NOT"
	OpEqual        = "="
	OpNotEqual     = "<>"
	OpLess         = "<"
	OpLessEqual    = "<="
	OpGreater      = ">"
	OpGreaterEqual = ">="
	OpDistinct     = "IS DISTINCT FROM"
	OpNotDistinct  = "IS NOT DISTINCT FROM"
	OpIsNull       = "IS NULL"
	OpNotNull      = "IS NOT NULL"
	OpIn           = "IN"
	OpNotIn        = "NOT IN"
	OpBetween      = "BETWEEN"
	OpCase         = "CASE" // when, then, ..., else
	OpCast         = "CAST"
	OpTryCast      = "TRY_CAST"
	OpCoalesce     = "COALESCE"
	OpTry          = "TRY"
	OpGrouping     = "GROUPING"
	OpMember       = "MEMBER" // struct, name
	OpIndex        = "INDEX"
	OpSlice        = "SLICE"
	OpLambda       = "LAMBDA" // variable, ..., body
	OpVariable     = "VARIABLE"
)

// Order is one ORDER BY term.
type Order struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// Aggregate is an aggregate function's call.
type Aggregate struct {
	Func     string
	Args     []Expr
	Distinct bool
	Filter   Expr
	OrderBy  []Order
	// Export yields the function's state in place of its value.
	Export bool
}

// Window is a window function's call.
type Window struct {
	Aggregate
	Partition []Expr
	Sort      []Order
	// Frame is SQL with a ? for each of Bounds.
	Frame       string
	Bounds      []Expr
	IgnoreNulls bool
}

// SubqueryKind says how a subquery yields a value.
type SubqueryKind uint8

// The kinds of subquery.
const (
	ScalarSubquery SubqueryKind = iota
	ExistsSubquery
	AnySubquery
)

// Subquery is a query used as a value. AnySubquery compares Operand by Op.
type Subquery struct {
	Kind    SubqueryKind
	Op      string
	Operand Expr
	Query   Relation
}

func (*Column) isExpr()    {}
func (*Literal) isExpr()   {}
func (*Const) isExpr()     {}
func (*Call) isExpr()      {}
func (*Aggregate) isExpr() {}
func (*Subquery) isExpr()  {}

// Literals that plans share.
var (
	Null  = &Literal{NullLiteral, "NULL"}
	True  = &Literal{BooleanLiteral, "true"}
	False = &Literal{BooleanLiteral, "false"}
)

// Number is a numeric literal.
func Number(text string) *Literal { return &Literal{NumberLiteral, text} }

// Text is a string literal.
func Text(text string) *Literal { return &Literal{StringLiteral, text} }

// Fn calls a function or operator.
func Fn(op string, args ...Expr) *Call { return &Call{Op: op, Args: args} }

// Agg calls an aggregate function.
func Agg(name string, args ...Expr) *Aggregate { return &Aggregate{Func: name, Args: args} }

// Cast converts e, unless it plainly has the type already.
func Cast(e Expr, to Type) Expr {
	if plainType(e) == to {
		return e
	}
	return &Call{Op: OpCast, Args: []Expr{e}, To: to}
}

func plainType(e Expr) Type {
	switch e := e.(type) {
	case *Column:
		return e.Type
	case *Const:
		return e.Type
	case *Call:
		return e.To
	}
	return ""
}

// When is CASE WHEN condition THEN value END. A nil condition always holds.
func When(condition, value Expr) Expr {
	if condition == nil {
		return value
	}
	return Fn(OpCase, condition, value, Null)
}

// And joins conditions, and is nil for none.
func And(conditions ...Expr) Expr { return connect(OpAnd, conditions) }

// Or joins alternatives, and is nil for none.
func Or(conditions ...Expr) Expr { return connect(OpOr, conditions) }

func connect(op string, conditions []Expr) Expr {
	switch flat := flatten(op, conditions); len(flat) {
	case 0:
		return nil
	case 1:
		return flat[0]
	default:
		return Fn(op, flat...)
	}
}

// Conjuncts splits conditions at their ANDs, leaving out nil and TRUE.
func Conjuncts(conditions ...Expr) []Expr {
	return slices.DeleteFunc(flatten(OpAnd, conditions), func(e Expr) bool { return Equal(e, True) })
}

func flatten(op string, exprs []Expr) []Expr {
	flat := make([]Expr, 0, len(exprs))
	for _, e := range exprs {
		if call, ok := AsCall(e, op); ok {
			flat = append(flat, flatten(op, call.Args)...)
		} else if e != nil {
			flat = append(flat, e)
		}
	}
	return flat
}

// AsCall returns e if it is a call of op.
func AsCall(e Expr, op string) (*Call, bool) {
	call, ok := e.(*Call)
	return call, ok && call.Op == op
}

// AsText returns the value of a string literal.
func AsText(e Expr) (string, bool) {
	literal, ok := e.(*Literal)
	if !ok || literal.Kind != StringLiteral {
		return "", false
	}
	return literal.Text, true
}

// Exprs widens a list of columns.
func Exprs(columns []*Column) []Expr {
	out := make([]Expr, len(columns))
	for i, column := range columns {
		out[i] = column
	}
	return out
}

// Equal reports whether two expressions are the same but for the order of
// operands that commute. Either may be nil.
func Equal(a, b Expr) bool {
	if a == b {
		return true
	}
	switch a := a.(type) {
	case *Literal:
		b, ok := b.(*Literal)
		return ok && *a == *b
	case *Const:
		b, ok := b.(*Const)
		return ok && *a == *b
	case *Call:
		b, ok := b.(*Call)
		return ok && a.Op == b.Op && a.To == b.To && slices.Equal(a.Names, b.Names) && equalArgs(a.Op, a.Args, b.Args)
	case *Aggregate:
		b, ok := b.(*Aggregate)
		return ok && a.equal(b)
	case *Window:
		b, ok := b.(*Window)
		return ok && a.equal(&b.Aggregate) && a.Frame == b.Frame && a.IgnoreNulls == b.IgnoreNulls &&
			SameSet(a.Partition, b.Partition) && SameOrder(a.Sort, b.Sort) && slices.EqualFunc(a.Bounds, b.Bounds, Equal)
	case *Subquery:
		b, ok := b.(*Subquery)
		return ok && a.Kind == b.Kind && a.Op == b.Op && Equal(a.Operand, b.Operand) && Signature(a.Query) == Signature(b.Query)
	}
	return false
}

func (a *Aggregate) equal(b *Aggregate) bool {
	return a.Func == b.Func && a.Distinct == b.Distinct && a.Export == b.Export &&
		slices.EqualFunc(a.Args, b.Args, Equal) && Equal(a.Filter, b.Filter) && SameOrder(a.OrderBy, b.OrderBy)
}

func equalArgs(op string, a, b []Expr) bool {
	if len(a) != len(b) {
		return false
	}
	if slices.EqualFunc(a, b, Equal) {
		return true
	}
	switch op {
	case "+", "*", OpEqual, OpNotEqual, OpDistinct, OpNotDistinct:
		return len(a) == 2 && Equal(a[0], b[1]) && Equal(a[1], b[0])
	case OpAnd, OpOr:
		return SameSet(a, b)
	}
	return false
}

// IndexOf returns the position of the first expression Equal to e, or -1.
func IndexOf(exprs []Expr, e Expr) int {
	return slices.IndexFunc(exprs, func(x Expr) bool { return Equal(x, e) })
}

// Subset reports whether every expression of a is in b.
func Subset(a, b []Expr) bool {
	return !slices.ContainsFunc(a, func(e Expr) bool { return IndexOf(b, e) < 0 })
}

// SameSet reports whether two lists hold the same expressions.
func SameSet(a, b []Expr) bool { return Subset(a, b) && Subset(b, a) }

// SameOrder reports whether two ORDER BY lists are the same.
func SameOrder(a, b []Order) bool {
	return slices.EqualFunc(a, b, func(x, y Order) bool {
		return x.Descending == y.Descending && x.NullsFirst == y.NullsFirst && Equal(x.Expr, y.Expr)
	})
}
