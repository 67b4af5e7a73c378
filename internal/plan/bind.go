package plan

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// errUnmodelled stops the binding of a query that then stays text. DuckDB has
// accepted the query by then, so the binder never judges validity: when in
// doubt about a meaning, it gives up.
var errUnmodelled = errors.New("the binder does not model this syntax")

// maxNodes bounds the work on CTEs and aliases that expand exponentially.
const maxNodes = 200_000

type binder struct {
	*Env
	source *Source
	nodes  int
	err    error
}

// bound is a query and the names of its columns; "" where DuckDB makes one up.
type bound struct {
	block *Block
	names []string
}

// Bind checks a statement, and returns its plan and the fields of its result.
func (env *Env) Bind(source *Source) (*Block, []Field, error) {
	fields, err := env.Describe(source)
	if err != nil {
		return nil, nil, err
	}
	if block := env.model(source); block != nil && len(block.Cols) == len(fields) {
		return block, fields, nil
	}
	block, err := env.opaque(source, fields)
	return block, fields, err
}

func (env *Env) model(source *Source) *Block {
	if source.Query == nil {
		return nil
	}
	b := &binder{Env: env, source: source}
	result := b.query(source.Query, nil, nil)
	if b.err != nil {
		return nil
	}
	return result.block
}

// giveUp marks the query as unmodelled and returns a placeholder.
func (b *binder) giveUp() Expr {
	b.err = errUnmodelled
	return Null
}

// opaque keeps a statement as text, but for the queries in parentheses that
// stand on their own.
func (env *Env) opaque(source *Source, fields []Field) (*Block, error) {
	var err error
	text := &Opaque{Text: source.Text}
	text.Holes = source.holes(func(ref *Ref) Relation {
		if ref.View == nil {
			scan := NewScan(ref.Table)
			scan.origin = ref
			return scan
		}
		block, _, failed := env.Bind(ref.View)
		if err = errors.Join(err, failed); failed == nil && ref.View.collates() {
			block.Sealed = true
		}
		return block
	})
	for i, ref := range source.Refs {
		if ref.View != nil {
			columns, _ := env.Describe(ref.View)
			text.Holes[i].Names = Names(UniqueNames(columns))
		}
	}
	for i := 0; i < len(source.Tokens); i++ {
		if hole, ok := env.nested(source, i); ok {
			text.Holes = slices.DeleteFunc(text.Holes, func(h Hole) bool { return hole.From <= h.From && h.To <= hole.To })
			text.Holes = append(text.Holes, hole)
			i = hole.To - 1
		}
	}
	for _, field := range fields {
		text.Cols = append(text.Cols, &Column{Name: field.Name, Type: field.Type})
	}
	block := Filtered(text)
	if slices.ContainsFunc(source.Tokens, func(t syntax.Token) bool { return t.Is("order") }) {
		// A reflection of the text must keep the order that it came in.
		block.OrderBy = []Order{{Expr: &Window{Aggregate: Aggregate{Func: "row_number"}}}}
	}
	return block, err
}

// nested binds the query in the parentheses that open at a token, if it reads a
// table and takes neither a column nor a CTE from outside.
func (env *Env) nested(source *Source, open int) (Hole, bool) {
	tokens := source.Tokens
	if !tokens[open].Is("(") || open+1 == len(tokens) || open > 0 && tokens[open-1].Is("array") ||
		!slices.ContainsFunc([]string{"select", "from", "with"}, tokens[open+1].Is) {
		return Hole{}, false
	}
	end := source.Closing(open)
	inner := &Source{}
	for i, use := range source.Tables {
		if open < use.Name.From && use.Name.From < end {
			inner.Refs = append(inner.Refs, source.Refs[i])
		}
	}
	if inner.Refs == nil {
		return Hole{}, false
	}
	var err error
	if inner.Statement, err = env.ParseSQL(env.ctx, source.Slice(open+1, end)); err != nil || len(inner.Tables) != len(inner.Refs) {
		return Hole{}, false
	}
	block := env.model(inner)
	if block == nil {
		return Hole{}, false
	}
	fields, err := env.Describe(inner)
	return Hole{Range: syntax.Range{From: open, To: end + 1}, Input: block, Names: Names(UniqueNames(fields))},
		err == nil && len(fields) == len(block.Cols)
}

