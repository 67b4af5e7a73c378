package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Txn is changes to one table that become one snapshot. It ends with Commit or
// Abort, and is not safe for concurrent use.
type Txn struct {
	id   string
	base *Table
	// shape is base, with the definition that the transaction gives it.
	shape        *Table
	redefinition []table.Update
	// refusal is why nothing may be written.
	refusal error
	ended   bool
	end     func()

	added      []iceberg.DataFile
	deletes    map[string]pendingDeletes // By data file.
	removed    map[fileID]bool
	removeAll  bool
	exclusive  bool
	compaction bool
	keep       int

	names atomic.Int64
	mu    sync.Mutex
	noted bool
	// written is every location that the transaction has created.
	written []string
	// folders are those in which another engine wrote for it.
	folders []string
}

// Begin starts a transaction on this version of the table.
func (t *Table) Begin() *Txn {
	x := &Txn{
		id: uuid.NewString()[:23], base: t, shape: t,
		deletes: map[string]pendingDeletes{}, removed: map[fileID]bool{},
	}
	if _, x.refusal = t.handle.lake.writableCatalog(t.Name()); x.refusal == nil {
		x.refusal = t.fail(t.checkWritable())
	}
	x.end = t.handle.lake.inUse.write(x.id)
	return x
}

func (t *Table) checkWritable() error {
	if t.properties["encryption.key-id"] != "" {
		return fault.Errorf(fault.Unsupported, "it is encrypted, and Iceblink writes only plain files")
	}
	// A commit writes the defaults back.
	return checkDefaults(t.Current().schema.columns)
}

// Name returns the name of the table.
func (x *Txn) Name() Name { return x.base.Name() }

// Fields returns the table's top-level columns, with their ids and stored types.
func (x *Txn) Fields() []plan.Field { return x.shape.Current().Fields() }

// Columns is Fields with nested members.
func (x *Txn) Columns() []Column { return x.shape.Current().schema.columns }

// Partitioning returns the terms by which new rows must be partitioned.
func (x *Txn) Partitioning() []Term { return x.shape.Partitioning() }

// Term parses a column or a transform of one, as CreateTable does.
func (x *Txn) Term(text string) (Term, error) { return x.shape.Current().schema.term(text) }

// Properties returns the table's properties, without those that the transaction sets.
func (x *Txn) Properties() map[string]string { return x.shape.properties }

// Exclusive makes the commit fail with fault.Conflict if the table has another
// current snapshot by then. Deletes and removals imply it.
func (x *Txn) Exclusive() { x.exclusive = true }

// Compaction declares that the added rows are exactly the removed ones. Readers
// of the history, Diff among them, then skip the snapshot.
func (x *Txn) Compaction() { x.compaction = true }

// KeepSnapshots makes the commit expire all but the newest count snapshots, so
// that commits do not slow down as they add up. Their files stay until RemoveOrphans.
func (x *Txn) KeepSnapshots(count int) { x.keep = max(count, 1) }

// RemoveAll removes every row that the table had when the transaction began.
func (x *Txn) RemoveAll() { x.removeAll, x.exclusive = true, true }

// RemoveFiles removes whole data files of the table's current snapshot.
func (x *Txn) RemoveFiles(files *FileSet) {
	x.exclusive = true
	for _, t := range files.tasks {
		if len(t.only) > 0 {
			x.refusal = fmt.Errorf("remove %s from table %s: the set has only some of its rows", t.data.location, x.Name())
		}
		x.removed[t.data.fileID] = true
	}
}

// Err returns the reason, if there is one, why the transaction cannot commit.
func (x *Txn) Err() error {
	if x.ended {
		return fmt.Errorf("the transaction on table %s has ended", x.Name())
	}
	return x.refusal
}

func (x *Txn) stagingDir() string { return filepath.Join(x.base.caches().stagingDir(), x.id) }

