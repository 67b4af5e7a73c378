package filecache

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
)

// pieceBytes is the most that one request fetches, so that a long range comes in parallel.
const pieceBytes = 8 << 20

// Fetch copies exactly the bytes of a range of the original file to a writer.
type Fetch func(ctx context.Context, r Range, to io.Writer) error

// Fill makes the given ranges of a pinned file readable, fetching those that it lacks.
func (f *File) Fill(ctx context.Context, want []Range, fetch Fetch) error {
	want = merge(want)
	if len(f.missing(want)) == 0 {
		return nil
	}
	if err := f.filling.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.filling.Release(1)
	return f.add(ctx, f.missing(want), fetch)
}

// Make gives a pinned file, whose size was not known, its whole content, unless it has it.
func (f *File) Make(ctx context.Context, content func() ([]byte, error)) error {
	if err := f.filling.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.filling.Release(1)
	if f.size > 0 && len(f.missing([]Range{{0, f.size}})) == 0 {
		return nil
	}
	data, err := content()
	if err != nil {
		return err
	}
	f.size = int64(len(data))
	return f.add(ctx, []Range{{0, f.size}}, func(_ context.Context, r Range, to io.Writer) error {
		_, err := to.Write(data[r.Start:r.End])
		return err
	})
}

func (f *File) add(ctx context.Context, missing []Range, fetch Fetch) error {
	if len(missing) == 0 {
		return nil
	}
	have, err := f.reserve(missing)
	if err != nil {
		return err
	}
	after := merge(slices.Concat(have, missing))
	if err = f.download(ctx, missing, len(have) == 0, fetch); err == nil {
		err = f.persist(after)
	}
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	if err != nil {
		f.cache.used -= Bytes(missing)
		return err
	}
	if Bytes(f.have) != Bytes(have) {
		f.cache.used -= Bytes(missing)
		return errors.New("a file was deleted from the file cache while in use")
	}
	f.have = after
	return nil
}

// missing returns the parts of want that are not on disk. It notices a file
// that was deleted from outside, as by somebody emptying the directory.
func (f *File) missing(want []Range) []Range {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	if len(f.have) > 0 {
		if _, err := os.Stat(f.Path()); errors.Is(err, fs.ErrNotExist) {
			f.cache.used -= Bytes(f.have)
			f.have = nil
		}
	}
	return subtract(want, f.have)
}

// reserve makes room for more ranges, and returns those that the file has.
func (f *File) reserve(more []Range) ([]Range, error) {
	c := f.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used += Bytes(more)
	c.evict()
	if c.used > c.options.Limit && !c.options.Scratch {
		c.used -= Bytes(more)
		return nil, ErrFull
	}
	return f.have, nil
}

func (f *File) download(ctx context.Context, missing []Range, create bool, fetch Fetch) error {
	mode := os.O_WRONLY
	if create {
		mode |= os.O_CREATE
		// A list left by an earlier copy must not describe this one.
		_ = os.Remove(f.rangesPath())
		if err := os.MkdirAll(f.cache.options.Dir, 0o700); err != nil {
			return fmt.Errorf("write to the file cache: %w", err)
		}
	}
	out, err := os.OpenFile(f.Path(), mode, 0o600)
	if err != nil {
		return fmt.Errorf("write to the file cache: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFetches)
	for _, r := range missing {
		for start := r.Start; start < r.End; start += pieceBytes {
			group.Go(func() error {
				if err := f.cache.slots.Acquire(ctx, 1); err != nil {
					return err
				}
				defer f.cache.slots.Release(1)
				return fetch(ctx, Range{start, min(start+pieceBytes, r.End)}, io.NewOffsetWriter(out, start))
			})
		}
	}
	if err = group.Wait(); err == nil {
		err = out.Truncate(f.size)
	}
	if err == nil && !f.cache.options.Scratch {
		err = out.Sync()
	}
	return errors.Join(err, out.Close())
}

// persist records the ranges that are on disk. The record needs no flush: one
// that is lost or cut short does not parse, and an older one claims less.
func (f *File) persist(have []Range) error {
	if f.cache.options.Scratch {
		return nil
	}
	text, err := json.Marshal(record{f.size, have})
	if err != nil {
		return err
	}
	draft := f.rangesPath() + ".new"
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return fmt.Errorf("write to the file cache: %w", err)
	}
	return os.Rename(draft, f.rangesPath())
}
