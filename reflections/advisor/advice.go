package advisor

import (
	"time"

	"github.com/iceblink/iceblink/reflections"
)

// Advice is what the advisor makes of a workload. Its times cover the period
// of the workload, and none is extrapolated.
type Advice struct {
	Message         string           `json:"message" doc:"One sentence that sums up, also when nothing would pay."`
	Queries         int64            `json:"queries" doc:"How many runs of queries the advice rests on."`
	Since           time.Time        `json:"since" doc:"When the period of the workload began."`
	SourceBytes     int64            `json:"source_bytes" doc:"The size of the tables that the workload reads."`
	BudgetBytes     int64            `json:"budget_bytes"`
	Recommendations []Recommendation `json:"recommendations" nullable:"false"`
	NearMisses      []NearMiss       `json:"near_misses" nullable:"false"`
	Skipped         []Skipped        `json:"skipped" nullable:"false" doc:"The statements of a workload file that were not used."`
}

// Kind says what makes a recommended reflection fast.
type Kind string

// The kinds.
const (
	Aggregation    Kind = "aggregation"
	PreJoin        Kind = "pre-join"
	SortOrder      Kind = "sort order"
	JSONExtraction Kind = "JSON extraction"
	Subset         Kind = "subset"
)

// Recommendation is a reflection worth having.
type Recommendation struct {
	Name   string `json:"name"`
	Kind   Kind   `json:"kind" enum:"aggregation,pre-join,sort order,JSON extraction,subset"`
	SQL    string `json:"sql" doc:"The CREATE REFLECTION statement."`
	Reason string `json:"reason"`
	Estimate
	Gain
	BuildMS   float64 `json:"build_ms" doc:"The first build, paid once."`
	RefreshMS float64 `json:"refresh_ms" doc:"What following its sources would have cost in the workload's period."`

	definition reflections.Definition
}

// Estimate is the size that a reflection would have.
type Estimate struct {
	Rows  int64 `json:"estimated_rows"`
	Bytes int64 `json:"estimated_bytes"`
}

// Gain is what a reflection would have done for a workload.
type Gain struct {
	Runs    int64    `json:"runs" doc:"How many runs of queries it would have served."`
	SavedMS float64  `json:"saved_ms" doc:"An estimate of the time that those would have saved."`
	Queries []Helped `json:"queries" nullable:"false" doc:"The planner has confirmed each of them."`
}

// Helped is the queries that differ only in the literals of their filters.
type Helped struct {
	ID       string  `json:"id,omitempty" doc:"The latest run in the query history."`
	SQL      string  `json:"sql"`
	Runs     int64   `json:"runs"`
	BeforeMS float64 `json:"before_ms" doc:"One run now."`
	AfterMS  float64 `json:"after_ms" doc:"An estimate of one run with the reflection."`

	pattern *pattern
}

// NearMiss is a small change that lets a reflection serve more queries.
type NearMiss struct {
	Reflection string   `json:"reflection"`
	Add        []string `json:"add" nullable:"false" doc:"The keys, columns and measures that it lacks."`
	Message    string   `json:"message"`
	SQL        string   `json:"sql" doc:"The CREATE OR REPLACE REFLECTION statement."`
	Estimate
	Gain
}

// Skipped is a statement of a workload file that could not be used.
type Skipped struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Preview is what a proposed definition would store and serve.
type Preview struct {
	Estimate
	SourceRows  int64 `json:"source_rows"`
	SourceBytes int64 `json:"source_bytes"`
	Gain
}

// Ledger says what the reflections have saved and cost in a window of time.
type Ledger struct {
	Since         time.Time `json:"since"`
	BucketSeconds int64     `json:"bucket_seconds"`
	Totals        Figures   `json:"totals"`
	Reflections   []Account `json:"reflections" nullable:"false"`
	Buckets       []Bucket  `json:"buckets" nullable:"false" doc:"Every bucket of the window, the oldest first."`
}

// Figures are the sums of some period, for one reflection or for the server.
type Figures struct {
	Queries          int64   `json:"queries" doc:"Queries that read a table. For one reflection, those that it served."`
	Accelerated      int64   `json:"accelerated"`
	AcceleratedMS    float64 `json:"accelerated_ms" doc:"The total time of the accelerated queries."`
	BaseMS           float64 `json:"base_ms" doc:"The total time of the other queries."`
	SavedMS          float64 `json:"saved_ms"`
	SavedEstimatedMS float64 `json:"saved_estimated_ms" doc:"The part of saved_ms that rests on no run on the base tables."`
	Refreshes        int64   `json:"refreshes"`
	RefreshMS        float64 `json:"refresh_ms" doc:"Builds and refreshes."`
	Bytes            int64   `json:"bytes" doc:"Bytes stored at the end of the period."`
	StorageMS        float64 `json:"storage_ms" doc:"Storage, at one minute for each gigabyte and day."`
	NetMS            float64 `json:"net_ms" doc:"saved_ms less refresh_ms and storage_ms."`
}

// Bucket is the figures of one step of time.
type Bucket struct {
	Start time.Time `json:"start"`
	Figures
}

// Account is the figures of one reflection.
type Account struct {
	Name string `json:"name"`
	Figures
	LastUsed  *time.Time `json:"last_used,omitempty"`
	Autopilot bool       `json:"autopilot" doc:"Whether the autopilot made it, and may retire it."`
	Flags     []Flag     `json:"flags" nullable:"false"`
}

// FlagKind is a reason to drop a reflection.
type FlagKind string

// The kinds of flag.
const (
	Unused  FlagKind = "unused"
	Losing  FlagKind = "losing"
	Covered FlagKind = "covered"
)

// Flag marks a reflection that may not be worth keeping.
type Flag struct {
	Kind   FlagKind `json:"kind" enum:"unused,losing,covered"`
	Reason string   `json:"reason"`
}

// AutopilotSettings are what a user decides about the autopilot.
type AutopilotSettings struct {
	Enabled     bool  `json:"enabled"`
	BudgetBytes int64 `json:"budget_bytes" minimum:"1" doc:"The most that its own reflections may store."`
}

// Autopilot is its settings and what it has done.
type Autopilot struct {
	AutopilotSettings
	UsedBytes   int64      `json:"used_bytes"`
	Reflections []string   `json:"reflections" nullable:"false" doc:"Those that it made and still manages."`
	Decisions   []Decision `json:"decisions" nullable:"false" doc:"The newest first."`
}

// Action is what the autopilot did about a reflection.
type Action string

// The actions.
const (
	Created  Action = "created"
	Retired  Action = "retired"
	Released Action = "released"
	Failed   Action = "failed"
)

// Decision is an entry of the autopilot's log.
type Decision struct {
	Time       time.Time `json:"time"`
	Action     Action    `json:"action" enum:"created,retired,released,failed"`
	Reflection string    `json:"reflection"`
	Reason     string    `json:"reason"`
}