func (b *binder) query(q *syntax.Query, outer *scope, ctes *cteScope) bound {
	for i := range q.With.Entries {
		ctes = &cteScope{CTE: &q.With.Entries[i], outer: ctes}
	}
	var result bound
	switch {
	case b.err != nil:
	case q.Type == "SELECT_NODE":
		result = b.selectNode(q, &scope{outer: outer, ctes: ctes})
	case q.Type == "SET_OPERATION_NODE" && !strings.HasSuffix(q.SetOp, "BY_NAME"):
		result = b.setOperation(q, outer, ctes)
	default:
		b.giveUp()
	}
	if b.err != nil {
		return bound{block: &Block{}}
	}
	result.block = b.Normalize(result.block)
	return result
}

func (b *binder) setOperation(q *syntax.Query, outer *scope, ctes *cteScope) bound {
	set := &SetOp{Op: q.SetOp}
	if q.SetOpAll {
		set.Op += " ALL"
	}
	var names []string
	for i, child := range q.Children {
		branch := b.query(child, outer, ctes)
		set.Inputs = append(set.Inputs, branch.block)
		if i == 0 {
			names = branch.names
		}
	}
	s := &selection{binder: b, scope: &scope{ctes: ctes}, block: &Block{From: FromOne(set)}, names: names}
	for _, name := range names {
		column := &Column{Name: name, owner: set}
		set.Cols = append(set.Cols, column)
		s.block.Output(name, column)
	}
	s.modifiers(q.Modifiers)
	return bound{s.block, names}
}

// selection is the binding of one SELECT.
type selection struct {
	*binder
	scope *scope
	block *Block
	names []string
}

func (b *binder) selectNode(q *syntax.Query, sc *scope) bound {
	s := &selection{binder: b, scope: sc, block: &Block{}}
	if q.From != nil && q.From.Type != "EMPTY" {
		from := b.tableRef(q.From, sc, nil)
		s.block.From, s.block.Where, sc.names = from.from, from.where, from.names
	}
	sc.unnestInto = &s.block.From
	for _, item := range q.Select {
		s.selectItem(item)
	}
	unnests := sc.unnestInto == nil
	sc.unnestInto = nil
	if q.Where != nil {
		s.block.Where = append(s.block.Where, b.expr(q.Where, sc))
	}
	s.grouping(q)
	if q.Having != nil {
		s.block.Having = Conjuncts(s.late(q.Having))
	}
	if q.Qualify != nil {
		s.block.Qualify = Conjuncts(s.late(q.Qualify))
	}
	s.modifiers(q.Modifiers)
	if s.block.Group == nil && (q.Having != nil || Has[*Aggregate](s.block.Late()...)) {
		s.block.Group = GroupBy()
	}
	// A select list is unnested only after these.
	if unnests && (s.block.Group != nil || s.block.HasWindow()) || s.block.From.hasLateGuard(s.block.Where) {
		b.giveUp()
	}
	s.useKeys()
	return bound{s.block, s.names}
}

func (s *selection) output(name string, e Expr) {
	s.block.Output(name, e)
	s.names = append(s.names, name)
}

func (s *selection) selectItem(item *syntax.Expr) {
	if item.Class == "STAR" {
		s.star(item)
		return
	}
	e, name := s.expr(item, s.scope), item.Alias
	if name != "" {
		s.scope.aliases = append(s.scope.aliases, named{name: name, value: e})
	} else if item.Class == "COLUMN_REF" {
		name = item.Column[len(item.Column)-1]
	}
	s.output(name, e)
}

