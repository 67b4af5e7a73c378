package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
)

// Bounds on the rows of base tables that are held for queries which also read a reflection.
const (
	MaxDimensionRows = 100_000
	maxSliceRows     = 500_000
)

// hotBase returns the scan of a base table on memory, if the table or the slice
// that the scan stays within is small, and else the scan itself.
func (s *Session) hotBase(scan *plan.Scan, used map[*plan.Column]bool) (*plan.Scan, error) {
	pinned := s.byUUID[scan.Table.ID]
	if pinned == nil {
		return scan, nil
	}
	files, err := pinned.Current().Files(s.ctx)
	if err != nil {
		return nil, err
	}
	var table *plan.Table
	if width := rowBytes(pinned.table.Fields, files); files.Rows() <= MaxDimensionRows && files.Rows()*width <= s.HotBytes/32 {
		version := strconv.FormatInt(pinned.Current().ID, 10) + pinned.key
		table, err = s.inMemory(slot{pinned.UUID(), "table"}, version, *pinned.table, width,
			func() (plan.Relation, error) { return plan.NewScan(pinned.table), nil })
	} else if scan.Slice != nil {
		table = s.hotSlice(scan, pinned, files, used)
	}
	if table == nil {
		return scan, err
	}
	// The scan keeps its own fields, which a definition may know by older names.
	table.Fields = scan.Table.Fields
	return scan.Of(table), nil
}

// hotSlice returns the used columns of a scan's slice, or nil until they have
// been loaded behind the second query that wants them. The edge of a rolling
// window stays in one bucket for many queries, and appends seldom touch its files.
func (s *Session) hotSlice(scan *plan.Scan, pinned *pin, files *catalog.FileSet, used map[*plan.Column]bool) *plan.Table {
	filter := plan.ScanFilter(scan, scan.Slice)
	if (statistics{Session: s}).Rows(scan.Table, filter) > maxSliceRows {
		return nil
	}
	like := plan.Table{Name: scan.Table.Name}
	columns := slices.DeleteFunc(slices.Clone(scan.Cols), func(c *plan.Column) bool { return !used[c] })
	for _, column := range columns {
		like.Fields = append(like.Fields, plan.Field{ID: column.FieldID, Type: column.Type})
	}
	files = files.Prune(filter)
	at, version := slot{pinned.UUID(), fmt.Sprint("slice ", filter, like.Fields)}, files.Digest()+pinned.key
	if !s.hot.wantedBefore(at, version) {
		return nil
	}
	return s.onceLoaded(at, version, like, func(s *Session) (plan.Relation, int64, error) {
		rows := plan.Pass(plan.FromOne(scan.Of(s.table(like.Name, scan.Table.Fields, fileRows{files}))), columns, scan.Slice...)
		width := rowBytes(like.Fields, nil) + 4*files.ColumnBytes(fieldIDs(like.Fields))/max(files.Rows(), 1)
		if count, err := s.Count(rows); err != nil || count > maxSliceRows || count*width > s.HotBytes/16 {
			s.hot.refuse(at)
			return nil, 0, cmp.Or(err, errors.New("the slice does not fit in memory"))
		}
		return rows, width, nil
	})
}

func fieldIDs(fields []plan.Field) []int {
	ids := make([]int, len(fields))
	for i, field := range fields {
		ids[i] = field.ID
	}
	return ids
}
