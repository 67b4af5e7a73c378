// Package fault gives errors the stable codes that clients see. An error
// without a code is a bug or an outage on our side.
package fault

import (
	"context"
	"errors"
	"fmt"
	"syscall"
)

// Code names a kind of failure. Its text is part of the public API.
type Code string

// The codes that the API reports.
const (
	Syntax          Code = "syntax_error"
	InvalidQuery    Code = "invalid_query"
	InvalidInput    Code = "invalid_input"
	Execution       Code = "execution_error"
	NotFound        Code = "not_found"
	AlreadyExists   Code = "already_exists"
	Conflict        Code = "conflict"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	Unsupported     Code = "unsupported"
	LimitExceeded   Code = "limit_exceeded"
	Overloaded      Code = "overloaded"
	Unavailable     Code = "unavailable"
	Corrupt         Code = "corrupt_data"
	Cancelled       Code = "cancelled"
	Timeout         Code = "timeout"
	Internal        Code = "internal"
)

// ErrStopping is why a request that outlasts its server is cancelled.
var ErrStopping = Errorf(Cancelled, "the request was cancelled, since the server is stopping")

type coded struct {
	code Code
	error
}

func (c coded) Unwrap() error { return c.error }

// Errorf is fmt.Errorf with a code.
func Errorf(code Code, format string, args ...any) error {
	return coded{code, fmt.Errorf(format, args...)}
}

// CodeOf returns the outermost code in err's chain.
func CodeOf(err error) Code {
	var c coded
	switch {
	case errors.As(err, &c):
		return c.code
	case errors.Is(err, context.Canceled):
		return Cancelled
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return Unavailable
	}
	return Internal
}

// Is reports whether err is a failure with the given code.
func Is(err error, code Code) bool { return err != nil && CodeOf(err) == code }

// IsOutage reports whether err says that a catalog, store or engine did not answer.
func IsOutage(err error) bool { return Is(err, Unavailable) || Is(err, Timeout) }
