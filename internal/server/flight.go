package server

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"syscall"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/api/flight"
)

// Values of Config.Flight.
const (
	// DefaultFlight is where Flight listens unless it is told, or that is taken.
	DefaultFlight = "127.0.0.1:8471"
	// NoFlight switches the listener off.
	NoFlight = "off"
)

// listenFlight returns nil if Flight is off. A second server on one machine
// needs only --http: the default address gives way to one that the system chooses.
func (s *Server) listenFlight(ctx context.Context) (net.Listener, error) {
	const anyPort = "127.0.0.1:0"
	switch {
	case s.cfg.Flight == NoFlight:
		return nil, nil
	case s.cfg.Flight == "" && strings.HasSuffix(s.cfg.HTTP, ":0"):
		return s.listen(ctx, anyPort, "--flight")
	}
	listener, err := s.listen(ctx, cmp.Or(s.cfg.Flight, DefaultFlight), "--flight")
	if s.cfg.Flight == "" && errors.Is(err, syscall.EADDRINUSE) {
		s.log.Warn("Flight's usual address is taken, so it gets another; choose one with --flight", "address", DefaultFlight)
		return s.listen(ctx, anyPort, "--flight")
	}
	return listener, err
}

func (s *Server) serveFlight(stopping context.Context, listener net.Listener, guard *auth.Guard) {
	if listener == nil {
		return
	}
	s.flightAddr = reachable(listener.Addr())
	server := flight.New(flight.Config{Queries: s.queries, Guard: guard, TLS: s.tls, Limits: cmp.Or(s.cfg.FlightLimits, flight.DefaultLimits), Log: s.log})
	go func() { s.failed <- server.Serve(listener) }()
	// Both listeners share one grace period, which begins with the stop.
	stopped := make(chan struct{})
	context.AfterFunc(stopping, func() {
		defer close(stopped)
		server.Shutdown(s.patience.finish, s.patience.answer)
	})
	s.stops = append(s.stops, func() error { <-stopped; return nil })
}

// FlightAddr returns the host and port of Flight, or "" if it is off.
func (s *Server) FlightAddr() string { return s.flightAddr }

// FlightURL is FlightAddr as Flight clients write it.
func (s *Server) FlightURL() string {
	switch {
	case s.flightAddr == "":
		return ""
	case s.tls != nil:
		return "grpc+tls://" + s.flightAddr
	}
	return "grpc://" + s.flightAddr
}
