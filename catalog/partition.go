package catalog

import (
	"database/sql"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/iceblink/iceblink/internal/plan"
)

// partitioning is a partition spec, indexed by source column.
type partitioning struct {
	spec     iceberg.PartitionSpec
	bySource map[int][]iceberg.PartitionField
}

func newPartitioning(spec iceberg.PartitionSpec) *partitioning {
	p := &partitioning{spec, map[int][]iceberg.PartitionField{}}
	for _, field := range spec.Fields() {
		switch field.Transform.(type) {
		case iceberg.VoidTransform, iceberg.UnknownTransform: // These say nothing of their source.
		default:
			p.bySource[field.SourceID()] = append(p.bySource[field.SourceID()], field)
		}
	}
	return p
}

// on returns the partition fields that derive from a column. The spec may be unknown.
func (p *partitioning) on(columnID int) []iceberg.PartitionField {
	if p == nil {
		return nil
	}
	return p.bySource[columnID]
}

// normalized returns a partition value in one form, whichever Avro type its
// writer chose and however its column has been widened since.
func normalized(value any) any {
	switch v := value.(type) {
	case int:
		return int64(v)
	case int32:
		return int64(v)
	case iceberg.Date:
		return int64(v)
	case iceberg.Time:
		return int64(v)
	case iceberg.Timestamp:
		return int64(v)
	case iceberg.TimestampNano:
		return int64(v)
	case float32:
		return float64(v)
	case iceberg.DecimalLiteral:
		return iceberg.Decimal(v)
	case []byte:
		return string(v)
	}
	return value
}

func scopeOf(spec int32, partition map[int]any) string {
	scope := strconv.AppendInt(nil, int64(spec), 10)
	for _, id := range slices.Sorted(maps.Keys(partition)) {
		scope = fmt.Appendf(scope, "/%#v", normalized(partition[id]))
	}
	return string(scope)
}

// partitionScalar returns a partition value that has the column's own type.
func (c *Column) partitionScalar(value any) scalar {
	if day, ok := value.(iceberg.Date); ok && c.order == byInt {
		return c.widened(int32(day))
	}
	var s scalar
	var order ordering
	switch v := normalized(value).(type) {
	case bool:
		if s, order = intScalar(0), byInt; v {
			s.i = 1
		}
	case int64:
		s, order = intScalar(v), byInt
	case iceberg.Decimal:
		low := int64(v.Val.LowBits())
		s, order = scalar{known: v.Val.HighBits() == low>>63, i: low}, byInt
	case float64:
		s, order = floatScalar(v), byFloat
	case string:
		s, order = textScalar(v), byText
	}
	s.known = s.known && order == c.order
	return s
}

// restrict narrows a span to the values that a transform maps to a partition value.
func (s *span) restrict(c *Column, transform iceberg.Transform, value any) {
	if value == nil {
		*s = span{nulls: true}
		return
	}
	s.nulls = false
	switch t := transform.(type) {
	case iceberg.IdentityTransform:
		v := c.partitionScalar(value)
		s.nans = s.nans && !v.known
		s.narrow(v, v)
	case iceberg.TruncateTransform:
		s.narrow(truncatedRange(c, c.partitionScalar(value), t.Width))
	case iceberg.TimeTransform:
		if n, ok := normalized(value).(int64); ok && c.Type.IsTime() {
			first := n
			if n <= 0 {
				first-- // Early Java writers put some times before 1970 one partition too late.
			}
			end := periodStart(c, transform, n+1)
			end.i--
			s.narrow(periodStart(c, transform, first), end)
		}
	}
}

func truncatedRange(c *Column, start scalar, width int) (lower, upper scalar) {
	switch {
	case !start.known:
	case c.Type == plan.Varchar && utf8.RuneCountInString(start.s) < width:
		return start, start
	case c.Type == plan.Varchar:
		return start, textScalar(start.s + string(utf8.MaxRune) + "\xff")
	case c.order == byInt:
		// Truncating an integer near its type's minimum wraps round to its maximum.
		last := start.i + int64(width) - 1
		if last >= start.i && (start.i > math.MaxInt32 || last <= math.MaxInt32) {
			return start, intScalar(last)
		}
	}
	return scalar{}, scalar{}
}

