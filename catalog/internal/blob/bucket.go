package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	iceio "github.com/apache/iceberg-go/io"
	_ "github.com/apache/iceberg-go/io/gocloud" // The schemes of S3, GCS and Azure.
	"github.com/apache/iceberg-go/io/gocloud/blobfs"
	cloud "gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/memo"
)

// Buckets keeps one client per bucket and set of credentials.
type Buckets struct {
	clients memo.Cache[string, *cloud.Bucket]
}

// NewBuckets returns an empty set of clients.
func NewBuckets() *Buckets {
	return &Buckets{clients: memo.New(memo.Options[string, *cloud.Bucket]{Max: 256})}
}

func (s *Store) bucketOf(ctx context.Context, location string) (medium, string, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	authority, key, _ := strings.Cut(rest, "/")
	root := scheme + "://" + authority + "/"
	properties, err := s.Credentials(ctx, location)
	if err != nil {
		return nil, "", err
	}
	open := func(ctx context.Context) (*cloud.Bucket, error) {
		// The client outlives this call, and renews its credentials under this context.
		opened, err := iceio.LoadFS(context.WithoutCancel(ctx), properties, root)
		if files, ok := opened.(*blobfs.FileIO); ok && err == nil {
			return files.Bucket, nil
		}
		if err == nil || errors.Is(err, iceio.ErrIOSchemeNotFound) {
			return nil, fault.Errorf(fault.Unsupported, "%s:// storage is not supported; copy the table and use --relocate", scheme)
		}
		return nil, err
	}
	client, err := s.Buckets.clients.Get(ctx, fmt.Sprint(root, properties), open)
	return bucket{client, s.Timeout}, key, err
}

type bucket struct {
	client  *cloud.Bucket
	timeout time.Duration
}

// watch runs call, and cancels it once it has reported no progress for the timeout.
func (b bucket) watch(ctx context.Context, call func(ctx context.Context, progress func()) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(b.timeout, cancel)
	defer timer.Stop()
	err := call(ctx, func() { timer.Reset(b.timeout) })
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("the object store did not answer within %s", b.timeout)
	case gcerrors.Code(err) == gcerrors.NotFound:
		return fs.ErrNotExist
	}
	return err
}

type watchedReader struct {
	io.Reader
	progress func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.progress()
	return n, err
}

func (b bucket) read(ctx context.Context, key string, offset, length int64, to io.Writer) error {
	return b.watch(ctx, func(ctx context.Context, progress func()) error {
		body, err := b.client.NewRangeReader(ctx, key, offset, length, nil)
		if err != nil {
			return err
		}
		defer body.Close()
		return copyLength(to, watchedReader{body, progress}, length, body.Size()-offset)
	})
}

func (b bucket) size(ctx context.Context, key string) (size int64, err error) {
	err = b.watch(ctx, func(ctx context.Context, _ func()) error {
		attributes, err := b.client.Attributes(ctx, key)
		if err == nil {
			size = attributes.Size
		}
		return err
	})
	return size, err
}

func (b bucket) write(ctx context.Context, key string, from io.Reader) error {
	// Clients buffer several parts of an upload, so progress shows only now and then.
	return bucket{b.client, 4 * b.timeout}.watch(ctx, func(ctx context.Context, progress func()) error {
		options := &cloud.WriterOptions{ContentType: "application/octet-stream"}
		return b.client.Upload(ctx, key, watchedReader{from, progress}, options)
	})
}

func (b bucket) remove(ctx context.Context, key string) error {
	return b.watch(ctx, func(ctx context.Context, _ func()) error { return b.client.Delete(ctx, key) })
}

func (b bucket) list(ctx context.Context, key string) (objects []Object, err error) {
	prefix := key + "/"
	err = b.watch(ctx, func(ctx context.Context, progress func()) error {
		for entries := b.client.List(&cloud.ListOptions{Prefix: prefix}); ; progress() {
			entry, err := entries.Next(ctx)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			objects = append(objects, Object{strings.TrimPrefix(entry.Key, prefix), entry.Size})
		}
	})
	return objects, err
}
