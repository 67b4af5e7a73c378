package load

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// doubleDigits is how many significant digits every double keeps.
const doubleDigits = 15

// Patterns of values, for DuckDB's regexp_full_match.
const (
	integerPattern = `-?(0|[1-9]\d*)`
	// shortPattern has no more digits than a double keeps.
	shortPattern    = `-?(0|[1-9]\d{0,8})\.\d{1,6}`
	numberPattern   = `-?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?|(?i:[-+]?(nan|inf|infinity))`
	commaPattern    = `-?(\d+|\d{1,3}([. \x{A0}\x{202F}]\d{3})+)(,\d+)?`
	isoDatePattern  = `\d{4}[-/]\d\d?[-/]\d\d?`
	isoClockPattern = `[T ]\d\d?:\d\d(:\d\d(\.\d+)?)?`
	zonePattern     = `(Z| UTC|[-+]\d\d(:?\d\d)?)`
	// otherDatePattern wants the whole year, which strptime does not.
	otherDatePattern  = `(\d\d?[-/.]\d\d?[-/.]|\d\d?[- ][A-Za-z]{3,9}[- ]|[A-Za-z]{3,9} \d\d?, )\d{4}`
	otherClockPattern = ` \d\d?:\d\d(:\d\d(\.\d{1,6})?)?( [AP]M)?`
)

func matches(text, pattern string) string {
	return "regexp_full_match(" + text + ", " + plan.QuoteText(pattern) + ")"
}

func tryCast(value string, t plan.Type) string { return "TRY_CAST(" + value + " AS " + string(t) + ")" }

// cell returns SQL for a field's text with NULLs marked. Only a text column can
// hold an empty string.
func (j *job) cell(raw string, t plan.Type) string {
	if t != plan.Varchar {
		raw = "nullif(" + raw + ", '')"
	}
	if len(j.opts.Null) == 0 {
		return raw
	}
	return fmt.Sprintf("if(%s IN (%s), NULL, %[1]s)", raw, quoteAll(j.opts.Null))
}

func quoteAll(texts []string) string { return plan.JoinEach(texts, ", ", plan.QuoteText) }

// number returns SQL for text with a decimal point and no thousands separator.
func (j *job) number(text string) string {
	if !j.opts.DecimalComma {
		return text
	}
	return fmt.Sprintf(`if(%s, replace(regexp_replace(%s, '[^-0-9,]', '', 'g'), ',', '.'), NULL)`, matches(text, commaPattern), text)
}

// instant returns SQL that parses text as a TIMESTAMP in UTC, or gives NULL.
func (j *job) instant(text string, layouts []string) string {
	// A cast to TIMESTAMP drops an offset, and reads 01/02/03 as the year 1.
	sql := fmt.Sprintf("CASE WHEN %s THEN %s WHEN %s THEN %s::TIMESTAMP",
		matches(text, isoDatePattern+"("+isoClockPattern+")?"), tryCast(text, plan.Timestamp),
		matches(text, isoDatePattern+isoClockPattern+zonePattern), tryCast(text, plan.TimestampTZ))
	if layouts != nil {
		sql += fmt.Sprintf(" WHEN %s THEN try_strptime(%s, [%s])::TIMESTAMP",
			matches(text, otherDatePattern+"("+otherClockPattern+")?"), text, quoteAll(layouts))
	}
	sql += " END"
	if j.opts.DateFormat != "" {
		return fmt.Sprintf("coalesce(try_strptime(%s, %s)::TIMESTAMP, %s)", text, plan.QuoteText(j.opts.DateFormat), sql)
	}
	return sql
}

// conversion takes a value to a column's type. Each part is SQL.
type conversion struct {
	// parse is over the input, and is NULL if the input has no such reading.
	parse string
	// fits is over the input and what parse gave: was nothing lost?
	fits string
	// value is over what parse gave.
	value string
}

// convert plans the conversion of the input in, whose parsed form will be called
// parsed. from is the input's type, or "" for text.
func (j *job) convert(in, parsed string, from plan.Type, c *column) conversion {
	conv := conversion{parse: tryCast(in, c.typ), value: parsed}
	exact := "true"
	switch {
	case from == c.typ, from == "" && c.typ == plan.Varchar:
		return conversion{parse: in, fits: "true", value: parsed}
	case from == plan.Varchar && (c.typ.IsTime() || c.typ.IsNumeric()):
		return j.convert(in, parsed, "", c)
	case from != "":
		exact = tryCast(parsed, from) + " IS NOT DISTINCT FROM " + in
	case c.typ.IsNumeric():
		conv.parse = tryCast(j.number(in), c.typ)
		exact = sameNumber(j.number(in), parsed, c.typ)
	case c.typ.IsTime():
		conv.parse = j.instant(in, c.layouts)
		exact = withinMicros(in)
		switch c.typ {
		case plan.Date:
			conv.value = parsed + "::DATE"
			exact += " AND " + conv.value + " = " + parsed
		case plan.TimestampTZ:
			conv.value = "make_timestamptz(epoch_us(" + parsed + "))"
		}
	case c.typ == "TIME":
		exact = matches(in, `\d\d?:\d\d(:\d\d(\.\d{1,6}0*)?)?`)
	case strings.ContainsAny(string(c.typ), "(["):
		// Casting text to a nested type drops and rounds members unseen.
		exact = "false"
	}
	if c.declared || c.inferred {
		exact = "true"
	}
	conv.fits = fmt.Sprintf("CASE WHEN %s IS NULL THEN true WHEN %s IS NULL THEN false ELSE coalesce(%s, false) END", in, parsed, exact)
	return conv
}