// periodStart returns the start of the nth year, month, day or hour since 1970, in a column's units.
func periodStart(c *Column, transform iceberg.Transform, n int64) scalar {
	day := n
	switch transform.(type) {
	case iceberg.HourTransform:
		return scaled(n, plan.Hour)
	case iceberg.YearTransform:
		day = time.Date(1970+int(n), time.January, 1, 0, 0, 0, 0, time.UTC).Unix() / 86400
	case iceberg.MonthTransform:
		day = time.Date(1970, time.January+time.Month(n), 1, 0, 0, 0, 0, time.UTC).Unix() / 86400
	}
	if c.Type == plan.Date {
		return intScalar(day)
	}
	return scaled(day, plan.Day)
}

// inBuckets reports whether a value falls in every bucket partition of a file.
func (s *Snapshot) inBuckets(f *file, c *Column, value plan.Value) bool {
	for _, field := range s.Table.specs()[f.spec].on(c.ID) {
		bucket, isBucket := field.Transform.(iceberg.BucketTransform)
		stored, isNumber := normalized(f.partition[field.FieldID]).(int64)
		if !isBucket || !isNumber || c.order == unordered {
			continue
		}
		// Integers, dates and times all hash as 64-bit integers.
		var literal iceberg.Literal = iceberg.Int64Literal(value.Int)
		if _, scale, isDecimal := c.Type.Decimal(); isDecimal {
			literal = iceberg.DecimalLiteral{Val: decimal128.FromI64(value.Int), Scale: scale}
		} else if c.order == byText {
			literal = iceberg.StringLiteral(value.Text)
		}
		got := bucket.Apply(iceberg.Optional[iceberg.Literal]{Val: literal, Valid: true})
		if got.Valid && normalized(got.Val.Any()) != any(stored) {
			return false
		}
	}
	return true
}

// constant returns the value that an identity partition gives a column that
// may be missing from a file, as it is from files that Hive wrote.
func (t *Table) constant(f *file, c *Column) (text sql.NullString, ok bool) {
	if stats := f.statsOf(c.ID); stats != nil && stats.bytes > 0 {
		return text, false
	}
	for _, field := range t.specs()[f.spec].on(c.ID) {
		if value, present := f.partition[field.FieldID]; present && field.Transform.Equals(iceberg.IdentityTransform{}) {
			if value != nil {
				text = sql.NullString{String: c.partitionText(value), Valid: true}
			}
			return text, true
		}
	}
	return text, false
}

// partitionText returns an identity partition's value as text that DuckDB casts to the column's type.
func (c *Column) partitionText(value any) string {
	const layout = "2006-01-02 15:04:05.999999999"
	zone := ""
	if c.Type == plan.TimestampTZ || c.Type == "TIMESTAMPTZ_NS" {
		zone = "+00"
	}
	switch v := normalized(value).(type) {
	case int64:
		_, isDate := value.(iceberg.Date)
		switch {
		case isDate || c.Type == plan.Date:
			return time.Unix(v*86400, 0).UTC().Format(time.DateOnly)
		case c.Type == "TIME":
			return time.UnixMicro(v).UTC().Format(layout[11:])
		case strings.HasSuffix(string(c.Type), "_NS"):
			return time.Unix(0, v).UTC().Format(layout) + zone
		case c.Type.IsTime():
			return time.UnixMicro(v).UTC().Format(layout) + zone
		}
	case iceberg.Decimal:
		return v.Val.BigInt().String() + "e-" + strconv.Itoa(v.Scale)
	case string:
		if c.Type == blobType {
			return blobText([]byte(v))
		}
	}
	return fmt.Sprint(normalized(value))
}
