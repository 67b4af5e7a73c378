package planner

import (
	"sync"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/reflections"
)

// fetched is what a catalog said of a table.
type fetched struct {
	table *catalog.Table
	err   error
}

// prefetch asks for all the tables of a statement and its views at once, so
// that a join on a distant catalog costs one round trip.
func (s *Session) prefetch(statement *syntax.Statement) {
	if !s.Lake.Distant() {
		return
	}
	paths := map[string][]string{}
	s.tablesOf(statement, paths, map[string]bool{})
	if len(paths) < 2 {
		return
	}
	if s.prefetched == nil {
		s.prefetched = map[string]*fetched{}
	}
	var asking sync.WaitGroup
	for key, path := range paths {
		f := &fetched{}
		s.prefetched[key] = f
		asking.Go(func() { f.table, f.err = s.loadTable(path) })
	}
	asking.Wait()
}

// maxPrefetched bounds the calls that one statement makes at once.
const maxPrefetched = 32

// tablesOf gathers names that are yet to be pinned. Errors are left for the resolver to meet.
func (s *Session) tablesOf(statement *syntax.Statement, paths map[string][]string, seen map[string]bool) {
	for _, use := range statement.Tables {
		path, err := s.Qualify(use.Path)
		key := spelling(path)
		if err != nil || len(paths) == maxPrefetched {
			return
		} else if seen[key] || s.byName[key] != nil || s.prefetched[key] != nil {
			continue
		}
		seen[key] = true
		if view, ok := s.View(path); ok {
			if inner, err := s.ParseSQL(s.ctx, view.Query()); err == nil {
				s.tablesOf(inner, paths, seen)
			}
		} else if !IsSystem(path[0]) {
			paths[key] = path
		}
	}
}

func (s *Session) fetch(path []string) (*catalog.Table, error) {
	if s.assumed != nil && s.assumed[reflections.Key(path...)] != nil {
		return s.assumed[reflections.Key(path...)], nil
	}
	if f := s.prefetched[spelling(path)]; f != nil {
		return f.table, f.err
	}
	return s.loadTable(path)
}

// Assume has the session see a table that is yet to be committed, under a name that it has not pinned.
func (s *Session) Assume(name catalog.Name, table *catalog.Table) {
	if s.assumed == nil {
		s.assumed = map[string]*catalog.Table{}
	}
	parts := name.Parts()
	s.assumed[reflections.Key(parts...)] = table
	if name.Catalog == s.defaultCatalog {
		s.assumed[reflections.Key(parts[1:]...)] = table
	}
}
