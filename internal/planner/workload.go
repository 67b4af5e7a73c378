package planner

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/rewrite"
)

// Workload estimates, from metadata alone, how many values a reflection's next
// refresh will read, and whether it will be a rebuild. A refresh that is bound
// to fail at once reads none.
func (s *Session) Workload(r *reflections.Reflection) (values float64, rebuild bool) {
	b, err := s.BindDefinition(r)
	if err != nil {
		return 0, false
	}
	if r.Ready() && s.Unfit(b, r.Version) == "" {
		diff, err := s.Diff(b, r.Version)
		if err == nil && diff.Changes == nil {
			return 0, false
		}
		if err == nil && (len(diff.Changes) == 1 || r.Options.DeltaJoins) {
			if values, err = diff.Cost(); err == nil {
				return values, false
			}
		}
	}
	return rewrite.Cost(statistics{Session: s}, b.Shape.Build(b.Shape.Rows)), true
}

// BuildsFrom reports whether r could be rebuilt from other's rows, once those are current.
func (s *Session) BuildsFrom(r, other *reflections.Reflection) bool {
	wanted, err := s.BindDefinition(r)
	if err != nil {
		return false
	}
	offered, err := s.BindDefinition(other)
	if err != nil {
		return false
	}
	restated, table := s.restate(wanted.Shape.Build(wanted.Shape.Rows), offered)
	return slices.ContainsFunc(plan.Scans(restated), func(scan *plan.Scan) bool { return scan.Table == table })
}

// restate rewrites a plan, whatever it costs, on a table that stands for a shape's folded rows.
func (s *Session) restate(root *plan.Block, on *Bound) (*plan.Block, *plan.Table) {
	table := &plan.Table{ID: "stored", Name: on.Name, Fields: on.Shape.Fields}
	offer := &rewrite.Candidate{Name: on.Name, Shape: on.Shape, Table: table, Folded: true, Preferred: true}
	restated, _ := rewrite.Rewrite(s.Env, root, []*rewrite.Candidate{offer}, statistics{Session: s})
	return restated, table
}
