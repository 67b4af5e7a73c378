package rest

import (
	"cmp"
	"context"
	"time"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/refresh"
)

func (a *API) reflectionOperations(r *routes) {
	operation(r, spec{readers, "GET /reflections", "listReflections", "List the reflections"}, a.listReflections)
	operation(r, spec{admins, "POST /reflections", "createReflection", "Create a reflection"}, a.createReflection)
	operation(r, spec{admins, "POST /validate", "validateReflection", "Check a reflection without building it"}, a.validateReflection)
	operation(r, spec{readers, "GET /reflections/{name}", "getReflection", "Get a reflection"}, a.getReflection)
	operation(r, spec{admins, "PATCH /reflections/{name}", "editReflection", "Edit, enable or disable a reflection"}, a.editReflection)
	action(r, spec{admins, "DELETE /reflections/{name}", "dropReflection", "Drop a reflection and its storage"},
		func(ctx context.Context, in *byName) error { return a.Queries.DropReflection(ctx, in.Name) })
	operation(r, spec{admins, "POST /reflections/{name}/refresh", "refreshReflection", "Refresh a reflection"}, a.refreshReflection)
	action(r, spec{admins, "POST /reflections/{name}/cancel", "cancelRefresh", "Stop a reflection's running refresh"},
		func(ctx context.Context, in *byName) error { return a.Queries.CancelRefresh(ctx, in.Name) })
	operation(r, spec{readers, "GET /refreshes", "listRefreshes", "List refreshes, the newest first"}, a.listRefreshes)
}

type byName struct {
	Name string `path:"name"`
}

type reflection struct {
	Name        string            `json:"name"`
	Kind        string            `json:"kind,omitempty" enum:"raw,aggregation" doc:"Absent while its query does not bind."`
	Status      planner.Status    `json:"status" enum:"current,behind,building,outdated,invalid,unreachable,disabled,failing"`
	Cause       string            `json:"cause,omitempty" doc:"Why it has that status."`
	Enabled     bool              `json:"enabled"`
	SQL         string            `json:"sql"`
	Options     map[string]string `json:"options"`
	Version     string            `json:"version" doc:"An edit must name it."`
	Created     time.Time         `json:"created"`
	Storage     string            `json:"storage" doc:"The Iceberg table that holds it."`
	Rows        int64             `json:"rows"`
	Bytes       int64             `json:"bytes"`
	SourceRows  int64             `json:"source_rows"`
	SourceBytes int64             `json:"source_bytes"`
	Sources     []source          `json:"sources"`
	BuiltFrom   []string          `json:"built_from,omitempty" doc:"The reflections that its last full build read in place of its sources."`
	Refreshed   *time.Time        `json:"refreshed,omitempty" doc:"When its latest refresh began."`
	LagSeconds  float64           `json:"lag_seconds"`
	NextRefresh *time.Time        `json:"next_refresh,omitempty"`
	Waiting     string            `json:"waiting,omitempty" doc:"What a refresh that is due is waiting for."`
	Failure     *refreshFailure   `json:"failure,omitempty"`
	Job         *refreshJob       `json:"job,omitempty" doc:"The refresh that is running."`
}

type source struct {
	Name              string     `json:"name"`
	SQLName           string     `json:"sql_name"`
	Rows              int64      `json:"rows"`
	Bytes             int64      `json:"bytes"`
	Fresh             bool       `json:"fresh" doc:"The reflection has taken in the current snapshot."`
	ReflectedSnapshot snapshotID `json:"reflected_snapshot,omitempty"`
	CurrentSnapshot   snapshotID `json:"current_snapshot,omitempty"`
	Changed           *time.Time `json:"changed,omitempty" doc:"When the current snapshot was written."`
}

type refreshFailure struct {
	Cause    string     `json:"cause"`
	Code     fault.Code `json:"code"`
	Since    time.Time  `json:"since"`
	Attempts int        `json:"attempts"`
}

type refreshJob struct {
	Started  time.Time     `json:"started"`
	Stage    refresh.Stage `json:"stage"`
	Progress float64       `json:"progress" doc:"From 0 to 1 within the stage."`
}

