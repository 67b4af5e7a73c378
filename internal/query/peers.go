package query

import "time"

// peerInterval is how soon an idle server learns of the others' changes. A request does not wait for it.
const peerInterval = 250 * time.Millisecond

// followPeers keeps a server that shares its state in step, until the service stops.
func (s *Service) followPeers() {
	s.work.Go(func() { s.refresher.FollowDrops(s.background) })
	tick := time.NewTicker(peerInterval)
	defer tick.Stop()
	for failing := false; ; {
		select {
		case <-s.background.Done():
			return
		case <-tick.C:
		}
		err := s.store.CatchUp(s.background, peerInterval)
		if err != nil && !failing && s.background.Err() == nil {
			s.Log.Warn("cannot follow the other servers", "error", err)
		}
		failing = err != nil
	}
}
