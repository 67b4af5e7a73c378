package catalog

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/semaphore"

	"github.com/iceblink/iceblink/internal/plan"
)

// Snapshot is one state of a table's rows, under one of its schemas.
type Snapshot struct {
	// ID is zero for a table that has no snapshot.
	ID    int64
	Table *Table

	meta    *table.Snapshot // Nil for a table that has no snapshot.
	schema  *schema
	files   atomic.Pointer[FileSet]
	loading *semaphore.Weighted
}

// Fields returns the top-level columns.
func (s *Snapshot) Fields() []plan.Field { return s.schema.fields }

// Column returns a top-level column with its nested members.
func (s *Snapshot) Column(fieldID int) (Column, bool) {
	if c := s.schema.byID[fieldID]; c != nil {
		return *c, true
	}
	return Column{}, false
}

// Summary returns what the writer recorded with the snapshot.
func (s *Snapshot) Summary() map[string]string {
	if s.meta == nil || s.meta.Summary == nil {
		return nil
	}
	return s.meta.Summary.Properties
}

// Operation returns the writer's label: append, overwrite, delete or replace.
func (s *Snapshot) Operation() string { return string(operationOf(s.meta)) }

func operationOf(meta *table.Snapshot) table.Operation {
	if meta == nil || meta.Summary == nil {
		return ""
	}
	return meta.Summary.Operation
}

// ParentID returns the snapshot that this one was built on, or zero.
func (s *Snapshot) ParentID() int64 {
	if s.meta == nil || s.meta.ParentSnapshotID == nil {
		return 0
	}
	return *s.meta.ParentSnapshotID
}

// Time returns when the snapshot was written, by its writer's clock.
func (s *Snapshot) Time() time.Time {
	if s.meta == nil {
		return time.Time{}
	}
	return time.UnixMilli(s.meta.TimestampMs).UTC()
}

// Files returns all the snapshot's rows.
func (s *Snapshot) Files(ctx context.Context) (*FileSet, error) {
	if files := s.files.Load(); files != nil {
		return files, nil
	}
	if err := s.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.loading.Release(1)
	if s.files.Load() == nil {
		tasks, err := s.tasks(ctx)
		if err != nil {
			return nil, s.Table.fail(err)
		}
		s.files.Store(s.setOf(tasks))
	}
	return s.files.Load(), nil
}

func (s *Snapshot) tasks(ctx context.Context) ([]task, error) {
	list, err := s.Table.manifestList(ctx, s.meta)
	if err != nil {
		return nil, err
	}
	deletes, err := s.deleteIndex(ctx, list.deletes)
	if err != nil {
		return nil, err
	}
	files, err := s.Table.liveFiles(ctx, list.data)
	return deletes.tasks(files), err
}
