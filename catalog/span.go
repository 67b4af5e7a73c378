package catalog

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/apache/iceberg-go"

	"github.com/iceblink/iceblink/internal/plan"
)

// ordering says which member of a scalar a type's values are compared by.
type ordering uint8

const (
	unordered ordering = iota
	byInt
	byFloat
	byText
)

// orderingOf leaves out UUIDs, on whose order writers disagree.
func orderingOf(t iceberg.Type) ordering {
	switch t.(type) {
	case iceberg.BooleanType, iceberg.Int32Type, iceberg.Int64Type, iceberg.DecimalType,
		iceberg.DateType, iceberg.TimeType, iceberg.TimestampType, iceberg.TimestampTzType:
		return byInt
	case iceberg.Float32Type, iceberg.Float64Type:
		return byFloat
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType:
		return byText
	}
	return unordered
}

// scalar is a plan.Value without its type. The zero scalar is an unknown one.
type scalar struct {
	known bool
	i     int64
	f     float64
	s     string
}

func intScalar(i int64) scalar { return scalar{known: true, i: i} }

func floatScalar(f float64) scalar { return scalar{known: !math.IsNaN(f), f: f} }

func textScalar(s string) scalar { return scalar{known: true, s: s} }

func (o ordering) scalar(v plan.Value) scalar {
	switch o {
	case byInt:
		return intScalar(v.Int)
	case byFloat:
		return floatScalar(v.Float)
	case byText:
		return textScalar(v.Text)
	default:
		return scalar{}
	}
}

// less reports whether a is known to be less than b.
func less(a, b scalar) bool { return a.known && b.known && a.compare(b) < 0 }

// atMost reports whether a is known to be no greater than b.
func atMost(a, b scalar) bool { return a.known && b.known && a.compare(b) <= 0 }

// compare relies on the unused members of both being zero.
func (a scalar) compare(b scalar) int {
	if a.i != b.i {
		return cmp.Compare(a.i, b.i)
	}
	return cmp.Or(cmp.Compare(a.f, b.f), cmp.Compare(a.s, b.s))
}

// span is what a column may hold in a file. The bounds are those of the values
// that are neither NULL nor NaN.
type span struct {
	nulls, nans, values bool
	lower, upper        scalar
}

// meets reports whether two spans may share a value. NULL equals NULL here.
func (s span) meets(other span) bool {
	return s.nulls && other.nulls || s.nans && other.nans ||
		s.values && other.values && !less(s.upper, other.lower) && !less(other.upper, s.lower)
}

func (s *span) narrow(lower, upper scalar) {
	if !s.lower.known || less(s.lower, lower) {
		s.lower = lower
	}
	if !s.upper.known || less(upper, s.upper) {
		s.upper = upper
	}
}

// span returns what a column's statistics, which may be nil, say of it in a file of so many rows.
func (s *columnStats) span(c *Column, rows int64) span {
	result := span{nulls: true, nans: c.order == byFloat, values: true}
	if s == nil || c.Nesting != Primitive {
		return result
	}
	result.nulls = s.nulls != 0
	result.nans = result.nans && s.nans != 0
	if s.values == rows && s.nulls >= 0 {
		result.nans = result.nans && s.nulls < s.values
		result.values = s.nulls+max(s.nans, 0) < s.values
	}
	if s.hasLower && s.hasUpper {
		// One bound that is NaN, as early writers left, discredits the other.
		if lower, upper := c.decodeBound(s.lower), c.decodeBound(s.upper); atMost(lower, upper) {
			result.lower, result.upper = lower, upper
		}
	}
	return result
}

// span combines all that the metadata says of a top-level column in a file.
func (s *Snapshot) span(f *file, c *Column) span {
	stats := f.statsOf(c.ID)
	result := stats.span(c, f.rows)
	partitioned := false
	for _, field := range s.Table.specs()[f.spec].on(c.ID) {
		if value, ok := f.partition[field.FieldID]; ok {
			partitioned = true
			result.restrict(c, field.Transform, value)
		}
	}
	if stats == nil && !partitioned && !c.Default.Valid && s.Table.predates(f, c) {
		return span{nulls: true}
	}
	return result
}

// predates reports whether a data file was added before a column was. Missing
// statistics alone do not prove that, since a writer may keep none.
func (t *Table) predates(f *file, c *Column) bool {
	if f.content != iceberg.EntryContentData || t.properties[nameMappingKey] != "" {
		return false
	}
	then := t.schemaOf(t.history()[f.addedBy])
	if then == nil || t.schema(then).highestID >= c.ID {
		return false
	}
	described := false
	c.walk(func(member Column) { described = described || f.statsOf(member.ID) != nil })
	return !described
}

// decodeBound reads a bound, which has the type that the column had when the file was written.
func (c *Column) decodeBound(raw string) scalar {
	if _, isDecimal := c.source.(iceberg.DecimalType); isDecimal {
		return decodeDecimal(raw)
	}
	switch {
	case c.order == byText:
		return textScalar(raw)
	case c.order == byInt && len(raw) == 1:
		return intScalar(int64(min(raw[0], 1)))
	case c.order == byInt && len(raw) == 4:
		return c.widened(int32(binary.LittleEndian.Uint32([]byte(raw))))
	case c.order == byInt && len(raw) == 8:
		return intScalar(int64(binary.LittleEndian.Uint64([]byte(raw))))
	case c.order == byFloat && len(raw) == 4:
		return floatScalar(float64(math.Float32frombits(binary.LittleEndian.Uint32([]byte(raw)))))
	case c.order == byFloat && len(raw) == 8:
		return floatScalar(math.Float64frombits(binary.LittleEndian.Uint64([]byte(raw))))
	}
	return scalar{}
}

// widened returns a 32-bit value in the column's present units: a date may have become a timestamp.
func (c *Column) widened(value int32) scalar {
	if c.Type == plan.Timestamp {
		return scaled(int64(value), plan.Day)
	}
	return intScalar(int64(value))
}

// scaled returns a product, or unknown if it overflows.
func scaled(value, unit int64) scalar {
	return scalar{known: value*unit/unit == value, i: value * unit}
}

// decodeDecimal reads a big-endian integer. One beyond 64 bits is unknown.
func decodeDecimal(raw string) scalar {
	if raw == "" {
		return scalar{}
	}
	value := int64(int8(raw[0]))
	for _, b := range []byte(raw[1:]) {
		if value<<8>>8 != value {
			return scalar{}
		}
		value = value<<8 | int64(b)
	}
	return intScalar(value)
}
