package duckdb

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/plan"
)

// sqlType is a DuckDB type and the way that its values reach Arrow.
type sqlType struct {
	// name is as DESCRIBE spells it.
	name string
	// carrier is the type to cast to first, when DuckDB's own conversion to
	// Arrow would lose or garble values. Otherwise it equals name.
	carrier string
	arrow   arrow.DataType
	// tagged is set when the Arrow type does not say which SQL type this is.
	tagged bool
}

func native(name string, t arrow.DataType) sqlType {
	return sqlType{name: name, carrier: name, arrow: t}
}

func tagged(name string, t arrow.DataType) sqlType {
	return sqlType{name: name, carrier: name, arrow: t, tagged: true}
}

func asText(name string) sqlType {
	return sqlType{name: name, carrier: "VARCHAR", arrow: arrow.BinaryTypes.String, tagged: true}
}

var scalarTypes = map[capi.Type]sqlType{
	capi.TypeSQLNull:       native(`"NULL"`, arrow.Null),
	capi.TypeBoolean:       native("BOOLEAN", arrow.FixedWidthTypes.Boolean),
	capi.TypeTinyInt:       native("TINYINT", arrow.PrimitiveTypes.Int8),
	capi.TypeSmallInt:      native("SMALLINT", arrow.PrimitiveTypes.Int16),
	capi.TypeInteger:       native("INTEGER", arrow.PrimitiveTypes.Int32),
	capi.TypeBigInt:        native("BIGINT", arrow.PrimitiveTypes.Int64),
	capi.TypeUTinyInt:      native("UTINYINT", arrow.PrimitiveTypes.Uint8),
	capi.TypeUSmallInt:     native("USMALLINT", arrow.PrimitiveTypes.Uint16),
	capi.TypeUInteger:      native("UINTEGER", arrow.PrimitiveTypes.Uint32),
	capi.TypeUBigInt:       native("UBIGINT", arrow.PrimitiveTypes.Uint64),
	capi.TypeFloat:         native("FLOAT", arrow.PrimitiveTypes.Float32),
	capi.TypeDouble:        native("DOUBLE", arrow.PrimitiveTypes.Float64),
	capi.TypeVarchar:       native("VARCHAR", arrow.BinaryTypes.String),
	capi.TypeBlob:          native("BLOB", arrow.BinaryTypes.Binary),
	capi.TypeDate:          native("DATE", arrow.FixedWidthTypes.Date32),
	capi.TypeTime:          native("TIME", arrow.FixedWidthTypes.Time64us),
	capi.TypeTimeNS:        native("TIME_NS", arrow.FixedWidthTypes.Time64ns),
	capi.TypeTimestamp:     native("TIMESTAMP", &arrow.TimestampType{Unit: arrow.Microsecond}),
	capi.TypeTimestampS:    native("TIMESTAMP_S", &arrow.TimestampType{Unit: arrow.Second}),
	capi.TypeTimestampMS:   native("TIMESTAMP_MS", &arrow.TimestampType{Unit: arrow.Millisecond}),
	capi.TypeTimestampNS:   native("TIMESTAMP_NS", &arrow.TimestampType{Unit: arrow.Nanosecond}),
	capi.TypeTimestampTZ:   native("TIMESTAMP WITH TIME ZONE", arrow.FixedWidthTypes.Timestamp_us),
	capi.TypeTimestampTZNS: native("TIMESTAMPTZ_NS", arrow.FixedWidthTypes.Timestamp_ns),
	capi.TypeInterval:      asText("INTERVAL"), // Arrow's nanoseconds wrap at 292 years, which a sum passes.
	capi.TypeHugeInt:       tagged("HUGEINT", &arrow.Decimal128Type{Precision: 38}),
	capi.TypeUUID:          tagged("UUID", arrow.BinaryTypes.String),
	capi.TypeUHugeInt:      asText("UHUGEINT"),
	capi.TypeBigNum:        asText("BIGNUM"),
	capi.TypeBit:           asText("BIT"),
	capi.TypeTimeTZ:        asText("TIME WITH TIME ZONE"),
	capi.TypeGeometry:      asText("GEOMETRY"),
	capi.TypeVariant:       {name: "VARIANT", carrier: "JSON", arrow: arrow.BinaryTypes.String, tagged: true},
}

