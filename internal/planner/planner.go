package planner

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/engine/trino"
	"github.com/iceblink/iceblink/internal/memo"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections"
)

// DefaultHotBytes is the memory for reflections and small tables, unless configured.
const DefaultHotBytes = 512 << 20

// Config wires a Planner.
type Config struct {
	Lake   *catalog.Lake
	Engine *duckdb.Engine
	// Trino is nil unless one is configured.
	Trino    *trino.Engine
	Registry *reflections.Registry
	HotBytes int64
	// System returns the system table with a lower-case, dotted name, or nil.
	System func(ctx context.Context, name string) (*Virtual, error)
	Log    *slog.Logger
}

// Virtual is a table whose rows a trusted SELECT gives.
type Virtual struct {
	Fields []plan.Field
	SQL    string
	// Notice is a remark that goes with a command's rows.
	Notice string
	// Release, if set, frees what SQL reads.
	Release func()
}

// Planner plans statements. It is safe for concurrent use.
type Planner struct {
	Config
	dialect        *plan.Dialect
	defaultCatalog string
	hot            *hotTables
	// schemas holds the latest *schema of each table, by UUID.
	schemas memo.Cache[string, *schema]
	// shortNames remembers, briefly, the one table that a bare name stands for.
	shortNames memo.Cache[string, []string]
	// bound holds the latest *Bound of each definition, by ID.
	bound sync.Map
}

// New returns a Planner.
func New(ctx context.Context, cfg Config) (*Planner, error) {
	dialect, err := plan.NewDialect(ctx, cfg.Engine)
	if err != nil {
		return nil, err
	}
	if cfg.HotBytes == 0 {
		cfg.HotBytes = DefaultHotBytes
	}
	return &Planner{
		Config: cfg, dialect: dialect, defaultCatalog: cfg.Lake.Catalogs()[0],
		hot:        newHotTables(ctx, cfg.Engine, cfg.HotBytes, cfg.Log),
		schemas:    memo.New(memo.Options[string, *schema]{Max: 10_000, Idle: 10 * time.Minute}),
		shortNames: memo.New(memo.Options[string, []string]{Max: 10_000, Lifetime: 5 * time.Second}),
	}, nil
}

// Close waits for background loading to stop.
func (p *Planner) Close() { p.hot.close() }

// Forget frees what is held for a reflection that is gone.
func (p *Planner) Forget(r *reflections.Reflection) {
	p.bound.Delete(r.ID)
	p.hot.forget(r.ID)
}

// Session is the planning of one statement. It sees each table at one snapshot,
// and must be closed once the statement has run. It is not safe for concurrent use.
type Session struct {
	*Planner
	*plan.Env
	ctx context.Context
	// Set is taken before any table is pinned, so no reflection in it is ahead
	// of its sources.
	Set          *reflections.Set
	maxStaleness time.Duration
	// Scope is nil unless the session is limited to some namespaces.
	Scope *Scope

	byName map[string]*pin
	byUUID map[string]*pin
	// prefetched holds the tables that were asked for ahead of their pins.
	prefetched map[string]*fetched
	assumed    map[string]*catalog.Table
	// rows says what the tables in plans stand for, by plan.Table.ID.
	rows     map[string]rowSource
	releases []func()
	footers  footers
}

// Session starts planning a statement that accepts answers of up to an age.
func (p *Planner) Session(ctx context.Context, maxStaleness time.Duration) *Session {
	s := &Session{
		Planner: p, Env: p.dialect.Env(ctx, time.Now()), ctx: ctx, Set: p.Registry.Current(), maxStaleness: maxStaleness,
		byName: map[string]*pin{}, byUUID: map[string]*pin{}, rows: map[string]rowSource{},
	}
	s.limit()
	return s
}

// Context is the one that the session's work runs under.
func (s *Session) Context() context.Context { return s.ctx }

// Close lets go of the files and in-memory tables that printed SQL refers to.
func (s *Session) Close() {
	s.releaseFrom(0)
	select {
	case <-s.Set.Superseded():
		// The session may have kept something for a reflection after it was forgotten.
		for r := range s.Set.GoneFrom(s.Registry.Current()) {
			s.Forget(r)
		}
	default:
	}
}

// Step runs f, and then lets go of what it took, so that work in batches never
// holds more than one.
func (s *Session) Step(f func() error) error {
	defer s.releaseFrom(len(s.releases))
	return f()
}

func (s *Session) releaseFrom(n int) {
	for _, release := range s.releases[n:] {
		release()
	}
	s.releases = s.releases[:n]
}
