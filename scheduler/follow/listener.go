package follow

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
)

// readAhead is how many events a listener holds at once.
const readAhead = 16

// Listener reads a feed. It must be closed, and is not safe for concurrent use.
type Listener struct {
	followers *Followers
	feed      *feed
	epoch     string
	last      int64
}

// Listen reads a reflection's changes after an event, or from now on if lastID is "".
func (f *Followers) Listen(ctx context.Context, r *reflections.Reflection, lastID string) (*Listener, error) {
	session := f.planner.Session(ctx, 0)
	defer session.Close()
	// A reflection that is failing can be listened to. One that never yields rows cannot.
	if _, err := read(session, r); fault.Is(err, fault.Unsupported) {
		return nil, err
	}
	held, release, err := f.hold(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	defer release()
	f.mu.Lock()
	if f.feeds[r.ID] == nil {
		f.feeds[r.ID] = newFeed(position{place: place{Reflection: r.ID}, Epoch: reflections.NewID(), Heard: f.clock.Now()})
	}
	l := &Listener{followers: f, feed: f.feeds[r.ID]}
	l.feed.listeners++
	f.mu.Unlock()
	if err := f.extendFeed(held, r); err != nil {
		f.planner.Log.Debug("a listener starts on a feed that is behind", "reflection", r.Name, "error", err)
	}
	at, _ := l.look()
	l.epoch, l.last = at.Epoch, at.Last
	if lastID != "" {
		epoch, sequence, _ := strings.Cut(lastID, "-")
		if l.last, err = strconv.ParseInt(sequence, 10, 64); err != nil || l.last < 0 || l.last > at.Last {
			epoch = ""
		}
		l.epoch = epoch
	}
	return l, nil
}

func (l *Listener) look() (position, <-chan struct{}) {
	l.followers.mu.Lock()
	defer l.followers.mu.Unlock()
	return l.feed.position, l.feed.moved
}

// ID resumes the feed after the events that Read has returned.
func (l *Listener) ID() string { return l.epoch + "-" + strconv.FormatInt(l.last, 10) }

// Read returns the next few events. If there are none yet, the channel is closed once there may be.
func (l *Listener) Read(ctx context.Context) ([]Event, <-chan struct{}, error) {
	at, moved := l.look()
	if err := l.attend(ctx, at); err != nil || l.epoch == at.Epoch && l.last >= at.Last {
		return nil, moved, err
	}
	changes, err := l.followers.store.Changes(ctx, at.Reflection, l.last, int(min(readAhead, max(0, at.Last-l.last))))
	if err != nil {
		return nil, moved, err
	}
	if l.epoch != at.Epoch || changes == nil || changes[0].Sequence != l.last+1 {
		changes = gap("the events after the last id have expired, or the reflection's definition has changed")
		l.epoch, changes[0].Sequence = at.Epoch, at.Last
	}
	events := make([]Event, len(changes))
	for i, change := range changes {
		l.last = change.Sequence
		events[i] = Event{l.ID(), change.Kind, change.Data}
	}
	return events, moved, nil
}

// attend records now and then that somebody is listening, which keeps the feed from lapsing.
func (l *Listener) attend(ctx context.Context, at position) error {
	f := l.followers
	if f.clock.Since(at.Heard) < time.Hour {
		return nil
	}
	ctx, release, err := f.hold(ctx, at.Reflection)
	if err != nil {
		return err
	}
	defer release()
	if !l.feed.turn.TryLock() {
		return nil
	}
	defer l.feed.turn.Unlock()
	f.mu.Lock()
	l.feed.Heard = f.clock.Now()
	at = l.feed.position
	f.mu.Unlock()
	return f.store.Put(ctx, store.Feeds, at.Reflection, at)
}

// Close leaves the feed, which goes on being logged for a day.
func (l *Listener) Close() {
	l.followers.mu.Lock()
	defer l.followers.mu.Unlock()
	l.feed.listeners--
}
