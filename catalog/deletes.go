package catalog

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/iceblink/iceblink/internal/fault"
)

// deleteIndex finds the deletes of one snapshot that apply to a data file.
// Each of its lists is in order of sequence number.
type deleteIndex struct {
	under    *Snapshot          // Gives the schema for comparing key bounds.
	byTarget map[string][]*file // Position deletes for one data file.
	byScope  map[string][]*file // Other deletes within a partition.
	global   []*file            // Equality deletes for all partitions.
}

func (s *Snapshot) deleteIndex(ctx context.Context, manifests []iceberg.ManifestFile) (*deleteIndex, error) {
	files, err := s.Table.liveFiles(ctx, manifests)
	if err != nil {
		return nil, err
	}
	x := &deleteIndex{under: s, byTarget: map[string][]*file{}, byScope: map[string][]*file{}}
	for _, f := range files {
		switch isEquality := f.content == iceberg.EntryContentEqDeletes; {
		case isEquality && len(f.keyIDs) == 0, f.isVector() && f.target == "":
			return nil, fault.Errorf(fault.Corrupt, "the manifest does not say what %s deletes", f.location)
		case isEquality && s.Table.isGlobal(f):
			x.global = append(x.global, f)
		case !isEquality && f.target != "":
			x.byTarget[f.target] = append(x.byTarget[f.target], f)
			if bare, ok := barePath(f.target); ok {
				x.byTarget[bare] = append(x.byTarget[bare], f)
			}
		default:
			x.byScope[f.scope] = append(x.byScope[f.scope], f)
		}
	}
	return x, nil
}

var fileSystem = regexp.MustCompile(`^[a-zA-Z][\w+.-]*:(//[^/]*)?`)

// barePath cuts the file system off a location. A manifest may leave that to
// Hadoop's default, and Impala then spells it out in its position deletes.
func barePath(location string) (string, bool) {
	prefix := fileSystem.FindString(location)
	return location[len(prefix):], prefix != ""
}

// isGlobal reports whether a file of equality deletes applies in every partition.
func (t *Table) isGlobal(deletes *file) bool {
	if p := t.specs()[deletes.spec]; p != nil {
		return p.spec.IsUnpartitioned()
	}
	return len(deletes.partition) == 0
}

func (x *deleteIndex) tasks(files []*file) []task {
	tasks := make([]task, 0, len(files))
	for _, f := range files {
		tasks = append(tasks, task{data: f, minus: x.deletesOf(f), origin: x})
	}
	return tasks
}

// deletesOf returns the deletes that may remove rows of a data file.
func (x *deleteIndex) deletesOf(data *file) []*file {
	var found []*file
	for _, list := range [...][]*file{x.byTarget[data.location], x.byScope[data.scope], x.global} {
		first, _ := slices.BinarySearchFunc(list, data.sequence, func(f *file, n int64) int { return cmp.Compare(f.sequence, n) })
		for _, deletes := range list[first:] {
			if x.applies(deletes, data) {
				found = append(found, deletes)
			}
		}
	}
	if slices.ContainsFunc(found, (*file).isVector) {
		// A deletion vector replaces all earlier position deletes.
		return slices.DeleteFunc(found, func(f *file) bool { return f.isPositional() && !f.isVector() })
	}
	return found
}

func (f *file) isPositional() bool { return f.content == iceberg.EntryContentPosDeletes }

// applies takes deletes that are in the data's scope, and not older than it.
func (x *deleteIndex) applies(deletes, data *file) bool {
	if deletes.isPositional() {
		paths := deletes.statsOf(deletedPathID)
		return deletes.target != "" || paths == nil || !paths.hasLower || !paths.hasUpper ||
			strings.HasPrefix(data.location, "/") && !strings.HasPrefix(paths.upper, "/") ||
			paths.lower <= data.location && data.location <= paths.upper
	}
	// An upsert's equality deletes spare the rows that are committed with them.
	if deletes.sequence == data.sequence {
		return false
	}
	for _, id := range deletes.keyIDs {
		if c := x.under.schema.byID[id]; c != nil && !x.under.span(deletes, c).meets(x.under.span(data, c)) {
			return false
		}
	}
	return true
}
