package engine

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
)

// Await runs the statement as far as its first batch, which for an aggregation
// is nearly all the way, and returns the error that Next would.
func (r *Result) Await() error {
	batch, err := r.source.Next()
	r.source = &awaited{r.source, batch, err}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// awaited is a source whose first batch, or end, has been read already.
type awaited struct {
	Source
	batch arrow.RecordBatch
	err   error
}

func (a *awaited) Next() (batch arrow.RecordBatch, err error) {
	if a.batch == nil && a.err == nil {
		return a.Source.Next()
	}
	batch, a.batch = a.batch, nil
	return batch, a.err
}

func (a *awaited) Close() {
	if a.batch != nil {
		a.batch.Release()
	}
	a.Source.Close()
}
