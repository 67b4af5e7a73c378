package query

import (
	"context"
	"slices"
	"time"

	"github.com/iceblink/iceblink/internal/store"
)

// Tally sums up some queries. Percentiles are within a tenth of the real times,
// and absent where there are no queries.
type Tally struct {
	Queries     int64    `json:"queries" doc:"All that were answered or failed."`
	Accelerated int64    `json:"accelerated" doc:"Answered by a reflection, whether through the result cache or not."`
	Cached      int64    `json:"cached"`
	Failed      int64    `json:"failed"`
	BaseOnly    int64    `json:"base_only" doc:"Answered with reflections switched off."`
	HitRate     *float64 `json:"hit_rate,omitempty" doc:"The accelerated share of those that were answered with reflections on, from 0 to 1."`
	P50         *float64 `json:"p50_ms,omitempty"`
	P95         *float64 `json:"p95_ms,omitempty"`
	// The medians of these two leave out cached answers.
	AcceleratedP50 *float64 `json:"accelerated_p50_ms,omitempty"`
	BaseP50        *float64 `json:"base_p50_ms,omitempty"`
}

// Period is one step of a Trend.
type Period struct {
	Started time.Time `json:"started"`
	Tally
	LagSeconds *float64 `json:"lag_seconds,omitempty" doc:"The greatest lag seen on any reflection; absent if none was sampled."`
}

// Trend is the queries that the caller may see, over time.
type Trend struct {
	Totals        Tally    `json:"totals"`
	PeriodSeconds int64    `json:"period_seconds"`
	Periods       []Period `json:"periods" doc:"The oldest first, with none left out."`
}

// trendPeriods is about how many periods a Trend has.
const trendPeriods = 60

// Trend sums up the latest window of time.
func (s *Service) Trend(ctx context.Context, window time.Duration) (Trend, error) {
	if err := s.FlushHistory(ctx); err != nil {
		return Trend{}, err
	}
	window = min(window, s.limits.HistoryAge)
	now, period := time.Now(), max((window/trendPeriods).Round(time.Minute), time.Minute)
	since := now.Add(-window).Truncate(period)
	activity, err := s.store.Activity(ctx, PrincipalOf(ctx).ownOnly(), since, period)
	if err != nil {
		return Trend{}, err
	}
	trend := Trend{Totals: tally(activity), PeriodSeconds: int64(period.Seconds()), Periods: make([]Period, now.Sub(since)/period+1)}
	index := func(t time.Time) int { return min(int(t.Sub(since)/period), len(trend.Periods)-1) }
	byPeriod := make([][]store.Activity, len(trend.Periods))
	for _, a := range activity {
		byPeriod[index(a.Started)] = append(byPeriod[index(a.Started)], a)
	}
	for i := range trend.Periods {
		trend.Periods[i] = Period{Started: since.Add(time.Duration(i) * period).UTC(), Tally: tally(byPeriod[i])}
	}
	// The lag is that of any reflection, and so of some that a limited token may not know.
	if PrincipalOf(ctx).Scope != nil {
		return trend, nil
	}
	lags, err := s.store.Lags(ctx, since)
	for _, lag := range lags {
		if p := &trend.Periods[index(lag.Started)]; p.LagSeconds == nil || *p.LagSeconds < lag.Lag.Seconds() {
			p.LagSeconds = new(lag.Lag.Seconds())
		}
	}
	return trend, err
}

// tally needs the quickest first.
func tally(activity []store.Activity) Tally {
	only := func(outcomes ...store.Outcome) []store.Activity {
		return slices.DeleteFunc(slices.Clone(activity), func(a store.Activity) bool { return !slices.Contains(outcomes, a.Outcome) })
	}
	answered := slices.DeleteFunc(slices.Clone(activity), func(a store.Activity) bool { return a.Outcome == store.Unanswered })
	t := Tally{
		Queries:        count(activity),
		Failed:         count(only(store.Unanswered)),
		BaseOnly:       count(only(store.BaseOnly, store.CachedBaseOnly)),
		Accelerated:    count(only(store.FromReflection, store.FromCachedReflection)),
		Cached:         count(only(store.FromCachedBase, store.FromCachedReflection, store.CachedBaseOnly)),
		P50:            percentile(answered, 0.5),
		P95:            percentile(answered, 0.95),
		AcceleratedP50: percentile(only(store.FromReflection), 0.5),
		BaseP50:        percentile(only(store.FromBase, store.BaseOnly), 0.5),
	}
	if eligible := t.Queries - t.Failed - t.BaseOnly; eligible > 0 {
		t.HitRate = new(float64(t.Accelerated) / float64(eligible))
	}
	return t
}

func count(activity []store.Activity) (queries int64) {
	for _, a := range activity {
		queries += a.Queries
	}
	return queries
}

func percentile(activity []store.Activity, share float64) *float64 {
	remaining := share * float64(count(activity))
	for _, a := range activity {
		if remaining -= float64(a.Queries); remaining <= 0 {
			return &a.ElapsedMS
		}
	}
	return nil
}
