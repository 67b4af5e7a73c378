package rest

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
)

const (
	// flushBytes is how much of a reply is held back. Until then a failure still
	// gets its own status, and a small reply goes out in one piece.
	flushBytes = 1 << 20
	// stallTimeout frees the query of a client that has stopped reading.
	stallTimeout = 5 * time.Minute
)

// replies keeps buffers for reuse.
var replies = sync.Pool{New: func() any { return new(reply) }}

type reply struct {
	w     http.ResponseWriter
	buf   []byte
	begun bool
}

func writeReply(w http.ResponseWriter, response *query.Response, start time.Time) error {
	r := replies.Get().(*reply)
	*r = reply{w: w, buf: r.buf[:0]}
	defer func() {
		if r.w = nil; cap(r.buf) <= 2*flushBytes {
			replies.Put(r)
		}
	}()

	r.head(response)
	if err := recovering(func() error { return r.rows(response.Result) }); err != nil {
		if r.begun {
			return begun{err}
		}
		return err
	}
	r.tail(response, time.Since(start))
	if !r.begun {
		w.Header().Set("Content-Length", strconv.Itoa(len(r.buf)))
	}
	_ = r.flush() // A client that is gone cannot be told.
	return nil
}

func (r *reply) literal(text string) { r.buf = append(r.buf, text...) }

func (r *reply) text(prefix, value string) {
	r.buf = arrowjson.AppendString(append(r.buf, prefix...), value)
}

func (r *reply) millis(prefix string, d time.Duration) {
	r.buf = strconv.AppendFloat(append(r.buf, prefix...), float64(d)/float64(time.Millisecond), 'f', 3, 64)
}

func (r *reply) comma(needed bool) {
	if needed {
		r.literal(",")
	}
}

func (r *reply) head(response *query.Response) {
	r.text(`{"id":`, response.ID)
	r.literal(`,"columns":[`)
	for i, field := range response.Result.Fields {
		r.comma(i > 0)
		r.text(`{"name":`, field.Name)
		r.text(`,"type":`, string(field.Type))
		r.literal("}")
	}
	r.literal(`],"rows":[`)
}

// rows flushes only between rows, which is where problem.abort can follow.
func (r *reply) rows(result *engine.Result) error {
	for later := false; ; {
		batch, err := result.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		rows, err := arrowjson.NewRows(batch)
		if err != nil {
			return err
		}
		for i := range int(batch.NumRows()) {
			r.comma(later)
			r.buf, later = rows.Append(r.buf, i), true
			if len(r.buf) < flushBytes {
				continue
			}
			if err := r.flush(); err != nil {
				return fault.Errorf(fault.Cancelled, "send the reply: %w", err)
			}
		}
	}
}

func (r *reply) tail(response *query.Response, elapsed time.Duration) {
	r.literal(`],"acceleration":{"reflections":[`)
	for i, name := range response.Reflections {
		r.comma(i > 0)
		r.text("", name)
	}
	r.literal(`],"cached":`)
	r.buf = strconv.AppendBool(r.buf, response.Cached)
	if response.Staleness > 0 {
		r.millis(`,"staleness_ms":`, response.Staleness)
	}
	r.millis(`},"elapsed_ms":`, elapsed)
	r.literal("}\n")
}

func (r *reply) flush() error {
	if !r.begun {
		setContentType(r.w, jsonType)
		r.begun = true
	}
	if len(r.buf) >= flushBytes {
		control := http.NewResponseController(r.w)
		_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
		defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // A closed connection needs no deadline.
	}
	_, err := r.w.Write(r.buf)
	r.buf = r.buf[:0]
	return err
}
