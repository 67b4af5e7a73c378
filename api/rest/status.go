package rest

import (
	"context"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/units"
	"github.com/iceblink/iceblink/internal/version"
)

func (a *API) statusOperations(r *routes) {
	operation(r, spec{readers, "GET /status", "getStatus", "Get the version, the limits and each catalog's health"}, a.getStatus)
	operation(r, spec{readers, "GET /overview", "getOverview", "Get hit rate, latency, lag, storage and what needs attention"}, a.getOverview)
}

type serverStatus struct {
	Version   string          `json:"version"`
	FlightURL string          `json:"flight_url,omitempty"`
	Catalogs  []catalogHealth `json:"catalogs" doc:"The default first."`
	Limits    serverLimits    `json:"limits"`
}

type catalogHealth struct {
	Name      string  `json:"name"`
	Type      string  `json:"type"`
	Writable  bool    `json:"writable"`
	Healthy   bool    `json:"healthy"`
	Error     string  `json:"error,omitempty"`
	LatencyMS float64 `json:"latency_ms"`
}

type serverLimits struct {
	StatementBytes int     `json:"statement_bytes"`
	Nesting        int     `json:"nesting"`
	TimeoutSeconds float64 `json:"timeout_seconds" doc:"Zero is none."`
	Running        int     `json:"running_queries"`
	Queued         int     `json:"queued_queries"`
}

func (a *API) getStatus(ctx context.Context, _ *struct{}) (serverStatus, error) {
	limits := a.Queries.Limits()
	return serverStatus{
		Version: version.Number(), FlightURL: a.FlightURL,
		Limits: serverLimits{syntax.MaxBytes, syntax.MaxNesting, limits.Timeout.Seconds(), limits.Running, limits.Queued},
		Catalogs: mapped(a.Queries.CatalogHealth(ctx), func(h catalog.Health) catalogHealth {
			health := catalogHealth{Name: h.Name, Type: h.Type, Writable: h.Writable, Healthy: h.Err == nil, LatencyMS: units.Millis(h.Latency)}
			if h.Err != nil {
				health.Error = h.Err.Error()
			}
			return health
		}),
	}, nil
}

type overview struct {
	query.Trend
	Reflections  int         `json:"reflections"`
	Serving      int         `json:"serving" doc:"The reflections that can answer queries now."`
	StorageBytes int64       `json:"storage_bytes"`
	SourceBytes  int64       `json:"source_bytes" doc:"The size of the tables that reflections read, each counted once."`
	LagSeconds   float64     `json:"lag_seconds" doc:"The greatest lag of any reflection now."`
	Attention    []attention `json:"attention"`
}

// attention is a reflection that will not get well without help, or not soon.
type attention struct {
	Reflection string         `json:"reflection"`
	Status     planner.Status `json:"status" enum:"outdated,invalid,unreachable,failing"`
	Cause      string         `json:"cause"`
}

func (a *API) getOverview(ctx context.Context, in *struct {
	Window string `query:"window" default:"24h" doc:"How far back the figures go."`
},
) (o overview, err error) {
	window, err := duration("window", in.Window)
	if err != nil {
		return o, err
	}
	if o.Trend, err = a.Queries.Trend(ctx, window); err != nil {
		return o, err
	}
	counted := map[string]bool{}
	for _, r := range a.Queries.Reflections(ctx) {
		o.Reflections, o.StorageBytes, o.LagSeconds = o.Reflections+1, o.StorageBytes+r.State.Bytes, max(o.LagSeconds, r.State.Lag.Seconds())
		switch r.State.Status {
		case planner.Current, planner.Behind:
			o.Serving++
		case planner.Building, planner.Disabled:
		default:
			o.Attention = append(o.Attention, attention{r.Name, r.State.Status, r.State.Cause})
		}
		for _, s := range r.Sources {
			if !counted[s.Table.UUID()] {
				counted[s.Table.UUID()], o.SourceBytes = true, o.SourceBytes+s.Bytes
			}
		}
	}
	return o, nil
}
