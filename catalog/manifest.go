package catalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/iceblink/iceblink/internal/fault"
)

// The field ids of a position delete file's columns.
const (
	deletedPathID     = 2147483546
	deletedPositionID = 2147483545
)

// file is a live entry of a manifest: a data file, or a file of deletes.
type file struct {
	fileID
	content    iceberg.ManifestEntryContent
	format     iceberg.FileFormat
	encrypted  bool
	rows, size int64
	addedBy    int64 // A snapshot's id.

	spec      int32
	partition map[int]any // By partition field id.
	// scope is the spec and the partition together: deletes apply within one.
	scope string
	stats []columnStats // Sorted by id.

	keyIDs []int  // The columns that equality deletes compare, sorted.
	target string // The one data file that position deletes apply to, if known.
	length int64  // Of a deletion vector.
}

// fileID tells whether the entries of two snapshots are the same. A file that
// is added again has a new sequence number, and so other deletes.
type fileID struct {
	location string
	offset   int64 // Of a deletion vector in its file.
	sequence int64
}

// columnStats is what a manifest says of a column in a file. A count is -1 if unknown.
type columnStats struct {
	id                         int
	bytes, values, nulls, nans int64
	lower, upper               string
	hasLower, hasUpper         bool
}

func (f *file) statsOf(id int) *columnStats {
	if i, ok := slices.BinarySearchFunc(f.stats, id, func(s columnStats, id int) int { return s.id - id }); ok {
		return &f.stats[i]
	}
	return nil
}

func (f *file) isVector() bool { return f.format == iceberg.PuffinFile }

// readable refuses a file whose bytes the engine cannot decode.
func (f *file) readable() error {
	switch {
	case f.encrypted:
		return fault.Errorf(fault.Unsupported, "%s is encrypted, which Iceblink cannot read", f.location)
	case f.format != iceberg.ParquetFile && !f.isVector():
		return fault.Errorf(fault.Unsupported, "%s is in %s format, and Iceblink reads only Parquet", f.location, f.format)
	}
	return nil
}

func idOf(entry iceberg.ManifestEntry) fileID {
	d := entry.DataFile()
	return fileID{d.FilePath(), valueOr(d.ContentOffset(), 0), entry.SequenceNum()}
}

func newFile(entry iceberg.ManifestEntry) *file {
	d := entry.DataFile()
	format, err := iceberg.FileFormatFromString(string(d.FileFormat()))
	if err != nil {
		format = d.FileFormat()
	}
	f := &file{
		fileID: idOf(entry), content: d.ContentType(), format: format, encrypted: len(d.KeyMetadata()) > 0,
		rows: d.Count(), size: d.FileSizeBytes(), addedBy: entry.SnapshotID(),
		spec: d.SpecID(), partition: d.Partition(), stats: newStats(d),
		keyIDs: slices.Sorted(slices.Values(d.EqualityFieldIDs())),
		target: valueOr(d.ReferencedDataFile(), ""), length: valueOr(d.ContentSizeInBytes(), 0),
	}
	f.scope = scopeOf(f.spec, f.partition)
	if s := f.statsOf(deletedPathID); f.target == "" && s != nil && s.lower == s.upper {
		f.target = s.lower
	}
	return f
}

func newStats(d iceberg.DataFile) []columnStats {
	var all []columnStats
	index := map[int]int{}
	of := func(id int) *columnStats {
		if _, ok := index[id]; !ok {
			index[id] = len(all)
			all = append(all, columnStats{id: id, bytes: -1, values: -1, nulls: -1, nans: -1})
		}
		return &all[index[id]]
	}
	for id, n := range d.ColumnSizes() {
		of(id).bytes = n
	}
	for id, n := range d.ValueCounts() {
		of(id).values = n
	}
	for id, n := range d.NullValueCounts() {
		of(id).nulls = n
	}
	for id, n := range d.NaNValueCounts() {
		of(id).nans = n
	}
	for id, bound := range d.LowerBoundValues() {
		s := of(id)
		s.lower, s.hasLower = string(bound), true
	}
	for id, bound := range d.UpperBoundValues() {
		s := of(id)
		s.upper, s.hasUpper = string(bound), true
	}
	slices.SortFunc(all, func(a, b columnStats) int { return a.id - b.id })
	return slices.Clone(all)
}

// manifestList is a snapshot's manifests, by what they list.
type manifestList struct{ data, deletes []iceberg.ManifestFile }

func (l *manifestList) all() []iceberg.ManifestFile { return slices.Concat(l.data, l.deletes) }

func (l *manifestList) weight() int { return 512 * (1 + len(l.data) + len(l.deletes)) }

func (t *Table) manifestList(ctx context.Context, meta *table.Snapshot) (*manifestList, error) {
	if meta == nil {
		return &manifestList{}, nil
	}
	if list, ok := t.expired.Load(meta.SnapshotID); ok {
		return list.(*manifestList), nil
	}
	// An early v1 snapshot has no list: it names its manifests itself.
	key := cacheKey{cachedManifestList, cmp.Or(meta.ManifestList, t.uuid), meta.SnapshotID}
	return cached(ctx, t.caches(), key, func(ctx context.Context) (*manifestList, error) {
		if err := t.checkFile(ctx, meta.ManifestList); err != nil {
			return nil, err
		}
		manifests, err := meta.Manifests(t.store.IO(ctx))
		if err != nil {
			if t.properties["encryption.key-id"] != "" && fault.CodeOf(err) == fault.Internal {
				return nil, fault.Errorf(fault.Unsupported, "the table is encrypted, which Iceblink cannot read")
			}
			return nil, corrupt("manifest list", meta.ManifestList, err)
		}
		// Avro has no end marker, so a list cut off after its header reads as empty.
		if len(manifests) == 0 && meta.Summary != nil && meta.Summary.Properties.GetInt64(totalDataFiles, 0) > 0 {
			return nil, fault.Errorf(fault.Corrupt, "manifest list %s is empty, but its snapshot has data files", meta.ManifestList)
		}
		return newManifestList(manifests), nil
	})
}

