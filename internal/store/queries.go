package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
)

// QueryKind tells a SELECT from all other statements.
type QueryKind string

// The kinds. A statement that could not be read counts as a query.
const (
	KindQuery   QueryKind = "query"
	KindCommand QueryKind = "command"
)

// QueryState is how far a statement has come.
type QueryState string

// The states. Only the last three are stored.
const (
	Queued    QueryState = "queued"
	Running   QueryState = "running"
	Succeeded QueryState = "succeeded"
	Failed    QueryState = "failed"
	Cancelled QueryState = "cancelled"
)

// Query is what became of one statement.
type Query struct {
	ID          string     `json:"id"`
	TokenID     string     `json:"-"`
	User        string     `json:"user" doc:"The name of the token that sent it."`
	Protocol    string     `json:"protocol"`
	Kind        QueryKind  `json:"kind" enum:"query,command"`
	State       QueryState `json:"state" enum:"queued,running,succeeded,failed,cancelled"`
	SQL         string     `json:"sql" doc:"With its parameters filled in."`
	Clipped     bool       `json:"clipped,omitempty" doc:"Only the start of a long statement is kept."`
	TimeZone    string     `json:"time_zone,omitempty" doc:"Absent for UTC."`
	Started     time.Time  `json:"started"`
	ElapsedMS   float64    `json:"elapsed_ms" doc:"From its arrival until its last row was sent."`
	QueuedMS    float64    `json:"queued_ms"`
	PlanningMS  float64    `json:"planning_ms"`
	Rows        int64      `json:"rows"`
	Reflections []string   `json:"reflections"`
	BaseOnly    bool       `json:"base_only,omitempty" doc:"Its sender switched reflections off."`
	Engine      string     `json:"engine,omitempty" enum:"duckdb,trino" doc:"Absent for a command, and until a query has finished."`
	Cached      bool       `json:"cached"`
	StalenessMS float64    `json:"staleness_ms,omitempty"`
	ErrorCode   fault.Code `json:"error_code,omitempty"`
	Error       string     `json:"error,omitempty"`
}

// Profile is what the rewriter made of a query, in words.
type Profile struct {
	Verdicts     []Verdict `json:"verdicts"`
	RewrittenSQL string    `json:"rewritten_sql,omitempty"`
	EngineReason string    `json:"engine_reason,omitempty" doc:"Absent on a server that has no Trino."`
	ToppedUp     []string  `json:"topped_up" doc:"The reflections to which the snapshot diff was applied."`
}

// Verdict is what became of one candidate reflection.
type Verdict struct {
	Reflection string `json:"reflection"`
	Verdict    string `json:"verdict" enum:"chosen,matched,considered"`
	Code       string `json:"code"`
	Reason     string `json:"reason"`
}

// Profiled is a statement with its profile, if that was kept.
type Profiled struct {
	Query
	Profile *Profile `json:"profile,omitempty"`
}

// QueryFilter selects statements. The zero filter selects them all.
type QueryFilter struct {
	ID, TokenID, User string
	Kind              QueryKind
	State             QueryState
	Since, Before     time.Time
	// Search is text that the statement holds, in any case.
	Search     string
	Reflection string
	// Accelerated, if set, says whether any reflection answered.
	Accelerated *bool
	MinMS       float64
	// Limit, if positive, keeps only that many of the newest.
	Limit int
}

// Matches reports whether the filter selects a statement that is not stored yet.
func (f QueryFilter) Matches(q Query) bool {
	return (f.ID == "" || f.ID == q.ID) && (f.TokenID == "" || f.TokenID == q.TokenID) &&
		(f.User == "" || f.User == q.User) && (f.Kind == "" || f.Kind == q.Kind) && (f.State == "" || f.State == q.State) &&
		!q.Started.Before(f.Since) && (f.Before.IsZero() || q.Started.Before(f.Before)) &&
		strings.Contains(strings.ToLower(q.SQL), strings.ToLower(f.Search)) &&
		(f.Reflection == "" || slices.Contains(q.Reflections, f.Reflection)) &&
		(f.Accelerated == nil || *f.Accelerated == (len(q.Reflections) > 0)) && q.ElapsedMS >= f.MinMS
}

var likeEscapes = strings.NewReplacer(`!`, `!!`, `%`, `!%`, `_`, `!_`)

