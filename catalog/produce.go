package catalog

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

const (
	// Manifests merge in tiers, mergeWidth of a size at a time, so that a table
	// has few of them and each entry is rewritten only a few times.
	mergeWidth = 8
	// fullManifest is the number of files at which a manifest is left alone.
	fullManifest = 4096
)

// draft is a manifest to write. All its entries have one spec and one kind of content.
type draft struct {
	spec    int32
	content iceberg.ManifestContent
	added   []iceberg.DataFile
	sources []iceberg.ManifestFile // Older manifests, whose entries it takes over.
}

// producer writes the manifests of one attempt at a commit.
type producer struct {
	*commit
	on *Table
	// parent is nil if the snapshot begins a history.
	parent *table.Snapshot
	// under has the schemas and specs that the table has after the commit.
	under    *Table
	folder   string
	sequence int64
	// removing are the entries that the snapshot drops, and dropped those found.
	removing map[fileID]bool
	dropped  []*file
}

// writeSnapshot writes the manifests and the manifest list of a snapshot on top of a version.
func (c *commit) writeSnapshot(ctx context.Context, on *Table, parent *table.Snapshot) (*table.Snapshot, error) {
	p := &producer{commit: c, on: on, parent: parent, under: on, folder: backend.MetadataFolder(on.meta)}
	if c.redefinition != nil {
		p.under = c.shape
	}
	if p.under.FormatVersion() > 1 {
		p.sequence = on.meta.LastSequenceNumber() + 1
	}
	added := slices.Clone(c.added)
	for _, location := range slices.Sorted(maps.Keys(c.deletes)) {
		if pending := c.deletes[location]; !c.removeAll && !c.removed[pending.data.fileID] {
			added = append(added, pending.written)
		}
	}
	drafts, kept, err := p.plan(ctx, added)
	if err != nil {
		return nil, err
	}
	written, err := gather(ctx, drafts, p.writeManifest)
	if err != nil {
		return nil, err
	}
	snapshot := &table.Snapshot{
		SnapshotID: c.snapshotID, SequenceNumber: p.sequence, SchemaID: &p.under.Current().schema.source.ID,
		TimestampMs: max(time.Now().UnixMilli(), on.meta.LastUpdatedMillis()), Summary: p.summarize(added),
	}
	if parent != nil {
		// A pointer into parent would keep every earlier version of the table in memory.
		snapshot.ParentSnapshotID = new(parent.SnapshotID)
	}
	if err := p.writeList(ctx, snapshot, append(written, kept...)); err != nil {
		return nil, err
	}
	c.referenced = []string{snapshot.ManifestList}
	for _, m := range written {
		c.referenced = append(c.referenced, m.FilePath())
	}
	for _, f := range added {
		c.referenced = append(c.referenced, f.FilePath())
	}
	return snapshot, nil
}

