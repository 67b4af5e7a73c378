package catalog

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/iceblink/iceblink/internal/fault"
)

// Bookmark finds a snapshot's files again, as a rule even after it has expired.
// One with only an id finds them until then.
type Bookmark struct {
	SnapshotID   int64  `json:"snapshot-id"`
	ManifestList string `json:"manifest-list,omitempty"`
	// Files counts its data and delete files, and Digest sums their hashes.
	Files  int    `json:"files,omitempty"`
	Digest string `json:"files-digest,omitempty"`
}

// Bookmark marks the snapshot. If its manifests cannot be read, only by id.
func (s *Snapshot) Bookmark(ctx context.Context) Bookmark {
	mark := Bookmark{SnapshotID: s.ID}
	list, err := s.Table.manifestList(ctx, s.meta)
	if err != nil || s.meta == nil {
		return mark
	}
	manifests, err := s.Table.manifests(ctx, list.all())
	if err != nil {
		return mark
	}
	var sum digest
	for _, m := range manifests {
		mark.Files, sum = mark.Files+len(m.files), sum+m.sum
	}
	mark.ManifestList, mark.Digest = s.meta.ManifestList, sum.String()
	return mark
}

func (t *Table) allFiles(ctx context.Context, meta *table.Snapshot) ([]*file, error) {
	list, err := t.manifestList(ctx, meta)
	if err != nil {
		return nil, err
	}
	return t.liveFiles(ctx, list.all())
}

// digest stands for a set of files. Those of its parts add up to it.
type digest uint64

func (d digest) String() string { return strconv.FormatUint(uint64(d), 16) }

func digestOf(files []*file) (sum digest) {
	for _, f := range files {
		sum += digest(f.hash())
	}
	return sum
}

func (id fileID) hash() uint64 {
	hash := fnv.New64a()
	hash.Write(strconv.AppendInt(append(strconv.AppendInt([]byte(id.location+" "), id.offset, 10), ' '), id.sequence, 10))
	return hash.Sum64()
}

// recalled is a manifest that exists only in memory, for an expired snapshot.
type recalled struct {
	iceberg.ManifestFile
	name     string
	manifest *manifest
}

func (r recalled) FilePath() string { return r.name }
func (recalled) SequenceNum() int64 { return 0 }

// find returns a bookmarked snapshot under the current schema.
func (t *Table) find(ctx context.Context, b Bookmark) (*Snapshot, error) {
	meta := t.meta.SnapshotByID(b.SnapshotID)
	if meta == nil && b.SnapshotID != 0 {
		if err := t.recall(ctx, b); err != nil {
			return nil, err
		}
		meta = &table.Snapshot{SnapshotID: b.SnapshotID}
	}
	return t.snapshot(meta, t.Current().schema.source), nil
}

// recall works out an expired snapshot's files. If nothing was rewritten since,
// they are the oldest files of the oldest snapshot that is left. Otherwise its
// manifest list may outlive it, since expiry and clean-up are separate steps.
func (t *Table) recall(ctx context.Context, b Bookmark) error {
	if _, known := t.expired.Load(b.SnapshotID); known {
		return nil
	}
	gone := fault.Errorf(fault.NotFound, "table %s has no snapshot %d: %w", t.Name(), b.SnapshotID, ErrHistoryGone)
	if b.Digest == "" {
		return gone
	}
	oldest := t.Current().meta
	for steps := len(t.history()); steps > 0 && oldest != nil && t.parentOf(oldest) != nil; steps-- {
		oldest = t.parentOf(oldest)
	}
	files, err := t.allFiles(ctx, oldest)
	if err != nil {
		return err
	}
	// Format v1 has no sequence numbers: there, what expired snapshots added goes first.
	age := func(f *file) int64 {
		if t.history()[f.addedBy] == nil {
			return 2 * f.sequence
		}
		return 2*f.sequence + 1
	}
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(age(a), age(b)) })
	if files = files[:min(b.Files, len(files))]; digestOf(files).String() != b.Digest {
		files, err = t.allFiles(ctx, &table.Snapshot{SnapshotID: b.SnapshotID, ManifestList: b.ManifestList})
	}
	if err = asHistoryGone(err); errors.Is(err, ErrHistoryGone) || err == nil && digestOf(files).String() != b.Digest {
		return gone
	} else if err != nil {
		return err
	}
	isData := func(f *file) bool { return f.content == iceberg.EntryContentData }
	list := &manifestList{}
	if deletes := slices.DeleteFunc(slices.Clone(files), isData); len(deletes) > 0 {
		list.deletes = []iceberg.ManifestFile{recalled{name: "deletes " + b.Digest, manifest: newManifest(deletes)}}
	}
	data := slices.DeleteFunc(files, func(f *file) bool { return !isData(f) })
	list.data = []iceberg.ManifestFile{recalled{name: "data " + b.Digest, manifest: newManifest(data)}}
	t.expired.Store(b.SnapshotID, list)
	return nil
}

func (t *Table) parentOf(meta *table.Snapshot) *table.Snapshot {
	return t.history()[valueOr(meta.ParentSnapshotID, 0)]
}
