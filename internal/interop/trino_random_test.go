package interop

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/testenv"
)

var (
	seed  = flag.Uint64("trino-seed", 1, "the seed of the random comparison with Trino")
	draws = flag.Int("trino-draws", 240, "how many expressions it draws; filters and whole queries follow in proportion")
)

// awkward has each column's type, and the values that engines tend to disagree on.
var awkward = []struct{ names, kind, values string }{
	{"i j", "INTEGER", "0|1|-1|2|3|7|-7|100|127|-128|46341|16777217|2147483647|-2147483648"},
	{"big", "BIGINT", "0|1|-1|3|-10|4294967296|9007199254740993|9223372036854775807|-9223372036854775808"},
	{"d", "DECIMAL(9, 2)", "0|0.01|-0.05|0.10|0.5|-0.5|1|1.25|2.5|-2.5|7|9.99|9999999.99"},
	{"e", "DECIMAL(18, 4)", "0|0.0001|-0.0005|0.1|1|1.005|2.5|-3.4999|99999.9999|12345678901.2345"},
	{"wide", "DECIMAL(38, 10)", "0|0.0000000001|-0.5|0.1|1|2.4999999999|-7|12345.6789012345"},
	{"x y", "DOUBLE", "0|-0.0|0.1|0.5|-0.5|1|2.5|-2.5|7|1e15|1e20|1e300|-1e300|5e-324|nan|inf|-inf"},
	{"f", "FLOAT", "0|-0.0|0.1|1|-2.5|7|16777216|3e38|1e-45|nan|inf"},
	{"s u", "VARCHAR", "| |a|a |A|ab|aab|abab|Straße|İ|ı|ΑΣ|ǅ|K|é|e\u0301|😀|a😀b|～|\U0010FFFF|50%|a_b|%|_|a\\b|a\nb|it''s|12|-7|007"},
	{"ts", "TIMESTAMP", instants}, {"tz", "TIMESTAMPTZ", instants}, {"day", "DATE", instants},
	{"p", "BOOLEAN", "true|false"},
	{"doc", "VARCHAR", `{}|[1]|null|{"a": "x\u00e9\n\ud83d\ude00", "n": 12}|{"a": null, "a": 1}|{"n": 1, "n": 2}|{"A": 1, "o": {"a": true}}|` +
		`{"a": 0.25, "n": -7, "o": [{"a": 1}]}|{"a": -12.0, "o": {"a": 0.000001}}| {"a": "", "o": "a", "n": "12"} |{"\u0061": 123456789.123456}`},
}

const instants = "2024-02-29 23:59:59.999999|2024-03-01|2024-01-31 12:00:00.0005|2023-12-31 23:59:59.9995|2024-01-01|2024-03-10 07:00:00|2024-11-03 05:30:00|" +
	"2021-01-03 05:00:00|1970-01-01|1969-12-31 23:59:59.999999|1969-12-31 23:00:00|1900-02-28 00:00:00.000001|1582-10-10|0001-01-01|9999-12-31 23:59:59.999999"

