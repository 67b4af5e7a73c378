package catalogtest

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/iceberg-go"
	icesql "github.com/apache/iceberg-go/catalog/sql"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
)

// Engine runs the SQL that writes an Outsider's Parquet files.
type Engine interface {
	Store(ctx context.Context, statement, query string) (int64, error)
}

// Outsider is another program on the embedded catalog: plain iceberg-go. Its
// tables are named "namespace.table".
type Outsider struct {
	Catalog *icesql.Catalog
	db      *sql.DB
	engine  Engine
}

// OpenOutsider opens the catalog in a data directory.
func OpenOutsider(dataDir string, engine Engine) (*Outsider, error) {
	db, err := sql.Open("sqlite", filepath.Join(dataDir, "catalog.db")+"?_pragma=busy_timeout(10000)&_txlock=immediate")
	if err != nil {
		return nil, err
	}
	o := &Outsider{db: db, engine: engine}
	properties := iceberg.Properties{"warehouse": "file://" + filepath.Join(dataDir, "warehouse")}
	if o.Catalog, err = icesql.NewCatalog(catalog.Embedded, db, icesql.SQLite, properties); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return o, nil
}

// Close closes the catalog.
func (o *Outsider) Close() error { return o.db.Close() }

// Load reads a table.
func (o *Outsider) Load(ctx context.Context, name string) (*table.Table, error) {
	return o.Catalog.LoadTable(ctx, strings.Split(name, "."))
}

// Point makes a name lead to a metadata file.
func (o *Outsider) Point(ctx context.Context, name, metadata string) error {
	namespace, table, _ := strings.Cut(name, ".")
	_, err := o.db.ExecContext(ctx, "INSERT OR REPLACE INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location) VALUES (?, ?, ?, ?)",
		catalog.Embedded, namespace, table, metadata)
	return err
}

// Change commits what apply does to a transaction.
func (o *Outsider) Change(ctx context.Context, name string, apply func(*table.Transaction) error) error {
	t, err := o.Load(ctx, name)
	if err != nil {
		return err
	}
	txn := t.NewTransaction()
	if err = apply(txn); err == nil {
		_, err = txn.Commit(ctx)
	}
	return err
}

// Alter changes a table's schema.
func (o *Outsider) Alter(ctx context.Context, name string, apply func(*table.UpdateSchema)) error {
	return o.Change(ctx, name, func(txn *table.Transaction) error {
		update := txn.UpdateSchema(true, true)
		apply(update)
		return update.Commit()
	})
}

// Update commits raw changes to a table's metadata.
func (o *Outsider) Update(ctx context.Context, name string, updates ...table.Update) error {
	_, _, err := o.Catalog.CommitTable(ctx, strings.Split(name, "."), nil, updates)
	return err
}

// RollBack makes an earlier snapshot the current one.
func (o *Outsider) RollBack(ctx context.Context, name string, snapshotID int64) error {
	return o.Update(ctx, name, table.NewSetSnapshotRefUpdate(table.MainBranch, snapshotID, table.BranchRef, -1, -1, -1))
}

// File describes a file for an Outsider to write.
type File struct {
	Query string
	// FieldIDs is DuckDB's FIELD_IDS option. Without it the file has none.
	FieldIDs  string
	Content   iceberg.ManifestEntryContent
	Keys      []int
	Spec      int
	Partition map[int]any
	// Bounds are the least and greatest value of integer columns that have no NULL.
	Bounds map[int][2]int64
}

// Equality is a file of equality deletes on some fields.
func Equality(query, fieldIDs string, keys ...int) File {
	return File{Query: query, FieldIDs: fieldIDs, Content: iceberg.EntryContentEqDeletes, Keys: keys}
}

// Write puts a file in a table's folder, without committing it.
func (o *Outsider) Write(ctx context.Context, name string, f File) (iceberg.DataFile, error) {
	t, err := o.Load(ctx, name)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(strings.TrimPrefix(t.Location(), "file://"), uuid.NewString()+".parquet")
	options := "ROW_GROUP_SIZE 2048"
	if f.FieldIDs != "" {
		options += ", FIELD_IDS " + f.FieldIDs
	}
	rows, err := o.engine.Store(ctx, fmt.Sprintf("COPY (?) TO %s (%s)", plan.QuoteText(path), options), f.Query)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	builder, err := iceberg.NewDataFileBuilder(*t.Metadata().PartitionSpecByID(f.Spec), f.Content, "file://"+path,
		iceberg.ParquetFile, f.Partition, nil, nil, rows, info.Size())
	if err != nil {
		return nil, err
	}
	if f.Keys != nil {
		builder.EqualityFieldIDs(f.Keys)
	}
	lower, upper, nulls := map[int][]byte{}, map[int][]byte{}, map[int]int64{}
	for id, bounds := range f.Bounds {
		var err1, err2 error
		lower[id], err1 = iceberg.Int64Literal(bounds[0]).MarshalBinary()
		upper[id], err2 = iceberg.Int64Literal(bounds[1]).MarshalBinary()
		nulls[id], err = 0, errors.Join(err, err1, err2)
	}
	return builder.LowerBoundValues(lower).UpperBoundValues(upper).NullValueCounts(nulls).Build(), err
}

// Add commits data files and delete files as one snapshot.
func (o *Outsider) Add(ctx context.Context, name string, files ...File) error {
	return o.Change(ctx, name, func(txn *table.Transaction) error {
		delta := txn.NewRowDelta(nil)
		for _, f := range files {
			written, err := o.Write(ctx, name, f)
			if err != nil {
				return err
			}
			if f.Content == iceberg.EntryContentData {
				delta.AddRows(written)
			} else {
				delta.AddDeletes(written)
			}
		}
		return delta.Commit(ctx)
	})
}

// Patch edits the JSON of a local metadata file, and makes a name lead to the result.
func (o *Outsider) Patch(ctx context.Context, name, location string, edit func(metadata map[string]any)) error {
	path := strings.TrimPrefix(location, "file://")
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	var metadata map[string]any
	if err := decoder.Decode(&metadata); err != nil {
		return err
	}
	edit(metadata)
	if content, err = json.Marshal(metadata); err != nil {
		return err
	}
	path = filepath.Join(filepath.Dir(path), "00900-"+uuid.NewString()+".metadata.json")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	return o.Point(ctx, name, "file://"+path)
}