// StagingDir returns a new, empty directory for the engine to write Parquet files in.
func (x *Txn) StagingDir() (string, error) {
	if err := x.Err(); err != nil {
		return "", err
	}
	var err error
	Column{Members: x.Columns()}.walk(func(c Column) {
		switch c.source.(type) {
		case iceberg.FixedType, iceberg.UnknownType, iceberg.VariantType, iceberg.GeometryType, iceberg.GeographyType:
			err = fault.Errorf(fault.Unsupported, "column %s is of type %s, which Iceblink reads but does not write", c.Name, c.source)
		}
	})
	dir := filepath.Join(x.stagingDir(), fmt.Sprint(x.names.Add(1)))
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	return dir, x.base.fail(err)
}

// stamp tells RemoveOrphans which transaction wrote a file, and for which table.
// It has the form of a UUID, since some stores take only the names that Java gives.
func (x *Txn) stamp() string { return x.id + x.base.mark() }

// newLocation names a file that the transaction is about to create, by a pattern for its stamp and a number.
func (x *Txn) newLocation(folder, pattern string) string {
	location := folder + "/" + fmt.Sprintf(pattern, x.stamp(), x.names.Add(1))
	x.note()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.written = append(x.written, location)
	return location
}

func (t *Table) mark() string { return backend.FolderSuffix(t.meta.TableUUID()) }

// StagedFile is a Parquet file, with field ids, whose rows are of one partition.
type StagedFile struct {
	Path string
	// Partition has a value for each term of Partitioning. Dates, times and
	// decimals are Iceberg's integers for them, and binary values are in hex.
	Partition []sql.NullString
}

// Written counts what a write added to a transaction.
type Written struct{ Rows, Bytes int64 }

// AddFiles moves staged files into the table. Those without rows are left out.
func (x *Txn) AddFiles(ctx context.Context, staged []StagedFile) (Written, error) {
	if err := x.Err(); err != nil {
		return Written{}, err
	}
	folder, terms := backend.DataFolder(x.shape.meta), x.Partitioning()
	files, err := gather(ctx, staged, func(ctx context.Context, f StagedFile) (iceberg.DataFile, error) {
		pattern, err := x.sealedFile(folder, "%s-%d.parquet", f.Path)
		if err != nil {
			return nil, err
		}
		described, err := x.describe(f, terms, x.newLocation(folder, pattern))
		if err != nil || described.Count() == 0 {
			return nil, err
		}
		if err := x.base.store.Move(ctx, f.Path, described.FilePath()); err != nil {
			return nil, err
		}
		x.base.vouchFor(described.FilePath())
		return described, nil
	})
	if err != nil {
		return Written{}, x.base.fail(err)
	}
	var total Written
	for _, f := range slices.DeleteFunc(files, func(f iceberg.DataFile) bool { return f == nil }) {
		x.added = append(x.added, f)
		total.Rows, total.Bytes = total.Rows+f.Count(), total.Bytes+f.FileSizeBytes()
	}
	return total, nil
}

// Abort removes what the transaction wrote. After Commit it does nothing, so it can be deferred.
func (x *Txn) Abort() {
	if x.ended {
		return
	}
	x.finish(x.written)
	if x.base.version.Staged && x.base.ownsFolder() {
		x.base.store.RemoveEmptyDirs(x.base.Location())
	}
}

// finish ends the transaction. If it fails to remove a file, the note stays for RemoveLeftovers.
func (x *Txn) finish(unused []string) {
	x.ended = true
	if err := forEach(context.Background(), unused, x.base.store.Remove); err == nil && x.noted {
		x.base.removeNote(x.id)
	}
	for _, folder := range x.folders {
		x.base.store.RemoveEmptyDirs(folder)
	}
	_ = os.RemoveAll(x.stagingDir())
	x.end()
}

// Draft returns the table with the definition that the transaction gives it, to plan queries against.
func (x *Txn) Draft() *Table { return x.shape }
