package refresh

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/internal/units"
	"github.com/iceblink/iceblink/reflections"
)

// job is one refresh of one reflection.
type job struct {
	refresher *Refresher
	*planner.Session
	ctx        context.Context
	tracker    *tracker
	reflection *reflections.Reflection
	bound      *planner.Bound
	// registered says that commits are published as they are made.
	registered bool
	// fromBase keeps a rebuild from reading other reflections.
	fromBase bool

	// storage is nil until the table exists, and version until it holds rows of ours.
	storage *catalog.Table
	version *reflections.Version
	record  Record
}

func (f *Refresher) newJob(session *planner.Session, tracker *tracker, r *reflections.Reflection, bound *planner.Bound) *job {
	return &job{refresher: f, Session: session, ctx: session.Context(), tracker: tracker, reflection: r, bound: bound,
		record: Record{Reflection: r.Name, Started: session.Now, Mode: None}}
}

func (j *job) finish(err error) (Record, error) {
	j.record.Millis = units.Millis(time.Since(j.record.Started))
	if cause := context.Cause(j.ctx); err != nil && (errors.Is(cause, ErrCancelled) || errors.Is(cause, store.ErrLeaseLost)) {
		err = cause
	}
	if err != nil {
		j.record.Error = err.Error()
	}
	return j.record, err
}

// run chooses the mode and carries it out.
func (j *job) run(full bool) (err error) {
	j.record.Forced = full
	if err := j.followRenames(); err != nil {
		return err
	}
	if j.bound, err = j.BindDefinition(j.reflection); err != nil {
		return fmt.Errorf("the reflection %s is invalid: %w", j.reflection.Name, err)
	}
	why, err := j.openStorage()
	if err != nil {
		return err
	}
	if why == "" && j.version.Progress != nil && !full {
		why, err = j.resume()
	}
	switch {
	case err != nil:
		return err
	case why != "":
	case full:
		j.fromBase = true
		why = "a full refresh was asked for"
	default:
		why, err = j.tryIncremental()
	}
	if why != "" {
		err = j.rebuild(why)
	}
	if err == nil && !reflect.DeepEqual(j.bound.Tables, j.reflection.Tables) {
		err = j.Registry.Edit(j.ctx, j.reflection, func(d *reflections.Definition) { d.Tables = j.bound.Tables })
	}
	return err
}

// openStorage reads the storage table, and says why its rows are of no use, if so.
func (j *job) openStorage() (why string, err error) {
	r := j.reflection
	j.storage, j.version, err = j.Registry.ReadStorage(j.ctx, r.Definition)
	if err == nil && j.storage != nil {
		_, err = j.storage.Current().Files(j.ctx)
	}
	switch {
	case errors.Is(err, reflections.ErrForeign):
		return err.Error(), nil
	case errors.Is(err, reflections.ErrNotOurs):
		return err.Error(), j.moveStorage()
	case planner.IsLost(err):
		return "its storage table cannot be read: " + err.Error(), j.moveStorage()
	case err != nil:
		return "", err
	case j.version == nil && r.Version == nil:
		return "first build", nil
	case j.version == nil:
		return "its storage table is gone", nil
	case planner.IsLost(r.Damage):
		return "its storage is damaged: " + r.Damage.Error(), nil
	}
	if r.Version != nil && r.Version.Table == j.storage {
		j.version = r.Version
	} else if err := j.Registry.Publish(r, j.version); err != nil {
		return "", err
	}
	return j.Unfit(j.bound, j.version), nil
}

// moveStorage gives the reflection a new table in place of one that is damaged, or not ours.
func (j *job) moveStorage() error {
	old, moved := j.reflection, *j.reflection
	moved.Storage = j.Lake.ReflectionName(j.Sources(j.bound)[0].Name(), moved.StorageName()+"_"+reflections.NewID()).Parts()
	j.reflection, j.storage, j.version = &moved, nil, nil
	if err := j.Registry.Edit(j.ctx, &moved, func(d *reflections.Definition) { d.Storage = moved.Storage }); err != nil {
		return err
	}
	j.refresher.dropStorage(j.ctx, old)
	return nil
}

// describe notes the snapshots that the refresh goes from and to.
func (j *job) describe(mode Mode, reason string) {
	j.record.Mode, j.record.Reason, j.record.Sources = mode, reason, nil
	if j.version != nil && j.IsBehind(j.bound, j.version) {
		j.record.LagSeconds = j.Lag(j.bound, j.version).Seconds()
	}
	for _, table := range j.Sources(j.bound) {
		step := Step{Table: planner.DisplayName(table.Name()), To: table.Current().ID}
		if j.version != nil {
			state, _ := j.version.Source(table.UUID())
			step.From = state.SnapshotID
		}
		j.record.Sources = append(j.record.Sources, step)
	}
}
