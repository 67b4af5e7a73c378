package refresh

import (
	"reflect"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections"
)

// maxSearched bounds the tables that are loaded to find a renamed one, since no catalog looks a UUID up.
const maxSearched = 500

// followRenames records where the definition's tables have gone. A table that
// has the old name always wins: two renames are how a table is swapped for another.
func (j *job) followRenames() (err error) {
	followed := *j.reflection
	followed.Tables = slices.Clone(followed.Tables)
	for i, frozen := range followed.Tables {
		if _, missing := j.Table(frozen.Name); missing == nil {
			followed.Tables[i].Renamed = nil
		} else if fault.Is(missing, fault.NotFound) {
			if followed.Tables[i].Renamed, err = j.findRenamed(frozen); err != nil {
				return err
			}
		}
	}
	if reflect.DeepEqual(followed.Tables, j.reflection.Tables) {
		return nil
	}
	j.reflection = &followed
	defer j.Forget(j.reflection)
	return j.Registry.Edit(j.ctx, j.reflection, func(d *reflections.Definition) { d.Tables = followed.Tables })
}

// findRenamed returns the name that a table has now, or nil.
func (j *job) findRenamed(frozen reflections.Frozen) ([]string, error) {
	if frozen.Renamed != nil {
		if found, err := j.hasUUID(frozen.Renamed, frozen.UUID); found || err != nil {
			return frozen.Renamed, err
		}
	}
	// A rename is atomic, so a table that one search has missed was dropped.
	if _, lost := j.refresher.lost.GetIfPresent(frozen.UUID); lost {
		return nil, nil
	}
	old := reflections.NameOf(frozen.Name)
	names, err := j.ListTables(old.Catalog)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return nil, err
	}
	distance := func(name catalog.Name) int {
		switch {
		case strings.EqualFold(name.Table, old.Table):
			return 0
		case slices.Equal(name.Namespace, old.Namespace):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(names, func(a, b catalog.Name) int { return distance(a) - distance(b) })
	for _, name := range names[:min(len(names), maxSearched)] {
		if found, err := j.hasUUID(name.Parts(), frozen.UUID); found || err != nil {
			return name.Parts(), err
		}
	}
	j.refresher.lost.Set(frozen.UUID, true)
	return nil, nil
}

// hasUUID fails only if asking again may tell.
func (j *job) hasUUID(name []string, uuid string) (bool, error) {
	table, err := j.Lake.Table(j.ctx, name, 0)
	if fault.IsOutage(err) || j.ctx.Err() != nil {
		return false, err
	}
	return err == nil && table.UUID() == uuid, nil
}

// sourceRenamed reports whether the version's watermark knows a source by an older name.
func (j *job) sourceRenamed() bool {
	return slices.ContainsFunc(j.Sources(j.bound), func(table *catalog.Table) bool {
		state, _ := j.version.Source(table.UUID())
		return !state.Table().Equal(table.Name())
	})
}
