package advisor

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/reflections"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func (st *study) quote(name string) string { return st.Engine.Identifier(name) }

// slug makes a name that needs no quotes out of words.
func slug(words ...string) string {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(strings.Join(words, "_")), "_"), "_")
	name = strings.TrimRight(name[:min(len(name), 60)], "_")
	if name == "" || name[0] <= '9' {
		return "c" + name
	}
	return name
}

// names hands out names that differ in more than letter case.
type names map[string]bool

func (taken names) claim(wanted string) string {
	name := wanted
	for n := 2; taken[syntax.FoldName(name)]; n++ {
		name = wanted + "_" + strconv.Itoa(n)
	}
	taken[syntax.FoldName(name)] = true
	return name
}

// writer writes an outline as a person would.
type writer struct {
	*study
	outline
	aliases  map[*plan.Scan]string
	prefixes map[*plan.Column]string
	// outputs names the keys and measures. It may come with some.
	outputs map[*term]string
}

func (st *study) writer(o outline, outputs map[*term]string) *writer {
	w := &writer{study: st, outline: o, aliases: map[*plan.Scan]string{}, prefixes: map[*plan.Column]string{}, outputs: map[*term]string{}}
	if scans := plan.Scans(o.block()); len(scans) > 1 {
		taken := names{}
		for _, scan := range scans {
			w.aliases[scan] = taken.claim(slug(st.tableOf(scan).Name().Table)[:1])
			for _, column := range scan.Cols {
				w.prefixes[column] = w.aliases[scan] + "."
			}
		}
	}
	taken := names{}
	for t, name := range outputs {
		w.outputs[t], taken[syntax.FoldName(name)] = name, true
	}
	// Plain columns keep their names, so they choose first.
	for _, columns := range []bool{true, false} {
		for _, t := range w.selected() {
			if _, isColumn := t.expr.(*plan.Column); isColumn == columns && w.outputs[t] == "" {
				w.outputs[t] = taken.claim(nameFor(t))
			}
		}
	}
	return w
}

// selected lists the times first, then the other keys, then the measures.
func (w *writer) selected() terms {
	all := slices.Concat(
		slices.DeleteFunc(slices.Clone(w.keys), func(t *term) bool { return t.time == nil }),
		slices.DeleteFunc(slices.Clone(w.keys), func(t *term) bool { return t.time != nil }))
	if count := w.term(plan.RowCount.Build()); w.grouped && !slices.Contains(w.measures, count) {
		all = append(all, count)
	}
	return append(all, w.measures...)
}

func nameFor(t *term) string {
	var columns []string
	for _, column := range plan.Find[*plan.Column](t.expr) {
		if !slices.Contains(columns, column.Name) && len(columns) < 2 {
			columns = append(columns, column.Name)
		}
	}
	switch e := t.expr.(type) {
	case *plan.Column:
		return e.Name
	case *plan.Aggregate:
		if e.Func == "count_star" {
			return slug(append([]string{"row_count"}, columns...)...)
		} else if e.Distinct {
			return slug(append([]string{e.Func, "distinct"}, columns...)...)
		}
		return slug(append([]string{e.Func}, columns...)...)
	case *plan.Call:
		if t.time != nil && !plan.Equal(t.time.Base, e) {
			return slug(append(columns, strings.TrimSuffix(t.time.Grain.String(), "0s"))...)
		}
		if path, ok := plan.AsText(e.Args[len(e.Args)-1]); ok && isExtraction(e) && e.Op != "regexp_extract" {
			return slug(path)
		}
		if plan.IsIdentifier(e.Op) {
			return slug(append(columns, e.Op)...)
		} else if isCondition(e) {
			return slug(strings.Join(columns, " vs "))
		}
	}
	return slug(columns...)
}

// text returns an expression with no more casts and parentheses than it needs.
func (w *writer) text(e plan.Expr) string {
	if inner, negated := existence(e); inner != nil {
		test := "EXISTS (SELECT 1 FROM " + w.tableName(inner.From.Inputs[0].(*plan.Scan)) + " WHERE " + w.conditions(inner.Where) + ")"
		if negated {
			return "NOT " + test
		}
		return test
	}
	sql := plan.ExprSQL(plan.Replacer(func(e plan.Expr) plan.Expr {
		switch e := e.(type) {
		case *plan.Column:
			return &plan.Column{Name: w.prefixes[e] + w.quote(e.Name)}
		case *plan.Const:
			if e.Type == plan.Varchar {
				return plan.Text(e.Text)
			} else if e.Type.IsExact() {
				return plan.Number(e.String())
			}
		}
		return nil
	}).Apply(e))
	lexed, err := syntax.Lex(sql)
	if err != nil {
		return sql
	}
	out, tokens := []byte(sql), lexed.Tokens
	for i, token := range slices.Backward(tokens) {
		if !token.Is("(") {
			continue
		}
		end := lexed.Closing(i)
		if i == 0 && end == len(tokens)-1 || i > 0 && tokens[i-1].Is("(") && tokens[end+1].Is(")") {
			out[token.Start], out[tokens[end].Start] = 0, 0
		}
	}
	return strings.ReplaceAll(string(out), "\x00", "")
}

