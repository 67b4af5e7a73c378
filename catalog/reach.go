package catalog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/catalog/internal/filecache"
	"github.com/iceblink/iceblink/internal/fault"
)

// reached is a Parquet file at a path that the engine may read.
type reached struct {
	*file
	path string
	// columns are those to read. They have stored names if byName is set.
	columns []Column
	byName  bool
	// copy is nil for a file that is read in place.
	copy *filecache.File
	want []filecache.Range
}

// pins holds the cached files of one scan.
type pins struct {
	mu    sync.Mutex
	files []*filecache.File
}

func (p *pins) pin(cache *filecache.Cache, key string, size int64) *filecache.File {
	f := cache.Pin(key, size)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files = append(p.files, f)
	return f
}

func (p *pins) release() {
	for _, f := range p.files {
		f.Release()
	}
}

// reach makes some columns of each file readable. It fetches every footer
// first, so that a scan which cannot fit fails before any column is fetched.
func (t *Table) reach(ctx context.Context, held *pins, files []*reached) error {
	var inspect, copies []*reached
	for _, r := range files {
		if err := r.readable(); err != nil {
			return err
		}
		var inPlace bool
		if r.path, inPlace = t.handle.lake.reachable(t.store, r.location); !inPlace {
			copies = append(copies, r)
		}
		// Only files that were added from outside Iceberg lack field ids. They
		// come with a name mapping, or else, mistakenly, with no statistics.
		if !inPlace || t.properties[nameMappingKey] != "" || len(r.stats) == 0 {
			inspect = append(inspect, r)
		}
	}
	if t.seals() {
		if err := t.checkFiles(ctx, files); err != nil {
			return err
		}
	}
	err := forEach(ctx, inspect, func(ctx context.Context, r *reached) error { return t.inspect(ctx, held, r) })
	var need int64
	for _, r := range copies {
		need += filecache.Bytes(r.want)
	}
	limit := t.caches().fileLimit
	if err == nil && need > limit {
		return fault.Errorf(fault.LimitExceeded, "the query needs %s of remote Parquet, and the file cache holds %s: narrow it, or raise file_cache.max_size",
			humanize.Bytes(uint64(need)), humanize.Bytes(uint64(limit)))
	}
	if err == nil {
		err = forEach(ctx, copies, func(ctx context.Context, r *reached) error { return t.fill(ctx, r, r.want...) })
	}
	if errors.Is(err, filecache.ErrFull) {
		return fault.Errorf(fault.LimitExceeded, "running queries fill the file cache's %s: try again, or raise file_cache.max_size", humanize.Bytes(uint64(limit)))
	}
	return err
}

func (t *Table) fill(ctx context.Context, r *reached, ranges ...filecache.Range) error {
	return r.copy.Fill(ctx, ranges, func(ctx context.Context, part filecache.Range, to io.Writer) error {
		return t.store.CopyRange(ctx, r.location, part.Start, part.End-part.Start, to)
	})
}

// inspect reads a file's footer, to learn how it names its columns and where they are.
func (t *Table) inspect(ctx context.Context, held *pins, r *reached) error {
	f, err := t.footerOf(ctx, held, r, r.size)
	if fault.Is(err, fault.Corrupt) && !errors.Is(err, fs.ErrNotExist) {
		// Some writers have recorded wrong sizes.
		if size, sizeErr := t.store.Size(ctx, r.location); sizeErr == nil && size != r.size {
			f, err = t.footerOf(ctx, held, r, size)
		}
	}
	if err != nil {
		return err
	}
	if r.byName = !f.hasIDs; r.byName {
		mapping := t.nameMapping()
		if len(mapping) == 0 {
			return fault.Errorf(fault.Unsupported, "%s has no field ids, and the table has no valid %s", r.location, nameMappingKey)
		}
		r.columns = mapNames(r.columns, mapping, f.root)
	} else if len(f.timestamps) > 0 {
		r.columns = f.withStoredTypes(r.columns)
	}
	if r.copy != nil {
		r.want = f.ranges(r.columns)
	}
	return nil
}

func (t *Table) footerOf(ctx context.Context, held *pins, r *reached, size int64) (*footer, error) {
	if _, inPlace := t.handle.lake.reachable(t.store, r.location); !inPlace {
		r.copy = held.pin(t.caches().files, t.uuid+r.location, size)
		r.path = r.copy.Path()
	}
	return cached(ctx, t.caches(), cacheKey{cachedFooter, r.location, size}, func(ctx context.Context) (*footer, error) {
		meta, tail, err := readFooter(size, func(part filecache.Range) ([]byte, error) {
			if r.copy == nil {
				return t.store.ReadRange(ctx, r.location, part.Start, part.End-part.Start)
			}
			if err := t.fill(ctx, r, part); err != nil {
				return nil, fault.Errorf(codeOr(err, fault.Unavailable), "%w", err)
			}
			return readLocal(r.path, part)
		})
		if err != nil {
			return nil, corrupt("the footer of", r.location, err)
		}
		return newFooter(meta, tail)
	})
}

// codeOr returns an error's code, or another if it has none.
func codeOr(err error, otherwise fault.Code) fault.Code {
	if code := fault.CodeOf(err); code != fault.Internal {
		return code
	}
	return otherwise
}

func readLocal(path string, part filecache.Range) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data := make([]byte, part.End-part.Start)
	_, err = f.ReadAt(data, part.Start)
	return data, errors.Join(err, f.Close())
}
