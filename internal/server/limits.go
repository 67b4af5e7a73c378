package server

import (
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
)

// Limits is query.Limits as a config file spells it.
type Limits struct {
	Timeout     time.Duration `koanf:"query_timeout"`
	Running     int           `koanf:"max_running_queries"`
	Queued      int           `koanf:"max_queued_queries"`
	CacheSize   Size          `koanf:"result_cache_size"`
	SpoolSize   Size          `koanf:"async_results_size"`
	SpoolAge    time.Duration `koanf:"async_results_age"`
	HistorySize int           `koanf:"history_size"`
	HistoryAge  time.Duration `koanf:"history_age"`
}

func defaultLimits() Limits {
	l := query.DefaultLimits
	return Limits{l.Timeout, l.Running, l.Queued, Size(l.CacheBytes), Size(l.SpoolBytes), l.SpoolAge, l.HistorySize, l.HistoryAge}
}

func (l Limits) forQueries() query.Limits {
	return query.Limits{
		Timeout: l.Timeout, Running: l.Running, Queued: l.Queued, CacheBytes: int64(l.CacheSize),
		SpoolBytes: int64(l.SpoolSize), SpoolAge: l.SpoolAge, HistorySize: l.HistorySize, HistoryAge: l.HistoryAge,
	}
}

func (l Limits) check() error {
	if l.Running < 1 || l.SpoolAge <= 0 || l.HistorySize < 1 || l.HistoryAge <= 0 {
		return fault.Errorf(fault.InvalidInput, "max_running_queries, async_results_age, history_size and history_age must be above zero")
	}
	return nil
}
