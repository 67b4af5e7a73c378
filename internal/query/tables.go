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
	"github.com/iceblink/iceblink/scheduler/follow"
)

// baseSQL plans a user's query on the base tables.
func baseSQL(session *planner.Session, sql string) (string, []plan.Field, error) {
	text, err := syntax.Lex(sql)
	if err != nil {
		return "", nil, err
	}
	query, err := planQuery(session, text, Request{NoReflections: true})
	if err != nil {
		return "", nil, err
	}
	printed, err := query.BaseSQL()
	return printed, query.Fields, err
}

// userName resolves the name of a table or view that a user may make or change.
func (s *Service) userName(ctx context.Context, path []string) (catalog.Name, error) {
	if len(path) < 2 {
		return catalog.Name{}, fault.Errorf(fault.InvalidQuery, "the name %q needs a namespace, as in logs.%s", path[0], path[0])
	}
	name, err := s.Lake.Resolve(ctx, path)
	if err == nil && (s.Lake.HoldsReflections(name) || planner.IsSystem(name.Namespace...)) {
		err = fault.Errorf(fault.Forbidden, "the namespace %s is Iceblink's own", strings.Join(name.Namespace, "."))
	}
	return name, err
}

// tableName is userName for a name that no view has.
func (s *Service) tableName(ctx context.Context, path []string) (catalog.Name, error) {
	name, err := s.userName(ctx, path)
	if _, isView := s.Registry.Current().View(name.Parts()...); err == nil && isView {
		err = fault.Errorf(fault.InvalidQuery, "%s is a view, not a table", planner.DisplayName(name))
	}
	return name, err
}

// writableName is tableName for a table that no reflection publishes.
func (s *Service) writableName(ctx context.Context, path []string) (catalog.Name, error) {
	name, err := s.tableName(ctx, path)
	if err != nil {
		return name, err
	}
	if r := follow.Publisher(s.Registry.Current(), name); r != nil {
		err = fault.Errorf(fault.Forbidden, "%s is published by the reflection %s, whose next refresh would undo the change", planner.DisplayName(name), r.Name)
	}
	return name, err
}

// writeRows commits a transaction with a query's rows added.
func (s *Service) writeRows(ctx context.Context, txn *catalog.Txn, query string) (int64, error) {
	defer txn.Abort()
	written, err := s.Engine.WriteRows(ctx, txn, query, duckdb.WriteOptions{})
	if err == nil {
		_, err = txn.Commit(ctx, nil)
	}
	return written.Rows, err
}

type createSchema struct {
	creation
	path []string
}

func (c createSchema) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	if planner.IsSystem(c.path...) {
		return nil, fault.Errorf(fault.Forbidden, "the namespace %s is Iceblink's own", c.path[0])
	}
	err := s.Lake.CreateNamespace(ctx, c.path)
	if c.ifAbsent && fault.Is(err, fault.AlreadyExists) {
		return status("the schema exists already"), nil
	}
	return status("created the schema"), err
}

type createTable struct {
	creation
	path, partitionBy []string
	query             string
}

func (c *cursor) createTable(how creation) command {
	created := createTable{creation: how, path: c.path()}
	var columns []string
	if c.peek("(") {
		c.list(func() {
			name := plan.QuoteName(c.name())
			columns = append(columns, "CAST(NULL AS "+c.term()+") AS "+name)
		})
		created.query = "SELECT " + strings.Join(columns, ", ") + " LIMIT 0"
	}
	if c.accept("partitioned", "by") || c.accept("partition", "by") {
		created.partitionBy = c.terms()
	}
	if columns == nil {
		c.expect("as")
		created.query = c.rest()
	}
	return created
}

func (c createTable) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	name, err := s.writableName(ctx, c.path)
	if err != nil {
		return nil, err
	}
	session := s.Session(ctx, 0)
	defer session.Close()
	query, fields, err := baseSQL(session, c.query)
	if err != nil {
		return nil, err
	}
	begin := s.Lake.CreateTable
	if c.replace {
		begin = s.Lake.ReplaceTable
	}
	txn, err := begin(ctx, name, plan.UniqueNames(fields), c.partitionBy, nil)
	if c.ifAbsent && fault.Is(err, fault.AlreadyExists) {
		return rowCount(0), nil
	} else if err != nil {
		return nil, err
	}
	defer s.ForgetNames()
	rows, err := s.writeRows(ctx, txn, query)
	return rowCount(rows), err
}

type dropTable struct {
	ifExists bool
	path     []string
}

func (c dropTable) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	name, err := s.tableName(ctx, c.path)
	var dropped *catalog.Table
	if err == nil {
		dropped, err = s.Lake.DropTable(ctx, name)
	}
	if c.ifExists && fault.Is(err, fault.NotFound) {
		return status("there is no such table"), nil
	} else if err != nil {
		return nil, err
	}
	s.ForgetNames()
	// In a user's own catalog, something else may still point at the files.
	if name.Catalog == catalog.Embedded {
		s.purger.Purge(dropped)
	}
	return status("dropped the table"), nil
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

func (c insert) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	table, err := s.target(session, c.path)
	if err != nil {
		return nil, err
	}
	columns := c.columns
	if columns == nil {
		columns = plan.Names(table.Current().Fields())
	}
	query, fields, err := baseSQL(session, typedValues(c.query, table, columns))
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
func typedValues(query string, table *catalog.Table, columns []string) string {
	text, err := syntax.Lex(query)
	if err != nil {
		return query
	}
	c, fields := cursor{Text: text}, table.Current().Fields()
	c.expect("values")
	var rows []string
	for more := true; more; more = c.accept(",") {
		values := c.terms()
		for i := 0; i < len(values) && i < len(columns); i++ {
			if at := fieldNamed(fields, columns[i]); at >= 0 {
				values[i] = "CAST((" + values[i] + ") AS " + string(fields[at].Type) + ")"
			}
		}
		rows = append(rows, "("+strings.Join(values, ", ")+")")
	}
	if c.end(); c.err != nil {
		return query
	}
	return "VALUES " + strings.Join(rows, ", ")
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

func quotePath(path []string) string { return plan.QuoteNames(path, ".") }