// grammar has what each <symbol> may become. The alternatives after "||" recurse.
var grammar = map[string]string{
	"int": "i|j|big|i|j|0|1|-1|2|7|id||(<int> + <int>)|(<int> - <int>)|(<int> * <int>)|(<int> // <int>)|(<int> % <int>)|(- <int>)|abs(<int>)|" +
		"(<exact>)::<integer>|(<bool>)::INTEGER|length(<text>)|<part>(<time>)|(<date> - <date>)|coalesce(<int>, <int>)|nullif(<int>, <num>)",
	"exact": "d|e|wide|d|e|i|big|0.5|2.50|-0.05|0.1||<int>|(<exact> + <exact>)|(<exact> - <exact>)|(<exact> * <exact>)|(- <exact>)|<rounding>(<exact>)|" +
		"round(<exact>, <small>)|(<exact>)::<decimal>|coalesce(<exact>, <exact>)|if(<bool>, <exact>, <exact>)",
	"float": "x|y|f|x|f|0e0|0.1e0|2.5e0|'nan'::DOUBLE|'inf'::DOUBLE|'-0.0'::DOUBLE|0.1::FLOAT||(<float> + <num>)|(<num> - <float>)|(<float> * <num>)|(<num> / <num>)|" +
		"(- <float>)|<rounding>(<float>)|(<num>)::DOUBLE|coalesce(<float>, <num>)|nullif(<float>, <num>)|if(<bool>, <num>, <float>)",
	"num": "<int>|<exact>|<float>",
	"text": "s|u|s|u|<word>||concat_op(<text>, <text>)|lower(<text>)|upper(<text>)|substring(<text>, <small> + 1)|substring(<text>, <small> + 1, <small>)|" +
		"(<int>)::VARCHAR|(doc ->> <path>)|coalesce(<text>, <text>)|nullif(<text>, <text>)|CASE <num> WHEN <num> THEN <text> ELSE <text> END",
	"date": "day|day|DATE '2024-02-29'|DATE '1969-12-31'||(<time>)::DATE|(<date> + <small>)|(<date> - id)",
	"time": "ts|tz|day|ts|tz|<moment>||<date>|date_trunc(<unit>, <time>)|time_bucket(<width>, <time>)|(<time> + <interval>)|(<time> - <interval>)|" +
		"(<time>)::TIMESTAMP|(<time>)::TIMESTAMPTZ|coalesce(<time>, <time>)",
	"bool": "p|<test>|<test>|<test>||<test>|<test>|<test>|(NOT <bool>)|(<bool> AND <bool>)|(<bool> OR <bool>)|(<bool> <is> <bool>)|(<bool> IS NOT TRUE)",
	"test": "(<num> <is> <num>)|(<float> <is> <num>)|(<num> <is> <number>)|(<text> <is> <text>)|(<time> <is> <time>)|(<time> <is> <moment>)|(<part>(<time>) <is> 2024)|" +
		"(<num> <not> IN (<number>, <number>))|(<num> <not> IN (<num>, <num>))|(<text> <not> IN (<word>, <word>))|(<time> <not> IN (<moment>, <moment>))|" +
		"(<num> <not> BETWEEN <number> AND <number>)|(<time> <not> BETWEEN <moment> AND <moment>)|(<text> <not> LIKE <pattern>)|(<text> <not> ILIKE <pattern>)|" +
		"(<text> LIKE <text>)|starts_with(<text>, <text>)|ends_with(<text>, <text>)|contains(<text>, <text>)|(<any> IS <not> NULL)",
	"any": "<int>|<exact>|<float>|<text>|<time>|<bool>",
	"key": "i|d|x|f|s|p|day|tz|<any>",
	// Floats of both signs would make a sum depend on the order of the rows.
	"addend": "i|big|d|e|wide|(d * e)|abs(<exact>)",
	"total": "count(*)|count(<any>)|count(DISTINCT <key>)|min(<key>)|max(<key>)|sum(<addend>)|avg(<addend>)|sum(DISTINCT <addend>)|sum(abs(<float>))|avg(abs(<float>))|" +
		"bool_and(<bool>)|bool_or(<bool>)|var_samp(d)|stddev_pop(i)|sum(<addend>) FILTER (<bool>)|max(<float>) FILTER (<bool>)",
	"state": "median(big)|median(d)|quantile_disc(<key>, 0.9)|arg_max(<key>, id)|arg_max(d / 3, id)|arg_min(<key>, id::VARCHAR)|var_pop(e)|count(DISTINCT <key>)",
	"window": "rank() OVER (ORDER BY <order>)|dense_rank() OVER (PARTITION BY <key> ORDER BY <order>)|row_number() OVER (ORDER BY <order>, id)|" +
		"lag(<key>, <small>) OVER (ORDER BY <order>, id)|lead(<num>, 1, <number>) OVER (ORDER BY id)|last_value(<key>) OVER (ORDER BY id <frame>)|" +
		"<total> OVER (PARTITION BY <key>)|<total> OVER (ORDER BY <order>)|<total> OVER (ORDER BY id <frame>)|<total> OVER (PARTITION BY p ORDER BY id <frame>)",
	"query": "SELECT <total>, <total>, <total>, <total> FROM <table> WHERE <bool>|SELECT min(id), <total>, <total>, <total> FROM <table> GROUP BY <key>|" +
		"SELECT p, s, <total> FROM <table> WHERE <bool> GROUP BY ROLLUP (p, s)|SELECT id, <window>, <window> FROM <table>|SELECT id, <window> FROM <table>|" +
		"SELECT id FROM <table> ORDER BY <order>, <order>, id|SELECT id FROM <table> ORDER BY <order>, id LIMIT 40 OFFSET <small>|" +
		"SELECT a, count(b) FROM (SELECT id a, <num> k FROM <table>) <join> JOIN (SELECT id b, <num> l FROM <table> WHERE <bool>) ON k <is> l GROUP BY a|" +
		"SELECT a, count(b) FROM (SELECT id a, <time> k FROM <table>) <join> JOIN (SELECT id b, <time> l FROM <table> WHERE <bool>) ON k = l GROUP BY a|" +
		"SELECT id, <exact> <not> IN (SELECT <exact> FROM <table> WHERE <bool>) FROM <table>|" +
		"SELECT id, (SELECT <total> FROM <table> WHERE i = o.j) FROM <table> o|" +
		"SELECT count(*) FROM (SELECT <num>, p FROM <table> <set> SELECT <num>, p FROM <table> WHERE <bool>)",

	"table": "$plain|$parted", "join": "|LEFT|FULL", "set": "UNION|EXCEPT|INTERSECT|EXCEPT ALL|INTERSECT ALL", "not": "|NOT",
	"order": "<key>|<key> DESC|<key> NULLS FIRST|<key> DESC NULLS FIRST", "is": "=|=|<>|<|<=|>|>=|IS DISTINCT FROM|IS NOT DISTINCT FROM",
	"frame":   "ROWS 1 PRECEDING|ROWS 4 PRECEDING|ROWS BETWEEN 2 FOLLOWING AND 9 FOLLOWING|ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
	"integer": "TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT", "decimal": "DECIMAL(4, 1)|DECIMAL(12, 0)|DECIMAL(18, 3)|DECIMAL(38, 6)",
	"rounding": "abs|floor|ceil|round", "small": "0|1|2|3", "number": "0|1|-1|7|0.1|2.5|-0.5|0.1e0|1e20|16777217|9007199254740992|NULL",
	"word": "''|'a'|'a '|'ab'|'é'|'～'|'😀'|'%'|'12'", "pattern": `''|'%'|'_'|'a%'|'%b'|'%ab'|'a_b'|'%a%b%'|'_%_'|'%\%'|'%_b'|'i'|'%k%'|'%ss%'|'😀%'`,
	"path": "'a'|'$.n'|'$.o.a'", "part": "year|year|quarter|month|day|hour|minute|isodow|dayofweek",
	"unit":     "'second'|'minute'|'hour'|'day'|'week'|'month'|'quarter'|'year'",
	"width":    "INTERVAL 7 SECOND|INTERVAL 15 MINUTE|INTERVAL 5 HOUR|INTERVAL 1 DAY|INTERVAL 2 WEEK",
	"interval": "INTERVAL 1 MONTH|INTERVAL 1 YEAR|INTERVAL 1 DAY|INTERVAL 90 MINUTE|INTERVAL '1 month -1 day'|INTERVAL 1 MILLISECOND",
	"moment": "DATE '2024-03-01'|DATE '1970-01-01'|TIMESTAMP '2024-01-01'|TIMESTAMP '2024-02-29 23:59:59.999999'|TIMESTAMP '2024-01-31 12:00:00'|" +
		"TIMESTAMPTZ '2024-03-01 01:00:00+01'|TIMESTAMPTZ '1969-12-31 23:00:00'|TIMESTAMP '1969-12-31 23:59:59.999999'",
}

