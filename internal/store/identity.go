package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"os"
	"slices"
	"syscall"
)

const origins Collection = "origins"

// Identity tells the tables that a state has made from those of any other.
type Identity struct {
	// Installation is the id that new tables get.
	Installation string `json:"-"`
	// Originals are the ids of the states that this one is a copy of. They may still be running.
	Originals []string `json:"originals,omitempty"`
	// Replaced are the ids of originals that are gone for good, whose tables are now this state's.
	Replaced []string `json:"replaced,omitempty"`
	// Parent are the ids whose tables the latest original owned.
	Parent []string `json:"parent,omitempty"`
}

// home is where a database file is.
type home struct {
	Host  string `json:"host"`
	Path  string `json:"path"`
	Inode uint64 `json:"inode"`
}

func homeOf(file string) (home, error) {
	info, err := os.Stat(file)
	if err != nil {
		return home{}, err
	}
	host, err := os.Hostname()
	return home{host, file, info.Sys().(*syscall.Stat_t).Ino}, err
}

// is allows for one difference: a volume gets a new container, a directory is
// moved, or a backup is put back in its place. None of those leaves a second server.
func (h home) is(other home) bool {
	sameHost, samePath, sameFile := h.Host == other.Host, h.Path == other.Path, h.Inode == other.Inode
	return sameHost && (samePath || sameFile) || samePath && sameFile
}

// Settle gives a copied database an id of its own. Two servers with one id would
// collect each other's reflections, and publish over each other's tables. A copy
// calls leave before it stores its new id, and so again if that start fails.
func (s *Store) Settle(ctx context.Context, leave func() error) error {
	if s.Shared {
		return nil
	}
	here, err := homeOf(s.file)
	if err != nil {
		return err
	}
	type origin struct {
		Home home `json:"home"`
		Identity
	}
	known, err := All[origin](ctx, s, origins)
	if err != nil {
		return err
	}
	if known != nil {
		known[0].Installation = s.Installation
		s.Identity = known[0].Identity
	}
	copied := known != nil && !here.is(known[0].Home)
	if copied {
		s.Parent = slices.Concat(s.Replaced, []string{s.Installation})
		s.Installation, s.Originals, s.Replaced = rand.Text(), slices.Concat(s.Originals, s.Parent), nil
	}
	if s.takeOver {
		s.Replaced = s.Parent
	}
	if copied {
		if err := leave(); err != nil {
			return err
		}
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "UPDATE installation SET id = $1", s.Installation); err != nil {
			return err
		}
		return s.put(ctx, tx, origins, "origin", origin{here, s.Identity})
	})
}
