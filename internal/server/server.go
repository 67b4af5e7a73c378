package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/api/rest"
	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/load"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/web"
)

// Server is a running Iceblink.
type Server struct {
	cfg  Config
	log  *slog.Logger
	addr string
	// tls is nil if the listeners speak plain text.
	tls    *tls.Config
	links  auth.Links
	failed chan error
	// flightAddr is empty if Flight is off.
	flightAddr string
	queries    *query.Service
	// stops undo the steps of Start, and run in reverse.
	stops    []func() error
	patience patience
}

// Start opens the data directory and serves until Close. ctx bounds only the start.
func Start(ctx context.Context, cfg Config, log *slog.Logger) (*Server, error) {
	s := &Server{cfg: cfg, log: log, failed: make(chan error, 2), patience: usualPatience}
	err := s.await(ctx.Done(), func() error {
		if err := s.start(ctx); err != nil {
			return errors.Join(err, s.Close())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) (err error) {
	if err := s.cfg.Limits.Check(); err != nil {
		return err
	}
	if err := s.claimDataDir(); err != nil {
		return err
	}
	if err := s.checkDatabases(); err != nil {
		return err
	}
	if s.tls, err = s.cfg.TLS.config(s.log); err != nil {
		return err
	}
	listener, err := s.listen(ctx, s.cfg.HTTP, "--http")
	if err != nil {
		return err
	}
	s.addr = reachable(listener.Addr())
	flightListener, err := s.listenFlight(ctx)
	if err != nil {
		return err
	}
	if s.cfg.Token == "" {
		if s.cfg.Token, err = auth.EnsureToken(s.cfg.DataDir); err != nil {
			return err
		}
	}
	loader, err := s.openService(ctx)
	if err != nil {
		return err
	}
	guard, err := auth.NewGuard(ctx, s.cfg.Token, s.queries)
	if err != nil {
		return err
	}
	stopping, stop := context.WithCancel(context.Background())
	s.serveFlight(stopping, flightListener, guard)
	api := &rest.API{Queries: s.queries, Loader: loader, Guard: guard, Links: &s.links, Log: s.log, FlightURL: s.FlightURL(), Stopping: stopping}
	s.serveHTTP(listener, web.Handler(api.Handler()))
	s.stops = append(s.stops, func() error { stop(); return nil })
	return nil
}

// claimDataDir keeps a second server out. The system frees the lock of one that
// is killed.
func (s *Server) claimDataDir() (err error) {
	if s.cfg.DataDir == "" {
		return fault.Errorf(fault.InvalidInput, "the data directory has no name")
	}
	if s.cfg.DataDir, err = filepath.Abs(s.cfg.DataDir); err == nil {
		err = os.MkdirAll(s.cfg.DataDir, 0o700)
	}
	if err != nil {
		return fmt.Errorf("create the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(s.cfg.DataDir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("lock the data directory: %w", err)
	}
	if !locked {
		return fault.Errorf(fault.Conflict, "another server is using %s; stop it, or choose another directory with --data", s.cfg.DataDir)
	}
	s.stops = append(s.stops, lock.Unlock)
	return nil
}

// openService sets s.queries, and returns the loader of its tables.
func (s *Server) openService(ctx context.Context) (*load.Loader, error) {
	// The state of a later release is refused before anything else is touched.
	state, err := s.openState(ctx)
	if err != nil {
		return nil, err
	}
	s.stops = append(s.stops, state.Close)

	// What is here is left over from a server that was killed.
	scratch := filepath.Join(s.cfg.DataDir, query.ScratchDir)
	uploads := filepath.Join(scratch, "uploads")
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(uploads, 0o700)); err != nil {
		return nil, fmt.Errorf("reset the scratch directory: %w", err)
	}

	s.cfg.Lake.DataDir, s.cfg.Lake.Shared = s.cfg.DataDir, state.Shared
	lake, err := catalog.Open(ctx, s.cfg.Lake)
	if err != nil {
		return nil, err
	}
	s.stops = append(s.stops, lake.Close)

	engineConfig := duckdb.Config{AllowedDirs: append(lake.LocalDirs(), uploads), TempDir: filepath.Join(scratch, "spill"), Threads: s.cfg.Threads}
	if s.cfg.MemoryLimit != 0 {
		engineConfig.MemoryLimit = fmt.Sprintf("%dB", s.cfg.MemoryLimit)
	}
	engine, err := duckdb.Open(engineConfig)
	if err != nil {
		return nil, err
	}
	s.stops = append(s.stops, func() error { engine.Close(); return nil })

	s.queries, err = query.New(context.WithoutCancel(ctx), query.Config{
		DataDir: s.cfg.DataDir, Lake: lake, Engine: engine, HotBytes: int64(s.cfg.HotSize), Log: s.log,
		Limits: s.cfg.Limits, Scheduler: s.cfg.Scheduler, Trino: s.cfg.Trino, Store: state,
	})
	if err != nil {
		return nil, err
	}
	s.stops = append(s.stops, s.queries.Close)
	return &load.Loader{Engine: engine, Tables: s.queries, Dir: uploads, MaxBytes: int64(s.cfg.MaxLoadSize)}, nil
}

func (s *Server) openState(ctx context.Context) (_ *store.Store, err error) {
	cfg := s.cfg.State
	if cfg.URI, err = catalog.ExpandVariables(cfg.URI); err != nil {
		return nil, fmt.Errorf("state.uri: %w", err)
	}
	return store.Open(ctx, s.cfg.DataDir, cfg)
}

// Token returns the admin token.
func (s *Server) Token() string { return s.cfg.Token }

// Queries returns the service behind both listeners.
func (s *Server) Queries() *query.Service { return s.queries }

// Wait returns nil when ctx ends, or an error if a listener fails first.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return fmt.Errorf("serve: %w", err)
	}
}
