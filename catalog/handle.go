package catalog

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/internal/fault"
)

// handle follows one name in a catalog from version to version.
type handle struct {
	lake    *Lake
	catalog *source
	name    Name
	id      []string
	// latest is nil until the table is found, and once it is gone.
	latest atomic.Pointer[Table]
	// committing keeps this process's commits from racing each other.
	committing *semaphore.Weighted
	checks     singleflight.Group

	mu      sync.Mutex
	learned moment // When latest was learned; an earlier answer must not replace it.
	orphans map[string]time.Time
}

// moment is a reading of the monotonic clock that fits in an atomic.
type moment = int64

var started = time.Now()

func now() moment { return moment(time.Since(started)) }

// answer is what the catalog said to one question, which many callers may share.
type answer struct {
	asked moment
	table *Table
}

// Table returns the current version of ns.table or catalog.ns.table, in any
// case. It sees every commit that finished before the call, unless maxAge is
// positive: then an answer that the catalog gave within that time will do. An
// unchanged table is the same pointer as before.
func (l *Lake) Table(ctx context.Context, parts []string, maxAge time.Duration) (*Table, error) {
	written, err := l.AsWritten(parts)
	if err != nil {
		return nil, err
	}
	key := keyOf(parts)
	if known, ok := l.spellings.Load(key); ok {
		t, err := known.(*handle).currentAs(ctx, written, maxAge)
		if !fault.Is(err, fault.NotFound) {
			return t, err
		}
		l.spellings.Delete(key)
	}
	t, err := l.handle(written).current(ctx, maxAge)
	// Catalogs that allow only lower case may call any other spelling an error.
	if missing := fault.Is(err, fault.NotFound); missing || err != nil && key != strings.ToLower(key) {
		name, lookupErr := l.Resolve(ctx, parts)
		if missing && lookupErr != nil && !fault.Is(lookupErr, fault.Forbidden) {
			return nil, lookupErr
		}
		if lookupErr == nil && !name.Equal(written) {
			t, err = l.handle(name).current(ctx, maxAge)
		}
	}
	if err == nil {
		l.spellings.Store(key, t.handle)
	}
	return t, err
}

func (l *Lake) handle(name Name) *handle {
	h, _ := l.handles.LoadOrStore(keyOf(name.Parts()), &handle{
		lake: l, catalog: l.catalog(name.Catalog), name: name, id: name.id(), committing: semaphore.NewWeighted(1),
	})
	return h.(*handle)
}

// currentAs is current for a name that may be spelled in another case. A table
// that has since been created under just that spelling comes first.
func (h *handle) currentAs(ctx context.Context, written Name, maxAge time.Duration) (*Table, error) {
	if maxAge > 0 || written.Equal(h.name) {
		return h.current(ctx, maxAge)
	}
	exact := make(chan *Table, 1)
	go func() {
		t, _ := h.lake.handle(written).current(ctx, 0) // It is seldom there.
		exact <- t
	}()
	t, err := h.current(ctx, 0)
	if other := <-exact; other != nil {
		return other, nil
	}
	return t, err
}

func (h *handle) current(ctx context.Context, maxAge time.Duration) (*Table, error) {
	arrived := now()
	if t := h.latest.Load(); t != nil {
		if maxAge > 0 && arrived-t.checked.Load() <= moment(maxAge) {
			return t, nil
		}
		if h.catalog.Unchanged(h.id, t.version) {
			t.checked.Store(arrived)
			return t, nil
		}
	}
	// A check that was under way on arrival may have missed a commit. Everybody
	// who waits it out then shares the next one.
	for {
		select {
		case reply := <-h.checks.DoChan("", h.check):
			if a := reply.Val.(answer); a.asked > arrived {
				return a.table, reply.Err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// check asks the catalog, and returns an answer.
func (h *handle) check() (any, error) {
	a := answer{asked: now()}
	var known *backend.Version
	if t := h.latest.Load(); t != nil {
		known = t.version
	}
	// No one caller may cancel what all of them wait for. The catalog's timeout bounds it.
	version, err := h.catalog.Load(context.Background(), h.id, known)
	switch {
	case err == nil:
		a.table = h.learn(version, a.asked, a.asked)
	case fault.Is(err, fault.NotFound):
		err = fault.Errorf(fault.NotFound, "table %s does not exist", h.name)
		h.learn(nil, a.asked, a.asked)
	default:
		err = fmt.Errorf("load table %s: %w", h.name, err)
	}
	if h.latest.Load() == nil {
		h.lake.handles.CompareAndDelete(keyOf(h.name.Parts()), h) // Misspelled names must not pile up.
	}
	h.lake.forgetIdle()
	return a, err
}

// learn records a version that was current at some time after checked. A nil
// version means that there is no table. Order ranks it among other answers.
func (h *handle) learn(version *backend.Version, checked, order moment) *Table {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.latest.Load()
	if version == nil {
		t = nil
	} else if t == nil || !t.is(version) {
		t = newTable(h, version)
	}
	if t != nil {
		t.checked.Store(max(checked, t.checked.Load()))
	}
	if order >= h.learned {
		h.learned = order
		h.latest.Store(t)
	}
	return t
}

// forget records that the table was dropped.
func (h *handle) forget() {
	h.learn(nil, 0, now())
	h.lake.dropHandles(func(other *handle) bool { return other == h })
}

// idleLife is how long a table that nobody asks for stays in memory, with its
// history and its list of files. Another program may have dropped it long ago.
const idleLife = time.Hour

// forgetIdle lets go of such tables, now and then.
func (l *Lake) forgetIdle() {
	if last := l.swept.Load(); now()-last > moment(idleLife/4) && l.swept.CompareAndSwap(last, now()) {
		l.dropHandles((*handle).isIdle)
	}
}

func (h *handle) isIdle() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A table's orphans must be remembered from one visit to the next, however far apart.
	t := h.latest.Load()
	return t != nil && t.Age() > idleLife && len(h.orphans) == 0
}

// dropHandles forgets the handles that pass a test, and has every spelling looked up afresh.
func (l *Lake) dropHandles(test func(*handle) bool) {
	for key, h := range l.handles.Range {
		if test(h.(*handle)) {
			l.handles.CompareAndDelete(key, h)
		}
	}
	l.spellings.Clear()
}
