package flight

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
)

// sqlServer is the Flight SQL side of a Server.
type sqlServer struct {
	flightsql.BaseServer
	*Server
}

func newSQLServer(server *Server) *sqlServer {
	s := &sqlServer{Server: server}
	s.Alloc = memory.DefaultAllocator
	for id, value := range sqlInfo {
		if err := s.RegisterSqlInfo(id, value); err != nil {
			panic(err)
		}
	}
	return s
}

// statementText refuses a statement that counts on a transaction.
func statementText(command flightsql.StatementQuery) (string, error) {
	if len(command.GetTransactionId()) > 0 {
		return "", fault.Errorf(fault.Unsupported, "there are no transactions: each statement commits by itself")
	}
	return command.GetQuery(), nil
}

func (s *sqlServer) GetFlightInfoStatement(ctx context.Context, command flightsql.StatementQuery, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	sql, err := statementText(command)
	if err != nil {
		return nil, err
	}
	return s.offer(ctx, descriptor, sql, nil)
}

func (s *sqlServer) GetSchemaStatement(ctx context.Context, command flightsql.StatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	return s.schemaOf(ctx, command.GetQuery(), nil)
}

// describe returns the signature of a statement, with the schema that the caller would get.
func (s *Server) describe(ctx context.Context, sql string, params []any) (*query.Signature, error) {
	settings, err := callerOf(ctx).settings(sql, params)
	if err != nil {
		return nil, err
	}
	signature, err := s.Queries.Signature(ctx, settings.request)
	if err == nil {
		signature.Schema = newAdapter(signature.Fields, signature.Schema, settings.style, nil).schema
	}
	return signature, err
}

func (s *Server) schemaOf(ctx context.Context, sql string, params []any) (*flight.SchemaResult, error) {
	signature, err := s.describe(ctx, sql, params)
	if err != nil {
		return nil, err
	}
	schema, err := encodeSchema(signature.Schema)
	return &flight.SchemaResult{Schema: schema.message}, err
}

func (s *sqlServer) DoPutCommandStatementUpdate(ctx context.Context, command flightsql.StatementUpdate) (int64, error) {
	sql, err := statementText(command)
	if err != nil {
		return 0, err
	}
	return s.update(ctx, sql, nil)
}

// update runs a statement to its end and returns how many rows it wrote or
// deleted. That is never the -1 of "unknown", on which the JDBC driver runs the
// statement again to get a result set.
func (s *Server) update(ctx context.Context, sql string, params []any) (changed int64, err error) {
	settings, err := callerOf(ctx).settings(sql, params)
	if err != nil {
		return 0, err
	}
	response, err := s.Queries.Run(ctx, settings.request)
	if err != nil {
		return 0, err
	}
	defer response.Result.Close()
	counted := response.Update && response.Result.Fields[0].Name == "rows"
	for batch, err := range response.Result.Batches {
		if err != nil {
			return 0, err
		}
		if counts, ok := batch.Column(0).(*array.Int64); ok && counted && counts.Len() > 0 {
			changed += counts.Value(0)
		}
	}
	return changed, nil
}

func (s *sqlServer) CancelFlightInfo(ctx context.Context, request *flight.CancelFlightInfoRequest) (flight.CancelFlightInfoResult, error) {
	status := flight.CancelStatusNotCancellable
	for _, endpoint := range request.GetInfo().GetEndpoint() {
		ticket, err := flightsql.GetStatementQueryTicket(&flight.Ticket{Ticket: endpoint.GetTicket().GetTicket()})
		if err != nil {
			continue // Metadata is read only when it is fetched.
		}
		e, err := s.find(ctx, string(ticket.GetStatementHandle()))
		if err != nil {
			return flight.CancelFlightInfoResult{}, err
		}
		// An update has taken effect by the time that it has a ticket.
		if !e.update {
			e.cancel(errCancelled)
			status = flight.CancelStatusCancelled
		}
	}
	return flight.CancelFlightInfoResult{Status: status}, nil
}

// prepared is a statement and the values last bound to it. It holds no
// plan: each run sees the tables as they are then. It is immutable.
type prepared struct {
	sql    string
	params []any
}

