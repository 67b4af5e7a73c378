package catalog

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
)

// Neither DuckDB's Parquet nor Iceberg's Avro has checksums, so a changed byte
// can read as another value. A reflection's files on local disk are therefore
// sealed: a checksum ends each one's name. Object stores keep their own.

const sealPrefix = "-crc"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (t *Table) seals() bool { return t.handle.lake.HoldsReflections(t.Name()) }

func sealed(name string, sum uint32) string {
	extension := path.Ext(name)
	return fmt.Sprintf("%s%s%08x%s", strings.TrimSuffix(name, extension), sealPrefix, sum, extension)
}

// unsealed returns a location without its seal, if it has one.
func (t *Table) unsealed(location string) (string, bool) {
	extension := path.Ext(location)
	end := len(location) - len(extension) - len("01234567")
	name, ok := strings.CutSuffix(location[:max(end, 0)], sealPrefix)
	return name + extension, ok && t.seals()
}

func checksum(content io.Reader) (uint32, error) {
	hash := crc32.New(castagnoli)
	_, err := io.Copy(hash, content)
	return hash.Sum32(), err
}

func (x *Txn) sealsIn(folder string) bool {
	_, local := x.base.store.LocalPath(folder)
	return local && x.base.seals()
}

// sealedLocation is newLocation for a file whose content is known.
func (x *Txn) sealedLocation(folder, pattern string, content []byte) string {
	if x.sealsIn(folder) {
		pattern = sealed(pattern, crc32.Checksum(content, castagnoli))
	}
	return x.newLocation(folder, pattern)
}

// sealedFile returns the pattern for the name of a staged file.
func (x *Txn) sealedFile(folder, pattern, staged string) (string, error) {
	if !x.sealsIn(folder) {
		return pattern, nil
	}
	f, err := os.Open(staged)
	if err != nil {
		return "", fmt.Errorf("read a new data file: %w", err)
	}
	defer f.Close()
	sum, err := checksum(f)
	return sealed(pattern, sum), err
}

// checkSeal compares a whole file with its seal, if it has one.
func (t *Table) checkSeal(location string, content io.Reader) error {
	name, ok := t.unsealed(location)
	if !ok {
		return nil
	}
	sum, err := checksum(content)
	if err == nil && sealed(name, sum) != location {
		return fault.Errorf(fault.Corrupt, "%s has changed since it was written", location)
	}
	return err
}

// intact stands in the cache for a file that matched its seal.
type intact struct{}

func (intact) weight() int { return 100 }

// sealKey names a sealed file as it is now, so that a write to it brings another check.
// A file that cannot be found is left for its reader to report.
func (t *Table) sealKey(location string) (key cacheKey, file string, ok bool) {
	if _, ok = t.unsealed(location); ok {
		file, ok = t.store.LocalPath(location)
	}
	if !ok {
		return key, "", false
	}
	info, err := os.Stat(file)
	if err != nil {
		return key, "", false
	}
	return cacheKey{cachedSeal, location, info.ModTime().UnixNano() ^ info.Size()}, file, true
}

// vouchFor saves checking a file that has just been sealed.
func (t *Table) vouchFor(location string) {
	if key, _, ok := t.sealKey(location); ok {
		t.caches().memory.Set(key, intact{})
	}
}

// checkFile reads a sealed file through, once.
func (t *Table) checkFile(ctx context.Context, location string) error {
	key, file, ok := t.sealKey(location)
	if !ok {
		return nil
	}
	_, err := cached(ctx, t.caches(), key, func(context.Context) (intact, error) {
		f, err := os.Open(file)
		if err != nil {
			return intact{}, fault.Errorf(fault.Unavailable, "%w", err)
		}
		defer f.Close()
		return intact{}, t.checkSeal(location, f)
	})
	return err
}

// checkFiles starts no goroutine in the usual case, where all have been checked.
func (t *Table) checkFiles(ctx context.Context, files []*reached) error {
	var unchecked []string
	for _, r := range files {
		if key, _, ok := t.sealKey(r.location); ok {
			if _, known := t.caches().memory.GetIfPresent(key); !known {
				unchecked = append(unchecked, r.location)
			}
		}
	}
	return forEach(ctx, unchecked, t.checkFile)
}
