package blob

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
)

// Relocation reads the locations under Old from New.
type Relocation struct{ Old, New string }

// Relocations is a set of relocations, the most specific first.
type Relocations []Relocation

// ParseRelocations parses rules of the form OLD=NEW.
func ParseRelocations(rules []string) (Relocations, error) {
	var all Relocations
	for _, rule := range rules {
		from, to, _ := strings.Cut(rule, "=")
		if from == "" || to == "" {
			return nil, fault.Errorf(fault.InvalidInput, "relocate %q: want OLD=NEW, such as s3://bucket/lake=/data/lake", rule)
		}
		if path, ok := LocalPath(to); ok {
			to = path
		}
		all = append(all, Relocation{strings.TrimSuffix(from, "/"), strings.TrimSuffix(to, "/")})
	}
	slices.SortStableFunc(all, func(a, b Relocation) int { return cmp.Compare(len(b.Old), len(a.Old)) })
	return all, nil
}

// Apply returns where a location is to be found.
func (all Relocations) Apply(location string) string {
	for _, r := range all {
		if rest, ok := strings.CutPrefix(location, r.Old); ok && (rest == "" || rest[0] == '/') {
			return r.New + rest
		}
	}
	return location
}

// LocalPath returns the absolute path that a file: location or a plain path names.
func LocalPath(location string) (string, bool) {
	path, isURL := strings.CutPrefix(location, "file:")
	if isURL {
		path = strings.TrimPrefix(strings.TrimPrefix(path, "//localhost"), "//")
	} else if strings.Contains(location, "://") {
		return "", false
	}
	if isURL && strings.Contains(path, "%") {
		path = asWritten(path)
	}
	path, err := filepath.Abs(filepath.FromSlash(path))
	return path, err == nil
}

// asWritten finds the files of writers that decode a file: URL before they
// create it, as iceberg-go does. Java and Python writers take it literally.
func asWritten(path string) string {
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if decoded, err := url.PathUnescape(path); err == nil {
		if _, err := os.Stat(decoded); err == nil {
			return decoded
		}
	}
	return path
}