var (
	symbol = regexp.MustCompile(`<[a-z]+>`)
	concat = strings.NewReplacer("concat_op(", `"||"(`)
)

// drawer makes up SQL on two tables with the same awkward rows.
type drawer struct {
	cluster
	*rand.Rand
}

func newDrawer(t *testing.T) drawer {
	d := drawer{newCluster(t, testenv.Unique("random")), rand.New(rand.NewPCG(*seed, 0))}
	columns := []string{"n::INTEGER AS id"}
	for _, column := range awkward {
		for name := range strings.FieldsSeq(column.names) {
			values := append(strings.Split("'"+strings.ReplaceAll(column.values, "|", "'|'")+"'", "|"), "NULL")
			drawn := make([]string, 120)
			for i, at := range d.Perm(len(drawn)) {
				drawn[at] = values[i%len(values)]
			}
			columns = append(columns, fmt.Sprintf("[%s][n + 1]::%s AS %s", strings.Join(drawn, ", "), column.kind, name))
		}
	}
	d.Run(d.named("CREATE TABLE $plain AS SELECT ")+strings.Join(columns, ", ")+" FROM range(120) r(n)",
		d.named("CREATE TABLE $parted PARTITIONED BY ("+d.pick("day(ts)|month(tz)|hour(tz)|year(day)|truncate(2, s)|d|tz|x")+") AS FROM $plain"))
	return d
}

