package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	capi "github.com/duckdb/duckdb-go-bindings"
	"golang.org/x/time/rate"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Config sets an engine's limits. The zero Config touches no file.
type Config struct {
	// AllowedDirs are the only directories whose files SQL may read or write.
	AllowedDirs []string
	// TempDir takes what does not fit in memory. If empty, nothing spills.
	TempDir string
	// MemoryLimit is a size such as "4GB". The default is 80% of memory.
	MemoryLimit string
	// Threads defaults to the number of cores.
	Threads int
}

// Engine runs SQL. It is safe for concurrent use.
type Engine struct {
	reserved map[string]bool // lower-case words that DuckDB reads as names only in quotes

	// epoch counts changes to the catalog. DuckDB plans a statement from before
	// one again on every run, so kept statements are prepared afresh instead.
	epoch atomic.Uint64

	workers workers
	footers footerBudget

	mu sync.Mutex
	db capi.Database
	// idle holds connections by their mode, the most recently used last.
	// Switching one over would cost as much as a small query.
	idle   map[mode][]*conn
	closed bool
}

// Open starts a database whose settings no later statement can change.
func Open(cfg Config) (*Engine, error) {
	settings, err := cfg.settings()
	if err != nil {
		return nil, err
	}
	cfg.Threads = cmp.Or(cfg.Threads, runtime.GOMAXPROCS(0))
	e := &Engine{idle: map[mode][]*conn{}, footers: footerBudget{check: rate.Sometimes{Interval: footerCheckInterval}}}
	if e.db, err = openDatabase(cfg); err != nil {
		return nil, err
	}
	e.workers.db, e.workers.count = e.db, cfg.Threads-1
	if err := e.configure(settings); err != nil {
		e.Close()
		return nil, fmt.Errorf("configure DuckDB: %w", err)
	}
	return e, nil
}

func openDatabase(cfg Config) (db capi.Database, err error) {
	options := map[string]string{
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		"allow_community_extensions":   "false",
		"allow_persistent_secrets":     "false",
		"temp_directory":               cfg.TempDir,
		// All of them are ours: see workers. DuckDB could not stop one of its own
		// beside them, since they would take its wake-up call.
		"threads":          strconv.Itoa(cfg.Threads),
		"external_threads": strconv.Itoa(cfg.Threads),
		// A bug that one query trips must not end all later ones.
		"disable_database_invalidation": "true",
	}
	if cfg.MemoryLimit != "" {
		options["memory_limit"] = cfg.MemoryLimit
	}
	var config capi.Config
	capi.CreateConfig(&config)
	defer capi.DestroyConfig(&config)
	for name, value := range options {
		if capi.SetConfig(config, name, value) == capi.StateError {
			return db, fault.Errorf(fault.InvalidInput, "open DuckDB: %q is not a valid %s", value, name)
		}
	}
	var message string
	if capi.OpenExt(":memory:", &db, config, &message) == capi.StateError {
		return db, fmt.Errorf("open DuckDB: %s", message)
	}
	return db, nil
}

// settings returns the assignments that need an open database, in the order in
// which DuckDB accepts them.
func (cfg Config) settings() ([]string, error) {
	dirs := make([]string, len(cfg.AllowedDirs))
	for i, dir := range cfg.AllowedDirs {
		abs, err := filepath.Abs(dir)
		if err != nil {
			return nil, fmt.Errorf("resolve %s: %w", dir, err)
		}
		dirs[i] = plan.QuoteText(abs)
	}
	return []string{
		"TimeZone = 'UTC'",
		"Calendar = 'gregorian'",
		// Every file is local, and this cache would still remember each one's name.
		"enable_external_file_cache = false",
		"allowed_directories = [" + strings.Join(dirs, ", ") + "]",
		"enable_external_access = false",
		"allowed_configs = ['enable_optimizer', 'TimeZone', 'enable_progress_bar', 'enable_progress_bar_print', 'parquet_metadata_cache']",
		"lock_configuration = true",
	}, nil
}

func (e *Engine) configure(settings []string) error {
	ctx := context.Background()
	for _, setting := range settings {
		if err := e.Exec(ctx, "SET GLOBAL "+setting); err != nil {
			return err
		}
	}
	rows, err := e.Strings(ctx, "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")
	if err != nil {
		return err
	}
	e.reserved = map[string]bool{}
	for _, row := range rows {
		e.reserved[row[0].String] = true
	}
	return nil
}

// Close refuses further statements. The database goes once the last open
// result is closed.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return
	}
	e.closed = true
	for _, conns := range e.idle {
		for _, c := range conns {
			c.close()
		}
	}
	e.idle = nil
	e.workers.stop()
	capi.Close(&e.db)
}
