package query

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections/advisor"
)

const timestamp = string(plan.TimestampTZ)

// systemTable returns the rows of a table of sys or information_schema, or nil.
func (s *Service) systemTable(ctx context.Context, name string) (*planner.Virtual, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	switch name {
	case "sys.reflections":
		return s.reflectionsTable(session)
	case "sys.refreshes":
		return s.refreshesTable(session)
	case "sys.ledger":
		return s.ledgerTable(ctx)
	case "sys.queries":
		return s.queriesTable(ctx)
	case "information_schema.schemata":
		return schemataTable(session)
	case "information_schema.tables", "information_schema.views", "information_schema.columns":
		return datasetsTable(session, strings.TrimPrefix(name, "information_schema."))
	}
	return nil, nil
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// shownQueries is how many of the latest statements sys.queries has.
const shownQueries = 10_000

const (
	queriesColumns = "id VARCHAR, started " + timestamp + ", user_name VARCHAR, protocol VARCHAR, kind VARCHAR, state VARCHAR, sql VARCHAR, " +
		"elapsed_ms DOUBLE, rows BIGINT, reflections VARCHAR[], cached BOOLEAN, verdicts JSON, rewritten_sql VARCHAR, error VARCHAR, engine VARCHAR"
	queriesSQL = `SELECT id, started, "user" AS user_name, protocol, kind, state, statement AS sql, elapsed_ms, "rows",
		coalesce(reflections, []) AS reflections, cached, CASE WHEN profile IS NOT NULL THEN coalesce(profile.verdicts, '[]'::JSON) END AS verdicts,
		profile.rewritten_sql, error, engine
	FROM read_json(%s, format = 'newline_delimited', hive_partitioning = false, columns = {
		id: 'VARCHAR', started: 'TIMESTAMPTZ', "user": 'VARCHAR', protocol: 'VARCHAR', kind: 'VARCHAR', state: 'VARCHAR', statement: 'VARCHAR',
		elapsed_ms: 'DOUBLE', "rows": 'BIGINT', reflections: 'VARCHAR[]', cached: 'BOOLEAN',
		profile: 'STRUCT(verdicts JSON, rewritten_sql VARCHAR)', error: 'VARCHAR', engine: 'VARCHAR'})`
)

// queriesTable goes through a file, since long statements can add up to hundreds of megabytes.
func (s *Service) queriesTable(ctx context.Context) (*planner.Virtual, error) {
	if err := s.FlushHistory(ctx); err != nil {
		return nil, err
	}
	dir, err := s.Lake.ScratchDir()
	if err != nil {
		return nil, err
	}
	release := func() { _ = os.RemoveAll(dir) } // The next start clears what is left.
	file, err := os.Create(filepath.Join(dir, "queries.json"))
	if err == nil {
		out := bufio.NewWriterSize(file, 64<<10)
		err = cmp.Or(s.store.ExportQueries(ctx, out, PrincipalOf(ctx).ownOnly(), shownQueries), out.Flush(), file.Close())
	}
	if err != nil {
		release()
		return nil, err
	}
	return &planner.Virtual{Fields: fieldsOf(queriesColumns), SQL: fmt.Sprintf(queriesSQL, plan.QuoteText(file.Name())), Release: release}, nil
}

func schemataTable(session *planner.Session) (*planner.Virtual, error) {
	all, err := namespaces(session)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, namespace := range all {
		rows = append(rows, []any{namespace.Catalog, strings.Join(namespace.Namespace, ".")})
	}
	return table("catalog_name VARCHAR, schema_name VARCHAR", rows)
}

func datasetsTable(session *planner.Session, which string) (*planner.Virtual, error) {
	all, err := datasets(session)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, d := range all {
		add := func(values ...any) {
			rows = append(rows, append([]any{d.Name.Catalog, strings.Join(d.Name.Namespace, "."), d.Name.Table}, values...))
		}
		switch {
		case which == "columns":
			fields, err := d.fields(session)
			if err != nil {
				return nil, err
			}
			for i, field := range fields {
				add(field.Name, i+1, field.Type, "YES")
			}
		case which == "tables" && d.View == nil:
			add("BASE TABLE")
		case which == "tables":
			add("VIEW")
		case d.View != nil:
			add(d.View.SQL)
		}
	}
	return table("table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, "+map[string]string{
		"tables":  "table_type VARCHAR",
		"views":   "view_definition VARCHAR",
		"columns": "column_name VARCHAR, ordinal_position INTEGER, data_type VARCHAR, is_nullable VARCHAR",
	}[which], rows)
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}

func (s *Service) reflectionsTable(session *planner.Session) (*planner.Virtual, error) {
	var rows [][]any
	for _, r := range session.Set.Reflections() {
		state := s.stateOf(session, r)
		var refreshed, failingSince, stage, progress any
		failures := 0
		if r.Version != nil {
			refreshed = r.Version.Started()
		}
		if state.Failure != nil {
			failures, failingSince = state.Failure.Attempts, state.Failure.Since
		}
		if state.Job != nil {
			stage, progress = state.Job.Stage, state.Job.Progress
		}
		rows = append(rows, []any{
			r.Name, orNull(state.Kind), state.Status, orNull(state.Cause), state.Sources, state.Rows, state.Bytes, refreshed,
			state.Lag.Seconds(), r.Policy(), timeOrNull(state.Next), orNull(state.Waiting), stage, progress, failures, failingSince,
			r.SQL, visibleSettings(session, r), planner.DisplayName(r.StorageTable()), r.Created,
		})
	}
	return table("name VARCHAR, kind VARCHAR, status VARCHAR, cause VARCHAR, sources VARCHAR[], rows BIGINT, bytes BIGINT, refreshed "+timestamp+
		", lag_seconds DOUBLE, policy VARCHAR, next_refresh "+timestamp+", waiting_for VARCHAR, stage VARCHAR, progress DOUBLE, failures INTEGER"+
		", failing_since "+timestamp+", sql VARCHAR, options JSON, storage VARCHAR, created "+timestamp, rows)
}

func (s *Service) refreshesTable(session *planner.Session) (*planner.Virtual, error) {
	records, err := s.refreshes(session)
	if err != nil {
		return nil, err
	}
	rows := make([][]any, len(records))
	for i, record := range records {
		rows[i] = append(refreshRow(record), record.Started, record.LagSeconds, orNull(record.Error))
	}
	return table(refreshColumns+", started "+timestamp+", lag_seconds DOUBLE, error VARCHAR", rows)
}

func (s *Service) ledgerTable(ctx context.Context) (*planner.Virtual, error) {
	if err := RequireAdmin(ctx); err != nil {
		return nil, err
	}
	ledger, err := s.Advisor.Ledger(ctx, advisor.DefaultWindow, "")
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, a := range ledger.Reflections {
		flags := []advisor.FlagKind{}
		for _, flag := range a.Flags {
			flags = append(flags, flag.Kind)
		}
		rows = append(rows, []any{
			a.Name, a.Queries, a.LastUsed, a.SavedMS, a.SavedEstimatedMS, a.Refreshes, a.RefreshMS, a.Bytes, a.StorageMS, a.NetMS, flags, a.Autopilot,
		})
	}
	return table("reflection VARCHAR, queries BIGINT, last_used "+timestamp+", saved_ms DOUBLE, saved_estimated_ms DOUBLE, refreshes BIGINT, "+
		"refresh_ms DOUBLE, bytes BIGINT, storage_ms DOUBLE, net_ms DOUBLE, flags VARCHAR[], autopilot BOOLEAN", rows)
}
