package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
)

// writeRows commits a transaction with a query's rows added.
func (s *Service) writeRows(ctx context.Context, txn *catalog.Txn, query string) (int64, error) {
	defer txn.Abort()
	written, err := s.Engine.WriteRows(ctx, txn, query, duckdb.WriteOptions{})
	if err == nil {
		_, err = txn.Commit(ctx, nil)
	}
	return written.Rows, err
}

// target pins the table that a statement changes.
func (s *Service) target(session *planner.Session, path []string) (*catalog.Table, error) {
	path, err := session.Qualify(path)
	if err != nil {
		return nil, err
	}
	name, err := s.writableName(session.Context(), path)
	if err != nil {
		return nil, err
	}
	return session.Table(name.Parts())
}

type insert struct {
	path, columns []string
	byName        bool
	query         string
}

func (c *cursor) insert() command {
	c.expect("into")
	parsed := insert{path: c.path()}
	if c.peek("(") && !c.startsQuery() {
		parsed.columns = c.names()
	} else if parsed.byName = c.accept("by", "name"); !parsed.byName {
		c.accept("by", "position")
	}
	parsed.query = c.rest()
	return parsed
}

// resolve returns the table, the columns that the statement fills, and its query with typed values.
func (c insert) resolve(session *planner.Session, s *Service) (table *catalog.Table, columns []string, query string, err error) {
	if table, err = s.target(session, c.path); err != nil {
		return nil, nil, "", err
	}
	fields := table.Current().Fields()
	if columns = c.columns; columns == nil {
		columns = plan.Names(fields)
	}
	return table, columns, typedValues(c.query, fields, columns), nil
}

func (c insert) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	table, columns, query, err := c.resolve(session, s)
	if err != nil {
		return nil, err
	}
	query, fields, err := baseSQL(session, query)
	if err != nil {
		return nil, err
	}
	if c.byName {
		columns = plan.Names(fields)
	} else if len(columns) != len(fields) {
		return nil, fault.Errorf(fault.InvalidQuery, "the statement fills %d columns of %s, but gives %d values a row",
			len(columns), planner.DisplayName(table.Name()), len(fields))
	}
	rows, err := s.appendRows(ctx, table, columns, query)
	return rowCount(rows), err
}

// typedValues casts each value of a plain VALUES list to its column's type. Left
// alone, a column's values would first be brought to a type of their own, which
// can round a long integer beside a double.
func typedValues(query string, fields []plan.Field, columns []string) string {
	text, err := syntax.Lex(query)
	if err != nil {
		return query
	}
	rows := valueRows(text)
	if rows == nil {
		return query
	}
	return "VALUES " + plan.JoinEach(rows, ", ", func(values []string) string {
		for i := range min(len(values), len(columns)) {
			if at := fieldNamed(fields, columns[i]); at >= 0 {
				values[i] = "CAST((" + values[i] + ") AS " + string(fields[at].Type) + ")"
			}
		}
		return "(" + strings.Join(values, ", ") + ")"
	})
}

// valueRows returns the terms of a query that is nothing but a VALUES list, or nil.
func valueRows(text *syntax.Text) (rows [][]string) {
	c := cursor{Text: text}
	c.expect("values")
	for more := true; more; more = c.accept(",") {
		rows = append(rows, c.terms())
	}
	if c.end(); c.err != nil {
		return nil
	}
	return rows
}

func fieldNamed(fields []plan.Field, name string) int {
	return slices.IndexFunc(fields, func(f plan.Field) bool { return syntax.SameName(f.Name, name) })
}

// appendRows adds a query's rows, whose columns go to the named ones. The rest get their defaults, or NULL.
func (s *Service) appendRows(ctx context.Context, table *catalog.Table, columns []string, query string) (int64, error) {
	fields := table.Current().Fields()
	values, aliases := make([]string, len(fields)), make([]string, len(columns))
	for i, column := range columns {
		at := fieldNamed(fields, column)
		if at < 0 {
			return 0, fault.Errorf(fault.InvalidQuery, "%s has no column %q; it has %s",
				planner.DisplayName(table.Name()), column, strings.Join(plan.Names(fields), ", "))
		} else if values[at] != "" {
			return 0, fault.Errorf(fault.InvalidQuery, "the column %q is given twice", column)
		}
		aliases[i] = fmt.Sprint("c", i)
		values[at] = aliases[i]
	}
	for i, field := range fields {
		if column, _ := table.Current().Column(field.ID); values[i] == "" && column.WriteDefault.Valid {
			values[i] = plan.TextSQL(column.WriteDefault.String)
		} else if values[i] == "" {
			values[i] = "NULL"
		}
	}
	return s.writeRows(ctx, table.Begin(), "SELECT "+strings.Join(values, ", ")+" FROM ("+query+") AS source("+strings.Join(aliases, ", ")+")")
}

type deleteRows struct {
	path             []string
	alias, condition string
}

func (c *cursor) delete() command {
	c.expect("from")
	parsed := deleteRows{path: c.path(), condition: "true"}
	if c.accept("as") || !c.done() && !c.peek("where") && !c.peek("using") {
		parsed.alias = " AS " + plan.QuoteName(c.name())
	}
	if c.accept("where") {
		parsed.condition = c.rest()
	}
	return parsed
}

// deleteAttempts bounds how often a DELETE starts over because the table moved under it.
const deleteAttempts = 8

func (c deleteRows) run(ctx context.Context, s *Service, _ Request) (reply *planner.Virtual, err error) {
	for range deleteAttempts {
		var rows int64
		if rows, err = c.attempt(ctx, s); !fault.Is(err, fault.Conflict) {
			return rowCount(rows), err
		}
	}
	return nil, err
}

func (c deleteRows) attempt(ctx context.Context, s *Service) (int64, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	table, err := s.target(session, c.path)
	if err != nil {
		return 0, err
	}
	query, err := session.PositionsSQL(table, quotePath(c.path)+c.alias, c.condition)
	if err != nil {
		return 0, err
	}
	txn := table.Begin()
	defer txn.Abort()
	deleted, err := s.Engine.WriteDeletes(ctx, txn, query)
	if err == nil && deleted.Rows > 0 {
		_, err = txn.Commit(ctx, nil)
	}
	return deleted.Rows, err
}
