package sample

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// TPC is one of the TPC's decision-support data sets, as DuckDB generates it.
type TPC struct {
	// Name is also the namespace of the tables.
	Name      string
	generator string
	// MinScale is the least scale factor. Below it the TPC-DS generator may never finish.
	MinScale float64
}

// The data sets derived from TPC-H and TPC-DS.
var (
	TPCH  = TPC{"tpch", "dbgen", 0.001}
	TPCDS = TPC{"tpcds", "dsdgen", 0.01}
)

// Queries returns the workload, in its published order.
func (t TPC) Queries(ctx context.Context) ([]string, error) {
	engine, err := duckdb.Open(duckdb.Config{})
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	queries, err := firstColumn(ctx, engine, "SELECT query FROM "+t.Name+"_queries() ORDER BY query_nr")
	for i, query := range queries {
		queries[i] = customerTable.ReplaceAllString(query, "${1}"+t.Name+".customer$2")
	}
	return queries, err
}

// customerTable finds the one table name that both data sets have. It needs its
// namespace once a server holds both.
var customerTable = regexp.MustCompile(`(?i)((?:\bFROM|\bJOIN|,)\s+)customer([\s,)])`)

// Reflections returns the statements that create the data set's reflections.
func (t TPC) Reflections() ([]string, error) {
	script, err := scripts.ReadFile(t.Name + "_reflections.sql")
	if err != nil {
		return nil, err
	}
	return client.Split(string(script))
}

// CreateTables generates the data at a scale factor and loads each table that
// the server lacks, calling loaded after each.
func (t TPC) CreateTables(ctx context.Context, c *client.Client, scale float64, loaded func(table string, rows int64)) error {
	if scale < t.MinScale {
		return fault.Errorf(fault.InvalidInput, "the scale of %s must be at least %g, not %g", t.Name, t.MinScale, scale)
	}
	dir, err := os.MkdirTemp("", "iceblink-"+t.Name)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	engine, err := duckdb.Open(duckdb.Config{AllowedDirs: []string{dir}, TempDir: filepath.Join(dir, "spill")})
	if err != nil {
		return err
	}
	defer engine.Close()

	missing, err := t.missingTables(ctx, c, engine)
	if err != nil || len(missing) == 0 {
		return err
	}
	if err := engine.Exec(ctx, fmt.Sprintf("CALL %s(sf = %g)", t.generator, scale)); err != nil {
		return fmt.Errorf("generate %s: %w", t.Name, err)
	}
	for _, table := range missing {
		path := filepath.Join(dir, table+".parquet")
		if err := engine.Exec(ctx, "COPY "+plan.QuoteName(table)+" TO "+plan.QuoteText(path)); err != nil {
			return fmt.Errorf("write %s: %w", table, err)
		}
		report, err := c.Load(ctx, client.Upload{Table: t.Name + "." + table, Paths: []string{path}})
		if err != nil {
			return fmt.Errorf("load %s: %w", table, err)
		}
		loaded(t.Name+"."+table, report.Rows)
	}
	return nil
}

func (t TPC) missingTables(ctx context.Context, c *client.Client, engine *duckdb.Engine) (missing []string, err error) {
	// At scale zero the generator makes only empty tables.
	if err := engine.Exec(ctx, "CALL "+t.generator+"(sf = 0)"); err != nil {
		return nil, fmt.Errorf("generate %s: %w", t.Name, err)
	}
	tables, err := firstColumn(ctx, engine, "SELECT table_name FROM duckdb_tables() ORDER BY 1")
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		if err := engine.Exec(ctx, "DROP TABLE "+plan.QuoteName(table)); err != nil {
			return nil, err
		}
		found, err := lists(ctx, c, "SHOW TABLES", t.Name+"."+table)
		if err != nil {
			return nil, err
		}
		if !found {
			missing = append(missing, table)
		}
	}
	return missing, nil
}

func firstColumn(ctx context.Context, engine *duckdb.Engine, query string) ([]string, error) {
	rows, err := engine.Strings(ctx, query)
	values := make([]string, len(rows))
	for i, row := range rows {
		values[i] = row[0].String
	}
	return values, err
}
