package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/iceblink/iceblink/internal/fault"
)

// batchRows is how many values go to or from a Parquet column at a time.
const batchRows = 4096

// positions is the content of a file of position deletes: rows by data file.
type positions map[string]*roaring.Bitmap

func (p positions) weight() (total int) {
	for location, rows := range p {
		total += 100 + len(location) + int(rows.GetSizeInBytes())
	}
	return total
}

// positionsOf returns the rows that a task's position deletes select, and all
// those that they name. For a task with no only, the latter are the deleted rows.
func (t *Table) positionsOf(ctx context.Context, task task) (only, all *roaring.Bitmap, err error) {
	minus, err := t.deletedRows(ctx, task.data, task.minus)
	if err != nil {
		return nil, nil, err
	}
	if only, err = t.deletedRows(ctx, task.data, task.only); err != nil {
		return nil, nil, err
	}
	only.AndNot(minus)
	minus.Or(only)
	return only, minus, nil
}

// deletedRows returns a new bitmap of the rows that the position deletes among deletes remove.
func (t *Table) deletedRows(ctx context.Context, data *file, deletes []*file) (*roaring.Bitmap, error) {
	rows := roaring.New()
	for _, f := range deletes {
		if !f.isPositional() {
			continue
		}
		if data.rows > math.MaxUint32 {
			return nil, fault.Errorf(fault.Unsupported, "%s has deletes and more than %d rows", data.location, uint32(math.MaxUint32))
		}
		all, err := cached(ctx, t.caches(), cacheKey{cachedPositions, f.location, f.offset}, func(ctx context.Context) (positions, error) {
			return t.readPositions(ctx, f)
		})
		if err != nil {
			return nil, err
		}
		if own := all[data.location]; own != nil {
			rows.Or(own)
		}
	}
	rows.RemoveRange(uint64(data.rows), math.MaxUint32+1)
	return rows, nil
}

func (t *Table) readPositions(ctx context.Context, f *file) (found positions, err error) {
	if err := f.readable(); err != nil {
		return nil, err
	}
	length := int64(-1)
	if f.isVector() {
		length = f.length
	}
	data, err := t.store.ReadRange(ctx, f.location, f.offset, length)
	if err == nil {
		err = t.checkSeal(f.location, bytes.NewReader(data))
	}
	if err != nil {
		return nil, err
	}
	if f.isVector() {
		found, err = decodeVector(f, data)
	} else {
		found, err = decodePositionDeletes(data)
	}
	if err != nil {
		return nil, corrupt("delete file", f.location, err)
	}
	for location, rows := range maps.Clone(found) {
		rows.RunOptimize()
		if bare, ok := barePath(location); ok && found[bare] != nil {
			found[bare] = roaring.Or(rows, found[bare])
		} else if ok {
			found[bare] = rows
		}
	}
	return found, nil
}

func decodeVector(f *file, data []byte) (positions, error) {
	vector, err := dv.DeserializeDV(data, f.rows)
	if err != nil {
		return nil, err
	}
	rows := roaring.New()
	for position := range vector.Positions() {
		if position <= math.MaxUint32 {
			rows.Add(uint32(position))
		}
	}
	return positions{f.target: rows}, nil
}

func decodePositionDeletes(data []byte) (positions, error) {
	reader, err := pqfile.NewParquetReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	found := positions{}
	columns := reader.MetaData().Schema
	for i := range reader.NumRowGroups() {
		group := reader.RowGroup(i)
		paths, err := group.Column(columns.ColumnIndexByName("file_path"))
		if err != nil {
			return nil, err
		}
		rows, err := group.Column(columns.ColumnIndexByName("pos"))
		if err != nil {
			return nil, err
		}
		if err := found.decodeGroup(paths, rows, group.NumRows()); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (p positions) decodeGroup(pathColumn, rowColumn pqfile.ColumnChunkReader, count int64) error {
	pathReader, isText := pathColumn.(*pqfile.ByteArrayColumnChunkReader)
	rowReader, isLong := rowColumn.(*pqfile.Int64ColumnChunkReader)
	if !isText || !isLong {
		return errors.New("its columns are not a string and a long")
	}
	size := min(count, batchRows)
	paths, rows, levels := make([]parquet.ByteArray, size), make([]int64, size), make([]int16, size)
	var location string
	var bitmap *roaring.Bitmap
	for ; count > 0; count -= size {
		size = min(count, size)
		_, gotPaths, pathErr := pathReader.ReadBatch(size, paths, levels, nil)
		_, gotRows, rowErr := rowReader.ReadBatch(size, rows, levels, nil)
		if err := errors.Join(pathErr, rowErr); err != nil {
			return err
		}
		if gotPaths != int(size) || gotRows != int(size) {
			return errors.New("a path or a position is missing")
		}
		for i, row := range rows[:size] {
			if bitmap == nil || string(paths[i]) != location {
				if location = string(paths[i]); p[location] == nil {
					p[location] = roaring.New()
				}
				bitmap = p[location]
			}
			if row >= 0 && row <= math.MaxUint32 {
				bitmap.Add(uint32(row))
			}
		}
	}
	return nil
}

// encodeRows returns a Parquet file of row numbers. With a location, it is a
// file of position deletes. Without, it has the column pos alone.
func encodeRows(location string, rows []int64) ([]byte, error) {
	fields := pqschema.FieldList{pqschema.NewInt64Node("pos", parquet.Repetitions.Required, deletedPositionID)}
	if location != "" {
		path := pqschema.MustPrimitive(pqschema.NewPrimitiveNodeLogical(
			"file_path", parquet.Repetitions.Required, pqschema.StringLogicalType{}, parquet.Types.ByteArray, -1, deletedPathID))
		fields = pqschema.FieldList{path, fields[0]}
	}
	root := pqschema.MustGroup(pqschema.NewGroupNode("table", parquet.Repetitions.Required, fields, -1))
	codec := compress.Codecs.Snappy
	var out bytes.Buffer
	writer := pqfile.NewParquetWriter(&out, root, pqfile.WithWriterProps(
		parquet.NewWriterProperties(parquet.WithCompression(codec), parquet.WithDictionaryFor("pos", false))))
	group, err := writer.AppendRowGroupChecked()
	if err != nil {
		return nil, fmt.Errorf("encode row positions: %w", err)
	}
	for range fields {
		column, err := group.NextColumn()
		if err == nil {
			err = errors.Join(writeColumn(column, location, rows), column.Close())
		}
		if err != nil {
			return nil, fmt.Errorf("encode row positions: %w", err)
		}
	}
	if err := errors.Join(group.Close(), writer.Close()); err != nil {
		return nil, fmt.Errorf("encode row positions: %w", err)
	}
	return out.Bytes(), nil
}

func writeColumn(column pqfile.ColumnChunkWriter, location string, rows []int64) (err error) {
	if numbers, ok := column.(*pqfile.Int64ColumnChunkWriter); ok {
		_, err = numbers.WriteBatch(rows, nil, nil)
		return err
	}
	paths, path := make([]parquet.ByteArray, min(len(rows), batchRows)), []byte(location)
	for i := range paths {
		paths[i] = path
	}
	for rest := len(rows); rest > 0 && err == nil; rest -= len(paths) {
		_, err = column.(*pqfile.ByteArrayColumnChunkWriter).WriteBatch(paths[:min(rest, len(paths))], nil, nil)
	}
	return err
}

// appendRows appends base plus each position.
func appendRows(to []int64, base int64, rows *roaring.Bitmap) []int64 {
	for row := range roaring.Values(rows) {
		to = append(to, base+int64(row))
	}
	return to
}
