package rewrite_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// dice draws the parts of random statements.
type dice struct{ *rand.Rand }

func pick[T any](d dice, items ...T) T { return items[d.IntN(len(items))] }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

// some returns up to n of the items, in a random order.
func some[T any](d dice, items []T, n int) []T {
	var chosen []T
	for _, i := range d.Perm(len(items))[:min(n, len(items))] {
		chosen = append(chosen, items[i])
	}
	return chosen
}

type kind int

const (
	integer kind = iota
	decimal
	// quarter is a double whose sums are exact in any order.
	quarter
	// wild is a double that may be NaN, infinite or either zero.
	wild
	text
	boolean
	timestamp
	instant
	date
	// other is compared only with NULL.
	other
)

func (k kind) isNumber() bool { return k <= quarter }

func (k kind) isTime() bool { return k == timestamp || k == instant || k == date }

// term is an expression. One that cuts a time into buckets has that time as its base.
type term struct {
	sql  string
	kind kind
	base *term
	rung int
}

func (t term) in(template string, k kind) term {
	return term{sql: strings.ReplaceAll(template, "@", t.sql), kind: k}
}

type table struct {
	name    string
	rows    int
	columns []term
}

var (
	facts = table{"facts", 90, []term{
		{sql: "a", kind: integer}, {sql: "e", kind: integer}, {sql: "q", kind: integer}, {sql: "p", kind: decimal},
		{sql: "x", kind: quarter}, {sql: "w", kind: wild}, {sql: "s", kind: text}, {sql: "ok", kind: boolean},
		{sql: "ts", kind: timestamp}, {sql: "tz", kind: instant}, {sql: "due", kind: date},
	}}
	// Keys of items and regions repeat, dangle and are NULL. Those of units do not.
	items   = table{"items", 9, []term{{sql: "k", kind: integer}, {sql: "name", kind: text}, {sql: "grp", kind: integer}, {sql: "cost", kind: decimal}}}
	regions = table{"regions", 5, []term{{sql: "k", kind: integer}, {sql: "name", kind: text}}}
	units   = table{"units", 4, []term{{sql: "k", kind: integer}, {sql: "label", kind: text}, {sql: "tier", kind: integer}}}
)

var sqlTypes = map[kind]string{
	integer: "INTEGER", decimal: "DECIMAL(12,2)", quarter: "DOUBLE", wild: "DOUBLE", text: "VARCHAR", boolean: "BOOLEAN",
	timestamp: "TIMESTAMP", instant: "TIMESTAMPTZ", date: "DATE",
}

// moment is near a year's end, a leap day or a change of clocks, and often on the edge of a bucket.
func (d dice) moment() time.Time {
	day, _ := time.Parse(time.DateOnly, pick(d, "2023-12-30", "2024-02-28", "2024-03-09", "2024-03-30", "2024-10-26"))
	at := day.Add(time.Duration(d.Int64N(int64(72 * time.Hour)))).Truncate(pick(d, time.Microsecond, time.Second, 15*time.Minute, time.Hour, 24*time.Hour))
	if d.chance(8) {
		return at.Add(-time.Microsecond)
	}
	return at
}

func (d dice) value(k kind) string {
	switch k {
	case integer:
		return fmt.Sprint(d.IntN(8) - 2)
	case decimal:
		return pick(d, "-1.25", "0.00", "0.01", "1.00", "1.50", "2.00", "2.99", "1000.07")
	case quarter:
		return fmt.Sprint(float64(d.IntN(16)-4) / 4)
	case wild:
		return pick(d, "'NaN'", "'inf'", "'-inf'", "'-0.0'", "0", "1.5", "-2", "1.5")
	case text:
		return pick(d, "'a'", "'A'", "'ab'", "'b'", "''", "'é'", "'o''k'", "'10'")
	case boolean:
		return pick(d, "true", "false")
	case date:
		return d.moment().Format("'2006-01-02'")
	case timestamp, instant:
		return d.moment().Format("'2006-01-02 15:04:05.999999'")
	}
	return "NULL"
}

