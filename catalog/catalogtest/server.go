package catalogtest

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// Interceptor stands in front of a server. It may answer a request itself, or pass it to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Server is what the stand-ins have in common.
type Server struct {
	*httptest.Server
	requests    atomic.Int64
	interceptor atomic.Pointer[Interceptor]
}

func (s *Server) start(handler http.Handler) {
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if intercept := s.interceptor.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, handler)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
}

// Intercept applies to the requests that arrive from now on. Nil removes it.
func (s *Server) Intercept(i Interceptor) { s.interceptor.Store(&i) }

// Requests returns how many requests have arrived.
func (s *Server) Requests() int64 { return s.requests.Load() }