func (s *sqlServer) CreatePreparedStatement(ctx context.Context, request flightsql.ActionCreatePreparedStatementRequest) (
	result flightsql.ActionCreatePreparedStatementResult, err error,
) {
	sql, err := statementText(request)
	if err != nil {
		return result, err
	}
	signature, err := s.describe(ctx, sql, nil)
	if err != nil {
		return result, err
	}
	handle := newHandle()
	s.prepared.put(callerOf(ctx).owner, handle, &prepared{sql: sql}, len(sql))
	return flightsql.ActionCreatePreparedStatementResult{
		Handle: []byte(handle), DatasetSchema: signature.Schema, ParameterSchema: parameterSchema(signature.Params), IsUpdate: &signature.Update,
	}, nil
}

// parameterSchema asks for the widest type of each kind, since drivers cut a
// value down to the type that is asked for.
func parameterSchema(types []arrow.DataType) *arrow.Schema {
	fields := make([]arrow.Field, len(types))
	for i, t := range types {
		switch t = plainType(t); {
		case arrow.IsSignedInteger(t.ID()):
			t = arrow.PrimitiveTypes.Int64
		case arrow.IsFloating(t.ID()):
			t = arrow.PrimitiveTypes.Float64
		}
		fields[i] = arrow.Field{Name: fmt.Sprint("$", i+1), Type: t, Nullable: true}
	}
	return arrow.NewSchema(fields, nil)
}

func (s *sqlServer) ClosePreparedStatement(ctx context.Context, request flightsql.ActionClosePreparedStatementRequest) error {
	s.prepared.take(callerOf(ctx).owner, string(request.GetPreparedStatementHandle()))
	return nil
}

func (s *sqlServer) lookUp(ctx context.Context, command flightsql.PreparedStatementQuery) (*prepared, error) {
	p, ok := s.prepared.get(callerOf(ctx).owner, string(command.GetPreparedStatementHandle()))
	if !ok {
		return nil, fault.Errorf(fault.NotFound, "there is no such prepared statement: it was closed, has expired, or is another token's")
	}
	return p, nil
}

func (s *sqlServer) DoPutPreparedStatementQuery(ctx context.Context, command flightsql.PreparedStatementQuery,
	reader flight.MessageReader, _ flight.MetadataWriter,
) ([]byte, error) {
	p, err := s.lookUp(ctx, command)
	if err != nil {
		return nil, err
	}
	rows, bytes, err := readParams(reader)
	if err != nil {
		return nil, err
	}
	if len(rows) > 1 {
		return nil, invalid("a query takes one row of parameters, not %d; run it once for each, or as an update", len(rows))
	}
	handle := command.GetPreparedStatementHandle()
	s.prepared.put(callerOf(ctx).owner, string(handle), &prepared{p.sql, slices.Concat(rows...)}, len(p.sql)+bytes)
	return handle, nil
}

func (s *sqlServer) GetFlightInfoPreparedStatement(ctx context.Context, command flightsql.PreparedStatementQuery,
	descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	p, err := s.lookUp(ctx, command)
	if err != nil {
		return nil, err
	}
	return s.offer(ctx, descriptor, p.sql, p.params)
}

func (s *sqlServer) GetSchemaPreparedStatement(ctx context.Context, command flightsql.PreparedStatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	p, err := s.lookUp(ctx, command)
	if err != nil {
		return nil, err
	}
	return s.schemaOf(ctx, p.sql, p.params)
}

// DoPutPreparedStatementUpdate runs a statement for each row of parameters.
func (s *sqlServer) DoPutPreparedStatementUpdate(ctx context.Context, command flightsql.PreparedStatementUpdate, reader flight.MessageReader) (int64, error) {
	p, err := s.lookUp(ctx, command)
	if err != nil {
		return 0, err
	}
	rows, _, err := readParams(reader)
	if err != nil {
		return 0, err
	}
	batches, err := query.Batches(p.sql, rows)
	if err != nil {
		return 0, err
	}
	var changed int64
	done := 0
	for _, batch := range batches {
		n, err := s.update(ctx, batch.SQL, batch.Params)
		if err != nil && done > 0 {
			return changed, fmt.Errorf("the first %d of %d rows of parameters took effect, and then: %w", done, len(rows), err)
		} else if err != nil {
			return 0, err
		}
		changed, done = changed+n, done+batch.Rows
	}
	return changed, nil
}
