package plan

import (
	"strconv"
	"strings"
)

// Type is a SQL type, spelled as DuckDB's DESCRIBE spells it.
type Type string

// The types that planning reasons about.
const (
	Boolean     Type = "BOOLEAN"
	TinyInt     Type = "TINYINT"
	SmallInt    Type = "SMALLINT"
	Integer     Type = "INTEGER"
	BigInt      Type = "BIGINT"
	HugeInt     Type = "HUGEINT"
	Float       Type = "FLOAT"
	Double      Type = "DOUBLE"
	Varchar     Type = "VARCHAR"
	Date        Type = "DATE"
	Timestamp   Type = "TIMESTAMP"
	TimestampTZ Type = "TIMESTAMP WITH TIME ZONE"
	Interval    Type = "INTERVAL"
	NullType    Type = `"NULL"`
)

// DecimalType spells DECIMAL(precision,scale).
func DecimalType(precision, scale int) Type {
	return Type("DECIMAL(" + strconv.Itoa(precision) + "," + strconv.Itoa(scale) + ")")
}

// Decimal returns the precision and scale of a decimal type.
func (t Type) Decimal() (precision, scale int, ok bool) {
	inner, ok := strings.CutPrefix(string(t), "DECIMAL(")
	if !ok {
		return 0, 0, false
	}
	p, s, _ := strings.Cut(strings.TrimSuffix(inner, ")"), ",")
	precision, badPrecision := strconv.Atoi(p)
	scale, badScale := strconv.Atoi(s)
	return precision, scale, badPrecision == nil && badScale == nil
}

// IsInteger reports whether t is a signed integer of at most 64 bits.
func (t Type) IsInteger() bool {
	return t == Integer || t == BigInt || t == SmallInt || t == TinyInt
}

// IsFloat reports whether t is FLOAT or DOUBLE.
func (t Type) IsFloat() bool { return t == Double || t == Float }

// IsTime reports whether t is a date or a timestamp in microseconds.
func (t Type) IsTime() bool { return t == Timestamp || t == TimestampTZ || t == Date }

// Field is a named, typed column. ID is its Iceberg field id, or zero for a
// column of a query's result.
type Field struct {
	ID   int
	Name string
	Type Type
}

// Value is a constant of a type that planning can compare. Int holds integers,
// booleans (0 or 1), dates (days since 1970), timestamps (microseconds since
// 1970, UTC) and decimals (unscaled); Float holds FLOAT and DOUBLE; Text holds
// VARCHAR. A Value is never NULL or NaN.
type Value struct {
	Type  Type
	Int   int64
	Float float64
	Text  string
}

// FilterOp is the test that a Filter makes.
type FilterOp uint8

// The tests of a Filter. Comparisons follow SQL: NULL passes none of them, and
// NaN is greater than every number.
const (
	FilterAnd FilterOp = iota
	FilterOr
	FilterIn
	FilterNotIn
	FilterLess
	FilterLessEqual
	FilterGreater
	FilterGreaterEqual
	FilterIsNull
	FilterNotNull
)

// Filter is a condition that every wanted row of a scan meets, in the form that
// file pruning needs. The zero Filter wants every row. Values have the type of
// the top-level field that they are compared with.
type Filter struct {
	Op       FilterOp
	FieldID  int
	Values   []Value
	Operands []Filter
}

// Names lists the names of fields.
func Names(fields []Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}
