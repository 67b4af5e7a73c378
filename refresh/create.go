package refresh

import (
	"cmp"
	"context"
	"errors"

	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
)

// Define checks a definition, and completes it with what its names mean now.
func (f *Refresher) Define(session *planner.Session, definition reflections.Definition) (*reflections.Reflection, *planner.Bound, error) {
	definition.ID, definition.Created = cmp.Or(definition.ID, reflections.NewID()), session.Now
	r, err := reflections.New(definition)
	if err != nil {
		return nil, nil, err
	}
	bound, err := session.BindDefinition(r)
	if err != nil {
		return nil, nil, err
	}
	r.Tables, r.Outputs = bound.Tables, bound.Outputs
	r.Storage = f.Lake.ReflectionName(session.Sources(bound)[0].Name(), r.StorageName()).Parts()
	return r, bound, f.Check(session, r, bound)
}

// Check reports whether a reflection's options suit its shape.
func (f *Refresher) Check(session *planner.Session, r *reflections.Reflection, bound *planner.Bound) error {
	if _, err := keptKey(r, bound.Shape); err != nil {
		return err
	}
	txn, err := f.Lake.ReplaceTable(session.Context(), r.StorageTable(), bound.Shape.StoredFields(), r.Options.PartitionBy, nil)
	if err != nil {
		return err
	}
	defer txn.Abort()
	for _, term := range r.Options.SortBy {
		if _, err := txn.Term(planner.WithoutDirection(term)); err != nil {
			return err
		}
	}
	if f.Vet == nil {
		return nil
	}
	return f.Vet(session, r, bound)
}

// Create adds a reflection. If build is set it is built first, and a failure
// leaves nothing behind; otherwise its first refresh builds it.
func (f *Refresher) Create(ctx context.Context, definition reflections.Definition, replace, build bool) (Record, error) {
	definition.ID = reflections.NewID()
	// Until the definition is on record, only this keeps its storage from being taken for a stray.
	held, tracker, end, err := f.begin(ctx, definition)
	if err != nil {
		return Record{}, err
	}
	defer end()
	session := f.Session(held, 0)
	defer session.Close()
	if _, err := session.Set.Reflection(definition.Name); err == nil && !replace {
		return Record{}, reflections.ErrExists(definition.Name)
	}
	r, bound, err := f.Define(session, definition)
	if err != nil {
		return Record{}, err
	}
	// A build in steps can resume after a restart only if its definition is on record.
	first := f.newJob(session, tracker, r, bound)
	inSteps := build && !replace && first.takesSteps()
	record := Record{Reflection: r.Name, Mode: None, Reason: "the first build runs in the background"}
	if build && !inSteps {
		record, err = first.finish(first.rebuild("first build"))
		r.Version = first.version
	}
	var replaced *reflections.Reflection
	if err == nil {
		replaced, err = f.Registry.Put(context.WithoutCancel(ctx), r, replace)
	}
	if err != nil {
		end()
		return record, errors.Join(err, f.discard(ctx, r))
	}
	if inSteps {
		end()
		return f.Refresh(ctx, r.Name, false)
	}
	if replaced != nil {
		err = f.discard(ctx, replaced)
	}
	if !build || err != nil {
		return record, err
	}
	return record, f.conclude(held, r, record, nil)
}
