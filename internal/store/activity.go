package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"math"
	"slices"
	"time"
)

// Outcome is how a query was answered.
type Outcome string

// The outcomes. A cached answer that a reflection gave is both cached and accelerated.
const (
	FromBase             Outcome = "base"
	FromReflection       Outcome = "reflection"
	FromCachedBase       Outcome = "cached base"
	FromCachedReflection Outcome = "cached reflection"
	// BaseOnly and CachedBaseOnly are answers to queries that switched reflections off.
	BaseOnly       Outcome = "base only"
	CachedBaseOnly Outcome = "cached base only"
	Unanswered     Outcome = "failed"
)

func outcomeOf(q Query) Outcome {
	switch accelerated := len(q.Reflections) > 0; {
	case q.State != Succeeded:
		return Unanswered
	case q.BaseOnly && q.Cached:
		return CachedBaseOnly
	case q.BaseOnly:
		return BaseOnly
	case q.Cached && accelerated:
		return FromCachedReflection
	case q.Cached:
		return FromCachedBase
	case accelerated:
		return FromReflection
	}
	return FromBase
}

// latencySteps is how many steps of latency make a doubling, which keeps a
// stored time within a tenth of the real one.
const latencySteps = 4

// Activity counts the queries of one period that ended alike and took about as long.
type Activity struct {
	Started   time.Time
	Outcome   Outcome
	ElapsedMS float64
	Queries   int64
}

func addActivity(ctx context.Context, tx *sql.Tx, batch []Profiled) error {
	type cell struct {
		minute, latency int64
		token           string
		outcome         Outcome
	}
	counts := map[cell]int64{}
	for _, q := range batch {
		if q.Kind == KindQuery && q.State != Cancelled {
			latency := math.Round(latencySteps * math.Log2(max(q.ElapsedMS, 0.001)))
			counts[cell{q.Started.Truncate(time.Minute).UnixMicro(), int64(latency), q.TokenID, outcomeOf(q.Query)}]++
		}
	}
	// Servers that take rows in one order cannot deadlock.
	for _, c := range slices.SortedFunc(maps.Keys(counts), func(a, b cell) int {
		return cmp.Or(cmp.Compare(a.minute, b.minute), cmp.Compare(a.latency, b.latency), cmp.Compare(a.token, b.token), cmp.Compare(a.outcome, b.outcome))
	}) {
		_, err := tx.ExecContext(ctx, `INSERT INTO activity VALUES ($1, $2, $3, $4, $5) ON CONFLICT (started, token_id, outcome, latency)
			DO UPDATE SET queries = activity.queries + excluded.queries`, c.minute, c.token, string(c.outcome), c.latency, counts[c])
		if err != nil {
			return err
		}
	}
	return nil
}

// Activity reads the counts since a time in periods of whole minutes, the
// quickest queries first. An empty tokenID stands for all.
func (s *Store) Activity(ctx context.Context, tokenID string, since time.Time, period time.Duration) ([]Activity, error) {
	const query = `SELECT started - (started - $1) % $2, outcome, latency, CAST(sum(queries) AS BIGINT) FROM activity
		WHERE started >= $1 AND ($3 = '' OR token_id = $3) GROUP BY 1, 2, 3 ORDER BY 3`
	return scan(ctx, s, query, []any{since.UnixMicro(), period.Microseconds(), tokenID}, func(rows *sql.Rows, a *Activity) error {
		var started, latency int64
		err := rows.Scan(&started, &a.Outcome, &latency, &a.Queries)
		a.Started, a.ElapsedMS = time.UnixMicro(started), math.Exp2(float64(latency)/latencySteps)
		return err
	})
}

// Lag is how far behind the furthest reflection was in one minute.
type Lag struct {
	Started time.Time
	Lag     time.Duration
}

// AddLag records a lag, unless a greater one was seen in its minute.
func (s *Store) AddLag(ctx context.Context, lag Lag) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO lags VALUES ($1, $2) ON CONFLICT (started)
			DO UPDATE SET lag_ms = excluded.lag_ms WHERE excluded.lag_ms > lags.lag_ms`, lag.Started.Truncate(time.Minute).UnixMicro(), lag.Lag.Milliseconds())
		return err
	})
}

// Lags reads the lags since a time.
func (s *Store) Lags(ctx context.Context, since time.Time) ([]Lag, error) {
	return scan(ctx, s, "SELECT started, lag_ms FROM lags WHERE started >= $1", []any{since.UnixMicro()}, func(rows *sql.Rows, l *Lag) error {
		var started, millis int64
		err := rows.Scan(&started, &millis)
		l.Started, l.Lag = time.UnixMicro(started), time.Duration(millis)*time.Millisecond
		return err
	})
}
