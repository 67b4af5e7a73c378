package reflections

import "maps"

// Subset returns the set with only some of its views and reflections.
func (s *Set) Subset(keepView func(View) bool, keepReflection func(*Reflection) bool) *Set {
	subset := *s
	subset.views, subset.reflections = maps.Clone(s.views), maps.Clone(s.reflections)
	maps.DeleteFunc(subset.views, func(_ string, view View) bool { return !keepView(view) })
	maps.DeleteFunc(subset.reflections, func(_ string, r *Reflection) bool { return !keepReflection(r) })
	subset.index()
	subset.superseded = s.superseded
	return &subset
}
