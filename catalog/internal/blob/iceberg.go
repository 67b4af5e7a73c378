package blob

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	iceio "github.com/apache/iceberg-go/io"
)

// IO presents the store to iceberg-go for the length of one operation. It
// holds whole files in memory, which suits metadata.
func (s *Store) IO(ctx context.Context) iceio.WriteFileIO { return icebergIO{ctx, s} }

type icebergIO struct {
	ctx   context.Context
	store *Store
}

func (i icebergIO) Open(location string) (iceio.File, error) {
	data, err := i.store.Read(i.ctx, location)
	return memoryFile{bytes.NewReader(data)}, err
}

func (i icebergIO) ReadFile(location string) ([]byte, error) { return i.store.Read(i.ctx, location) }

func (i icebergIO) WriteFile(location string, data []byte) error {
	return i.store.Write(i.ctx, location, data)
}

func (i icebergIO) Remove(location string) error { return i.store.Remove(i.ctx, location) }

func (i icebergIO) Create(location string) (iceio.FileWriter, error) {
	return &memoryWriter{io: i, location: location}, nil
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func (f memoryFile) Stat() (fs.FileInfo, error) { return sizeInfo{size: f.Size()}, nil }

// sizeInfo answers the one question that iceberg-go asks of an open file.
type sizeInfo struct {
	fs.FileInfo
	size int64
}

func (i sizeInfo) Size() int64 { return i.size }

type memoryWriter struct {
	bytes.Buffer
	io       icebergIO
	location string
	closed   bool
}

func (w *memoryWriter) Close() error {
	if w.closed {
		return errors.New("file is already closed")
	}
	w.closed = true
	return w.io.WriteFile(w.location, w.Bytes())
}
