package refresh

import (
	"context"
	"time"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
)

// Mode says how a refresh went about it.
type Mode string

// The modes.
const (
	Full        Mode = "full"
	Incremental Mode = "incremental"
	None        Mode = "none"
)

// Record is what a refresh did.
type Record struct {
	Reflection string    `json:"reflection"`
	Started    time.Time `json:"started"`
	Mode       Mode      `json:"mode"`
	Reason     string    `json:"reason"`
	// Engine computed the rows. Its reason is empty on a server that has no Trino.
	Engine       engine.Name `json:"engine,omitempty" enum:"duckdb,trino"`
	EngineReason string      `json:"engine_reason,omitempty"`
	// Sources has the snapshots that it went from and to.
	Sources []Step `json:"sources"`
	// SourceRows is how many rows of the sources were new or removed.
	SourceRows   int64   `json:"source_rows"`
	RowsWritten  int64   `json:"rows_written"`
	BytesWritten int64   `json:"bytes_written"`
	Millis       float64 `json:"elapsed_ms"`
	// LagSeconds is how long the oldest commit that it took in had waited.
	LagSeconds float64 `json:"lag_seconds"`
	Error      string  `json:"error,omitempty"`
	// Forced says that a full refresh was asked for.
	Forced bool `json:"-"`
}

// Step is a source's snapshots before and after a refresh; 0 is none.
type Step struct {
	Table string `json:"table"`
	From  int64  `json:"from"`
	To    int64  `json:"to"`
}

// conclude records a refresh that did something or failed, and calls Finished.
func (f *Refresher) conclude(ctx context.Context, r *reflections.Reflection, record Record, failure error) error {
	if record.Mode != None || failure != nil {
		if err := f.history.AddRefresh(context.WithoutCancel(ctx), r.ID, record); err != nil {
			f.Log.Warn("cannot record a refresh", "reflection", r.Name, "error", err)
		}
	}
	if f.Finished == nil {
		return failure
	}
	return f.Finished(ctx, r, record, failure)
}

// History lists the recorded refreshes, the oldest first.
func (f *Refresher) History(ctx context.Context) ([]Record, error) {
	return store.Refreshes[Record](ctx, f.history)
}
