package advisor

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
)

// What is kept of the workload.
const (
	day          = 24 * time.Hour
	workloadAge  = 7 * day
	maxPatterns  = 2000
	keptTexts    = 4
	keptBaseRuns = 5
	// maxWaiting bounds the queries that wait to be booked while a catalog is slow.
	maxWaiting  = 200_000
	estimateAge = 10 * time.Minute
)

// books holds what has been observed. Observers take only the inbox's lock,
// which is never held across I/O.
type books struct {
	inbox struct {
		sync.Mutex
		queries   []store.Query
		refreshes []store.LedgerEntry
	}

	mu       sync.Mutex
	patterns map[string]*pattern
	// entries and changed are what the store has yet to take.
	entries map[entryKey]*store.LedgerEntry
	changed map[string]bool
	// bytes is the total that was last booked.
	bytes int64
}

type entryKey struct {
	minute int64
	id     string
}

func (b *books) entry(at time.Time, reflectionID string) *store.LedgerEntry {
	start := at.Truncate(time.Minute)
	key := entryKey{start.Unix(), reflectionID}
	if b.entries[key] == nil {
		b.entries[key] = &store.LedgerEntry{Start: start, ReflectionID: reflectionID}
	}
	return b.entries[key]
}

func (a *Advisor) openBooks(ctx context.Context) error {
	b := &a.books
	b.patterns, b.entries, b.changed = map[string]*pattern{}, map[entryKey]*store.LedgerEntry{}, map[string]bool{}
	patterns, err := store.All[*pattern](ctx, a.Store, store.Patterns)
	for _, p := range patterns {
		b.patterns[p.Key] = p
	}
	return err
}

// Observe takes in finished statements. It only queues them.
func (a *Advisor) Observe(batch []store.Query) {
	inbox := &a.books.inbox
	inbox.Lock()
	defer inbox.Unlock()
	for _, q := range batch {
		// A query that nobody could wait for needs a reflection most of all.
		gaveUp := q.State == store.Cancelled || q.ErrorCode == fault.Timeout
		if q.Kind == store.KindQuery && (q.State == store.Succeeded || gaveUp) && len(inbox.queries) < maxWaiting {
			inbox.queries = append(inbox.queries, q)
		}
	}
}

// ObserveRefresh charges a refresh to its reflection in the ledger.
func (a *Advisor) ObserveRefresh(r *reflections.Reflection, record refresh.Record) {
	if record.Mode == refresh.None {
		return
	}
	inbox := &a.books.inbox
	inbox.Lock()
	defer inbox.Unlock()
	inbox.refreshes = append(inbox.refreshes, store.LedgerEntry{Start: a.Clock.Now(), ReflectionID: r.ID, RefreshMS: record.Millis})
}

// book sums up what has been observed, and stores it.
func (a *Advisor) book(ctx context.Context) error {
	b := &a.books
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inbox.Lock()
	queries, refreshes := b.inbox.queries, b.inbox.refreshes
	b.inbox.queries, b.inbox.refreshes = nil, nil
	b.inbox.Unlock()

	// What has been taken must be booked, whether or not the caller stays.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bookTimeout)
	defer cancel()
	session := a.planner.Session(ctx, estimateAge)
	defer session.Close()
	for _, q := range queries {
		b.addQuery(session, q)
	}
	for _, done := range refreshes {
		for _, id := range []string{"", done.ReflectionID} {
			e := b.entry(done.Start, id)
			e.Refreshes, e.RefreshMS = e.Refreshes+1, e.RefreshMS+done.RefreshMS
		}
	}
	b.forget(a.Clock.Now())
	return a.save(session)
}