func (s *selection) star(star *syntax.Expr) {
	if star.ColumnsStar || star.Body != nil || star.Alias != "" {
		s.giveUp()
	}
	columns := s.scope.names.visible
	if star.Relation != "" {
		columns = s.scope.names.of([]string{star.Relation})
	}
	if len(columns) == 0 {
		s.giveUp()
	}
	replaced := 0
	for _, column := range columns {
		same := func(name string) bool { return syntax.SameName(name, column.name) }
		if slices.ContainsFunc(star.Exclude, same) {
			continue
		}
		for _, replacement := range star.Replace {
			if same(replacement.Name) {
				column.value = s.expr(replacement.Expr, s.scope)
				replaced++
			}
		}
		s.output(column.name, column.value)
	}
	if replaced != len(star.Replace) {
		s.giveUp()
	}
}

// ordinal returns the select item that a GROUP BY or ORDER BY constant means.
func (s *selection) ordinal(term *syntax.Expr) Expr {
	position, err := strconv.Atoi(term.Literal.Text)
	if term.Literal.Kind != "INTEGER" || err != nil || position < 1 || position > len(s.block.Select) {
		return s.giveUp()
	}
	return s.block.Select[position-1]
}

func (s *selection) grouping(q *syntax.Query) {
	var keys []Expr
	for _, term := range q.GroupBy {
		if term.Class == "CONSTANT" {
			keys = append(keys, s.typed(s.ordinal(term)))
		} else {
			keys = append(keys, s.typed(s.expr(term, s.scope)))
		}
	}
	if q.GroupByAll == "FORCE_AGGREGATES" {
		own := Among(s.block.From.Columns())
		for _, e := range s.block.Select {
			if Has[*Window](e) || Has[*Subquery](e) {
				s.giveUp()
			} else if !Has[*Aggregate](e) && Refers(e, own) {
				keys = append(keys, e)
			}
		}
	}
	if len(keys) == 0 && len(q.GroupSets) == 0 {
		return
	}
	s.block.Group = GroupBy(keys...)
	if len(q.GroupSets) < 2 {
		return
	}
	s.block.Group.Sets = q.GroupSets
	// Which key an expression means decides where it is NULL. Our notion of equal
	// is wider than DuckDB's, so keys must not be open to confusion.
	for i, key := range keys {
		others := slices.Delete(slices.Clone(keys), i, i+1)
		if IndexOf(others, key) >= 0 || IsConstant(key) {
			s.giveUp()
		}
	}
}

// typed gives a bare literal its default type, so that it stays a value wherever it moves.
func (env *Env) typed(e Expr) Expr {
	if _, ok := e.(*Literal); !ok {
		return e
	}
	if t := env.TypeOf(e); t != NullType && t != "" {
		return Cast(e, t)
	}
	return Cast(e, Integer)
}

// late binds an expression that applies after grouping. There a name that is
// both a column and an alias means the alias, unless the column is grouped.
func (s *selection) late(term *syntax.Expr) Expr {
	s.scope.late = &lateNames{}
	defer func() { s.scope.late = nil }()
	e := s.expr(term, s.scope)
	clashes := s.scope.late.clashes
	if len(clashes) == 0 || s.block.Group == nil && !Has[*Aggregate](s.block.Select...) {
		return e
	}
	var keys []Expr
	if s.block.Group != nil {
		keys = s.block.Group.Keys
	}
	clashes = slices.DeleteFunc(clashes, func(column Expr) bool { return IndexOf(keys, column) >= 0 })
	ungrouped := 0
	Walk(e, func(e Expr) bool {
		if slices.Contains(clashes, e) {
			ungrouped++
		}
		_, aggregated := e.(*Aggregate)
		return !aggregated && IndexOf(keys, e) < 0
	})
	if ungrouped == 0 {
		return e
	} else if ungrouped != len(clashes) {
		return s.giveUp()
	}
	s.scope.late.hidden = clashes
	return s.expr(term, s.scope)
}