func (d drawer) named(sql string) string {
	return strings.NewReplacer("$plain", d.namespace+".plain", "$parted", d.namespace+".parted").Replace(sql)
}

func (d drawer) pick(alternatives string) string {
	all := strings.Split(alternatives, "|")
	return all[d.IntN(len(all))]
}

func (d drawer) draw(text string, depth int) string {
	return d.named(concat.Replace(symbol.ReplaceAllStringFunc(text, func(name string) string {
		leaves, deeper, recurses := strings.Cut(grammar[strings.Trim(name, "<>")], "||")
		if recurses && depth > 0 && d.IntN(4) > 0 {
			return d.draw(d.pick(deeper), depth-1)
		}
		return d.draw(d.pick(leaves), depth)
	})))
}

// suits reports whether DuckDB answers a query, and Trino would be given it.
func (d drawer) suits(sql string) bool {
	_, err := d.Try(query.Request{SQL: "/*+ engine(duckdb) */" + sql})
	return err == nil && d.Run("EXPLAIN "+sql).Value("engine") == string(engine.Trino)
}

// compare runs parts together, since each statement takes Trino a while, and halves
// them if it hands the work back. It returns how many Trino answered.
func (d drawer) compare(parts []string, together func([]string) string) int {
	sql := together(parts)
	want := d.Run("/*+ engine(duckdb) */" + sql)
	got, err := d.Try(query.Request{SQL: sql})
	if last := d.last(); err != nil || last.Engine != string(engine.Trino) {
		if half := len(parts) / 2; half > 0 {
			return d.compare(parts[:half], together) + d.compare(parts[half:], together)
		}
		assert.NoError(d, err, sql)
		d.Log("handed back:", parts[0], last.Profile.EngineReason)
		return 0
	}
	require.Equal(d, want.Fields, got.Fields, sql)
	require.Len(d, got.Rows, len(want.Rows), sql)
	for i, part := range parts {
		for id, row := range want.Rows {
			if !assert.Equal(d, row[i], got.Rows[id][i], "%s in row %d", part, id) {
				break
			}
		}
	}
	return len(parts)
}

