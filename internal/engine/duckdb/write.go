package duckdb

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

const defaultFileBytes = 512 << 20

// WriteOptions shapes the files of a write.
type WriteOptions struct {
	// SortBy orders the rows of each partition. A term is a column or a
	// transform such as day(ts), optionally followed by ASC or DESC.
	SortBy []string
	// RowGroupRows is the size of a row group. Zero leaves it to DuckDB.
	RowGroupRows int
}

// Written counts what a write added to a transaction.
type Written = catalog.Written

// WriteRows adds a query's rows to a transaction. The query has a column for
// each of the table's, in order, and each is cast to the table's type.
func (e *Engine) WriteRows(ctx context.Context, txn *catalog.Txn, query string, opts WriteOptions) (Written, error) {
	dir, err := txn.StagingDir()
	if err != nil {
		return Written{}, err
	}
	statement, err := copySQL(txn, query, dir, opts)
	if err != nil {
		return Written{}, err
	}
	if err := e.Exec(ctx, statement); err != nil {
		return Written{}, e.explainWidth(ctx, txn, query, err)
	}
	staged, err := e.stagedFiles(ctx, txn, dir)
	if err != nil {
		return Written{}, fmt.Errorf("write to table %s: %w", txn.Name(), err)
	}
	return txn.AddFiles(ctx, staged)
}

// explainWidth replaces a failed write's error if the cause is the number of columns.
func (e *Engine) explainWidth(ctx context.Context, txn *catalog.Txn, query string, err error) error {
	if !fault.Is(err, fault.InvalidQuery) {
		return err
	}
	if fields, describeErr := e.Describe(ctx, query); describeErr == nil && len(fields) != len(txn.Fields()) {
		return fault.Errorf(fault.InvalidQuery, "table %s has %d columns, but the query gives %d", txn.Name(), len(txn.Fields()), len(fields))
	}
	return err
}

func copySQL(txn *catalog.Txn, query, dir string, opts WriteOptions) (string, error) {
	columns := txn.Columns()
	// The union has no rows to add. It makes a query of another width an error.
	rows := fmt.Sprintf("SELECT %s FROM (%s UNION ALL SELECT %s WHERE false) q(%s)",
		plan.JoinEach(columns, ", ", func(c catalog.Column) string { return checkedCast(txn, c) + " AS " + plan.QuoteName(c.Name) }),
		selectFrom("*", query), plan.JoinEach(columns, ", ", func(catalog.Column) string { return "NULL" }), plan.JoinEach(columns, ", ", columnAlias))
	order, err := sortSQL(txn, opts.SortBy)
	if err != nil {
		return "", err
	}
	options := []string{"FORMAT parquet", "FIELD_IDS {" + fieldIDs(columns) + "}", "FILE_SIZE_BYTES " + intLiteral(targetFileBytes(txn))}
	if codec := strings.ToLower(txn.Properties()["write.parquet.compression-codec"]); slices.Contains([]string{"zstd", "gzip", "brotli", "uncompressed"}, codec) {
		options = append(options, "COMPRESSION "+codec)
	}
	if opts.RowGroupRows > 0 {
		options = append(options, "ROW_GROUP_SIZE "+strconv.Itoa(opts.RowGroupRows))
	}
	list, folders := "*", []string(nil)
	for i, term := range txn.Partitioning() {
		folder, err := folderSQL(term, termSource(term))
		if err != nil {
			return "", fmt.Errorf("table %s: %w", txn.Name(), err)
		}
		folders = append(folders, "iceblink_partition_"+strconv.Itoa(i))
		list += ", " + folder + " AS " + folders[i]
	}
	rows = "SELECT " + list + " FROM (" + rows + ")"
	if len(folders) > 0 {
		options = append(options, "PARTITION_BY ("+strings.Join(folders, ", ")+")")
	}
	if order != "" && len(folders) > 0 {
		options = append(options, "ORDER_BY ("+order+")")
	} else if order != "" {
		rows += " ORDER BY " + order
	}
	return fmt.Sprintf("COPY (%s) TO %s (%s)", rows, plan.QuoteText(dir), strings.Join(options, ", ")), nil
}

func targetFileBytes(txn *catalog.Txn) int64 {
	if size, err := strconv.ParseInt(txn.Properties()["write.target-file-size-bytes"], 10, 64); err == nil && size > 0 {
		return size
	}
	return defaultFileBytes
}

func termSource(term catalog.Term) string {
	return memberOf(plan.QuoteName(term.Path[0].Name), term.Path)
}

func sortSQL(txn *catalog.Txn, sortBy []string) (string, error) {
	var keys []string
	for _, text := range sortBy {
		direction := ""
		term, err := txn.Term(text)
		if space := strings.LastIndexByte(text, ' '); err != nil && space > 0 {
			if word := strings.ToUpper(text[space:]); word == " ASC" || word == " DESC" {
				direction = word
				term, err = txn.Term(text[:space])
			}
		}
		key := ""
		if err == nil {
			key, err = transformSQL(term, termSource(term))
		}
		if err != nil {
			return "", fmt.Errorf("sort by %w", err)
		}
		keys = append(keys, key+direction)
	}
	return strings.Join(keys, ", "), nil
}

