package query

import (
	"context"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
)

// command is a statement other than a query.
type command interface {
	run(ctx context.Context, s *Service, request Request) (*planner.Virtual, error)
}

// queryWords can begin a query.
var queryWords = []string{"select", "with", "from", "values", "table", "pivot", "unpivot", "describe", "desc", "summarize", "("}

// engineWords begin statements that DuckDB has and that we do not pass on.
var engineWords = []string{
	"copy", "attach", "detach", "install", "load", "set", "reset", "pragma", "call", "export", "import", "use", "checkpoint", "vacuum",
	"begin", "commit", "rollback", "prepare", "execute", "update", "merge", "truncate", "comment", "analyze", "force",
}

// parseCommand returns nil for a query.
func parseCommand(text *syntax.Text) (command, error) {
	first := text.Tokens[0]
	if slices.ContainsFunc(queryWords, first.Is) {
		return nil, nil
	}
	c := &cursor{Text: text}
	var parsed command
	switch {
	case c.accept("explain"):
		parsed = c.explain()
	case c.accept("create"):
		parsed = c.create()
	case c.accept("drop"):
		parsed = c.drop()
	case c.accept("alter"):
		parsed = c.alter()
	case c.accept("refresh"):
		parsed = c.refresh()
	case c.accept("insert"):
		parsed = c.insert()
	case c.accept("delete"):
		parsed = c.delete()
	case c.accept("recommend"):
		parsed = c.recommend()
	case c.accept("show"):
		parsed = c.show()
	case slices.ContainsFunc(engineWords, first.Is):
		return nil, fault.Errorf(fault.Unsupported, "%s statements are not supported", strings.ToUpper(first.Raw))
	default:
		c.expected("SELECT or a command")
	}
	c.end()
	return parsed, c.err
}

// creation is the options common to CREATE statements.
type creation struct{ replace, ifAbsent bool }

func (c *cursor) create() command {
	how := creation{replace: c.accept("or", "replace")}
	kind := func(words ...string) bool {
		if !c.accept(words...) {
			return false
		}
		how.ifAbsent = !how.replace && c.accept("if", "not", "exists")
		return true
	}
	switch {
	case !how.replace && (kind("schema") || kind("namespace")):
		return createSchema{how, c.path()}
	case kind("table"):
		return c.createTable(how)
	case kind("view"):
		return c.createView(how, false)
	case kind("materialized", "view"):
		return c.createView(how, true)
	case kind("reflection"):
		created := createReflection{creation: how, name: c.name()}
		if c.accept("with") {
			created.settings = c.settings()
		}
		c.expect("as")
		created.query = c.rest()
		return created
	}
	c.expected("SCHEMA, TABLE, VIEW, MATERIALIZED VIEW or REFLECTION")
	return nil
}

func (c *cursor) drop() command {
	switch {
	case c.accept("table"):
		return dropTable{c.accept("if", "exists"), c.path()}
	case c.accept("view") || c.accept("materialized", "view"):
		return dropView{c.accept("if", "exists"), c.path()}
	case c.accept("reflection"):
		return dropReflection{ifExists: c.accept("if", "exists"), name: c.name()}
	}
	c.expected("TABLE, VIEW, MATERIALIZED VIEW or REFLECTION")
	return nil
}

func (c *cursor) refresh() command {
	if c.accept("materialized", "view") {
		return refreshView{c.path(), c.accept("full")}
	}
	c.expect("reflection")
	return refreshReflection{c.name(), c.accept("full")}
}

func (c *cursor) alter() command {
	if c.accept("table") || c.accept("view") || c.accept("dataset") {
		return c.alterDataset(c.path())
	}
	c.expect("reflection")
	altered := alterReflection{name: c.name()}
	switch {
	case c.accept("set"):
		altered.settings = c.settings()
	case c.accept("enable"):
	case c.accept("disable"):
		altered.disable = true
	default:
		c.expected("SET, ENABLE or DISABLE")
	}
	return altered
}

// shown are the queries behind SHOW.
var shown = map[string]string{
	"tables":      "SELECT table_schema || '.' || table_name AS name, table_type AS type FROM information_schema.tables ORDER BY 1",
	"schemas":     "SELECT catalog_name, schema_name FROM information_schema.schemata ORDER BY ALL",
	"reflections": "SELECT name, kind, status, rows, bytes, refreshed FROM sys.reflections ORDER BY name",
}

type show struct{ query string }

func (c *cursor) show() command {
	c.accept("all")
	for word, query := range shown {
		if c.accept(word) {
			return show{query}
		}
	}
	c.expected("TABLES, SCHEMAS or REFLECTIONS")
	return nil
}

func (c show) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	query, fields, err := baseSQL(session, c.query)
	return &planner.Virtual{Fields: fields, SQL: query}, err
}

// isUpdate reports whether a statement is one that changes something.
func isUpdate(text *syntax.Text) bool {
	return slices.ContainsFunc([]string{"create", "drop", "alter", "refresh", "insert", "delete"}, text.Tokens[0].Is)
}
