package flight

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/iceblink/iceblink/internal/plan"
)

// router answers plain Flight and sends results. It leaves the rest to the
// Flight SQL dispatcher that it embeds.
type router struct {
	flight.FlightServer
	*Server
}

// sqlCommand returns a Flight SQL message, or nil for what is none, such as SQL text.
func sqlCommand(encoded []byte) *anypb.Any {
	command := new(anypb.Any)
	if proto.Unmarshal(encoded, command) != nil || !strings.HasPrefix(string(command.MessageName()), "arrow.flight.protocol.sql.") {
		return nil
	}
	return command
}

// plainSQL returns the statement of a plain Flight descriptor: its command, or
// a query for the table at its path.
func plainSQL(descriptor *flight.FlightDescriptor) (sql string, plain bool) {
	if descriptor.GetType() == flight.DescriptorPATH {
		return selectAll(descriptor.GetPath()), true
	}
	if sqlCommand(descriptor.GetCmd()) != nil {
		return "", false
	}
	return string(descriptor.GetCmd()), true
}

func selectAll(path []string) string { return "SELECT * FROM " + plan.QuoteNames(path, ".") }

func (r *router) GetFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	if sql, plain := plainSQL(descriptor); plain {
		return r.offer(ctx, descriptor, sql, nil)
	}
	return r.FlightServer.GetFlightInfo(ctx, descriptor)
}

// PollFlightInfo is complete at once, since the rows can be fetched as they come.
func (r *router) PollFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.PollInfo, error) {
	info, err := r.GetFlightInfo(ctx, descriptor)
	return &flight.PollInfo{Info: info, Progress: new(1.0)}, err
}

func (r *router) GetSchema(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	if sql, plain := plainSQL(descriptor); plain {
		return r.schemaOf(ctx, sql, nil)
	}
	return r.FlightServer.GetSchema(ctx, descriptor)
}

// DoGet also takes SQL text as the ticket, which saves a round trip.
func (r *router) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	command := sqlCommand(ticket.GetTicket())
	if command == nil {
		e, err := r.start(stream.Context(), string(ticket.GetTicket()), nil)
		if err != nil {
			return err
		}
		return e.relay(stream)
	}
	if statement := new(pb.TicketStatementQuery); command.UnmarshalTo(statement) == nil {
		return r.redeem(string(statement.GetStatementHandle()), stream)
	}
	return r.FlightServer.DoGet(ticket, stream)
}

// ListFlights lists the tables and views. A ticket here is a query, and starts nothing until fetched.
func (r *router) ListFlights(_ *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	ctx := stream.Context()
	datasets, err := r.Queries.Datasets(ctx)
	if err != nil {
		return err
	}
	for _, dataset := range datasets {
		schema, err := r.datasetSchema(ctx, dataset)
		if err != nil {
			return err
		}
		path := dataset.Name.Parts()
		if err := stream.Send(newInfo(&flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: path}, schema, []byte(selectAll(path)))); err != nil {
			return err
		}
	}
	return nil
}

func (r *router) ListActions(_ *flight.Empty, stream flight.FlightService_ListActionsServer) error {
	for _, action := range []string{
		flightsql.CreatePreparedStatementActionType, flightsql.ClosePreparedStatementActionType,
		flight.CancelFlightInfoActionType, flightsql.CancelQueryActionType,
		flight.SetSessionOptionsActionType, flight.GetSessionOptionsActionType, flight.CloseSessionActionType,
	} {
		if err := stream.Send(&flight.ActionType{Type: action}); err != nil {
			return err
		}
	}
	return nil
}
