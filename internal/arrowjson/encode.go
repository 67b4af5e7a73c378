package arrowjson

import (
	"encoding/base64"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
)

// encoder appends the value at index i of one array.
type encoder func(buf []byte, i int) []byte

// Rows encodes the rows of one batch, for as long as that batch is valid.
type Rows []encoder

// NewRows prepares to encode batch.
func NewRows(batch arrow.RecordBatch) (Rows, error) {
	return newEncoders(batch.Schema().Fields(), batch.Column)
}

// Append appends row i as an array.
func (r Rows) Append(buf []byte, i int) []byte {
	buf = append(buf, '[')
	for n, encode := range r {
		buf = encode(separate(buf, n), i)
	}
	return append(buf, ']')
}

// separate appends the comma that goes before the nth item.
func separate(buf []byte, n int) []byte {
	if n > 0 {
		return append(buf, ',')
	}
	return buf
}

func newEncoders(fields []arrow.Field, values func(int) arrow.Array) ([]encoder, error) {
	encoders := make([]encoder, len(fields))
	for i, field := range fields {
		var err error
		if encoders[i], err = newEncoder(field, values(i)); err != nil {
			return nil, err
		}
	}
	return encoders, nil
}

func newEncoder(field arrow.Field, values arrow.Array) (encoder, error) {
	encode, err := nonNullEncoder(field, values)
	if err != nil || values.NullN() == 0 {
		return encode, err
	}
	return func(buf []byte, i int) []byte {
		if values.IsNull(i) {
			return append(buf, "null"...)
		}
		return encode(buf, i)
	}, nil
}

func nonNullEncoder(field arrow.Field, values arrow.Array) (encoder, error) {
	sqlType, _ := field.Metadata.GetValue(engine.TypeKey)
	switch a := values.(type) {
	case *array.Null:
		return func(buf []byte, _ int) []byte { return append(buf, "null"...) }, nil
	case *array.Boolean:
		return func(buf []byte, i int) []byte { return strconv.AppendBool(buf, a.Value(i)) }, nil
	case *array.Int8:
		return signed(a.Values()), nil
	case *array.Int16:
		return signed(a.Values()), nil
	case *array.Int32:
		return signed(a.Values()), nil
	case *array.Int64:
		return signed(a.Values()), nil
	case *array.Uint8:
		return signed(a.Values()), nil
	case *array.Uint16:
		return signed(a.Values()), nil
	case *array.Uint32:
		return signed(a.Values()), nil
	case *array.Uint64:
		return func(buf []byte, i int) []byte { return strconv.AppendUint(buf, a.Value(i), 10) }, nil
	case *array.Float32:
		return func(buf []byte, i int) []byte { return appendFloat(buf, float64(a.Value(i)), 32) }, nil
	case *array.Float64:
		return func(buf []byte, i int) []byte { return appendFloat(buf, a.Value(i), 64) }, nil
	case *array.Decimal128:
		if sqlType == "HUGEINT" {
			return func(buf []byte, i int) []byte { return appendDecimal(buf, a.Value(i), 0) }, nil
		}
		scale := int(a.DataType().(arrow.DecimalType).GetScale())
		return quoted(func(buf []byte, i int) []byte { return appendDecimal(buf, a.Value(i), scale) }), nil
	case *array.String:
		if sqlType == "UHUGEINT" || sqlType == "BIGNUM" {
			return func(buf []byte, i int) []byte { return append(buf, a.Value(i)...) }, nil
		}
		isJSON := sqlType == "JSON"
		return func(buf []byte, i int) []byte {
			if isJSON && a.Value(i) == "null" {
				return append(buf, "null"...)
			}
			return AppendString(buf, a.Value(i))
		}, nil
	case *array.Binary:
		return quoted(func(buf []byte, i int) []byte { return base64.StdEncoding.AppendEncode(buf, a.Value(i)) }), nil
	case *array.Date32:
		return quoted(func(buf []byte, i int) []byte { return appendDate(buf, a.Value(i)) }), nil
	case *array.Time64:
		unit := a.DataType().(*arrow.Time64Type).Unit
		return quoted(func(buf []byte, i int) []byte { return appendClock(buf, int64(a.Value(i))*int64(unit.Multiplier())) }), nil
	case *array.Timestamp:
		t := a.DataType().(*arrow.TimestampType)
		return quoted(func(buf []byte, i int) []byte { return appendTimestamp(buf, a.Value(i), t) }), nil
	case *array.Dictionary:
		label, err := newEncoder(field, a.Dictionary())
		return func(buf []byte, i int) []byte { return label(buf, a.GetValueIndex(i)) }, err
	case *array.Map:
		return mapEncoder(a)
	case array.ListLike:
		return listEncoder(a)
	case *array.Struct:
		return structEncoder(a)
	case *array.SparseUnion:
		return unionEncoder(a)
	}
	return nil, fault.Errorf(fault.Unsupported, "the column %q has the type %s, which has no JSON form", field.Name, values.DataType())
}

