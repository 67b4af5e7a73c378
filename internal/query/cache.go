package query

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/memo"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
)

const (
	// One answer may take this share of the cache, and never more than maxAnswerBytes.
	answerShare    = 16
	maxAnswerBytes = 1 << 30
	// These are about what is kept beside the values and the plans.
	answerOverhead = 8 << 10
	arrayOverhead  = 512
	// idleAnswer frees the memory of answers whose tables have moved on.
	idleAnswer = time.Hour
)

// answer is a whole result, in Go's memory. It is immutable, and its batches are
// never released, so that eviction cannot free what a client is reading.
type answer struct {
	fields       []plan.Field
	schema       *arrow.Schema
	batches      []arrow.RecordBatch
	acceleration planner.Acceleration
	bytes        int64
}

// resultCache holds answers by all that decides them, so nothing in it is ever
// invalidated: a change makes another key.
type resultCache struct {
	answers   memo.Cache[planner.AnswerKey, *answer]
	maxAnswer int64
}

// newResultCache returns nil for a cache of no size.
func newResultCache(bytes int64) *resultCache {
	if bytes <= 0 {
		return nil
	}
	return &resultCache{maxAnswer: min(bytes/answerShare, maxAnswerBytes), answers: memo.New(memo.Options[planner.AnswerKey, *answer]{
		Max: bytes, Weight: func(_ planner.AnswerKey, a *answer) int { return int(a.bytes) }, Idle: idleAnswer,
	})}
}

func (a *answer) result() *engine.Result {
	return engine.NewResult(a.fields, a.schema, &replay{a.batches})
}

type replay struct{ batches []arrow.RecordBatch }

func (r *replay) Next() (arrow.RecordBatch, error) {
	if len(r.batches) == 0 {
		return nil, io.EOF
	}
	batch := r.batches[0]
	r.batches = r.batches[1:]
	batch.Retain()
	return batch, nil
}

func (*replay) Close() {}

// fill returns a result that enters the cache once it has been read to its end.
func (c *resultCache) fill(key planner.AnswerKey, result *engine.Result, e *execution) *engine.Result {
	a := &answer{fields: result.Fields, schema: result.Schema(), acceleration: e.acceleration, bytes: answerOverhead + int64(e.planBytes)}
	return engine.NewResult(a.fields, a.schema, &filling{c, key, result, a})
}

type filling struct {
	cache  *resultCache
	key    planner.AnswerKey
	result *engine.Result
	// answer is nil once it has grown too large.
	answer *answer
}

func (f *filling) Next() (arrow.RecordBatch, error) {
	batch, err := f.result.Next()
	if err == nil {
		batch.Retain()
	}
	if err == nil && f.answer != nil {
		f.answer.add(batch)
	}
	if f.answer != nil && f.answer.bytes > f.cache.maxAnswer {
		f.answer = nil
	}
	if f.answer != nil && errors.Is(err, io.EOF) {
		f.cache.answers.Set(f.key, f.answer)
	}
	return batch, err
}

func (f *filling) Close() { f.result.Close() }

func (a *answer) add(batch arrow.RecordBatch) {
	columns := make([]arrow.Array, batch.NumCols())
	for i, column := range batch.Columns() {
		columns[i] = array.MakeFromData(a.copyOf(column.Data()))
	}
	a.batches = append(a.batches, array.NewRecordBatch(a.schema, columns, batch.NumRows()))
}

// copyOf takes an array out of the engine's memory.
func (a *answer) copyOf(data arrow.ArrayData) arrow.ArrayData {
	a.bytes += arrayOverhead
	buffers := make([]*memory.Buffer, len(data.Buffers()))
	for i, buffer := range data.Buffers() {
		if buffer != nil {
			buffers[i] = memory.NewBufferBytes(slices.Clone(buffer.Bytes()))
			a.bytes += int64(buffer.Len())
		}
	}
	if data.DataType().ID() == arrow.DICTIONARY {
		return array.NewDataWithDictionary(data.DataType(), data.Len(), buffers, data.NullN(), data.Offset(), a.copyOf(data.Dictionary()).(*array.Data))
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = a.copyOf(child)
	}
	return array.NewData(data.DataType(), data.Len(), buffers, children, data.NullN(), data.Offset())
}
