package duckdb

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/plan"
)

// Query starts a statement and returns its rows as a stream. Ending ctx
// interrupts it, until the result is closed.
//
// Types that Arrow has no faithful form for (INTERVAL, UHUGEINT, BIGNUM, BIT,
// TIME WITH TIME ZONE, GEOMETRY, VARIANT) arrive as text, marked with
// engine.TypeKey. HUGEINT is a decimal128 that may have 39 digits.
func (e *Engine) Query(ctx context.Context, stmt engine.Statement) (*engine.Result, error) {
	s, err := e.start(ctx, stmt)
	if err != nil {
		return nil, err
	}
	layout := s.layout()
	if casts := layout.casts(); casts != "" {
		// With arguments, the types are known only once the statement has started.
		// Little is lost: a query does its work as it is read.
		s.Close()
		stmt.SQL = selectFrom(casts, stmt.SQL)
		if s, err = e.start(ctx, stmt); err != nil {
			return nil, err
		}
	}
	s.schema = layout.schema
	return engine.NewResult(layout.fields, layout.schema, s), nil
}

// Exec runs exactly one statement to its end and discards any rows.
func (e *Engine) Exec(ctx context.Context, sql string) error {
	s, err := e.open(ctx, engine.Statement{SQL: sql})
	if err != nil {
		return err
	}
	defer s.Close()
	return s.execute(capi.ExecutePrepared)
}

// selectFrom wraps a query. DuckDB keeps the order of a subquery's rows.
func selectFrom(columns, query string) string {
	return "SELECT " + columns + " FROM (" + strings.TrimRight(query, "; \t\r\n") + "\n)"
}

// stream is a statement on the connection that it holds until Close.
type stream struct {
	ctx      context.Context
	engine   *Engine
	conn     *conn
	prepared *prepared
	kept     bool // the connection's cache owns prepared
	small    bool
	result   *capi.Result
	schema   *arrow.Schema
}

// open prepares and binds a statement without running it.
func (e *Engine) open(ctx context.Context, stmt engine.Statement) (*stream, error) {
	c, err := e.acquire(ctx, stmt)
	if err != nil {
		return nil, err
	}
	s := &stream{ctx: ctx, engine: e, conn: c, kept: stmt.Reuse, small: stmt.Small}
	if stmt.Reuse {
		s.prepared, err = c.reuse(ctx, stmt.SQL, e.epoch.Load())
	} else {
		s.prepared, err = c.prepare(ctx, stmt.SQL)
	}
	if err != nil {
		e.release(c)
		return nil, err
	}
	if err := s.prepared.bind(ctx, stmt.Args); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (e *Engine) start(ctx context.Context, stmt engine.Statement) (*stream, error) {
	s, err := e.open(ctx, stmt)
	if err != nil {
		return nil, err
	}
	// Only a query may be left half-read; anything else commits before it returns.
	run := capi.ExecutePrepared
	if capi.PreparedStatementType(s.prepared.handle) == capi.StatementTypeSelect {
		run = capi.ExecutePreparedStreaming //nolint:staticcheck // The C API has no other way to stream.
	}
	if err := s.execute(run); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *stream) execute(run func(capi.PreparedStatement, *capi.Result) capi.State) error {
	if s.small {
		s.engine.workers.dismissIfIdle()
	} else {
		s.engine.workers.hire()
	}
	s.result = new(capi.Result)
	if run(s.prepared.handle, s.result) == capi.StateError {
		return classify(s.ctx, capi.ResultError(s.result))
	}
	switch capi.PreparedStatementType(s.prepared.handle) {
	case capi.StatementTypeCreate, capi.StatementTypeDrop, capi.StatementTypeAlter:
		s.engine.epoch.Add(1)
	default:
	}
	return nil
}

func (s *stream) Next() (arrow.RecordBatch, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	chunk := capi.FetchChunk(*s.result)
	if chunk.Ptr == nil {
		if message := capi.ResultError(s.result); message != "" {
			return nil, classify(s.ctx, message)
		}
		return nil, io.EOF
	}
	defer capi.DestroyDataChunk(&chunk)
	return s.conn.toArrow(s.ctx, chunk, s.schema)
}

func (s *stream) Close() {
	if s.result != nil {
		capi.DestroyResult(s.result)
	}
	if s.result != nil && !s.small {
		s.engine.workers.release()
	}
	if !s.kept {
		s.prepared.destroy()
	}
	s.engine.release(s.conn)
}

// layout is the columns of a result. It is immutable.
type layout struct {
	fields []plan.Field
	types  []sqlType
	schema *arrow.Schema
}

func (s *stream) layout() *layout {
	count := capi.ColumnCount(s.result)
	l := &layout{fields: make([]plan.Field, count), types: make([]sqlType, count)}
	for i := range count {
		l.types[i] = s.engine.readType(capi.ColumnLogicalType(s.result, i))
		l.fields[i] = plan.Field{Name: capi.ColumnName(s.result, i), Type: plan.Type(l.types[i].name)}
	}
	if last := s.prepared.layout; last != nil && slices.Equal(last.fields, l.fields) {
		return last
	}
	columns := make([]arrow.Field, count)
	for i, t := range l.types {
		columns[i] = t.field(l.fields[i].Name)
	}
	l.schema = arrow.NewSchema(columns, nil)
	s.prepared.layout = l
	return l
}

// casts returns the select list that gives each column its carrier type, or ""
// if all have it already.
func (l *layout) casts() string {
	if !slices.ContainsFunc(l.types, func(t sqlType) bool { return t.carrier != t.name }) {
		return ""
	}
	list := make([]string, len(l.types))
	for i, t := range l.types {
		list[i] = fmt.Sprintf("#%d", i+1)
		if t.carrier != t.name {
			list[i] += "::" + t.carrier
		}
	}
	return strings.Join(list, ", ")
}
