package query

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/rewrite"
)

// Request is one statement. Who sends it is in the context: see WithPrincipal.
type Request struct {
	SQL string
	// Params holds a nil, bool, string, json.Number, plan.Value or Literal for each ? or $n.
	Params        []any
	NoReflections bool
	NoCache       bool
	// MaxStaleness, if set, accepts an answer up to that old, whatever the
	// principal and the reflections would accept.
	MaxStaleness *time.Duration
	// Timeout, if positive, shortens the server's.
	Timeout time.Duration
	// MaxRows, if positive, ends the result there. Response.Truncated says whether that cut it short.
	MaxRows int64
	// TimeZone is an IANA name, or "" for UTC.
	TimeZone string
	// Protocol is noted in the history.
	Protocol string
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
	// Update is set for a statement that has changed something.
	Update bool
	// Notice is a remark that goes with a command's rows.
	Notice string

	delivery *delivery
	// more is set on a page that is not the last.
	more bool
}

// Truncated reports, once the result has ended, whether MaxRows left rows out.
func (r *Response) Truncated() bool { return r.more || r.delivery != nil && r.delivery.truncated }

// Context ends when the statement does: by its time limit or a cancellation, too.
func (r *Response) Context() context.Context {
	if r.delivery == nil {
		return context.Background()
	}
	return r.delivery.ctx
}

// Run starts a statement. It holds one of the server's turns until its result
// is closed, and stops when ctx ends.
func (s *Service) Run(ctx context.Context, request Request) (*Response, error) {
	e, err := s.begin(ctx, request)
	if err != nil {
		return nil, err
	}
	return s.proceed(e)
}

// proceed takes a statement that has begun as far as its result.
func (s *Service) proceed(e *execution) (*Response, error) {
	result, err := s.start(e)
	if err != nil {
		return nil, s.finish(e, locate(err, e.request.SQL))
	}
	d := &delivery{service: s, execution: e, result: result}
	return &Response{
		ID: e.id, Result: engine.NewResult(result.Fields, result.Schema(), d), Cached: e.cached, Update: e.update, Notice: e.notice, delivery: d,
		Reflections: e.acceleration.Reflections, Verdicts: e.acceleration.Verdicts, Staleness: e.acceleration.Staleness,
	}, nil
}

func (s *Service) start(e *execution) (result *engine.Result, err error) {
	defer fault.Recover(s.Log, &err)
	if err := s.awaitTurn(e); err != nil {
		return nil, err
	}
	text, command, err := parse(e.ctx, e.request)
	e.isCommand.Store(command != nil)
	if err != nil {
		return nil, err
	}
	if len(e.request.Params) > 0 {
		e.sql = text.SQL
	}
	if command != nil {
		e.update = isUpdate(text)
		return s.runCommand(e, command)
	}
	session := s.sessionFor(e.ctx, e.request)
	defer func() {
		if result == nil {
			session.Close()
		}
	}()
	if result, err = s.runQuery(e, session, text); err != nil {
		return nil, err
	}
	result.OnClose(session.Close)
	return result, nil
}

// sessionFor starts a session that accepts answers as old as a request does, or else its principal.
func (s *Service) sessionFor(ctx context.Context, request Request) *planner.Session {
	return s.Session(ctx, *cmp.Or(request.MaxStaleness, &PrincipalOf(ctx).MaxStaleness))
}

// parse reads a statement, and refuses one that the caller may not run. The
// command is nil for a query.
func parse(ctx context.Context, request Request) (*syntax.Text, command, error) {
	text, err := syntax.Lex(request.SQL)
	if err != nil {
		return nil, nil, err
	}
	if text, err = bindParams(text, request.Params); err != nil {
		return nil, nil, err
	}
	command, err := parseCommand(text)
	if err == nil && !onlyReads(command) {
		err = RequireAdmin(ctx)
	}
	switch command.(type) {
	case createTable, insert, deleteRows:
		if err == nil && !plan.IsUTC(request.TimeZone) {
			err = fault.Errorf(fault.Unsupported, "statements that change a table run only in UTC; leave the time zone unset and write AT TIME ZONE")
		}
	}
	return text, command, err
}

func (s *Service) runCommand(e *execution, command command) (*engine.Result, error) {
	if !onlyReads(command) && e.request.Timeout <= 0 {
		// A first build or a large insert takes as long as it takes.
		e.stopTimer()
	}
	reply, err := command.run(e.ctx, s, e.request)
	if err != nil {
		return nil, err
	}
	e.notice = reply.Notice
	// The command has taken effect, so its reply is owed whatever happens to ctx.
	return s.Engine.Query(context.WithoutCancel(e.ctx), engine.Statement{SQL: reply.SQL})
}

func (s *Service) runQuery(e *execution, session *planner.Session, text *syntax.Text) (*engine.Result, error) {
	// Resolving checks access to every table, so it comes before the cache.
	source, choice, err := resolveQuery(session, text, e.request)
	if err != nil {
		return nil, err
	}
	e.baseOnly = choice.None
	var key planner.AnswerKey
	cacheable := s.results != nil && !e.request.NoCache
	if cacheable {
		key, cacheable = session.AnswerKey(source, append([]string{strconv.FormatBool(choice.None), e.request.TimeZone}, text.Hints...)...)
	}
	if cacheable {
		if known, ok := s.results.answers.GetIfPresent(key); ok {
			e.acceleration, e.cached = known.acceleration, true
			e.acceleration.Staleness, e.planning = session.Age(), time.Since(e.started)-e.queued
			return known.result(), nil
		}
	}
	query, err := session.Plan(source, choice)
	if err != nil {
		return nil, err
	}
	e.planning = time.Since(e.started) - e.queued
	result, err := query.Run()
	e.acceleration, e.planBytes = query.ForRecord(), planBytes(source, query.Verdicts)
	if err == nil && cacheable && query.IsExact() {
		result = s.results.fill(key, result, e)
	}
	return result, err
}

// planBytes estimates what a query's plans take. They grow with the text of its
// views, every column of its tables, and every reflection on those.
func planBytes(source *plan.Source, verdicts []rewrite.Verdict) int {
	const perByte, perColumn, perVerdict = 8, 80, 200
	total := perVerdict * len(verdicts)
	source.Walk(func(source *plan.Source) {
		total += perByte * len(source.SQL)
		for _, ref := range source.Refs {
			if ref.Table != nil {
				total += perColumn * len(ref.Table.Fields)
			}
		}
	})
	return total
}

func resolveQuery(session *planner.Session, text *syntax.Text, request Request) (*plan.Source, planner.Choice, error) {
	choice, err := parseHints(text.Hints)
	if err != nil {
		return nil, choice, err
	}
	choice.None, choice.Exact = choice.None || request.NoReflections, request.MaxStaleness != nil
	if err := session.SetTimeZone(request.TimeZone); err != nil {
		return nil, choice, err
	}
	if text, err = withFrom(text); err != nil {
		return nil, choice, err
	}
	if text, err = withPivotValues(session, text, choice); err != nil {
		return nil, choice, err
	}
	source, err := session.Resolve(text)
	return source, choice, err
}

func planQuery(session *planner.Session, text *syntax.Text, request Request) (*planner.Query, error) {
	source, choice, err := resolveQuery(session, text, request)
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
