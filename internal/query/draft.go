package query

import (
	"context"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/refresh"
)

// Draft is a reflection to be, given by its query or by a dataset's columns.
type Draft struct {
	Name, SQL string
	// Dataset is a table or view, spelled as in SQL.
	Dataset string
	// Display makes a raw reflection; Dimensions and Measures an aggregation.
	Display    []string
	Dimensions []Dimension
	Measures   []Measure
	Options    map[string]string
}

// Dimension is a column to group by.
type Dimension struct {
	Column string `json:"column"`
	Grain  string `json:"grain,omitempty" enum:"second,minute,hour,day,week,month,quarter,year" doc:"Truncates a date or time."`
}

// Measure is a column to aggregate.
type Measure struct {
	Column    string   `json:"column"`
	Functions []string `json:"functions,omitempty" enum:"count,sum,min,max,avg,approx_count_distinct" doc:"The default is count, and sum for a number."`
}

// queryText checks that sql is one query, and returns it as a command would keep it.
func queryText(sql string) (string, error) {
	text, err := syntax.Lex(sql)
	if err != nil {
		return "", err
	}
	c := cursor{Text: text}
	if !c.startsQuery() {
		c.expected("a query")
	}
	return c.rest(), c.err
}

func foldKeys(options map[string]string) map[string]string {
	folded := make(map[string]string, len(options))
	for name, value := range options {
		folded[syntax.FoldName(name)] = value
	}
	return folded
}

func (d Draft) command(session *planner.Session) (createReflection, error) {
	columns := len(d.Display) + len(d.Dimensions) + len(d.Measures)
	switch {
	case d.Name == "" || len(d.Name) > maxNameBytes || strings.ContainsRune(d.Name, 0):
		return createReflection{}, fault.Errorf(fault.InvalidInput, "a reflection needs a name of 1 to %d bytes", maxNameBytes)
	case d.SQL != "" && d.Dataset == "" && columns == 0:
		query, err := queryText(d.SQL)
		return createReflection{name: d.Name, query: query, settings: foldKeys(d.Options)}, err
	case d.SQL != "" || d.Dataset == "" || columns == 0 || d.Display != nil && len(d.Display) < columns:
		return createReflection{}, fault.Errorf(fault.InvalidInput, "give sql, or a dataset with display columns, or a dataset with dimensions and measures")
	}
	path, err := parsePath(d.Dataset, "namespace.table")
	if err != nil {
		return createReflection{}, err
	}
	r := datasetReflection{dataset: path, name: d.Name, aggregates: len(d.Display) == 0, settings: foldKeys(d.Options)}
	for _, column := range d.Display {
		r.columns = append(r.columns, plan.QuoteName(column))
	}
	for _, dimension := range d.Dimensions {
		item := plan.QuoteName(dimension.Column)
		if dimension.Grain != "" {
			item = "date_trunc(" + plan.QuoteText(dimension.Grain) + ", " + item + ") AS " + plan.QuoteName(dimension.Column+"_"+dimension.Grain)
		}
		r.columns = append(r.columns, item)
	}
	for _, measure := range d.Measures {
		r.measures = append(r.measures, datasetMeasure{column: measure.Column, functions: measure.Functions})
	}
	return r.spelledOut(session)
}

// Validation is what a draft would become.
type Validation struct {
	// SQL is its query, and Statement the command that would create it.
	SQL, Statement string
	Kind           string
	Fields         []plan.Field
	Sources        []string
	Forecasts      []refresh.Forecast
}

// Validate checks a draft without building it.
func (s *Service) Validate(ctx context.Context, draft Draft) (Validation, error) {
	if err := RequireAdmin(ctx); err != nil {
		return Validation{}, err
	}
	session := s.Session(ctx, 0)
	defer session.Close()
	created, err := draft.command(session)
	if err != nil {
		return Validation{}, locate(err, draft.SQL)
	}
	r, bound, err := created.define(session, s)
	if err != nil {
		return Validation{}, locate(err, draft.SQL)
	}
	v := Validation{
		SQL: created.query, Statement: created.statement(), Kind: bound.Shape.Kind(), Fields: bound.Fields,
		Forecasts: refresh.Forecasts(session, r, bound),
	}
	for _, table := range session.Sources(bound) {
		v.Sources = append(v.Sources, planner.DisplayName(table.Name()))
	}
	return v, nil
}
