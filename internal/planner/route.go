package planner

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/trino"
	"github.com/iceblink/iceblink/internal/plan"
)

// Route says which engine runs a plan, and why. The zero Route is DuckDB, on a server that has no other.
type Route struct {
	// TrinoSQL is set if the plan goes to Trino.
	TrinoSQL string
	Reason   string

	tables []*catalog.Table
}

// Engine returns the name of the engine.
func (r Route) Engine() engine.Name {
	if r.TrinoSQL != "" {
		return engine.Trino
	}
	return engine.DuckDB
}

// Declined reports whether err hands the work back to DuckDB, and then notes why.
func (r *Route) Declined(err error) bool {
	declined, ok := errors.AsType[*trino.Declined](err)
	if ok {
		*r = Route{Reason: declined.Reason}
	}
	return ok
}

// Route sends a plan to Trino if that was asked for or it reads enough, and if
// it translates. Stored says that its rows go into a table.
func (s *Session) Route(r plan.Relation, asked engine.Name, stored bool) (Route, error) {
	route := Route{Reason: "it was asked for"}
	switch {
	case s.Trino == nil && asked == engine.Trino:
		return Route{Reason: "no Trino is configured"}, nil
	case s.Trino == nil:
		return Route{}, nil
	case asked == engine.DuckDB:
		return route, nil
	case asked != engine.Trino:
		bytes, err := s.bytesRead(r)
		route.Reason = fmt.Sprintf("it reads about %s, and the threshold is %s", humanize.Bytes(uint64(bytes)), humanize.Bytes(uint64(s.Trino.Threshold)))
		if err != nil || bytes < s.Trino.Threshold {
			return route, err
		}
	}
	var err error
	source := func(scan *plan.Scan, fields []plan.Field) (string, error) { return s.trinoSource(&route, scan, fields) }
	files := func(scan *plan.Scan) *catalog.FileSet {
		set, _ := s.Files(scan.Table) // Source meets the same error.
		return set
	}
	if route.TrinoSQL, err = trino.Print(s.Env, r, trino.Options{Source: source, Files: files, Stored: stored}); route.Declined(err) {
		err = nil
	}
	return route, err
}

// bytesRead estimates the Parquet that a plan reads, after pruning.
func (s *Session) bytesRead(r plan.Relation) (total int64, _ error) {
	for scan, need := range plan.NeedsOf(r) {
		files, err := s.Files(scan.Table)
		if err != nil {
			return 0, err
		} else if files == nil {
			continue
		}
		total += files.Prune(need.Filter).ColumnBytes(fieldIDs(need.Used(scan.Table)))
	}
	return total, nil
}

func (s *Session) trinoSource(route *Route, scan *plan.Scan, fields []plan.Field) (string, error) {
	files, err := s.Files(scan.Table)
	if err != nil {
		return "", err
	} else if files == nil || scan.Version != plan.Current || s.Lake.HoldsReflections(files.Table().Name()) {
		return "", &trino.Declined{Reason: "it reads " + scan.Table.Name + ", which stays with this server"}
	}
	route.tables = append(route.tables, files.Table())
	return s.Trino.ScanSQL(s.ctx, files, fields)
}

// Confirm is called once Trino has planned a route's SQL. It declines the
// outcome if a column's name may have meant another column by then.
func (s *Session) Confirm(route Route) error {
	for _, pinned := range route.tables {
		latest, err := s.Lake.Table(s.ctx, pinned.Name().Parts(), 0)
		if err != nil {
			return err
		}
		for _, field := range pinned.Current().Fields() {
			was, _ := pinned.Current().Column(field.ID)
			if is, _ := latest.Current().Column(field.ID); is.Name != was.Name || !is.Extends(was) {
				return &trino.Declined{Reason: "the columns of " + DisplayName(pinned.Name()) + " changed meanwhile"}
			}
		}
	}
	return nil
}

// ChooseEngine sets the query's Route. One that reads a reflection stays here.
func (q *Query) ChooseEngine() (err error) {
	if q.rewritten == nil {
		q.Route, err = q.session.Route(q.bound, q.asked, false)
	}
	return err
}

// runOnTrino returns no result and no error if DuckDB is to run the query.
func (q *Query) runOnTrino() (*engine.Result, error) {
	s := q.session
	if err := q.ChooseEngine(); err != nil || q.Route.TrinoSQL == "" {
		return nil, err
	}
	// DuckDB says what the result must look like.
	like, err := s.Engine.Query(s.ctx, engine.Statement{SQL: "SELECT " + plan.NullsSQL(q.Fields), TimeZone: s.Zone})
	if err != nil {
		return nil, err
	}
	like.Close()
	like.Rename(plan.Names(q.Fields))
	result, err := s.Trino.Query(s.ctx, q.Route.TrinoSQL, like)
	if err == nil {
		if err = s.Confirm(q.Route); err == nil {
			q.Route.tables = nil // The history must not keep them.
			return result, nil
		}
		result.Close()
	}
	if q.Route.Declined(err) {
		err = nil
	}
	return nil, err
}