func signed[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](values []T) encoder {
	return func(buf []byte, i int) []byte { return strconv.AppendInt(buf, int64(values[i]), 10) }
}

// quoted makes a string of text that needs no escapes.
func quoted(encode encoder) encoder {
	return func(buf []byte, i int) []byte { return append(encode(append(buf, '"'), i), '"') }
}

// sequence encodes the items of a list, between the given brackets.
func sequence(list array.ListLike, opening, closing byte, item encoder) encoder {
	return func(buf []byte, i int) []byte {
		start, end := list.ValueOffsets(i)
		buf = append(buf, opening)
		for n := range int(end - start) {
			buf = item(separate(buf, n), int(start)+n)
		}
		return append(buf, closing)
	}
}

func listEncoder(a array.ListLike) (encoder, error) {
	item, err := newEncoder(a.DataType().(arrow.ListLikeType).ElemField(), a.ListValues())
	return sequence(a, '[', ']', item), err
}

// mapEncoder writes an object. A key that is not a string becomes its JSON text.
func mapEncoder(a *array.Map) (encoder, error) {
	t := a.DataType().(*arrow.MapType)
	key, err := newEncoder(t.KeyField(), a.Keys())
	if err != nil {
		return nil, err
	}
	value, err := newEncoder(t.ItemField(), a.Items())
	return sequence(a, '{', '}', func(buf []byte, i int) []byte {
		start := len(buf)
		if buf = key(buf, i); buf[start] != '"' {
			buf = AppendString(buf[:start], string(buf[start:]))
		}
		return value(append(buf, ':'), i)
	}), err
}

// structEncoder writes an object, or an array if the members have no names.
func structEncoder(a *array.Struct) (encoder, error) {
	fields := a.DataType().(*arrow.StructType).Fields()
	members, err := newEncoders(fields, a.Field)
	if len(fields) > 0 && fields[0].Name == "" {
		return Rows(members).Append, err
	}
	return func(buf []byte, i int) []byte {
		buf = append(buf, '{')
		for n, member := range members {
			buf = member(append(AppendString(separate(buf, n), fields[n].Name), ':'), i)
		}
		return append(buf, '}')
	}, err
}

// unionEncoder writes an object with the one member that is set. Arrow's unions
// have no NULL of their own, so a NULL member stands for it.
func unionEncoder(a *array.SparseUnion) (encoder, error) {
	fields := a.UnionType().Fields()
	members, err := newEncoders(fields, a.Field)
	return func(buf []byte, i int) []byte {
		n := a.ChildID(i)
		if a.Field(n).IsNull(i) {
			return append(buf, "null"...)
		}
		buf = append(AppendString(append(buf, '{'), fields[n].Name), ':')
		return append(members[n](buf, i), '}')
	}, err
}

// AppendObject appends row i as an object, with a name for each column.
func (r Rows) AppendObject(buf []byte, names []string, i int) []byte {
	buf = append(buf, '{')
	for n, encode := range r {
		buf = encode(append(AppendString(separate(buf, n), names[n]), ':'), i)
	}
	return append(buf, '}')
}
