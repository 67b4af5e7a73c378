package syntax

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
)

// tableFunctions are the only ones that user SQL may call: none reads a file or
// the engine's state.
var tableFunctions = []string{"range", "generate_series", "unnest", "json_each", "json_tree", "repeat", "repeat_row", "pg_timezone_names"}

type node = map[string]any

// inspector walks DuckDB's tree without assuming its shape, so that no table or
// function hides in a field that the typed tree lacks.
type inspector struct {
	text   *Text
	parsed *Parsed
	// constants holds, per token, the literals of the tree that came from it.
	constants map[int][]node
	pinned    map[int]bool
	tables    []node
	columns   []span
}

// place is what the walk knows of a node's surroundings.
type place struct {
	ctes []string
	// filtering is set under WHERE and the like, and shaping under a select
	// list or a type, where a literal may decide a result's name or type.
	filtering, shaping bool
	depth              int
}

type span struct {
	token int
	parts []string
}

func (in *inspector) walk(value any, at place) error {
	if at.depth++; at.depth > 10*MaxNesting {
		return fault.Errorf(fault.LimitExceeded, "the statement nests too deeply")
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if err := in.walk(item, at); err != nil {
				return err
			}
		}
	case node:
		return in.object(value, at)
	}
	return nil
}

func (in *inspector) object(n node, at place) error {
	if err := in.visit(n, at); err != nil {
		return err
	}
	with, _ := n["cte_map"].(node)
	entries, _ := with["map"].([]any)
	for _, entry := range entries {
		if err := in.walk(entry, at); err != nil {
			return err
		}
		at.ctes = append(slices.Clip(at.ctes), FoldName(text(entry.(node), "key")))
	}
	for key, child := range n {
		inner := at
		switch key {
		case "cte_map":
			continue
		case "where_clause", "having", "qualify", "condition", "limit", "offset":
			inner.filtering = true
		case "select_list", "type_expr", "at_clause", "function", "values", "orders", "group_expressions":
			inner.shaping = true
		case "right":
			if text(n, "type") == "RECURSIVE_CTE_NODE" {
				inner.ctes = append(slices.Clip(at.ctes), FoldName(text(n, "cte_name")))
			}
		}
		if err := in.walk(child, inner); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspector) visit(n node, at place) error {
	if n["sample"] != nil {
		in.parsed.Sampled = true
	}
	switch kind := text(n, "type"); kind {
	case "BASE_TABLE":
		return in.table(n, at)
	case "TABLE_FUNCTION":
		function, _ := n["function"].(node)
		if name := FoldName(text(function, "function_name")); !slices.Contains(tableFunctions, name) {
			return fault.Errorf(fault.Forbidden, "the table function %s is not allowed: SQL reads Iceberg tables and no files", name)
		}
	case "SELECT_NODE":
		return checkAliases(n)
	case "SHOW_REF":
		if n["query"] == nil {
			return fault.Errorf(fault.Unsupported, "this SHOW statement is not supported; query information_schema instead")
		}
	case "VALUE_PARAMETER":
		return fault.Errorf(fault.InvalidQuery, "the parameter $%s has no value", text(n, "identifier"))
	case "VALUE_CONSTANT":
		in.constant(n, at)
	case "OPERATOR_CAST":
		// The string of DATE '...' has no position of its own, but ends the cast.
		if child, _ := n["child"].(node); text(child, "type") == "VALUE_CONSTANT" && in.tokenAt(child) < 0 {
			if last := in.lastToken(n); last >= 0 && in.text.Tokens[last].Kind == String {
				token := in.text.Tokens[last]
				child["query_location"] = json.Number(strconv.Itoa(token.Start))
				child["query_location_length"] = json.Number(strconv.Itoa(len(token.Raw)))
			}
		}
	case "COLUMN_REF":
		parts := texts(n["column_names"])
		if len(parts) == 1 && clockKeywords[FoldName(parts[0])] {
			in.parsed.ClockKeyword = FoldName(parts[0])
		} else if len(parts) > 2 {
			in.columns = append(in.columns, span{in.tokenAt(n), parts})
		}
	default:
		if name := text(n, "function_name"); name != "" {
			in.parsed.Functions = append(in.parsed.Functions, FoldName(name))
		} else if strings.HasSuffix(kind, "_QUERY_NODE") {
			return fault.Errorf(fault.Unsupported, "a query cannot hold a statement that changes data")
		}
	}
	return nil
}

// clockKeywords parse as columns, and read the clock or the session if no column has the name.
var clockKeywords = map[string]bool{
	"current_timestamp": true, "current_date": true, "current_time": true, "localtime": true, "localtimestamp": true,
	"current_catalog": true, "current_schema": true,
}

// constant ties a literal to its token when the tree holds just that token's value.
func (in *inspector) constant(n node, at place) {
	first, last := in.tokenAt(n), in.lastToken(n)
	if first < 0 || last < 0 {
		return
	}
	literal, _ := n["literal"].(node)
	token, negated := in.text.Tokens[last], first == last-1 && in.text.Tokens[first].Is("-")
	want := token.Value()
	if negated {
		want = "-" + want
	}
	if !at.filtering || at.shaping || first != last && !negated || text(literal, "text") != want {
		in.pinned[last] = true
		return
	}
	literal["iceblink_negated"] = negated
	in.constants[last] = append(in.constants[last], literal)
}

func (in *inspector) table(n node, at place) error {
	name, _ := n["qualified_name"].(node)
	path := texts(name["path"])
	if len(path) == 1 && slices.Contains(at.ctes, FoldName(path[0])) {
		in.parsed.CTEUses[FoldName(path[0])]++
		return nil
	}
	first := in.tokenAt(n)
	if first >= 0 && first+1 < len(in.text.Tokens) && in.text.Tokens[first+1].Is(":") {
		first += 2
	}
	if !in.spells(first, path) {
		return fault.Errorf(fault.Unsupported, "cannot read the table name %q here; write FROM namespace.table", strings.Join(path, "."))
	}
	use := TableUse{Path: path, Aliased: text(n, "alias") != "", Name: Range{first, first + 2*len(path) - 1}}
	if clause, ok := n["at_clause"].(node); ok {
		for i := use.Name.To; i+1 < len(in.text.Tokens) && use.At.To == 0; i++ {
			if in.text.Tokens[i].Is("at") && in.text.Tokens[i+1].Is("(") {
				use.At = Range{i, in.text.Closing(i+1) + 1}
			}
		}
		use.AtUnit = strings.ToUpper(text(clause, "unit"))
	}
	in.tables = append(in.tables, n)
	in.parsed.Tables = append(in.parsed.Tables, use)
	return nil
}

// spells reports whether the tokens from first are the dotted name.
func (in *inspector) spells(first int, path []string) bool {
	if first < 0 || len(path) == 0 || first+2*len(path)-1 > len(in.text.Tokens) {
		return false
	}
	for i, part := range path {
		if FoldName(in.text.Tokens[first+2*i].Value()) != FoldName(part) || i > 0 && !in.text.Tokens[first+2*i-1].Is(".") {
			return false
		}
	}
	return true
}

// finish numbers the tables in the order of the text and frees the literals.
func (in *inspector) finish() {
	p := in.parsed
	found := p.Tables
	byPosition := func(a, b TableUse) int { return cmp.Compare(a.Name.From, b.Name.From) }
	p.Tables = slices.CompactFunc(slices.SortedFunc(slices.Values(found), byPosition),
		func(a, b TableUse) bool { return a.Name == b.Name })
	for i, n := range in.tables {
		index, _ := slices.BinarySearchFunc(p.Tables, found[i], byPosition)
		n["iceblink_table"] = index + 1
	}
	in.nameTables()
	for token, literals := range in.constants {
		if kind := in.text.Tokens[token].Kind; !in.pinned[token] && (kind == String || kind == Number) {
			p.free[token] = true
			for _, literal := range literals {
				literal["iceblink_token"] = token + 1
			}
		}
	}
	slices.Sort(p.Functions)
	p.Functions = slices.Compact(p.Functions)
}

// nameTables gives each table the one-part alias that it needs once a subquery
// stands in its place, and finds the ns.table.column references to shorten.
func (in *inspector) nameTables() {
	tables := in.parsed.Tables
	for i := range tables {
		tables[i].Alias = tables[i].Path[len(tables[i].Path)-1]
	}
	for _, column := range in.columns {
		if !in.spells(column.token, column.parts) {
			continue
		}
		for length := len(column.parts) - 1; length > 1; length-- {
			qualifier := column.parts[:length]
			i := slices.IndexFunc(tables, func(t TableUse) bool { return !t.Aliased && Qualifies(qualifier, t.Path) })
			if i < 0 {
				continue
			}
			for j := range tables {
				if FoldName(tables[j].Alias) == FoldName(tables[i].Alias) && !Qualifies(tables[j].Path, tables[i].Path) {
					tables[j].Alias = strings.Join(tables[j].Path, ".")
				}
			}
			in.parsed.Qualifiers = append(in.parsed.Qualifiers, Qualifier{Range{column.token, column.token + 2*length - 1}, i})
			break
		}
	}
}

// Qualifies reports whether two dotted names agree as far back as both go.
func Qualifies(a, b []string) bool {
	n := min(len(a), len(b))
	return n > 0 && slices.EqualFunc(a[len(a)-n:], b[len(b)-n:], SameName)
}

func (in *inspector) tokenAt(n node) int {
	return in.search(number(n, "query_location"), func(t Token) int { return t.Start })
}

func (in *inspector) lastToken(n node) int {
	start := number(n, "query_location")
	if start < 0 {
		return -1
	}
	return in.search(start+number(n, "query_location_length"), func(t Token) int { return t.End })
}

func (in *inspector) search(offset int, edge func(Token) int) int {
	i, found := slices.BinarySearchFunc(in.text.Tokens, offset, func(t Token, offset int) int { return cmp.Compare(edge(t), offset) })
	if !found {
		return -1
	}
	return i
}

func text(n node, key string) string {
	s, _ := n[key].(string)
	return s
}

func texts(value any) []string {
	items, _ := value.([]any)
	out := make([]string, len(items))
	for i, item := range items {
		out[i], _ = item.(string)
	}
	return out
}

func number(n node, key string) int {
	digits, _ := n[key].(json.Number)
	value, err := strconv.Atoi(string(digits))
	if err != nil {
		return -1
	}
	return value
}

// prune drops the fields that are empty or redundant, leaving only those that
// the typed tree must know.
func prune(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			prune(item)
		}
	case node:
		for key, child := range value {
			list, isList := child.([]any)
			if child == nil || child == "" || child == false || isList && len(list) == 0 || redundant[key] {
				delete(value, key)
			} else {
				prune(child)
			}
		}
	}
}