// checkedCast casts a query's column, and fails on a NULL where the table requires a value.
func checkedCast(txn *catalog.Txn, c catalog.Column) string {
	value := "CAST(q." + columnAlias(c) + " AS " + string(c.Type) + ")"
	missing := lacksValue(c, value)
	if missing == "" {
		return value
	}
	message := fmt.Sprintf("column %s of table %s requires a value, and got NULL", c.Name, txn.Name())
	return "CASE WHEN " + missing + " THEN error(" + plan.TextSQL(message) + ") ELSE " + value + " END"
}

// lacksValue returns the condition that a required part of a value is NULL, or "" if none is required.
func lacksValue(c catalog.Column, value string) string {
	var conditions []string
	if c.Required {
		conditions = append(conditions, value+" IS NULL")
	}
	for i, member := range c.Members {
		if c.Nesting == catalog.Struct {
			if inner := lacksValue(member, memberOf(value, []catalog.Column{c, member})); inner != "" {
				conditions = append(conditions, value+" IS NOT NULL AND ("+inner+")")
			}
			continue
		}
		items := value
		if c.Nesting == catalog.Map {
			items = []string{"map_keys", "map_values"}[i] + "(" + value + ")"
			member.Required = member.Required && i > 0 // DuckDB itself refuses a NULL key.
		}
		if inner := lacksValue(member, columnAlias(member)); inner != "" {
			conditions = append(conditions, fmt.Sprintf("len(list_filter(%s, lambda %s: %s)) > 0", items, columnAlias(member), inner))
		}
	}
	return strings.Join(conditions, " OR ")
}

func fieldIDs(columns []catalog.Column) string {
	return plan.JoinEach(columns, ", ", func(c catalog.Column) string {
		if c.Nesting == catalog.Primitive {
			return fmt.Sprintf("%s: %d", plan.QuoteName(c.Name), c.ID)
		}
		return fmt.Sprintf("%s: {__duckdb_field_id: %d, %s}", plan.QuoteName(c.Name), c.ID, fieldIDs(c.Members))
	})
}

// stagedFiles finds what a COPY wrote, and reads each file's partition off its first row.
func (e *Engine) stagedFiles(ctx context.Context, txn *catalog.Txn, dir string) ([]catalog.StagedFile, error) {
	var staged []catalog.StagedFile
	source := parquetSource{alias: "d"}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			staged, source.Files = append(staged, catalog.StagedFile{Path: path}), append(source.Files, catalog.ScanFile{Path: path, Rows: 1})
		}
		return err
	})
	terms := txn.Partitioning()
	if err != nil || len(terms) == 0 || len(staged) == 0 {
		return staged, err
	}
	list := "d.file_index"
	for _, term := range terms {
		top := term.Path[0]
		if top.ID != 0 && !slices.ContainsFunc(source.Columns, func(c catalog.Column) bool { return c.ID == top.ID }) {
			source.Columns = append(source.Columns, top)
		}
		value, err := partitionValueSQL(term, memberOf(source.column(top), term.Path))
		if err != nil {
			return nil, err
		}
		list += ", " + value
	}
	rows, err := e.Strings(ctx, "SELECT "+list+" FROM "+source.from()+" WHERE d.file_row_number = 0")
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		i, err := strconv.Atoi(row[0].String)
		if err != nil {
			return nil, err
		}
		staged[i].Partition = row[1:]
	}
	return staged, nil
}

// WriteDeletes adds to a transaction the deletion of some rows. The query gives
// them as iceblink_file and iceblink_pos, from a scan of the transaction's snapshot.
func (e *Engine) WriteDeletes(ctx context.Context, txn *catalog.Txn, query string) (Written, error) {
	if err := txn.Err(); err != nil {
		return Written{}, err
	}
	result, err := e.Query(ctx, engine.Statement{SQL: selectFrom(FileColumn+"::VARCHAR, "+PositionColumn+"::BIGINT", query)})
	if err != nil {
		return Written{}, err
	}
	defer result.Close()
	deleted := map[string]*roaring.Bitmap{}
	for batch, err := range result.Batches {
		if err != nil {
			return Written{}, err
		}
		files, positions := batch.Column(0), batch.Column(1).(*array.Int64)
		for i, position := range positions.Int64Values() {
			if files.IsNull(i) || positions.IsNull(i) || position < 0 || position > math.MaxUint32 {
				return Written{}, fmt.Errorf("delete from table %s: a row has no valid position", txn.Name())
			}
			rows := deleted[files.ValueStr(i)]
			if rows == nil {
				rows = roaring.New()
				deleted[strings.Clone(files.ValueStr(i))] = rows // The batch's memory is DuckDB's.
			}
			rows.Add(uint32(position))
		}
	}
	return txn.AddDeletes(ctx, deleted)
}
