package rest

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
)

func (a *API) catalogOperations(r *routes) {
	operation(r, spec{readers, "GET /catalog/namespaces", "listNamespaces", "List the namespaces"}, a.listNamespaces)
	operation(r, spec{readers, "GET /catalog/datasets", "listDatasets", "List the tables and views"}, a.listDatasets)
	operation(r, spec{readers, "GET /catalog/datasets/{name}", "getDataset", "Get a table with its snapshots, or a view"}, a.getDataset)
	operation(r, spec{readers, "GET /views", "listViews", "List the views"}, a.listViews)
	operation(r, spec{readers, "GET /views/{name}", "getView", "Get a view"}, a.getView)
	operation(r, spec{admins, "PUT /views/{name}", "putView", "Create or replace a view"}, a.putView)
	action(r, spec{admins, "DELETE /views/{name}", "dropView", "Drop a view"},
		func(ctx context.Context, in *byName) error { return a.Queries.DropView(ctx, in.Name) })
}

// snapshotID is a string, since JavaScript would round the number.
type snapshotID string

// idOf is empty for no snapshot.
func idOf(snapshot int64) snapshotID {
	if snapshot == 0 {
		return ""
	}
	return snapshotID(strconv.FormatInt(snapshot, 10))
}

type namespace struct {
	Catalog   string   `json:"catalog"`
	Namespace []string `json:"namespace"`
	SQLName   string   `json:"sql_name"`
}

func (a *API) listNamespaces(ctx context.Context, _ *struct{}) ([]namespace, error) {
	names, err := a.Queries.Namespaces(ctx)
	return mapped(names, func(n catalog.Name) namespace { return namespace{n.Catalog, n.Namespace, a.Queries.SQLName(n)} }), err
}

// Dataset names a table or view.
type Dataset struct {
	Catalog   string   `json:"catalog"`
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
	SQLName   string   `json:"sql_name" doc:"The name as SQL and the paths of this API take it."`
	Kind      string   `json:"kind" enum:"table,view"`
}

func (a *API) datasetOf(d query.Dataset) Dataset {
	kind := "table"
	if d.View != nil {
		kind = "view"
	}
	return Dataset{d.Name.Catalog, d.Name.Namespace, d.Name.Table, a.Queries.SQLName(d.Name), kind}
}

func (a *API) listDatasets(ctx context.Context, _ *struct{}) ([]Dataset, error) {
	all, err := a.Queries.Datasets(ctx)
	return mapped(all, a.datasetOf), err
}

type datasetDetail struct {
	Dataset
	Columns     []column `json:"columns"`
	Reflections []string `json:"reflections"`
	Error       string   `json:"error,omitempty" doc:"Why the view, or the table's files, cannot be read."`
	SQL         string   `json:"sql,omitempty" doc:"A view's query."`

	Rows          *int64     `json:"rows,omitempty" doc:"The rows in a table's data files, before delete files are applied."`
	Bytes         *int64     `json:"bytes,omitempty"`
	Files         *int       `json:"files,omitempty"`
	FormatVersion int        `json:"format_version,omitempty"`
	Partitioning  []string   `json:"partitioning"`
	SnapshotCount int        `json:"snapshot_count"`
	Snapshots     []snapshot `json:"snapshots" doc:"The newest first."`
}

type snapshot struct {
	ID          snapshotID `json:"id"`
	Parent      snapshotID `json:"parent,omitempty"`
	Current     bool       `json:"current"`
	Time        time.Time  `json:"time"`
	Operation   string     `json:"operation"`
	AddedRows   int64      `json:"added_rows"`
	DeletedRows int64      `json:"deleted_rows" doc:"Those of removed data files, and the entries of new delete files."`
	TotalRows   *int64     `json:"total_rows,omitempty" doc:"Absent if its writer did not say."`
}

func snapshotOf(s *catalog.Snapshot) snapshot {
	count := func(key string) int64 {
		n, _ := strconv.ParseInt(s.Summary()[key], 10, 64) // A writer leaves out what is zero.
		return n
	}
	out := snapshot{
		ID: idOf(s.ID), Parent: idOf(s.ParentID()), Current: s.ID == s.Table.Current().ID, Time: s.Time(), Operation: s.Operation(),
		AddedRows:   count("added-records"),
		DeletedRows: count("deleted-records") + count("added-position-deletes") + count("added-equality-deletes"),
	}
	if _, ok := s.Summary()["total-records"]; ok {
		out.TotalRows = new(count("total-records"))
	}
	return out
}

func (a *API) getDataset(ctx context.Context, in *struct {
	Name      string `path:"name" example:"security.auth_events"`
	Snapshots int    `query:"snapshots" default:"100" minimum:"0" doc:"The most snapshots to list."`
},
) (datasetDetail, error) {
	report, err := a.Queries.Dataset(ctx, in.Name)
	if err != nil {
		return datasetDetail{}, err
	}
	detail := datasetDetail{Dataset: a.datasetOf(report.Dataset), Columns: columnsOf(report.Fields), Reflections: report.Reflections}
	if report.Broken != nil {
		detail.Error = report.Broken.Error()
	}
	if report.View != nil {
		detail.SQL = report.View.Query()
		return detail, nil
	}
	if files := report.Files; files != nil {
		detail.Rows, detail.Bytes, detail.Files = new(files.Rows()), new(files.Bytes()), new(files.Len())
	}
	snapshots := report.Table.Snapshots()
	slices.Reverse(snapshots)
	detail.FormatVersion, detail.Partitioning, detail.SnapshotCount = report.Table.FormatVersion(), mapped(report.Table.Partitioning(), catalog.Term.String), len(snapshots)
	detail.Snapshots = mapped(snapshots[:min(len(snapshots), in.Snapshots)], snapshotOf)
	return detail, nil
}

type view struct {
	Dataset
	SQL        string `json:"sql"`
	Reflection string `json:"reflection,omitempty" doc:"The one that materializes it."`
}

func (a *API) viewOf(d query.Dataset) view {
	return view{a.datasetOf(d), d.View.Query(), d.View.Reflection}
}

func (a *API) listViews(ctx context.Context, _ *struct{}) ([]view, error) {
	return mapped(a.Queries.Views(ctx), a.viewOf), nil
}

func (a *API) getView(ctx context.Context, in *byName) (view, error) {
	report, err := a.Queries.Dataset(ctx, in.Name)
	if err != nil {
		return view{}, err
	} else if report.View == nil {
		return view{}, fault.Errorf(fault.NotFound, "%s is a table, not a view", in.Name)
	}
	return a.viewOf(report.Dataset), nil
}

type viewDefinition struct {
	SQL          string `json:"sql"`
	Materialized bool   `json:"materialized,omitempty" doc:"Keeps a reflection of all its rows."`
}

func (a *API) putView(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body viewDefinition
},
) (view, error) {
	if err := a.Queries.PutView(ctx, in.Name, in.Body.SQL, in.Body.Materialized); err != nil {
		return view{}, err
	}
	return a.getView(ctx, &byName{in.Name})
}
