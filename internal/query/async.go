package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// spoolOverhead is what a result counts for beside its file, so that the limit
// on bytes bounds their number too.
const spoolOverhead = 64 << 10

// spool keeps the results of asynchronous queries on disk.
type spool struct {
	dir   string
	bytes atomic.Int64
	// results holds a *spooled by query id.
	results sync.Map
}

// spooled is one result, as an Arrow IPC file. It outlives its statement by far,
// so it holds neither the text nor the plan.
type spooled struct {
	owner *Principal
	// discard stops the statement, and ends the wait for a client.
	discard context.CancelCauseFunc
	// freed is closed once its bytes no longer count.
	freed chan struct{}

	// done is closed once the rest is final.
	done     chan struct{}
	err      error
	path     string
	bytes    int64
	response Response
	fields   []plan.Field
	schema   *arrow.Schema
	// ends has, for each batch, the number of rows up to its end.
	ends []int64
}

// Submit starts a statement that outlives the request, and returns its id.
func (s *Service) Submit(ctx context.Context, request Request) (string, error) {
	result := &spooled{owner: PrincipalOf(ctx), done: make(chan struct{}), freed: make(chan struct{})}
	wanted, discard := context.WithCancelCause(WithPrincipal(s.background, result.owner))
	result.discard = discard
	var e *execution
	err := s.reserve(result, spoolOverhead)
	if err == nil {
		e, err = s.begin(wanted, request)
	}
	if err != nil {
		discard(err)
		s.free(result, 0)
		return "", err
	}
	id := e.id
	s.spool.results.Store(id, result)
	s.work.Go(func() {
		if result.err = s.fillSpool(e, result); result.err != nil {
			s.free(result, spoolOverhead)
		}
		close(result.done)
		s.work.Go(func() { s.expire(wanted, id, result) })
	})
	return id, nil
}

// expire frees a result once it is too old, or no longer wanted.
func (s *Service) expire(wanted context.Context, id string, result *spooled) {
	select {
	case <-wanted.Done():
	case <-time.After(s.limits.SpoolAge):
		result.discard(nil)
	}
	s.spool.results.Delete(id)
	s.free(result, 0)
	close(result.freed)
}

func (s *Service) reserve(result *spooled, bytes int64) error {
	if result.bytes += bytes; s.spool.bytes.Add(bytes) > int64(s.limits.SpoolSize) {
		return fault.Errorf(fault.LimitExceeded, "the results of asynchronous queries would take more than %d bytes (async_results_size); "+
			"discard some, or stream this one", s.limits.SpoolSize)
	}
	return nil
}

// free removes a result's file, and gives back all but some of its bytes.
func (s *Service) free(result *spooled, keep int64) {
	if result.path != "" {
		_ = os.Remove(result.path) // The next start clears what is left.
	}
	s.spool.bytes.Add(keep - result.bytes)
	result.bytes = keep
}

func (s *Service) fillSpool(e *execution, result *spooled) (err error) {
	defer fault.Recover(s.Log, &err)
	response, err := s.proceed(e)
	if err != nil {
		return err
	}
	defer response.Result.Close()
	result.fields, result.schema = response.Result.Fields, response.Result.Schema()
	if err := s.writeSpool(result, response.Result); err != nil {
		response.delivery.end = err
		return err
	}
	result.response = Response{
		ID: response.ID, Reflections: response.Reflections, Cached: response.Cached, Staleness: response.Staleness, Notice: response.Notice,
	}
	return nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (s *Service) writeSpool(result *spooled, rows *engine.Result) (err error) {
	if err := os.MkdirAll(s.spool.dir, 0o700); err != nil {
		return fmt.Errorf("keep the result: %w", err)
	}
	file, err := os.CreateTemp(s.spool.dir, "*.arrow")
	if err != nil {
		return fmt.Errorf("keep the result: %w", err)
	}
	result.path = file.Name()
	var refused error
	defer func() { err = cmp.Or(refused, err, file.Close()) }()
	out, err := ipc.NewFileWriter(writerFunc(func(p []byte) (int, error) {
		if refused = s.reserve(result, int64(len(p))); refused != nil {
			return 0, refused
		}
		return file.Write(p)
	}), ipc.WithSchema(rows.Schema()))
	for err == nil {
		var batch arrow.RecordBatch
		if batch, err = rows.Next(); err == nil {
			result.ends, err = append(result.ends, rows.Rows()), out.Write(batch)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return out.Close()
}

func (s *Service) spooledResult(ctx context.Context, id string) (*spooled, error) {
	if known, ok := s.spool.results.Load(id); ok && PrincipalOf(ctx).sees(known.(*spooled).owner) {
		return known.(*spooled), nil
	}
	return nil, errNoResult(id)
}

func errNoResult(id string) error {
	return fault.Errorf(fault.NotFound, "there is no result for the query %q: it was not asynchronous, or its result has expired", id)
}

// Page waits for a submitted statement to end, and returns up to limit of its
// rows from an offset, or its error. A limit of zero is none. The response is
// Truncated if more rows follow.
func (s *Service) Page(ctx context.Context, id string, offset, limit int64) (*Response, error) {
	result, err := s.spooledResult(ctx, id)
	if err != nil {
		return nil, err
	}
	select {
	case <-result.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if result.err != nil {
		return nil, result.err
	}
	p := &page{ends: result.ends, next: offset}
	if len(result.ends) > 0 {
		p.end = result.ends[len(result.ends)-1]
	}
	response := result.response
	if response.more = limit > 0 && limit < p.end-offset; response.more {
		p.end = offset + limit
	}
	if p.file, err = os.Open(result.path); errors.Is(err, os.ErrNotExist) {
		return nil, errNoResult(id)
	} else if err != nil {
		return nil, fmt.Errorf("read the result: %w", err)
	}
	if p.batches, err = ipc.NewFileReader(p.file); err != nil {
		return nil, errors.Join(fmt.Errorf("read the result: %w", err), p.file.Close())
	}
	response.Result = engine.NewResult(result.fields, result.schema, p)
	return &response, nil
}

// Discard stops a submitted statement, and frees its result.
func (s *Service) Discard(ctx context.Context, id string) error {
	result, err := s.spooledResult(ctx, id)
	if err != nil {
		return err
	}
	result.discard(errCancelled)
	select {
	case <-result.freed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// page yields the rows [next, end) of a spooled result.
type page struct {
	file      *os.File
	batches   *ipc.FileReader
	ends      []int64
	next, end int64
}

func (p *page) Next() (arrow.RecordBatch, error) {
	if p.next >= p.end {
		return nil, io.EOF
	}
	i := sort.Search(len(p.ends), func(i int) bool { return p.ends[i] > p.next })
	batch, err := p.batches.RecordBatchAt(i)
	if err != nil {
		return nil, fmt.Errorf("read the result: %w", err)
	}
	defer batch.Release()
	first, from := p.ends[i]-batch.NumRows(), p.next
	p.next = min(p.ends[i], p.end)
	return batch.NewSlice(from-first, p.next-first), nil
}

func (p *page) Close() { _, _ = p.batches.Close(), p.file.Close() }
