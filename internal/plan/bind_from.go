package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// joined is a bound part of a FROM clause.
type joined struct {
	from  From
	where []Expr
	names namespace
}

type cteScope struct {
	*syntax.CTE
	outer *cteScope
	// shared is the body, once it is known that its readers cannot absorb it.
	shared *bound
}

// tableRef binds a FROM item. Its siblings are the items to its left: DuckDB
// lets a subquery see them, which a plan cannot express.
func (b *binder) tableRef(ref *syntax.TableRef, sc *scope, siblings []named) joined {
	outer := &scope{outer: sc.outer, ctes: sc.ctes, names: namespace{visible: siblings, all: siblings}, barred: true}
	var relation Relation
	var names, path []string
	switch {
	case b.err != nil:
		return joined{}
	case ref.Type == "JOIN":
		return b.join(ref, sc, siblings)
	case ref.Type == "SUBQUERY":
		result := b.query(ref.Subquery.Query, outer, sc.ctes)
		relation, names = result.block, result.names
	case ref.Type == "EXPRESSION_LIST":
		relation, names = b.values(ref.Values, outer)
	case ref.Type == "TABLE_FUNCTION" && ref.Ordinality == "WITHOUT_ORDINALITY":
		relation, names = b.series(ref.Function)
		path = names
	case ref.Type == "BASE_TABLE" && ref.Table == 0:
		relation, names = b.cte(ref.Name.Parts[0], sc.ctes)
		path = ref.Name.Parts
	case ref.Type == "BASE_TABLE":
		relation, names = b.table(b.source.Refs[ref.Table-1])
		path = ref.Name.Parts
	default:
		b.giveUp()
	}
	if b.err != nil {
		return joined{}
	}
	return joined{from: FromOne(relation), names: b.naming(ref, path, names, relation.Columns())}
}

// naming gives the columns of a FROM item their names, or else its aliases.
func (b *binder) naming(ref *syntax.TableRef, path, names []string, values []*Column) namespace {
	if ref.Alias != "" {
		path = []string{ref.Alias}
	}
	names = b.rename(names, ref.Columns, ref.Type != "BASE_TABLE" || ref.Table == 0)
	columns := make([]named, len(names))
	for i, column := range values {
		columns[i] = named{path, names[i], column}
	}
	return namespace{visible: columns, all: columns}
}

// rename applies a list of column aliases, and then DuckDB's rule for repeats.
func (b *binder) rename(names, aliases []string, mayRepeat bool) []string {
	if aliases == nil && !mayRepeat {
		return names
	}
	fields := make([]Field, len(names))
	for i := range names {
		fields[i].Name = names[i]
		if i < len(aliases) {
			fields[i].Name = aliases[i]
		}
	}
	unique := Names(UniqueNames(fields))
	for i, field := range fields {
		if field.Name == "" {
			unique[i] = ""
		}
	}
	return unique
}

func (b *binder) table(ref *Ref) (Relation, []string) {
	if ref.View == nil {
		scan := NewScan(ref.Table)
		scan.origin = ref
		return scan, Names(ref.Table.Fields)
	}
	block, fields, err := b.Bind(ref.View)
	if err != nil || ref.View.collates() {
		b.giveUp()
	}
	return block, Names(UniqueNames(fields))
}

func (b *binder) values(rows [][]*syntax.Expr, sc *scope) (Relation, []string) {
	values := &Values{}
	for _, row := range rows {
		values.Rows = append(values.Rows, b.exprs(row, sc))
	}
	names := make([]string, len(rows[0]))
	for i := range names {
		names[i] = "col" + strconv.Itoa(i)
		values.Cols = append(values.Cols, &Column{Name: names[i], owner: values})
	}
	return values, names
}

// series binds range() or generate_series() of constants, with which charts fill their gaps.
func (b *binder) series(call *syntax.Expr) (Relation, []string) {
	name := syntax.FoldName(strings.Join(call.Name.Parts, "."))
	args, named := b.arguments(name, call.Arguments, nil, &scope{})
	if name != "range" && name != "generate_series" || named != nil || slices.ContainsFunc(args, func(e Expr) bool { return !IsConstant(e) }) {
		b.giveUp()
	}
	series := &Values{Rows: [][]Expr{args}, Series: name}
	series.Cols = []*Column{{Name: name, owner: series}}
	return series, []string{name}
}