// rows returns a SELECT of n random rows, whose ids count from first.
func (d dice) rows(t table, first, n int) string {
	rows := make([]string, n)
	values := make([]string, len(t.columns))
	for i := range rows {
		for j, column := range t.columns {
			switch {
			case t.name == units.name && j == 0:
				values[j] = fmt.Sprint(i)
			case i > 0 && d.chance(25):
			case column.sql == "e":
				values[j] = fmt.Sprint(d.IntN(units.rows))
			case d.chance(15):
				values[j] = "NULL"
			default:
				values[j] = d.value(column.kind)
			}
		}
		rows[i] = fmt.Sprintf("(%d", first+i)
		for _, value := range values {
			if !strings.HasPrefix(value, "'") && value != "NULL" {
				value = "'" + value + "'"
			}
			rows[i] += ", " + value
		}
		rows[i] += ")"
	}
	list := "CAST(col0 AS BIGINT) AS id"
	for j, column := range t.columns {
		sqlType := sqlTypes[column.kind]
		if t.name == units.name && j == 0 {
			sqlType = "BIGINT"
		}
		list += fmt.Sprintf(", CAST(col%d AS %s) AS %s", j+1, sqlType, column.sql)
	}
	return "SELECT " + list + " FROM (VALUES " + strings.Join(rows, ", ") + ")"
}

// constant is something to compare with. What stands between ‹ and › may travel as a parameter.
func (d dice) constant(k kind) string {
	switch {
	case k.isNumber() && d.chance(25):
		return pick(d, "1.5", "2", "1e0", "0.999", "2::BIGINT", "(1 + 1)", "1.50::DECIMAL(4,2)", "NULL", "1.5::FLOAT")
	case k == wild:
		return d.value(k) + "::DOUBLE"
	case k.isTime() && d.chance(8):
		return fmt.Sprintf("now() - INTERVAL %d HOUR", int(time.Since(d.moment()).Hours()))
	case k.isTime() && d.chance(60):
		return pick(d, "DATE "+d.value(date), "TIMESTAMP "+d.value(timestamp), "TIMESTAMPTZ "+d.value(timestamp), "TIMESTAMP "+d.value(date),
			"DATE "+d.value(date)+" + INTERVAL 1 DAY", "date_trunc('month', DATE "+d.value(date)+")", fmt.Sprintf("to_timestamp(%d)", d.moment().Unix()),
			d.moment().Format("TIMESTAMPTZ '2006-01-02 15:04:05")+"+02'")
	case k.isTime() && d.chance(50):
		k = date
	}
	return "‹" + d.value(k) + "›"
}

func (d dice) predicate(t term) string {
	if t.kind == other || d.chance(10) {
		return t.sql + pick(d, " IS NULL", " IS NOT NULL", " IS NOT NULL")
	}
	c := func() string { return d.constant(t.kind) }
	op := pick(d, "=", "<>", "<", "<=", ">", ">=", ">=", "<")
	switch n := d.IntN(20); {
	case t.kind == boolean && n < 14:
		return t.in(pick(d, "@", "NOT @", "@ IS TRUE", "@ IS NOT FALSE"), boolean).sql
	case t.kind == text && n < 4:
		return t.sql + pick(d, " LIKE 'a%'", " ILIKE 'a'", " NOT LIKE '%b'")
	case t.kind.isTime() && n < 1:
		return fmt.Sprintf("epoch(%s) %s ‹%s›", t.sql, op, pick(d, fmt.Sprint(d.moment().Unix()), fmt.Sprintf("%.6f", float64(d.moment().UnixMicro())/1e6)))
	case t.kind.isTime() && n < 3:
		return t.in(pick(d, "@ + INTERVAL 50 MINUTE", "(@ - INTERVAL 1 DAY)::DATE", "timezone('Europe/Berlin', @)", "timezone('America/New_York', @)",
			"timezone('UTC', @)", "time_bucket(INTERVAL 7 MINUTE, @)"), timestamp).sql + " " + op + " " + c()
	case n < 8:
		return t.sql + " " + op + " " + c()
	case n < 10:
		return c() + " " + op + " " + t.sql
	case n < 12:
		return t.sql + pick(d, " ", " ", " NOT ") + "BETWEEN " + c() + " AND " + c()
	case n < 15 && t.kind.isTime():
		return t.sql + " >= " + c() + " AND " + t.sql + " < " + c()
	case n < 15:
		return t.sql + pick(d, " IN (", " IN (", " NOT IN (") + c() + ", " + c() + ", " + c() + ")"
	case n < 16:
		return t.sql + pick(d, " IS DISTINCT FROM (", " IS NOT DISTINCT FROM (") + c() + ")"
	case n < 17:
		return "NOT (" + d.predicate(t) + ")"
	}
	return "(" + d.predicate(t) + " OR " + pick(d, d.predicate(t), d.predicate(t), d.predicate(t), c()+" IS NULL", "‹1› = 1") + ")"
}