// sortTerm binds an ORDER BY or DISTINCT ON term, where a bare name is first of
// all a column of the result.
func (s *selection) sortTerm(term *syntax.Expr) Expr {
	if term.Class == "CONSTANT" {
		return s.ordinal(term)
	}
	if term.Class != "COLUMN_REF" || len(term.Column) > 1 {
		return s.late(term)
	}
	var found Expr
	for i, name := range s.names {
		if !syntax.SameName(name, term.Column[0]) {
			continue
		}
		if found != nil && !Equal(found, s.block.Select[i]) {
			return s.giveUp()
		}
		found = s.block.Select[i]
	}
	if found == nil {
		return s.late(term)
	}
	return found
}

func (s *selection) modifiers(modifiers []syntax.Modifier) {
	var distinctOn []Expr
	for _, modifier := range modifiers {
		switch {
		case modifier.Type == "DISTINCT_MODIFIER":
			s.block.Distinct = modifier.DistinctOn == nil
			for _, term := range modifier.DistinctOn {
				distinctOn = append(distinctOn, s.sortTerm(term))
			}
		case modifier.Type == "ORDER_MODIFIER" && s.block.OrderBy == nil && s.block.Limit == nil:
			s.orderBy(modifier.Orders)
		case modifier.Type == "LIMIT_MODIFIER" && modifier.LimitType == "ROW_COUNT" && s.block.Limit == nil && s.block.Offset == nil:
			s.block.Limit, s.block.Offset = s.optional(modifier.Limit, &scope{}), s.optional(modifier.Offset, &scope{})
		default:
			s.giveUp()
		}
	}
	if distinctOn != nil {
		if s.block.HasWindow() || Has[*Window](distinctOn...) {
			s.giveUp()
		}
		first := &Window{Aggregate: Aggregate{Func: "row_number"}, Partition: distinctOn, Sort: s.block.OrderBy}
		for len(first.Sort) > 1 && IndexOf(distinctOn, first.Sort[0].Expr) >= 0 {
			first.Sort = first.Sort[1:]
		}
		s.block.Qualify = []Expr{Fn(OpEqual, first, &Const{Value{Type: BigInt, Int: 1}})}
	}
}

func (s *selection) orderBy(orders []syntax.Order) {
	for _, order := range orders {
		terms := s.block.Select
		if all := order.Expr; all.Class != "STAR" || !all.ColumnsStar || all.Body != nil || all.Exclude != nil || all.Replace != nil {
			terms = []Expr{s.sortTerm(order.Expr)}
		}
		for _, term := range terms {
			if !IsConstant(term) {
				s.block.OrderBy = append(s.block.OrderBy, newOrder(order, term))
			}
		}
	}
}

func newOrder(order syntax.Order, e Expr) Order {
	return Order{Expr: e, Descending: order.Direction == "DESCENDING", NullsFirst: order.Nulls == "NULLS FIRST"}
}

// useKeys restates what follows a grouping in terms of its keys.
func (s *selection) useKeys() {
	group := s.block.Group
	if group == nil {
		return
	}
	own := Among(s.block.From.Columns())
	keyFor := func(e Expr) Expr {
		if i := IndexOf(group.Keys, e); i >= 0 && !IsConstant(e) {
			return group.Cols[i]
		}
		if column, ok := e.(*Column); ok && own(column) {
			return s.giveUp()
		}
		return nil
	}
	var late Replacer
	late = func(e Expr) Expr {
		if key := keyFor(e); key != nil {
			return key
		}
		switch e := e.(type) {
		case *Aggregate:
			// An aggregate of outer columns alone belongs to the outer query.
			if Refers(e, func(*Column) bool { return true }) && !Refers(e, own) {
				return s.giveUp()
			}
			return e
		case *Subquery:
			columnsOnly := Replacer(func(e Expr) Expr {
				if _, ok := e.(*Column); ok {
					return keyFor(e)
				}
				return nil
			})
			return &Subquery{e.Kind, e.Op, late.Apply(e.Operand), columnsOnly.Relation(e.Query)}
		}
		return nil
	}
	s.block.MapLate(late.Apply)
}
