package rewrite_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// join adds a table to the facts, which are always f.
type join struct {
	alias string
	table table
	how   string
	on    string
}

func (d dice) join(alias string) join {
	how := pick(d, "JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
	switch alias {
	case "i":
		return join{alias, items, how, pick(d, "f.a = i.k", "f.a = i.k", "f.a = i.k", "i.k = f.a", "f.a = i.k AND i.cost > 1", "f.a = i.k AND f.ok", "f.a IS NOT DISTINCT FROM i.k", "f.a < i.k")}
	case "n":
		list := pick(d, "[f.a, f.e, f.a][:f.q]", "[f.a, f.e, f.a][:f.q]", "[f.q, f.e]")
		return join{alias, table{name: list, columns: []term{{sql: "v", kind: integer}}}, "JOIN", pick(d, "true", "true", "n.v <> f.q")}
	case "r":
		return join{alias, regions, how, "i.grp = r.k"}
	case "u":
		return join{alias, units, how, pick(d, "f.e = u.k", "f.e = u.k", "u.k = f.e", "f.a = u.k", "f.e = u.k AND u.tier > 0")}
	}
	return join{"g", facts, how, pick(d, "f.q = g.id", "f.id = g.q", "f.id = g.id + 1")}
}

func (j join) item() string {
	if j.alias == "n" {
		return "unnest(" + j.table.name + ") AS n(v)"
	}
	return "lab." + j.table.name + " AS " + j.alias
}

// source is the facts and their joins.
type source []join

func (s source) has(alias string) bool {
	return alias == "f" || slices.ContainsFunc(s, func(j join) bool { return j.alias == alias })
}

func (d dice) wider(s source) source {
	alias := pick(d, "i", "i", "u", "u", "g")
	if s.has("i") && d.chance(50) {
		alias = "r"
	}
	if s.has(alias) {
		return s
	}
	return append(slices.Clip(s), d.join(alias))
}

func (s source) columns() []term {
	var all []term
	for _, j := range append(source{{alias: "f", table: facts}}, s...) {
		for _, column := range j.table.columns {
			all = append(all, column.in(j.alias+".@", column.kind))
		}
	}
	return all
}

var qualified = regexp.MustCompile(`\b([firugn])\.([a-z]+)\b`)

// lacks reports whether an expression names a table that the source does not have.
func (s source) lacks(sql string) bool {
	return slices.ContainsFunc(qualified.FindAllStringSubmatch(sql, -1), func(m []string) bool { return !s.has(m[1]) })
}

// from spells the joins. It may leave conditions for WHERE.
func (d dice) from(s source) (from string, where []string) {
	tables := []string{"lab.facts f"}
	from = tables[0]
	for _, j := range s {
		from += fmt.Sprintf(" %s %s ON %s", j.how, j.item(), j.on)
		tables, where = append(tables, j.item()), append(where, j.on)
	}
	if slices.ContainsFunc(s, func(j join) bool { return j.how != "JOIN" || j.alias == "n" }) || d.chance(60) {
		return from, nil
	}
	return strings.Join(some(d, tables, len(tables)), ", "), where
}

// flat is the source as one relation, in which f.a is f_a.
func (d dice) flat(s source) string {
	list := "f.id AS f_id"
	for _, column := range s.columns() {
		list += ", " + column.sql + " AS " + strings.ReplaceAll(column.sql, ".", "_")
	}
	from, where := d.from(s)
	return "SELECT " + list + " FROM " + from + clause(" WHERE ", where, " AND ")
}

func clause(keyword string, parts []string, separator string) string {
	if len(parts) == 0 {
		return ""
	}
	return keyword + strings.Join(parts, separator)
}

// design is a reflection in parts, from which queries are made that it may or may not serve.
type design struct {
	source source
	// viewed says that the view lab.joined holds the source.
	viewed   bool
	filters  []string
	filtered []term
	keys     []term
	// measures is nil for a raw reflection.
	measures []measure
	window   string
	qualify  string
	top      int
}

func (d dice) design(unnested bool) *design {
	r := &design{viewed: d.chance(15)}
	if unnested {
		r.source = source{d.join("n")}
	}
	for range pick(d, 0, 0, 0, 1, 1, 1, 2, 3) {
		r.source = d.wider(r.source)
	}
	columns := r.source.columns()
	r.filtered = some(d, columns, pick(d, 0, 0, 0, 1, 1, 2))
	for _, column := range r.filtered {
		if d.chance(15) && !column.kind.isTime() {
			column = d.derived(column)
		}
		if filter := d.predicate(column); !strings.Contains(filter, "now()") {
			r.filters = append(r.filters, filter)
		}
	}
	raw := d.chance(25)
	r.keys = some(d, columns, 1+d.IntN(4))
	if raw {
		r.keys = some(d, columns, 5+d.IntN(8))
	}
	if d.chance(50) {
		r.keys = append(r.keys, pick(d, columns[8:11]...))
	}
	if d.chance(40) {
		r.keys = append(r.keys, columns[:2]...)
	}
	for i, key := range r.keys {
		if key.kind.isTime() && (!raw || d.chance(20)) && d.chance(85) {
			r.keys[i] = d.bucket(key, pick(d, 0, 1, 1, 2, 2, 3))
		} else if d.chance(12) {
			r.keys[i] = d.derived(key)
		}
	}
	switch {
	case !raw:
		r.measures = []measure{{"count(*)", columns[0], true}}
		for range 1 + d.IntN(5) {
			r.measures = append(r.measures, d.storedMeasure(columns))
		}
	case d.chance(25):
		r.window = d.ranking(r.keys)
		r.qualify = pick(d, "", r.window+" <= 2")
	case d.chance(15):
		r.top = 5 + d.IntN(20)
	}
	return r
}

func (d dice) storedMeasure(columns []term) measure {
	of := pick(d, columns...)
	if d.chance(50) {
		of = pick(d, columns[2:5]...)
	}
	switch {
	case d.chance(15):
		of = d.derived(of)
	case d.chance(10):
		of = pick(d, of.in("(f.q * f.p)", decimal), of.in("(f.p * (1 - f.q))", decimal), of.in("CASE WHEN f.ok THEN @ END", of.kind))
	}
	m := d.measure(of)
	if d.chance(12) {
		m = restricted(m, "f.q > 0")
	}
	return m
}

func restricted(m measure, condition string) measure {
	if !strings.Contains(m.sql, "FILTER") {
		m.sql += " FILTER (WHERE " + condition + ")"
	}
	return m
}

// ranking gives equal rows equal values, so that no tie is broken by chance.
func (d dice) ranking(keys []term) string {
	function := pick(d, "rank()", "dense_rank()", "count(*)", "count("+pick(d, keys...).sql+")")
	return fmt.Sprintf("%s OVER (PARTITION BY %s ORDER BY %s%s)", function, keys[0].sql, pick(d, keys...).sql, pick(d, "", " DESC", " NULLS FIRST"))
}

func sqlOf(terms []term) []string {
	list := make([]string, len(terms))
	for i, t := range terms {
		list[i] = t.sql
	}
	return list
}

// block is a SELECT whose columns are named c0, c1 and so on.
type block struct {
	source  source
	list    []string
	where   []string
	tail    string
	prefix  string
	inexact bool
}

func (d dice) spell(r *design, b block) string {
	list := make([]string, len(b.list))
	for i, item := range b.list {
		list[i] = fmt.Sprintf("%s AS c%d", item, i)
	}
	head := "SELECT " + b.prefix + strings.Join(list, ", ")
	from, where := d.from(b.source)
	viewed := r.viewed && slices.EqualFunc(b.source, r.source, func(a, b join) bool { return a.how == b.how && a.on == b.on }) && d.chance(60)
	if !viewed && d.chance(85) {
		return head + " FROM " + from + clause(" WHERE ", some(d, slices.Concat(where, b.where), 99), " AND ") + b.tail
	}
	head, tail := qualified.ReplaceAllString(head, "${1}_$2"), qualified.ReplaceAllString(clause(" WHERE ", b.where, " AND ")+b.tail, "${1}_$2")
	switch {
	case viewed:
		return head + " FROM " + pick(d, "lab.joined", "LAB.Joined v") + tail
	case d.chance(25):
		return head + " FROM (" + d.flat(b.source) + " UNION ALL " + d.flat(b.source) + ")" + tail
	case d.chance(50):
		return "WITH base AS (" + d.flat(b.source) + ") " + head + " FROM base" + tail
	}
	return head + " FROM (" + d.flat(b.source) + ")" + tail
}

func (d dice) definition(r *design) string {
	b := block{source: r.source, list: sqlOf(r.keys), where: r.filters}
	for _, m := range r.measures {
		b.list, b.tail = append(b.list, m.sql), " GROUP BY "+ordinals(len(r.keys))
	}
	if r.window != "" {
		b.list = append(b.list, r.window)
	}
	if r.qualify != "" {
		b.tail = " QUALIFY " + r.qualify
	} else if r.top > 0 {
		b.tail = fmt.Sprint(" ORDER BY ALL LIMIT ", r.top)
	}
	return inline(d.spell(r, b))
}

func ordinals(n int) string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprint(i + 1)
	}
	return strings.Join(list, ", ")
}

