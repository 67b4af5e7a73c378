package load

import (
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Tables is where rows go.
type Tables interface {
	// Columns returns a table's columns, or fault.NotFound.
	Columns(ctx context.Context, table string) ([]plan.Field, error)
	// Load creates a table from a query, or appends its rows, in one commit.
	Load(ctx context.Context, table, selectSQL string) (rows int64, err error)
}

// Loader loads files. It is safe for concurrent use.
type Loader struct {
	Engine *duckdb.Engine
	Tables Tables
	// Dir is a directory that Engine may read.
	Dir string
	// MaxBytes bounds the decompressed size of one load's files.
	MaxBytes int64
}

// File is one upload. Name gives its format, and is otherwise only for messages.
type File struct {
	Name string
	Body io.Reader
}

// Report says what a load did.
type Report struct {
	Rows    int64
	Created bool
	Columns []plan.Field
	// Notes are what the user may not expect, each with the way to change it.
	Notes []string
}

// job is one load.
type job struct {
	*Loader
	opts    Options
	dir     string
	budget  int64 // bytes that may still be staged
	sources []*source
	columns []*column
	notes   []string
}

// source is a staged file.
type source struct {
	name, path string
	fields     []field
	// reader returns the table function that reads the given SQL list of paths.
	reader func(paths string, fields []field) string
	// positional is set when the file has no names for its fields.
	positional bool
}

// field is a column of a file.
type field struct {
	name string
	// typ is the type that the file gives it, or "" for text that has to be parsed.
	typ plan.Type
	// quoted is set for JSON strings, which may spell times but are not numbers.
	quoted bool
	// nestedJSON is set when the field can be read as JSON text instead.
	nestedJSON bool
}

// column is a column of the table.
type column struct {
	name string
	typ  plan.Type
	// declared is set when the user named the type, and so accepts rounding.
	declared bool
	// inferred is set when every value is already known to fit.
	inferred bool
	// layouts are the strptime formats of times that do not start with the year.
	layouts []string
}

// Load stores all of the files' rows in table, or none of them.
func (l *Loader) Load(ctx context.Context, table string, opts Options, files iter.Seq2[File, error]) (Report, error) {
	if err := opts.validate(); err != nil {
		return Report{}, err
	}
	existing, err := l.Tables.Columns(ctx, table)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return Report{}, err
	}
	dir, err := os.MkdirTemp(l.Dir, "load")
	if err != nil {
		return Report{}, fmt.Errorf("stage files: %w", err)
	}
	defer os.RemoveAll(dir)

	j := &job{Loader: l, opts: opts, dir: dir, budget: l.MaxBytes}
	for file, err := range files {
		if err != nil {
			return Report{}, err
		}
		if err := j.stage(ctx, file); err != nil {
			return Report{}, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	if len(j.sources) == 0 {
		return Report{}, invalid("there is no file to load")
	}
	if err := j.matchColumns(existing); err != nil {
		return Report{}, err
	}
	if err := j.chooseTypes(ctx); err != nil {
		return Report{}, j.diagnose(ctx, err)
	}
	rows, err := l.Tables.Load(ctx, table, j.selectSQL())
	if err != nil {
		return Report{}, j.diagnose(ctx, err)
	}
	report := Report{Rows: rows, Created: existing == nil, Notes: j.notes}
	for _, c := range j.columns {
		report.Columns = append(report.Columns, plan.Field{Name: c.name, Type: c.typ})
	}
	return report, nil
}

// matchColumns lines the files' fields up with the table's columns, if it exists.
func (j *job) matchColumns(existing []plan.Field) error {
	for _, f := range existing {
		j.columns = append(j.columns, &column{name: f.Name, typ: f.Type})
	}
	for _, s := range j.sources {
		if s.positional && existing != nil {
			if len(s.fields) != len(existing) {
				return invalid("%s has %d columns and no header, and the table has %d", s.name, len(s.fields), len(existing))
			}
			for i := range s.fields {
				s.fields[i].name = existing[i].Name
			}
		}
		if err := j.matchFields(s, existing == nil); err != nil {
			return err
		}
	}
	for _, c := range j.columns {
		if i := slices.IndexFunc(j.sources, func(s *source) bool { return s.find(c.name) < 0 }); j.inNoFile(c) {
			j.note("%s has no column %q, so its rows have NULL there, unless the column has a default", j.sources[i].name, c.name)
		} else if i >= 0 {
			j.note("%s has no column %q, so its rows have NULL there", j.sources[i].name, c.name)
		}
	}
	return nil
}

func (j *job) inNoFile(c *column) bool {
	return !slices.ContainsFunc(j.sources, func(s *source) bool { return s.find(c.name) >= 0 })
}

func (j *job) matchFields(s *source, creating bool) error {
	matched := false
	for i, f := range s.fields {
		switch {
		case f.name == "":
			continue
		case s.find(f.name) != i:
			return invalid("%s has two columns named %q (names match without regard to case)", s.name, f.name)
		case j.column(f.name) != nil:
		case creating:
			j.columns = append(j.columns, &column{name: f.name})
		case j.opts.IgnoreUnknown:
			continue
		default:
			return invalid("%s has the column %q, which the table lacks; --ignore-unknown leaves it out", s.name, f.name)
		}
		matched = true
	}
	if !matched {
		return invalid("%s has no column to load", s.name)
	}
	return nil
}

func (j *job) column(name string) *column {
	if i := slices.IndexFunc(j.columns, func(c *column) bool { return strings.EqualFold(c.name, name) }); i >= 0 {
		return j.columns[i]
	}
	return nil
}

// find returns the index of the named field, or -1.
func (s *source) find(name string) int {
	return slices.IndexFunc(s.fields, func(f field) bool { return strings.EqualFold(f.name, name) })
}

// scan returns a FROM item for the files, which have the fields of s, named f0,
// f1 and so on.
func (s *source) scan(paths ...string) string {
	aliases := make([]string, len(s.fields))
	for i := range aliases {
		aliases[i] = fieldAlias(i)
	}
	return s.reader("["+quoteAll(paths)+"]", s.fields) + " AS file(" + strings.Join(aliases, ", ") + ")"
}

func fieldAlias(i int) string { return fmt.Sprintf("f%d", i) }

// union returns the rows of all files, each through the query that project makes
// of its scan. Files of the same shape share one reader.
func (j *job) union(project func(s *source, scan string) string) string {
	var shapes []*source
	first, paths := map[string]*source{}, map[*source][]string{}
	for _, s := range j.sources {
		shape := fmt.Sprintf("%s%#v", s.reader("", s.fields), s.fields)
		if first[shape] == nil {
			first[shape] = s
			shapes = append(shapes, s)
		}
		paths[first[shape]] = append(paths[first[shape]], s.path)
	}
	branches := make([]string, len(shapes))
	for i, s := range shapes {
		branches[i] = project(s, s.scan(paths[s]...))
	}
	return strings.Join(branches, " UNION ALL ")
}

func (j *job) note(format string, args ...any) {
	j.notes = append(j.notes, fmt.Sprintf(format, args...))
}

func invalid(format string, args ...any) error {
	return fault.Errorf(fault.InvalidInput, format, args...)
}

// advice starts the part of a reader's message that lists DuckDB's own options.
var advice = regexp.MustCompile(`(?s)\s*(\nPossible |\n  file = |Try (setting|increasing|auto-detecting)).*`)

// blame turns a failure to read s into the user's error, in the user's terms.
func (s *source) blame(err error) error {
	switch fault.CodeOf(err) {
	case fault.Cancelled, fault.Timeout, fault.LimitExceeded:
		return err
	default:
	}
	message := advice.ReplaceAllString(strings.ReplaceAll(err.Error(), s.path, s.name), "")
	message = strings.Join(strings.FieldsFunc(message, func(r rune) bool { return r == '\n' }), "; ")
	switch {
	case strings.Contains(message, "Invalid unicode"), strings.Contains(message, "UTF-8"):
		message += " (name the file's encoding, as in --encoding windows-1252)"
	case strings.Contains(message, "Expected Number of Columns"):
		message += " (every row needs the header's columns; --skip N passes over lines above the header)"
	}
	return invalid("%s", message)
}
