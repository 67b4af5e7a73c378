package catalog

import (
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

const (
	blobType plan.Type = "BLOB"
	// maxPrecision is the most digits that a decimal has, in Iceberg and in DuckDB.
	maxPrecision = 38
)

// exactTypes are the primitive types that both sides have.
var exactTypes = map[plan.Type]iceberg.Type{
	plan.Boolean: iceberg.BooleanType{}, plan.Integer: iceberg.Int32Type{}, plan.BigInt: iceberg.Int64Type{},
	plan.Float: iceberg.Float32Type{}, plan.Double: iceberg.Float64Type{},
	plan.Date: iceberg.DateType{}, "TIME": iceberg.TimeType{},
	plan.Timestamp: iceberg.TimestampType{}, plan.TimestampTZ: iceberg.TimestampTzType{},
	"TIMESTAMP_NS": iceberg.TimestampNsType{}, "TIMESTAMPTZ_NS": iceberg.TimestampTzNsType{},
	plan.Varchar: iceberg.StringType{}, "UUID": iceberg.UUIDType{}, blobType: iceberg.BinaryType{},
}

// widerTypes say how the DuckDB types that Iceberg lacks are stored. A 128-bit
// integer of 39 digits fails the write.
var widerTypes = map[plan.Type]plan.Type{
	plan.TinyInt: plan.Integer, plan.SmallInt: plan.Integer, "UTINYINT": plan.Integer, "USMALLINT": plan.Integer,
	"UINTEGER": plan.BigInt, "UBIGINT": plan.DecimalType(20, 0),
	plan.HugeInt: plan.DecimalType(maxPrecision, 0), "UHUGEINT": plan.DecimalType(maxPrecision, 0),
	"TIMESTAMP_S": plan.Timestamp, "TIMESTAMP_MS": plan.Timestamp,
	"JSON": plan.Varchar, `"NULL"`: plan.Integer, "NULL": plan.Integer,
}

var duckTypes = func() map[string]plan.Type {
	// A column of unknown type is all NULL, which DuckDB shows as INTEGER.
	names := map[string]plan.Type{"unknown": plan.Integer, "variant": "VARIANT"}
	for name, t := range exactTypes {
		names[t.Type()] = name
	}
	return names
}()

var (
	listSuffix = regexp.MustCompile(`\[\d*\]$`)
	memberName = regexp.MustCompile(`^(?s:"((?:[^"]|"")*)"|(\w+)) `)
)

// spellType returns the column's type as DESCRIBE prints it.
func (c Column) spellType() plan.Type {
	switch c.Nesting {
	case List:
		return c.Members[0].Type + "[]"
	case Map:
		return "MAP(" + c.Members[0].Type + ", " + c.Members[1].Type + ")"
	case Struct:
		member := func(m Column) string { return plan.MemberName(m.Name) + " " + string(m.Type) }
		return plan.Type("STRUCT(" + plan.JoinEach(c.Members, ", ", member) + ")")
	default:
	}
	switch t := c.source.(type) {
	case iceberg.DecimalType:
		return plan.DecimalType(t.Precision(), t.Scale())
	case iceberg.FixedType:
		return blobType
	case iceberg.GeometryType, iceberg.GeographyType:
		return "GEOMETRY"
	}
	return duckTypes[c.source.Type()]
}

// StoredType returns the type that a column has once it is in a table, or
// fault.Unsupported if Iceberg cannot hold it.
func StoredType(t plan.Type) (plan.Type, error) {
	stored, err := icebergType(string(t))
	if err != nil {
		return "", err
	}
	return newColumns([]iceberg.NestedField{{Type: stored}})[0].Type, nil
}

// icebergType returns the type that stores a DuckDB type. Its fields have no ids yet.
func icebergType(text string) (iceberg.Type, error) {
	name := plan.Type(text)
	if wider, ok := widerTypes[name]; ok {
		name = wider
	}
	if t, ok := exactTypes[name]; ok {
		return t, nil
	}
	if suffix := listSuffix.FindString(text); suffix != "" {
		element, err := icebergType(strings.TrimSuffix(text, suffix))
		return &iceberg.ListType{Element: element}, err
	}
	if precision, scale, ok := name.Decimal(); ok && precision <= maxPrecision {
		return iceberg.DecimalTypeOf(precision, scale), nil
	}
	head, inner, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	arguments := plan.SplitList(inner)
	switch {
	case head == "ENUM":
		return iceberg.StringType{}, nil
	case head == "MAP" && len(arguments) == 2:
		key, err := icebergType(arguments[0])
		if err != nil {
			return nil, err
		}
		value, err := icebergType(arguments[1])
		return &iceberg.MapType{KeyType: key, ValueType: value}, err
	case head == "STRUCT" && len(arguments) > 0:
		return structType(text, arguments)
	}
	return nil, noSuchType(text)
}

func structType(text string, members []string) (iceberg.Type, error) {
	var t iceberg.StructType
	for _, member := range members {
		name := memberName.FindStringSubmatch(member)
		if name == nil {
			return nil, noSuchType(text)
		}
		memberType, err := icebergType(member[len(name[0]):])
		if err != nil {
			return nil, err
		}
		t.FieldList = append(t.FieldList, iceberg.NestedField{Name: strings.ReplaceAll(name[1], `""`, `"`) + name[2], Type: memberType})
	}
	return &t, nil
}

func noSuchType(text string) error {
	return fault.Errorf(fault.Unsupported, "an Iceberg table cannot hold the type %s: cast it to another, such as VARCHAR", text)
}
