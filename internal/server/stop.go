package server

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// patience is how long each stage of a stop may take.
type patience struct {
	// Running requests get finish to do so, and once cancelled, answer to say so.
	finish, answer time.Duration
	// all bounds the whole stop, since DuckDB cannot be interrupted everywhere.
	all time.Duration
}

var usualPatience = patience{finish: 10 * time.Second, answer: 3 * time.Second, all: 20 * time.Second}

// Close lets running requests finish for a while, cancels the rest, and then
// stops everything else. Later calls do nothing.
//
// If some work will not end, Close returns an error without it. What that work
// may use stays open, and the data directory locked, until it or the process ends.
func (s *Server) Close() error {
	stops, now := s.stops, make(chan struct{})
	s.stops = nil
	close(now)
	if stops == nil {
		return nil
	}
	return s.await(now, func() (err error) {
		for _, stop := range slices.Backward(stops) {
			err = errors.Join(err, stop())
		}
		return err
	})
}

// await runs work, and waits for it only so long once stopping is closed.
func (s *Server) await(stopping <-chan struct{}, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-stopping:
	}
	select {
	case err := <-done:
		return err
	case <-time.After(s.patience.all):
		return fmt.Errorf("gave up after %s on work that cannot be interrupted, such as a statement that DuckDB is preparing; "+
			"no acknowledged write is lost, and the next start tidies up", s.patience.all)
	}
}