var inline = strings.NewReplacer("‹", "", "›", "").Replace

// nearby returns the design's joins, or ones that differ a little.
func (d dice) nearby(s source) source {
	s = slices.Clone(s)
	switch n := d.IntN(100); {
	case n < 15:
		return d.wider(s)
	case len(s) == 0:
	case n < 22 || n < 40 && s[len(s)-1].alias == "u":
		return s[:len(s)-1]
	case n < 32:
		s[d.IntN(len(s))].how = "JOIN"
	case n < 38:
		i := d.IntN(len(s))
		s[i] = d.join(s[i].alias)
	}
	return s
}

// asker makes the parts of one block of a query.
type asker struct {
	dice
	*design
	from source
}

// key is mostly something that the reflection stores, or a function of it.
func (a asker) key() term {
	key := pick(a.dice, a.keys...)
	if columns := a.from.columns(); a.from.lacks(key.sql) || a.chance(2) {
		return pick(a.dice, columns...)
	} else if extra := columns[min(len(a.source.columns()), len(columns)):]; len(extra) > 0 && a.chance(40) {
		return pick(a.dice, extra...)
	}
	if key.base != nil && a.chance(60) || a.chance(20) {
		return a.derived(key)
	}
	return key
}

// base is a key, or the time that it is a bucket of.
func (a asker) base() term {
	key := a.key()
	if key.base != nil && a.chance(60) {
		return *key.base
	}
	return key
}

