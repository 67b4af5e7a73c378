package planner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/plan"
)

// rowSource is what a table in a plan stands for: a fileSource or an sqlRows.
type rowSource interface {
	// sql returns a SELECT of the fields that holds the rows that pass the filter.
	sql(s *Session, fields []plan.Field, filter plan.Filter) (string, error)
}

type fileSource interface {
	rowSource
	files(ctx context.Context) (*catalog.FileSet, error)
}

type snapshotRows struct{ snapshot *catalog.Snapshot }

func (r snapshotRows) files(ctx context.Context) (*catalog.FileSet, error) {
	return r.snapshot.Files(ctx)
}

func (r snapshotRows) sql(s *Session, fields []plan.Field, filter plan.Filter) (string, error) {
	files, err := r.files(s.ctx)
	if err != nil {
		return "", err
	}
	return fileRows{files}.sql(s, fields, filter)
}

type fileRows struct{ set *catalog.FileSet }

func (r fileRows) files(context.Context) (*catalog.FileSet, error) { return r.set, nil }

// PositionFields are the columns that say where a row is. A table that stands
// for files may have them beside its own.
var PositionFields = []plan.Field{
	{ID: -1, Name: duckdb.FileColumn, Type: plan.Varchar}, {ID: -2, Name: duckdb.PositionColumn, Type: plan.BigInt},
}

func (r fileRows) sql(s *Session, fields []plan.Field, filter plan.Filter) (string, error) {
	stored := slices.DeleteFunc(slices.Clone(fields), func(f plan.Field) bool { return f.ID < 0 })
	options := duckdb.ScanOptions{Positions: len(stored) < len(fields)}
	files := r.set.Prune(filter)
	s.footers.note(files)
	text, release, err := s.Engine.ScanSQL(s.ctx, files, stored, options)
	if err != nil {
		return "", err
	}
	s.releases = append(s.releases, release)
	if !options.Positions {
		return text, nil
	}
	return selectList(fields, func(f plan.Field) string {
		if f.ID < 0 {
			return PositionFields[-f.ID-1].Name
		}
		return f.Name
	}) + " FROM (" + text + ")", nil
}

func selectList(fields []plan.Field, source func(plan.Field) string) string {
	var list strings.Builder
	list.WriteString("SELECT ")
	for i, field := range fields {
		if i > 0 {
			list.WriteString(", ")
		}
		list.WriteString(plan.QuoteName(source(field)) + " AS " + plan.QuoteName(field.Name))
	}
	if len(fields) == 0 {
		list.WriteString("NULL")
	}
	return list.String()
}

// sqlRows is an in-memory table or a subquery.
type sqlRows struct {
	from string
	// fields names the columns; without it, field n is the column cn.
	fields []plan.Field
	hot    *hotTable
}

func hotColumn(field plan.Field) string { return "c" + strconv.Itoa(field.ID) }

func (r sqlRows) sql(_ *Session, fields []plan.Field, _ plan.Filter) (string, error) {
	return selectList(fields, func(f plan.Field) string {
		if r.fields == nil {
			return hotColumn(f)
		}
		return r.fields[f.ID-1].Name
	}) + " FROM " + r.from, nil
}

// table registers rows under a new ID.
func (s *Session) table(name string, fields []plan.Field, rows rowSource) *plan.Table {
	table := &plan.Table{ID: "#" + strconv.Itoa(len(s.rows)), Name: name, Fields: fields}
	s.rows[table.ID] = rows
	return table
}

// Reading returns a scan like the given one, of other files of the same table.
func (s *Session) Reading(scan *plan.Scan, files *catalog.FileSet) *plan.Scan {
	other := scan.At(plan.Current)
	other.Table = s.table(scan.Table.Name, scan.Table.Fields, fileRows{files})
	return other
}

// WithPositions scans files, and yields PositionFields after their own columns.
func (s *Session) WithPositions(files *catalog.FileSet) *plan.Scan {
	return plan.NewScan(s.table(DisplayName(files.Table().Name()), slices.Concat(files.Fields(), PositionFields), fileRows{files}))
}

// Files returns the files that a table of a plan stands for, or nil.
func (s *Session) Files(table *plan.Table) (*catalog.FileSet, error) {
	if source, ok := s.rows[table.ID].(fileSource); ok {
		return source.files(s.ctx)
	}
	return nil, nil
}

func (s *Session) source(scan *plan.Scan, fields []plan.Field, filter plan.Filter) (string, error) {
	rows, ok := s.rows[scan.Table.ID]
	if !ok || scan.Version != plan.Current {
		return "", fmt.Errorf("the plan reads %s, which was not pinned", scan.Table.Name)
	}
	return rows.sql(s, fields, filter)
}

// SQL prints a plan. The text is good until the session or its Step ends.
func (s *Session) SQL(r plan.Relation, names ...string) (string, error) {
	printed, err := plan.Print(r, plan.Options{Source: s.source, Names: names})
	return printed.SQL, err
}

// Bounds on what runs without DuckDB's optimiser, which takes longer than
// reading this many rows.
const (
	maxDirectRows   = 50_000
	maxDirectWindow = 1000
	maxDirectPairs  = 1e8
)

// statement prints a query. One that reads only memory is prepared for reuse.
func (s *Session) statement(r plan.Relation) (engine.Statement, error) {
	inMemory, rows, pairs := true, int64(0), 1.0
	for _, scan := range plan.Scans(r) {
		source, _ := s.rows[scan.Table.ID].(sqlRows)
		if inMemory = inMemory && source.hot != nil; inMemory {
			rows, pairs = rows+source.hot.rows, pairs*float64(max(source.hot.rows, 1))
		}
	}
	printed, err := plan.Print(r, plan.Options{Source: s.source, Parameters: inMemory})
	small := inMemory && rows <= rowGroupRows && pairs <= maxDirectPairs
	return engine.Statement{
		SQL: printed.SQL, Args: printed.Args, Reuse: inMemory, TimeZone: s.Zone, Small: small, KeepFooters: s.footers.worthKeeping(),
		AsWritten: small && printed.Direct && rows <= maxDirectRows && (!printed.Windowed || rows <= maxDirectWindow),
	}, err
}

// Count returns the number of rows of a plan.
func (s *Session) Count(r plan.Relation) (int64, error) {
	count := &plan.Block{From: plan.FromOne(r), Group: plan.GroupBy()}
	count.Output("", plan.RowCount.Build())
	text, err := s.SQL(count)
	if err != nil {
		return 0, err
	}
	rows, err := s.Engine.Strings(s.ctx, text)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0].String, 10, 64)
}
