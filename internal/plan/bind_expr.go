package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

var comparisons = map[string]string{
	"COMPARE_EQUAL": OpEqual, "COMPARE_NOTEQUAL": OpNotEqual, "COMPARE_LESSTHAN": OpLess, "COMPARE_GREATERTHAN": OpGreater,
	"COMPARE_LESSTHANOREQUALTO": OpLessEqual, "COMPARE_GREATERTHANOREQUALTO": OpGreaterEqual,
	"COMPARE_DISTINCT_FROM": OpDistinct, "COMPARE_NOT_DISTINCT_FROM": OpNotDistinct,
}

var operators = map[string]string{
	"OPERATOR_IS_NULL": OpIsNull, "OPERATOR_IS_NOT_NULL": OpNotNull, "OPERATOR_COALESCE": OpCoalesce, "OPERATOR_TRY": OpTry,
	"GROUPING_FUNCTION": OpGrouping, "ARRAY_EXTRACT": OpIndex, "ARRAY_CONSTRUCTOR": "list_value",
}

var literalKinds = map[string]LiteralKind{"BOOLEAN": BooleanLiteral, "INTEGER": NumberLiteral, "NUMERIC": NumberLiteral, "STRING": StringLiteral}

func (b *binder) exprs(exprs []*syntax.Expr, sc *scope) []Expr {
	out := make([]Expr, len(exprs))
	for i, e := range exprs {
		out[i] = b.expr(e, sc)
	}
	return out
}

func (b *binder) optional(e *syntax.Expr, sc *scope) Expr {
	if e == nil {
		return nil
	}
	return b.expr(e, sc)
}

func (b *binder) expr(e *syntax.Expr, sc *scope) Expr {
	if b.nodes++; b.err != nil || b.nodes > maxNodes {
		return b.giveUp()
	}
	switch e.Class {
	case "CONSTANT":
		if kind, ok := literalKinds[e.Literal.Kind]; ok {
			return &Literal{kind, b.source.LiteralText(e.Literal)}
		} else if e.Literal.Kind == "NULL_LITERAL" {
			return Null
		}
	case "COLUMN_REF":
		if column := b.resolve(e.Column, sc); column != nil {
			return column
		}
		return b.clock(syntax.FoldName(strings.Join(e.Column, ".")), nil)
	case "COMPARISON":
		if op, ok := comparisons[e.Type]; ok {
			return b.Compare(op, b.expr(e.Left, sc), b.expr(e.Right, sc))
		}
	case "CONJUNCTION":
		return connect(strings.TrimPrefix(e.Type, "CONJUNCTION_"), b.exprs(e.Children, sc))
	case "BETWEEN":
		return b.between(b.expr(e.Input, sc), b.expr(e.Lower, sc), b.expr(e.Upper, sc))
	case "OPERATOR":
		return b.operator(e.Type, b.exprs(e.Children, sc))
	case "CASE":
		var args []Expr
		for _, branch := range e.Whens {
			args = append(args, b.expr(branch.When, sc), b.expr(branch.Then, sc))
		}
		return Fn(OpCase, append(args, b.expr(e.Else, sc))...)
	case "CAST":
		return b.cast(e, sc)
	case "FUNCTION":
		return b.function(e, sc)
	case "WINDOW":
		return b.window(e, sc)
	case "SUBQUERY":
		return b.subquery(e, sc)
	case "LAMBDA":
		return b.lambda(e, sc)
	}
	return b.giveUp()
}

func (b *binder) operator(kind string, args []Expr) Expr {
	if kind == "ARRAY_EXTRACT" && b.namesMember(args) {
		kind = "STRUCT_EXTRACT"
	}
	if op, ok := operators[kind]; ok {
		return Fn(op, args...)
	}
	switch {
	case kind == "OPERATOR_NOT":
		return Not(args[0])
	case kind == "COMPARE_IN":
		return b.in(args[0], args[1:])
	case kind == "COMPARE_NOT_IN":
		return Not(b.in(args[0], args[1:]))
	case kind == "STRUCT_EXTRACT":
		if member, _ := AsText(args[1]); b.namesMember(args) {
			return Fn(OpMember, args[0], Text(syntax.FoldName(member)))
		}
	case kind == "ARRAY_SLICE" && len(args) == 3:
		// An omitted bound arrives as an empty list.
		for i, end := range []string{"1", "-1"} {
			if Equal(args[i+1], Fn("list_value")) {
				args[i+1] = Number(end)
			}
		}
		return Fn(OpSlice, args...)
	}
	return b.giveUp()
}

// namesMember reports whether the arguments are a struct and a name. On JSON the
// same syntax heeds letter case.
func (b *binder) namesMember(args []Expr) bool {
	if len(args) != 2 {
		return false
	}
	_, isName := AsText(args[1])
	return isName && strings.HasPrefix(string(b.TypeOf(args[0])), "STRUCT(")
}

