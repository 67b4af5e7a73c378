package catalog

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Term is a transform of a column, by which rows are partitioned or sorted.
type Term struct {
	// Transform is identity, year, month, day, hour, bucket, truncate or void.
	Transform string
	// Width is the number of buckets, or the width to truncate to.
	Width int
	// Path leads from a top-level column through structs to the source column.
	Path []Column

	transform iceberg.Transform
}

// Source returns the column that the term transforms.
func (t Term) Source() Column { return t.Path[len(t.Path)-1] }

// String spells the term as CreateTable takes it.
func (t Term) String() string {
	names := make([]string, len(t.Path))
	for i, c := range t.Path {
		if names[i] = c.Name; !plan.IsIdentifier(c.Name) {
			names[i] = plan.QuoteName(c.Name)
		}
	}
	switch column := strings.Join(names, "."); {
	case t.Transform == "identity":
		return column
	case t.Width > 0:
		return fmt.Sprintf("%s(%d, %s)", t.Transform, t.Width, column)
	default:
		return t.Transform + "(" + column + ")"
	}
}

func newTerm(transform iceberg.Transform, path []Column) Term {
	name, width, _ := strings.Cut(strings.TrimSuffix(transform.String(), "]"), "[")
	term := Term{Transform: name, Path: path, transform: transform}
	term.Width, _ = strconv.Atoi(width)
	return term
}

// Partitioning returns the terms by which new rows are partitioned.
func (t *Table) Partitioning() []Term {
	var terms []Term
	for _, field := range t.defaultSpec().Fields() {
		path := t.Current().schema.pathTo(field.SourceID())
		if path == nil {
			path = []Column{{Field: plan.Field{Name: field.Name}}} // Format v1 keeps dropped fields, as void.
		}
		terms = append(terms, newTerm(field.Transform, path))
	}
	return terms
}

func (t *Table) defaultSpec() *iceberg.PartitionSpec {
	return &t.specs()[int32(t.meta.DefaultPartitionSpec())].spec
}

var transformCall = regexp.MustCompile(`^(\w+)\s*\((?s:(.+))\)$`)

// term parses c, day(c) or bucket(8, c). Trino's order of arguments and Spark's plurals work too.
func (s *schema) term(text string) (Term, error) {
	name, column := "identity", strings.TrimSpace(text)
	if call := transformCall.FindStringSubmatch(column); call != nil && s.named(column) == nil {
		arguments := plan.SplitList(call[2])
		name, column = strings.TrimSuffix(strings.ToLower(call[1]), "s"), arguments[0]
		if len(arguments) == 2 {
			if _, err := strconv.Atoi(column); err != nil {
				slices.Reverse(arguments)
			}
			name, column = name+"["+arguments[0]+"]", arguments[1]
		} else if len(arguments) > 2 {
			name = ""
		}
	}
	transform, err := iceberg.ParseTransform(name)
	if _, unknown := transform.(iceberg.UnknownTransform); err != nil || unknown {
		return Term{}, fault.Errorf(fault.InvalidQuery,
			"%s: want a column, or year(c), month(c), day(c), hour(c), bucket(n, c) or truncate(n, c)", text)
	}
	c := s.named(column)
	if c == nil {
		return Term{}, fault.Errorf(fault.InvalidQuery, "%s: there is no column %s", text, column)
	}
	if !transform.CanTransform(c.source) {
		return Term{}, fault.Errorf(fault.InvalidQuery, "%s: column %s has the wrong type for that, %s", text, c.Name, c.Type)
	}
	return newTerm(transform, []Column{*c}), nil
}

// named finds a top-level column by its name, which may be quoted, in any case.
func (s *schema) named(name string) *Column {
	for i, c := range s.columns {
		if strings.EqualFold(c.Name, name) || strings.EqualFold(plan.QuoteName(c.Name), name) {
			return &s.columns[i]
		}
	}
	return nil
}

// value parses a partition value, in the form that StagedFile describes.
func (t Term) value(text sql.NullString) (any, error) {
	if !text.Valid {
		return nil, nil
	}
	s := text.String
	switch result := t.transform.ResultType(t.Source().source); result.(type) {
	case iceberg.StringType:
		return s, nil
	case iceberg.BinaryType:
		return hex.DecodeString(s)
	case iceberg.UUIDType:
		return uuid.Parse(s)
	case iceberg.BooleanType:
		return strconv.ParseBool(s)
	case iceberg.Float32Type:
		number, err := strconv.ParseFloat(strings.Replace(s, "-nan", "nan", 1), 32)
		return float32(number), err
	case iceberg.Float64Type:
		return strconv.ParseFloat(strings.Replace(s, "-nan", "nan", 1), 64)
	case iceberg.DecimalType:
		return parseDecimal(s, result.(iceberg.DecimalType).Scale())
	default:
		number, err := strconv.ParseInt(s, 10, 64)
		return typedInteger(number, result), err
	}
}

func parseDecimal(unscaled string, scale int) (any, error) {
	number, ok := new(big.Int).SetString(unscaled, 10)
	if !ok {
		return nil, fmt.Errorf("%q is not an integer", unscaled)
	}
	return iceberg.Decimal{Val: decimal128.FromBigInt(number), Scale: scale}, nil
}

func typedInteger(number int64, t iceberg.Type) any {
	switch t.(type) {
	case iceberg.Int32Type:
		return int32(number)
	case iceberg.DateType:
		return iceberg.Date(number)
	case iceberg.TimeType:
		return iceberg.Time(number)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.Timestamp(number)
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNano(number)
	}
	return number
}
