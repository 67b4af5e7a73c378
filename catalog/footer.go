package catalog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"

	"github.com/iceblink/iceblink/catalog/internal/filecache"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

const (
	nameMappingKey = "schema.name-mapping.default"
	// trailerBytes is the footer's length and the magic number, which end a Parquet file.
	trailerBytes = 8
	// bridgeBytes is a gap that costs less to fetch than a second request does.
	bridgeBytes = 4 << 10
)

var errEncrypted = fault.Errorf(fault.Unsupported, "the file is encrypted, which Iceblink cannot read")

// footer is what a Parquet file's footer says of where its columns are.
type footer struct {
	tail   filecache.Range
	root   *pqschema.GroupNode
	hasIDs bool
	// timestamps has the columns of such types, by field id.
	timestamps map[int]pqschema.Node
	// chunks has, for each top-level column, all that a reader may touch.
	chunks [][]filecache.Range
}

func (f *footer) weight() (total int) {
	for _, ranges := range f.chunks {
		total += 300 + 16*len(ranges)
	}
	return total
}

// readFooter parses the footer of a file of the given size. It returns the range that it read.
func readFooter(size int64, read func(filecache.Range) ([]byte, error)) (*metadata.FileMetaData, filecache.Range, error) {
	// A guess that is usually enough, to save a round trip.
	tail := filecache.Range{Start: max(0, size-min(max(size>>10, 16<<10), 256<<10)), End: size}
	data, err := read(tail)
	if err != nil {
		return nil, tail, err
	}
	if bytes.HasSuffix(data, []byte("PARE")) {
		return nil, tail, errEncrypted
	}
	if len(data) < trailerBytes || !bytes.HasSuffix(data, []byte("PAR1")) {
		return nil, tail, errors.New("it does not end as a Parquet file does")
	}
	length := int64(binary.LittleEndian.Uint32(data[len(data)-trailerBytes:])) + trailerBytes
	if length > size {
		return nil, tail, errors.New("its footer is longer than the file")
	}
	if length > int64(len(data)) {
		tail.Start = size - length
		if data, err = read(tail); err != nil {
			return nil, tail, err
		}
	}
	meta, err := metadata.NewFileMetaData(data[int64(len(data))-length:len(data)-trailerBytes], nil)
	return meta, tail, err
}

func newFooter(meta *metadata.FileMetaData, tail filecache.Range) (*footer, error) {
	root := meta.Schema.Root()
	f := &footer{tail: tail, root: root, timestamps: map[int]pqschema.Node{}, chunks: make([][]filecache.Range, root.NumFields())}
	position := map[pqschema.Node]int{}
	for i := range root.NumFields() {
		position[root.Field(i)] = i
		f.hasIDs = f.hasIDs || root.Field(i).FieldID() >= 0
	}
	for leaf := range meta.Schema.NumColumns() {
		if node := meta.Schema.Column(leaf).SchemaNode(); timestampType(node) != "" {
			f.timestamps[int(node.FieldID())] = node
		}
	}
	starts := []int64{tail.End}
	for _, group := range meta.RowGroups {
		for leaf, chunk := range group.Columns {
			m := chunk.MetaData
			if m == nil || chunk.CryptoMetadata != nil {
				return nil, errEncrypted
			}
			start := m.DataPageOffset
			if dictionary := m.GetDictionaryPageOffset(); dictionary > 0 && (dictionary < start || start == 0) {
				start = dictionary
			}
			column := &f.chunks[position[meta.Schema.ColumnRoot(leaf)]]
			for _, part := range [][2]int64{
				{start, m.TotalCompressedSize},
				{m.GetBloomFilterOffset(), int64(m.GetBloomFilterLength())},
				{chunk.GetColumnIndexOffset(), int64(chunk.GetColumnIndexLength())},
				{chunk.GetOffsetIndexOffset(), int64(chunk.GetOffsetIndexLength())},
			} {
				if part[0] > 0 && part[0] < tail.End {
					starts = append(starts, part[0])
					*column = append(*column, filecache.Range{Start: part[0], End: min(part[0]+part[1], tail.End)})
				}
			}
		}
	}
	// Older writers do not record the length of a Bloom filter. It runs up to whatever is next.
	slices.Sort(starts)
	for _, ranges := range f.chunks {
		for i, r := range ranges {
			if r.End <= r.Start {
				next, _ := slices.BinarySearch(starts, r.Start+1)
				ranges[i].End = starts[next]
			}
		}
	}
	return f, nil
}