// cte binds a body anew for each reader that can absorb it, and shares it otherwise.
func (b *binder) cte(name string, ctes *cteScope) (Relation, []string) {
	for ctes != nil && !syntax.SameName(ctes.Name, name) {
		ctes = ctes.outer
	}
	if ctes == nil {
		b.giveUp()
		return nil, nil
	}
	if ctes.shared == nil {
		body := b.query(ctes.Value.Query, nil, ctes.outer)
		body.names = b.rename(body.names, ctes.Value.Columns, true)
		if b.source.CTEUses[syntax.FoldName(name)] == 1 || absorbable(body.block, false) && onlyScans(body.block.From) {
			return body.block, body.names
		}
		ctes.shared = &body
	}
	reader := &CTE{Body: ctes.shared.block}
	for _, column := range reader.Body.Columns() {
		reader.Cols = append(reader.Cols, NewColumn(column.Name, column))
	}
	return reader, ctes.shared.names
}

func onlyScans(f From) bool {
	return !slices.ContainsFunc(f.Relations(), func(r Relation) bool {
		_, isScan := r.(*Scan)
		return !isScan
	})
}

func (b *binder) join(ref *syntax.TableRef, sc *scope, siblings []named) joined {
	left := b.tableRef(ref.Left, sc, siblings)
	var right joined
	if ref.Right.Type == "TABLE_FUNCTION" && isUnnest(ref.Right.Function) {
		right = b.lateralUnnest(ref, &left)
	} else {
		right = b.tableRef(ref.Right, sc, slices.Concat(siblings, left.names.all))
	}
	if !slices.Contains([]string{"REGULAR", "CROSS", "NATURAL"}, ref.JoinStyle) || ref.Alias != "" {
		b.giveUp()
	}
	if b.err != nil {
		return joined{}
	}
	names, on := b.using(ref, left.names, right.names)
	if ref.Condition != nil {
		outer := &scope{outer: sc.outer, names: namespace{visible: siblings, all: siblings}, barred: true}
		on = Conjuncts(b.expr(ref.Condition, &scope{outer: outer, ctes: sc.ctes, names: names}))
	}
	switch ref.JoinType {
	case "INNER":
		from := From{slices.Concat(left.from.Inputs, right.from.Inputs), slices.Concat(left.from.Joins, right.from.Joins)}
		return joined{from, slices.Concat(left.where, right.where, on), names}
	case "RIGHT":
		left, right = right, left
		fallthrough
	case "LEFT":
		left.from.Joins = append(left.from.Joins, LeftJoin{right.from, slices.Concat(on, right.where)})
		return joined{left.from, left.where, names}
	case "FULL", "OUTER":
		return joined{from: FromOne(&FullJoin{left.alone(), right.alone(), on}), names: names}
	case "SEMI", "ANTI":
		test := Exists(b.Normalize(&Block{From: right.from, Where: slices.Concat(right.where, on)}))
		if ref.JoinType == "ANTI" {
			test = Fn(OpNot, test)
		}
		left.where = append(left.where, test)
		return left
	}
	b.giveUp()
	return joined{}
}

// Exists tests whether a query has a row.
func Exists(query Relation) Expr { return &Subquery{Kind: ExistsSubquery, Query: query} }

// alone returns a part of a FROM clause as a single relation.
func (j joined) alone() Relation {
	if len(j.from.Inputs) == 1 && len(j.from.Joins)+len(j.where) == 0 {
		return j.from.Inputs[0]
	}
	return Pass(j.from, j.from.Columns(), j.where...)
}

// using returns the names that a join yields, and the equalities of its USING
// or NATURAL. A shared column keeps its place on the left.
func (b *binder) using(ref *syntax.TableRef, left, right namespace) (namespace, []Expr) {
	shared := ref.Using
	if ref.JoinStyle == "NATURAL" {
		for _, column := range left.visible {
			if column.name == "" || strings.HasPrefix(column.name, "(") {
				b.giveUp()
			} else if len(matching(right.visible, column.name)) > 0 {
				shared = append(slices.Clip(shared), column.name)
			}
		}
	}
	names := namespace{slices.Concat(left.visible, right.visible), slices.Concat(left.all, right.all)}
	var on []Expr
	for _, name := range shared {
		at := matching(names.visible, name)
		if len(at) != 2 || len(matching(left.visible, name)) != 1 {
			b.giveUp()
			break
		}
		l, r := names.visible[at[0]].value, names.visible[at[1]].value
		on = append(on, Fn(OpEqual, l, r))
		switch ref.JoinType {
		case "RIGHT":
			names.visible[at[0]].value = r
		case "FULL", "OUTER":
			names.visible[at[0]].value = Fn(OpCoalesce, l, r)
		}
		names.visible = slices.Delete(names.visible, at[1], at[1]+1)
	}
	return names, on
}
