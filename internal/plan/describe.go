package plan

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/memo"
)

// standInIdle is how long an unused stand-in is kept. Each change of a schema
// leaves some behind, at a kilobyte a column.
var standInIdle = 10 * time.Minute

// newStandIns holds the names of the empty tables that statements are checked
// against. No name is used twice, so a late drop takes no table that is in use.
func newStandIns(engine Engine) memo.Cache[string, string] {
	return memo.New(memo.Options[string, string]{Idle: standInIdle, Gone: func(name string) {
		_ = engine.Exec(context.Background(), "DROP TABLE "+name) // The engine may have closed.
	}})
}

// Describe checks a statement, and returns the names and types that DuckDB
// gives its result.
func (env *Env) Describe(source *Source) ([]Field, error) {
	var key strings.Builder
	source.Walk(func(s *Source) {
		key.WriteString(s.Key)
		for _, ref := range s.Refs {
			key.WriteString("\x00|" + ref.Schema)
		}
	})
	key.WriteString("\x00named")
	if known, ok := env.described.GetIfPresent(key.String()); ok {
		return known.fields, nil
	}
	var renames []string
	query, err := env.overStandIns(source, &renames)
	if err != nil {
		return nil, err
	}
	// A generated name or a message may quote a stand-in.
	restore := strings.NewReplacer(renames...)
	fields, err := env.engine.Describe(env.ctx, query)
	if err != nil {
		return nil, fault.Errorf(fault.CodeOf(err), "%s", restore.Replace(err.Error()))
	}
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Name = restore.Replace(fields[i].Name)
	}
	env.described.Set(key.String(), description{fields: fields})
	return fields, nil
}

// overStandIns returns the statement with an empty table in place of each name.
func (env *Env) overStandIns(source *Source, renames *[]string) (string, error) {
	if name := env.find(source, forbiddenFunction); name != "" {
		return "", fault.Errorf(fault.Forbidden, "the function %s is not allowed: it reaches into the engine", name)
	}
	holes := source.holes(nil)
	for i, ref := range source.Refs {
		use := source.Tables[i]
		var fields []Field
		var err error
		if ref.View == nil {
			fields = ref.Table.Fields
		} else if fields, err = env.Describe(ref.View); err != nil {
			return "", fmt.Errorf("in the view %s: %w", strings.Join(use.Path, "."), err)
		}
		written := strings.Join(use.Path, ".")
		// A mention with an alias has a stand-in of its own, so that its alias is never taken for ours.
		name, err := env.standIn(fmt.Sprint(written, use.Aliased), UniqueNames(fields))
		if err != nil {
			return "", err
		}
		holes[i].Suffix = name + holes[i].Suffix
		if !use.Aliased {
			*renames = append(*renames, name+" AS "+QuoteName(use.Alias), written, name+" AS "+use.Alias, written)
		}
		*renames = append(*renames, name, written)
	}
	var out strings.Builder
	splice(&out, source.Text, holes, nil)
	return out.String(), nil
}

func (env *Env) standIn(written string, fields []Field) (string, error) {
	columns := make([]string, len(fields))
	for i, field := range fields {
		if field.Type == NullType {
			field.Type = Integer
		}
		columns[i] = QuoteName(field.Name) + " " + string(field.Type)
	}
	definition := "(" + strings.Join(columns, ", ") + ")"
	// Others may be waiting for the table, so it outlives the statement that asked first.
	return env.standIns.Get(context.WithoutCancel(env.ctx), written+definition, func(ctx context.Context) (string, error) {
		name := "iceblink_shape_" + strings.ToLower(rand.Text())
		return name, env.engine.Exec(ctx, "CREATE TABLE "+name+definition)
	})
}

// OverEmptyTables returns a query with an empty table in place of each name, for
// the engine to work out the types of its parameters.
func (env *Env) OverEmptyTables(source *Source) (string, error) {
	return env.overStandIns(source, new([]string))
}
