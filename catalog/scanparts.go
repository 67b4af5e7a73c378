package catalog

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/iceblink/iceblink/internal/plan"
)

const (
	// inlinePositions is the most positions that are cheaper in SQL than in a file.
	inlinePositions = 64
	// separateFiles is the most files whose kept rows are each read as a part of
	// their own, so that the engine can skip the row groups around them.
	separateFiles = 8
)

func keyColumnName(id int) string { return "iceblink_key_" + strconv.Itoa(id) }

type scanBuilder struct {
	under   *Snapshot
	columns []Column
	held    pins
	scopes  map[string]int64
	deletes map[*file]*reached // Files of equality deletes.
}

// piece is the rows of one data file that one part reads.
type piece struct {
	data *reached
	// rows are kept or left out. They are nil or empty if positions do not matter.
	rows *roaring.Bitmap
	keep bool
	// minus is equality deletes whose rows are left out. Of the groups in only,
	// a row must be deleted by the last and by no other, so none is read twice.
	minus  []*file
	only   [][]*file
	origin *deleteIndex
}

func (b *scanBuilder) build(ctx context.Context, tasks []task, fields []plan.Field) ([]Part, error) {
	pieces, err := b.cut(ctx, tasks)
	if err != nil {
		return nil, err
	}
	var keyIDs []int
	for _, p := range pieces {
		for _, f := range slices.Concat(p.minus, slices.Concat(p.only...)) {
			if b.deletes[f] == nil {
				b.deletes[f] = &reached{file: f}
				keyIDs = append(keyIDs, f.keyIDs...)
			}
		}
	}
	slices.Sort(keyIDs)
	if b.columns, err = b.under.columnsFor(fields, slices.Compact(keyIDs)); err != nil {
		return nil, err
	}
	var files []*reached
	for i, p := range pieces {
		if i == 0 || p.data != pieces[i-1].data {
			p.data.columns, files = b.columns, append(files, p.data)
		}
	}
	for _, r := range b.deletes {
		r.columns = slices.DeleteFunc(slices.Clone(b.columns), func(c Column) bool {
			return !slices.ContainsFunc(r.keyIDs, func(id int) bool { return pathIn([]Column{c}, id) != nil })
		})
		files = append(files, r)
	}
	if err := b.under.Table.reach(ctx, &b.held, files); err != nil {
		return nil, err
	}
	var parts []Part
	for _, alike := range b.group(pieces) {
		part, err := b.part(ctx, alike)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// cut turns tasks into pieces, reading their position deletes.
func (b *scanBuilder) cut(ctx context.Context, tasks []task) ([]piece, error) {
	var pieces []piece
	var withDeletes []task
	for _, t := range tasks {
		if len(t.minus)+len(t.only) > 0 {
			withDeletes = append(withDeletes, t)
		} else {
			pieces = append(pieces, piece{data: &reached{file: t.data}})
		}
	}
	more, err := gather(ctx, withDeletes, b.cutTask)
	return append(pieces, slices.Concat(more...)...), err
}

func (b *scanBuilder) cutTask(ctx context.Context, t task) ([]piece, error) {
	only, named, err := b.under.Table.positionsOf(ctx, t)
	if err != nil {
		return nil, err
	}
	equality := func(deletes []*file) []*file { return slices.DeleteFunc(slices.Clone(deletes), (*file).isPositional) }
	base := piece{data: &reached{file: t.data}, minus: equality(t.minus), origin: t.origin}
	var pieces []piece
	add := func(rows *roaring.Bitmap, keep bool, groups [][]*file) {
		total := uint64(t.data.rows)
		if rows.GetCardinality() > total/2 {
			rows, keep = roaring.Flip(rows, 0, total), !keep // The shorter list makes the smaller join.
		}
		if p := base; !keep || !rows.IsEmpty() {
			p.rows, p.keep, p.only = rows, keep, groups
			pieces = append(pieces, p)
		}
	}
	if len(t.only) == 0 {
		add(named, false, nil)
		return pieces, nil
	}
	add(only, true, nil)
	groups := groupBy(equality(t.only), b.keyShape)
	for i := range groups {
		add(named, false, groups[:i+1])
	}
	return pieces, nil
}

// keyShape is the same for equality deletes that one join can apply.
func (b *scanBuilder) keyShape(f *file) string {
	return fmt.Sprint(f.keyIDs, b.under.Table.isGlobal(f))
}

// group gathers the pieces that one part can read. Equality deletes are pooled
// within a part: for those of one snapshot, sequence and scope alone decide
// which data files they apply to.
func (b *scanBuilder) group(pieces []piece) [][]piece {
	type shape struct {
		layout, only               string
		positions, keep, hasDelete bool
		origin                     *deleteIndex
		alone                      *reached
	}
	kept := 0
	for _, p := range pieces {
		if p.keep {
			kept++
		}
	}
	return groupBy(pieces, func(p piece) shape {
		s := shape{layout: b.layout(p.data), positions: p.rows != nil && !p.rows.IsEmpty(), keep: p.keep, hasDelete: len(p.minus) > 0}
		for _, group := range p.only {
			s.only += b.keyShape(group[0]) + ";"
		}
		if s.hasDelete || s.only != "" {
			s.origin = p.origin
		}
		if p.keep && kept <= separateFiles {
			s.alone = p.data
		}
		return s
	})
}

// layout is the same for files that one Source can hold.
func (b *scanBuilder) layout(r *reached) (layout string) {
	for _, id := range slices.Sorted(maps.Keys(b.constants(r))) {
		layout += strconv.Itoa(id) + ","
	}
	if r.byName || slices.ContainsFunc(r.columns, func(c Column) bool { return c.StoredType != "" }) {
		Column{Members: r.columns}.walk(func(c Column) { layout += strconv.Quote(c.StoredAs) + string(c.StoredType) })
	}
	return layout
}

func (b *scanBuilder) constants(r *reached) (constants map[int]sql.NullString) {
	if len(r.partition) == 0 || len(r.keyIDs) > 0 {
		return nil
	}
	for i := range r.columns {
		if text, ok := b.under.Table.constant(r.file, &r.columns[i]); ok {
			if constants == nil {
				constants = map[int]sql.NullString{}
			}
			constants[r.columns[i].ID] = text
		}
	}
	return constants
}

func (b *scanBuilder) source(files []*reached) Source {
	s := Source{Columns: files[0].columns, ByName: files[0].byName}
	var floats []int
	Column{Members: s.Columns}.walk(func(c Column) {
		if c.order == byFloat {
			floats = append(floats, c.ID)
		}
	})
	for _, r := range files {
		if _, ok := b.scopes[r.scope]; !ok {
			b.scopes[r.scope] = int64(len(b.scopes))
		}
		s.Files = append(s.Files, ScanFile{
			Path: r.path, Location: r.location, Rows: r.rows, Sequence: r.sequence, Scope: b.scopes[r.scope], Constants: b.constants(r),
		})
		s.HiddenNaN = s.HiddenNaN || slices.ContainsFunc(floats, func(id int) bool {
			stats := r.statsOf(id)
			return stats == nil || stats.nans != 0
		})
	}
	return s
}

func (b *scanBuilder) part(ctx context.Context, pieces []piece) (part Part, err error) {
	var files []*reached
	var minus []*file
	only := make([][]*file, len(pieces[0].only))
	for _, p := range pieces {
		files, minus = append(files, p.data), append(minus, p.minus...)
		for i, group := range p.only {
			only[i] = append(only[i], group...)
		}
	}
	part.Source = b.source(files)
	if last := len(only) - 1; last >= 0 {
		part.Match, only = new(b.keys(distinct(only[last]))), only[:last]
	}
	for _, group := range append(only, groupBy(distinct(minus), b.keyShape)...) {
		part.Exclude = append(part.Exclude, b.keys(distinct(group)))
	}
	if rows := pieces[0].rows; rows != nil && !rows.IsEmpty() {
		part.Positions, err = b.positions(ctx, pieces)
	}
	return part, err
}

func distinct(files []*file) []*file {
	seen := map[*file]bool{}
	return slices.DeleteFunc(files, func(f *file) bool {
		repeated := seen[f]
		seen[f] = true
		return repeated
	})
}

func (b *scanBuilder) keys(deletes []*file) Keys {
	keys := Keys{Scoped: !b.under.Table.isGlobal(deletes[0])}
	for _, id := range deletes[0].keyIDs {
		keys.Paths = append(keys.Paths, pathIn(b.columns, id))
	}
	files := make([]*reached, len(deletes))
	for i, f := range deletes {
		files[i] = b.deletes[f]
	}
	for _, alike := range groupBy(files, b.layout) {
		keys.Sources = append(keys.Sources, b.source(alike))
	}
	return keys
}

func (b *scanBuilder) positions(ctx context.Context, pieces []piece) (*Positions, error) {
	list := &Positions{Keep: pieces[0].keep, First: math.MaxInt64}
	var count uint64
	var identity []byte
	for _, p := range pieces {
		list.First, list.Last = min(list.First, int64(p.rows.Minimum())), max(list.Last, int64(p.rows.Maximum()))
		count += p.rows.GetCardinality()
		serialized, err := p.rows.ToBytes()
		if err != nil {
			return nil, fmt.Errorf("encode row positions: %w", err)
		}
		identity = append(binary.AppendUvarint(identity, uint64(len(serialized))), serialized...)
	}
	numbers := func() []int64 {
		all := make([]int64, 0, count)
		for i, p := range pieces {
			all = appendRows(all, int64(i)*RowsPerFile, p.rows)
		}
		return all
	}
	if count <= inlinePositions {
		list.Inline = numbers()
		return list, nil
	}
	f := b.held.pin(b.under.Table.caches().scratch, string(identity), 0)
	list.Path = f.Path()
	return list, f.Make(ctx, func() ([]byte, error) { return encodeRows("", numbers()) })
}
