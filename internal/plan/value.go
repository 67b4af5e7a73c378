package plan

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// Lengths of time in microseconds.
const (
	Second int64 = 1e6
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

// Compare orders two values of one type. Text compares by bytes, as in DuckDB.
func (v Value) Compare(other Value) int {
	return cmp.Or(cmp.Compare(v.Int, other.Int), cmp.Compare(v.Float, other.Float), strings.Compare(v.Text, other.Text))
}

// isDiscrete reports whether values of t are held in Int, one apart.
func (t Type) isDiscrete() bool { return t != Varchar && !t.IsFloat() }

// scale returns the number of decimals of an integer or decimal type.
func (t Type) scale() (int, bool) {
	if t.IsInteger() || t == HugeInt {
		return 0, true
	}
	_, scale, ok := t.Decimal()
	return scale, ok
}

// IsExact reports whether t is a signed integer or a decimal.
func (t Type) IsExact() bool {
	_, ok := t.scale()
	return ok
}

// IsNumeric reports whether t is exact, FLOAT or DOUBLE.
func (t Type) IsNumeric() bool { return t.IsExact() || t.IsFloat() }

// Holds reports whether every value of another type is also one of t.
func (t Type) Holds(other Type) bool {
	digits := func(t Type) (whole, fraction int) {
		if precision, scale, ok := t.Decimal(); ok {
			return precision - scale, scale
		}
		return map[Type]int{TinyInt: 3, SmallInt: 5, Integer: 10, BigInt: 19, HugeInt: 39}[t], 0
	}
	whole, fraction := digits(t)
	otherWhole, otherFraction := digits(other)
	return t == other || t.IsExact() && other.IsExact() && whole > otherWhole && fraction >= otherFraction
}

// Micros returns a date or timestamp as microseconds since 1970.
func (v Value) Micros() int64 {
	if v.Type == Date {
		return v.Int * Day
	}
	return v.Int
}

// TimeValue returns an instant as a value of a time type; a date rounds down.
func TimeValue(t Type, micros int64) Value {
	if t == Date {
		return Value{Type: t, Int: floorDiv(micros, Day)}
	}
	return Value{Type: t, Int: micros}
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// String is the text that casts back to the value.
func (v Value) String() string {
	switch v.Type {
	case Varchar:
		return v.Text
	case Boolean:
		return strconv.FormatBool(v.Int != 0)
	case Float, Double:
		return strconv.FormatFloat(v.Float, 'g', -1, 64)
	case Date:
		return time.UnixMicro(v.Micros()).UTC().Format(time.DateOnly)
	case Timestamp:
		return time.UnixMicro(v.Int).UTC().Format("2006-01-02 15:04:05.999999")
	case TimestampTZ:
		return time.UnixMicro(v.Int).UTC().Format("2006-01-02 15:04:05.999999+00")
	}
	digits := strconv.FormatInt(v.Int, 10)
	scale, _ := v.Type.scale()
	if scale == 0 {
		return digits
	}
	digits, negative := strings.CutPrefix(digits, "-")
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	if negative {
		return "-" + digits
	}
	return digits
}

// SQL is the value as a typed literal.
func (v Value) SQL() string {
	switch {
	case v.Type == TimestampTZ:
		return "TIMESTAMPTZ " + QuoteText(v.String())
	case v.Type.IsTime():
		return string(v.Type) + " " + QuoteText(v.String())
	case v.Type.IsInteger():
		return "CAST(" + v.String() + " AS " + string(v.Type) + ")"
	}
	return "CAST(" + TextSQL(v.String()) + " AS " + string(v.Type) + ")"
}

// ParseValue reads text as a value of type t. It takes only spellings whose
// meaning is beyond doubt, and nothing that a cast would round.
func ParseValue(text string, t Type) (Value, bool) {
	switch {
	case t == Varchar:
		return Value{Type: t, Text: text}, true
	case t == Boolean && (text == "true" || text == "false"):
		return Value{Type: t, Int: int64(strings.Count(text, "true"))}, true
	case t.IsTime():
		return parseTime(text, t)
	case t == Double && strings.ContainsAny(text, "eE"):
		f, err := strconv.ParseFloat(text, 64)
		return Value{Type: t, Float: f}, err == nil && f != 0 && !strings.ContainsAny(text, "xX_")
	}
	if v, ok := parseExact(text); ok {
		return v.As(t)
	}
	return Value{}, false
}

func parseExact(text string) (Value, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	unscaled, err := strconv.ParseInt(whole+fraction, 10, 64)
	if err != nil || len(fraction) > 18 || strings.ContainsAny(fraction, "+-") {
		return Value{}, false
	}
	if fraction == "" {
		return Value{Type: BigInt, Int: unscaled}, true
	}
	return Value{Type: DecimalType(38, len(fraction)), Int: unscaled}, true
}

var timeLayouts = []string{time.DateTime, time.DateOnly, "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04"}

func parseTime(text string, t Type) (Value, bool) {
	if len(text) > 10 && text[10] == 'T' {
		text = text[:10] + " " + text[11:]
	}
	for _, layout := range timeLayouts {
		if len(text) < min(len(layout), len(time.DateTime)) {
			continue
		}
		instant, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		_, offset := instant.Zone()
		if offset != 0 && t != TimestampTZ || instant.Nanosecond()%1000 != 0 || instant.Year() < 1 || strings.Contains(text, ",") {
			break
		}
		return Value{Type: Timestamp, Int: instant.UnixMicro()}.As(t)
	}
	return Value{}, false
}

// As converts a value to a type that it compares with, if nothing is lost. Time
// is UTC, so both kinds of timestamp count alike.
func (v Value) As(t Type) (Value, bool) {
	if v.Type == t {
		return v, true
	}
	if v.Type.IsTime() && t.IsTime() {
		converted := TimeValue(t, v.Micros())
		return converted, converted.Micros() == v.Micros()
	}
	from, exact := v.Type.scale()
	if exact && t == Double {
		// Both operands are exact doubles, so this rounds as DuckDB's cast does.
		return Value{Type: t, Float: float64(v.Int) / math.Pow10(from)}, -1<<53 < v.Int && v.Int < 1<<53 && from <= 18
	}
	to, ok := t.scale()
	if !exact || !ok {
		return Value{}, false
	}
	n := v.Int
	for ; from > to && n%10 == 0; from-- {
		n /= 10
	}
	for ; from < to && -9e17 < n && n < 9e17; from++ {
		n *= 10
	}
	limit := t.limit()
	return Value{Type: t, Int: n}, from == to && -limit <= n && n <= limit
}

// justBelow returns the greatest date or exact number of type t that is less
// than v, if v has a finer fraction than t holds.
func (v Value) justBelow(t Type) (Value, bool) {
	if t == Date {
		return TimeValue(Date, v.Micros()), v.Type.IsTime() && v.Micros()%Day != 0
	}
	from, exact := v.Type.scale()
	to, _ := t.scale()
	if !exact || from <= to || from > 18 {
		return Value{}, false
	}
	unit := int64(math.Pow10(from - to))
	below := Value{Type: t, Int: floorDiv(v.Int, unit)}
	return below, v.Int%unit != 0 && -t.limit() <= below.Int && below.Int <= t.limit()
}

// limit is the largest Int that a value of an exact type may hold. It stays one
// short of overflow, so that a bound's successor can be taken.
func (t Type) limit() int64 {
	switch t {
	case TinyInt:
		return math.MaxInt8
	case SmallInt:
		return math.MaxInt16
	case Integer:
		return math.MaxInt32
	}
	if precision, _, ok := t.Decimal(); ok && precision <= 18 {
		return int64(math.Pow10(precision)) - 1
	}
	return math.MaxInt64 - 1
}

// IsOrdinaryTime reports whether a date or timestamp is in the years 1 to 9999,
// unlike the infinities.
func (v Value) IsOrdinaryTime() bool {
	const firstDay, lastDay = -719162, 2932896
	day := v.Int
	if v.Type != Date {
		day = floorDiv(v.Int, Day)
	}
	return firstDay <= day && day <= lastDay
}
