package query

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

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

// IsUpdate reports whether a statement is one that changes something.
func IsUpdate(sql string) bool {
	text, err := syntax.Lex(sql)
	return err == nil && isUpdate(text)
}

func isUpdate(text *syntax.Text) bool {
	return slices.ContainsFunc([]string{"create", "drop", "alter", "refresh", "insert", "delete"}, text.Tokens[0].Is)
}

// Signature describes a statement, and changes nothing. Its parameters may be unbound.
func (s *Service) Signature(ctx context.Context, request Request) (*Signature, error) {
	text, err := syntax.Lex(request.SQL)
	if err != nil {
		return nil, err
	}
	signature := &Signature{Update: isUpdate(text), Schema: arrow.NewSchema(nil, nil)}
	unbound := request.Params == nil && text.ParamCount() > 0
	if unbound {
		if signature.Params, request.Params, err = s.standInParams(ctx, text); err != nil {
			return nil, err
		}
	}
	described, err := s.Describe(ctx, request)
	switch {
	case unbound && (fault.Is(err, fault.InvalidQuery) || fault.Is(err, fault.Execution)) && slices.Contains(request.Params, nil):
		// It may be only that NULL will not do there.
	case err != nil:
		return nil, err
	case described.IsQuery:
		signature.Fields, signature.Schema = described.Fields, described.Schema
	case text.Tokens[0].Is("explain") || text.Tokens[0].Is("show"):
		// Drivers take a statement without columns for an update. These read no rows.
		response, err := s.Run(ctx, request)
		if err != nil {
			return nil, err
		}
		defer response.Result.Close()
		signature.Fields, signature.Schema = response.Result.Fields, response.Result.Schema()
	}
	return signature, nil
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
	schema, err := s.ArrowSchema(ctx, fields)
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
// come with. Whatever is wrong with the statement is for Describe or Run to say.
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
		table, err := s.target(session, c.path)
		if err != nil {
			return nil, err
		}
		if c.columns == nil {
			c.columns = plan.Names(table.Current().Fields())
		}
		return syntax.Lex(typedValues(c.query, table, c.columns))
	}
	return text, err
}

// Batch is one run of a statement, for Rows rows of parameters.
type Batch struct {
	SQL    string
	Params []any
	Rows   int
}

// batchBytes stays within syntax.MaxValues, and within syntax.MaxBytes with the casts that INSERT adds.
const batchBytes = 256 << 10

// Batches returns the runs that apply a statement to each row of parameters.
// The rows of an INSERT ... VALUES share runs, since each is a commit.
func Batches(sql string, rows [][]any) ([]Batch, error) {
	if len(rows) <= 1 {
		return []Batch{{sql, slices.Concat(rows...), len(rows)}}, nil
	}
	head, tuples, ok := splitValues(sql)
	var batches []Batch
	var text strings.Builder
	for _, row := range rows {
		if !ok {
			batches = append(batches, Batch{sql, row, 1})
			continue
		}
		bound, err := bindParams(tuples, row)
		if err != nil {
			return nil, err
		}
		if text.Len() == 0 || text.Len()+len(bound.SQL) > batchBytes {
			text.Reset()
			text.WriteString(head)
			batches = append(batches, Batch{})
		} else {
			text.WriteString(", ")
		}
		text.WriteString(bound.SQL)
		last := &batches[len(batches)-1]
		last.SQL, last.Rows = text.String(), last.Rows+1
	}
	return batches, nil
}

// splitValues splits an INSERT after VALUES, if nothing but rows without
// subqueries follows. A subquery might read what the row before has written.
func splitValues(sql string) (head string, tuples *syntax.Text, ok bool) {
	text, err := syntax.Lex(sql)
	if err != nil {
		return "", nil, false
	}
	command, err := parseCommand(text)
	inserted, isInsert := command.(insert)
	if err != nil || !isInsert {
		return "", nil, false
	}
	values, err := syntax.Lex(inserted.query)
	if err != nil || slices.ContainsFunc(values.Tokens, func(t syntax.Token) bool { return t.Is("from") }) {
		return "", nil, false
	}
	c := cursor{Text: values}
	c.expect("values")
	for c.terms(); c.accept(","); {
		c.terms()
	}
	if c.end(); c.err != nil {
		return "", nil, false
	}
	first := len(text.Tokens) - len(values.Tokens) + 1
	tuples, err = syntax.Lex(text.Slice(first, len(text.Tokens)))
	return text.Slice(0, first) + " ", tuples, err == nil
}
