package scheduler

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/refresh"
)

// A scrape takes what the catalogs said within scrapeAge, and waits scrapeWait for them at most.
const (
	scrapeAge  = 5 * time.Second
	scrapeWait = 5 * time.Second
)

var (
	byReflection = []string{"reflection"}

	lagMetric     = prometheus.NewDesc("iceblink_reflection_lag_seconds", "Age of the oldest commit that the reflection has not taken in.", byReflection, nil)
	failingMetric = prometheus.NewDesc("iceblink_reflection_failing", "1 if the reflection is failing, invalid or unreachable.", byReflection, nil)
	bytesMetric   = prometheus.NewDesc("iceblink_reflection_bytes", "Size of the reflection's data files.", byReflection, nil)
	runningMetric = prometheus.NewDesc("iceblink_refreshes_running", "Refreshes under way.", nil, nil)
)

type metrics struct {
	refreshes, seconds, rows, bytes, failures *prometheus.CounterVec
	duration                                  *prometheus.HistogramVec
	freed                                     prometheus.Counter
}

func newMetrics() *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"reflection"}, labels...))
	}
	return &metrics{
		refreshes: counter("iceblink_refreshes_total", "Refreshes that succeeded.", "mode"),
		seconds:   counter("iceblink_refresh_seconds_total", "Time spent refreshing."),
		rows:      counter("iceblink_refresh_source_rows_total", "Source rows that refreshes took in."),
		bytes:     counter("iceblink_refresh_written_bytes_total", "Bytes that refreshes wrote."),
		failures:  counter("iceblink_refresh_failures_total", "Failed attempts to refresh, publish or feed."),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "iceblink_refresh_duration_seconds", Help: "Time that refreshes took.", Buckets: prometheus.ExponentialBuckets(0.01, 4, 10),
		}, []string{"mode"}),
		freed: prometheus.NewCounter(prometheus.CounterOpts{Name: "iceblink_housekeeping_freed_bytes_total", Help: "Bytes of unused files that were deleted."}),
	}
}

func (m *metrics) perReflection() []*prometheus.CounterVec {
	return []*prometheus.CounterVec{m.refreshes, m.seconds, m.rows, m.bytes, m.failures}
}

func (m *metrics) observe(name string, record refresh.Record, err error) {
	m.seconds.WithLabelValues(name).Add(record.Millis / 1000)
	m.failures.WithLabelValues(name) // A rate needs the zero before the first failure.
	if err == nil {
		m.refreshes.WithLabelValues(name, string(record.Mode)).Inc()
		m.rows.WithLabelValues(name).Add(float64(record.SourceRows))
		m.bytes.WithLabelValues(name).Add(float64(record.BytesWritten))
		m.duration.WithLabelValues(string(record.Mode)).Observe(record.Millis / 1000)
	}
}

func (m *metrics) forget(name string) {
	for _, counter := range m.perReflection() {
		counter.DeletePartialMatch(prometheus.Labels{"reflection": name})
	}
}

// Describe implements prometheus.Collector. It lists nothing, which leaves the metrics unchecked.
func (s *Scheduler) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *Scheduler) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(s.ctx, scrapeWait)
	defer cancel()
	session := s.refresher.Session(ctx, scrapeAge)
	defer session.Close()
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...); err == nil {
			out <- metric
		}
	}
	for _, r := range session.Set.Reflections() {
		state, failing := s.StateOf(session, r), 0.0
		if state.Status == Failing || state.Status == planner.Invalid || state.Status == planner.Unreachable {
			failing = 1
		}
		gauge(lagMetric, state.Lag.Seconds(), r.Name)
		gauge(failingMetric, failing, r.Name)
		gauge(bytesMetric, float64(state.Bytes), r.Name)
	}
	gauge(runningMetric, float64(len(s.refresher.Running())))
	for _, counter := range s.metrics.perReflection() {
		counter.Collect(out)
	}
	s.metrics.duration.Collect(out)
	s.metrics.freed.Collect(out)
}
