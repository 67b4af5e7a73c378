package catalog

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/iceblink/iceblink/internal/plan"
)

// FileSet is rows of a table, named by their data files and the deletes that
// apply to those. It is immutable.
type FileSet struct {
	under       *Snapshot // Gives the table and the schema, but not the files.
	tasks       []task
	rows, bytes int64
}

// task is some of the rows of one data file.
type task struct {
	data *file
	// minus are the deletes whose rows are left out.
	minus []*file
	// only, unless it is empty, keeps just the rows that one of these deletes.
	only []*file
	// onlyRows estimates how many those are.
	onlyRows int64
	// origin is the snapshot's index that gave the deletes.
	origin *deleteIndex
}

func (t task) rows() int64 {
	if len(t.only) > 0 {
		return t.onlyRows
	}
	rows := t.data.rows
	for _, deletes := range t.minus {
		if deletes.target != "" {
			rows -= deletes.rows
		}
	}
	return max(rows, min(t.data.rows, 1))
}

func (s *Snapshot) setOf(tasks []task) *FileSet {
	fs := &FileSet{under: s, tasks: tasks}
	for _, t := range tasks {
		fs.rows += t.rows()
		fs.bytes += t.data.size
	}
	return fs
}

func (fs *FileSet) where(keep func(task) bool) *FileSet {
	var kept []task
	for _, t := range fs.tasks {
		if keep(t) {
			kept = append(kept, t)
		}
	}
	if len(kept) == len(fs.tasks) {
		return fs
	}
	return fs.under.setOf(kept)
}

// Table returns the table that the files belong to.
func (fs *FileSet) Table() *Table { return fs.under.Table }

// Fields returns the columns that the files are read under.
func (fs *FileSet) Fields() []plan.Field { return fs.under.Fields() }

// Len returns the number of data files.
func (fs *FileSet) Len() int { return len(fs.tasks) }

// Rows estimates the number of rows. It is exact if there are no deletes.
func (fs *FileSet) Rows() int64 { return fs.rows }

// Bytes returns the size of the data files.
func (fs *FileSet) Bytes() int64 { return fs.bytes }

// Digest is the same for two sets of a table's files only if they have the same rows.
func (fs *FileSet) Digest() string {
	var files []*file
	for _, t := range fs.tasks {
		files = append(append(append(files, t.data), t.minus...), t.only...)
	}
	return digestOf(files).String()
}

// Locations returns the data files as the manifests record them, the oldest first.
func (fs *FileSet) Locations() []string {
	locations := make([]string, len(fs.tasks))
	for i, t := range fs.tasks {
		locations[i] = t.data.location
	}
	return locations
}

// Verify checks that the data files are still there. For one that is not, the error is fs.ErrNotExist.
func (fs *FileSet) Verify(ctx context.Context) error {
	return forEach(ctx, fs.tasks, func(ctx context.Context, t task) error {
		_, err := fs.Table().store.Size(ctx, t.data.location)
		return err
	})
}

// HasDeletes reports whether some rows of the files may not be in the set.
func (fs *FileSet) HasDeletes() bool {
	return slices.ContainsFunc(fs.tasks, func(t task) bool { return len(t.minus)+len(t.only) > 0 })
}

// Smaller returns the files of fewer than maxBytes, such as compaction would fold.
func (fs *FileSet) Smaller(maxBytes int64) *FileSet {
	return fs.where(func(t task) bool { return t.data.size < maxBytes })
}

// ColumnBytes estimates the bytes that reading some top-level columns takes.
func (fs *FileSet) ColumnBytes(fieldIDs []int) (total int64) {
	var ids []int
	for _, id := range fieldIDs {
		if c := fs.under.schema.byID[id]; c != nil {
			c.walk(func(member Column) { ids = append(ids, member.ID) })
		}
	}
	for _, t := range fs.tasks {
		if !t.data.hasSizes() {
			total += t.data.size * int64(len(fieldIDs)) / int64(max(1, len(fs.Fields())))
			continue
		}
		for _, id := range ids {
			if stats := t.data.statsOf(id); stats != nil {
				total += max(stats.bytes, 0)
			}
		}
	}
	return total
}

func (f *file) hasSizes() bool {
	return slices.ContainsFunc(f.stats, func(s columnStats) bool { return s.bytes >= 0 })
}

// Range returns bounds on a top-level column's values, which need not be values
// themselves. It fails if a file has no bounds or may hold NaN, or if no file has a value.
func (fs *FileSet) Range(fieldID int) (lower, upper plan.Value, ok bool) {
	c := fs.under.schema.byID[fieldID]
	if c == nil || c.Type == blobType {
		return lower, upper, false
	}
	var all span
	for _, t := range fs.tasks {
		s := fs.under.span(t.data, c)
		if s.nans || s.values && (!s.lower.known || !s.upper.known) {
			return lower, upper, false
		}
		if s.values && !atMost(all.lower, s.lower) {
			all.lower = s.lower
		}
		if s.values && !atMost(s.upper, all.upper) {
			all.upper = s.upper
		}
	}
	value := func(s scalar) plan.Value { return plan.Value{Type: c.Type, Int: s.i, Float: s.f, Text: s.s} }
	return value(all.lower), value(all.upper), all.lower.known && utf8.ValidString(all.lower.s) && utf8.ValidString(all.upper.s)
}

// HasValues reports whether a top-level column may be other than NULL in some row.
func (fs *FileSet) HasValues(fieldID int) bool { return fs.mayHave(plan.FilterNotNull, fieldID) }

// HasNulls reports whether a top-level column may be NULL in some row.
func (fs *FileSet) HasNulls(fieldID int) bool { return fs.mayHave(plan.FilterIsNull, fieldID) }

func (fs *FileSet) mayHave(op plan.FilterOp, fieldID int) bool {
	filter := plan.Filter{Op: op, FieldID: fieldID}
	return slices.ContainsFunc(fs.tasks, func(t task) bool { return fs.under.mayPass(t.data, &filter) })
}

// Split divides the set into batches of at most maxBytes, or of one file that
// is larger. The same set always gives the same batches, the oldest files first.
func (fs *FileSet) Split(maxBytes int64) []*FileSet {
	var batches []*FileSet
	for rest := fs.tasks; len(rest) > 0; {
		count, bytes := 1, rest[0].data.size
		for count < len(rest) && bytes+rest[count].data.size <= maxBytes {
			bytes += rest[count].data.size
			count++
		}
		batches, rest = append(batches, fs.under.setOf(rest[:count:count])), rest[count:]
	}
	return batches
}

// BatchBytes returns the greatest size of a set that the file cache is sure to
// have room for, or zero if these files are read in place, whatever their size.
func (fs *FileSet) BatchBytes() int64 {
	t := fs.Table()
	if slices.ContainsFunc(fs.tasks, func(task task) bool {
		_, inPlace := t.handle.lake.reachable(t.store, task.data.location)
		return !inPlace
	}) {
		return t.caches().fileLimit / 4
	}
	return 0
}
