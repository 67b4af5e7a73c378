package trino

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
)

const batchRows = 2048

// Query runs what Print returned, and gives the rows the columns of like. An
// error before the first batch may be a *Declined. Ending ctx, or closing the
// result, cancels the statement on the cluster.
func (e *Engine) Query(ctx context.Context, query string, like *engine.Result) (*engine.Result, error) {
	s := &stream{}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.ctx, s.stop = e.watch(s.ctx)
	var err error
	if s.rows, err = e.db.QueryContext(s.ctx, query); err != nil { //nolint:rowserrcheck // read checks.
		s.cancel()
		s.stop()
		return nil, classify(ctx, err)
	}
	s.builder = array.NewRecordBuilder(memory.DefaultAllocator, like.Schema())
	if s.first, err = s.read(); err != nil && !errors.Is(err, io.EOF) {
		s.Close()
		return nil, err
	}
	return engine.NewResult(like.Fields, like.Schema(), s), nil
}

type stream struct {
	ctx    context.Context
	cancel context.CancelFunc
	// stop is nil once the cluster has finished the statement.
	stop    func()
	rows    *sql.Rows
	builder *array.RecordBuilder
	first   arrow.RecordBatch
}

func (s *stream) Next() (batch arrow.RecordBatch, err error) {
	if batch, s.first = s.first, nil; batch != nil {
		return batch, nil
	}
	batch, err = s.read()
	if late := (*Declined)(nil); errors.As(err, &late) {
		err = fault.Errorf(fault.Execution, "%s; the hint /*+ engine(duckdb) */ keeps the query here", late.Reason)
	}
	return batch, err
}

func (s *stream) read() (arrow.RecordBatch, error) {
	columns := s.builder.Fields()
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	count := 0
	for ; count < batchRows && s.rows.Next(); count++ {
		if err := s.rows.Scan(targets...); err != nil {
			return nil, classify(s.ctx, err)
		}
		for i, value := range values {
			if err := appendValue(columns[i], value); err != nil {
				return nil, err
			}
		}
	}
	if err := s.rows.Err(); err != nil {
		return nil, classify(s.ctx, err)
	} else if count < batchRows {
		s.stop = nil
	}
	if count == 0 {
		return nil, io.EOF
	}
	return s.builder.NewRecordBatch(), nil
}

func (s *stream) Close() {
	if s.first != nil {
		s.first.Release()
	}
	// Otherwise the client would wait for more rows.
	if s.cancel(); s.stop != nil {
		s.stop()
	}
	_ = s.rows.Close()
	s.builder.Release()
}

func appendValue(column array.Builder, value any) error {
	switch value := value.(type) {
	case nil:
		column.AppendNull()
		return nil
	case bool:
		return appendTo(column, value)
	case []byte:
		return appendTo(column, value)
	case string:
		if column.Type().ID() == arrow.DECIMAL128 {
			return appendDecimal(column, value)
		}
		return appendTo(column, value)
	case float64:
		if column.Type().ID() == arrow.FLOAT32 {
			return appendTo(column, float32(value))
		}
		return appendTo(column, value)
	case time.Time:
		if column.Type().ID() == arrow.DATE32 {
			return appendTo(column, arrow.Date32FromTime(value))
		}
		return appendTo(column, arrow.Timestamp(value.UnixMicro()))
	case int64:
		switch column.Type().ID() {
		case arrow.INT8:
			return appendTo(column, int8(value))
		case arrow.INT16:
			return appendTo(column, int16(value))
		case arrow.INT32:
			return appendTo(column, int32(value))
		default:
			return appendTo(column, value)
		}
	}
	return appendTo(column, value)
}

func appendTo[T any](column array.Builder, value T) error {
	typed, ok := column.(interface{ Append(T) })
	if !ok {
		return fmt.Errorf("a column of type %s got a %T from Trino", column.Type(), value)
	}
	typed.Append(value)
	return nil
}

// appendDecimal reads the digits as an integer. Arrow's own parser goes through a float.
func appendDecimal(column array.Builder, text string) error {
	_, fraction, _ := strings.Cut(text, ".")
	unscaled, ok := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
	if !ok || len(fraction) != int(column.Type().(*arrow.Decimal128Type).Scale) {
		return fmt.Errorf("a column of type %s got %q from Trino", column.Type(), text)
	}
	return appendTo(column, decimal128.FromBigInt(unscaled))
}
