package query

import (
	"context"
	"strings"

	"github.com/iceblink/iceblink/catalog"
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

func quotePath(path []string) string { return plan.QuoteNames(path, ".") }
