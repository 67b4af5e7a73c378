package syntax

// The types here mirror the part of json_serialize_sql's output that the binder
// models. Decoding refuses unknown fields, so syntax that we have never seen is
// left to DuckDB instead of being silently ignored.

// Query is a SELECT or a set operation.
type Query struct {
	Type      string     `json:"type"`
	Modifiers []Modifier `json:"modifiers"`
	With      struct {
		Entries []CTE `json:"map"`
	} `json:"cte_map"`

	Select     []*Expr   `json:"select_list"`
	From       *TableRef `json:"from_table"`
	Where      *Expr     `json:"where_clause"`
	GroupBy    []*Expr   `json:"group_expressions"`
	GroupSets  [][]int   `json:"group_sets"`
	GroupByAll string    `json:"aggregate_handling"`
	Having     *Expr     `json:"having"`
	Qualify    *Expr     `json:"qualify"`

	SetOp    string   `json:"setop_type"`
	SetOpAll bool     `json:"setop_all"`
	Children []*Query `json:"children"`
}

// CTE is one entry of a WITH clause.
type CTE struct {
	Name  string `json:"key"`
	Value struct {
		Columns      []string `json:"aliases"`
		Materialized string   `json:"materialized"`
		Query        *Query   `json:"query_node"`
	} `json:"value"`
}

// Modifier is DISTINCT, ORDER BY or LIMIT.
type Modifier struct {
	Type       string  `json:"type"`
	DistinctOn []*Expr `json:"distinct_on_targets"`
	Orders     []Order `json:"orders"`
	Limit      *Expr   `json:"limit"`
	Offset     *Expr   `json:"offset"`
	LimitType  string  `json:"limit_type"`
}

// Order is one ORDER BY term.
type Order struct {
	Direction string `json:"type"`
	Nulls     string `json:"null_order"`
	Expr      *Expr  `json:"expression"`
}

// Subquery wraps a nested query.
type Subquery struct {
	Query *Query `json:"node"`
}

// Path is a dotted name.
type Path struct {
	Parts []string `json:"path"`
}

// TableRef is an item of a FROM clause.
type TableRef struct {
	Type    string   `json:"type"`
	Alias   string   `json:"alias"`
	Columns []string `json:"column_name_alias"`

	Name Path `json:"qualified_name"`
	// Table is one more than the index into Parsed.Tables, or zero for a CTE.
	Table int `json:"iceblink_table"`

	Left      *TableRef `json:"left"`
	Right     *TableRef `json:"right"`
	JoinType  string    `json:"join_type"`
	JoinStyle string    `json:"ref_type"`
	Condition *Expr     `json:"condition"`
	Using     []string  `json:"using_columns"`

	Subquery *Subquery `json:"subquery"`
	Values   [][]*Expr `json:"values"`

	Function   *Expr  `json:"function"`
	Ordinality string `json:"with_ordinality"`
}

// Literal is a constant as written.
type Literal struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Token is one more than the index of the token that gives the value, or
	// zero if the value is the same in every statement that shares this tree.
	Token   int  `json:"iceblink_token"`
	Negated bool `json:"iceblink_negated"`
}

// Argument is one argument of a function.
type Argument struct {
	Name string `json:"name"`
	Expr *Expr  `json:"expression"`
}

// Expr is a scalar expression, or a type in a cast.
type Expr struct {
	Class string `json:"class"`
	Type  string `json:"type"`
	Alias string `json:"alias"`

	Column   []string `json:"column_names"`
	Literal  *Literal `json:"literal"`
	Left     *Expr    `json:"left"`
	Right    *Expr    `json:"right"`
	Children []*Expr  `json:"children"`
	Child    *Expr    `json:"child"`
	Input    *Expr    `json:"input"`
	Lower    *Expr    `json:"lower"`
	Upper    *Expr    `json:"upper"`

	Name      Path       `json:"qualified_name"`
	Arguments []Argument `json:"arguments"`
	Distinct  bool       `json:"distinct"`
	Filter    *Expr      `json:"filter"`
	OrderBy   Modifier   `json:"order_bys"`

	CastTo *Expr `json:"type_expr"`
	Try    bool  `json:"try_cast"`

	Whens []struct {
		When *Expr `json:"when_expr"`
		Then *Expr `json:"then_expr"`
	} `json:"case_checks"`
	Else *Expr `json:"else_expr"`

	Subquery     *Subquery `json:"subquery"`
	SubqueryType string    `json:"subquery_type"`
	Comparison   string    `json:"comparison_type"`

	Params      *Expr  `json:"lhs"`
	Body        *Expr  `json:"expr"`
	LambdaStyle string `json:"syntax_type"`

	Relation    string   `json:"relation_name"`
	ColumnsStar bool     `json:"columns"`
	Exclude     []string `json:"exclude_list"`
	Replace     []struct {
		Name string `json:"key"`
		Expr *Expr  `json:"value"`
	} `json:"replace_list"`

	Partitions   []*Expr `json:"partitions"`
	Orders       []Order `json:"orders"`
	ArgOrders    []Order `json:"arg_orders"`
	WindowFilter *Expr   `json:"filter_expr"`
	FrameStart   string  `json:"start"`
	FrameEnd     string  `json:"end"`
	StartExpr    *Expr   `json:"start_expr"`
	EndExpr      *Expr   `json:"end_expr"`
	FrameExclude string  `json:"exclude_clause"`
	IgnoreNulls  bool    `json:"ignore_nulls"`
}

// redundant lists the fields of DuckDB's tree that repeat another field or do
// not affect meaning where the binder models the node.
var redundant = map[string]bool{
	"query_location": true, "query_location_length": true, "function_name": true, "type_name": true,
	"table_name": true, "schema_name": true, "catalog_name": true, "schema": true, "catalog": true,
	"is_operator": true, "is_implicit": true, "nearest_count": true, "nearest_order_type": true,
	"has_ignore_nulls": true, "named_param_map": true, "at_clause": true,
}
