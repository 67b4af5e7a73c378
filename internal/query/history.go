package query

import (
	"slices"
	"sync"
	"time"

	"github.com/iceblink/iceblink/internal/planner"
)

// Limits on the history of statements.
const (
	keptRecords  = 1000
	keptSQLBytes = 16 << 10
)

// Record is what became of one statement. Its verdicts and rewritten SQL are
// put into words only when someone reads them.
type Record struct {
	ID      string
	SQL     string
	Started time.Time
	Elapsed time.Duration
	Rows    int64
	Err     error
	planner.Acceleration
}

// history holds the latest records in memory.
type history struct {
	mu      sync.Mutex
	records []*Record
	oldest  int
}

func (h *history) add(record *Record, rows int64, err error) {
	record.Elapsed, record.Rows, record.Err = time.Since(record.Started), rows, err
	if len(record.SQL) > keptSQLBytes {
		record.SQL = string([]rune(record.SQL[:keptSQLBytes])) + "…"
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.records) < keptRecords {
		h.records = append(h.records, record)
		return
	}
	h.records[h.oldest], h.oldest = record, (h.oldest+1)%keptRecords
}

// Recent returns the latest statements that have finished, the oldest first.
func (s *Service) Recent() []*Record {
	s.history.mu.Lock()
	defer s.history.mu.Unlock()
	return slices.Concat(s.history.records[s.history.oldest:], s.history.records[:s.history.oldest])
}