// ladder holds ways to cut a time, from fine to coarse.
var ladder = [][]string{
	{"date_trunc('minute', @)", "time_bucket(INTERVAL 5 MINUTE, @)", "time_bucket(INTERVAL 15 MINUTE, @)", "floor(epoch(@) / 300) * 300", "epoch_ms(@) // 60000"},
	{"date_trunc('hour', @)", "date_trunc('HOUR', @)", "time_bucket(INTERVAL 1 HOUR, @)", "to_timestamp(floor(extract(epoch FROM @) / 3600) * 3600)", "time_bucket(INTERVAL 90 MINUTE, @)"},
	{"date_trunc('day', @)", "CAST(@ AS DATE)", "time_bucket(INTERVAL 1 DAY, @)", "time_bucket(INTERVAL 6 HOUR, @)", "floor(epoch(@) / 86400)",
		"time_bucket(INTERVAL 1 DAY, @, INTERVAL 3 HOUR)", "date_bin(INTERVAL 12 HOUR, @, TIMESTAMP '2024-01-01 02:00:00')"},
	{"date_trunc('month', @)", "date_trunc('week', @)", "time_bucket(INTERVAL 2 DAY, @)", "date_trunc('month', @)::DATE", "time_bucket(INTERVAL 2 MONTH, @)"},
	{"date_trunc('year', @)", "date_trunc('quarter', @)"},
}

// timeParts holds, for each rung of the ladder, what does not change within its buckets, and some near misses.
var timeParts = [][]string{
	{"minute(@)", "strftime(@, '%H:%M')", "hour(@ AT TIME ZONE 'Asia/Kolkata')", "second(@)", "date_trunc('day', @ AT TIME ZONE 'Asia/Kathmandu')"},
	{"extract(hour FROM @)", "date_trunc('day', @ AT TIME ZONE 'Europe/Berlin')", "CAST(timezone('America/New_York', @) AS DATE)", "CAST(@ + INTERVAL 2 HOUR AS DATE)",
		"hour(@ - INTERVAL 30 MINUTE)", "time_bucket(INTERVAL 1 DAY, @::TIMESTAMPTZ, 'Europe/Berlin')", "hour(timezone('Australia/Lord_Howe', @))",
		"date_trunc('hour', @::TIMESTAMPTZ AT TIME ZONE 'America/New_York')", "epoch_ms(@) // 3600000 * 3600000"},
	{"dayofweek(@)", "date_part('day', @)", "strftime(@, '%Y-%m-%d')", "dayname(@)", "@::DATE + 1", "week(@)", "date_diff('day', DATE '2024-01-01', @::DATE)",
		"CAST(@ + INTERVAL 1 MONTH AS DATE)", "date_diff('day', @, TIMESTAMP '2024-03-10 12:00:00')", "epoch_us(@) // 86400000000", "strftime(@::DATE, '%d')"},
	{"month(@)", "strftime(@, '%Y-%m')", "last_day(@::DATE)", "yearweek(@)", "date_diff('month', DATE '2024-02-29', @)", "extract(quarter FROM @)"},
	{"year(@)", "isoyear(@)", "strftime(@, '%Y')"},
}

