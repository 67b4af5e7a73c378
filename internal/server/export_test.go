package server

import (
	"net"
	"net/http"
	"time"
)

// SetPatience changes how long the stages of a stop may take.
func (s *Server) SetPatience(finish, answer, all time.Duration) {
	s.patience = patience{finish, answer, all}
}

// AlsoServe serves a handler as the API is served.
func (s *Server) AlsoServe(listener net.Listener, handler http.Handler) {
	s.serveHTTP(listener, handler)
}
