package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
)

// Credentials yields the Iceberg IO properties that give access to a location.
type Credentials func(ctx context.Context, location string) (map[string]string, error)

// Store is the file storage of one catalog or one table.
type Store struct {
	Relocations Relocations
	Buckets     *Buckets
	Credentials Credentials
	// Timeout bounds the time that a remote call may go without progress.
	Timeout time.Duration
	// Redact removes secrets from an error's text.
	Redact func(error) error
}

// Object describes a stored file.
type Object struct {
	Location string
	Size     int64
}

// medium is local disk or one bucket. Keys are paths within it.
type medium interface {
	read(ctx context.Context, key string, offset, length int64, to io.Writer) error
	size(ctx context.Context, key string) (int64, error)
	write(ctx context.Context, key string, from io.Reader) error
	remove(ctx context.Context, key string) error
	// list names the objects under a folder, relative to that folder.
	list(ctx context.Context, key string) ([]Object, error)
}

// LocalPath returns the path of a location that is on local disk.
func (s *Store) LocalPath(location string) (string, bool) {
	return LocalPath(s.Relocations.Apply(location))
}

func (s *Store) do(ctx context.Context, verb, location string, call func(m medium, key string) error) error {
	var err error
	if path, ok := s.LocalPath(location); ok {
		err = call(disk{}, path)
	} else {
		var m medium
		var key string
		if m, key, err = s.bucketOf(ctx, s.Relocations.Apply(location)); err == nil {
			err = call(m, key)
		}
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s %s: %w", verb, location, ctx.Err())
	case errors.Is(err, fs.ErrNotExist):
		return fault.Errorf(fault.Corrupt, "%s %s: %w", verb, location, fs.ErrNotExist)
	case fault.CodeOf(err) == fault.Unsupported:
		return fmt.Errorf("%s %s: %w", verb, location, err)
	case errors.Is(err, io.EOF):
		return fault.Errorf(fault.Corrupt, "%s %s: the file is shorter than its metadata says", verb, location)
	}
	return fault.Errorf(fault.Unavailable, "%s %s: %w", verb, location, s.Redact(err))
}

// Read returns a whole file. A missing one gives an error that is fs.ErrNotExist.
func (s *Store) Read(ctx context.Context, location string) ([]byte, error) {
	return s.ReadRange(ctx, location, 0, -1)
}

// ReadRange returns length bytes at offset, or all the rest if length is negative.
func (s *Store) ReadRange(ctx context.Context, location string, offset, length int64) ([]byte, error) {
	var data bytes.Buffer
	err := s.CopyRange(ctx, location, offset, length, &data)
	return data.Bytes(), err
}

// CopyRange is ReadRange into a writer.
func (s *Store) CopyRange(ctx context.Context, location string, offset, length int64, to io.Writer) error {
	return s.do(ctx, "read", location, func(m medium, key string) error {
		return m.read(ctx, key, offset, length, to)
	})
}

// Size returns the length of a file.
func (s *Store) Size(ctx context.Context, location string) (size int64, err error) {
	err = s.do(ctx, "open", location, func(m medium, key string) error {
		size, err = m.size(ctx, key)
		return err
	})
	return size, err
}

// Write creates a file. It survives a crash only after Sync.
func (s *Store) Write(ctx context.Context, location string, data []byte) error {
	return s.do(ctx, "write", location, func(m medium, key string) error {
		return m.write(ctx, key, bytes.NewReader(data))
	})
}

// Move turns the local file at path into the file at location.
func (s *Store) Move(ctx context.Context, path, location string) error {
	return s.do(ctx, "write", location, func(m medium, key string) error {
		return move(ctx, path, m, key)
	})
}

// Remove deletes a file, if it exists.
func (s *Store) Remove(ctx context.Context, location string) error {
	err := s.do(ctx, "remove", location, func(m medium, key string) error { return m.remove(ctx, key) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// List returns the files under a folder, at any depth.
func (s *Store) List(ctx context.Context, folder string) (objects []Object, err error) {
	err = s.do(ctx, "list", folder, func(m medium, key string) error {
		objects, err = m.list(ctx, key)
		return err
	})
	for i := range objects {
		objects[i].Location = folder + "/" + objects[i].Location
	}
	return objects, err
}

// copyLength copies length bytes of the rest of a file, or all if length is negative.
func copyLength(to io.Writer, from io.Reader, length, rest int64) error {
	if length >= 0 {
		_, err := io.CopyN(to, from, length)
		return err
	}
	// Growing by doubling would cost several times as much as the read.
	if buffer, ok := to.(*bytes.Buffer); ok && rest > 0 {
		buffer.Grow(int(rest) + bytes.MinRead)
	}
	_, err := io.Copy(to, from)
	return err
}
