package query

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/internal/units"
)

// execution is one statement, from its arrival until it is in the history.
type execution struct {
	id        string
	principal *Principal
	request   Request
	started   time.Time
	ctx       context.Context
	cancel    context.CancelCauseFunc

	// These are read while it runs.
	hasTurn, isCommand atomic.Bool
	rows               atomic.Int64

	// The rest belongs to the goroutine that runs it, and then to the history.
	timer *time.Timer
	// sql has the parameters filled in.
	sql, notice               string
	queued, planning, elapsed time.Duration
	acceleration              planner.Acceleration
	// planBytes is about the memory that acceleration keeps alive.
	planBytes                int
	baseOnly, cached, update bool
	err                      error
}

// executions holds those that have not finished.
type executions struct {
	mu   sync.Mutex
	byID map[string]*execution
	// latest makes start times unique, so that the history can be paged by them.
	latest int64
}

func (all *executions) list() []*execution {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.byID))
}

// begin gives a statement its id, and a turn or a place in the queue.
func (s *Service) begin(ctx context.Context, request Request) (*execution, error) {
	e := &execution{principal: PrincipalOf(ctx), request: request, sql: request.SQL}
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	s.running.mu.Lock()
	e.started = time.Now()
	micros := e.started.UnixMicro()
	if ahead := s.running.latest + 1 - micros; ahead > 0 && ahead < time.Millisecond.Microseconds() {
		e.started, micros = e.started.Add(time.Duration(ahead)*time.Microsecond), micros+ahead
	}
	s.running.latest, e.id = micros, s.idPrefix+strconv.FormatInt(micros, 36)
	s.running.byID[e.id] = e
	s.running.mu.Unlock()

	hasTurn, err := s.gate.join()
	if err != nil {
		return nil, s.finish(e, err)
	}
	e.hasTurn.Store(hasTurn)
	limit := s.limits.Timeout
	if request.Timeout > 0 && (limit == 0 || request.Timeout < limit) {
		limit = request.Timeout
	}
	if limit > 0 {
		e.timer = time.AfterFunc(limit, func() { e.cancel(errTooSlow(limit)) })
	}
	return e, nil
}

func (s *Service) awaitTurn(e *execution) error {
	if e.hasTurn.Load() {
		return nil
	}
	err := s.gate.wait(e.ctx)
	e.queued = time.Since(e.started)
	e.hasTurn.Store(err == nil)
	return err
}

func (e *execution) stopTimer() {
	if e.timer != nil {
		e.timer.Stop()
	}
}

// blame replaces a bare cancellation with its cause.
func (e *execution) blame(err error) error {
	if e.ctx.Err() != nil && fault.Is(err, fault.Cancelled) {
		return context.Cause(e.ctx)
	}
	return err
}

// finish frees a statement's turn and records it. It returns the error that its sender should see.
func (s *Service) finish(e *execution, err error) error {
	e.err, e.elapsed = e.blame(err), time.Since(e.started)
	err = e.err
	e.stopTimer()
	e.cancel(nil)
	if e.hasTurn.Load() {
		s.gate.leave()
	}
	// It is in the history first, so that it is never nowhere.
	s.history.add(e)
	s.running.mu.Lock()
	delete(s.running.byID, e.id)
	s.running.mu.Unlock()
	return err
}

var (
	errCancelled = fault.Errorf(fault.Cancelled, "the statement was cancelled")
	errAbandoned = fault.Errorf(fault.Cancelled, "the client left before the last row")
)

// Cancel stops a statement that the caller may see. One that has finished stays as it is.
func (s *Service) Cancel(ctx context.Context, id string) error {
	s.running.mu.Lock()
	e := s.running.byID[id]
	s.running.mu.Unlock()
	if e != nil && PrincipalOf(ctx).sees(e.principal) {
		e.cancel(errCancelled)
		return nil
	}
	_, err := s.Query(ctx, id)
	return err
}

// CancelAllOf stops the statements of a principal whose token was revoked.
func (s *Service) CancelAllOf(principalID string) {
	for _, e := range s.running.list() {
		if e.principal.ID == principalID {
			e.cancel(fault.Errorf(fault.Unauthenticated, "the token was revoked"))
		}
	}
}

// Busy returns how many statements are running, and how many wait for a turn.
func (s *Service) Busy() (running, queued int) { return len(s.gate.turns), int(s.gate.waiting.Load()) }

// keptSQLBytes is how much of a statement, or of its error, the history holds.
const keptSQLBytes = 32 << 10

func clip(text string) (_ string, clipped bool) {
	if len(text) <= keptSQLBytes {
		return text, false
	}
	return store.Storable(text[:keptSQLBytes] + "…"), true
}

// progress describes a statement that may still be running.
func (e *execution) progress() store.Query {
	q := store.Query{
		ID: e.id, TokenID: e.principal.ID, User: e.principal.Name, Protocol: cmp.Or(e.request.Protocol, "internal"),
		Kind: store.KindQuery, State: store.Queued, TimeZone: e.request.TimeZone,
		Started: e.started.Truncate(time.Microsecond).UTC(), ElapsedMS: units.Millis(time.Since(e.started)), Rows: e.rows.Load(),
	}
	q.SQL, q.Clipped = clip(e.request.SQL)
	if e.isCommand.Load() {
		q.Kind = store.KindCommand
	}
	if e.hasTurn.Load() {
		q.State = store.Running
	}
	return q
}

// outcome describes a statement that has finished.
func (e *execution) outcome() store.Query {
	q := e.progress()
	q.SQL, q.Clipped = clip(e.sql)
	q.State, q.ElapsedMS, q.QueuedMS, q.PlanningMS = store.Succeeded, units.Millis(e.elapsed), units.Millis(e.queued), units.Millis(e.planning)
	q.Reflections, q.StalenessMS, q.BaseOnly, q.Cached = e.acceleration.Reflections, units.Millis(e.acceleration.Staleness), e.baseOnly, e.cached
	if q.Kind == store.KindQuery {
		q.Engine = string(e.acceleration.Route.Engine())
	}
	if e.err != nil {
		q.Error, _ = clip(e.err.Error())
		if q.State, q.ErrorCode = store.Failed, fault.CodeOf(e.err); q.ErrorCode == fault.Cancelled {
			q.State = store.Cancelled
		}
	}
	return q
}

// delivery passes a statement's rows on, and finishes it when they are closed.
type delivery struct {
	service *Service
	*execution
	result    *engine.Result
	truncated bool
	// end is io.EOF or the failure, once either has been reached.
	end error
}

func (d *delivery) Next() (arrow.RecordBatch, error) {
	if d.end != nil {
		return nil, d.end
	}
	batch, err := d.result.Next()
	if err != nil {
		d.end = d.blame(err)
		return nil, d.end
	}
	if room := d.request.MaxRows - d.rows.Load(); d.request.MaxRows > 0 && batch.NumRows() > room {
		d.truncated, d.end = true, io.EOF
		batch = batch.NewSlice(0, room)
	} else {
		batch.Retain()
	}
	d.rows.Add(batch.NumRows())
	return batch, nil
}

func (d *delivery) Close() {
	d.result.Close()
	// A command has taken effect, whether or not its reply is read.
	if errors.Is(d.end, io.EOF) || d.isCommand.Load() {
		d.end = nil
	} else if d.end == nil {
		d.end = errAbandoned
	}
	_ = d.service.finish(d.execution, d.end)
}
