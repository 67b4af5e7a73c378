package scheduler

import (
	"context"
	"errors"
	"fmt"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/scheduler/follow"
)

// removeStrays removes what belongs to no reflection.
func (s *Scheduler) removeStrays(ctx context.Context) error {
	return errors.Join(s.dropStrayTables(ctx), s.Followers.Trim(ctx))
}

// dropStrayTables drops the storage tables of this installation that no definition
// names, as a crash within CREATE or DROP, or during a build on Trino, leaves them.
func (s *Scheduler) dropStrayTables(ctx context.Context) (failures error) {
	for _, name := range s.lake.Catalogs() {
		namespace := s.lake.ReflectionName(catalog.Name{Catalog: name}, "")
		if namespace.Catalog != name {
			continue
		}
		tables, err := s.lake.ListTables(ctx, namespace)
		failures = errors.Join(failures, err)
		named := s.storageNames()
		for _, table := range tables {
			if !named[reflections.Key(table.Parts()...)] {
				failures = errors.Join(failures, s.dropIfStray(ctx, table))
			}
		}
	}
	return failures
}

func (s *Scheduler) storageNames() map[string]bool {
	names := map[string]bool{}
	for _, r := range s.registry.Current().Reflections() {
		names[reflections.Key(r.Storage...)] = true
	}
	return names
}

func (s *Scheduler) dropIfStray(ctx context.Context, name catalog.Name) error {
	table, err := s.lake.Table(ctx, name.Parts(), 0)
	if err != nil {
		// What cannot be read is not known to be ours, unless no other installation has its catalog.
		if name.Catalog == catalog.Embedded && !s.store.Shared && s.lake.IsLost(ctx, name) {
			return s.dropUnlessNamed(ctx, name, "")
		}
		return nil
	}
	properties := table.Properties()
	id, staged := s.registry.StagedFor(table)
	if !staged {
		id = properties[reflections.ReflectionProperty]
	}
	if !staged && !s.registry.Owns(table) || id == "" || properties[follow.PublisherProperty] != "" || table.Misplaced() {
		return nil
	}
	return s.alone(ctx, id, func(ctx context.Context) error { return s.dropUnlessNamed(ctx, name, id) })
}

func (s *Scheduler) dropUnlessNamed(ctx context.Context, name catalog.Name, id string) error {
	// In this order: a first build is still running when its definition goes on record.
	if s.refresher.JobOf(id) != nil || s.storageNames()[reflections.Key(name.Parts()...)] {
		return nil
	}
	table, err := s.lake.DropTable(ctx, name)
	if fault.Is(err, fault.NotFound) {
		return nil
	} else if err != nil {
		return fmt.Errorf("drop the stray storage table: %w", err)
	}
	s.log.Info("dropped a storage table that no reflection has", "table", name)
	s.purger.Purge(table)
	return nil
}
