package query

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
)

// Literal is a parameter that a protocol has written as SQL.
type Literal string

func bindParams(text *syntax.Text, params []any) (_ *syntax.Text, err error) {
	literals := make([]string, len(params))
	for i, param := range params {
		if literals[i], err = literal(param); err != nil {
			return nil, err
		}
	}
	return text.WithParams(literals)
}

func literal(param any) (string, error) {
	switch value := param.(type) {
	case nil:
		return "NULL", nil
	case bool:
		return strconv.FormatBool(value), nil
	case string:
		return plan.QuoteText(value), nil
	case Literal:
		return string(value), nil
	case plan.Value:
		return value.SQL(), nil
	case json.Number:
		if _, err := json.Marshal(value); err == nil && value != "" {
			return value.String(), nil
		}
	}
	return "", fault.Errorf(fault.InvalidInput, "a parameter must be null, a boolean, a number or a string, not %v", param)
}

// maxParams bounds what a prepared statement can ask for by writing $999999999.
const maxParams = 65535

// standInParams returns the type of each parameter, and a NULL of that type.
func (s *Service) standInParams(ctx context.Context, text *syntax.Text) ([]arrow.DataType, []any, error) {
	if text.ParamCount() > maxParams {
		return nil, nil, fault.Errorf(fault.LimitExceeded, "the statement has %d parameters; the limit is %d", text.ParamCount(), maxParams)
	}
	fields, nulls := make([]plan.Field, text.ParamCount()), make([]any, text.ParamCount())
	for i, t := range s.paramTypes(ctx, text) {
		if fields[i] = (plan.Field{Name: strconv.Itoa(i), Type: t}); t != plan.NullType {
			nulls[i] = Literal("CAST(NULL AS " + string(t) + ")")
		}
	}
	schema, err := s.arrowSchema(ctx, fields)
	if err != nil {
		return nil, nil, err
	}
	types := make([]arrow.DataType, len(fields))
	for i := range types {
		if types[i] = schema.Field(i).Type; nulls[i] == nil {
			types[i] = arrow.Null
		}
	}
	return types, nulls, nil
}

// paramTypes is a guess for the client's benefit: values keep the types that they
// come with. Whatever is wrong with the statement is for describe or Run to say.
func (s *Service) paramTypes(ctx context.Context, text *syntax.Text) []plan.Type {
	if shape, err := s.shapeWithParams(ctx, text); err == nil {
		if types, err := s.Engine.ParamTypes(ctx, shape, text.ParamCount()); err == nil {
			return types
		}
	}
	return slices.Repeat([]plan.Type{plan.NullType}, text.ParamCount())
}

// shapeWithParams returns a query over empty tables, with $1, $2 and so on where
// a statement has its parameters. Strings hold their places while its names are resolved.
func (s *Service) shapeWithParams(ctx context.Context, text *syntax.Text) (string, error) {
	var marks, restored []string
	for i := range text.ParamCount() {
		param := "$" + strconv.Itoa(i+1)
		marks = append(marks, plan.QuoteText("iceblink parameter "+param))
		restored = append(restored, marks[i], param)
	}
	marked, err := text.WithParams(marks)
	if err != nil {
		return "", err
	}
	return inSession(ctx, s, func(session *planner.Session) (string, error) {
		query, err := s.queryWithin(session, marked)
		if err != nil {
			return "", err
		}
		source, err := session.Resolve(query)
		if err != nil {
			return "", err
		}
		shape, err := session.OverEmptyTables(source)
		return strings.NewReplacer(restored...).Replace(shape), err
	})
}

// queryWithin returns a query that uses a statement's parameters as it does.
func (s *Service) queryWithin(session *planner.Session, text *syntax.Text) (*syntax.Text, error) {
	parsed, err := parseCommand(text)
	switch c := parsed.(type) {
	case explain:
		return c.text, err
	case createTable:
		return syntax.Lex(c.query)
	case deleteRows:
		return syntax.Lex("SELECT 1 FROM " + quotePath(c.path) + c.alias + " WHERE " + c.condition)
	case insert:
		_, _, query, err := c.resolve(session, s)
		if err != nil {
			return nil, err
		}
		return syntax.Lex(query)
	}
	return text, err
}
