package engine

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/iceblink/iceblink/internal/plan"
)

// TypeKey is the key of the Arrow field metadata that names a field's SQL type
// where the Arrow type alone does not: HUGEINT and UHUGEINT are both
// decimal128, and several types travel as text.
const TypeKey = "iceblink.type"

// Statement is SQL for an engine to run.
type Statement struct {
	SQL string
	// Args are bound to $1, $2 and so on, each with exactly its own type.
	Args []plan.Value
	// Reuse keeps the statement prepared, for text that will come again.
	Reuse bool
	// AsWritten skips the optimizer: no filter is pushed down, no join is
	// reordered, and a comma join is a cross product. DuckDB optimizes a
	// prepared statement again on every run, which for a table of a few thousand
	// rows takes longer than the run. With Reuse, this plans it only once.
	AsWritten bool
	// Small says that there are too few rows for a second thread to help.
	Small bool
	// KeepFooters says that the Parquet files are large, and will be read again.
	KeepFooters bool
	// TimeZone is the name of a zone, or "" for UTC.
	TimeZone string
}

// Source yields the batches of a result.
type Source interface {
	// Next returns a batch that the caller must release, or io.EOF.
	Next() (arrow.RecordBatch, error)
	// Close is called exactly once.
	Close()
}

// Result is a stream of rows. It must be closed, and is not safe for
// concurrent use.
type Result struct {
	// Fields are the columns, with DuckDB's type names. The slice may be shared
	// between results: change it only through Rename.
	Fields []plan.Field

	schema  *arrow.Schema
	source  Source
	batch   arrow.RecordBatch
	rows    int64
	err     error
	onClose []func()
}

var errClosed = errors.New("read a closed result")

// NewResult returns the result that source yields. Its batches have the types
// of schema.
func NewResult(fields []plan.Field, schema *arrow.Schema, source Source) *Result {
	return &Result{Fields: fields, schema: schema, source: source}
}

// Schema returns the Arrow schema of the batches.
func (r *Result) Schema() *arrow.Schema { return r.schema }

// Next returns the next batch, or io.EOF after the last. The result owns the
// batch: it is valid until the next call of Next or Close, unless retained.
func (r *Result) Next() (arrow.RecordBatch, error) {
	r.releaseBatch()
	if r.err != nil {
		return nil, r.err
	}
	if r.source == nil {
		return nil, errClosed
	}
	batch, err := r.source.Next()
	if err != nil {
		r.err = err
		return nil, err
	}
	if batch.Schema() != r.schema {
		defer batch.Release()
		r.batch = array.NewRecordBatch(r.schema, batch.Columns(), batch.NumRows())
	} else {
		r.batch = batch
	}
	r.rows += batch.NumRows()
	return r.batch, nil
}

// Batches yields what Next would, and ends with the rows or after an error.
func (r *Result) Batches(yield func(arrow.RecordBatch, error) bool) {
	for {
		batch, err := r.Next()
		if errors.Is(err, io.EOF) || !yield(batch, err) || err != nil {
			return
		}
	}
}

// Rows returns how many rows Next has yielded so far.
func (r *Result) Rows() int64 { return r.rows }

// Rename gives the columns new names, one for each.
func (r *Result) Rename(names []string) {
	if slices.EqualFunc(r.Fields, names, func(f plan.Field, name string) bool { return f.Name == name }) {
		return
	}
	r.Fields = slices.Clone(r.Fields)
	columns := r.schema.Fields()
	for i, name := range names {
		r.Fields[i].Name, columns[i].Name = name, name
	}
	r.schema = arrow.NewSchema(columns, nil)
}

// OnClose arranges for Close to call f once the engine has let go of the
// statement. Like deferred calls, the last added runs first.
func (r *Result) OnClose(f func()) { r.onClose = append(r.onClose, f) }

// Close stops the statement and frees the result. Later calls do nothing.
func (r *Result) Close() {
	if r.source == nil {
		return
	}
	r.releaseBatch()
	r.source.Close()
	r.source = nil
	for _, f := range slices.Backward(r.onClose) {
		f()
	}
}

func (r *Result) releaseBatch() {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
}
