package query

import (
	"context"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
)

// datasetReflection is a reflection in Dremio's spelling, by its columns.
type datasetReflection struct {
	dataset []string
	name    string
	// columns are the select items of the display columns or the dimensions.
	columns    []string
	aggregates bool
	measures   []datasetMeasure
	settings   map[string]string
}

type datasetMeasure struct {
	column    string
	functions []string
}

func (c *cursor) alterDataset(dataset []string) command {
	switch {
	case c.accept("drop", "reflection"):
		return dropFromDataset{dataset, dropReflection{c.accept("if", "exists"), c.name()}}
	case c.accept("refresh", "reflections"):
		return refreshDataset{dataset}
	case c.accept("execute"):
		return c.expireSnapshots(dataset)
	}
	r := datasetReflection{dataset: dataset, settings: map[string]string{}}
	if r.aggregates = c.accept("create", "aggregate", "reflection"); !r.aggregates && !c.accept("create", "raw", "reflection") {
		c.expected("CREATE RAW REFLECTION, CREATE AGGREGATE REFLECTION, DROP REFLECTION, REFRESH REFLECTIONS or EXECUTE")
	}
	r.name = c.name()
	c.expect("using")
	column := func() {
		name := plan.QuoteName(c.name())
		if r.aggregates && c.accept("by", "day") {
			name = "CAST(" + name + " AS DATE) AS " + name
		}
		r.columns = append(r.columns, name)
	}
	if !r.aggregates {
		c.expect("display")
	}
	if !r.aggregates || c.accept("dimensions") {
		c.list(column)
	}
	if r.aggregates && c.accept("measures") {
		c.list(func() { r.measures = append(r.measures, c.measure()) })
	}
	c.layout(r.settings)
	return r
}

func (c *cursor) measure() datasetMeasure {
	measure := datasetMeasure{column: c.name()}
	if !c.peek("(") {
		return measure
	}
	c.list(func() {
		if c.accept("approx", "count", "distinct") || c.accept("approximate", "count", "distinct") {
			measure.functions = append(measure.functions, "approx_count_distinct")
			return
		}
		for _, function := range []string{"count", "sum", "min", "max"} {
			if c.accept(function) {
				measure.functions = append(measure.functions, function)
				return
			}
		}
		c.expected("COUNT, SUM, MIN, MAX or APPROX COUNT DISTINCT")
	})
	return measure
}

func (c *cursor) layout(settings map[string]string) {
	for !c.done() {
		switch {
		case c.accept("distribute", "by"):
			// It spreads rows over a cluster's nodes, and one process has none.
			c.names()
		case c.accept("partition", "by") || c.accept("striped", "partition", "by") || c.accept("consolidated", "partition", "by"):
			settings["partition_by"] = strings.Join(c.terms(), ", ")
		case c.accept("localsort", "by"):
			settings["sort_by"] = strings.Join(c.terms(), ", ")
		default:
			c.expected("DISTRIBUTE BY, PARTITION BY or LOCALSORT BY")
		}
	}
}

// spelledOut returns the same reflection as a query.
func (r datasetReflection) spelledOut(session *planner.Session) (createReflection, error) {
	from := " FROM " + quotePath(r.dataset)
	items := slices.Clone(r.columns)
	for _, measure := range r.measures {
		column, functions := plan.QuoteName(measure.column), measure.functions
		if functions == nil {
			_, fields, err := baseSQL(session, "SELECT "+column+from+" WHERE false")
			if err != nil {
				return createReflection{}, err
			}
			if functions = []string{"count"}; fields[0].Type.IsNumeric() {
				functions = append(functions, "sum")
			}
		}
		for _, function := range functions {
			items = append(items, function+"("+column+") AS "+plan.QuoteName(function+"_"+measure.column))
		}
	}
	if r.aggregates {
		items, from = append(items, "count(*) AS row_count"), from+" GROUP BY ALL"
	}
	return createReflection{name: r.name, query: "SELECT " + strings.Join(items, ", ") + from, settings: r.settings}, nil
}

func (r datasetReflection) run(ctx context.Context, s *Service, request Request) (*planner.Virtual, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	created, err := r.spelledOut(session)
	if err != nil {
		return nil, err
	}
	return created.run(ctx, s, request)
}

// reflectionsOn lists the reflections that read a table, or that name a view.
func reflectionsOn(session *planner.Session, dataset []string) ([]*reflections.Reflection, error) {
	dataset, err := session.Qualify(dataset)
	if err != nil {
		return nil, err
	}
	view, isView := session.View(dataset)
	if !isView {
		table, err := session.Table(dataset)
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(session.Set.Reflections(), func(r *reflections.Reflection) bool {
			return !slices.Contains(session.Set.On(table.UUID()), r) &&
				!slices.ContainsFunc(r.Tables, func(t reflections.Frozen) bool { return slices.Equal(t.Name, table.Name().Parts()) })
		}), nil
	}
	return slices.DeleteFunc(session.Set.Reflections(), func(r *reflections.Reflection) bool {
		statement, err := session.ParseSQL(session.Context(), r.SQL)
		return err != nil || !slices.ContainsFunc(statement.Tables, func(use syntax.TableUse) bool { return syntax.Qualifies(use.Path, view.Name) })
	}), nil
}

type dropFromDataset struct {
	dataset []string
	dropReflection
}

func (c dropFromDataset) run(ctx context.Context, s *Service, request Request) (*planner.Virtual, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	on, err := reflectionsOn(session, c.dataset)
	if err != nil {
		return nil, err
	}
	if r, err := session.Set.Reflection(c.name); err == nil && !slices.Contains(on, r) {
		return nil, fault.Errorf(fault.NotFound, "the reflection %q is not on %s", c.name, strings.Join(c.dataset, "."))
	}
	return c.dropReflection.run(ctx, s, request)
}

type refreshDataset struct{ dataset []string }

func (c refreshDataset) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	on, err := reflectionsOn(session, c.dataset)
	if err != nil {
		return nil, err
	}
	records := make([]refresh.Record, len(on))
	for i, r := range on {
		if records[i], err = s.refresher.Refresh(ctx, r.Name, false); err != nil {
			return nil, err
		}
	}
	return refreshReply(records...)
}