func (a asker) condition() string {
	key := a.key()
	switch n := a.IntN(100); {
	case key.base != nil && n < 60:
		return a.predicate(*key.base)
	case n < 4 && a.from.has("i"):
		return pick(a.dice, "i.k IS NULL", "i.k IS NOT NULL")
	case n < 70:
		return a.predicate(key)
	case n < 80:
		return "(" + a.predicate(key) + " OR " + a.predicate(a.key()) + ")"
	case key.kind == integer && n < 95:
		return key.in(pick(a.dice, "@ IN (SELECT k FROM lab.items)", "@ NOT IN (SELECT k FROM lab.units)", "EXISTS (SELECT 1 FROM lab.regions o WHERE o.k = @)",
			"1 < (SELECT count(*) FROM lab.facts o WHERE o.a = @)", "@ >= ALL (SELECT tier FROM lab.units)"), boolean).sql
	}
	return a.predicate(key)
}

func (a asker) where() []string {
	where := slices.Clone(a.filters)
	if len(where) > 0 && a.chance(15) {
		column := pick(a.dice, a.filtered...)
		where[a.IntN(len(where))] = pick(a.dice, a.predicate(column), column.sql+" = "+a.constant(column.kind))
	}
	for range pick(a.dice, 0, 0, 1, 1, 2) {
		where = append(where, a.condition())
	}
	return slices.DeleteFunc(where, a.from.lacks)
}

func (a asker) aggregate() measure {
	if a.measures == nil || a.chance(12) {
		return a.measure(a.key())
	}
	m := pick(a.dice, a.measures...)
	switch n := a.IntN(100); {
	case n < 8:
		m = a.measure(m.of)
	case n < 20:
		m = restricted(m, inline(a.predicate(a.base())))
	case n < 30 && strings.HasPrefix(m.sql, "sum(") && m.of.kind.isNumber():
		m.sql = m.of.in(pick(a.dice, "avg(@)", "count(@)", "sum(@ * 2)", "sum(@ * f.a)", "sum(@ + 1)", "sum(coalesce(@, 0))", "sum(-@)",
			"avg(1.5 - @)", "sum(@::DECIMAL(18,3))", "sum(coalesce(@, f.e))", "count(coalesce(@, f.a))", "sum(f.e + @)",
			"sum(CASE WHEN "+a.predicate(a.key())+" THEN @ "+pick(a.dice, "", "ELSE 0", "ELSE 1.5")+" END)"), other).sql
	case n < 34:
		m = measure{pick(a.dice, "sum(CASE WHEN "+a.predicate(a.key())+" THEN 1 ELSE 0 END)", "count(1)", "sum(1)", "count(CASE WHEN f.q > 0 THEN 1 END)"), m.of, true}
	}
	if a.from.lacks(m.sql) {
		return measure{"count(*)", m.of, true}
	}
	return m
}

