package planner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/rewrite"
)

// Query is a planned SELECT. It can run until its session is closed.
type Query struct {
	// Fields are the names and types that DuckDB gives the original text.
	Fields []plan.Field
	Acceleration

	session *Session
	source  *plan.Source
	bound   *plan.Block
	asked   engine.Name
}

// Acceleration is what the rewriter made of a plan.
type Acceleration struct {
	Verdicts []rewrite.Verdict
	// Reflections names those that the plan reads.
	Reflections []string
	// ToppedUp names those among them to which the snapshot diff is applied.
	ToppedUp []string
	// Staleness is how old the answer may be. It is zero unless someone asked for that.
	Staleness time.Duration
	// Route is known once the query has run, or after ChooseEngine.
	Route Route

	rewritten *plan.Block
	chosen    []*candidate
}

// Plan binds a resolved query and chooses reflections for it.
func (s *Session) Plan(source *plan.Source, choice Choice) (*Query, error) {
	bound, fields, err := s.Bind(source)
	if err != nil {
		return nil, err
	}
	q := &Query{Fields: fields, session: s, source: source, bound: bound, asked: choice.Engine}
	if !choice.None {
		q.Acceleration = s.accelerate(bound, choice)
	}
	q.Staleness = max(q.Staleness, s.Age())
	return q, nil
}

// Age is how long ago the catalog last vouched for the session's tables, if
// it was not asked this time.
func (s *Session) Age() (age time.Duration) {
	if s.maxStaleness == 0 {
		return 0
	}
	elapsed := time.Since(s.Now)
	for _, pinned := range s.byUUID {
		age = max(age, pinned.Age()-elapsed)
	}
	return age.Truncate(time.Millisecond)
}

func (s *Session) accelerate(root *plan.Block, choice Choice) Acceleration {
	usable, refused := s.candidates(root, choice)
	if usable == nil {
		return Acceleration{Verdicts: refused}
	}
	stats := statistics{s, make(map[*plan.Table]*candidate, len(usable))}
	offered := make([]*rewrite.Candidate, len(usable))
	for i, c := range usable {
		offered[i], stats.storage[c.Table] = &c.Candidate, c
	}
	rewritten, verdicts := rewrite.Rewrite(s.Env, root, offered, stats)
	a := Acceleration{Verdicts: append(verdicts, refused...)}
	for i, c := range usable {
		if verdicts[i].Status() != rewrite.Chosen {
			continue
		}
		a.rewritten, a.chosen, a.Reflections = rewritten, append(a.chosen, c), append(a.Reflections, c.Name)
		a.Staleness = max(a.Staleness, c.age)
		if c.diff != nil && c.diff.Changes != nil {
			a.ToppedUp = append(a.ToppedUp, c.Name)
		}
	}
	return a
}

// Shortcut returns a plan restated on current reflections, and their names, or
// the plan itself if none makes it cheaper.
func (s *Session) Shortcut(root *plan.Block, exclude string) (plan.Relation, []string) {
	if a := s.accelerate(root, Choice{Exclude: []string{exclude}, Exact: true}); a.rewritten != nil {
		if placed, err := s.place(a); err == nil {
			return placed, a.Reflections
		}
	}
	return root, nil
}

// BaseSQL returns the query as its user wrote it, on the base tables' files.
func (q *Query) BaseSQL() (string, error) {
	if q.session.TextMisleads {
		return q.session.SQL(q.bound, plan.Names(plan.UniqueNames(q.Fields))...)
	}
	verbatim, needs := plan.Verbatim(q.source, q.bound)
	printed, err := plan.Print(verbatim, plan.Options{Source: q.session.source, Needs: needs})
	return printed.SQL, err
}

