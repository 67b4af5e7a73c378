package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/iceblink/iceblink/internal/fault"
)

// statusClientClosed is the customary status of a request that its client ended.
const statusClientClosed = 499

var statuses = map[fault.Code]int{
	fault.Syntax:          http.StatusBadRequest,
	fault.InvalidQuery:    http.StatusBadRequest,
	fault.InvalidInput:    http.StatusBadRequest,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Forbidden:       http.StatusForbidden,
	fault.NotFound:        http.StatusNotFound,
	fault.AlreadyExists:   http.StatusConflict,
	fault.Conflict:        http.StatusConflict,
	fault.LimitExceeded:   http.StatusRequestEntityTooLarge,
	fault.Execution:       http.StatusUnprocessableEntity,
	fault.Unsupported:     http.StatusUnprocessableEntity,
	fault.Cancelled:       statusClientClosed,
	fault.Unavailable:     http.StatusServiceUnavailable,
	fault.Timeout:         http.StatusGatewayTimeout,
}

// problem is an error as RFC 9457 has it.
type problem struct {
	Type   string     `json:"type"`
	Title  string     `json:"title"`
	Status int        `json:"status"`
	Detail string     `json:"detail"`
	Code   fault.Code `json:"code"`
}

func newProblem(status int, code fault.Code, detail string) problem {
	title := http.StatusText(status)
	if status == statusClientClosed {
		title = "Client Closed Request"
	}
	return problem{Type: "about:blank", Title: title, Status: status, Detail: detail, Code: code}
}

// problem describes err, and logs it if the fault is on our side.
func (a *API) problem(r *http.Request, err error) problem {
	code := fault.CodeOf(err)
	status, ok := statuses[code]
	if !ok {
		status = http.StatusInternalServerError
	}
	if p, ok := errors.AsType[panicked](err); ok {
		a.Log.Error("request panicked", "path", r.URL.Path, "error", err, "stack", string(p.stack))
	} else if status >= http.StatusInternalServerError {
		a.Log.Error("request failed", "path", r.URL.Path, "code", code, "error", err)
	}
	return newProblem(status, code, err.Error())
}

func (p problem) write(w http.ResponseWriter) {
	writeJSON(w, p.Status, "application/problem+json", p)
}

// abort ends a reply whose rows have begun. It names the problem, then leaves
// both the JSON and the HTTP framing unfinished, so that no client can take the
// rows so far for the whole answer. It does not return.
func (p problem) abort(w http.ResponseWriter) {
	body, _ := json.Marshal(p)
	_, _ = fmt.Fprintf(w, `],"error":%s`, body)
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}
