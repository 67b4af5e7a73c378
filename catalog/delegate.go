package catalog

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/catalog/internal/filecache"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Address is how an engine that reads through the catalog finds a set's rows.
type Address struct {
	// Written is the snapshot under the schema that it was written with. It is nil if the set is empty.
	Written *Snapshot
	// Wanted has the schema that the set is read under.
	Wanted *Snapshot
	// Only, unless it is nil, names the snapshot's data files that the set has.
	Only []string
}

// Address fails with fault.Unsupported if the set is not whole files of a
// snapshot, or uses a part of the format that engines read differently.
func (fs *FileSet) Address(ctx context.Context) (Address, error) {
	t, address := fs.Table(), Address{Wanted: fs.under}
	unsupported := func(reason string) (Address, error) { return address, fault.Errorf(fault.Unsupported, "%s", reason) }
	meta := t.history()[fs.under.ID]
	switch {
	case fs.Len() == 0:
		return address, nil
	case t.FormatVersion() > 2:
		return unsupported("it is in format v3")
	case t.store.Relocations.Apply(t.Location()) != t.Location():
		return unsupported("it is relocated")
	case meta == nil:
		return unsupported("its snapshot has expired")
	case t.schemaOf(meta) == nil && len(t.schemas()) > 1:
		return unsupported("its snapshot does not name its schema")
	}
	all, err := fs.under.Files(ctx)
	if err != nil {
		return address, err
	}
	whole := make(map[string]task, all.Len())
	for _, task := range all.tasks {
		whole[task.data.location] = task
	}
	for _, task := range fs.tasks {
		listed, ok := whole[task.data.location]
		switch {
		case !ok || len(task.only) > 0 || len(task.minus) != len(listed.minus) || len(without(task.minus, listed.minus, (*file).id)) > 0:
			return unsupported("the rows are not whole files of its current snapshot")
		case slices.ContainsFunc(task.minus, func(f *file) bool { return !f.isPositional() }):
			return unsupported("it has equality deletes")
		case len(task.minus) > 0 && strings.HasPrefix(task.data.location, "/"):
			return unsupported("it has deletes, and its paths name no file system")
		}
	}
	if len(whole) != all.Len() || len(groupBy(fs.Locations(), plan.Same[string])) != fs.Len() {
		return unsupported("it lists a file twice")
	}
	if address.Written = t.asWritten(meta); fs.Len() < all.Len() {
		address.Only = fs.Locations()
	}
	return address, nil
}

// NameWasReused reports whether some schema of the table gives the name of a
// top-level column, or of one of its members, to another field.
func (t *Table) NameWasReused(c Column) bool {
	for _, source := range t.schemas() {
		if namesAnother(t.schema(source).columns, c) {
			return true
		}
	}
	return false
}

// WasWidened reports whether some schema of the table gives a top-level column,
// or one of its members, another type, which some of its files may still have.
func (t *Table) WasWidened(c Column) (widened bool) {
	for _, source := range t.schemas() {
		c.walk(func(member Column) {
			other := t.schema(source).byID[member.ID]
			widened = widened || other != nil && member.Nesting == Primitive && other.Type != member.Type
		})
	}
	return widened
}

func namesAnother(among []Column, c Column) bool {
	return slices.ContainsFunc(among, func(other Column) bool {
		return strings.EqualFold(other.Name, c.Name) &&
			(other.ID != c.ID || slices.ContainsFunc(c.Members, func(member Column) bool { return namesAnother(other.Members, member) }))
	})
}

// Delegate has another engine create a staging table inside the transaction's
// folder, and returns its rows. The table is then unregistered, because that
// engine's DROP would delete the files. They are the transaction's from here
// on: whatever Adopt does not take goes when it ends.
func (x *Txn) Delegate(ctx context.Context, create func(staging Name, location string) error) (files *FileSet, err error) {
	if err := x.Err(); err != nil {
		return nil, err
	}
	lake, staging := x.base.handle.lake, x.Name()
	staging.Table += "_staging_"
	if err := lake.unregister(ctx, staging); err != nil {
		return nil, err
	}
	prefix := staging
	staging.Table += fmt.Sprint(x.id[:8], "_", x.names.Add(1))
	folder := fmt.Sprintf("%s/%s-%d", backend.DataFolder(x.shape.meta), x.stamp(), x.names.Add(1))
	x.folders = append(x.folders, folder)
	x.note()
	defer func() {
		ctx := context.WithoutCancel(ctx)
		err = errors.Join(err, lake.unregister(ctx, prefix), x.claim(ctx, folder, files))
	}()
	if err := create(staging, folder); err != nil {
		return nil, err
	}
	t, err := lake.Table(ctx, staging.Parts(), 0)
	if err != nil {
		return nil, err
	}
	return t.Current().Files(ctx)
}