func (a asker) block() block {
	b := block{source: a.from, where: a.where()}
	for range pick(a.dice, 0, 1, 1, 1, 2, 2, 3) {
		if key := a.key().sql; !slices.Contains(b.list, key) {
			b.list = append(b.list, key)
		}
	}
	if a.chance(12) && !a.from.lacks(strings.Join(sqlOf(a.keys), " ")) {
		b.list = slices.Compact(slices.Sorted(slices.Values(sqlOf(a.keys))))
	}
	// A key stays a literal: a parameter would make GROUP BY differ from the select list.
	for i := range b.list {
		b.list[i] = inline(b.list[i])
	}
	switch {
	case a.top > 0 && !a.from.lacks(strings.Join(sqlOf(a.keys), " ")) && a.chance(80):
		b.list, b.tail = sqlOf(a.keys), fmt.Sprintf(" ORDER BY ALL LIMIT %d OFFSET %d", a.IntN(a.top)+1, a.IntN(3))
		if a.chance(80) {
			b.where = slices.DeleteFunc(slices.Clone(a.filters), a.from.lacks)
		}
	case a.window != "" && !a.from.lacks(a.window) && a.chance(80):
		b.list = append(b.list, a.window)
		b.tail = pick(a.dice, "", " QUALIFY "+a.window+" = 1", " QUALIFY "+a.window+" <= 2", " QUALIFY "+a.window+" < 3")
	case len(b.list) > 0 && (a.measures == nil && a.chance(40) || a.chance(2)):
	case len(b.list) > 0 && a.chance(8):
		b.prefix = "DISTINCT "
	default:
		a.group(&b)
	}
	return b
}

func (a asker) group(b *block) {
	keys := slices.Clone(b.list)
	list := strings.Join(keys, ", ")
	switch {
	case len(keys) == 0:
	case a.chance(15):
		b.tail = " GROUP BY " + pick(a.dice, "ROLLUP ("+list+")", "CUBE ("+list+")", "GROUPING SETS (("+list+"), ("+keys[0]+"), ())")
		b.list = append(b.list, "grouping("+keys[0]+")")
	default:
		b.tail = " GROUP BY " + pick(a.dice, list, ordinals(len(keys)), list+", "+keys[0])
	}
	for range 1 + a.IntN(3) {
		m := a.aggregate()
		b.list, b.inexact = append(b.list, inline(m.sql)), b.inexact || !m.exact
	}
	if m := a.aggregate(); m.exact && a.chance(15) {
		b.tail += " HAVING " + pick(a.dice, "count(*) > ‹2›", inline(m.sql)+" IS NOT NULL", "count(*) < 20 OR count(*) = 90")
	}
	if a.chance(10) {
		b.list = append(b.list, pick(a.dice, "sum(count(*)) OVER ()", "rank() OVER (ORDER BY count(*) DESC)", "count(*) * 2 + 1", "count(*) / sum(count(*)) OVER ()"))
	}
}

// query returns a statement, and whether the order of its rows is determined.
func (d dice) query(r *design) (sql string, ordered bool) {
	ask := func() (string, block) {
		b := asker{d, r, d.nearby(r.source)}.block()
		return d.spell(r, b), b
	}
	sql, b := ask()
	if b.inexact || strings.Contains(b.tail, "ORDER BY ALL") {
		return sql, false
	}
	switch n := d.IntN(100); {
	case n < 12:
		return sql + pick(d, " ORDER BY ALL", " ORDER BY ALL DESC LIMIT 4", " ORDER BY ALL NULLS FIRST LIMIT 3 OFFSET 1"), true
	case n < 15:
		return "WITH t AS (" + sql + ") SELECT x.c0, count(*) FROM t x LEFT JOIN t y ON x.c0 = y.c0 GROUP BY ALL", false
	case n < 19:
		return "SELECT " + pick(d, "count(*)", "count(*), min(c0)", "count(DISTINCT c0)", "DISTINCT c0", "c0, rank() OVER (ORDER BY c0)") + " FROM (" + sql + ")" + pick(d, "", " WHERE c0 IS NOT NULL"), false
	case n < 20:
		return "SELECT i, count(c0) FROM range(3) t(i) LEFT JOIN (" + sql + ") ON (c0 IS NULL)::INTEGER = i GROUP BY 1", false
	case n < 22 && r.window != "" && slices.Contains(b.list, r.window):
		return fmt.Sprintf("SELECT c0, count(*) FROM (%s) WHERE c%d <= 2 GROUP BY 1", sql, len(b.list)-1), false
	case n < 22:
		return "SELECT k, EXISTS (FROM (" + sql + ") WHERE c0 IS NULL) FROM lab.regions", false
	case n < 27:
		second := asker{d, r, b.source}
		b.where = second.where()
		return "(" + sql + ") " + pick(d, "UNION ALL", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL") + " (" + d.spell(r, b) + ")", false
	case n < 29:
		return fmt.Sprintf("SELECT count(*) FROM (%s LIMIT %d)", sql, 1+d.IntN(30)), false
	case n < 32:
		second, _ := ask()
		return "SELECT (SELECT count(c0) FROM (" + sql + ")), (SELECT count(*) FROM (" + second + "))", false
	}
	return sql, false
}
