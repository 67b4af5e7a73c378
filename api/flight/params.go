package flight

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/query"
)

// valueOverhead is counted for each value beside its text, so that the limit
// also holds for columns that take no bytes on the wire.
const valueOverhead = 16

// readParams returns each row of values as SQL literals, and their size.
func readParams(reader flight.MessageReader) (rows [][]any, bytes int, err error) {
	w := &literalWriter{budget: maxMessageBytes}
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := 0; i < int(batch.NumRows()) && batch.NumCols() > 0; i++ {
			row := make([]any, batch.NumCols())
			for j, column := range batch.Columns() {
				text, err := w.literal(column, i)
				if err != nil {
					return nil, 0, fmt.Errorf("parameter %d: %w", j+1, err)
				}
				row[j] = query.Literal(text)
			}
			rows = append(rows, row)
		}
	}
	if err := reader.Err(); err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, invalid("read the parameters: %w", err)
	}
	return rows, maxMessageBytes - w.budget, nil
}

// literalWriter writes Arrow values as SQL of the same type, until its budget of bytes is spent.
type literalWriter struct{ budget int }

func (w *literalWriter) literal(values arrow.Array, i int) (text string, err error) {
	switch a := values.(type) {
	case *array.DenseUnion:
		return w.literal(a.Field(a.ChildID(i)), int(a.ValueOffset(i)))
	case *array.SparseUnion:
		return w.literal(a.Field(a.ChildID(i)), i)
	}
	if values.DataType().ID() == arrow.NULL || values.IsNull(i) {
		text = "NULL"
	} else if text, err = w.nonNull(values, i); err != nil {
		return "", err
	}
	if w.budget -= len(text) + valueOverhead; w.budget < 0 {
		return "", fault.Errorf(fault.LimitExceeded, "the parameters come to more than %d bytes", maxMessageBytes)
	}
	return text, nil
}

var integerTypes = map[arrow.Type]plan.Type{
	arrow.INT8: plan.TinyInt, arrow.INT16: plan.SmallInt, arrow.INT32: plan.Integer, arrow.INT64: plan.BigInt,
	arrow.UINT8: "UTINYINT", arrow.UINT16: "USMALLINT", arrow.UINT32: "UINTEGER", arrow.UINT64: "UBIGINT",
}

func cast(text string, t plan.Type) string {
	return "CAST(" + plan.QuoteText(text) + " AS " + string(t) + ")"
}

func (w *literalWriter) nonNull(values arrow.Array, i int) (string, error) {
	if t, ok := integerTypes[values.DataType().ID()]; ok {
		return "CAST(" + values.ValueStr(i) + " AS " + string(t) + ")", nil
	}
	switch a := values.(type) {
	case *array.Boolean:
		return strconv.FormatBool(a.Value(i)), nil
	case *array.Float32:
		return plan.Value{Type: plan.Float, Float: float64(a.Value(i))}.SQL(), nil
	case *array.Float64:
		return plan.Value{Type: plan.Double, Float: a.Value(i)}.SQL(), nil
	case *array.Decimal32:
		return decimalLiteral(big.NewInt(int64(a.Value(i))), a)
	case *array.Decimal64:
		return decimalLiteral(big.NewInt(int64(a.Value(i))), a)
	case *array.Decimal128:
		return decimalLiteral(a.Value(i).BigInt(), a)
	case *array.Decimal256:
		return decimalLiteral(a.Value(i).BigInt(), a)
	case interface{ Value(int) string }:
		return plan.QuoteText(a.Value(i)), nil
	case interface{ Value(int) []byte }:
		return "unhex('" + hex.EncodeToString(a.Value(i)) + "')", nil
	case *extensions.UUIDArray:
		return cast(a.Value(i).String(), "UUID"), nil
	case array.ExtensionArray:
		return w.literal(a.Storage(), i)
	case *array.Dictionary:
		return w.literal(a.Dictionary(), a.GetValueIndex(i))
	case *array.Map:
		entries, err := w.list(a, i)
		return "map_from_entries(" + entries + ")", err
	case array.ListLike:
		return w.list(a, i)
	case *array.Struct:
		members := make([]string, a.NumField())
		for n, field := range a.DataType().(*arrow.StructType).Fields() {
			member, err := w.literal(a.Field(n), i)
			if err != nil {
				return "", err
			}
			members[n] = plan.QuoteText(field.Name) + ": " + member
		}
		return "{" + strings.Join(members, ", ") + "}", nil
	}
	return timeLiteral(values, i)
}

