package advisor

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
)

// pattern sums up the queries that differ only in the literals of their filters.
// A dashboard can fill the query history in minutes; its patterns stay few.
type pattern struct {
	Key string `json:"key"`
	// Texts are the latest that differ.
	Texts  []string  `json:"texts"`
	LastID string    `json:"last_id"`
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	// Days counts the runs of each day since 1970.
	Days map[int64]tally `json:"days"`
	// BaseMS are the latest runs on the base tables.
	BaseMS []float64 `json:"base_ms"`

	estimateMS float64
	estimated  time.Time
}

type tally struct {
	Runs   int64 `json:"runs"`
	Cached int64 `json:"cached"`
}

func dayOf(t time.Time) int64 { return t.Unix() / int64(day.Seconds()) }

func (p *pattern) runs() (total int64) {
	for _, t := range p.Days {
		total += t.Runs
	}
	return total
}

func (p *pattern) executions() (total int64) {
	for _, t := range p.Days {
		total += t.Runs - t.Cached
	}
	return total
}

// measuredMS is the median run on the base tables, or 0. Of an even number it is
// the lower, since a first run also fills caches.
func (p *pattern) measuredMS() float64 {
	if len(p.BaseMS) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(p.BaseMS))[(len(p.BaseMS)-1)/2]
}

func latest[T any](items []T, item T, keep int) []T {
	return append(slices.Clone(items[max(len(items)+1-keep, 0):]), item)
}

func (p *pattern) add(q store.Query) {
	if !slices.Contains(p.Texts, q.SQL) && q.TimeZone == "" {
		p.Texts = latest(p.Texts, q.SQL, keptTexts)
	}
	if p.Days == nil {
		p.Days, p.First = map[int64]tally{}, q.Started
	}
	p.LastID, p.Last = q.ID, q.Started
	count := p.Days[dayOf(q.Started)]
	if count.Runs++; q.Cached {
		count.Cached++
	} else if len(q.Reflections) == 0 && q.State == store.Succeeded {
		p.BaseMS = latest(p.BaseMS, q.ElapsedMS-q.QueuedMS, keptBaseRuns)
	}
	p.Days[dayOf(q.Started)] = count
}

// patternKey is "" for a statement that reads no table of a catalog.
func patternKey(statement *syntax.Statement) string {
	if !slices.ContainsFunc(statement.Tables, func(use syntax.TableUse) bool {
		return len(use.Path) != 2 || !planner.IsSystem(use.Path[0])
	}) {
		return ""
	}
	sum := sha256.Sum256([]byte(statement.Key))
	return hex.EncodeToString(sum[:16])
}

// estimate is what the model gives for a run on the base tables.
func (p *pattern) estimate(session *planner.Session, sql string) float64 {
	if session.Now.Sub(p.estimated) > estimateAge {
		p.estimated = session.Now
		if root, err := bind(session, sql); err == nil {
			p.estimateMS = modelMS(session.Try(root, planner.Choice{None: true}), 1)
		}
	}
	return p.estimateMS
}
