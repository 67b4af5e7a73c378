package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/iceblink/iceblink/catalog/internal/filecache"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/memo"
)

const scratchBytes = 128 << 20

// caches hold what never changes, by its location.
type caches struct {
	dir       string
	lock      *flock.Flock
	files     *filecache.Cache // Parts of remote Parquet files.
	fileLimit int64
	scratch   *filecache.Cache // Row positions for the engine to join with.
	memory    memo.Cache[cacheKey, weighed]
}

type weighed interface{ weight() int }

// cacheKey names something parsed from a file. Part tells apart the things in one file.
type cacheKey struct {
	kind     cacheKind
	location string
	part     int64
}

type cacheKind uint8

const (
	cachedManifestList cacheKind = iota
	cachedManifest
	cachedPositions
	cachedFooter
	cachedSeal
)

func openCaches(cfg Config) (*caches, error) {
	fileLimit, memoryLimit := int64(cmp.Or(cfg.Cache.MaxSize, 10e9)), int64(cmp.Or(cfg.Cache.MetadataSize, 256e6))
	c := &caches{fileLimit: fileLimit}
	if err := c.claim(cmp.Or(cfg.Cache.Dir, filepath.Join(cfg.DataDir, "cache"))); err != nil {
		return nil, fmt.Errorf("open the file cache: %w", err)
	}
	c.memory = memo.New(memo.Options[cacheKey, weighed]{
		Max: memoryLimit, Weight: func(k cacheKey, v weighed) int { return len(k.location) + v.weight() },
	})
	var err error
	if c.files, err = filecache.Open(filecache.Options{Dir: filepath.Join(c.dir, "files"), Limit: fileLimit}); err == nil {
		c.scratch, err = filecache.Open(filecache.Options{Dir: filepath.Join(c.dir, "rows"), Limit: scratchBytes, Scratch: true})
	}
	if err == nil {
		err = os.RemoveAll(c.stagingDir())
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// claim takes the first numbered directory under root that no other process holds.
func (c *caches) claim(root string) error {
	root, err := filepath.Abs(root)
	for slot, locked := 0, false; err == nil && !locked; slot++ {
		c.dir = filepath.Join(root, strconv.Itoa(slot))
		if err = os.MkdirAll(c.dir, 0o755); err == nil {
			c.lock = flock.New(filepath.Join(c.dir, "lock"))
			locked, err = c.lock.TryLock()
		}
	}
	return err
}

// stagingDir holds files on their way to a table that the engine cannot reach.
func (c *caches) stagingDir() string { return filepath.Join(c.dir, "staging") }

func (c *caches) close() error {
	c.memory.Close()
	return c.lock.Unlock()
}

// cached returns what load gives for a key. Concurrent callers share one load.
func cached[T weighed](ctx context.Context, c *caches, key cacheKey, load func(context.Context) (T, error)) (T, error) {
	for {
		value, err := c.memory.Get(ctx, key, func(ctx context.Context) (_ weighed, err error) {
			// The parsers of Avro and Parquet panic on some damaged files.
			defer func() {
				if p := recover(); p != nil {
					err = fault.Errorf(fault.Corrupt, "read %s: %v", key.location, p)
				}
			}()
			return load(ctx)
		})
		if code := fault.CodeOf(err); (code == fault.Cancelled || code == fault.Timeout) && ctx.Err() == nil {
			continue // The load was another caller's, who gave up.
		}
		typed, _ := value.(T)
		return typed, err
	}
}

// corrupt gives a code to a parser's error, and keeps that of a failed read.
func corrupt(what, location string, err error) error {
	if fault.CodeOf(err) != fault.Internal {
		return err
	}
	return fault.Errorf(fault.Corrupt, "read %s %s: %w", what, location, err)
}

// ScratchDir returns a new directory that the engine may write in. The caller
// removes it; what a crash leaves goes at the next start.
func (l *Lake) ScratchDir() (string, error) {
	if err := os.MkdirAll(l.caches.stagingDir(), 0o755); err != nil {
		return "", err
	}
	return os.MkdirTemp(l.caches.stagingDir(), "scratch")
}
