package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"

	"github.com/go-chi/chi/v5"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/load"
	"github.com/iceblink/iceblink/internal/query"
)

// Runner runs statements.
type Runner interface {
	Run(ctx context.Context, request query.Request) (*query.Response, error)
}

// API is what the handlers work with.
type API struct {
	Queries Runner
	Loader  *load.Loader
	Guard   auth.Guard
	Log     *slog.Logger
}

// Handler returns the routes.
func (a *API) Handler() http.Handler {
	router := chi.NewRouter()
	router.Get("/healthz", a.handle(health))
	router.Head("/healthz", a.handle(health))
	router.Group(func(router chi.Router) {
		router.Use(a.authenticate)
		router.Post("/api/v1/query", a.handle(a.query))
		router.Post("/api/v1/load", a.handle(a.load))
	})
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

func (a *API) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := a.Guard.Check(r.Header.Get("Authorization")); err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			a.problem(r, err).write(w)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// begun is an error that came after the status and part of the body were sent.
type begun struct{ error }

func (b begun) Unwrap() error { return b.error }

type handler func(http.ResponseWriter, *http.Request) error

func (a *API) handle(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := recovering(func() error { return h(w, r) })
		if err == nil {
			return
		}
		p := a.problem(r, err)
		if errors.As(err, new(begun)) {
			p.abort(w)
		}
		p.write(w)
	}
}

// panicked is a bug. Its stack goes to the log, not to the client.
type panicked struct {
	value any
	stack []byte
}

func (p panicked) Error() string { return fmt.Sprintf("internal error: %v", p.value) }

func recovering(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicked{value, debug.Stack()}
		}
	}()
	return f()
}

func health(w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, jsonType, map[string]string{"status": "ok"})
	return nil
}

const jsonType = "application/json"

func setContentType(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

func writeJSON(w http.ResponseWriter, status int, contentType string, body any) {
	setContentType(w, contentType)
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // A client that is gone cannot be told.
}

func invalid(format string, args ...any) error {
	return fault.Errorf(fault.InvalidInput, format, args...)
}
