package reflections

import "iter"

// GoneFrom yields the reflections that a later set no longer has.
func (s *Set) GoneFrom(later *Set) iter.Seq[*Reflection] {
	return func(yield func(*Reflection) bool) {
		for key, r := range s.reflections {
			if now := later.reflections[key]; (now == nil || now.ID != r.ID) && !yield(r) {
				return
			}
		}
	}
}
