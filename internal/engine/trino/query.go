package trino

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/util"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
)

const (
	batchRows = 2048
	// heldBytes is how much of a result waits for a guard that may yet hand the query back.
	heldBytes = 32 << 20
)

// Query runs what Print returned, and gives the rows the columns of like. Its
// error may be a *Declined, which the result's never is. Ending ctx, or closing the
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
	guarded := strings.Contains(query, guardMessage)
	for size := int64(0); size == 0 || guarded && size < heldBytes; {
		batch, err := s.read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			s.Close()
			return nil, err
		}
		s.held, size = append(s.held, batch), size+max(util.TotalRecordSize(batch), 1)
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
	held    []arrow.RecordBatch
}

func (s *stream) Next() (batch arrow.RecordBatch, err error) {
	if len(s.held) > 0 {
		batch, s.held[0] = s.held[0], nil
		s.held = s.held[1:]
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
	for _, batch := range s.held {
		batch.Release()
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
		switch column.Type().ID() {
		case arrow.DECIMAL128:
			return appendDecimal(column, value)
		case arrow.DATE32, arrow.TIMESTAMP:
			return appendTime(column, value)
		default:
			return appendTo(column, value)
		}
	case float64:
		if column.Type().ID() == arrow.FLOAT32 {
			return appendTo(column, float32(value))
		}
		return appendTo(column, value)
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

func appendTime(column array.Builder, text string) error {
	switch t, err := parseTime(text); {
	case err != nil:
		return fmt.Errorf("a column of type %s got %q from Trino", column.Type(), text)
	case column.Type().ID() == arrow.DATE32:
		return appendTo(column, arrow.Date32FromTime(t))
	default:
		return appendTo(column, arrow.Timestamp(t.UnixMicro()))
	}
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
