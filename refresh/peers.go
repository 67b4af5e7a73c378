package refresh

import (
	"context"

	"github.com/iceblink/iceblink/reflections"
)

// FollowDrops lets go of each reflection that another server drops or replaces,
// and stops its refresh. It returns when ctx ends.
func (f *Refresher) FollowDrops(ctx context.Context) {
	for set := f.Registry.Current(); ; {
		select {
		case <-ctx.Done():
			return
		case <-set.Superseded():
		}
		before := set.Reflections()
		set = f.Registry.Current()
		for _, r := range before {
			if set.Latest(r) == nil {
				f.letGo(r)
			}
		}
	}
}

func (f *Refresher) letGo(r *reflections.Reflection) {
	f.Forget(r)
	f.mu.Lock()
	defer f.mu.Unlock()
	if turn := f.turns[r.ID]; turn != nil {
		turn.cancel()
	}
}
