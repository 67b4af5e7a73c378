package duckdb

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const footerCheckInterval = time.Second

// footerBudget bounds DuckDB's cache of Parquet footers. That cache never forgets
// a deleted file, nothing can empty it, and it counts only a fraction of what
// it holds. So it is closed once it counts a hundredth of the memory limit.
type footerBudget struct {
	check   rate.Sometimes
	hasRoom atomic.Bool
}

func (e *Engine) hasRoomForFooters(ctx context.Context) bool {
	e.footers.check.Do(func() {
		rows, err := e.Evaluate(ctx, "", `SELECT memory_usage_bytes < parse_formatted_bytes(current_setting('memory_limit')) / 100
			FROM duckdb_memory() WHERE tag = 'OBJECT_CACHE'`)
		e.footers.hasRoom.Store(err == nil && rows[0][0].String == "true")
	})
	return e.footers.hasRoom.Load()
}