func (t sqlType) field(name string) arrow.Field {
	f := arrow.Field{Name: name, Type: t.arrow, Nullable: true}
	if t.tagged {
		f.Metadata = arrow.NewMetadata([]string{engine.TypeKey}, []string{t.name})
	}
	return f
}

// readType describes t and destroys it.
func (e *Engine) readType(t capi.LogicalType) sqlType {
	defer capi.DestroyLogicalType(&t)
	described := e.readStructure(t)
	if alias := capi.LogicalTypeGetAlias(t); alias != "" {
		if described.carrier == described.name {
			described.carrier = alias
		}
		described.name, described.tagged = alias, true
	}
	return described
}

func (e *Engine) readStructure(t capi.LogicalType) sqlType {
	id := capi.GetTypeId(t)
	if scalar, ok := scalarTypes[id]; ok {
		return scalar
	}
	switch id {
	case capi.TypeDecimal:
		precision, scale := capi.DecimalWidth(t), capi.DecimalScale(t)
		return native(string(plan.DecimalType(int(precision), int(scale))),
			&arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)})
	case capi.TypeEnum:
		return readEnum(t)
	case capi.TypeList:
		item := e.readType(capi.ListTypeChildType(t))
		return sqlType{name: item.name + "[]", carrier: item.carrier + "[]", arrow: arrow.ListOfField(item.field("item"))}
	case capi.TypeArray:
		item, size := e.readType(capi.ArrayTypeChildType(t)), capi.ArrayTypeArraySize(t)
		suffix := fmt.Sprintf("[%d]", size)
		return sqlType{name: item.name + suffix, carrier: item.carrier + suffix,
			arrow: arrow.FixedSizeListOfField(int32(size), item.field("item"))}
	case capi.TypeMap:
		key, value := e.readType(capi.MapTypeKeyType(t)), e.readType(capi.MapTypeValueType(t))
		keyField := key.field("key")
		keyField.Nullable = false
		return sqlType{name: "MAP(" + key.name + ", " + value.name + ")", carrier: "MAP(" + key.carrier + ", " + value.carrier + ")",
			arrow: arrow.MapOfFields(keyField, value.field("value"))}
	case capi.TypeStruct:
		described, fields := e.readMembers("STRUCT", t, capi.StructTypeChildCount(t), capi.StructTypeChildName, capi.StructTypeChildType)
		described.arrow = arrow.StructOf(fields...)
		return described
	case capi.TypeUnion:
		described, fields := e.readMembers("UNION", t, capi.UnionTypeMemberCount(t), capi.UnionTypeMemberName, capi.UnionTypeMemberType)
		tags := make([]arrow.UnionTypeCode, len(fields))
		for i := range tags {
			tags[i] = arrow.UnionTypeCode(i)
		}
		described.arrow = arrow.SparseUnionOf(fields, tags)
		return described
	}
	// What the C API cannot describe, such as TYPE, still has a text form.
	return asText("UNKNOWN")
}

func readEnum(t capi.LogicalType) sqlType {
	labels := make([]string, capi.EnumDictionarySize(t))
	for i := range labels {
		labels[i] = plan.QuoteText(capi.EnumDictionaryValue(t, capi.IdxT(i)))
	}
	return native("ENUM("+strings.Join(labels, ", ")+")",
		&arrow.DictionaryType{IndexType: scalarTypes[capi.EnumInternalType(t)].arrow, ValueType: arrow.BinaryTypes.String})
}

// readMembers describes a struct or a union, but for its Arrow type.
func (e *Engine) readMembers(kind string, t capi.LogicalType, count capi.IdxT,
	nameOf func(capi.LogicalType, capi.IdxT) string, typeOf func(capi.LogicalType, capi.IdxT) capi.LogicalType,
) (sqlType, []arrow.Field) {
	names, carriers, fields := make([]string, count), make([]string, count), make([]arrow.Field, count)
	for i := range count {
		name, member := nameOf(t, i), e.readType(typeOf(t, i))
		label := plan.MemberName(name) + " "
		if name == "" {
			kind, label = "TUPLE", ""
		}
		names[i], carriers[i], fields[i] = label+member.name, label+member.carrier, member.field(name)
	}
	if count == 0 {
		return sqlType{name: kind, carrier: kind}, nil
	}
	return sqlType{name: kind + "(" + strings.Join(names, ", ") + ")", carrier: kind + "(" + strings.Join(carriers, ", ") + ")"}, fields
}