func (b *books) addQuery(session *planner.Session, q store.Query) {
	var p *pattern
	if statement, err := session.ParseSQL(session.Context(), q.SQL); err == nil && !q.Clipped {
		key := patternKey(statement)
		if key == "" {
			return
		}
		p = cmp.Or(b.patterns[key], &pattern{Key: key})
		p.add(q)
		b.patterns[key], b.changed[key] = p, true
	}
	if q.State != store.Succeeded {
		return
	}
	total := b.entry(q.Started, "")
	if len(q.Reflections) == 0 {
		total.Queries, total.BaseMS = total.Queries+1, total.BaseMS+q.ElapsedMS
		return
	}
	var savedMS, estimatedMS float64
	switch {
	case p == nil || q.Cached:
	case p.measuredMS() > 0:
		savedMS = p.measuredMS() - (q.ElapsedMS - q.QueuedMS)
	default:
		savedMS = max(p.estimate(session, q.SQL)-(q.ElapsedMS-q.QueuedMS), 0)
		estimatedMS = savedMS
	}
	credit := func(e *store.LedgerEntry, share float64) {
		e.Queries, e.Accelerated, e.AcceleratedMS = e.Queries+1, e.Accelerated+1, e.AcceleratedMS+q.ElapsedMS
		e.SavedMS, e.EstimatedMS = e.SavedMS+share*savedMS, e.EstimatedMS+share*estimatedMS
	}
	credit(total, 1)
	for _, name := range q.Reflections {
		if r, err := session.Set.Reflection(name); err == nil {
			credit(b.entry(q.Started, r.ID), 1/float64(len(q.Reflections)))
		}
	}
}

// forget drops old runs, and past the limit the patterns that ran least.
func (b *books) forget(now time.Time) {
	oldest := dayOf(now.Add(-workloadAge))
	drop := func(p *pattern) {
		delete(b.patterns, p.Key)
		b.changed[p.Key] = true
	}
	for _, p := range b.patterns {
		maps.DeleteFunc(p.Days, func(day int64, _ tally) bool { return day <= oldest })
		if len(p.Days) == 0 {
			drop(p)
		}
	}
	if excess := len(b.patterns) - maxPatterns; excess > 0 {
		// Counts above two tie, or old favourites would keep every new pattern out.
		byUse := slices.SortedFunc(maps.Values(b.patterns), func(x, y *pattern) int {
			return cmp.Or(cmp.Compare(min(x.runs(), 2), min(y.runs(), 2)), x.Last.Compare(y.Last))
		})
		for _, p := range byUse[:excess] {
			drop(p)
		}
	}
}

func storedBytes(ctx context.Context, r *reflections.Reflection) int64 {
	if r.Version == nil {
		return 0
	}
	files, err := r.Version.Table.Current().Files(ctx)
	if err != nil {
		return 0
	}
	return files.Bytes()
}

// save needs the books' lock. What fails to be stored stays for the next time.
func (a *Advisor) save(session *planner.Session) error {
	b := &a.books
	bytes := map[string]int64{}
	for _, r := range session.Set.Reflections() {
		bytes[r.ID] = storedBytes(session.Context(), r)
		bytes[""] += bytes[r.ID]
	}
	if bytes[""] != b.bytes {
		b.bytes = bytes[""]
		b.entry(a.Clock.Now(), "")
	}
	if len(b.entries)+len(b.changed) == 0 {
		return nil
	}
	var entries []store.LedgerEntry
	for _, e := range b.entries {
		e.Bytes = bytes[e.ReflectionID]
		entries = append(entries, *e)
	}
	patterns := map[string]json.RawMessage{}
	for key := range b.changed {
		patterns[key] = nil
		if p := b.patterns[key]; p != nil {
			encoded, err := json.Marshal(p)
			if err != nil {
				return err
			}
			patterns[key] = encoded
		}
	}
	if err := a.Store.Book(context.WithoutCancel(session.Context()), entries, patterns); err != nil {
		return err
	}
	clear(b.entries)
	clear(b.changed)
	return nil
}

// history returns a copy of the patterns of the last week.
func (a *Advisor) history(session *planner.Session) (workload, error) {
	if err := a.catchUp(session.Context()); err != nil {
		return workload{}, err
	}
	a.books.mu.Lock()
	defer a.books.mu.Unlock()
	w := workload{since: session.Now}
	for _, p := range a.books.patterns {
		copied := *p
		copied.Days = maps.Clone(p.Days)
		if w.patterns = append(w.patterns, &copied); p.First.Before(w.since) {
			w.since = p.First
		}
	}
	if oldest := session.Now.Add(-workloadAge); w.since.Before(oldest) {
		w.since = oldest
	}
	return w, nil
}
