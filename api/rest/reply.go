package rest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/danielgtaylor/huma/v2"
	"github.com/munnerz/goautoneg"

	"github.com/iceblink/iceblink/internal/csvfield"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/units"
)

const (
	// flushBytes is how much of a reply is held back. Until then a failure still
	// gets its own status, and a small reply goes out in one piece.
	flushBytes = 1 << 20
	// stallTimeout frees the query of a client that has stopped reading.
	stallTimeout = 5 * time.Minute
	// endedTimeout takes its place once the statement has been stopped.
	endedTimeout = 5 * time.Second
)

const (
	csvType   = "text/csv"
	arrowType = "application/vnd.apache.arrow.stream"
)

// format writes a result into a reply.
type format interface {
	head(response *query.Response) error
	// rows calls reply.spill only where a trailer can follow.
	rows(batch arrow.RecordBatch) error
	tail(response *query.Response, elapsed time.Duration) error
	// trailer says a problem in a way that no reader of the format accepts.
	trailer(p *problem) []byte
}

// negotiate returns the type of rows that a request accepts.
func negotiate(r *http.Request) (string, error) {
	accept := r.Header.Get("Accept")
	if accept == "" || accept == "*/*" || accept == jsonType {
		return jsonType, nil
	}
	if chosen := goautoneg.Negotiate(accept, []string{jsonType, csvType, arrowType}); chosen != "" {
		return chosen, nil
	}
	return "", newProblem(http.StatusNotAcceptable, fault.InvalidInput, "rows come as "+jsonType+", "+csvType+" or "+arrowType)
}

// describeRows documents an operation whose reply writeReply writes.
func describeRows(r *routes, op *huma.Operation) {
	content := jsonContent[queryReply](r)
	content[csvType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	content[arrowType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	op.Responses["200"].Content = content
	op.Parameters = append(op.Parameters, &huma.Param{
		Name: "verbatim", In: "query", Schema: &huma.Schema{Type: huma.TypeBoolean},
		Description: "In CSV, put no apostrophe before text that a spreadsheet would run as a formula.",
	})
}

// replies keeps buffers for reuse.
var replies = sync.Pool{New: func() any { return new(reply) }}

// reply is the body of a response, held back until there is enough of it.
type reply struct {
	w           http.ResponseWriter
	response    *query.Response
	contentType string
	// header is what a format that has no room for it says about the result.
	header http.Header
	buf    []byte
	begun  bool
}

func (a *API) writeReply(w http.ResponseWriter, request *http.Request, contentType string, response *query.Response, start time.Time) error {
	r := replies.Get().(*reply)
	*r = reply{w: w, response: response, contentType: contentType, buf: r.buf[:0]}
	defer func() {
		if r.w, r.response = nil, nil; cap(r.buf) <= 2*flushBytes {
			replies.Put(r)
		}
	}()
	var f format = &jsonRows{reply: r}
	switch contentType {
	case csvType:
		f = &csvRows{reply: r, fields: csvfield.Writer{Verbatim: request.URL.Query().Get("verbatim") == "true"}}
	case arrowType:
		f = &arrowRows{reply: r}
	}
	err := a.encode(f, response, start)
	if err != nil && r.begun {
		return begun{err, f.trailer}
	} else if err != nil {
		return err
	}
	// Whoever has the reply finds the statement in the history, and its turn free.
	response.Result.Close()
	if !r.begun {
		w.Header().Set("Content-Length", strconv.Itoa(len(r.buf)))
	}
	_ = r.flush() // A client that is gone cannot be told.
	return nil
}

func (a *API) encode(f format, response *query.Response, start time.Time) (err error) {
	defer fault.Recover(a.Log, &err)
	if err := f.head(response); err != nil {
		return err
	}
	for batch, err := range response.Result.Batches {
		if err == nil {
			err = f.rows(batch)
		}
		if err != nil {
			return err
		}
	}
	return f.tail(response, time.Since(start))
}

// describeInHeader says what a JSON reply has in its body.
func (r *reply) describeInHeader() {
	response := r.response
	r.header = http.Header{"Iceblink-Query-Id": {response.ID}, "Iceblink-Acceleration": {asciiJSON(acceleration{
		Reflections: response.Reflections, Cached: response.Cached, StalenessMS: units.Millis(response.Staleness),
	})}}
}

func (r *reply) Write(p []byte) (int, error) {
	r.buf = append(r.buf, p...)
	return len(p), nil
}

// spill sends what is held, if that is enough.
func (r *reply) spill() error {
	if len(r.buf) < flushBytes {
		return nil
	}
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // A closed connection needs no deadline.
	hurried := make(chan struct{})
	stop := context.AfterFunc(r.response.Context(), func() {
		defer close(hurried)
		_ = control.SetWriteDeadline(time.Now().Add(endedTimeout))
	})
	defer func() {
		if !stop() {
			<-hurried // The writer must not be touched after the handler returns.
		}
	}()
	if err := r.flush(); err != nil {
		return fault.Errorf(fault.Cancelled, "send the reply: %w", err)
	}
	return nil
}

func (r *reply) flush() error {
	if !r.begun {
		maps.Copy(r.w.Header(), r.header)
		setContentType(r.w, r.contentType)
		r.begun = true
	}
	_, err := r.w.Write(r.buf)
	r.buf = r.buf[:0]
	return err
}

// asciiJSON encodes a value for a header, which can hold nothing but ASCII.
func asciiJSON(value any) string {
	var encoded, escaped strings.Builder
	_ = encodeJSON(&encoded, value) // It holds only strings, numbers and booleans.
	for _, unit := range utf16.Encode([]rune(encoded.String())) {
		if unit < unicode.MaxASCII {
			escaped.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
