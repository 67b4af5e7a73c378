package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 15 * time.Minute
)

func (s *Server) serveHTTP(listener net.Listener, handler http.Handler) {
	requests, cancel := context.WithCancelCause(context.Background())
	// Handlers hold this for reading, so that a stop can wait for the last of them.
	var running sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !running.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer running.RUnlock()
			handler.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	go func() {
		if server.TLSConfig = s.tls.Clone(); s.tls != nil {
			s.failed <- server.ServeTLS(listener, "", "")
		} else {
			s.failed <- server.Serve(listener)
		}
	}()
	s.stops = append(s.stops, func() error {
		drained := func(within time.Duration) bool {
			ctx, release := context.WithTimeout(context.Background(), within)
			defer release()
			return server.Shutdown(ctx) == nil
		}
		if !drained(s.patience.finish) {
			s.log.Warn("cancelling the requests that are still running")
		}
		cancel(fault.ErrStopping)
		drained(s.patience.answer)
		err := server.Close()
		running.Lock()
		return err
	})
}

// URL returns where the REST API is.
func (s *Server) URL() string {
	if s.tls != nil {
		return "https://" + s.addr
	}
	return "http://" + s.addr
}

// SignInLink returns a new link that opens the console as the admin, once. Its
// code is in the fragment, which a browser sends to no server or proxy.
func (s *Server) SignInLink() string {
	return s.URL() + "/#signin=" + s.links.Issue(s.Token(), time.Now())
}
