package load

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
)

// kinds is a set of the forms that a column's values take.
type kinds int

const (
	kindInteger kinds = 1 << iota
	kindNumber
	kindBoolean
	kindDate
	kindTimestamp
	kindZoned
	kindLong      // with kindInteger or kindNumber: it may not fit BIGINT or DOUBLE
	kindYearLast  // with kindDate or kindTimestamp: the order of the parts is open
	kindFormatted // a number written for people, such as (1,234.50)
	kindText
)

const formattedPattern = `[-+−(]?[$€£]?(\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}([. \x{A0}\x{202F}]\d{3})+(,\d+)?|(0|[1-9]\d{0,8})([.,]\d+)?) ?([-)%$€£]|\pL{1,3})?`

const maxPrecision = 38

func (k kinds) within(allowed kinds) bool { return k != 0 && k&^allowed == 0 }

// typeName admits what a type can be spelled with, and no end to a statement.
var typeName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_ ]*(\([A-Za-z0-9_ ,\[\]]*\))?(\[\])*$`)

// chooseTypes gives every column a type, and every time column its layouts.
func (j *job) chooseTypes(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(j.opts.Types)) {
		if err := j.declare(ctx, name, j.opts.Types[name]); err != nil {
			return err
		}
	}
	var open []*column
	for _, c := range j.columns {
		hasText, err := j.adoptFileTypes(ctx, c)
		if err != nil {
			return err
		}
		if c.typ == "" || c.typ.IsTime() && hasText {
			open = append(open, c)
		}
	}
	return j.infer(ctx, open)
}

func (j *job) typed() bool {
	return !slices.ContainsFunc(j.columns, func(c *column) bool { return c.typ == "" })
}

func (j *job) declare(ctx context.Context, name, typ string) error {
	c := j.column(name)
	if c == nil {
		return invalid("a type is given for %q, but there is no such column", name)
	}
	if !typeName.MatchString(typ) {
		return invalid("%q is not a type", typ)
	}
	described, err := j.Engine.Describe(ctx, "SELECT CAST(NULL AS "+typ+")")
	if err != nil {
		return invalid("%q is not a type: %w", typ, err)
	}
	if c.typ != "" && c.typ != described[0].Type {
		return invalid("the table's column %q is %s, not %s", c.name, c.typ, described[0].Type)
	}
	c.typ, c.declared = described[0].Type, true
	return nil
}

// adoptFileTypes gives a new column the common type of the files that have one
// for it. It reports whether any file has the column as text.
func (j *job) adoptFileTypes(ctx context.Context, c *column) (hasText bool, err error) {
	var nulls []string
	for _, s := range j.sources {
		i := s.find(c.name)
		if i < 0 {
			continue
		}
		f := &s.fields[i]
		if f.nestedJSON && (c.typ == plan.Varchar || c.typ == "JSON") {
			f.typ = ""
		}
		hasText = hasText || f.typ == "" || f.typ == plan.Varchar
		if null := "SELECT NULL::" + string(f.typ); f.typ != "" && !slices.Contains(nulls, null) {
			nulls = append(nulls, null)
		}
	}
	if c.typ != "" || nulls == nil {
		return hasText, nil
	}
	common, err := j.Engine.Describe(ctx, strings.Join(nulls, " UNION ALL "))
	if err != nil {
		return false, invalid("the files disagree on the type of %q: %w", c.name, err)
	}
	c.typ = common[0].Type
	if stored, ok := storedAs[c.typ]; ok {
		c.typ = stored
	}
	return hasText, nil
}

// storedAs has the types that Iceberg lacks but whose values usually fit another.
var storedAs = map[plan.Type]plan.Type{
	"TIMESTAMP_NS":   plan.Timestamp,
	"TIMESTAMPTZ_NS": plan.TimestampTZ,
	"TIME_NS":        "TIME",
	`"NULL"`:         plan.Varchar,
}

// probe asks for aggregates over one column's text in all files.
type probe struct {
	column *column
	// derived returns an expression over the text v, worked out once for each row.
	derived func(v string) string
	// aggregates are over v and that expression, d. The probes of one survey
	// have equally many.
	aggregates func(v, d string) []string
}

// survey answers all probes in one pass over the files.
func (j *job) survey(ctx context.Context, probes []probe) ([][]sql.NullString, error) {
	if len(probes) == 0 {
		return nil, nil
	}
	texts := j.union(func(s *source, scan string) string {
		list := make([]string, len(probes))
		for i, p := range probes {
			list[i] = "NULL::VARCHAR"
			if n := s.find(p.column.name); n >= 0 && (s.fields[n].typ == "" || s.fields[n].typ == plan.Varchar) {
				list[i] = j.cell(fieldAlias(n), "")
			}
			list[i] += fmt.Sprintf(" AS v%d", i)
		}
		return "SELECT " + strings.Join(list, ", ") + " FROM " + scan
	})
	var derived, aggregates []string
	for i, p := range probes {
		derived = append(derived, fmt.Sprintf("%s AS d%d", p.derived(fmt.Sprintf("v%d", i)), i))
		aggregates = append(aggregates, p.aggregates(fmt.Sprintf("v%d", i), fmt.Sprintf("d%d", i))...)
	}
	rows, err := j.Engine.Strings(ctx, fmt.Sprintf("SELECT %s FROM (SELECT *, %s FROM (%s))",
		strings.Join(aggregates, ", "), strings.Join(derived, ", "), texts))
	if err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(rows[0], len(aggregates)/len(probes))), nil
}

// example returns an aggregate for one value of v that meets the condition.
func example(v, condition string) string {
	return "min(CASE WHEN " + condition + " THEN " + v + " END)"
}

// kindOf returns SQL that classifies the text v.
func (j *job) kindOf(v string) string {
	var sql strings.Builder
	when := func(condition string, k kinds) { fmt.Fprintf(&sql, " WHEN %s THEN %d", condition, k) }
	if format := j.opts.DateFormat; format != "" {
		k := kindDate
		if strings.Contains(strings.ToLower(format), "%z") {
			k = kindZoned
		} else if strings.Contains(format, "%M") || strings.Contains(format, "%H") {
			k = kindTimestamp
		}
		when("try_strptime("+v+", "+plan.QuoteText(format)+") IS NOT NULL", k)
	}
	// The commonest forms come first, behind tests that cost less than a pattern.
	when(v+` >= ':' AND NOT regexp_matches(`+v+`, '(?i)^(true|false|nan|inf|[a-z]{3,9} \d|[−€£])')`, kindText)
	dated := "(" + v + " LIKE '____-%' OR " + v + " LIKE '____/%') AND "
	when(dated+matches(v, isoDatePattern), kindDate)
	when(dated+matches(v, isoDatePattern+isoClockPattern), kindTimestamp)
	when(dated+matches(v, isoDatePattern+isoClockPattern+zonePattern), kindZoned)
	when(fmt.Sprintf("strlen(%s) <= %d AND %s", v, doubleDigits, matches(j.number(v), integerPattern)), kindInteger)
	when(matches(j.number(v), shortPattern), kindNumber)
	when(matches(j.number(v), integerPattern), kindInteger|kindLong)
	when(matches(j.number(v), numberPattern), kindNumber|kindLong)
	when(matches(v, `(?i)true|false`), kindBoolean)
	when(matches(v, otherDatePattern), kindDate|kindYearLast)
	when(matches(v, otherDatePattern+otherClockPattern), kindTimestamp|kindYearLast)
	when(matches(v, formattedPattern), kindFormatted)
	return fmt.Sprintf("CASE WHEN %s IS NULL THEN NULL%s ELSE %d END", v, sql.String(), kindText)
}

// infer reads every value of the columns to find the types that they look like,
// then keeps the first that holds them all exactly.
func (j *job) infer(ctx context.Context, columns []*column) error {
	probes := make([]probe, len(columns))
	for i, c := range columns {
		probes[i] = probe{c, j.kindOf, func(v, kind string) []string {
			return []string{
				"coalesce(bit_or(" + kind + "), 0)",
				fmt.Sprintf("coalesce(max(if(%s & %d > 0 AND contains(%s, '.'), strlen(%[3]s) - instr(%[3]s, '.'), 0)), 0)", kind, kindNumber, j.number(v)),
				fmt.Sprintf("2 * count_if(%s = %d) <= count(%[1]s)", kind, kindText),
				example(v, fmt.Sprintf("%s >= %d AND NOT %s", kind, kindFormatted, matches(v, `\+?\d+`))),
			}
		}}
	}
	answers, err := j.survey(ctx, probes)
	if err != nil {
		return err
	}
	candidates := map[*column][]plan.Type{}
	for i, c := range columns {
		var found kinds
		var scale int
		if _, err := fmt.Sscan(answers[i][0].String+" "+answers[i][1].String, &found, &scale); err != nil {
			return fmt.Errorf("infer the type of %q: %w", c.name, err)
		}
		if c.typ == "" {
			candidates[c] = candidateTypes(found&^kindLong, min(scale, maxPrecision), j.isQuoted(c))
			if candidates[c] != nil && found.within(kindInteger|kindNumber|kindBoolean) {
				c.typ, c.inferred = candidates[c][0], true
			}
		}
		if found&kindYearLast != 0 && (c.typ != "" || candidates[c] != nil) {
			if err := j.chooseLayouts(ctx, c); err != nil {
				return err
			}
		}
		if c.typ != "" || candidates[c] != nil {
			continue
		}
		c.typ = plan.Varchar
		if mostlyTyped, odd := answers[i][2].String == "true", answers[i][3]; mostlyTyped && odd.Valid {
			j.noteText(c, "the value "+excerpt(odd.String)+" is not a plain number or date")
		} else if found&kindZoned != 0 && found.within(kindDate|kindTimestamp|kindZoned) {
			j.noteText(c, "only some of its times have a time zone")
		}
	}
	return j.verify(ctx, candidates)
}

// isQuoted reports whether a JSON file has only strings for the column.
func (j *job) isQuoted(c *column) bool {
	return slices.ContainsFunc(j.sources, func(s *source) bool {
		i := s.find(c.name)
		return i >= 0 && s.fields[i].quoted
	})
}

func candidateTypes(found kinds, scale int, quoted bool) []plan.Type {
	switch {
	case found.within(kindDate | kindYearLast):
		return []plan.Type{plan.Date}
	case found.within(kindDate | kindTimestamp | kindYearLast):
		return []plan.Type{plan.Timestamp}
	case found == kindZoned:
		return []plan.Type{plan.TimestampTZ}
	case quoted:
		return nil
	case found == kindBoolean:
		return []plan.Type{plan.Boolean}
	case found == kindInteger:
		return []plan.Type{plan.BigInt, plan.DecimalType(maxPrecision, 0)}
	case found.within(kindInteger | kindNumber):
		return []plan.Type{plan.Double, plan.DecimalType(maxPrecision, scale)}
	}
	return nil
}

// verify gives each column without a type its first candidate that fits, or text.
func (j *job) verify(ctx context.Context, candidates map[*column][]plan.Type) error {
	for !j.typed() {
		var probes []probe
		for _, c := range j.columns {
			if c.typ != "" {
				continue
			}
			trial := &column{typ: candidates[c][0], layouts: c.layouts}
			probes = append(probes, probe{c,
				func(v string) string { return j.convert(v, "", "", trial).parse },
				func(v, parsed string) []string {
					return []string{example(v, "NOT "+j.convert(v, parsed, "", trial).fits)}
				}})
		}
		answers, err := j.survey(ctx, probes)
		if err != nil {
			return err
		}
		for i, p := range probes {
			c, misfit := p.column, answers[i][0]
			switch {
			case !misfit.Valid:
				c.typ, c.inferred = candidates[c][0], true
			case len(candidates[c]) > 1:
				candidates[c] = candidates[c][1:]
			default:
				c.typ = plan.Varchar
				j.noteText(c, fmt.Sprintf("%s cannot hold %s exactly", candidates[c][0], excerpt(misfit.String)))
			}
		}
	}
	return nil
}

func (j *job) noteText(c *column, reason string) {
	j.note("the column %q is stored as text, because %s; --type, --null, --decimal-comma and --date-format change that", c.name, reason)
}

// layouts returns the formats of dates that end with the year, where order is
// that of the numeric day and month.
func layouts(order string) []string {
	dates := []string{"%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"}
	for _, separator := range []string{"/", ".", "-"} {
		dates = append(dates, strings.ReplaceAll(order+"/%Y", "/", separator))
	}
	var all []string
	for _, date := range dates {
		for _, clock := range []string{"", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"} {
			all = append(all, date+clock)
		}
	}
	return all
}

// chooseLayouts takes the order of day and month from the column's values, and
// refuses if both orders read all of them but disagree.
func (j *job) chooseLayouts(ctx context.Context, c *column) error {
	dayFirst, monthFirst := layouts("%d/%m"), layouts("%m/%d")
	answers, err := j.survey(ctx, []probe{{c,
		func(v string) string { return "[" + j.instant(v, dayFirst) + ", " + j.instant(v, monthFirst) + "]" },
		func(v, both string) []string {
			return []string{
				fmt.Sprintf("sign(count(%s[1]) - count(%[1]s[2]))", both),
				example(v, fmt.Sprintf("%s[1] <> %[1]s[2]", both)),
			}
		}}})
	if err != nil {
		return err
	}
	lead, ambiguous := answers[0][0].String, answers[0][1]
	switch {
	case lead == "0" && ambiguous.Valid:
		return invalid("the column %q has %s, which may start with the day or the month: say which with "+
			"--date-format '%%d/%%m/%%Y' or the like, or keep the text with --type '%[1]s=VARCHAR'", c.name, excerpt(ambiguous.String))
	case lead == "-1":
		c.layouts = monthFirst
	default:
		c.layouts = dayFirst
	}
	return nil
}
