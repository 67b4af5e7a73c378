package follow

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/store"
)

// Event is one message of a feed.
type Event struct {
	// ID resumes the feed after this event.
	ID   string
	Kind string
	// Data is one line of JSON.
	Data []byte
}

// The kinds of event that a Listener yields.
const (
	Change = "change"
	// Gap says that changes were missed, so the rows must be queried afresh.
	Gap = "gap"
)

// eventBytes is the size at which a refresh's rows go on in another event.
const eventBytes = 48 << 10

var errTooLarge = errors.New("the change is too large for the feed")

func gap(reason string) []store.Change {
	return []store.Change{{Kind: Gap, Data: append(arrowjson.AppendString([]byte(`{"reason":`), reason), '}')}}
}

// page is the rows of one event, each followed by a comma.
type page struct{ added, changed, removed []byte }

func (p *page) size() int { return len(p.added) + len(p.changed) + len(p.removed) }

// encode turns the result of changesSince into events.
func (r *reading) encode(query string) ([]store.Change, error) {
	result, err := r.Engine.Query(r.Context(), engine.Statement{SQL: query})
	if err != nil {
		return nil, err
	}
	defer result.Close()
	names := plan.Names(r.Fields)
	var pages []*page
	total := 0
	for batch, err := range result.Batches {
		if err != nil {
			return nil, err
		}
		columns, err := arrowjson.NewRows(batch)
		if err != nil {
			return nil, err
		}
		was, is := batch.Column(0).(*array.Boolean), batch.Column(1).(*array.Boolean)
		before, after := columns[2:2+len(names)], columns[2+len(names):]
		for i := range was.Len() {
			if pages == nil || pages[len(pages)-1].size() >= eventBytes {
				pages = append(pages, &page{})
			}
			p := pages[len(pages)-1]
			total -= p.size()
			switch {
			case !was.Value(i):
				p.added = append(after.AppendObject(p.added, names, i), ',')
			case !is.Value(i):
				p.removed = append(before.AppendObject(p.removed, names, i), ',')
			default:
				p.changed = before.AppendObject(append(p.changed, `{"before":`...), names, i)
				p.changed = append(after.AppendObject(append(p.changed, `,"after":`...), names, i), "},"...)
			}
			if total += p.size(); total > halfBytes {
				return nil, errTooLarge
			}
		}
	}
	return r.events(pages), nil
}

func (r *reading) events(pages []*page) []store.Change {
	name, refreshed := arrowjson.AppendString(nil, r.reflection.Name), r.reflection.Version.Started().UTC().Format(time.RFC3339Nano)
	list := func(rows []byte) []byte { return bytes.TrimSuffix(rows, []byte(",")) }
	events := make([]store.Change, len(pages))
	for i, p := range pages {
		events[i] = store.Change{Kind: Change, Data: fmt.Appendf(nil, `{"reflection":%s,"refreshed":%q,"added":[%s],"changed":[%s],"removed":[%s],"more":%t}`,
			name, refreshed, list(p.added), list(p.changed), list(p.removed), i < len(pages)-1)}
	}
	return events
}
