package rest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/load"
	"github.com/iceblink/iceblink/internal/query"
)

// API is what the handlers work with.
type API struct {
	Queries *query.Service
	Loader  *load.Loader
	Guard   *auth.Guard
	Links   *auth.Links
	Log     *slog.Logger
	// FlightURL is where Flight SQL is served, if anywhere.
	FlightURL string
	// Stopping ends the streams that would otherwise never end.
	Stopping context.Context
}

// Handler returns the routes.
func (a *API) Handler() http.Handler {
	router := a.routes().router
	router.Get("/healthz", a.handle(health))
	router.Head("/healthz", a.handle(health))
	router.NotFound(a.handle(func(_ http.ResponseWriter, r *http.Request) error {
		return fault.Errorf(fault.NotFound, "there is nothing at %q", r.URL.Path)
	}))
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if router.Match(chi.NewRouteContext(), method, r.URL.Path) {
				w.Header().Add("Allow", method)
			}
		}
		newProblem(http.StatusMethodNotAllowed, fault.InvalidInput, fmt.Sprintf("%q does not take %s", r.URL.Path, r.Method)).write(w)
	})
	return router
}

// admit lets an audience's requests through, as their principals.
func (a *API) admit(who audience) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		if who == anyone {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			principal, err := a.Guard.Authenticate(r.Header.Get("Authorization"))
			if err == nil {
				r = r.WithContext(query.WithPrincipal(r.Context(), principal))
			}
			if err == nil && who == admins {
				err = query.RequireAdmin(r.Context())
			}
			if err != nil {
				a.problem(r.URL.Path, err).write(w)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// begun is an error that came after the status and part of the body were sent.
type begun struct {
	error
	// trailer says the problem in the reply's format.
	trailer func(*problem) []byte
}

func (b begun) Unwrap() error { return b.error }

type handler func(http.ResponseWriter, *http.Request) error

func (a *API) handle(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := a.serve(h, w, r)
		if err == nil {
			return
		}
		p := a.problem(r.URL.Path, err)
		if late, ok := errors.AsType[begun](err); ok {
			p.abort(w, late.trailer)
		}
		p.write(w)
	}
}

func (a *API) serve(h handler, w http.ResponseWriter, r *http.Request) (err error) {
	defer fault.Recover(a.Log, &err)
	return h(w, r)
}

func health(w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, jsonType, map[string]string{"status": "ok"})
	return nil
}

const jsonType = "application/json"

func setContentType(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	protect(w.Header())
}

// protect keeps a browser from running or storing a reply.
func protect(header http.Header) {
	header["X-Content-Type-Options"], header["Cache-Control"] = []string{"nosniff"}, []string{"no-store"}
}

func writeJSON(w http.ResponseWriter, status int, contentType string, body any) {
	setContentType(w, contentType)
	w.WriteHeader(status)
	_ = encodeJSON(w, body) // A client that is gone cannot be told.
}

func invalid(format string, args ...any) error {
	return fault.Errorf(fault.InvalidInput, format, args...)
}

func mapped[A, B any](items []A, f func(A) B) []B {
	out := make([]B, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// instant is nil for the zero time.
func instant(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}
