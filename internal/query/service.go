package query

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
	"github.com/iceblink/iceblink/rewrite"
)

// Config wires a Service.
type Config struct {
	DataDir string
	Lake    *catalog.Lake
	Engine  *duckdb.Engine
	// HotBytes is the memory for reflections and small tables; 0 is the default.
	HotBytes int64
	// RefreshLimits is refresh.DefaultLimits if zero.
	RefreshLimits refresh.Limits
	Log           *slog.Logger
}

// Request is one statement.
type Request struct {
	SQL string
	// Params holds a nil, bool, string, json.Number or plan.Value for each ? or $n.
	Params        []any
	NoReflections bool
	NoCache       bool
	// MaxStaleness accepts an answer up to that old.
	MaxStaleness time.Duration
}

// Response is a running statement. Its Result must be closed.
type Response struct {
	ID          string
	Result      *engine.Result
	Reflections []string
	Verdicts    []rewrite.Verdict
	Cached      bool
	// Staleness is how old the answer may be; zero unless staleness was allowed.
	Staleness time.Duration
}

// Service runs statements. It is safe for concurrent use.
type Service struct {
	*planner.Planner
	store     *store.Store
	refresher *refresh.Refresher
	purger    *refresh.Purger
	history   history

	idPrefix string
	lastID   atomic.Uint64
	// viewChanges orders changes to views and to the names that they may not share.
	viewChanges sync.Mutex

	background context.Context
	stop       context.CancelFunc
	work       sync.WaitGroup
}

// New opens the state in a data directory.
func New(ctx context.Context, cfg Config) (_ *Service, err error) {
	log := cmp.Or(cfg.Log, slog.Default())
	s := &Service{purger: refresh.NewPurger(log), idPrefix: rand.Text()[:8] + "-"}
	if s.store, err = store.Open(ctx, cfg.DataDir); err != nil {
		return nil, err
	}
	registry, err := reflections.Open(ctx, s.store, cfg.Lake)
	if err == nil {
		s.Planner, err = planner.New(context.WithoutCancel(ctx), planner.Config{
			Lake: cfg.Lake, Engine: cfg.Engine, Registry: registry, HotBytes: cfg.HotBytes, System: s.systemTable, Log: log,
		})
	}
	if err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	s.refresher = refresh.New(s.Planner, s.store, s.purger, cmp.Or(cfg.RefreshLimits, refresh.DefaultLimits))
	s.background, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

// Close stops background work and closes the state. The lake and engine stay open.
func (s *Service) Close() error {
	s.stop()
	s.work.Wait()
	s.purger.Close()
	s.Planner.Close()
	return s.store.Close()
}

// Run starts a statement.
func (s *Service) Run(ctx context.Context, request Request) (*Response, error) {
	record := &Record{ID: s.idPrefix + strconv.FormatUint(s.lastID.Add(1), 36), SQL: request.SQL, Started: time.Now()}
	result, err := s.run(ctx, request, record)
	if err != nil {
		s.history.add(record, 0, err)
		return nil, err
	}
	result.OnClose(func() { s.history.add(record, result.Rows(), result.Err()) })
	return &Response{ID: record.ID, Result: result, Reflections: record.Reflections, Verdicts: record.Verdicts, Staleness: record.Staleness}, nil
}

func (s *Service) run(ctx context.Context, request Request, record *Record) (*engine.Result, error) {
	text, err := syntax.Lex(request.SQL)
	if err != nil {
		return nil, err
	}
	literals := make([]string, len(request.Params))
	for i, param := range request.Params {
		if literals[i], err = literal(param); err != nil {
			return nil, err
		}
	}
	if text, err = text.WithParams(literals); err != nil {
		return nil, err
	}
	command, err := parseCommand(text)
	if err != nil {
		return nil, err
	}
	if command != nil {
		reply, err := command.run(ctx, s, request)
		if err != nil {
			return nil, err
		}
		// The command has taken effect, so its reply is owed whatever happens to ctx.
		return s.Engine.Query(context.WithoutCancel(ctx), engine.Statement{SQL: reply.SQL})
	}
	session := s.Session(ctx, request.MaxStaleness)
	result, err := s.runQuery(session, text, request, record)
	if err != nil {
		session.Close()
		return nil, err
	}
	result.OnClose(session.Close)
	return result, nil
}

func (s *Service) runQuery(session *planner.Session, text *syntax.Text, request Request, record *Record) (*engine.Result, error) {
	query, err := planQuery(session, text, request)
	if err != nil {
		return nil, err
	}
	result, err := query.Run()
	record.Acceleration = query.Acceleration.ForRecord()
	return result, err
}

func planQuery(session *planner.Session, text *syntax.Text, request Request) (*planner.Query, error) {
	choice, err := parseHints(text.Hints)
	if err != nil {
		return nil, err
	}
	choice.None = choice.None || request.NoReflections
	if text, err = withFrom(text); err != nil {
		return nil, err
	}
	source, err := session.Resolve(text)
	if err != nil {
		return nil, err
	}
	return session.Plan(source, choice)
}

// withFrom spells TABLE t, DESCRIBE t and SUMMARIZE t so that a subquery can
// take the table's place.
func withFrom(text *syntax.Text) (*syntax.Text, error) {
	c := cursor{Text: text}
	verb := "DESCRIBE"
	switch {
	case c.accept("table"):
		verb = ""
	case c.accept("summarize"):
		verb = "SUMMARIZE"
	case c.accept("describe") || c.accept("desc"):
	default:
		return text, nil
	}
	if c.accept("table"); c.startsQuery() {
		return text, nil
	}
	return syntax.Lex(verb + " FROM " + c.rest())
}

func literal(param any) (string, error) {
	switch value := param.(type) {
	case nil:
		return "NULL", nil
	case bool:
		return strconv.FormatBool(value), nil
	case string:
		return plan.QuoteText(value), nil
	case plan.Value:
		return value.SQL(), nil
	case json.Number:
		if _, err := json.Marshal(value); err == nil && value != "" {
			return value.String(), nil
		}
	}
	return "", fault.Errorf(fault.InvalidInput, "a parameter must be null, a boolean, a number or a string, not %v", param)
}