// ranges returns the parts of the file that reading some columns touches.
func (f *footer) ranges(columns []Column) []filecache.Range {
	ranges := []filecache.Range{f.tail}
	for i, chunks := range f.chunks {
		stored := f.root.Field(i)
		if slices.ContainsFunc(columns, func(c Column) bool {
			return f.hasIDs && c.ID == int(stored.FieldID()) || !f.hasIDs && strings.EqualFold(c.StoredAs, stored.Name())
		}) {
			ranges = append(ranges, chunks...)
		}
	}
	return filecache.Bridge(ranges, bridgeBytes)
}

// mapNames returns columns with the names under which a file without field ids stores them.
func mapNames(columns []Column, mapping []iceberg.MappedField, stored pqschema.Node) []Column {
	mapped := slices.Clone(columns)
	group, _ := stored.(*pqschema.GroupNode)
	for i, c := range mapped {
		var node pqschema.Node
		entry := mappingOf(mapping, c.ID)
		for _, name := range entry.Names {
			if group != nil && node == nil && group.FieldIndexByName(name) >= 0 {
				node = group.Field(group.FieldIndexByName(name))
				c.StoredAs = name
			}
		}
		mapped[i] = mapMembers(c, entry, node)
	}
	return mapped
}

func mappingOf(mapping []iceberg.MappedField, id int) iceberg.MappedField {
	for _, entry := range mapping {
		if valueOr(entry.FieldID, math.MinInt) == id {
			return entry
		}
	}
	return iceberg.MappedField{}
}

func mapMembers(c Column, entry iceberg.MappedField, stored pqschema.Node) Column {
	if c.Nesting == Struct {
		c.Members = mapNames(c.Members, entry.Fields, stored)
		return c.storedIn(stored)
	}
	c.Members = slices.Clone(c.Members)
	repeated := childOf(stored, 0)
	for i, member := range c.Members {
		node := childOf(repeated, i)
		// In the two-level lists of early writers, the repeated group is itself the element.
		if group, ok := repeated.(*pqschema.GroupNode); ok && c.Nesting == List &&
			(group.NumFields() > 1 || group.Name() == "array" || group.Name() == stored.Name()+"_tuple") {
			node = repeated
		}
		c.Members[i] = mapMembers(member, mappingOf(entry.Fields, member.ID), node)
	}
	return c.storedIn(stored)
}

// timestampType returns the type that DuckDB gives a column of timestamps, or "" for any other.
func timestampType(node pqschema.Node) plan.Type {
	leaf, ok := node.(*pqschema.PrimitiveNode)
	if !ok {
		return ""
	}
	switch logical, ok := leaf.LogicalType().(pqschema.TimestampLogicalType); {
	case ok && logical.IsAdjustedToUTC() && !logical.IsFromConvertedType():
		return plan.TimestampTZ
	case ok || leaf.PhysicalType() == parquet.Types.Int96:
		return plan.Timestamp
	}
	return ""
}

// storedIn sets StoredType, given that the members have theirs.
func (c Column) storedIn(node pqschema.Node) Column {
	if stored := timestampType(node); stored != c.Type && (c.Type == plan.Timestamp || c.Type == plan.TimestampTZ) {
		c.StoredType = stored
	}
	if slices.ContainsFunc(c.Members, func(m Column) bool { return m.StoredType != "" }) {
		stored := Column{Nesting: c.Nesting, Members: slices.Clone(c.Members)}
		for i, m := range c.Members {
			stored.Members[i].Type = cmp.Or(m.StoredType, m.Type)
		}
		c.StoredType = stored.spellType()
	}
	return c
}

// withStoredTypes is storedIn for the columns of a file that has field ids.
func (f *footer) withStoredTypes(columns []Column) []Column {
	columns = slices.Clone(columns)
	for i, c := range columns {
		c.Members = f.withStoredTypes(c.Members)
		columns[i] = c.storedIn(f.timestamps[c.ID])
	}
	return columns
}

func childOf(node pqschema.Node, i int) pqschema.Node {
	if group, ok := node.(*pqschema.GroupNode); ok && i < group.NumFields() {
		return group.Field(i)
	}
	return nil
}
