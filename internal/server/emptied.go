package server

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/store"
)

// checkDatabases refuses a database that has lost its contents. SQLite would take
// it for a new one, and delete its log.
func (s *Server) checkDatabases() error {
	const catalogFile = "catalog.db"
	if s.cfg.State.URI == "" {
		err := s.refuseEmptied(store.File, "reflections, views, named tokens and history", catalogFile, "warehouse", "cache", query.ScratchDir)
		if err != nil {
			return err
		}
	}
	tables, _ := os.ReadDir(filepath.Join(s.cfg.DataDir, "warehouse")) // There may be no embedded catalog.
	var signs []string
	if len(tables) > 0 {
		signs = []string{"warehouse"}
	}
	return s.refuseEmptied(catalogFile, "the embedded catalog's tables", signs...)
}

// refuseEmptied goes by signs, the files that are made only after the database.
// Without any, an empty one is what a crash in the first start left.
func (s *Server) refuseEmptied(name, holds string, signs ...string) error {
	size := func(name string) int64 {
		info, err := os.Stat(filepath.Join(s.cfg.DataDir, name))
		if err != nil {
			return -1
		}
		return info.Size()
	}
	// To SQLite, a file of one byte is empty too.
	if bytes := size(name); bytes != 0 && bytes != 1 {
		return nil
	}
	if size(name+"-wal") <= 0 && !slices.ContainsFunc(signs, func(sign string) bool { return size(sign) >= 0 }) {
		return nil
	}
	return fault.Errorf(fault.Corrupt, "%s is empty, but its directory has been used; restore a backup into an empty directory, "+
		"or to start afresh without %s, move %s* out of this one", filepath.Join(s.cfg.DataDir, name), holds, name)
}
