package catalog

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/iceberg-go"

	"github.com/iceblink/iceblink/catalog/internal/filecache"
	"github.com/iceblink/iceblink/internal/plan"
)

// boundLength is the most characters that a manifest keeps of a string's bounds.
const boundLength = 32

// describe makes the manifest's entry for a staged file, from its footer.
func (x *Txn) describe(staged StagedFile, terms []Term, location string) (iceberg.DataFile, error) {
	info, err := os.Stat(staged.Path)
	if err != nil {
		return nil, fmt.Errorf("read a new data file: %w", err)
	}
	meta, _, err := readFooter(info.Size(), func(part filecache.Range) ([]byte, error) { return readLocal(staged.Path, part) })
	if err != nil {
		return nil, fmt.Errorf("read a new data file: %w", err)
	}
	if len(staged.Partition) != len(terms) {
		return nil, fmt.Errorf("a new data file has %d partition values, not %d", len(staged.Partition), len(terms))
	}
	spec, partition := x.shape.defaultSpec(), map[int]any{}
	for i, field := range spec.Fields() {
		if partition[field.FieldID], err = terms[i].value(staged.Partition[i]); err != nil {
			return nil, fmt.Errorf("read the value of partition %s: %w", terms[i], err)
		}
	}
	builder, err := iceberg.NewDataFileBuilder(*spec, iceberg.EntryContentData, location, iceberg.ParquetFile, partition, nil, nil, meta.NumRows, info.Size())
	if err != nil {
		return nil, err
	}
	sizes, values, nulls, nans := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int]int64{}
	lower, upper := map[int][]byte{}, map[int][]byte{}
	for leaf := range meta.NumColumns() {
		id := int(meta.Schema.Column(leaf).SchemaNode().FieldID())
		c := x.shape.Current().schema.byID[id]
		stats := leafStats(meta, leaf, c)
		for _, count := range []struct {
			into map[int]int64
			n    int64
		}{{sizes, stats.bytes}, {values, stats.values}, {nulls, stats.nulls}, {nans, stats.nans}} {
			if count.n >= 0 {
				count.into[id] = count.n
			}
		}
		if stats.hasLower && stats.hasUpper {
			lower[id], upper[id] = []byte(stats.lower), []byte(stats.upper)
		}
	}
	var splits []int64
	for _, group := range meta.RowGroups {
		if offset := group.GetFileOffset(); offset > 0 {
			splits = append(splits, offset)
		}
	}
	return builder.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).NaNValueCounts(nans).
		LowerBoundValues(lower).UpperBoundValues(upper).SplitOffsets(splits).Build(), nil
}

// leafStats sums a column's statistics over the row groups. For a nested one,
// which has no c, it gives only the size.
func leafStats(meta *metadata.FileMetaData, leaf int, c *Column) columnStats {
	total := columnStats{values: -1, nulls: -1, nans: -1}
	for _, group := range meta.RowGroups {
		total.bytes += group.Columns[leaf].MetaData.TotalCompressedSize
	}
	if c == nil {
		return total
	}
	total.values = meta.NumRows
	var nulls, nans int64
	var bounds [][]byte
	countsNaN, bounded := c.order == byFloat, c.order != unordered
	for _, group := range meta.RowGroups {
		stats := group.Columns[leaf].MetaData.Statistics
		if stats == nil || stats.NullCount == nil {
			return total
		}
		nulls, nans = nulls+*stats.NullCount, nans+stats.GetNanCount()
		if *stats.NullCount < group.NumRows {
			countsNaN = countsNaN && stats.NanCount != nil
			bounded = bounded && stats.MinValue != nil && stats.MaxValue != nil
			bounds = append(bounds, stats.MinValue, stats.MaxValue)
		}
	}
	if total.nulls = nulls; countsNaN {
		total.nans = nans
	}
	if bounded && len(bounds) > 0 && nans == 0 {
		total.setBounds(c, meta.Schema.Column(leaf).PhysicalType(), bounds)
	}
	return total
}

// setBounds takes the least and the greatest of some values in Parquet's plain
// encoding, which is Iceberg's too, but for decimals.
func (s *columnStats) setBounds(c *Column, physical parquet.Type, values [][]byte) {
	order := func(a, b []byte) int { return c.decodeBound(string(a)).compare(c.decodeBound(string(b))) }
	if _, isDecimal := c.source.(iceberg.DecimalType); isDecimal {
		order = func(a, b []byte) int { return signed(a).Cmp(signed(b)) }
		for i, value := range values {
			values[i] = decimalBound(value, physical)
		}
	}
	lower, upper := slices.MinFunc(values, order), slices.MaxFunc(values, order)
	s.lower, s.upper, s.hasLower, s.hasUpper = string(lower), string(upper), true, true
	switch c.Type {
	case plan.Varchar:
		s.lower = prefixOf(s.lower)
		s.upper, s.hasUpper = textAbove(s.upper)
	case plan.Float, plan.Double:
		// Iceberg orders -0 before +0, and the file's statistics do not tell them apart.
		zero := strings.Repeat("\x00", len(lower))
		if c.decodeBound(s.lower).f == 0 {
			s.lower = zero[1:] + "\x80"
		}
		if c.decodeBound(s.upper).f == 0 {
			s.upper = zero
		}
	case blobType:
		s.hasUpper = len(lower) <= boundLength && len(upper) <= boundLength
	default:
	}
}

// decimalBound returns an unscaled decimal as the shortest big-endian integer.
func decimalBound(value []byte, physical parquet.Type) []byte {
	value = bytes.Clone(value)
	if physical == parquet.Types.Int32 || physical == parquet.Types.Int64 {
		slices.Reverse(value)
	}
	for len(value) > 1 && int16(binary.BigEndian.Uint16(value)) == int16(int8(value[1])) {
		value = value[1:]
	}
	return value
}

func signed(value []byte) *big.Int {
	number := new(big.Int).SetBytes(value)
	if len(value) > 0 && value[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
	}
	return number
}

// prefixOf returns the start of a string, up to boundLength whole characters.
func prefixOf(text string) string {
	end := 0
	for range boundLength {
		r, size := utf8.DecodeRuneInString(text[end:])
		if r == utf8.RuneError && size <= 1 {
			break
		}
		end += size
	}
	return text[:end]
}

// textAbove returns a short string that is no less than text, if there is one.
func textAbove(text string) (string, bool) {
	prefix := []rune(prefixOf(text))
	if string(prefix) == text {
		return text, true
	}
	for i, r := range slices.Backward(prefix) {
		if utf8.ValidRune(r + 1) {
			return string(append(prefix[:i], r+1)), true
		}
	}
	return "", false
}
