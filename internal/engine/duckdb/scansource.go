package duckdb

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strconv"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
)

// parquetSource is one call of read_parquet. Its columns are named after their
// field ids, so that none can hide the reader's file_index and file_row_number.
type parquetSource struct {
	catalog.Source
	alias string
}

func columnAlias(c catalog.Column) string { return "c" + strconv.Itoa(c.ID) }

func (s parquetSource) from() string {
	columns := slices.DeleteFunc(slices.Clone(s.Columns), s.isConstant)
	if len(columns) == 0 {
		// The reader needs a schema. No file has this column.
		columns = []catalog.Column{{Field: plan.Field{ID: 1<<31 - 100, Type: plan.Boolean}}}
	}
	var rows int64
	for _, f := range s.Files {
		rows += f.Rows
	}
	return fmt.Sprintf("read_parquet([%s], schema = %s, hive_partitioning = false, explicit_cardinality = %d, can_have_nan = %t) %s",
		s.fileList(), s.schemaOf(columns, nil), rows, s.HiddenNaN, s.alias)
}

func (s parquetSource) fileList() string {
	return plan.JoinEach(s.Files, ", ", func(f catalog.ScanFile) string { return fileLiteral(f.Path) })
}

// schemaOf describes columns to the reader: the members of parent, or else top-level ones.
func (s parquetSource) schemaOf(columns []catalog.Column, parent *catalog.Column) string {
	return "MAP {" + plan.JoinEach(columns, ", ", func(c catalog.Column) string {
		name, key := c.Name, strconv.Itoa(c.ID)
		if parent == nil {
			name = columnAlias(c)
		}
		if s.ByName {
			key = plan.TextSQL(storedName(c, parent))
		}
		entry := fmt.Sprintf("%s: {name: %s, type: %s, default_value: %s", key, plan.TextSQL(name), plan.TextSQL(string(cmp.Or(c.StoredType, c.Type))), nullableText(c.Default))
		if c.Nesting != catalog.Primitive {
			entry += ", children: " + s.schemaOf(c.Members, &c)
		}
		return entry + "}"
	}) + "}"
}

// storedName is what the reader calls a column of a file that has no field ids.
func storedName(c catalog.Column, parent *catalog.Column) string {
	switch {
	case parent != nil && parent.Nesting == catalog.List:
		return "list"
	case parent != nil && parent.Nesting == catalog.Map:
		return c.Name
	case c.StoredAs == "":
		return "iceblink_absent_" + strconv.Itoa(c.ID)
	}
	return c.StoredAs
}

func (s parquetSource) isConstant(c catalog.Column) bool {
	_, ok := s.Files[0].Constants[c.ID]
	return ok
}

// column returns the value of a top-level column.
func (s parquetSource) column(c catalog.Column) string {
	if s.isConstant(c) {
		return s.perFile(c.Type, func(f catalog.ScanFile) string { return nullableText(f.Constants[c.ID]) })
	}
	return fromStored(c, s.alias+"."+columnAlias(c))
}

// fromStored brings a value from a column's StoredType to its own. A cast would
// shift timestamps by the query's time zone.
func fromStored(c catalog.Column, value string) string {
	item := "item" + strconv.Itoa(c.ID)
	switch {
	case c.StoredType == "":
		return value
	case c.Nesting == catalog.List:
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", value, item, fromStored(c.Members[0], item))
	case c.Nesting == catalog.Map:
		return fmt.Sprintf("map_from_entries(list_transform(map_entries(%s), lambda %s: row(%s, %s)))",
			value, item, fromStored(c.Members[0], item+".key"), fromStored(c.Members[1], item+".value"))
	case c.Nesting == catalog.Struct:
		return "CASE WHEN " + value + " IS NOT NULL THEN {" + plan.JoinEach(c.Members, ", ", func(m catalog.Column) string {
			return plan.QuoteText(m.Name) + ": " + fromStored(m, memberOf(value, []catalog.Column{c, m}))
		}) + "} END"
	}
	return "timezone('UTC', " + value + ")"
}

// perFile returns a value that depends only on a row's file.
func (s parquetSource) perFile(t plan.Type, literal func(catalog.ScanFile) string) string {
	first := literal(s.Files[0])
	if !slices.ContainsFunc(s.Files, func(f catalog.ScanFile) bool { return literal(f) != first }) {
		return "CAST(" + first + " AS " + string(t) + ")"
	}
	return fmt.Sprintf("list_extract(CAST([%s] AS %s[]), %s.file_index::BIGINT + 1)", plan.JoinEach(s.Files, ", ", literal), t, s.alias)
}

// fileLiteral names exactly one file. The reader would take a plain string as a glob.
func fileLiteral(path string) string { return "{filename: " + plan.QuoteText(path) + "}" }

func intLiteral(n int64) string { return strconv.FormatInt(n, 10) }

func nullableText(text sql.NullString) string {
	if !text.Valid {
		return "NULL"
	}
	return plan.TextSQL(text.String)
}