func (d drawer) compareAll(parts []string, batch int, together func([]string) string) {
	answered := 0
	for some := range slices.Chunk(parts, batch) {
		answered += d.compare(some, together)
	}
	d.Logf("Trino answered %d of %d", answered, len(parts))
	require.Greater(d, answered, len(parts)*3/4)
}

// Values must agree to the last bit, and in the sign of zero.
func TestTrinoAgreesOnRandomExpressions(t *testing.T) {
	d := newDrawer(t)
	together := func(parts []string) string {
		return "SELECT " + strings.Join(parts, ", ") + d.named(" FROM $plain ORDER BY id")
	}
	var parts []string
	for len(parts) < *draws {
		e := d.draw("<any>", 1+d.IntN(3))
		if !d.suits(together([]string{e})) {
			// It may overflow in some rows only.
			ids, err := d.Try(query.Request{SQL: "/*+ engine(duckdb) */ SELECT id FROM " + d.named("$plain") + " WHERE TRY(" + e + ") IS NOT NULL"})
			if err != nil || len(ids.Rows) == 0 {
				continue
			}
			if e = "if(id IN (" + strings.Join(ids.Column("id"), ",") + "), " + e + ", NULL)"; !d.suits(together([]string{e})) {
				continue
			}
		}
		parts = append(parts, e)
	}
	d.compareAll(parts, 16, together)
}

// Trino turns a filter into ranges, and skips files and row groups by them.
func TestTrinoAgreesOnRandomFilters(t *testing.T) {
	d := newDrawer(t)
	together := func(parts []string) string { return "SELECT " + strings.Join(parts, ", ") }
	var parts []string
	for len(parts) < *draws/3 {
		if e := d.draw("(SELECT sum(id * id + 1) FROM <table> WHERE <not> <bool>)", d.IntN(3)); d.suits(together([]string{e})) {
			parts = append(parts, e)
		}
	}
	d.compareAll(parts, 8, together)
}

func TestTrinoAgreesOnRandomQueries(t *testing.T) {
	d, answered := newDrawer(t), 0
	for i := 0; i < *draws/6; {
		sql := d.draw("<query>", d.IntN(2))
		if !d.suits(sql) {
			continue
		}
		i++
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if ran, reason := d.in(t).agree(sql, strings.HasPrefix(sql, "SELECT id FROM")); ran == engine.Trino {
				answered++
			} else {
				t.Log("handed back:", sql, reason)
			}
		})
	}
	require.Greater(t, answered, *draws/8)
}

// Trino writes the states, and DuckDB merges them with those of an append.
func TestTrinoAgreesOnRandomReflections(t *testing.T) {
	d, built := newDrawer(t), 0
	for i := 0; i < *draws/16; {
		totals := d.draw("<total>, <total>, <state>, <state>", d.IntN(2))
		rows := d.draw(" FROM $plain WHERE <bool>", 0)
		definition := d.draw("SELECT <key> AS k, p, ", d.IntN(2)) + totals + rows + " GROUP BY 1, 2"
		if _, err := d.Try(query.Request{SQL: "/*+ engine(duckdb) */" + definition}); err != nil {
			continue
		}
		i++
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			c := d.in(t)
			c.Run(d.named("DELETE FROM $plain WHERE id >= 90"))
			if answer := c.Run("CREATE OR REPLACE REFLECTION r AS " + definition); answer.Value("engine") == string(engine.Trino) {
				built++
			} else {
				t.Log("handed back:", definition, answer.Value("engine_reason"))
			}
			c.Run(d.named("INSERT INTO $plain FROM $parted WHERE id >= 90"), "ALTER REFLECTION r SET (engine = 'duckdb')", "REFRESH REFLECTION r")
			c.Served("r", "/*+ engine(duckdb) */ "+definition)
			c.Same("/*+ engine(duckdb) choose_reflections(r) */ SELECT " + totals + rows)
		})
	}
	require.Greater(t, built, *draws/48)
}
