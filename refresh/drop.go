package refresh

import (
	"context"
	"errors"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/reflections"
)

// Drop removes a reflection and its storage.
func (f *Refresher) Drop(ctx context.Context, name string) error {
	r, err := f.Registry.Current().Reflection(name)
	if err != nil {
		return err
	}
	if err := f.Registry.Remove(ctx, r); err != nil {
		return err
	}
	return f.discard(ctx, r)
}

// discard drops the storage of a reflection that is not, or no longer, on record.
func (f *Refresher) discard(ctx context.Context, r *reflections.Reflection) error {
	ctx = context.WithoutCancel(ctx)
	f.letGo(r)
	give, err := f.takeTurn(ctx, r.ID)
	if err != nil {
		return err
	}
	defer give()
	f.dropStorage(ctx, r)
	return f.history.ForgetRefreshes(ctx, r.ID)
}

// dropStorage drops the table that a definition names, if it is ours. It needs the turn.
func (f *Refresher) dropStorage(ctx context.Context, r *reflections.Reflection) {
	table, _, err := f.Registry.ReadStorage(ctx, r.Definition)
	if table != nil || err != nil && f.Registry.OwnsLost(ctx, r.StorageTable()) {
		var dropped *catalog.Table
		if dropped, err = f.Lake.DropTable(ctx, r.StorageTable()); err == nil {
			f.purger.Purge(dropped)
		}
	}
	if err != nil && !errors.Is(err, reflections.ErrNotOurs) {
		f.Log.Warn("cannot drop a storage table", "table", r.StorageTable(), "error", err)
	}
}

// letGo stops the refresh of a reflection that is gone, and frees what is held for it.
func (f *Refresher) letGo(r *reflections.Reflection) {
	f.cancel(func(job *Job) bool { return job.ID == r.ID }, context.Canceled)
	f.Forget(r)
}

// FollowDrops lets go of each reflection that another server drops or replaces. It returns when ctx ends.
func (f *Refresher) FollowDrops(ctx context.Context) {
	for set := f.Registry.Current(); ; {
		select {
		case <-ctx.Done():
			return
		case <-set.Superseded():
		}
		before := set
		set = f.Registry.Current()
		for r := range before.GoneFrom(set) {
			f.letGo(r)
		}
	}
}
