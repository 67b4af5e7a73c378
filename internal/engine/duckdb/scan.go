package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
)

// The columns that ScanOptions.Positions adds.
const (
	FileColumn     = "iceblink_file"
	PositionColumn = "iceblink_pos"
)

// ScanOptions changes what a scan yields.
type ScanOptions struct {
	// Positions adds each row's data file, as the manifest records it, and its position there.
	Positions bool
}

// ScanSQL returns a self-contained query for the rows of a set of files, with
// deletes applied. Its columns are found by the fields' ids, and have the
// fields' names and types. Without fields it has one column of no meaning.
//
// Only the named columns of remote files are fetched. The query is valid, and
// its files are safe from eviction and clean-up, until release is called.
func (e *Engine) ScanSQL(ctx context.Context, files *catalog.FileSet, fields []plan.Field, opts ScanOptions) (sql string, release func(), err error) {
	scan, err := files.Open(ctx, fields)
	if err != nil {
		return "", nil, err
	}
	if len(scan.Parts) == 0 {
		null := func(f plan.Field) string { return "NULL::" + string(f.Type) }
		return "SELECT " + scanList(fields, opts, null, "NULL::VARCHAR", "NULL::BIGINT") + " WHERE false", scan.Release, nil
	}
	branches := make([]string, len(scan.Parts))
	for i, part := range scan.Parts {
		branches[i] = partSQL(part, fields, opts)
	}
	return strings.Join(branches, " UNION ALL "), scan.Release, nil
}

func scanList(fields []plan.Field, opts ScanOptions, value func(plan.Field) string, file, position string) string {
	var list []string
	for _, f := range fields {
		list = append(list, value(f)+" AS "+plan.QuoteName(f.Name))
	}
	if opts.Positions {
		list = append(list, file+" AS "+FileColumn, position+" AS "+PositionColumn)
	}
	if len(list) == 0 {
		return "true AS iceblink_row"
	}
	return strings.Join(list, ", ")
}

func partSQL(part catalog.Part, fields []plan.Field, opts ScanOptions) string {
	data := parquetSource{part.Source, "d"}
	value := func(f plan.Field) string {
		c := part.Columns[slices.IndexFunc(part.Columns, func(c catalog.Column) bool { return c.ID == f.ID })]
		if c.Type == f.Type {
			return data.column(c)
		}
		return "CAST(" + data.column(c) + " AS " + string(f.Type) + ")"
	}
	if len(fields) == 0 && !opts.Positions && part.Match == nil && part.Exclude == nil && part.Positions == nil {
		// Given no schema, DuckDB counts rows from the footers.
		return "SELECT " + scanList(nil, opts, nil, "", "") + " FROM read_parquet([" + data.fileList() + "], hive_partitioning = false)"
	}
	var file string
	if opts.Positions {
		file = data.perFile(plan.Varchar, func(f catalog.ScanFile) string { return plan.TextSQL(f.Location) })
	}
	query := "SELECT " + scanList(fields, opts, value, file, "d.file_row_number") + " FROM " + data.from()
	if part.Match != nil {
		query += " SEMI JOIN " + keysJoin(data, *part.Match, "m")
	}
	for i, keys := range part.Exclude {
		query += " ANTI JOIN " + keysJoin(data, keys, "e"+strconv.Itoa(i))
	}
	if part.Positions != nil {
		query += positionsJoin(data, part.Positions)
	}
	return query
}

func positionsJoin(data parquetSource, p *catalog.Positions) string {
	list := "read_parquet([" + fileLiteral(p.Path) + "], hive_partitioning = false) p"
	if p.Path == "" {
		list = "(SELECT unnest([" + plan.JoinEach(p.Inline, ", ", intLiteral) + "]::BIGINT[]) AS pos) p"
	}
	row := "d.file_row_number"
	if len(data.Files) > 1 {
		row += fmt.Sprintf(" + d.file_index::BIGINT * %d", catalog.RowsPerFile)
	}
	if !p.Keep {
		return " ANTI JOIN " + list + " ON p.pos = " + row
	}
	return fmt.Sprintf(" SEMI JOIN %s ON p.pos = %s WHERE d.file_row_number BETWEEN %d AND %d", list, row, p.First, p.Last)
}

// keysJoin returns equality deletes under an alias, and the condition on which one deletes a row.
func keysJoin(data parquetSource, keys catalog.Keys, alias string) string {
	sequence := func(f catalog.ScanFile) string { return intLiteral(f.Sequence) }
	scope := func(f catalog.ScanFile) string { return intLiteral(f.Scope) }
	newest := slices.MaxFunc(data.Files, func(a, b catalog.ScanFile) int { return int(a.Sequence - b.Sequence) }).Sequence
	allLater := true
	deletes := plan.JoinEach(keys.Sources, " UNION ALL ", func(s catalog.Source) string {
		source := parquetSource{s, "k"}
		allLater = allLater && !slices.ContainsFunc(s.Files, func(f catalog.ScanFile) bool { return f.Sequence <= newest })
		list := source.perFile(plan.BigInt, sequence) + " AS seq, " + source.perFile(plan.BigInt, scope) + " AS scope"
		for i, path := range keys.Paths {
			list += fmt.Sprintf(", %s AS k%d", memberOf(source.column(path[0]), path), i)
		}
		return "SELECT " + list + " FROM " + source.from()
	})
	var conditions []string
	for i, path := range keys.Paths {
		conditions = append(conditions, fmt.Sprintf("%s.k%d IS NOT DISTINCT FROM %s", alias, i, memberOf(data.column(path[0]), path)))
	}
	if keys.Scoped {
		conditions = append(conditions, alias+".scope = "+data.perFile(plan.BigInt, scope))
	}
	if !allLater {
		conditions = append(conditions, alias+".seq > "+data.perFile(plan.BigInt, sequence))
	}
	return "(" + deletes + ") " + alias + " ON (" + strings.Join(conditions, ") AND (") + ")"
}

// memberOf returns the end of a path through structs, given the value of its first column.
func memberOf(value string, path []catalog.Column) string {
	for _, member := range path[1:] {
		value = "struct_extract(" + value + ", " + plan.TextSQL(member.Name) + ")"
	}
	return value
}