func (w *literalWriter) list(a array.ListLike, i int) (string, error) {
	var items []string
	for at, end := a.ValueOffsets(i); at < end; at++ {
		item, err := w.literal(a.ListValues(), int(at))
		if err != nil {
			return "", err
		}
		items = append(items, item)
	}
	return "[" + strings.Join(items, ", ") + "]", nil
}

const maxDecimalDigits = 38

func decimalLiteral(unscaled *big.Int, values arrow.Array) (string, error) {
	t := values.DataType().(arrow.DecimalType)
	precision, scale := min(int(t.GetPrecision()), maxDecimalDigits), int(t.GetScale())
	if scale < 0 || scale > maxDecimalDigits {
		return "", invalid("a decimal's scale must be from 0 to %d, not %d", maxDecimalDigits, scale)
	}
	value := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
	return cast(value.FloatString(scale), plan.DecimalType(max(precision, scale), scale)), nil
}

func timeLiteral(values arrow.Array, i int) (string, error) {
	switch a := values.(type) {
	case *array.Date32:
		return instantLiteral(a.Value(i).ToTime(), plan.Date)
	case *array.Date64:
		return instantLiteral(a.Value(i).ToTime(), plan.Date)
	case *array.Timestamp:
		t := a.DataType().(*arrow.TimestampType)
		if t.TimeZone != "" {
			return instantLiteral(a.Value(i).ToTime(t.Unit), plan.TimestampTZ)
		}
		return instantLiteral(a.Value(i).ToTime(t.Unit), plan.Timestamp)
	case *array.Time32:
		return clockLiteral(a.Value(i).ToTime(a.DataType().(*arrow.Time32Type).Unit)), nil
	case *array.Time64:
		return clockLiteral(a.Value(i).ToTime(a.DataType().(*arrow.Time64Type).Unit)), nil
	case *array.Duration:
		return intervalLiteral(0, 0, int64(a.Value(i)), a.DataType().(*arrow.DurationType).Unit)
	case *array.MonthInterval:
		return intervalLiteral(int32(a.Value(i)), 0, 0, arrow.Second)
	case *array.DayTimeInterval:
		return intervalLiteral(0, a.Value(i).Days, int64(a.Value(i).Milliseconds), arrow.Millisecond)
	case *array.MonthDayNanoInterval:
		return intervalLiteral(a.Value(i).Months, a.Value(i).Days, a.Value(i).Nanoseconds, arrow.Nanosecond)
	}
	return "", fault.Errorf(fault.Unsupported, "a value of the Arrow type %s cannot be bound", values.DataType())
}

func instantLiteral(instant time.Time, t plan.Type) (string, error) {
	switch instant = instant.UTC(); {
	case instant.Year() < 1 || instant.Year() > 9999:
		return "", invalid("the year %d is not from 1 to 9999", instant.Year())
	case instant.Nanosecond()%1000 == 0:
		return plan.TimeValue(t, instant.UnixMicro()).SQL(), nil
	case t == plan.TimestampTZ:
		return cast(instant.Format(time.RFC3339Nano), "TIMESTAMPTZ_NS"), nil
	}
	return cast(instant.Format("2006-01-02 15:04:05.999999999"), "TIMESTAMP_NS"), nil
}

func clockLiteral(clock time.Time) string {
	text := clock.UTC().Format("15:04:05.999999999")
	if clock.Nanosecond()%1000 != 0 {
		return cast(text, "TIME_NS")
	}
	return cast(text, "TIME")
}

func intervalLiteral(months, days int32, count int64, unit arrow.TimeUnit) (string, error) {
	if unit == arrow.Nanosecond {
		if count%1000 != 0 {
			return "", invalid("an interval holds whole microseconds, not %d nanoseconds", count)
		}
		count, unit = count/1000, arrow.Microsecond
	}
	return cast(fmt.Sprintf("%d months %d days %d %s", months, days, count, unit), "INTERVAL"), nil
}
