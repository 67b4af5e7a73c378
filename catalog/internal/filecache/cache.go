package filecache

import (
	"container/list"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrFull reports that pinned files leave no room for a range.
var ErrFull = errors.New("the file cache is full")

const (
	dataSuffix   = ".data"
	rangesSuffix = ".ranges"
	// parallelFetches bounds the requests in flight, over all files.
	parallelFetches = 32
)

// Options configures a Cache.
type Options struct {
	Dir   string
	Limit int64
	// Scratch is for files that are cheap to make again: nothing is flushed or
	// survives a restart, and pinned files may go over the limit.
	Scratch bool
}

// Cache is a directory of sparse files. One process uses it at a time.
type Cache struct {
	options Options
	slots   *semaphore.Weighted

	mu    sync.Mutex
	files map[string]*File
	idle  list.List // Unpinned files, the least recently used first.
	used  int64     // Bytes held or being fetched.
}

// File is one cached file.
type File struct {
	cache *Cache
	name  string
	size  int64
	// filling is held by the one caller that is adding ranges.
	filling *semaphore.Weighted

	// Guarded by the cache's mutex.
	have []Range
	pins int
	idle *list.Element
}

// record is the content of a side file.
type record struct {
	Size   int64
	Ranges []Range
}

// Open takes over a directory, keeping what an earlier process finished writing.
func Open(options Options) (*Cache, error) {
	c := &Cache{options: options, files: map[string]*File{}, slots: semaphore.NewWeighted(parallelFetches)}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("open the file cache: %w", err)
	}
	entries, err := os.ReadDir(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("open the file cache: %w", err)
	}
	var kept []*File
	written := map[*File]time.Time{}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), rangesSuffix); ok {
			if f, at := c.recover(name); f != nil {
				kept, written[f], c.files[name] = append(kept, f), at, f
			}
		}
	}
	for _, entry := range entries {
		if name := entry.Name(); c.files[strings.TrimSuffix(name, filepath.Ext(name))] == nil {
			_ = os.Remove(filepath.Join(options.Dir, name)) // At worst it wastes space.
		}
	}
	slices.SortFunc(kept, func(a, b *File) int { return written[a].Compare(written[b]) })
	for _, f := range kept {
		f.idle = c.idle.PushBack(f)
		c.used += Bytes(f.have)
	}
	c.evict()
	return c, nil
}

func (c *Cache) recover(name string) (*File, time.Time) {
	var r record
	text, err := os.ReadFile(filepath.Join(c.options.Dir, name+rangesSuffix))
	if err != nil || json.Unmarshal(text, &r) != nil {
		return nil, time.Time{}
	}
	f := c.newFile(name, r.Size)
	info, err := os.Stat(f.Path())
	if err != nil || info.Size() != r.Size {
		return nil, time.Time{}
	}
	f.have = merge(r.Ranges)
	return f, info.ModTime()
}

func (c *Cache) newFile(name string, size int64) *File {
	return &File{cache: c, name: name, size: size, filling: semaphore.NewWeighted(1)}
}

// Pin returns the file with the given key and size, and keeps it until Release.
func (c *Cache) Pin(key string, size int64) *File {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", size, key))
	name := hex.EncodeToString(sum[:16])
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.files[name]
	if f == nil {
		f = c.newFile(name, size)
		c.files[name] = f
	} else if f.idle != nil {
		c.idle.Remove(f.idle)
		f.idle = nil
	}
	f.pins++
	return f
}

// Release undoes one Pin.
func (f *File) Release() {
	c := f.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.pins--; f.pins > 0 {
		return
	}
	if len(f.have) == 0 {
		c.drop(f)
		return
	}
	f.idle = c.idle.PushBack(f)
	c.evict()
}

// Path returns where the file is on disk.
func (f *File) Path() string { return filepath.Join(f.cache.options.Dir, f.name+dataSuffix) }

func (f *File) rangesPath() string { return filepath.Join(f.cache.options.Dir, f.name+rangesSuffix) }

// evict drops idle files until the cache is within its limit. The mutex is held.
func (c *Cache) evict() {
	for c.used > c.options.Limit && c.idle.Len() > 0 {
		c.drop(c.idle.Remove(c.idle.Front()).(*File))
	}
}

func (c *Cache) drop(f *File) {
	// The list goes first: without it, Open discards the data.
	_ = os.Remove(f.rangesPath())
	_ = os.Remove(f.Path())
	c.used -= Bytes(f.have)
	delete(c.files, f.name)
}