func (a *API) reflectionOf(report query.ReflectionReport) reflection {
	state := report.State
	r := reflection{
		Name: report.Name, Kind: state.Kind, Status: state.Status, Cause: state.Cause, Enabled: !report.Disabled, SQL: report.SQL,
		Options: report.Settings, Version: report.EditVersion, Created: report.Created.UTC(), Storage: planner.DisplayName(report.StorageTable()),
		Rows: state.Rows, Bytes: state.Bytes, LagSeconds: state.Lag.Seconds(), NextRefresh: instant(state.Next), Waiting: state.Waiting,
	}
	if report.Version != nil {
		r.Refreshed, r.BuiltFrom = instant(report.Version.Started()), report.Version.BuiltFrom
	}
	if f := state.Failure; f != nil {
		r.Failure = &refreshFailure{f.Cause, f.Code, f.Since.UTC(), f.Attempts}
	}
	if job := state.Job; job != nil {
		r.Job = &refreshJob{job.Started.UTC(), job.Stage, job.Progress}
	}
	for _, s := range report.Sources {
		current := s.Table.Current()
		r.SourceRows, r.SourceBytes = r.SourceRows+s.Rows, r.SourceBytes+s.Bytes
		r.Sources = append(r.Sources, source{
			Name: planner.DisplayName(s.Table.Name()), SQLName: a.Queries.SQLName(s.Table.Name()), Rows: s.Rows, Bytes: s.Bytes,
			Fresh:             report.Ready() && s.Reflected == current.ID,
			ReflectedSnapshot: idOf(s.Reflected), CurrentSnapshot: idOf(current.ID), Changed: instant(current.Time()),
		})
	}
	return r
}

func (a *API) listReflections(ctx context.Context, _ *struct{}) ([]reflection, error) {
	return mapped(a.Queries.Reflections(ctx), a.reflectionOf), nil
}

func (a *API) getReflection(ctx context.Context, in *byName) (reflection, error) {
	report, err := a.Queries.Reflection(ctx, in.Name)
	if err != nil {
		return reflection{}, err
	}
	return a.reflectionOf(report), nil
}

// Design is a reflection by its query, or by a dataset's columns. It is
// exported only because huma skips an embedded type that is not.
type Design struct {
	SQL        string            `json:"sql,omitempty" doc:"A SELECT. Without it, give a dataset and its columns."`
	Dataset    string            `json:"dataset,omitempty" example:"security.auth_events"`
	Display    []string          `json:"display,omitempty" doc:"The columns of a raw reflection."`
	Dimensions []query.Dimension `json:"dimensions,omitempty"`
	Measures   []query.Measure   `json:"measures,omitempty"`
	Options    map[string]string `json:"options,omitempty" doc:"As in CREATE REFLECTION ... WITH."`
}

func (d Design) draft(name string) query.Draft {
	return query.Draft{Name: name, SQL: d.SQL, Dataset: d.Dataset, Display: d.Display, Dimensions: d.Dimensions, Measures: d.Measures, Options: d.Options}
}

type newReflection struct {
	Name string `json:"name"`
	Design
	Wait *bool `json:"wait,omitempty" doc:"false returns before the first build."`
}

func (a *API) createReflection(ctx context.Context, in *struct{ Body newReflection }) (reflection, error) {
	if err := a.Queries.CreateReflection(ctx, in.Body.draft(in.Body.Name), !isFalse(in.Body.Wait)); err != nil {
		return reflection{}, err
	}
	return a.getReflection(ctx, &byName{in.Body.Name})
}

type draftReflection struct {
	Name string `json:"name,omitempty"`
	Design
}

type validation struct {
	SQL       string            `json:"sql" doc:"The reflection's query."`
	Statement string            `json:"statement" doc:"The command that would create it."`
	Kind      string            `json:"kind" enum:"raw,aggregation"`
	Columns   []column          `json:"columns"`
	Sources   []string          `json:"sources"`
	Forecasts []refreshForecast `json:"forecasts" doc:"How it would refresh after each kind of change."`
}

type refreshForecast struct {
	Change string       `json:"change"`
	Mode   refresh.Mode `json:"mode" enum:"full,incremental"`
	Reason string       `json:"reason"`
}