// plan decides which manifests to write, and which of the parent's to keep as they are.
func (p *producer) plan(ctx context.Context, added []iceberg.DataFile) (drafts []draft, kept []iceberg.ManifestFile, err error) {
	list, err := p.on.manifestList(ctx, p.parent)
	if err == nil {
		err = p.findRemovals(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, files := range groupBy(added, func(f iceberg.DataFile) [2]int32 { return [2]int32{f.SpecID(), int32(f.ContentType())} }) {
		d := draft{spec: files[0].SpecID(), added: files}
		if files[0].ContentType() != iceberg.EntryContentData {
			d.content = iceberg.ManifestContentDeletes
		}
		drafts = append(drafts, d)
	}
	untouched, touched, err := p.sortOut(ctx, list.all())
	if err != nil {
		return nil, nil, err
	}
	rewrite := func(sources []iceberg.ManifestFile) {
		drafts = append(drafts, draft{spec: sources[0].PartitionSpecID(), content: sources[0].ManifestContent(), sources: sources})
	}
	for _, tier := range groupBy(touched, tierOf) {
		for sources := range slices.Chunk(tier, mergeWidth) {
			rewrite(sources)
		}
	}
	for _, tier := range groupBy(untouched, tierOf) {
		// Format v1 may leave out the counts, and rewriting is not worth reading them.
		if count := liveCount(tier[0]); len(tier) >= mergeWidth && count > 0 && count < fullManifest {
			rewrite(tier[len(tier)-min(len(tier), 4*mergeWidth):])
			tier = tier[:max(0, len(tier)-4*mergeWidth)]
		}
		kept = append(kept, tier...)
	}
	return drafts, kept, nil
}

func liveCount(m iceberg.ManifestFile) int { return int(m.AddedDataFiles() + m.ExistingDataFiles()) }

func tierOf(m iceberg.ManifestFile) [3]int {
	return [3]int{int(m.PartitionSpecID()), int(m.ManifestContent()), (bits.Len(uint(max(liveCount(m), 0))) + 2) / 3}
}

// findRemovals adds to the removed data files the deletes that are for them
// alone, and those that new deletes take over.
func (p *producer) findRemovals(ctx context.Context) error {
	p.removing = maps.Clone(p.removed)
	obsolete := func(t task) {
		for _, deletes := range t.origin.byTarget[t.data.location] {
			p.removing[deletes.fileID] = true
		}
	}
	for _, pending := range p.deletes {
		obsolete(pending.task)
	}
	if len(p.removed) == 0 {
		return nil
	}
	current, err := p.on.Current().Files(ctx)
	if err != nil {
		return err
	}
	found := map[fileID]bool{}
	for _, t := range current.tasks {
		if p.removed[t.data.fileID] {
			found[t.data.fileID] = true
			obsolete(t)
		}
	}
	if len(found) != len(p.removed) {
		return fault.Errorf(fault.Conflict, "a file to remove is no longer in the table")
	}
	return nil
}

func (p *producer) drops(id fileID) bool { return p.removeAll || p.removing[id] }

// sortOut divides manifests by whether they have an entry to drop. It leaves
// out those that have no live entry.
func (p *producer) sortOut(ctx context.Context, all []iceberg.ManifestFile) (untouched, touched []iceberg.ManifestFile, err error) {
	var suspects []iceberg.ManifestFile
	for _, m := range all {
		if p.removeAll || len(p.removing) > 0 || liveCount(m) == 0 {
			suspects = append(suspects, m)
		} else {
			untouched = append(untouched, m)
		}
	}
	read, err := gather(ctx, suspects, p.on.manifest)
	if err != nil {
		return nil, nil, err
	}
	for i, m := range read {
		before := len(p.dropped)
		for _, f := range m.files {
			if p.drops(f.fileID) {
				p.dropped = append(p.dropped, f)
			}
		}
		if len(p.dropped) > before {
			touched = append(touched, suspects[i])
		} else if len(m.files) > 0 {
			untouched = append(untouched, suspects[i])
		}
	}
	return untouched, touched, nil
}

// specAndSchema returns a spec, and a schema that has its source columns.
func (p *producer) specAndSchema(id int32) (iceberg.PartitionSpec, *iceberg.Schema, error) {
	partitioning := p.under.specs()[id]
	if partitioning == nil {
		return iceberg.PartitionSpec{}, nil, fault.Errorf(fault.Conflict, "the table no longer has partition spec %d", id)
	}
	schema := p.under.newestSchemaWith(slices.Collect(maps.Keys(partitioning.bySource))...)
	if schema == nil {
		return iceberg.PartitionSpec{}, nil, fault.Errorf(fault.Corrupt, "no schema has the columns of partition spec %d", id)
	}
	// iceberg-go makes Avro names of the fields' names as they are. Readers go by id.
	var fields []iceberg.PartitionField
	for _, field := range partitioning.spec.Fields() {
		if !plan.IsIdentifier(field.Name) {
			field.Name = fmt.Sprint("_partition_", field.FieldID)
		}
		fields = append(fields, field)
	}
	return iceberg.NewPartitionSpecID(int(id), fields...), schema, nil
}

func (p *producer) writeManifest(ctx context.Context, d draft) (iceberg.ManifestFile, error) {
	spec, schema, err := p.specAndSchema(d.spec)
	if err != nil {
		return nil, err
	}
	older, err := gather(ctx, d.sources, p.on.entries)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	writer, err := iceberg.NewManifestWriter(p.under.FormatVersion(), &out, spec, schema, p.snapshotID, iceberg.WithManifestWriterContent(d.content))
	if err != nil {
		return nil, fmt.Errorf("write a manifest: %w", err)
	}
	var live []*file
	for _, f := range d.added {
		// In the file, the entry has no sequence number: it inherits that of the list.
		if err := writer.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &p.snapshotID, nil, nil, f)); err != nil {
			return nil, fmt.Errorf("write a manifest: %w", err)
		}
		live = append(live, newFile(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &p.snapshotID, &p.sequence, nil, f)))
	}
	for _, entry := range slices.Concat(older...) {
		if p.drops(idOf(entry)) {
			err = writer.Delete(entry)
		} else {
			err, live = writer.Existing(entry), append(live, newFile(entry))
		}
		if err != nil {
			return nil, fmt.Errorf("rewrite a manifest: %w", err)
		}
	}
	if err := writer.Close(); err != nil {
		return nil, fmt.Errorf("write a manifest: %w", err)
	}
	location := p.sealedLocation(p.folder, "%s-m%d.avro", out.Bytes())
	written, err := writer.ToManifestFile(location, int64(out.Len()))
	if err != nil {
		return nil, fmt.Errorf("write a manifest: %w", err)
	}
	p.on.caches().memory.Set(cacheKey{cachedManifest, location, p.sequence}, newManifest(live))
	return written, p.on.store.Write(ctx, location, out.Bytes())
}

func (p *producer) writeList(ctx context.Context, s *table.Snapshot, manifests []iceberg.ManifestFile) error {
	var out bytes.Buffer
	var writer *iceberg.ManifestListWriter
	var err error
	switch p.under.FormatVersion() {
	case 1:
		writer, err = iceberg.NewManifestListWriterV1(&out, s.SnapshotID, s.ParentSnapshotID)
	case 2:
		writer, err = iceberg.NewManifestListWriterV2(&out, s.SnapshotID, s.SequenceNumber, s.ParentSnapshotID)
	default:
		s.FirstRowID = new(p.on.meta.NextRowID())
		writer, err = iceberg.NewManifestListWriterV3(&out, s.SnapshotID, s.SequenceNumber, *s.FirstRowID, s.ParentSnapshotID)
	}
	if err == nil {
		err = writer.AddManifests(manifests)
	}
	if err == nil {
		err = writer.Close()
	}
	if err != nil {
		return fmt.Errorf("write a manifest list: %w", err)
	}
	if s.FirstRowID != nil {
		s.AddedRows = new(*writer.NextRowID() - *s.FirstRowID)
	}
	s.ManifestList = p.sealedLocation(p.folder, fmt.Sprint("snap-", s.SnapshotID, "-%[2]d-%[1]s.avro"), out.Bytes())
	// Reading it back fills in what the writer assigned, and saves the next reader a fetch.
	assigned, err := iceberg.ReadManifestList(bytes.NewReader(out.Bytes()))
	if err != nil {
		return fmt.Errorf("read back a manifest list: %w", err)
	}
	p.on.caches().memory.Set(cacheKey{cachedManifestList, s.ManifestList, s.SnapshotID}, newManifestList(assigned))
	return p.on.store.Write(ctx, s.ManifestList, out.Bytes())
}
