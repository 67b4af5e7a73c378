package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/iceblink/iceblink/internal/fault"
)

type disk struct{}

func (disk) read(_ context.Context, path string, offset, length int64, to io.Writer) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	rest := max(info.Size()-offset, 0)
	return copyLength(to, io.NewSectionReader(f, offset, rest), length, rest)
}

func (disk) size(_ context.Context, path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (disk) write(_ context.Context, path string, from io.Reader) error {
	if err := MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, from)
	return errors.Join(err, f.Close())
}

func (disk) remove(_ context.Context, path string) error { return os.Remove(path) }

func (disk) list(_ context.Context, dir string) (objects []Object, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				objects = append(objects, Object{name, info.Size()})
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return objects, err
}

func move(ctx context.Context, path string, m medium, key string) error {
	if m == (disk{}) && MakeDir(filepath.Dir(key)) == nil && os.Rename(path, key) == nil {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	if err := errors.Join(m.write(ctx, key, f), f.Close()); err != nil {
		return err
	}
	return os.Remove(path)
}

// MakeDir creates a directory and its parents so that they survive a crash.
func MakeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncPath(parent, true)
}

// Sync makes files and their names durable. Remote files already are.
func (s *Store) Sync(locations ...string) error {
	isDir := map[string]bool{}
	for _, location := range locations {
		if path, ok := s.LocalPath(location); ok {
			isDir[path], isDir[filepath.Dir(path)] = false, true
		}
	}
	// Together, so that the file system can serve them with one journal write.
	var group errgroup.Group
	group.SetLimit(16)
	for path, dir := range isDir {
		group.Go(func() error { return syncPath(path, dir) })
	}
	if err := group.Wait(); err != nil {
		return fault.Errorf(fault.Unavailable, "flush to disk: %w", err)
	}
	return nil
}

func syncPath(path string, isDir bool) error {
	mode := os.O_RDWR
	if isDir {
		if runtime.GOOS == "windows" {
			return nil // Windows cannot flush a directory.
		}
		mode = os.O_RDONLY
	}
	f, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// RemoveEmptyDirs deletes the local directories at and under folder that hold no file.
func (s *Store) RemoveEmptyDirs(folder string) {
	path, ok := s.LocalPath(folder)
	if !ok {
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.IsDir() {
			s.RemoveEmptyDirs(folder + "/" + entry.Name())
		}
	}
	_ = os.Remove(path) // Fails, as it should, unless the directory is empty.
}

// ReplaceFile gives a local file new content. A crash leaves the old or the new.
func ReplaceFile(path string, data []byte) error {
	next := path + ".new"
	err := os.WriteFile(next, data, 0o644)
	if err == nil {
		err = syncPath(next, false)
	}
	if err == nil {
		err = os.Rename(next, path)
	}
	if err != nil {
		return err
	}
	return syncPath(filepath.Dir(path), true)
}
