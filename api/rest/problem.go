package rest

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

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
	fault.Overloaded:      http.StatusTooManyRequests,
	fault.Cancelled:       statusClientClosed,
	fault.Unavailable:     http.StatusServiceUnavailable,
	fault.Timeout:         http.StatusGatewayTimeout,
}

const problemType = "application/problem+json"

// problem is an error as RFC 9457 has it.
type problem struct {
	Type     string          `json:"type"`
	Title    string          `json:"title"`
	Status   int             `json:"status"`
	Detail   string          `json:"detail" doc:"For people."`
	Code     fault.Code      `json:"code" doc:"Stable, for programs."`
	Position *fault.Position `json:"position,omitempty" doc:"Where in the statement the fault is, if that is known."`
}

func newProblem(status int, code fault.Code, detail string) *problem {
	title := http.StatusText(status)
	if status == statusClientClosed {
		title = "Client Closed Request"
	}
	return &problem{Type: "about:blank", Title: title, Status: status, Detail: detail, Code: code}
}

// problem describes err, and logs it if the fault is on our side.
func (a *API) problem(path string, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	code := fault.CodeOf(err)
	status, ok := statuses[code]
	if !ok {
		status = http.StatusInternalServerError
	}
	if status >= http.StatusInternalServerError {
		a.Log.Error("request failed", "path", path, "code", code, "error", err)
	}
	p := newProblem(status, code, err.Error())
	p.Position = fault.PositionOf(err)
	return p
}

// malformed is the problem with a request that huma could not read.
func malformed(status int, message string, causes ...error) huma.StatusError {
	var details []string
	for _, cause := range causes {
		// The value is left out, since it may be the whole body.
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			details = append(details, detail.Location+": "+detail.Message)
		} else if cause != nil {
			details = append(details, cause.Error())
		}
	}
	message = cmp.Or(strings.Join(details, "; "), message)
	if status == http.StatusRequestEntityTooLarge {
		return newProblem(status, fault.LimitExceeded, message)
	}
	return newProblem(http.StatusBadRequest, fault.InvalidInput, message)
}

func (p *problem) Error() string { return p.Detail }

// GetStatus, GetHeaders and ContentType tell huma how to send the problem.
func (p *problem) GetStatus() int { return p.Status }

func (p *problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

func (*problem) ContentType(string) string { return problemType }

func (p *problem) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), p.GetHeaders())
	writeJSON(w, p.Status, problemType, p)
}

// abort ends a reply whose rows have begun. It names the problem in a way that
// breaks the reply's format, and leaves the HTTP framing unfinished, so that no
// client can take the rows so far for the whole answer. It does not return.
func (p *problem) abort(w http.ResponseWriter, trailer func(*problem) []byte) {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(endedTimeout))
	_, _ = w.Write(trailer(p))
	_ = control.Flush()
	panic(http.ErrAbortHandler)
}