// unregister drops the tables whose names start with a prefix. A job that was killed may have left one.
func (l *Lake) unregister(ctx context.Context, prefix Name) error {
	names, err := l.ListTables(ctx, prefix)
	for _, name := range names {
		if strings.HasPrefix(name.Table, prefix.Table) {
			if _, failed := l.DropTable(ctx, name); !fault.Is(failed, fault.NotFound) {
				err = errors.Join(err, failed)
			}
		}
	}
	return err
}

// claim counts a folder's files among those that the transaction wrote. Data
// files are spelled as their manifest spells them, which is how a commit spares them.
func (x *Txn) claim(ctx context.Context, folder string, files *FileSet) error {
	data := map[string]bool{}
	if files != nil {
		for _, location := range files.Locations() {
			data[path.Base(location)], x.written = true, append(x.written, location)
		}
	}
	objects, err := x.base.store.List(ctx, folder)
	for _, o := range objects {
		if !data[path.Base(o.Location)] {
			x.written = append(x.written, o.Location)
		}
	}
	return err
}

// Adopt adds the files that Delegate returned as they are. Unless they have the
// table's field ids, types and partitions, it adds none and says what differs.
func (x *Txn) Adopt(ctx context.Context, files *FileSet) (_ Written, misfit string, _ error) {
	staged := files.Table()
	if theirs := staged.Current().schema; files.HasDeletes() || !slices.EqualFunc(x.Columns(), theirs.columns, storedAlike) {
		return Written{}, "their field ids or types are not the table's", nil
	} else if !partitionedAlike(x.shape, staged) {
		return Written{}, "their partition spec is not the table's", nil
	}
	fit, err := gather(ctx, files.tasks, func(ctx context.Context, t task) (bool, error) { return x.holdsColumns(ctx, t.data) })
	if err != nil || slices.Contains(fit, false) {
		return Written{}, "their footers lack the table's field ids", staged.fail(err)
	}
	list, err := staged.manifestList(ctx, staged.Current().meta)
	if err != nil {
		return Written{}, "", staged.fail(err)
	}
	entries, err := gather(ctx, list.data, staged.entries)
	if err != nil {
		return Written{}, "", staged.fail(err)
	}
	for _, entry := range slices.Concat(entries...) {
		x.added = append(x.added, entry.DataFile())
	}
	return Written{files.Rows(), files.Bytes()}, "", nil
}

func storedAlike(a, b Column) bool {
	return a.ID == b.ID && a.Nesting == b.Nesting && (a.Nesting != Primitive || a.source.Equals(b.source)) &&
		slices.EqualFunc(a.Members, b.Members, storedAlike)
}

func partitionedAlike(a, b *Table) bool {
	fields := func(t *Table) (all []iceberg.PartitionField) {
		spec := t.meta.PartitionSpec()
		for _, field := range spec.Fields() {
			all = append(all, field)
		}
		return all
	}
	return a.meta.DefaultPartitionSpec() == b.meta.DefaultPartitionSpec() && slices.EqualFunc(fields(a), fields(b), func(x, y iceberg.PartitionField) bool {
		return x.FieldID == y.FieldID && x.SourceID() == y.SourceID() && x.Transform.Equals(y.Transform)
	})
}

// holdsColumns reports whether a file's own footer has the table's field ids.
func (x *Txn) holdsColumns(ctx context.Context, f *file) (bool, error) {
	if err := f.readable(); err != nil {
		return false, err
	}
	meta, _, err := readFooter(f.size, func(part filecache.Range) ([]byte, error) {
		return x.base.store.ReadRange(ctx, f.location, part.Start, part.End-part.Start)
	})
	if err != nil {
		return false, corrupt("the footer of", f.location, err)
	}
	root, columns := meta.Schema.Root(), x.Columns()
	fits := root.NumFields() == len(columns) && meta.NumRows == f.rows
	for i := 0; fits && i < len(columns); i++ {
		fits = int(root.Field(i).FieldID()) == columns[i].ID
	}
	return fits, nil
}
