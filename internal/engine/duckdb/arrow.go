package duckdb

// The bindings export this function only under a build tag, which would break
// a plain "go install". They link the library that defines it.

// void *duckdb_data_chunk_to_arrow(void *options, void *chunk, void *array);
import "C"

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	capi "github.com/duckdb/duckdb-go-bindings"
)

// toArrow copies chunk into a batch, whose memory is freed when it is released.
func (c *conn) toArrow(ctx context.Context, chunk capi.DataChunk, schema *arrow.Schema) (arrow.RecordBatch, error) {
	exported := new(cdata.CArrowArray)
	failure := capi.ErrorData{Ptr: C.duckdb_data_chunk_to_arrow(c.arrow.Ptr, chunk.Ptr, unsafe.Pointer(exported))}
	if failure.Ptr != nil {
		defer capi.DestroyErrorData(&failure)
		if capi.ErrorDataHasError(failure) {
			return nil, classify(ctx, capi.ErrorDataMessage(failure))
		}
	}
	batch, err := cdata.ImportCRecordBatchWithSchema(exported, schema)
	if err != nil {
		return nil, fmt.Errorf("convert a result to Arrow: %w", err)
	}
	return batch, nil
}
