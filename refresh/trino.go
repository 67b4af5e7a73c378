package refresh

import (
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections/layout"
)

// trinoAttempts outlasts the loss of a worker. A longer outage is for the scheduler to wait out.
const trinoAttempts = 3

// route chooses the engine for rows of the shape's fields, which may be nil, and records why.
func (j *job) route(rows plan.Relation) (route planner.Route, err error) {
	if rows != nil && j.Trino != nil {
		fields := j.bound.Shape.StoredFields()
		for i := range fields {
			if fields[i].Type, err = catalog.StoredType(fields[i].Type); err != nil {
				return route, err
			}
		}
		rows = layout.Convert(rows, fields)
	}
	if rows != nil {
		route, err = j.Route(rows, j.reflection.Options.Engine, true)
	}
	j.record.Engine, j.record.EngineReason = engine.DuckDB, route.Reason
	return route, err
}

// buildOnTrino is route and writeOnTrino. The cluster needs no batches.
func (j *job) buildOnTrino(txn *catalog.Txn, rows plan.Relation) (done bool, err error) {
	route, err := j.route(rows)
	if err != nil || route.TrinoSQL == "" {
		return false, err
	}
	j.tracker.enter(Building, 0, 1)
	_, done, err = j.writeOnTrino(txn, route)
	return done, err
}

// writeOnTrino adds a route's rows to a commit. It reports false, having added
// nothing, if they are for DuckDB to compute.
func (j *job) writeOnTrino(txn *catalog.Txn, route planner.Route) (rows int64, done bool, err error) {
	if route.TrinoSQL == "" {
		return 0, false, nil
	}
	j.record.Engine = engine.Trino
	staged, err := backoff.Retry(j.ctx, func() (*catalog.FileSet, error) {
		staged, err := j.Trino.Stage(j.ctx, txn, route.TrinoSQL, planner.SortOrder(j.reflection, j.bound), j.Registry.StagingComment(j.reflection.ID))
		if err != nil && !fault.Is(err, fault.Unavailable) {
			err = backoff.Permanent(err)
		}
		return staged, err
	}, backoff.WithMaxTries(trinoAttempts), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		j.Log.Warn("trying again on Trino", "reflection", j.reflection.Name, "error", err)
	}))
	if err == nil {
		err = j.Confirm(route)
	}
	if route.Declined(err) {
		j.record.Engine, j.record.EngineReason = route.Engine(), route.Reason
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	written, misfit, err := txn.Adopt(j.ctx, staged)
	if misfit == "" || err != nil {
		j.record.RowsWritten += written.Rows
		j.record.BytesWritten += written.Bytes
		return written.Rows, true, err
	}
	j.record.EngineReason += "; its files were copied, since " + misfit
	batches := []*catalog.FileSet{staged}
	if size := staged.BatchBytes(); size > 0 {
		batches = staged.Split(size)
	}
	for _, batch := range batches {
		copied, err := j.write(txn, j.StoredRows(j.bound, batch))
		if err != nil {
			return 0, false, err
		}
		rows += copied
	}
	return rows, true, nil
}