func (a *API) validateReflection(ctx context.Context, in *struct{ Body draftReflection }) (validation, error) {
	v, err := a.Queries.Validate(ctx, in.Body.draft(cmp.Or(in.Body.Name, "draft")))
	return validation{
		SQL: v.SQL, Statement: v.Statement, Kind: v.Kind,
		Columns: columnsOf(v.Fields), Sources: v.Sources,
		Forecasts: mapped(v.Forecasts, func(f refresh.Forecast) refreshForecast { return refreshForecast{f.Change, f.Mode, f.Reason} }),
	}, err
}

type reflectionEdit struct {
	Version string            `json:"version" doc:"As it was read. If it has changed since, the edit is a conflict."`
	SQL     *string           `json:"sql,omitempty" doc:"A new query is built before it takes the old one's place."`
	Options map[string]string `json:"options,omitempty" doc:"These take the place of all the old ones."`
	Enabled *bool             `json:"enabled,omitempty"`
}

func (a *API) editReflection(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body reflectionEdit
},
) (reflection, error) {
	if err := a.Queries.EditReflection(ctx, in.Name, query.Edit(in.Body)); err != nil {
		return reflection{}, err
	}
	return a.getReflection(ctx, &byName{in.Name})
}

type refreshRequest struct {
	Full bool  `json:"full,omitempty" doc:"Rebuilds it from its sources."`
	Wait *bool `json:"wait,omitempty" doc:"false returns at once, with the mode none."`
}

type refreshRecord struct {
	Reflection   string        `json:"reflection"`
	Started      time.Time     `json:"started"`
	ElapsedMS    float64       `json:"elapsed_ms"`
	Mode         refresh.Mode  `json:"mode" enum:"full,incremental,none"`
	Reason       string        `json:"reason"`
	Engine       engine.Name   `json:"engine,omitempty" enum:"duckdb,trino" doc:"What computed the rows."`
	EngineReason string        `json:"engine_reason,omitempty" doc:"Absent on a server that has no Trino."`
	Sources      []refreshStep `json:"sources"`
	SourceRows   int64         `json:"source_rows" doc:"How many rows of the sources were new or removed."`
	RowsWritten  int64         `json:"rows_written"`
	BytesWritten int64         `json:"bytes_written"`
	LagSeconds   float64       `json:"lag_seconds" doc:"How far behind it was."`
	Error        string        `json:"error,omitempty"`
}

type refreshStep struct {
	Table string     `json:"table"`
	From  snapshotID `json:"from,omitempty"`
	To    snapshotID `json:"to,omitempty"`
}

func refreshOf(r refresh.Record) refreshRecord {
	return refreshRecord{
		Reflection: r.Reflection, Started: r.Started.UTC(), ElapsedMS: r.Millis, Mode: r.Mode, Reason: r.Reason, Engine: r.Engine, EngineReason: r.EngineReason,
		SourceRows: r.SourceRows, RowsWritten: r.RowsWritten, BytesWritten: r.BytesWritten, LagSeconds: r.LagSeconds, Error: r.Error,
		Sources: mapped(r.Sources, func(s refresh.Step) refreshStep { return refreshStep{s.Table, idOf(s.From), idOf(s.To)} }),
	}
}

func (a *API) refreshReflection(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body *refreshRequest
},
) (refreshRecord, error) {
	request := cmp.Or(in.Body, &refreshRequest{})
	if isFalse(request.Wait) {
		started := refreshRecord{Reflection: in.Name, Started: time.Now().UTC(), Mode: refresh.None, Reason: "the refresh runs in the background"}
		return started, a.Queries.StartRefresh(ctx, in.Name, request.Full)
	}
	record, err := a.Queries.RefreshReflection(ctx, in.Name, request.Full)
	return refreshOf(record), err
}

func (a *API) listRefreshes(ctx context.Context, in *struct {
	Reflection string `query:"reflection"`
	Limit      int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
},
) ([]refreshRecord, error) {
	records, err := a.Queries.Refreshes(ctx, in.Reflection)
	return mapped(records[:min(len(records), in.Limit)], refreshOf), err
}
