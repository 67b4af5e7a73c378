package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"github.com/iceblink/iceblink/scheduler/follow"
)

const eventStreamType = "text/event-stream"

func (a *API) changeOperations(r *routes) {
	op := r.stream(spec{readers, "GET /reflections/{name}/changes", "followChanges", "Stream the rows that each refresh adds, changes or removes"}, a.changes)
	text := &huma.Schema{Type: huma.TypeString}
	op.Parameters = []*huma.Param{
		{Name: "name", In: "path", Required: true, Schema: text},
		{Name: "Last-Event-ID", In: "header", Description: "Resume after this event.", Schema: text},
		{Name: "last_event_id", In: "query", Description: "The same, for a client that cannot set the header.", Schema: text},
	}
	op.Responses["200"].Description = "Server-sent events: change, heartbeat, gap, and an error that ends the stream"
	op.Responses["200"].Content = map[string]*huma.MediaType{eventStreamType: {Schema: text}}
}

func (a *API) changes(w http.ResponseWriter, r *http.Request) error {
	name := chi.URLParam(r, "name")
	if r.URL.RawPath != "" { // The router matched the path as it was escaped.
		name, _ = url.PathUnescape(name)
	}
	lastID := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("last_event_id"))
	if strings.ContainsAny(lastID, "\r\n\x00") {
		return invalid("%q is not an event id", lastID)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(a.Stopping, cancel)()
	stream := eventStream{w: w}
	err := a.Queries.Changes(ctx, name, lastID, func(events ...follow.Event) error {
		if _, err := a.Guard.Authenticate(r.Header.Get("Authorization")); err != nil {
			return err // The token has expired, or been revoked.
		}
		if stream.send(events...) != nil {
			cancel()
		}
		return ctx.Err()
	})
	if !stream.begun {
		return err
	}
	if ctx.Err() == nil {
		data, _ := json.Marshal(a.problem(r.URL.Path, err))      // Its types cannot fail.
		_ = stream.send(follow.Event{Kind: "error", Data: data}) // A client that is gone cannot be told.
	}
	return nil
}

type eventStream struct {
	w     http.ResponseWriter
	begun bool
}

func (s *eventStream) send(events ...follow.Event) error {
	if !s.begun {
		setContentType(s.w, eventStreamType)
		s.w.Header().Set("X-Accel-Buffering", "no") // Or nginx would hold events back.
		s.begun = true
	}
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // A closed connection needs no deadline.
	for _, event := range events {
		id := ""
		if event.ID != "" {
			id = "id: " + event.ID + "\n"
		}
		if _, err := fmt.Fprintf(s.w, "%sevent: %s\ndata: %s\n\n", id, event.Kind, event.Data); err != nil {
			return err
		}
	}
	return control.Flush()
}