func newManifestList(manifests []iceberg.ManifestFile) *manifestList {
	list := &manifestList{}
	for _, m := range manifests {
		if m.ManifestContent() == iceberg.ManifestContentDeletes {
			list.deletes = append(list.deletes, m)
		} else {
			list.data = append(list.data, m)
		}
	}
	return list
}

// manifest is the live entries of a manifest file.
type manifest struct {
	files []*file
	sum   digest
}

func newManifest(files []*file) *manifest { return &manifest{files, digestOf(files)} }

func (m *manifest) weight() int {
	total := 64
	for _, f := range m.files {
		total += 400 + len(f.location) + 100*len(f.stats)
	}
	return total
}

// manifestKey includes the sequence number, which entries inherit from the list.
func manifestKey(m iceberg.ManifestFile) cacheKey {
	return cacheKey{cachedManifest, m.FilePath(), m.SequenceNum()}
}

func (t *Table) manifest(ctx context.Context, m iceberg.ManifestFile) (*manifest, error) {
	return cached(ctx, t.caches(), manifestKey(m), func(ctx context.Context) (*manifest, error) {
		entries, err := t.entries(ctx, m)
		files := make([]*file, len(entries))
		for i, entry := range entries {
			files[i] = newFile(entry)
		}
		return newManifest(files), err
	})
}

// entries reads the live entries of a manifest in full, as a rewrite needs them.
func (t *Table) entries(ctx context.Context, m iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) {
	if len(m.KeyMetadata()) > 0 {
		return nil, fault.Errorf(fault.Unsupported, "manifest %s is encrypted, which Iceblink cannot read", m.FilePath())
	}
	data, err := t.store.Read(ctx, m.FilePath())
	if err == nil {
		err = t.checkSeal(m.FilePath(), bytes.NewReader(data))
	}
	if err != nil {
		return nil, err
	}
	entries, err := iceberg.ReadManifest(m, bytes.NewReader(labelledAsListed(m, data)), true)
	if err != nil {
		return nil, corrupt("manifest", m.FilePath(), err)
	}
	// Writers get either figure wrong, but a file cut off between blocks fails both.
	if int64(len(data)) < m.Length() && len(entries) != int(m.AddedDataFiles()+m.ExistingDataFiles()) {
		return nil, fault.Errorf(fault.Corrupt, "manifest %s is cut short: it has %d of %d bytes", m.FilePath(), len(data), m.Length())
	}
	if slices.ContainsFunc(entries, func(e iceberg.ManifestEntry) bool { return e.SequenceNum() < 0 }) {
		return nil, fault.Errorf(fault.Corrupt, "manifest %s has an entry without a sequence number", m.FilePath())
	}
	return entries, nil
}

// labelledAsListed completes the header of a manifest that has lost Iceberg's
// keys, as those rewritten by a plain Avro tool have. Java goes by the list, and
// iceberg-go would take the manifest for one of format v1.
func labelledAsListed(m iceberg.ManifestFile, content []byte) []byte {
	const magic = "Obj\x01"
	text := func(s string) []byte { return append(binary.AppendVarint(nil, int64(len(s))), s...) }
	rest, isAvro := bytes.CutPrefix(content, []byte(magic))
	if !isAvro || m.Version() < 2 || bytes.Contains(rest, text("format-version")) || !bytes.Contains(rest, []byte(`"sequence_number"`)) {
		return content
	}
	// The header is a map in blocks, so one more block can go first.
	return slices.Concat([]byte(magic), binary.AppendVarint(nil, 2),
		text("format-version"), text(strconv.Itoa(m.Version())), text("content"), text(m.ManifestContent().String()), rest)
}

// manifests reads some manifests, in no order. It starts no goroutine for those that are cached.
func (t *Table) manifests(ctx context.Context, listed []iceberg.ManifestFile) ([]*manifest, error) {
	var known []*manifest
	var unread []iceberg.ManifestFile
	for _, m := range listed {
		if inMemory, ok := m.(recalled); ok {
			known = append(known, inMemory.manifest)
		} else if cached, ok := t.caches().memory.GetIfPresent(manifestKey(m)); ok {
			known = append(known, cached.(*manifest))
		} else {
			unread = append(unread, m)
		}
	}
	read, err := gather(ctx, unread, t.manifest)
	return append(known, read...), err
}

// liveFiles returns the files of some manifests, the oldest first.
func (t *Table) liveFiles(ctx context.Context, listed []iceberg.ManifestFile) ([]*file, error) {
	manifests, err := t.manifests(ctx, listed)
	if err != nil {
		return nil, err
	}
	var files []*file
	for _, m := range manifests {
		files = append(files, m.files...)
	}
	slices.SortFunc(files, func(a, b *file) int {
		if a.sequence != b.sequence {
			return cmp.Compare(a.sequence, b.sequence)
		}
		return cmp.Compare(a.location, b.location)
	})
	return files, nil
}
