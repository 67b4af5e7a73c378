package planner

import (
	"context"
	"log/slog"
	"strconv"
	"sync"

	"github.com/iceblink/iceblink/internal/engine/duckdb"
)

// slot is a place for one in-memory table. A newer version takes the old one's place.
type slot struct{ owner, role string }

type hotTable struct {
	slot    slot
	version string
	name    string
	// loaded is closed once rows, bytes and err are final.
	loaded      chan struct{}
	rows, bytes int64
	err         error
	// extent is for a table of touched keys, once it has been measured.
	measured sync.Once
	extent   extent
	// users and lastUse are guarded by the cache's lock.
	users   int
	lastUse uint64
}

// hotTables keeps tables in the engine's memory, within a budget. A table goes
// only when no statement that names it is still to run.
type hotTables struct {
	engine *duckdb.Engine
	budget int64
	log    *slog.Logger
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu     sync.Mutex
	tables map[slot]*hotTable
	// wanted holds the version that a slot was last asked for, loaded or not.
	wanted map[slot]string
	bytes  int64
	clock  uint64
}

func newHotTables(ctx context.Context, engine *duckdb.Engine, budget int64, log *slog.Logger) *hotTables {
	ctx, cancel := context.WithCancel(ctx)
	return &hotTables{engine: engine, budget: budget, log: log, ctx: ctx, cancel: cancel, tables: map[slot]*hotTable{}, wanted: map[slot]string{}}
}

func (h *hotTables) close() {
	h.cancel()
	h.work.Wait()
}

// acquire returns a slot's table at a version, and whether the caller must load
// it. Either way the caller must release it.
func (h *hotTables) acquire(at slot, version string) (table *hotTable, isNew bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock++
	if table = h.tables[at]; table == nil || table.version != version {
		h.evict(table)
		table = &hotTable{slot: at, version: version, name: "memory.main.iceblink_hot_" + strconv.FormatUint(h.clock, 10), loaded: make(chan struct{})}
		h.tables[at], isNew = table, true
	}
	table.users++
	table.lastUse = h.clock
	return table, isNew
}

// has reports whether a slot holds a version, or is about to.
func (h *hotTables) has(at slot, version string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tables[at] != nil && h.tables[at].version == version
}

// maxWanted bounds the slots whose demand is remembered.
const maxWanted = 10_000

// wantedBefore notes a demand for a slot's version, and reports whether it is not the first.
func (h *hotTables) wantedBefore(at slot, version string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if last := h.wanted[at]; last == version || last == refused {
		return last != refused
	}
	if len(h.wanted) >= maxWanted {
		clear(h.wanted)
	}
	h.wanted[at] = version
	return false
}

// refused takes the place of the version of a slot that is not worth loading.
const refused = "refused"

// refuse makes wantedBefore false for a slot's later versions too.
func (h *hotTables) refuse(at slot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wanted[at] = refused
}

// fits reports whether a table of so many bytes leaves room for others.
func (h *hotTables) fits(bytes int64) bool { return bytes <= h.budget/4 }

// load fills a new table from a query, unless making that has failed. Others may
// be waiting for the table, so it outlives the request that began it.
func (h *hotTables) load(table *hotTable, query string, rowBytes int64, err error) {
	var rows int64
	if err == nil {
		rows, err = h.engine.Store(h.ctx, "CREATE TABLE "+table.name+" AS ?", query)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	table.rows, table.err = rows, err
	close(table.loaded)
	if h.tables[table.slot] != table {
		return
	}
	if err != nil {
		h.evict(table)
		return
	}
	table.bytes = rows*rowBytes + tableOverhead
	h.bytes += table.bytes
	for h.bytes > h.budget {
		oldest := table
		for _, other := range h.tables {
			if other.bytes > 0 && other.lastUse < oldest.lastUse {
				oldest = other
			}
		}
		h.evict(oldest)
	}
}

// tableOverhead is about what DuckDB sets aside for a table of any size.
const tableOverhead = 256 << 10

func (h *hotTables) release(table *hotTable) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if table.users--; h.tables[table.slot] != table {
		h.dropIfUnused(table)
	}
}

func (h *hotTables) forget(owner string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for at, table := range h.tables {
		if at.owner == owner {
			h.evict(table)
		}
	}
}

// evict needs the lock.
func (h *hotTables) evict(table *hotTable) {
	if table != nil {
		delete(h.tables, table.slot)
		h.bytes -= table.bytes
		h.dropIfUnused(table)
	}
}

func (h *hotTables) dropIfUnused(table *hotTable) {
	if table.users > 0 || h.ctx.Err() != nil {
		return
	}
	h.work.Go(func() {
		if err := h.engine.Exec(h.ctx, "DROP TABLE IF EXISTS "+table.name); err != nil && h.ctx.Err() == nil {
			h.log.Warn("cannot drop an in-memory table", "error", err)
		}
	})
}
