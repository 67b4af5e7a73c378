package follow

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
)

const (
	// lapse is how long a feed is kept up after its last listener has left.
	lapse = 24 * time.Hour
	// A feed's log is trimmed by halves: it keeps between one and two of these.
	halfBytes  = 32 << 20
	halfEvents = 10_000
)

// position is a feed's place, and the extent of its log.
type position struct {
	place
	// Epoch is part of every event's id. It changes when all earlier events are void.
	Epoch string `json:"epoch"`
	// Last is the sequence number of the newest event.
	Last int64 `json:"last"`
	// Half is where the newer half of the log begins, and HalfBytes its size.
	Half      int64 `json:"half"`
	HalfBytes int   `json:"half_bytes"`
	// Unbuilt says that the feed began before the first build, whose rows are all new.
	Unbuilt bool      `json:"unbuilt,omitempty"`
	Heard   time.Time `json:"heard"`
}

type feed struct {
	// turn is held by whoever moves the position.
	turn sync.Mutex
	position
	listeners int
	// moved is closed, and replaced, when there is something new to read.
	moved chan struct{}
}

func newFeed(at position) *feed { return &feed{position: at, moved: make(chan struct{})} }

// extendFeed logs what has changed since the feed's position, if there is a feed.
func (f *Followers) extendFeed(ctx context.Context, r *reflections.Reflection) error {
	f.mu.Lock()
	feed := f.feeds[r.ID]
	f.mu.Unlock()
	if feed == nil {
		return nil
	}
	feed.turn.Lock()
	defer feed.turn.Unlock()
	session := f.planner.Session(ctx, 0)
	defer session.Close()
	rows, err := read(session, r)
	if rows == nil {
		return err
	}
	f.mu.Lock()
	at, lapsed := feed.position, f.feeds[r.ID] != feed
	f.mu.Unlock()
	switch {
	case lapsed:
		return nil
	case at.Recipe != rows.now.Recipe:
		// The old events have other columns, or come of other tables, which a listener may have no right to.
		if at.Recipe != "" {
			at.Epoch = reflections.NewID()
		}
		at.Unbuilt = at.Recipe == "" && !rows.reflection.Ready() && rows.reflection.Damage == nil
		at.place, at.Half, at.HalfBytes = rows.now, at.Last+1, 0
		return f.log(ctx, feed, at, nil, at.Last+1)
	case rows.storage == nil || at.place == rows.now:
		return nil
	}
	events, err := rows.eventsSince(at)
	if err != nil {
		return rows.blame(err)
	}
	at.place, at.Unbuilt = rows.now, false
	var keepFrom int64
	if at.HalfBytes >= halfBytes || at.Last+1-at.Half >= halfEvents {
		keepFrom, at.Half, at.HalfBytes = at.Half, at.Last+1, 0
	}
	return f.log(ctx, feed, at, events, keepFrom)
}

// eventsSince returns the events that lead from a position to the current rows.
func (r *reading) eventsSince(at position) ([]store.Change, error) {
	if at.Storage != r.now.Storage && !at.Unbuilt {
		return gap("the reflection was rebuilt, and its earlier rows are gone"), nil
	}
	query, err := r.changesSince(at.Snapshot, false)
	var events []store.Change
	if query != "" && err == nil {
		events, err = r.encode(query)
	}
	switch {
	case errors.Is(err, errTooLarge):
		return gap(fmt.Sprintf("one refresh changed more than %s of rows", humanize.IBytes(halfBytes))), nil
	case planner.IsLost(err):
		return gap("the reflection's earlier rows can no longer be read"), nil
	}
	return events, err
}

// log needs the feed's turn.
func (f *Followers) log(ctx context.Context, feed *feed, at position, events []store.Change, keepFrom int64) error {
	for i := range events {
		at.Last++
		events[i].Sequence = at.Last
		at.HalfBytes += len(events[i].Data)
	}
	// Once begun, the write runs to its end, so that memory and disk agree.
	if err := f.store.AddChanges(context.WithoutCancel(ctx), at.Reflection, events, keepFrom, at); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	feed.moveTo(at)
	return nil
}

// moveTo needs the lock.
func (f *feed) moveTo(at position) {
	if f.Heard.After(at.Heard) {
		at.Heard = f.Heard
	}
	f.position = at
	close(f.moved)
	f.moved = make(chan struct{})
}

// reloadFeeds takes up the stored positions, which may be other servers', and wakes the listeners here.
func (f *Followers) reloadFeeds(ctx context.Context) error {
	positions, err := store.All[position](ctx, f.store, store.Feeds)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, at := range positions {
		// A later one of our own may have been stored since the read.
		if feed := f.feeds[at.Reflection]; feed == nil {
			f.feeds[at.Reflection] = newFeed(at)
		} else if at.Last >= feed.Last {
			feed.moveTo(at)
		}
	}
	return err
}