func withinMicros(text string) string {
	return fmt.Sprintf(`(strlen(%s) < 24 OR NOT regexp_matches(%[1]s, ':\d\d\.\d{6}0*[1-9]'))`, text)
}

// sameNumber returns SQL that is true if value has every digit of text. Any
// rounding shortens the significant digits, so those are all that it compares.
func sameNumber(text, value string, t plan.Type) string {
	digits := func(s string) string {
		return "trim(replace(split_part(lower(" + s + "), 'e', 1), '.', ''), '-+0')"
	}
	printed := value + "::VARCHAR"
	same := digits(text) + " = " + digits(printed)
	plain := printed + " = " + text
	if t == plan.Double {
		plain = matches(text, shortPattern) + " OR " + plain // Printing a double is slow.
	}
	if t.IsFloat() {
		// A program may print a float with more digits than it needs.
		long := fmt.Sprintf("printf('%%.' || least(greatest(length(%s) - 1, 0), 40) || 'e', %s::DOUBLE)", digits(text), value)
		same = fmt.Sprintf("CASE WHEN NOT isfinite(%s) THEN NOT regexp_matches(%s, '\\d') WHEN %s THEN true ELSE %s = %s END",
			value, text, same, digits(text), digits(long))
	}
	return fmt.Sprintf("CASE WHEN %s THEN true WHEN %s THEN %s END", plain, matches(text, numberPattern), same)
}

// conversions returns a FROM item over scan, and the conversion from it to each
// of the table's columns. The item names column i's input "in<i>".
func (j *job) conversions(s *source, scan string) (string, []conversion) {
	conversions := make([]conversion, len(j.columns))
	var inputs, parses []string
	for i, c := range j.columns {
		in, parsed := fmt.Sprintf("in%d", i), fmt.Sprintf("parsed%d", i)
		raw, from := "NULL::"+string(c.typ), c.typ
		if n := s.find(c.name); n >= 0 {
			raw, from = fieldAlias(n), s.fields[n].typ
		}
		if from == "" {
			raw = j.cell(raw, c.typ)
		}
		conversions[i] = j.convert(in, parsed, from, c)
		inputs, parses = append(inputs, raw+" AS "+in), append(parses, conversions[i].parse+" AS "+parsed)
	}
	return fmt.Sprintf("(SELECT *, %s FROM (SELECT %s FROM %s))", strings.Join(parses, ", "), strings.Join(inputs, ", "), scan), conversions
}

// selectSQL returns the query for the table's new rows. It fails on the first
// value that does not fit, and diagnose then finds that value.
func (j *job) selectSQL() string {
	return j.union(func(s *source, scan string) string {
		from, conversions := j.conversions(s, scan)
		var list []string
		for i, conv := range conversions {
			if j.inNoFile(j.columns[i]) {
				continue // The table gives it its default.
			}
			if conv.fits != "true" {
				conv.value = fmt.Sprintf("CASE WHEN %s THEN %s ELSE error('a value does not fit its column') END", conv.fits, conv.value)
			}
			list = append(list, conv.value+" AS "+plan.QuoteName(j.columns[i].name))
		}
		return "SELECT " + strings.Join(list, ", ") + " FROM " + from
	})
}

// diagnose looks for the file, and the value, behind a failed statement. Counting
// rows keeps a scan to one thread, so it is done only now.
func (j *job) diagnose(ctx context.Context, cause error) error {
	switch fault.CodeOf(cause) {
	case fault.Execution, fault.Corrupt, fault.Unavailable, fault.InvalidQuery, fault.Internal:
	default:
		return cause
	}
	for _, s := range j.sources {
		if err := j.Engine.Exec(ctx, "SELECT count(hash(file)) FROM "+s.scan(s.path)); err != nil {
			return fmt.Errorf("%s: %w", s.name, s.blame(err))
		}
	}
	if !j.typed() {
		return cause
	}
	for _, s := range j.sources {
		if err := j.findMisfit(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return cause
}

func (j *job) findMisfit(ctx context.Context, s *source) error {
	from, conversions := j.conversions(s, s.scan(s.path))
	var cases strings.Builder
	for i, conv := range conversions {
		fmt.Fprintf(&cases, " WHEN NOT (%s) THEN ['%d', in%[2]d::VARCHAR]", conv.fits, i)
	}
	rows, err := j.Engine.Strings(ctx, fmt.Sprintf(
		"SELECT n, misfit[1], misfit[2] FROM (SELECT row_number() OVER () AS n, CASE%s END AS misfit FROM %s) WHERE misfit IS NOT NULL LIMIT 1",
		cases.String(), from))
	if err != nil {
		return s.blame(err)
	}
	if len(rows) == 0 {
		return nil
	}
	i, err := strconv.Atoi(rows[0][1].String)
	if err != nil {
		return fmt.Errorf("find the value that does not fit: %w", err)
	}
	c := j.columns[i]
	fix := fmt.Sprintf("--null names text that means NULL, and --type '%s=%s' allows rounding", c.name, c.typ)
	if c.declared {
		fix = "--null names text that means NULL"
	}
	if c.typ.IsTime() {
		fix = "--date-format gives the layout of dates; " + fix
	}
	return invalid("row %s: the column %q is %s, which cannot hold %s exactly (%s)", rows[0][0].String, c.name, c.typ, excerpt(rows[0][2].String), fix)
}

// excerpt quotes the start of a value for a message.
func excerpt(value string) string { return fmt.Sprintf("%.80q", value) }
