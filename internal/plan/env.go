package plan

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/memo"
	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// Engine is the authority on syntax, types and constants.
type Engine interface {
	Parse(ctx context.Context, sql string) ([]byte, error)
	Describe(ctx context.Context, sql string) ([]Field, error)
	Strings(ctx context.Context, sql string) ([][]sql.NullString, error)
	Evaluate(ctx context.Context, zone, sql string) ([][]sql.NullString, error)
	Exec(ctx context.Context, sql string) error
}

// Dialect remembers what the engine has said. It is safe for concurrent use.
type Dialect struct {
	*syntax.Parser
	engine    Engine
	functions map[string]functionClass
	described memo.Cache[string, description]
	folded    memo.Cache[string, []sql.NullString]
	standIns  memo.Cache[string, string]
}

type description struct {
	fields []Field
	err    error
}

// NewDialect learns an engine's functions, and adds those that it lacks.
func NewDialect(ctx context.Context, engine Engine) (*Dialect, error) {
	functions, err := classifyFunctions(ctx, engine)
	if err != nil {
		return nil, err
	}
	return &Dialect{
		Parser: syntax.NewParser(engine.Parse), engine: engine, functions: functions,
		described: syntax.NewTextCache(16<<20, func(d description) int { return 80 * len(d.fields) }),
		folded:    syntax.NewTextCache(4<<20, rowBytes),
		standIns:  newStandIns(engine),
	}, nil
}

func rowBytes(row []sql.NullString) (total int) {
	for _, value := range row {
		total += len(value.String)
	}
	return total
}

// Env is a Dialect for the span of one statement.
type Env struct {
	*Dialect
	ctx context.Context
	// Now is what the statement's clock functions read.
	Now time.Time
	// Zone is the statement's time zone, or "" for UTC.
	Zone string
	// TextMisleads is set once something was bound that DuckDB gets wrong as it is written.
	TextMisleads bool
}

// Env starts work on a statement.
func (d *Dialect) Env(ctx context.Context, now time.Time) *Env {
	return &Env{Dialect: d, ctx: ctx, Now: now}
}

// describe remembers under key what the engine says of a query, its refusals too.
func (env *Env) describe(key string, query func() (string, error)) ([]Field, error) {
	if known, ok := env.described.GetIfPresent(key); ok {
		return known.fields, known.err
	}
	text, err := query()
	if err != nil {
		return nil, err
	}
	fields, err := env.engine.Describe(env.ctx, text)
	if err == nil || fault.Is(err, fault.InvalidQuery) {
		env.described.Set(key, description{fields, err})
	}
	return fields, err
}

func (env *Env) describeSQL(query string) []Field {
	fields, _ := env.describe(query, func() (string, error) { return query, nil })
	return fields
}

// TypeOf returns the type of an expression, or "" if it has none on its own.
func (env *Env) TypeOf(e Expr) Type {
	if column, ok := e.(*Column); ok && column.Type == "" {
		return env.columnType(column)
	}
	if t := plainType(e); t != "" {
		return t
	}
	if aggregate, ok := e.(*Aggregate); ok && !aggregate.Export && (aggregate.Func == "count" || aggregate.Func == "count_star") {
		return BigInt
	}
	if _, ok := AsCall(e, OpGrouping); ok {
		return BigInt
	}
	probe := &Block{}
	probe.Output("", Replacer(func(e Expr) Expr {
		if _, ok := AsCall(e, OpGrouping); ok {
			return Cast(Null, BigInt)
		}
		return nil
	}).Apply(e))
	if fields := env.describeAlone(probe); fields != nil {
		return fields[0].Type
	}
	return ""
}

func (env *Env) columnType(column *Column) Type {
	if column.def != nil {
		return env.TypeOf(column.def)
	}
	if column.owner != nil {
		for i, field := range env.describeAlone(column.owner) {
			if column.owner.Columns()[i] == column {
				return field.Type
			}
		}
	}
	return ""
}

// describeAlone describes a relation over empty tables, with a typed stand-in
// for each column that it takes from outside.
func (env *Env) describeAlone(r Relation) []Field {
	p := newPrinter(r, Options{Source: emptySource})
	p.anonymous, p.blankConsts = true, true
	p.statement(r)
	var outer []string
	for _, column := range p.undefined() {
		t := env.TypeOf(column)
		if t == "" {
			return nil
		}
		outer = append(outer, "CAST(NULL AS "+string(t)+") AS "+p.name(column))
	}
	if outer == nil {
		return env.describeSQL(p.String())
	}
	from := " FROM (SELECT " + strings.Join(outer, ", ") + ")"
	if block, ok := r.(*Block); ok && len(block.From.Inputs)+len(block.Where)+len(block.OrderBy) == 0 && block.Group == nil && block.Limit == nil {
		return env.describeSQL(p.String() + from)
	}
	return env.describeSQL("SELECT described.*" + from + ", LATERAL (" + p.String() + ") described")
}

func emptySource(_ *Scan, fields []Field, _ Filter) (string, error) {
	columns := []string{"NULL"}
	for _, field := range fields {
		columns = append(columns, "CAST(NULL AS "+string(field.Type)+") AS "+QuoteName(field.Name))
	}
	return "SELECT " + strings.Join(columns[min(len(fields), 1):], ", "), nil
}

// canonicalType returns DuckDB's own spelling of a type.
func (env *Env) canonicalType(spelling string) Type {
	if fields := env.describeSQL("SELECT CAST(NULL AS " + spelling + ")"); fields != nil {
		return fields[0].Type
	}
	return ""
}

// Row runs a query of one row that reads no table, and remembers the answer. It
// returns nil if the query fails.
func (env *Env) Row(query string) []sql.NullString {
	if row, ok := env.folded.GetIfPresent(env.Zone + query); ok {
		return row
	}
	rows, err := env.engine.Evaluate(env.ctx, env.Zone, query)
	if err != nil || len(rows) != 1 {
		return nil
	}
	env.folded.Set(env.Zone+query, rows[0])
	return rows[0]
}
