package query

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/iceblink/iceblink/internal/store"
)

// What a query's outcome can be, in the metrics.
const (
	byCache      = "cache"
	byReflection = "reflection"
	byBase       = "base"
	byError      = "error"
)

// newMetrics counts queries as the history takes them in, off their own path.
func (s *Service) newMetrics() *prometheus.Registry {
	total := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "iceblink_queries_total", Help: "Finished queries, by what answered them.",
	}, []string{"answered_by"})
	duration := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "iceblink_query_duration_seconds", Help: "Time that queries took.", Buckets: prometheus.ExponentialBuckets(0.00025, 4, 11),
	}, []string{"answered_by"})
	for _, outcome := range []string{byCache, byReflection, byBase, byError} {
		total.WithLabelValues(outcome)
	}
	s.onFinished(func(statements []store.Query) {
		for _, q := range statements {
			outcome := byBase
			switch {
			case q.Kind != store.KindQuery:
				continue
			case q.ErrorCode != "":
				outcome = byError
			case q.Cached:
				outcome = byCache
			case len(q.Reflections) > 0:
				outcome = byReflection
			}
			total.WithLabelValues(outcome).Inc()
			duration.WithLabelValues(outcome).Observe(q.ElapsedMS / 1000)
		}
	})
	registry := prometheus.NewRegistry()
	registry.MustRegister(total, duration, s.Scheduler, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}
