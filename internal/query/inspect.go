package query

import (
	"context"
	"slices"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
	"github.com/iceblink/iceblink/scheduler"
)

// ReflectionReport is a reflection as its caller may know it.
type ReflectionReport struct {
	*reflections.Reflection
	State scheduler.State
	// EditVersion is what an Edit must name.
	EditVersion string
	// Settings hides those of the definition.
	Settings map[string]string
	Sources  []SourceReport
}

// SourceReport is how a reflection stands against one of its tables.
type SourceReport struct {
	Table       *catalog.Table
	Rows, Bytes int64
	// Reflected is the snapshot that it has taken in, or 0.
	Reflected int64
}

func (s *Service) report(session *planner.Session, r *reflections.Reflection) ReflectionReport {
	report := ReflectionReport{Reflection: r, State: s.stateOf(session, r), EditVersion: versionOf(r), Settings: visibleSettings(session, r)}
	bound, err := session.BindDefinition(r)
	if err != nil {
		return report
	}
	for _, table := range session.Sources(bound) {
		source := SourceReport{Table: table}
		if files, err := table.Current().Files(session.Context()); err == nil {
			source.Rows, source.Bytes = files.Rows(), files.Bytes()
		}
		if r.Version != nil {
			state, _ := r.Version.Source(table.UUID())
			source.Reflected = state.SnapshotID
		}
		report.Sources = append(report.Sources, source)
	}
	return report
}

// Reflections reports on those that the caller may know of, by name.
func (s *Service) Reflections(ctx context.Context) []ReflectionReport {
	session := s.Session(ctx, 0)
	defer session.Close()
	var reports []ReflectionReport
	for _, r := range session.Set.Reflections() {
		reports = append(reports, s.report(session, r))
	}
	return reports
}

// Reflection reports on one.
func (s *Service) Reflection(ctx context.Context, name string) (ReflectionReport, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	r, err := session.Set.Reflection(name)
	if err != nil {
		return ReflectionReport{}, err
	}
	return s.report(session, r), nil
}

// Refreshes lists the recorded refreshes of one reflection, or of all if name is "", the newest first.
func (s *Service) Refreshes(ctx context.Context, name string) ([]refresh.Record, error) {
	return inSession(ctx, s, func(session *planner.Session) ([]refresh.Record, error) {
		if _, err := session.Set.Reflection(name); name != "" && err != nil {
			return nil, err
		}
		records, err := s.refreshes(session)
		slices.Reverse(records)
		return slices.DeleteFunc(records, func(r refresh.Record) bool {
			return name != "" && reflections.Key(r.Reflection) != reflections.Key(name)
		}), err
	})
}

// DatasetReport is a table or view in detail.
type DatasetReport struct {
	Dataset
	Fields      []plan.Field
	Reflections []string
	// Table and Files are nil for a view.
	Table *catalog.Table
	Files *catalog.FileSet
	// Broken says why a view, or a table's files, cannot be read.
	Broken error
}

// Dataset reports on the table or view with a name as SQL spells it.
func (s *Service) Dataset(ctx context.Context, name string) (DatasetReport, error) {
	path, err := parsePath(name, "namespace.table")
	if err != nil {
		return DatasetReport{}, err
	}
	return inSession(ctx, s, func(session *planner.Session) (report DatasetReport, err error) {
		if path, err = session.Qualify(path); err != nil {
			return report, err
		}
		if view, ok := session.View(path); ok {
			report.Dataset = Dataset{reflections.NameOf(view.Name), &view}
			if report.Fields, report.Broken = session.DescribeView(view); report.Broken != nil && session.Scope != nil {
				return DatasetReport{}, report.Broken
			}
		} else if report.Table, err = session.Table(path); err != nil {
			return report, err
		} else {
			report.Name, report.Fields = report.Table.Name(), report.Table.Current().Fields()
			report.Files, report.Broken = report.Table.Current().Files(ctx)
		}
		on, err := reflectionsOn(session, path)
		for _, r := range on {
			report.Reflections = append(report.Reflections, r.Name)
		}
		return report, err
	})
}

// Explanation is how a query would run.
type Explanation struct {
	Fields      []plan.Field
	Reflections []string
	*store.Profile
}

// Explain plans a query without running it.
func (s *Service) Explain(ctx context.Context, request Request) (Explanation, error) {
	text, command, err := parse(ctx, request)
	if err == nil && command != nil {
		err = fault.Errorf(fault.InvalidQuery, "only a query can be explained; send it without EXPLAIN")
	}
	if err != nil {
		return Explanation{}, locate(err, request.SQL)
	}
	return planOnly(ctx, s, request, func(session *planner.Session) (Explanation, error) {
		query, err := planQuery(session, text, request)
		if err != nil {
			return Explanation{}, err
		}
		return Explanation{query.Fields, query.Reflections, profileOf(query.Acceleration)}, nil
	})
}

// CatalogHealth checks the catalogs that the caller may read. Only an admin is told why one fails.
func (s *Service) CatalogHealth(ctx context.Context) []catalog.Health {
	report := s.Lake.Health(ctx, s.Catalogs(ctx))
	for i, health := range report {
		if health.Err != nil && RequireAdmin(ctx) != nil {
			report[i].Err = fault.Errorf(fault.Unavailable, "the catalog does not answer")
		}
	}
	return report
}

// Limits returns the limits in force.
func (s *Service) Limits() Limits { return s.limits }
