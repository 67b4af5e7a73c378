package bench

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/plan"
)

// baseline is DuckDB with a view over each table's Parquet files. It has every
// core, keeps the files' footers in memory, and pays for no catalog, HTTP or JSON.
type baseline struct{ *sql.DB }

func openBaseline(ctx context.Context) (*baseline, error) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return nil, fmt.Errorf("open the baseline: %w", err)
	}
	if _, err := db.ExecContext(ctx, "SET GLOBAL parquet_metadata_cache = true; SET GLOBAL TimeZone = 'UTC'"); err != nil {
		return nil, errors.Join(fmt.Errorf("open the baseline: %w", err), db.Close())
	}
	return &baseline{db}, nil
}

// follow points the views at the tables' current files.
func (b *baseline) follow(ctx context.Context, lake *catalog.Lake) error {
	return b.followTables(ctx, lake, "security", tables)
}

// followTables makes views of some tables, with and without their namespace.
func (b *baseline) followTables(ctx context.Context, lake *catalog.Lake, namespace string, names []string) error {
	for _, name := range names {
		files, err := filesOf(ctx, lake, namespace, name)
		if err != nil {
			return err
		}
		if files.HasDeletes() {
			return fmt.Errorf("the baseline cannot read %s, which has delete files", name)
		}
		paths := files.Locations()
		for i, location := range paths {
			paths[i] = plan.QuoteText(strings.TrimPrefix(location, "file://"))
		}
		view := name + " AS FROM read_parquet([" + strings.Join(paths, ", ") + "], hive_partitioning = false);"
		_, err = b.ExecContext(ctx, "CREATE SCHEMA IF NOT EXISTS "+namespace+"; CREATE OR REPLACE VIEW "+namespace+"."+view+"CREATE OR REPLACE VIEW "+view)
		if err != nil {
			return fmt.Errorf("open %s in the baseline: %w", name, err)
		}
	}
	return nil
}

// answer is the baseline's result.
type answer struct {
	names []string
	rows  [][]any
}

// query is timed until the driver has the whole result, before any row is
// converted to Go.
func (b *baseline) query(ctx context.Context, query string) (*answer, time.Duration, error) {
	start := time.Now()
	rows, err := b.QueryContext(ctx, query)
	took := time.Since(start)
	if err != nil {
		return nil, 0, fmt.Errorf("run the baseline: %w", err)
	}
	a := &answer{}
	a.names, err = eachRow(rows, func(row []any) { a.rows = append(a.rows, slices.Clone(row)) })
	return a, took, err
}

// eachRow hands visit one slice again and again, closes the rows, and returns their columns.
func eachRow(rows *sql.Rows, visit func([]any)) ([]string, error) {
	defer rows.Close()
	columns, err := rows.Columns()
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for err == nil && rows.Next() {
		err = rows.Scan(targets...)
		visit(values)
	}
	return columns, errors.Join(err, rows.Err())
}

// check returns an error unless reply has the same columns, and rows in the same order.
func (a *answer) check(reply *client.Reply) error {
	if !slices.EqualFunc(reply.Columns, a.names, func(c client.Column, name string) bool { return c.Name == name }) {
		return fmt.Errorf("wrong answer: the columns are %v, not %v", reply.Columns, a.names)
	}
	if len(reply.Rows) != len(a.rows) {
		return fmt.Errorf("wrong answer: %d rows, not %d", len(reply.Rows), len(a.rows))
	}
	for i, want := range a.rows {
		if !slices.EqualFunc(reply.Rows[i], want, equal) {
			return fmt.Errorf("wrong answer: row %d is %v, not %v", i+1, reply.Rows[i], want)
		}
	}
	return nil
}

// equal allows a float the error of adding its terms in another order.
func equal(got client.Cell, want any) bool {
	switch want := want.(type) {
	case nil:
		return got.IsNull()
	case float64:
		value, err := strconv.ParseFloat(got.String(), 64)
		return err == nil && math.Abs(value-want) <= 1e-9*math.Abs(want)
	case time.Time:
		return strings.TrimSuffix(got.String(), "T00:00:00") == strings.TrimSuffix(want.Format("2006-01-02T15:04:05.999999"), "T00:00:00")
	case duckdb.Decimal:
		return strings.Replace(got.String(), ".", "", 1) == fmt.Sprintf("%0*d", int(want.Scale)+1+max(-want.Value.Sign(), 0), want.Value)
	}
	return !got.IsNull() && got.String() == fmt.Sprint(want)
}
