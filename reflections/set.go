package reflections

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/iceblink/iceblink/internal/fault"
)

// Reflection is a definition and what is known of its storage. It is immutable.
type Reflection struct {
	Definition
	Options Options
	// Version is nil while there is nothing that queries may read.
	Version *Version
	// Damage says why a storage table that exists cannot be used.
	Damage error
}

// New checks a definition's settings.
func New(definition Definition) (*Reflection, error) {
	options, err := ParseOptions(definition.Settings)
	return &Reflection{Definition: definition, Options: options}, err
}

// Ready reports whether queries may use the reflection.
func (r *Reflection) Ready() bool { return r.Version != nil && r.Version.Progress == nil }

// Set is every reflection and view at one moment. It is immutable.
type Set struct {
	reflections map[string]*Reflection
	views       map[string]View
	byTable     map[string][]*Reflection
	// ViewEpoch changes whenever a view does.
	ViewEpoch  int
	superseded chan struct{}
}

// Superseded is closed once the registry has a newer set.
func (s *Set) Superseded() <-chan struct{} { return s.superseded }

// Reflection finds a reflection by name, in any case.
func (s *Set) Reflection(name string) (*Reflection, error) {
	if r := s.reflections[Key(name)]; r != nil {
		return r, nil
	}
	return nil, fault.Errorf(fault.NotFound, "there is no reflection named %q", name)
}

// Reflections lists them all by name.
func (s *Set) Reflections() []*Reflection {
	return slices.SortedFunc(maps.Values(s.reflections), func(a, b *Reflection) int { return cmp.Compare(a.Name, b.Name) })
}

// On lists, by name, the reflections that read the table with a UUID.
func (s *Set) On(uuid string) []*Reflection { return s.byTable[uuid] }

// View finds a view by its full name, in any case.
func (s *Set) View(name ...string) (View, bool) {
	view, ok := s.views[Key(name...)]
	return view, ok
}

// Views lists them all by name.
func (s *Set) Views() []View {
	return slices.SortedFunc(maps.Values(s.views), func(a, b View) int { return slices.Compare(a.Name, b.Name) })
}

func (s *Set) index() {
	s.byTable, s.superseded = map[string][]*Reflection{}, make(chan struct{})
	for _, r := range s.Reflections() {
		var uuids []string
		for _, table := range r.Tables {
			uuids = append(uuids, table.UUID)
		}
		if r.Version != nil {
			for _, source := range r.Version.Sources {
				uuids = append(uuids, source.UUID)
			}
		}
		slices.Sort(uuids)
		for _, uuid := range slices.Compact(uuids) {
			s.byTable[uuid] = append(s.byTable[uuid], r)
		}
	}
}

// Latest returns what r has become in the set, or nil if it was dropped or replaced.
func (s *Set) Latest(r *Reflection) *Reflection {
	if now := s.reflections[Key(r.Name)]; now != nil && now.ID == r.ID {
		return now
	}
	return nil
}

// WithView returns the set as it would be with a view added or replaced.
func (s *Set) WithView(view View) *Set {
	next := *s
	next.views, next.ViewEpoch = maps.Clone(s.views), -1
	next.views[Key(view.Name...)] = view
	return &next
}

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

// GoneFrom yields the reflections that a later set no longer has.
func (s *Set) GoneFrom(later *Set) iter.Seq[*Reflection] {
	return func(yield func(*Reflection) bool) {
		for _, r := range s.reflections {
			if later.Latest(r) == nil && !yield(r) {
				return
			}
		}
	}
}
