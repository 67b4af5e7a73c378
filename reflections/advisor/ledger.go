package advisor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
)

// The ledger is kept by the minute, then by the hour, and then forgotten.
const (
	DefaultWindow = 7 * day
	minutesAge    = 2 * day
	ledgerAge     = 90 * day
	maxBuckets    = 120
)

// What a new reflection is given before it is judged: time, or else chances.
const (
	unusedAfter, unusedAfterQueries   = time.Hour, 20
	busyUnusedAfter                   = 10 * time.Minute
	losingAfter, losingAfterRefreshes = day, 5
)

var steps = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, day}

func (a *Advisor) compact(ctx context.Context) error {
	now := a.Clock.Now()
	return a.Store.CompactLedger(ctx, now.Add(-minutesAge), now.Add(-ledgerAge))
}

func (f *Figures) add(e store.LedgerEntry) {
	f.Queries += e.Queries
	f.Accelerated += e.Accelerated
	f.AcceleratedMS += e.AcceleratedMS
	f.BaseMS += e.BaseMS
	f.SavedMS += e.SavedMS
	f.SavedEstimatedMS += e.EstimatedMS
	f.Refreshes += e.Refreshes
	f.RefreshMS += e.RefreshMS
}

func (f *Figures) settle(bytes int64, storageMS float64) {
	f.Bytes, f.StorageMS, f.NetMS = bytes, storageMS, f.SavedMS-f.RefreshMS-storageMS
}

// Ledger returns the figures of the last window of time, for the server or, if
// a name is given, for that reflection alone.
func (a *Advisor) Ledger(ctx context.Context, window time.Duration, name string) (*Ledger, error) {
	if window < time.Minute || window > ledgerAge {
		return nil, fault.Errorf(fault.InvalidInput, "the ledger's window must be from 1m to %dd", ledgerAge/day)
	}
	if err := a.catchUp(ctx); err != nil {
		return nil, err
	}
	session := a.planner.Session(ctx, estimateAge)
	defer session.Close()
	listed, seriesID := session.Set.Reflections(), ""
	if name != "" {
		r, err := session.Set.Reflection(name)
		if err != nil {
			return nil, err
		}
		listed, seriesID = []*reflections.Reflection{r}, r.ID
	}
	now := a.Clock.Now().UTC()
	step := steps[slices.IndexFunc(steps, func(step time.Duration) bool { return window/step <= maxBuckets })]
	since := now.Add(-window).Truncate(step)
	entries, err := a.Store.Ledger(ctx, since, step)
	if err != nil {
		return nil, err
	}
	byID := map[string][]store.LedgerEntry{}
	for _, e := range entries {
		byID[e.ReflectionID] = append(byID[e.ReflectionID], e)
	}
	ledger := &Ledger{Since: since, BucketSeconds: int64(step.Seconds()), Reflections: []Account{}}
	ledger.Totals, ledger.Buckets = spread(byID[seriesID], since, step, now)
	for _, r := range listed {
		account := Account{Name: r.Name, Autopilot: a.pilot.owns(r), Flags: []Flag{}}
		account.Figures, _ = spread(byID[r.ID], since, step, now)
		bytes, period := storedBytes(ctx, r), min(now.Sub(r.Created), window)
		account.settle(bytes, storageMS(float64(bytes), period))
		if account.LastUsed, err = a.Store.LastUsed(ctx, r.ID); err != nil {
			return nil, err
		}
		var chances int64
		for _, e := range byID[""] {
			if e.Start.Add(step).After(r.Created) && !e.Start.Before(since) {
				chances += e.Queries
			}
		}
		account.judge(session, r, now, period, chances)
		ledger.Reflections = append(ledger.Reflections, account)
	}
	return ledger, nil
}