// clock fixes a clock function at the statement's start.
func (b *binder) clock(name string, args []Expr) Expr {
	now := func(t Type) Expr {
		if b.Zone != "" {
			return Cast(b.veil(&Const{TimeValue(TimestampTZ, b.Now.UnixMicro())}), t)
		}
		return &Const{TimeValue(t, b.Now.UnixMicro())}
	}
	switch name {
	case "now", "current_timestamp", "get_current_timestamp", "transaction_timestamp":
		return now(TimestampTZ)
	case "localtimestamp", "current_localtimestamp":
		return now(Timestamp)
	case "today", "current_date":
		return now(Date)
	case "ago":
		if len(args) == 1 {
			return Fn("-", now(TimestampTZ), Cast(args[0], Interval))
		}
	}
	return b.giveUp()
}

func (b *binder) cast(e *syntax.Expr, sc *scope) Expr {
	value, to := b.expr(e.Child, sc), b.canonicalType(b.typeSpelling(e.CastTo))
	switch {
	case to == "":
		return b.giveUp()
	case e.Try:
		return &Call{Op: OpTryCast, Args: []Expr{value}, To: to}
	case to == Date:
		value = b.veil(value)
	}
	return Cast(value, to)
}

func (b *binder) typeSpelling(t *syntax.Expr) string {
	if t.Class == "CONSTANT" && t.Literal.Kind == "INTEGER" && t.Alias == "" {
		return t.Literal.Text
	}
	if t.Class != "TYPE" || len(t.Name.Parts) != 1 || !IsIdentifier(strings.ReplaceAll(t.Name.Parts[0], " ", "")) {
		b.giveUp()
		return string(Integer)
	}
	name := t.Name.Parts[0]
	var children []string
	for _, child := range t.Children {
		spelling := b.typeSpelling(child)
		if child.Alias != "" {
			spelling = QuoteName(child.Alias) + " " + spelling
		}
		children = append(children, spelling)
	}
	switch {
	case children == nil:
		return name
	case name == "list" || name == "array":
		return children[0] + "[" + strings.Join(children[1:], "") + "]"
	}
	return name + "(" + strings.Join(children, ", ") + ")"
}

func (b *binder) lambda(e *syntax.Expr, sc *scope) Expr {
	if e.LambdaStyle == "SINGLE_ARROW" {
		return b.call("json_extract", []Expr{b.expr(e.Params, sc), b.expr(e.Body, sc)})
	}
	params := []*syntax.Expr{e.Params}
	if e.Params.Class == "FUNCTION" {
		params = nil
		for _, argument := range e.Params.Arguments {
			params = append(params, argument.Expr)
		}
	}
	outer := sc.variables
	defer func() { sc.variables = outer }()
	var args []Expr
	for _, param := range params {
		if len(param.Column) != 1 {
			return b.giveUp()
		}
		variable := &Call{Op: OpVariable, Names: []string{"var" + strconv.Itoa(len(sc.variables))}}
		sc.variables = append(slices.Clip(sc.variables), named{name: param.Column[0], value: variable})
		args = append(args, variable)
	}
	return Fn(OpLambda, append(args, b.expr(e.Body, sc))...)
}

// anyOfList returns x = ANY([a, b]) as x IN (a, b), or nil. The parser gives it as
// a subquery that unnests the list. A list has one type, so only strings, or
// only integers, are sure to compare as they would one by one.
func (b *binder) anyOfList(e *syntax.Expr, sc *scope) Expr {
	q := e.Subquery.Query
	if e.SubqueryType != "ANY" || comparisons[e.Comparison] != OpEqual || len(q.Select) != 1 || q.From == nil || q.From.Type != "EMPTY" ||
		q.Where != nil || q.Having != nil || q.Qualify != nil || len(q.Modifiers)+len(q.GroupSets)+len(q.With.Entries) > 0 {
		return nil
	}
	unnest := q.Select[0]
	if unnest.Class != "FUNCTION" || !slices.Equal(unnest.Name.Parts, []string{"unnest"}) || len(unnest.Arguments) != 1 {
		return nil
	}
	operand := b.expr(e.Child, sc)
	list, ok := AsCall(b.expr(unnest.Arguments[0].Expr, sc), "list_value")
	if !ok || len(list.Args) == 0 || slices.ContainsFunc(list.Args, func(item Expr) bool {
		literal, ok := item.(*Literal)
		return !ok || (literal.Kind != StringLiteral || b.TypeOf(operand) != Varchar) &&
			(literal.Kind != NumberLiteral || !b.TypeOf(item).IsInteger() || !b.TypeOf(operand).IsInteger())
	}) {
		return nil
	}
	return b.in(operand, list.Args)
}

func (b *binder) subquery(e *syntax.Expr, sc *scope) Expr {
	if in := b.anyOfList(e, sc); in != nil {
		return in
	}
	block := b.query(e.Subquery.Query, sc, sc.ctes).block
	switch op, compares := comparisons[e.Comparison]; {
	case e.SubqueryType == "EXISTS":
		if !block.Distinct && block.OrderBy == nil && len(block.Qualify) == 0 {
			block.Select, block.Cols = nil, nil
		}
		return Exists(block)
	case len(block.Cols) != 1:
	case e.SubqueryType == "SCALAR":
		return &Subquery{Kind: ScalarSubquery, Query: block}
	case e.SubqueryType == "ANY" && compares:
		return &Subquery{AnySubquery, op, b.expr(e.Child, sc), block}
	}
	return b.giveUp()
}
