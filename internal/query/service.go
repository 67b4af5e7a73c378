package query

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/engine/trino"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/advisor"
	"github.com/iceblink/iceblink/refresh"
	"github.com/iceblink/iceblink/scheduler"
)

// ScratchDir, in the data directory, holds what no restart needs.
const ScratchDir = "iceblink-scratch"

// Config wires a Service.
type Config struct {
	DataDir string
	Lake    *catalog.Lake
	Engine  *duckdb.Engine
	Trino   trino.Config
	Store   *store.Store
	// HotBytes is the memory for reflections and small tables; 0 is the default.
	HotBytes int64
	// RefreshLimits is refresh.DefaultLimits if zero.
	RefreshLimits refresh.Limits
	// Limits is DefaultLimits if zero.
	Limits    Limits
	Scheduler scheduler.Config
	Log       *slog.Logger
}

// Service runs statements. It is safe for concurrent use.
type Service struct {
	*planner.Planner
	Scheduler *scheduler.Scheduler
	Advisor   *advisor.Advisor
	Metrics   *prometheus.Registry

	store     *store.Store
	refresher *refresh.Refresher
	purger    *refresh.Purger

	limits   Limits
	gate     gate
	running  executions
	history  history
	results  *resultCache
	spool    spool
	idPrefix string
	// viewChanges orders changes to views and to the names that they may not share.
	viewChanges sync.Mutex
	// editing holds the keys of the reflections that an Edit is changing.
	editing sync.Map

	background context.Context
	stop       context.CancelFunc
	work       sync.WaitGroup
}

// New starts a service. The lake, engine and store must stay open until Close.
func New(ctx context.Context, cfg Config) (*Service, error) {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	s := &Service{store: cfg.Store, purger: refresh.NewPurger(cfg.Log), idPrefix: rand.Text()[:6] + "-", limits: cmp.Or(cfg.Limits, DefaultLimits)}
	s.gate.turns, s.gate.maxQueued = make(chan struct{}, s.limits.Running), int64(s.limits.Queued)
	s.spool.dir = filepath.Join(cfg.DataDir, ScratchDir, "results")
	s.running.byID, s.results = map[string]*execution{}, newResultCache(int64(s.limits.CacheSize))
	cluster, err := trino.Open(cfg.Trino)
	if err != nil {
		return nil, err
	}
	if err := s.wire(ctx, cfg, cluster); err != nil {
		return nil, errors.Join(err, cluster.Close())
	}
	s.background, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.work.Go(s.keepHistory)
	if s.store.Shared {
		s.work.Go(s.followPeers)
	}
	s.Advisor.Start(ctx)
	s.Scheduler.Start()
	return s, nil
}

// wire builds the parts that work on the open state, each on those before it.
func (s *Service) wire(ctx context.Context, cfg Config, cluster *trino.Engine) error {
	if err := s.store.Settle(ctx, func() error { return leaveOriginal(cfg) }); err != nil {
		return fmt.Errorf("settle the data directory: %w", err)
	}
	registry, err := reflections.Open(ctx, s.store, cfg.Lake)
	if err != nil {
		return err
	}
	s.Planner, err = planner.New(context.WithoutCancel(ctx), planner.Config{
		Lake: cfg.Lake, Engine: cfg.Engine, Trino: cluster, Registry: registry, HotBytes: cfg.HotBytes, System: s.systemTable, Log: cfg.Log,
	})
	if err != nil {
		return err
	}
	s.refresher = refresh.New(s.Planner, s.store, s.purger, cmp.Or(cfg.RefreshLimits, refresh.DefaultLimits))
	if cfg.Scheduler.Busy == nil {
		cfg.Scheduler.Busy = func() bool { return len(s.gate.turns) > 0 }
	}
	if s.Scheduler, err = scheduler.New(ctx, cfg.Scheduler, s.refresher, s.purger, s.store); err != nil {
		return err
	}
	if s.Advisor, err = advisor.New(ctx, advisor.Config{Refresher: s.refresher, Store: s.store, Flush: s.FlushHistory, Clock: cfg.Scheduler.Clock}); err != nil {
		return err
	}
	s.refresher.Vet = s.Scheduler.Followers.Vet
	s.refresher.Finished = func(ctx context.Context, r *reflections.Reflection, record refresh.Record, err error) error {
		s.Advisor.ObserveRefresh(r, record)
		return s.Scheduler.Finished(ctx, r, record, err)
	}
	s.Metrics = s.newMetrics()
	s.onFinished(s.Advisor.Observe)
	return nil
}

// Store returns the state database.
func (s *Service) Store() *store.Store { return s.store }

// Close stops background work, and stores the last of the history.
func (s *Service) Close() error {
	s.stop()
	s.Scheduler.Close()
	s.work.Wait()
	err := s.Advisor.Close()
	s.purger.Close()
	s.Planner.Close()
	return errors.Join(err, s.FlushHistory(context.Background()), s.Trino.Close())
}

// leaveOriginal keeps a copied data directory from cleaning up after writes that its original may yet commit.
func leaveOriginal(cfg Config) error {
	if cfg.Lake.Distant() && cfg.Store.Replaced == nil {
		cfg.Log.Warn("this data directory is a copy, so it builds reflections of its own and leaves the original's tables alone; " +
			"if the original is gone for good, start once with --take-over")
	}
	return cfg.Lake.ForgetLeftovers()
}