// spread lays entries over every step up to now, and sums them. Bytes stay
// as they were until an entry says otherwise.
func spread(entries []store.LedgerEntry, since time.Time, step time.Duration, now time.Time) (total Figures, buckets []Bucket) {
	var bytes int64
	var storage float64
	for start := since; !start.After(now); start = start.Add(step) {
		bucket := Bucket{Start: start}
		for ; len(entries) > 0 && !entries[0].Start.After(start); entries = entries[1:] {
			if bytes = entries[0].Bytes; entries[0].Start.Equal(start) {
				bucket.add(entries[0])
				total.add(entries[0])
			}
		}
		bucket.settle(bytes, storageMS(float64(bytes), min(step, now.Sub(start))))
		buckets, storage = append(buckets, bucket), storage+bucket.StorageMS
	}
	total.settle(bytes, storage)
	return total, buckets
}

func (account *Account) judge(session *planner.Session, r *reflections.Reflection, now time.Time, period time.Duration, chances int64) {
	flag := func(kind FlagKind, format string, args ...any) {
		account.Flags = append(account.Flags, Flag{kind, fmt.Sprintf(format, args...)})
	}
	length := "in the last " + strings.TrimPrefix(strings.TrimSpace(humanize.RelTime(now.Add(-max(period, time.Second)), now, "", "")), "1 ")
	switch {
	case account.Queries == 0 && (period >= unusedAfter || period >= busyUnusedAfter && chances >= unusedAfterQueries):
		flag(Unused, "It has served no query %s.", length)
	case account.Queries > 0 && account.NetMS < 0 && (period >= losingAfter || account.Refreshes >= losingAfterRefreshes):
		flag(Losing, "It saved %s %s, and cost %s in refreshes and storage.",
			FormatMS(max(account.SavedMS, 0)), length, FormatMS(account.RefreshMS+account.StorageMS))
	}
	if other := coveredBy(session, r); other != "" {
		flag(Covered, "%s can answer all that it can, about as fast.", other)
	}
}

// FormatMS spells a time in milliseconds for people.
func FormatMS(ms float64) string {
	d := time.Duration(ms * float64(time.Millisecond))
	unit := 100 * time.Microsecond
	for d.Abs() >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}

// coveredBy names a reflection that makes r needless, or returns "". Of two
// that cover each other, the older stays.
func coveredBy(session *planner.Session, r *reflections.Reflection) string {
	if r.Disabled || !r.Ready() || isServing(session, r) {
		return ""
	}
	for _, source := range r.Version.Sources {
		for _, other := range session.Set.On(source.UUID) {
			if other != r && covers(session, other, r) && (other.Created.Before(r.Created) || !covers(session, r, other)) {
				return other.Name
			}
		}
	}
	return ""
}

// isServing reports whether a reflection has a use other than speeding up queries.
func isServing(session *planner.Session, r *reflections.Reflection) bool {
	return r.Settings["publish"] != "" ||
		slices.ContainsFunc(session.Set.Views(), func(v reflections.View) bool { return reflections.Key(v.Reflection) == reflections.Key(r.Name) })
}

// covers reports whether wide alone gives all that narrow stores, in about the same time.
func covers(session *planner.Session, wide, narrow *reflections.Reflection) bool {
	bound, err := session.BindDefinition(narrow)
	if err != nil {
		return false
	}
	arranged := narrow.Options.SortBy != nil || narrow.Options.PartitionBy != nil
	if arranged && (!slices.Equal(narrow.Options.SortBy, wide.Options.SortBy) || !slices.Equal(narrow.Options.PartitionBy, wide.Options.PartitionBy)) {
		return false
	}
	trial := session.Try(bound.Definition, planner.Choice{Consider: []string{wide.Name}})
	if trial.Reflections == nil || slices.ContainsFunc(plan.Scans(trial.Plan), func(scan *plan.Scan) bool { return !trial.Reads[scan].Stored }) {
		return false
	}
	return modelMS(trial, 1) < furtherSpeedup*modelMS(session.Try(bound.Definition, planner.Choice{Consider: []string{narrow.Name}}), 1)
}
