package query

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
)

// Signature is what a driver wants to know of a statement before it runs.
type Signature struct {
	// Update is set for a statement that changes something.
	Update bool
	// Params has arrow.Null where the statement leaves a type open.
	Params []arrow.DataType
	// Fields and Schema have no columns if only a run can tell them.
	Fields []plan.Field
	Schema *arrow.Schema
}

// Signature describes a statement, and changes nothing. Its parameters may be unbound.
func (s *Service) Signature(ctx context.Context, request Request) (*Signature, error) {
	text, err := syntax.Lex(request.SQL)
	if err != nil {
		return nil, err
	}
	signature := &Signature{Update: isUpdate(text)}
	unbound := request.Params == nil && text.ParamCount() > 0
	if unbound {
		if signature.Params, request.Params, err = s.standInParams(ctx, text); err != nil {
			return nil, err
		}
	}
	signature.Fields, signature.Schema, err = s.describe(ctx, request)
	if unbound && (fault.Is(err, fault.InvalidQuery) || fault.Is(err, fault.Execution)) && slices.Contains(request.Params, nil) {
		// It may be only that NULL will not do there.
		signature.Schema, err = noColumns, nil
	}
	return signature, err
}

var noColumns = arrow.NewSchema(nil, nil)

// describe returns the columns of a statement's result.
func (s *Service) describe(ctx context.Context, request Request) ([]plan.Field, *arrow.Schema, error) {
	text, command, err := parse(ctx, request)
	if err != nil {
		return nil, nil, locate(err, request.SQL)
	}
	switch command.(type) {
	case nil:
	case explain, show:
		// Drivers take a statement without columns for an update. These read no rows.
		response, err := s.Run(ctx, request)
		if err != nil {
			return nil, nil, err
		}
		defer response.Result.Close()
		return response.Result.Fields, response.Result.Schema(), nil
	default:
		return nil, noColumns, nil
	}
	fields, err := planOnly(ctx, s, request, func(session *planner.Session) ([]plan.Field, error) {
		source, _, err := resolveQuery(session, text, request)
		if err != nil {
			return nil, err
		}
		return session.Describe(source)
	})
	if err != nil {
		return nil, nil, err
	}
	schema, err := s.arrowSchema(ctx, fields)
	return fields, schema, err
}

// arrowSchema returns the schema of a result with these columns.
func (s *Service) arrowSchema(ctx context.Context, fields []plan.Field) (*arrow.Schema, error) {
	if len(fields) == 0 {
		return noColumns, nil
	}
	result, err := s.Engine.Query(ctx, engine.Statement{SQL: "SELECT " + plan.NullsSQL(fields), AsWritten: true})
	if err != nil {
		return nil, err
	}
	defer result.Close()
	result.Rename(plan.Names(fields))
	return result.Schema(), nil
}