func (w *writer) conditions(conditions []plan.Expr) string {
	texts := make([]string, len(conditions))
	for i, condition := range conditions {
		if texts[i] = w.text(condition); len(conditions) > 1 {
			if _, isOr := plan.AsCall(condition, plan.OpOr); isOr {
				texts[i] = "(" + texts[i] + ")"
			}
		}
	}
	return strings.Join(texts, " AND ")
}

func (w *writer) tableName(scan *plan.Scan) string {
	parts := w.tableOf(scan).Name().Parts()
	// The first level of a namespace could be taken for a catalog.
	if parts[0] == w.Lake.Catalogs()[0] && len(parts) == 3 {
		parts = parts[1:]
	}
	return strings.TrimSpace(plan.JoinEach(parts, ".", w.quote) + " " + w.aliases[scan])
}

func (w *writer) query() string {
	var items []string
	for _, t := range w.selected() {
		item := w.text(t.expr)
		if column, ok := t.expr.(*plan.Column); !ok || column.Name != w.outputs[t] {
			item += " AS " + w.quote(w.outputs[t])
		}
		items = append(items, item)
	}
	sql := "SELECT " + wrapped(items) + "\nFROM " + w.tableName(w.join.fact())
	for i := 1; i < len(w.join.scans); i++ {
		verb := "\nJOIN "
		if i >= w.join.inner {
			verb = "\nLEFT JOIN "
		}
		sql += verb + w.tableName(w.join.scans[i]) + " ON " + w.conditions(w.join.on[i])
	}
	if len(w.filters) > 0 {
		sql += "\nWHERE " + w.conditions(w.filters.exprs())
	}
	if w.grouped && len(w.keys) > 0 {
		sql += "\nGROUP BY ALL"
	}
	return sql
}

const lineWidth = 90

func wrapped(items []string) string {
	var text strings.Builder
	width := 0
	for i, item := range items {
		switch {
		case i == 0:
		case width+len(item) > lineWidth:
			text.WriteString(",\n       ")
			width = 0
		default:
			text.WriteString(", ")
		}
		text.WriteString(item)
		width += len(item) + 2
	}
	return text.String()
}

// definition returns the outline with its sort order among the settings.
func (w *writer) definition(name string, settings map[string]string) reflections.Definition {
	d := reflections.Definition{Name: name, SQL: w.query(), Settings: map[string]string{}}
	if w.sort != nil {
		d.Settings["sort_by"] = w.quote(w.outputs[w.sort])
	}
	maps.Copy(d.Settings, settings)
	return d
}

// create returns a definition's statement, after its verb.
func (st *study) create(verb string, d reflections.Definition) string {
	return fmt.Sprintf("%s REFLECTION %s%s AS\n%s", verb, st.quote(d.Name), reflections.WithClause(d.Settings), d.SQL)
}

// How much of its keys a reflection's name tells.
const namedKeys, nameBytes = 5, 52

// describe returns a name for the outline, and what makes it fast.
func (w *writer) describe() (name string, kind Kind, how string) {
	table := w.tableOf(w.join.fact()).Name().Table
	var keys, words, joined []string
	for _, t := range w.selected()[:len(w.keys)] {
		word := w.outputs[t]
		if keys = append(keys, word); t.time != nil && !plan.Equal(t.time.Base, t.expr) {
			word = word[strings.LastIndexByte(word, '_')+1:]
		}
		words = append(words, word)
	}
	for n := 1; n < len(words); n++ {
		if n == namedKeys || len(slug(append([]string{table}, words[:n+1]...)...)) > nameBytes {
			words = append(words[:n], "etc")
			break
		}
	}
	for _, scan := range w.join.scans[1:] {
		joined = append(joined, w.tableOf(scan).Name().Table)
	}
	what := table
	if joined != nil {
		what += " joined with " + series(joined)
	}
	if len(w.filters) > 0 {
		what += " where " + w.conditions(w.filters.exprs())
	}
	switch {
	case w.grouped && keys == nil:
		return slug(table, "totals"), Aggregation, "Holds the totals of " + what
	case w.grouped:
		return slug(append([]string{table, "by"}, words...)...), Aggregation, "Sums up " + what + " by " + series(keys)
	case w.sort != nil:
		return slug(table, "sorted_by", w.outputs[w.sort]), SortOrder, "Sorts " + what + " by " + w.outputs[w.sort] + ", so that a lookup skips most rows"
	case joined != nil:
		return slug(table, "with", joined[0]), PreJoin, "Stores " + what
	case slices.ContainsFunc(w.keys.exprs(), isExtraction):
		return slug(table, "extracted"), JSONExtraction, "Stores the fields that queries extract from " + what + " as columns"
	}
	return slug(table, "subset"), Subset, "Stores only " + what
}

func series(words []string) string { return english.WordSeries(words, "and") }