// Run starts the query. Should a rewritten plan fail to start, the base tables
// answer instead, and the verdicts say why.
func (q *Query) Run() (*engine.Result, error) {
	s := q.session
	var failure error
	if q.rewritten != nil {
		result, err := q.runRewritten()
		if err == nil || s.ctx.Err() != nil {
			return result, err
		}
		failure = err
	} else if result, err := q.runOnTrino(); result != nil || err != nil {
		return result, err
	}
	text, err := q.BaseSQL()
	if err != nil {
		return nil, err
	}
	result, err := s.Engine.Query(s.ctx, duckdb.PlannedOnce(engine.Statement{SQL: text, TimeZone: s.Zone, KeepFooters: s.footers.worthKeeping()}))
	if err != nil {
		return nil, err
	}
	if failure != nil {
		q.abandon(failure)
	}
	result.Rename(plan.Names(q.Fields))
	return result, nil
}

func (q *Query) runRewritten() (*engine.Result, error) {
	s := q.session
	placed, err := s.place(q.Acceleration)
	if err != nil {
		return nil, err
	}
	statement, err := s.statement(placed)
	if err != nil {
		return nil, err
	}
	if !statement.Reuse && len(statement.Args) == 0 {
		statement = duckdb.PlannedOnce(statement)
	}
	result, err := s.Engine.Query(s.ctx, statement)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(result.Fields, q.Fields, func(a, b plan.Field) bool { return a.Type == b.Type }) {
		result.Close()
		return nil, fmt.Errorf("the result would have the types of %v", result.Fields)
	}
	if err := result.Await(); err != nil {
		result.Close()
		return nil, err
	}
	result.Rename(plan.Names(q.Fields))
	return result, nil
}

// abandon records that the base tables could answer where the reflections could not.
func (q *Query) abandon(cause error) {
	q.session.Log.Warn("answered from the base tables, since the rewritten query failed", "reflections", q.Reflections, "error", cause)
	for i, verdict := range q.Verdicts {
		if verdict.Status() == rewrite.Chosen {
			q.Verdicts[i].Reason = rewrite.Because(rewrite.Failed, "the rewritten query failed: %v", cause)
		}
	}
	for _, c := range q.chosen {
		if fault.Is(cause, fault.Corrupt) || fault.Is(cause, fault.Unavailable) {
			q.session.suspect(c.reflection, q.session.checkStorage(c))
		}
	}
	q.Acceleration = Acceleration{Verdicts: q.Verdicts, Staleness: q.session.Age()}
}

// RewrittenSQL shows the rewritten plan with names in place of files, or is "".
func (a Acceleration) RewrittenSQL() string {
	if a.rewritten == nil {
		return ""
	}
	printed, _ := plan.Print(a.rewritten, plan.Options{Source: func(scan *plan.Scan, fields []plan.Field, _ plan.Filter) (string, error) {
		return selectList(fields, func(f plan.Field) string { return scan.Column(f.ID).Name }) + " FROM " + scan.Table.Name, nil
	}})
	return printed.SQL
}

// ForRecord lets go of the tables and files that the acceleration refers to.
func (a Acceleration) ForRecord() Acceleration {
	a.chosen = nil
	return a
}

// PositionsSQL returns a query for the positions of the rows of a pinned table
// that meet a condition. from is the table as the condition knows it.
func (s *Session) PositionsSQL(table *catalog.Table, from, condition string) (string, error) {
	files, err := table.Current().Files(s.ctx)
	if err != nil {
		return "", err
	}
	text, err := syntax.Lex("SELECT " + strings.Join(plan.Names(PositionFields), ", ") + " FROM " + from + " WHERE (" + condition + ")")
	if err != nil {
		return "", err
	}
	source, err := s.Resolve(text)
	if err != nil {
		return "", err
	}
	source.Refs[0] = &plan.Ref{Table: s.WithPositions(files).Table, Schema: source.Refs[0].Schema + " with positions"}
	query, err := s.Plan(source, Choice{None: true})
	if err != nil {
		return "", err
	}
	return query.BaseSQL()
}
