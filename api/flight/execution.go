package flight

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
)

const (
	// A result of up to readAheadBytes is finished, and gives up its place among
	// the running queries, whether or not anyone fetches it.
	readAheadBytes = 512 << 10
	// queuedFrames is how far a statement runs ahead of its client.
	queuedFrames = 8
	// stallTimeout frees the query of a client that has stopped reading.
	stallTimeout = 5 * time.Minute
)

var (
	errCancelled = fault.Errorf(fault.Cancelled, "the query was cancelled")
	errAbandoned = fault.Errorf(fault.Cancelled, "the query was cancelled, since nobody fetched its result")
	errStalled   = fault.Errorf(fault.Timeout, "the query was cancelled, since its client read nothing for %s", stallTimeout)
	errNoTicket  = fault.Errorf(fault.NotFound, "there is no such ticket: it was fetched already, has expired, or is another token's")
)

// execution is a statement that has started.
type execution struct {
	owner string
	// update is set if the statement has changed something.
	update bool
	style  style
	schema encodedSchema
	// report is the JSON that tells the client how the statement was answered.
	report []byte

	ctx    context.Context
	cancel context.CancelCauseFunc
	// fetched is closed when a client comes for the rows.
	fetched chan struct{}
	// frames is closed after the last, by when err is set.
	frames chan frame
	err    error
}

// Report is the app_metadata of a statement's FlightInfo.
type Report struct {
	ID          string   `json:"id"`
	Reflections []string `json:"reflections"`
	Cached      bool     `json:"cached"`
	StalenessMS int64    `json:"staleness_ms,omitempty"`
}

// ReportKey is where the metadata of a result's schema holds the Report, for
// drivers that hide the FlightInfo.
const ReportKey = "iceblink.query"

// start runs a statement, which outlives the call unless that ends first.
func (s *Server) start(ctx context.Context, sql string, params []any) (*execution, error) {
	c := callerOf(ctx)
	settings, err := c.settings(sql, params)
	if err != nil {
		return nil, err
	}
	e := &execution{owner: c.owner, style: settings.style, fetched: make(chan struct{}), frames: make(chan frame, queuedFrames)}
	e.ctx, e.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() { e.cancel(context.Cause(ctx)) })
	response, err := s.Queries.Run(e.ctx, settings.request)
	if detach(); err != nil {
		e.cancel(err)
		return nil, err
	}
	e.update = response.Update
	e.report, _ = json.Marshal(Report{ // Strings and numbers cannot fail.
		response.ID, append([]string{}, response.Reflections...), response.Cached, response.Staleness.Milliseconds(),
	})
	adapter := newAdapter(response.Result.Fields, response.Result.Schema(), e.style, map[string]string{ReportKey: string(e.report)})
	if e.schema, err = encodeSchema(adapter.schema); err != nil {
		e.cancel(err)
		response.Result.Close()
		return nil, err
	}
	s.producers.Go(func() {
		defer close(e.frames)
		defer response.Result.Close()
		defer time.AfterFunc(s.Limits.Grace, func() { s.watchUnattended(e) }).Stop()
		defer fault.Recover(s.Log, &e.err)
		e.err = e.produce(response, adapter)
	})
	return e, nil
}

// watchUnattended cancels a running statement that nobody is fetching, unless
// it is one of the few that may wait. Otherwise abandoned tickets could take
// every place among the running queries.
func (s *Server) watchUnattended(e *execution) {
	select {
	case <-e.fetched:
		return
	default:
	}
	select {
	case s.unattended <- struct{}{}:
		defer func() { <-s.unattended }()
	default:
		e.cancel(errAbandoned)
	}
	select {
	case <-e.fetched:
	case <-e.ctx.Done():
	}
}

func (e *execution) produce(response *query.Response, adapter *adapter) error {
	ctx, produced := response.Context(), 0
	emit := func(f frame) error {
		if produced += f.Len(); produced > readAheadBytes {
			select {
			case <-e.fetched:
			case <-ctx.Done():
			}
		}
		var stalled <-chan time.Time
		if len(e.frames) == cap(e.frames) {
			stalled = time.After(stallTimeout)
		}
		select {
		case e.frames <- f:
			return nil
		case <-stalled:
			return errStalled
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	for batch, err := range response.Result.Batches {
		if err == nil {
			batch, err = adapter.adapt(batch)
		}
		if err != nil {
			return err
		}
		err = encodeBatch(batch, emit)
		if batch.Release(); err != nil {
			return err
		}
	}
	return nil
}

// relay sends the result. SendMsg blocks while the client is behind, and that
// holds back the statement in turn.
func (e *execution) relay(stream grpc.ServerStream) error {
	defer e.cancel(nil)
	defer context.AfterFunc(stream.Context(), func() { e.cancel(context.Cause(stream.Context())) })()
	close(e.fetched)
	// Grafana takes an error that follows the schema for the end of the rows.
	schemaSent := e.style != grafanaTypes
	if schemaSent {
		if err := e.send(stream, e.schema.frame); err != nil {
			return err
		}
	}
	for {
		f, more := <-e.frames
		if !more && e.err != nil {
			return cmp.Or(context.Cause(e.ctx), e.err)
		}
		if !schemaSent {
			if err := e.send(stream, e.schema.frame); err != nil {
				return err
			}
			schemaSent = true
		}
		if !more {
			return nil
		}
		if err := e.send(stream, f); err != nil {
			return err
		}
	}
}

func (e *execution) send(stream grpc.ServerStream, f frame) error {
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	return stream.SendMsg(f)
}

// offer starts a statement, and returns the ticket for its result.
func (s *Server) offer(ctx context.Context, descriptor *flight.FlightDescriptor, sql string, params []any) (*flight.FlightInfo, error) {
	handle := newHandle()
	ticket, err := flightsql.CreateStatementQueryTicket([]byte(handle))
	if err != nil {
		return nil, err
	}
	e, err := s.start(ctx, sql, params)
	if err != nil {
		return nil, err
	}
	s.tickets.put(e.owner, handle, e, 0)
	info := newInfo(descriptor, e.schema.message, ticket)
	info.AppMetadata = e.report
	return info, nil
}

// newInfo gives its endpoint no expiration time, which would promise that the
// ticket can be fetched again.
func newInfo(descriptor *flight.FlightDescriptor, schema, ticket []byte) *flight.FlightInfo {
	return &flight.FlightInfo{
		FlightDescriptor: descriptor, Schema: schema, Ordered: true, TotalRecords: -1, TotalBytes: -1,
		Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}},
	}
}

// redeem sends the result that a ticket stands for.
func (s *Server) redeem(handle string, stream grpc.ServerStream) error {
	e, ok := s.tickets.take(callerOf(stream.Context()).owner, handle)
	if !ok {
		return errNoTicket
	}
	s.streaming.Store(handle, e)
	defer s.streaming.Delete(handle)
	return e.relay(stream)
}

// find returns the caller's statement, whether or not it is being fetched.
func (s *Server) find(ctx context.Context, handle string) (*execution, error) {
	owner := callerOf(ctx).owner
	if e, ok := s.tickets.get(owner, handle); ok {
		return e, nil
	}
	if e, ok := s.streaming.Load(handle); ok && e.(*execution).owner == owner {
		return e.(*execution), nil
	}
	return nil, errNoTicket
}
