package flight

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// style says which Arrow types a client can read.
type style string

const (
	exactTypes style = "exact"
	// grafanaTypes are for Grafana's Flight SQL data sources, which take every
	// timestamp for nanoseconds and drop dates, decimals and nested values.
	grafanaTypes style = "grafana"
)

// adapter gives a result the types that its client reads rightly.
type adapter struct {
	schema *arrow.Schema
	// converters has nil for a column that stays as it is.
	converters []converter
}

// converter returns a column that the caller must release.
type converter func(arrow.Array) (arrow.Array, error)

func newAdapter(sqlFields []plan.Field, schema *arrow.Schema, style style, metadata map[string]string) *adapter {
	fields := schema.Fields()
	a := &adapter{converters: make([]converter, len(fields))}
	for i := range fields {
		field := &fields[i]
		if style == grafanaTypes {
			field.Type, a.converters[i] = forGrafana(*field)
		} else if plain := plainType(field.Type); plain != field.Type {
			field.Type, a.converters[i] = plain, func(column arrow.Array) (arrow.Array, error) {
				data := plainData(column.Data(), plain)
				defer data.Release()
				return array.MakeFromData(data), nil
			}
		}
		field.Metadata = columnMetadata(sqlFields[i].Type, field.Type)
	}
	a.schema = arrow.NewSchema(fields, new(arrow.MetadataFrom(metadata)))
	return a
}

// columnMetadata is where JDBC and ODBC look for a decimal's digits, and tells
// a UUID or JSON from other text.
func columnMetadata(sqlType plan.Type, t arrow.DataType) arrow.Metadata {
	keys, values := []string{flightsql.TypeNameKey}, []string{string(sqlType)}
	if decimal, ok := t.(arrow.DecimalType); ok {
		keys = append(keys, flightsql.PrecisionKey, flightsql.ScaleKey)
		values = append(values, strconv.Itoa(int(decimal.GetPrecision())), strconv.Itoa(int(decimal.GetScale())))
	}
	return arrow.NewMetadata(keys, values)
}

// adapt returns a batch that the caller must release.
func (a *adapter) adapt(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	columns := slices.Clone(batch.Columns())
	for i, convert := range a.converters {
		if convert == nil {
			continue
		}
		var err error
		if columns[i], err = convert(columns[i]); err != nil {
			return nil, fmt.Errorf("the column %q: %w", a.schema.Field(i).Name, err)
		}
		defer columns[i].Release()
	}
	return array.NewRecordBatch(a.schema, columns, batch.NumRows()), nil
}

// plainType returns t itself, unless it holds a dictionary, of which JDBC and
// ODBC would show the indices, or members without names, of which Java and
// pyarrow would keep one.
func plainType(t arrow.DataType) arrow.DataType {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		return dictionary.ValueType
	}
	nested, ok := t.(arrow.NestedType)
	if !ok {
		return t
	}
	members, changed := nested.Fields(), false
	for i, member := range members {
		if members[i].Type = plainType(member.Type); member.Name == "" {
			members[i].Name = fmt.Sprint("element", i+1)
		}
		changed = changed || members[i].Type != member.Type || member.Name == ""
	}
	if !changed {
		return t
	}
	switch t := t.(type) {
	case *arrow.MapType:
		entry := members[0].Type.(*arrow.StructType)
		return arrow.MapOfFields(entry.Field(0), entry.Field(1))
	case *arrow.ListType:
		return arrow.ListOfField(members[0])
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), members[0])
	case *arrow.SparseUnionType:
		return arrow.SparseUnionOf(members, t.TypeCodes())
	}
	return arrow.StructOf(members...)
}

// plainData returns data as its plainType t. The caller must release it.
func plainData(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	if data.DataType().ID() == arrow.DICTIONARY {
		dictionary := array.NewDictionaryData(data)
		defer dictionary.Release()
		labels := dictionary.Dictionary().(*array.String)
		column, _ := mapValues(dictionary, array.NewStringBuilder(memory.DefaultAllocator), func(i int) (string, error) {
			return labels.Value(dictionary.GetValueIndex(i)), nil
		})
		defer column.Release()
		column.Data().Retain()
		return column.Data()
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = plainData(child, t.(arrow.NestedType).Fields()[i].Type)
		defer children[i].Release()
	}
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

// mapValues builds a column that is NULL where the given one is.
func mapValues[T any](column arrow.Array, builder interface {
	array.Builder
	Append(T)
}, value func(i int) (T, error),
) (arrow.Array, error) {
	defer builder.Release()
	builder.Reserve(column.Len())
	for i := range column.Len() {
		if column.IsNull(i) || column.DataType().ID() == arrow.NULL {
			builder.AppendNull()
			continue
		}
		v, err := value(i)
		if err != nil {
			return nil, err
		}
		builder.Append(v)
	}
	return builder.NewArray(), nil
}

func forGrafana(field arrow.Field) (arrow.DataType, converter) {
	switch t := field.Type.(type) {
	case *arrow.TimestampType:
		return inNanoseconds(t.TimeZone, t.Unit.Multiplier(), func(column arrow.Array, i int) int64 { return int64(column.(*array.Timestamp).Value(i)) })
	case *arrow.Date32Type:
		return inNanoseconds("", 24*time.Hour, func(column arrow.Array, i int) int64 { return int64(column.(*array.Date32).Value(i)) })
	case *arrow.Decimal128Type:
		return arrow.PrimitiveTypes.Float64, func(column arrow.Array) (arrow.Array, error) {
			return mapValues(column, array.NewFloat64Builder(memory.DefaultAllocator), func(i int) (float64, error) {
				return column.(*array.Decimal128).Value(i).ToFloat64(t.Scale), nil
			})
		}
	case *arrow.StringType, *arrow.BooleanType:
		return t, nil
	}
	if id := field.Type.ID(); arrow.IsInteger(id) || arrow.IsFloating(id) {
		return field.Type, nil
	}
	return arrow.BinaryTypes.String, func(column arrow.Array) (arrow.Array, error) { return asText(field, column) }
}

func inNanoseconds(zone string, unit time.Duration, count func(arrow.Array, int) int64) (arrow.DataType, converter) {
	t, limit := &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: zone}, int64(math.MaxInt64/unit)
	return t, func(column arrow.Array) (arrow.Array, error) {
		return mapValues(column, array.NewTimestampBuilder(memory.DefaultAllocator, t), func(i int) (arrow.Timestamp, error) {
			n := count(column, i)
			if n > limit || n < -limit {
				return 0, fault.Errorf(fault.Execution, "Grafana takes only times from 1678 to 2261; cast the column to VARCHAR")
			}
			return arrow.Timestamp(n * int64(unit)), nil
		})
	}
}

// asText writes values as the REST API does, but strings without their quotes.
func asText(field arrow.Field, column arrow.Array) (arrow.Array, error) {
	batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{column}, int64(column.Len()))
	defer batch.Release()
	rows, err := arrowjson.NewRows(batch)
	if err != nil {
		return nil, err
	}
	return mapValues(column, array.NewStringBuilder(memory.DefaultAllocator), func(i int) (string, error) {
		return arrowjson.Text(rows[0](nil, i)), nil
	})
}
