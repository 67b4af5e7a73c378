package query

import (
	"context"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
)

const timestamp = string(plan.TimestampTZ)

// systemTable returns the rows of a table of sys or information_schema, or nil.
func (s *Service) systemTable(ctx context.Context, name string) (*planner.Virtual, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	switch name {
	case "sys.reflections":
		return reflectionsTable(session)
	case "sys.refreshes":
		return s.refreshesTable(ctx)
	case "sys.queries":
		return s.queriesTable()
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

func reflectionsTable(session *planner.Session) (*planner.Virtual, error) {
	var rows [][]any
	for _, r := range session.Set.Reflections() {
		state := session.StateOf(r)
		var refreshed any
		if r.Version != nil {
			refreshed = r.Version.Started()
		}
		rows = append(rows, []any{
			r.Name, orNull(state.Kind), state.Status, orNull(state.Cause), state.Sources, state.Rows, state.Bytes, refreshed,
			state.Lag.Seconds(), r.SQL, r.Settings, planner.DisplayName(r.StorageTable()), r.Created,
		})
	}
	return table("name VARCHAR, kind VARCHAR, status VARCHAR, cause VARCHAR, sources VARCHAR[], rows BIGINT, bytes BIGINT, refreshed "+timestamp+
		", lag_seconds DOUBLE, sql VARCHAR, options JSON, storage VARCHAR, created "+timestamp, rows)
}

func (s *Service) refreshesTable(ctx context.Context) (*planner.Virtual, error) {
	records, err := s.refresher.History(ctx)
	if err != nil {
		return nil, err
	}
	rows := make([][]any, len(records))
	for i, record := range records {
		rows[i] = append(refreshRow(record), record.Started, orNull(record.Error))
	}
	return table(refreshColumns+", started "+timestamp+", error VARCHAR", rows)
}

func (s *Service) queriesTable() (*planner.Virtual, error) {
	var rows [][]any
	for _, r := range s.Recent() {
		var failure any
		if r.Err != nil {
			failure = r.Err.Error()
		}
		rows = append(rows, []any{
			r.ID, r.Started, r.SQL, float64(r.Elapsed.Microseconds()) / 1000, r.Rows, append([]string{}, r.Reflections...),
			describeVerdicts(r.Acceleration), orNull(r.RewrittenSQL()), failure,
		})
	}
	return table("id VARCHAR, started "+timestamp+", sql VARCHAR, elapsed_ms DOUBLE, rows BIGINT, reflections VARCHAR[], "+
		"verdicts JSON, rewritten_sql VARCHAR, error VARCHAR", rows)
}

func schemataTable(session *planner.Session) (*planner.Virtual, error) {
	var rows [][]any
	for _, catalogName := range session.Lake.Catalogs() {
		namespaces, err := session.Lake.ListNamespaces(session.Context(), catalogName)
		if err != nil {
			return nil, err
		}
		for _, namespace := range namespaces {
			if !session.Lake.HoldsReflections(namespace) {
				rows = append(rows, []any{catalogName, strings.Join(namespace.Namespace, ".")})
			}
		}
	}
	return table("catalog_name VARCHAR, schema_name VARCHAR", rows)
}

// dataset is a table or a view.
type dataset struct {
	name catalog.Name
	view *reflections.View
}

func datasets(session *planner.Session) ([]dataset, error) {
	var all []dataset
	for _, catalogName := range session.Lake.Catalogs() {
		names, err := session.ListTables(catalogName)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			all = append(all, dataset{name: name})
		}
	}
	for _, view := range session.Set.Views() {
		all = append(all, dataset{reflections.NameOf(view.Name), &view})
	}
	return all, nil
}

func (d dataset) fields(session *planner.Session) ([]plan.Field, error) {
	if d.view != nil {
		return session.DescribeView(*d.view)
	}
	found, err := session.Table(d.name.Parts())
	if err != nil {
		return nil, err
	}
	return found.Current().Fields(), nil
}

func datasetsTable(session *planner.Session, which string) (*planner.Virtual, error) {
	all, err := datasets(session)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, d := range all {
		add := func(values ...any) {
			rows = append(rows, append([]any{d.name.Catalog, strings.Join(d.name.Namespace, "."), d.name.Table}, values...))
		}
		switch {
		case which == "columns":
			// A broken view or an unreadable table must not hide the others.
			fields, err := d.fields(session)
			if fault.Is(err, fault.Unavailable) || session.Context().Err() != nil {
				return nil, err
			}
			for i, field := range fields {
				add(field.Name, i+1, field.Type, "YES")
			}
		case which == "tables" && d.view == nil:
			add("BASE TABLE")
		case which == "tables":
			add("VIEW")
		case d.view != nil:
			add(d.view.SQL)
		}
	}
	return table("table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, "+map[string]string{
		"tables":  "table_type VARCHAR",
		"views":   "view_definition VARCHAR",
		"columns": "column_name VARCHAR, ordinal_position INTEGER, data_type VARCHAR, is_nullable VARCHAR",
	}[which], rows)
}
