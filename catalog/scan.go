package catalog

import (
	"context"
	"database/sql"
	"slices"
	"sync"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Scan says how to read a FileSet: its rows are those of all the parts.
type Scan struct {
	Parts []Part
	// Release lets the files go. The parts may be unreadable afterwards.
	Release func()
}

// Source is Parquet files on local disk that are all read in the same way.
type Source struct {
	Files   []ScanFile
	Columns []Column
	// ByName is set for files without field ids. A column that has no
	// StoredAs is not in them.
	ByName bool
	// HiddenNaN is set if a file may have NaN outside its Parquet statistics' bounds.
	HiddenNaN bool
}

// ScanFile is a file of a Source.
type ScanFile struct {
	// Path is where to read it, and Location is what the manifest calls it.
	Path, Location string
	Rows, Sequence int64
	// Scope numbers the file's partition, within one Scan.
	Scope int64
	// Constants replace columns, by field id. They are text for DuckDB to cast.
	// All files of a Source have them for the same columns.
	Constants map[int]sql.NullString
}

// Part is the rows of a Source that pass its tests.
type Part struct {
	Source
	// Positions is nil if no row is chosen by its position.
	Positions *Positions
	// A row must be deleted by Match, unless that is nil, and by none of Exclude.
	Match   *Keys
	Exclude []Keys
}

// RowsPerFile is the factor that makes a file's index in its Source and a row's
// position in that file into one number.
const RowsPerFile = 1 << 32

// Positions lists rows by index*RowsPerFile + position.
type Positions struct {
	// Keep is set if these are the rows to keep, rather than to leave out.
	Keep bool
	// The list is Inline, or else in the column pos of the Parquet file at Path.
	Inline []int64
	Path   string
	// First and Last bound the positions, over all files.
	First, Last int64
}

// Keys is equality deletes. One deletes the rows of files with a lower Sequence,
// and of the same Scope if Scoped, whose key columns are not distinct from its own.
type Keys struct {
	Sources []Source
	// Paths lead from a top-level column through structs to each key column.
	Paths  [][]Column
	Scoped bool
}

// Open brings the files within the engine's reach, and says how to read some
// top-level columns of them.
func (fs *FileSet) Open(ctx context.Context, fields []plan.Field) (*Scan, error) {
	t := fs.Table()
	b := &scanBuilder{under: fs.under, scopes: map[string]int64{}, deletes: map[*file]*reached{}}
	done := t.handle.lake.inUse.read(fs)
	release := sync.OnceFunc(func() {
		b.held.release()
		done()
	})
	parts, err := b.build(ctx, fs.tasks, fields)
	if err != nil {
		release()
		return nil, t.fail(err)
	}
	return &Scan{Parts: parts, Release: release}, nil
}

// columnsFor returns the columns to read for some fields and for the keys of
// equality deletes, which the schema may have dropped since.
func (s *Snapshot) columnsFor(fields []plan.Field, keyIDs []int) ([]Column, error) {
	var columns []Column
	for _, f := range fields {
		c := s.schema.byID[f.ID]
		if c == nil {
			return nil, fault.Errorf(fault.NotFound, "there is no column %s with field id %d", f.Name, f.ID)
		}
		if indexOfColumn(columns, c.ID) < 0 {
			columns = append(columns, *c)
		}
	}
	for _, id := range keyIDs {
		path := s.schema.pathTo(id)
		if path == nil {
			if older := s.Table.newestSchemaWith(id); older != nil {
				path = s.Table.schema(older).pathTo(id)
			}
		}
		if path == nil {
			return nil, fault.Errorf(fault.Corrupt, "equality deletes compare field %d, which is in no schema", id)
		}
		columns = graft(columns, path)
	}
	return columns, checkDefaults(columns)
}

func indexOfColumn(columns []Column, id int) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// graft returns columns with those of a path added, where they are missing.
func graft(columns, path []Column) []Column {
	columns = slices.Clone(columns)
	i := indexOfColumn(columns, path[0].ID)
	if i < 0 {
		added := path[0]
		added.Name = keyColumnName(added.ID) // Its own may have been reused.
		if len(path) > 1 {
			added.Members, added.Default = nil, sql.NullString{}
		}
		i, columns = len(columns), append(columns, added)
	}
	if len(path) > 1 {
		columns[i].Members = graft(columns[i].Members, path[1:])
		columns[i].Type = columns[i].spellType()
	}
	return columns
}
