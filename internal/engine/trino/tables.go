package trino

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// tableName returns Trino's name for one of our tables.
func (e *Engine) tableName(name catalog.Name) (string, error) {
	theirs, path := e.catalogs[strings.ToLower(name.Catalog)], strings.Join(name.Parts()[1:], ".")
	switch {
	case theirs == "":
		return "", declined("Trino does not share the catalog %s", name.Catalog)
	case len(name.Namespace) != 1 || path != strings.ToLower(path):
		return "", declined("Trino cannot name %s, which has upper case or a nested namespace", name)
	}
	return plan.JoinEach([]string{theirs, name.Namespace[0], name.Table}, ".", plan.QuoteName), nil
}

// ScanSQL returns a SELECT of some fields of a set of files, or a *Declined.
func (e *Engine) ScanSQL(ctx context.Context, files *catalog.FileSet, fields []plan.Field) (string, error) {
	name, err := e.tableName(files.Table().Name())
	if err != nil {
		return "", err
	}
	address, err := files.Address(ctx)
	if fault.Is(err, fault.Unsupported) {
		return "", declined("Trino is not given %s: %v", files.Table().Name(), err)
	} else if err != nil {
		return "", err
	}
	p := &printer{}
	list := cmp.Or(plan.JoinEach(fields, ", ", func(f plan.Field) string { return p.bounded(files, f, p.stored(address, f)) + " AS " + f.Name }), "true AS present")
	switch {
	case files.Len() == 0:
		return "SELECT " + list + " WHERE false", p.err
	case address.Only != nil:
		return fmt.Sprintf(`SELECT %s FROM %s FOR VERSION AS OF %d WHERE "$path" IN (%s)`,
			list, name, address.Written.ID, plan.JoinEach(address.Only, ", ", plan.QuoteText)), p.err
	}
	return fmt.Sprintf("SELECT %s FROM %s FOR VERSION AS OF %d", list, name, address.Written.ID), p.err
}

// unskippable hides a column from the filters that Trino tests on statistics and
// Bloom filters. Those tell -0 from 0, and are read as if in the column's latest type.
func unskippable(sql string) string { return "IF(" + sql + " IS NOT NULL, " + sql + ")" }

// stored prints a field. Trino reads a pinned snapshot under the schema that it
// was written with, so the field may have another type there, or be absent.
func (p *printer) stored(address catalog.Address, f plan.Field) string {
	if address.Written == nil {
		return p.cast("NULL", f.Type)
	}
	was, existed := address.Written.Column(f.ID)
	is, _ := address.Wanted.Column(f.ID)
	now, _ := address.Wanted.Table.Current().Column(f.ID)
	name := plan.QuoteName(was.Name)
	if f.Type.IsFloat() || address.Wanted.Table.WasWidened(was) {
		name = unskippable(name)
	}
	switch {
	case !existed:
		return p.cast("NULL", f.Type)
	case now.Name != was.Name:
		return p.decline("the column %s, which was renamed or dropped after that snapshot", was.Name)
	case address.Wanted.Table.NameWasReused(was):
		// Trino 434 skips rows by the statistics of any column that has had the name.
		return p.decline("the column %s, whose name another column has had", was.Name)
	case was.Type == f.Type && is.Extends(was) && now.Extends(was):
		return name
	case was.Nesting == catalog.Primitive && was.Type.IsNumeric():
		return p.cast(name, f.Type) // It was widened.
	}
	return p.decline("the column %s, whose members have changed since that snapshot", is.Name)
}

// Stage has Trino's workers write a query's rows, and returns them as the files
// of a table that no catalog lists. The query has the transaction's columns.
// The table has the comment for as long as it is listed.
func (e *Engine) Stage(ctx context.Context, txn *catalog.Txn, query string, sortBy []string, comment string) (*catalog.FileSet, error) {
	if _, err := e.tableName(txn.Name()); err != nil {
		return nil, err
	}
	return txn.Delegate(ctx, func(staging catalog.Name, location string) error {
		name, err := e.tableName(staging)
		if err != nil {
			return err
		}
		columns := plan.JoinEach(txn.Fields(), ", ", func(f plan.Field) string { return plan.QuoteName(f.Name) })
		ctx, stop := e.watch(ctx)
		_, err = e.db.ExecContext(ctx, fmt.Sprintf("CREATE TABLE %s (%s) COMMENT %s WITH (format = 'PARQUET', location = %s%s) AS %s",
			name, columns, plan.QuoteText(comment), plan.QuoteText(location), arrangement(txn, sortBy), query))
		if err != nil {
			stop()
		}
		return classify(ctx, err)
	})
}

var (
	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	sortTerm  = regexp.MustCompile(`^"?([a-z_][a-z0-9_]*)"?( (?:asc|desc))?$`)
)

// arrangement returns the table properties for the layouts that Trino can spell.
// Rows that it does not partition are partitioned when they are copied.
func arrangement(txn *catalog.Txn, sortBy []string) (properties string) {
	var partitioning, order []string
	for _, term := range txn.Partitioning() {
		name := strings.ToLower(term.Path[0].Name)
		switch {
		case len(term.Path) > 1 || !plainName.MatchString(name):
			return ""
		case term.Transform == "identity":
			partitioning = append(partitioning, name)
		case term.Transform == "bucket" || term.Transform == "truncate":
			partitioning = append(partitioning, fmt.Sprintf("%s(%s, %d)", term.Transform, name, term.Width))
		default:
			partitioning = append(partitioning, term.Transform+"("+name+")")
		}
	}
	for _, term := range sortBy {
		parts := sortTerm.FindStringSubmatch(strings.ToLower(term))
		if parts == nil || !slices.ContainsFunc(txn.Fields(), func(f plan.Field) bool { return f.Name == parts[1] && isScalar(f.Type) }) {
			break
		}
		order = append(order, parts[1]+strings.ToUpper(parts[2]))
	}
	if partitioning != nil {
		properties += ", partitioning = ARRAY[" + plan.JoinEach(partitioning, ", ", plan.QuoteText) + "]"
	}
	if order != nil {
		properties += ", sorted_by = ARRAY[" + plan.JoinEach(order, ", ", plan.QuoteText) + "]"
	}
	return properties
}
