package scheduler

import (
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections"
)

const (
	// A refresh that takes longer than cheap earns a rest before the next one of
	// its size: restOnChange times as long, or as long again under other policies.
	cheap        = 250 * time.Millisecond
	restOnChange = 4
	// slow marks a refresh as large, whatever its estimate was.
	slow = 2 * time.Second

	firstRetry = time.Second
	lastRetry  = 30 * time.Second
	// afterCancel is how long a cancelled refresh stays cancelled.
	afterCancel = time.Minute
	// keepEvery is how often the keep option drops old ranges of an unchanged table.
	keepEvery = time.Hour
)

// entry is what the scheduler knows of one reflection. The scheduler's lock guards it.
type entry struct {
	r       *reflections.Reflection
	sources []*source
	// published is the table that it publishes, if any, and intrusions that table's count at the last look.
	published  *source
	intrusions int
	// commits and forms are the sums of the sources' counts at the last look.
	commits, forms int

	// reformed says that something other than rows has changed since the last
	// refresh began: a schema, a view, an option.
	reformed bool
	// first and latest are when changes that are still to be taken in were seen.
	first, latest time.Time
	// unfollowed says that the published table or the feed may be behind the storage.
	unfollowed bool
	// outage is why a source's catalog cannot be asked.
	outage error

	// last is when the last refresh began. It took cost, and was estimated at values.
	last   time.Time
	cost   time.Duration
	values float64
	// rested is when work of that size may be done again, and resting that the next is such.
	rested  time.Time
	resting bool

	failure *Failure
	retries *backoff.ExponentialBackOff
	// held is the earliest time for another attempt after a failure or a cancellation.
	held time.Time

	// finished counts its refreshes.
	finished int
	// busy is set while a job of the scheduler's has the entry.
	busy bool
	// large and after say what a job has stepped back for.
	large bool
	after []*entry
	// waited says that the coming job has had its wait for dependencies.
	waited bool
}

func newEntry(r *reflections.Reflection, now time.Time) *entry {
	e := &entry{r: r, last: now, reformed: true, unfollowed: true, retries: &backoff.ExponentialBackOff{
		InitialInterval: firstRetry, MaxInterval: lastRetry, Multiplier: 2, RandomizationFactor: 0.2,
	}}
	if r.Version != nil && r.Version.Started().Before(now) {
		e.last = r.Version.Started()
	}
	return e
}

// follows reports whether the entry needs to hear of commits.
func (e *entry) follows() bool {
	trigger := e.r.Options.Policy.Trigger
	return !e.r.Disabled && (trigger == reflections.OnChange || trigger == reflections.Lag || e.failure != nil && e.retriesRefresh())
}

// retriesRefresh is false if only its owner says when the reflection moves on.
func (e *entry) retriesRefresh() bool {
	return e.r.Options.Policy.Trigger != reflections.Manual || !e.r.Ready()
}

// reform notes a change that may have removed the cause of a failure.
func (e *entry) reform(now time.Time) {
	e.reformed, e.unfollowed, e.latest = true, true, now
	if e.failure != nil {
		e.held = now
	}
}

// look compares the entry with the latest sightings of its sources.
func (e *entry) look(now time.Time, viewEpoch int) {
	commits, forms, behind := 0, viewEpoch, false
	e.outage = nil
	for _, source := range e.sources {
		commits, forms = commits+source.commits, forms+source.forms
		if fault.IsOutage(source.err) {
			e.outage = source.err
		}
		if e.r.Version != nil {
			taken, ok := e.r.Version.Source(source.uuid)
			behind = behind || ok && taken.SnapshotID != source.snapshot
		}
	}
	if forms != e.forms {
		e.reform(now)
	}
	if commits != e.commits {
		e.latest = now
	}
	e.commits, e.forms = commits, forms
	if e.published != nil && e.published.intrusions != e.intrusions {
		e.intrusions, e.unfollowed = e.published.intrusions, true
	}
	if !behind && !e.reformed {
		e.first = time.Time{}
	} else if e.first.IsZero() {
		e.first, e.latest = now, now
	}
}

// refreshDue returns when the next refresh should start, or zero if none is in sight.
func (e *entry) refreshDue(settle time.Duration) time.Time {
	var due time.Time
	switch {
	case e.r.Disabled || e.outage != nil:
	case e.failure != nil && (!e.failure.following || !e.r.Ready()) && e.retriesRefresh():
		due = e.held
	case !e.r.Ready():
		due = e.last
	default:
		due = e.byPolicy(settle)
	}
	if due.IsZero() {
		return due
	}
	if e.resting {
		due = later(due, e.rested)
	}
	if e.failure != nil && e.failure.following {
		return due // A table that cannot be published must not hold the reflection back.
	}
	return later(due, e.held)
}

func (e *entry) byPolicy(settle time.Duration) (due time.Time) {
	switch policy := e.r.Options.Policy; {
	case policy.Trigger == reflections.Manual:
		return due
	case policy.Trigger == reflections.Every:
		return e.last.Add(policy.Period)
	case policy.Trigger == reflections.Cron:
		return policy.Schedule.Next(e.last)
	case e.first.IsZero() && e.r.Options.KeepKey != "":
		return e.last.Truncate(keepEvery).Add(keepEvery)
	case e.first.IsZero():
		return due
	case policy.Trigger == reflections.Lag:
		// The commit came before it was seen, and the refresh must be over in time.
		return e.first.Add(max(0, policy.Period*9/10-e.unseen()-2*e.cost))
	}
	return earlier(e.latest.Add(settle), e.first.Add(2*settle))
}

// unseen is how long a commit to a source may have gone unnoticed.
func (e *entry) unseen() (longest time.Duration) {
	for _, source := range e.sources {
		longest = max(longest, source.unseen)
	}
	return longest
}

// due returns when the entry next needs a job, and whether that one refreshes
// or only brings the published table and the feed up to date.
func (e *entry) due(settle time.Duration) (at time.Time, refreshes bool) {
	at = e.refreshDue(settle)
	if e.unfollowed && e.r.Ready() && !e.r.Disabled && e.outage == nil {
		if follow := later(e.last, e.held); at.IsZero() || follow.Before(at) {
			return follow, false
		}
	}
	return at, true
}

// worked notes what a refresh cost, so that the next of its size is spaced out.
func (e *entry) worked(now time.Time, cost time.Duration, values float64) {
	if cost <= cheap && now.Before(e.rested) {
		return // A small refresh does not end the rest after a large one.
	}
	rest := max(0, cost-cheap)
	if e.r.Options.Policy.Trigger == reflections.OnChange {
		rest *= restOnChange
	}
	e.cost, e.values, e.rested = cost, values, now.Add(rest)
}

// repeats reports whether a job of some size is like the one that cost was measured on.
func (e *entry) repeats(values float64) bool { return values >= e.values/4 }

// fail starts or extends a run of failures, and reports whether the cause is a new one.
func (e *entry) fail(now time.Time, cause error, following bool) (isNew bool) {
	failure := Failure{Since: now}
	if e.failure != nil {
		failure = *e.failure
	} else {
		e.retries.Reset()
	}
	isNew = failure.Cause != cause.Error()
	failure.Cause, failure.Code, failure.following = cause.Error(), fault.CodeOf(cause), following
	failure.Attempts++
	e.failure, e.held = &failure, now.Add(e.retries.NextBackOff())
	e.unfollowed = e.unfollowed || following
	return isNew
}

func later(a, b time.Time) time.Time {
	if a.Before(b) {
		return b
	}
	return a
}

// earlier takes zero for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
