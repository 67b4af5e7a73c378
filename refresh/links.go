package refresh

import (
	"slices"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections/layout"
)

// measureLinks returns the joins of the shape that neither drop nor multiply
// rows at the pinned snapshots. With a diff, it reads only what could have
// changed that.
func (j *job) measureLinks(diff *planner.Diff) ([]int, error) {
	var lossless []int
	for i, link := range j.bound.Shape.Links {
		checks, ok := j.checksFor(link, diff, diff != nil && slices.Contains(j.version.Lossless, i))
		for _, check := range checks {
			err := j.Step(func() error {
				violations, err := j.Count(check)
				ok = violations == 0
				return err
			})
			// A link that is too large to measure is merely not known to be lossless.
			if err != nil && !fault.Is(err, fault.LimitExceeded) && !fault.Is(err, fault.Execution) {
				return nil, err
			}
			if ok = ok && err == nil; !ok {
				break
			}
		}
		if ok {
			lossless = append(lossless, i)
		}
	}
	return lossless, nil
}

// checksFor returns queries that have no row if a link is lossless. Without
// any, the flag is the answer.
func (j *job) checksFor(link layout.Link, diff *planner.Diff, was bool) ([]plan.Relation, bool) {
	changeOf := func(scan *plan.Scan) *planner.TableChange {
		for i := 0; scan != nil && i < len(diff.Changes); i++ {
			if diff.Changes[i].Table.UUID() == scan.Table.ID {
				return &diff.Changes[i]
			}
		}
		return nil
	}
	shape := j.bound.Shape
	if diff != nil {
		child, parent := changeOf(link.Child), changeOf(link.Parent)
		if child == nil && (!was || parent == nil) {
			return nil, was
		}
		if was && (child == nil || child.Removed.Len() == 0) {
			var checks []plan.Relation
			if child != nil {
				checks = append(checks, link.Duplicates())
			}
			if parent != nil {
				checks = append(checks, shape.Dangling(link, j.Reading(link.Parent, parent.Added)))
			}
			return checks, true
		}
	}
	if link.Parent == nil {
		return []plan.Relation{link.Duplicates()}, true
	}
	// A query has little use for a reflection's smaller table alone, and checking
	// the larger one's keys would cost as much as the build.
	parentFiles, _ := j.Files(link.Parent.Table)
	childFiles, _ := j.Files(link.Child.Table)
	if parentFiles == nil || childFiles == nil || childFiles.Rows() > max(parentFiles.Rows(), planner.MaxDimensionRows) {
		return nil, false
	}
	return []plan.Relation{link.Duplicates(), shape.Dangling(link, link.Parent)}, true
}
