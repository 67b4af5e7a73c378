package duckdb

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Parse returns the syntax tree of the queries in text, as json_serialize_sql
// writes it with no options. A statement other than a query is
// fault.Unsupported.
func (e *Engine) Parse(ctx context.Context, text string) ([]byte, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	rows, err := e.textRows(ctx, engine.Statement{
		SQL:       "SELECT json_serialize_sql($1::VARCHAR)",
		Args:      []plan.Value{{Type: plan.Varchar, Text: text}},
		Reuse:     true,
		AsWritten: true,
		Small:     true,
	})
	if err != nil {
		return nil, err
	}
	tree := []byte(rows[0][0].String)
	if bytes.HasPrefix(tree, []byte(`{"error":true`)) {
		return nil, parseError(text, tree)
	}
	return tree, nil
}

// tooDeep is how the parser refuses what is deeper still than syntax allows.
const tooDeep = "Max expression depth limit"

func parseError(text string, report []byte) error {
	var failure struct {
		Type     string `json:"error_type"`
		Message  string `json:"error_message"`
		Position string `json:"position"`
	}
	if err := json.Unmarshal(report, &failure); err != nil {
		return fmt.Errorf("read the parser's error: %w", err)
	}
	if failure.Type == "not implemented" {
		return fault.Errorf(fault.Unsupported, "%s", strings.Replace(failure.Message, "Only SELECT statements can be serialized to json!", "a query is needed here, and this is another kind of statement", 1))
	}
	failure.Message = advice.ReplaceAllString(failure.Message, "")
	if strings.Contains(failure.Message, tooDeep) {
		return fault.Errorf(fault.LimitExceeded, "the statement nests too deeply")
	}
	offset, err := strconv.Atoi(failure.Position)
	if err != nil {
		return fault.Errorf(fault.Syntax, "%s", failure.Message)
	}
	return fault.Within(fault.Errorf(fault.Syntax, "%s", failure.Message), text, min(max(offset, 0), len(text)))
}

// Describe returns the names and types of a query's result without running it.
// Repeated names stay as they are. Parameters need casts to have types.
func (e *Engine) Describe(ctx context.Context, query string) ([]plan.Field, error) {
	s, err := e.open(ctx, engine.Statement{SQL: query, AsWritten: true})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	handle := s.prepared.handle
	fields := make([]plan.Field, capi.PreparedStatementColumnCount(handle))
	for i := range fields {
		column := capi.IdxT(i)
		fields[i].Name = capi.PreparedStatementColumnName(handle, column)
		fields[i].Type = plan.Type(e.readType(capi.PreparedStatementColumnLogicalType(handle, column)).name)
	}
	if capi.PreparedStatementColumnType(handle, 0) == capi.TypeInvalid && capi.NParams(handle) > 0 {
		return nil, fault.Errorf(fault.InvalidQuery, "the type of a parameter is not known: add a cast")
	}
	return fields, nil
}

// Strings runs a query with a small result and returns all its rows, as DuckDB's own text.
func (e *Engine) Strings(ctx context.Context, query string) ([][]sql.NullString, error) {
	return e.textRows(ctx, engine.Statement{SQL: selectFrom(allAsText, query)})
}

// Store runs a query inside a statement that stores its rows, such as
// "COPY (?) TO ...", and returns how many there were.
func (e *Engine) Store(ctx context.Context, statement, query string) (int64, error) {
	stmt := PlannedOnce(engine.Statement{SQL: query})
	stmt.SQL = strings.Replace(statement, "?", stmt.SQL, 1)
	count, err := e.textRows(ctx, stmt)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(count[0][0].String, 10, 64)
}

const allAsText = "COLUMNS(*)::VARCHAR"

// Evaluate is Strings for a query that reads no table, in a time zone.
func (e *Engine) Evaluate(ctx context.Context, zone, query string) ([][]sql.NullString, error) {
	return e.textRows(ctx, engine.Statement{SQL: selectFrom(allAsText, query), TimeZone: zone, Small: true})
}

func (e *Engine) textRows(ctx context.Context, stmt engine.Statement) ([][]sql.NullString, error) {
	result, err := e.Query(ctx, stmt)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var rows [][]sql.NullString
	for batch, err := range result.Batches {
		if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			row := make([]sql.NullString, batch.NumCols())
			for j, column := range batch.Columns() {
				if column.IsValid(i) {
					// The batch's memory is DuckDB's, and goes with the batch.
					row[j] = sql.NullString{String: strings.Clone(column.ValueStr(i)), Valid: true}
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}
