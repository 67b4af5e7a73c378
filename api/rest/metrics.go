package rest

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
)

func (a *API) metricsOperations(r *routes) {
	op := r.stream(spec{readers, "GET /metrics", "getMetrics", "Get the metrics, in Prometheus's text format"}, a.metrics)
	op.Responses["200"].Content = map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}}}
	// This is where Prometheus looks unless it is told otherwise.
	r.router.With(a.admit(readers)).Get("/metrics", a.handle(a.metrics))
}

func (a *API) metrics(w http.ResponseWriter, r *http.Request) error {
	if query.PrincipalOf(r.Context()).Scope != nil {
		return fault.Errorf(fault.Forbidden, "the metrics name every reflection, so they need a token that is not limited to namespaces")
	}
	_ = a.Queries.FlushHistory(r.Context()) // The statements are counted even if they cannot be stored.
	protect(w.Header())
	promhttp.HandlerFor(a.Queries.Metrics, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	return nil
}
