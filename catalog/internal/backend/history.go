package backend

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"io"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"
)

// longHistory is the size of a metadata file from which parsing it all again is worth avoiding.
const longHistory = 16 << 10

// grown is metadata whose history was parsed a part at a time. A commit rewrites
// the whole file, but mostly just adds to its two lists of snapshots, so without
// this each commit would take longer to read than the one before.
type grown struct {
	// Metadata may lack the older snapshots.
	table.Metadata
	// Each version shares the older snapshots with the one before.
	snapshots []*table.Snapshot
	byID      map[int64]*table.Snapshot
	log       []table.SnapshotLogEntry
	// lists stands for the text of the snapshots and of the log.
	lists [2]listText
}

// listText is the text between a list's brackets, without the space at its end.
type listText struct {
	length int
	hash   uint64
}

var (
	listKeys = [2]string{`"snapshots"`, `"snapshot-log"`}
	opening  = regexp.MustCompile(`^\s*:\s*\[`)
	textSeed = maphash.MakeSeed()
)

// parseMetadata parses a metadata file, but not the history that it shares with an earlier one.
func parseMetadata(text []byte, earlier table.Metadata) (table.Metadata, error) {
	if len(text) < longHistory {
		return table.ParseMetadataBytes(text)
	}
	if known, ok := earlier.(*grown); ok {
		// This fails if a snapshot has expired, or a branch or tag names an older one.
		if next, _ := known.grow(text); next != nil {
			return next, nil
		}
	}
	if first, err := (&grown{byID: map[int64]*table.Snapshot{}}).grow(text); first != nil || err != nil {
		return first, err
	}
	return table.ParseMetadataBytes(text)
}

// grow returns nil unless the text has both lists, and they begin with g's.
func (g *grown) grow(text []byte) (table.Metadata, error) {
	next := &grown{}
	var added [2]int
	for i, key := range listKeys {
		if text, next.lists[i], added[i] = cutKnown(text, key, g.lists[i]); text == nil {
			return nil, nil
		}
	}
	var err error
	if next.Metadata, err = table.ParseMetadataBytes(text); err != nil {
		return nil, err
	}
	snapshots, log := next.Metadata.Snapshots(), slices.Collect(next.Metadata.SnapshotLogs())
	if added != [2]int{len(snapshots), len(log)} {
		return nil, nil // Something else in the file has one of those keys.
	}
	next.snapshots, next.byID, next.log = slices.Clip(g.snapshots), maps.Clone(g.byID), slices.Concat(g.log, log)
	for _, s := range snapshots {
		next.snapshots, next.byID[s.SnapshotID] = append(next.snapshots, &s), &s
	}
	return next, nil
}

// cutKnown returns a text without the known items of the list under a key, or
// nil. It also describes the whole list, and counts the items that are left.
func cutKnown(text []byte, key string, known listText) (cut []byte, whole listText, left int) {
	var bracket []byte
	after := text
	for bracket == nil && after != nil {
		_, after, _ = bytes.Cut(after, []byte(key))
		bracket = opening.Find(after[:min(len(after), 64)])
	}
	items := after[len(bracket):]
	if bracket == nil || len(items) < known.length || known.length > 0 && maphash.Bytes(textSeed, items[:known.length]) != known.hash {
		return nil, whole, 0
	}
	const space = " \t\r\n"
	rest := bytes.TrimPrefix(bytes.TrimLeft(items[known.length:], space), []byte(","))
	decoder := json.NewDecoder(io.MultiReader(strings.NewReader("["), bytes.NewReader(rest)))
	var added []struct{}
	if decoder.Decode(&added) != nil {
		return nil, whole, 0
	}
	inside := bytes.TrimRight(items[:len(items)-len(rest)+int(decoder.InputOffset())-len("[]")], space)
	return slices.Concat(text[:len(text)-len(items)], rest), listText{len(inside), maphash.Bytes(textSeed, inside)}, len(added)
}

func (g *grown) Snapshots() []table.Snapshot {
	all := make([]table.Snapshot, len(g.snapshots))
	for i, s := range g.snapshots {
		all[i] = *s
	}
	return all
}

func (g *grown) SnapshotLogs() iter.Seq[table.SnapshotLogEntry] { return slices.Values(g.log) }

func (g *grown) SnapshotByID(id int64) *table.Snapshot {
	if s := g.byID[id]; s != nil {
		return new(*s)
	}
	return nil
}

// History returns the version's snapshots by id. Neither they nor the map may be changed.
func (v *Version) History() map[int64]*table.Snapshot {
	if g, ok := v.Metadata.(*grown); ok {
		return g.byID
	}
	byID := map[int64]*table.Snapshot{}
	for _, s := range v.Metadata.Snapshots() {
		byID[s.SnapshotID] = &s
	}
	return byID
}
