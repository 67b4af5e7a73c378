package rest

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"github.com/iceblink/iceblink/internal/store"
)

func (a *API) historyOperations(r *routes) {
	operation(r, spec{readers, "GET /queries", "listQueries", "List statements, running ones too, the newest first"}, a.listQueries)
	operation(r, spec{readers, "GET /queries/{id}", "getQuery", "Get a statement's state and profile"},
		func(ctx context.Context, in *byID) (store.Profiled, error) { return a.Queries.Query(ctx, in.ID) })
	action(r, spec{readers, "POST /queries/{id}/cancel", "cancelQuery", "Stop a statement, however it was sent"},
		func(ctx context.Context, in *byID) error { return a.Queries.Cancel(ctx, in.ID) })

	op := r.stream(spec{readers, "POST /queries", "submitQuery", "Start a statement, and keep its result on the server"}, a.submit)
	op.RequestBody = &huma.RequestBody{Required: true, Content: jsonContent[queryRequest](r)}
	delete(op.Responses, "200")
	op.Responses["202"] = &huma.Response{Description: "Accepted", Content: jsonContent[submitted](r)}

	op = r.stream(spec{readers, "GET /queries/{id}/rows", "getRows", "Wait for a submitted statement, and get a page of its rows"}, a.page)
	count := &huma.Schema{Type: huma.TypeInteger, Minimum: new(0.0)}
	op.Parameters = []*huma.Param{
		{Name: "id", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}},
		{Name: "offset", In: "query", Schema: count},
		{Name: "limit", In: "query", Schema: count, Description: "The default is all. If more rows follow, a Link header names the next page."},
	}
	describeRows(r, op)
	action(r, spec{readers, "DELETE /queries/{id}/rows", "discardRows", "Stop a submitted statement, and free its result"},
		func(ctx context.Context, in *byID) error { return a.Queries.Discard(ctx, in.ID) })
}

type byID struct {
	ID string `path:"id"`
}

type queryFilter struct {
	Search      string    `query:"search" doc:"Text that the statement holds."`
	State       string    `query:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Kind        string    `query:"kind" enum:"query,command"`
	User        string    `query:"user" doc:"A token's name."`
	Accelerated string    `query:"accelerated" enum:"true,false"`
	Reflection  string    `query:"reflection" doc:"One that answered it."`
	MinMS       float64   `query:"min_ms" minimum:"0"`
	Since       time.Time `query:"since"`
	Before      time.Time `query:"before" doc:"For the next page, give the last one's start."`
	Limit       int       `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

func (a *API) listQueries(ctx context.Context, in *queryFilter) ([]store.Query, error) {
	filter := store.QueryFilter{
		Search: in.Search, State: store.QueryState(in.State), Kind: store.QueryKind(in.Kind), User: in.User, Reflection: in.Reflection,
		MinMS: in.MinMS, Since: in.Since, Before: in.Before, Limit: in.Limit,
	}
	if in.Accelerated != "" {
		filter.Accelerated = new(in.Accelerated == "true")
	}
	return a.Queries.Queries(ctx, filter)
}

type submitted struct {
	ID string `json:"id"`
}

func (a *API) submit(w http.ResponseWriter, r *http.Request) error {
	request, err := readQuery(w, r)
	if err != nil {
		return err
	} else if request.MaxRows > 0 {
		return invalid(`a submitted statement keeps all its rows; page through them, or write LIMIT in place of "max_rows"`)
	}
	id, err := a.Queries.Submit(r.Context(), request)
	if err != nil {
		return err
	}
	w.Header().Set("Location", prefix+"/queries/"+id)
	writeJSON(w, http.StatusAccepted, jsonType, submitted{id})
	return nil
}

func (a *API) page(w http.ResponseWriter, r *http.Request) error {
	start, params := time.Now(), r.URL.Query()
	offset, limit, err := pageBounds(params)
	if err != nil {
		return err
	}
	contentType, err := negotiate(r)
	if err != nil {
		return err
	}
	response, err := a.Queries.Page(r.Context(), chi.URLParam(r, "id"), offset, limit)
	if err != nil {
		return err
	}
	defer response.Result.Close()
	if response.Truncated() {
		params.Set("offset", strconv.FormatInt(offset+limit, 10))
		w.Header().Set("Link", "<"+prefix+"/queries/"+response.ID+"/rows?"+params.Encode()+`>; rel="next"`)
	}
	return a.writeReply(w, r, contentType, response, start)
}

func pageBounds(params url.Values) (offset, limit int64, err error) {
	for name := range params {
		into := map[string]*int64{"offset": &offset, "limit": &limit}[name]
		if into == nil && name != "verbatim" {
			return 0, 0, invalid("there is no parameter %q; pages take offset and limit", name)
		} else if into == nil {
			continue
		}
		if *into, err = strconv.ParseInt(params.Get(name), 10, 64); err != nil || *into < 0 {
			return 0, 0, invalid("%s must be a whole number that is not negative, not %q", name, params.Get(name))
		}
	}
	return offset, limit, nil
}