func (f QueryFilter) clauses() (text string, args []any) {
	text = " WHERE 1 = 1"
	where := func(applies bool, condition string, arg any) {
		if applies {
			args = append(args, arg)
			text += " AND " + strings.Replace(condition, "?", fmt.Sprint("$", len(args)), 1)
		}
	}
	holding := func(text string) string { return "%" + likeEscapes.Replace(Storable(text)) + "%" }
	where(f.ID != "", "id = ?", Storable(f.ID))
	where(f.TokenID != "", "token_id = ?", f.TokenID)
	where(f.User != "", "user_name = ?", Storable(f.User))
	where(f.Kind != "", "kind = ?", string(f.Kind))
	where(f.State != "", "state = ?", string(f.State))
	where(!f.Since.IsZero(), "started >= ?", f.Since.UnixMicro())
	where(!f.Before.IsZero(), "started < ?", f.Before.UnixMicro())
	where(f.Search != "", "lower(statement) LIKE lower(?) ESCAPE '!'", holding(f.Search))
	where(f.Reflection != "", "lower(reflections) LIKE lower(?) ESCAPE '!'", holding(nameList(f.Reflection)))
	where(f.Accelerated != nil && *f.Accelerated, "reflections <> ?", "")
	where(f.Accelerated != nil && !*f.Accelerated, "reflections = ?", "")
	where(f.MinMS > 0, "elapsed_ms >= ?", f.MinMS)
	text += " ORDER BY started DESC"
	if f.Limit > 0 {
		text += fmt.Sprint(" LIMIT ", f.Limit)
	}
	return text, args
}

// nameList puts a separator on both sides of each name, so that LIKE finds whole ones.
func nameList(names ...string) string {
	if len(names) == 0 {
		return ""
	}
	return "\x1f" + strings.Join(names, "\x1f") + "\x1f"
}

// Storable replaces what a TEXT column cannot hold.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// AddQueries records finished statements, and counts the queries among them as activity.
func (s *Store) AddQueries(ctx context.Context, batch []Profiled) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		insert, err := tx.PrepareContext(ctx, "INSERT INTO queries VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)")
		if err != nil {
			return err
		}
		defer insert.Close()
		// The driver would start a goroutine for each row to watch the context.
		unwatched := context.WithoutCancel(ctx)
		for _, q := range batch {
			statement := Storable(q.SQL)
			q.SQL = ""
			record, err1 := json.Marshal(q.Query)
			profile, err2 := json.Marshal(q.Profile)
			_, err := insert.ExecContext(unwatched, q.ID, q.Started.UnixMicro(), q.TokenID, string(q.Kind), string(q.State), q.ElapsedMS,
				nameList(q.Reflections...), statement, string(record), string(profile), q.User)
			if err := errors.Join(err1, err2, err); err != nil {
				return err
			}
		}
		return addActivity(ctx, tx, batch)
	})
}

// Queries reads finished statements, the newest first.
func (s *Store) Queries(ctx context.Context, filter QueryFilter) ([]Query, error) {
	clauses, args := filter.clauses()
	return scan(ctx, s, "SELECT token_id, statement, record FROM queries"+clauses, args, func(rows *sql.Rows, q *Query) error {
		var token, statement string
		var record []byte
		err := errors.Join(rows.Scan(&token, &statement, &record), json.Unmarshal(record, q))
		q.TokenID, q.SQL = token, statement
		return err
	})
}

// Profile reads a finished statement's profile, which is nil if none was kept.
func (s *Store) Profile(ctx context.Context, id string) (*Profile, error) {
	profiles, err := read[*Profile](ctx, s, "SELECT profile FROM queries WHERE id = $1", id)
	return cmp.Or(profiles...), err
}

// ExportQueries writes the latest statements of a token, or of all if that is "",
// as JSON Lines, the oldest first. A line is a Query, with two more members: its
// text as "statement", and its "profile". Nothing is decoded, or held in memory.
func (s *Store) ExportQueries(ctx context.Context, w io.Writer, tokenID string, latest int) error {
	const own = " FROM queries WHERE ($1 = '' OR token_id = $1)"
	const query = "SELECT statement, profile, record" + own + " AND started >= coalesce((SELECT started" + own +
		" ORDER BY started DESC LIMIT 1 OFFSET $2), 0) ORDER BY started"
	_, err := scan(ctx, s, query, []any{tokenID, latest - 1}, func(rows *sql.Rows, _ *struct{}) error {
		var statement, profile, record string
		if err := rows.Scan(&statement, &profile, &record); err != nil {
			return err
		}
		quoted, _ := json.Marshal(statement) // A string cannot fail.
		_, err := fmt.Fprintf(w, `{"statement":%s,"profile":%s,%s`+"\n", quoted, profile, strings.TrimPrefix(record, "{"))
		return err
	})
	return err
}

// TrimHistory forgets what began before a time, and all but the newest statements.
func (s *Store) TrimHistory(ctx context.Context, before time.Time, statements int) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, table := range []string{"queries", "activity", "lags"} {
			if _, err := tx.ExecContext(ctx, "DELETE FROM "+table+" WHERE started < $1", before.UnixMicro()); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, "DELETE FROM queries WHERE started <= (SELECT started FROM queries ORDER BY started DESC LIMIT 1 OFFSET $1)", statements)
		return err
	})
}