func (d dice) bucket(t term, rung int) term {
	template := pick(d, ladder[rung]...)
	cut := t.in(template, timestamp)
	if strings.HasPrefix(template, "floor") || strings.HasPrefix(template, "epoch") {
		cut.kind = other
	}
	cut.base, cut.rung = &t, rung
	return cut
}

// derived returns a function of a term; for a bucket, mostly a coarser function of its base.
func (d dice) derived(t term) term {
	if t.base != nil || t.kind.isTime() {
		rung := max(t.rung+pick(d, -1, 0, 0, 1, 1, 1, 2, 2, 3), 0)
		if t.base != nil && (t.kind == other || d.chance(85)) {
			t = *t.base
		}
		if rung = min(rung, len(ladder)-1); d.chance(55) {
			return d.bucket(t, rung)
		}
		return t.in(pick(d, timeParts[rung]...), other)
	}
	if d.chance(20) {
		return t.in("CASE WHEN "+d.predicate(t)+" THEN 'a' ELSE 'b' END", text)
	}
	switch t.kind {
	case integer:
		return t.in(pick(d, "(@ % 2)", "(@ + 1)", "(1 + @)", "coalesce(@, 0)", "(@ // 2)", "abs(@)", "@::BIGINT", "nullif(@, 1)"), integer)
	case decimal:
		return t.in(pick(d, "round(@)", "(@ * 2)", "coalesce(@, 1)", "@::INTEGER", "(1 - @)"), decimal)
	case quarter:
		return t.in(pick(d, "floor(@)", "(@ * 2)", "coalesce(@, 0)", "abs(@)"), quarter)
	case wild:
		return pick(d, t.in("isnan(@)", boolean), t.in("@::VARCHAR", text), t.in("(1 / @)", wild), t.in("signbit(abs(@))", boolean), t.in("abs(@)", wild))
	case text:
		return pick(d, t.in("lower(@)", text), t.in("coalesce(@, 'b')", text), t.in("length(@)", integer), t.in("(@ || 'b')", text), t.in("try_cast(@ AS INTEGER)", integer))
	}
	return t.in("(@ IS NULL)", boolean)
}

// measure is an aggregate. One that is not exact may differ in its last digits.
type measure struct {
	sql   string
	of    term
	exact bool
}

var (
	anyAggregates    = []string{"count(@)", "min(@)", "max(@)", "count(DISTINCT @)", "approx_count_distinct(@)", "quantile_disc(@, 0.3)"}
	numberAggregates = []string{
		"sum(@)", "sum(@)", "sum(@)", "avg(@)", "avg(@)", "sum(DISTINCT @)", "median(@)", "quantile_cont(@, 0.75)", "stddev(@)", "var_pop(@)",
		"percentile_disc(0.9) WITHIN GROUP (ORDER BY @)", "quantile_disc(@, [0.25, 1])",
	}
)

func (d dice) measure(t term) measure {
	template := pick(d, anyAggregates...)
	switch {
	case t.kind.isNumber() && d.chance(70):
		template = pick(d, numberAggregates...)
	case t.kind == boolean && d.chance(70):
		template = pick(d, "bool_and(@)", "bool_or(@)", "count_if(@)", "sum(CASE WHEN @ THEN 1 ELSE 0 END)", "count(*) FILTER (WHERE @)")
	case t.kind == wild && d.chance(40):
		template = pick(d, "sum(@)", "avg(@)")
	case t.kind != wild && d.chance(15):
		template = pick(d, "arg_max(@, @)", "list(DISTINCT @ ORDER BY @)", "arg_min(f.s, f.id)", "max_by(f.q, f.id)")
	}
	inexact := strings.HasPrefix(template, "std") || strings.HasPrefix(template, "var") || strings.Contains(template, "cont")
	return measure{t.in(template, other).sql, t, !inexact}
}
