package planner

import (
	"slices"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/layout"
	"github.com/iceblink/iceblink/rewrite"
)

// Hypothesis is a reflection that has not been built.
type Hypothesis struct {
	Name  string
	Shape *layout.Shape
	Rows  float64
	// SortField is the ID of the field that it is first sorted by, or 0, and
	// SortValues how many values that has.
	SortField  int
	SortValues float64
}

// Trial is what the rewriter makes of a plan, given some hypotheses.
type Trial struct {
	Plan        *plan.Block
	Reflections []string
	Verdicts    []rewrite.Verdict
	Reads       map[*plan.Scan]Read
}

// Read is what a plan takes from one table or reflection.
type Read struct {
	Rows   float64
	Fields int
	// Stored says that the rows are a reflection's.
	Stored, InMemory bool
}

// Try rewrites a plan as if the hypotheses had been built beside the reflections
// that choice allows, and all were current. It reads no data.
func (s *Session) Try(root *plan.Block, choice Choice, hypotheses ...*Hypothesis) Trial {
	var usable []*candidate
	if !choice.None {
		usable, _ = s.candidates(root, choice)
	}
	stats := supposed{statistics{s, map[*plan.Table]*candidate{}}, map[*plan.Table]*Hypothesis{}}
	var offered []*rewrite.Candidate
	for _, c := range usable {
		// Real queries share c.
		ideal := c.Candidate
		ideal.CatchUp, ideal.Folded, ideal.Lossless = nil, true, c.reflection.Version.Lossless
		offered, stats.storage[c.Table] = append(offered, &ideal), c
	}
	for _, h := range hypotheses {
		table := &plan.Table{ID: "?" + h.Name, Name: h.Name, Fields: h.Shape.Fields}
		offered, stats.hypotheses[table] = append(offered, &rewrite.Candidate{Name: h.Name, Shape: h.Shape, Table: table, Folded: true}), h
	}
	trial := Trial{Plan: root, Reads: map[*plan.Scan]Read{}}
	if offered != nil {
		trial.Plan, trial.Verdicts = rewrite.Rewrite(s.Env, root, offered, stats)
	}
	for _, verdict := range trial.Verdicts {
		if verdict.Status() == rewrite.Chosen {
			trial.Reflections = append(trial.Reflections, verdict.Reflection)
		}
	}
	for scan, need := range plan.NeedsOf(trial.Plan) {
		read := Read{Rows: stats.Rows(scan.Table, need.Filter), Fields: len(need.Used(scan.Table))}
		if h := stats.hypotheses[scan.Table]; h != nil {
			read.Stored, read.InMemory = true, s.FitsMemory(h.Shape, int64(h.Rows), nil)
		} else if c := stats.storage[scan.Table]; c != nil {
			read.Stored, read.InMemory = true, s.FitsMemory(c.Shape, c.files.Rows(), c.files)
		} else if files, _ := s.Files(scan.Table); files != nil {
			read.InMemory = trial.Reflections != nil && files.Rows() <= MaxDimensionRows
		}
		trial.Reads[scan] = read
	}
	return trial
}

// supposed adds hypotheses to the statistics.
type supposed struct {
	statistics
	hypotheses map[*plan.Table]*Hypothesis
}

// Rows takes a hypothesis to be spread over time and over its sort key as its
// sources are.
func (st supposed) Rows(table *plan.Table, filter plan.Filter) float64 {
	h := st.hypotheses[table]
	if h == nil {
		return st.statistics.Rows(table, filter)
	}
	least := 1.0
	for _, scan := range plan.Scans(h.Shape.Rows) {
		if files, _ := st.Files(scan.Table); files != nil {
			least = min(least, share(files, h.onSource(scan, filter), h.sourceField(scan, h.SortField)))
		}
	}
	for _, operand := range filter.Operands {
		if operand.Op == plan.FilterIn && operand.FieldID == h.SortField {
			least = min(least, float64(len(operand.Values))/max(h.SortValues, 1))
		}
	}
	return min(h.Rows, h.Rows*least+LookupRowGroup)
}

// sourceField returns the field of a scan that a stored field holds, whole or in buckets, or 0.
func (h *Hypothesis) sourceField(scan *plan.Scan, fieldID int) int {
	if fieldID < 1 || fieldID > len(h.Shape.Keys) {
		return 0
	}
	key := h.Shape.Keys[fieldID-1]
	if bucket, ok := h.Shape.Buckets[fieldID-1]; ok {
		key = bucket.Base
	}
	if column, ok := key.(*plan.Column); ok && slices.Contains(scan.Cols, column) {
		return column.FieldID
	}
	return 0
}

// onSource keeps the ranges of a filter on stored fields that can be put to a scan's.
func (h *Hypothesis) onSource(scan *plan.Scan, filter plan.Filter) plan.Filter {
	var ranges plan.Filter
	for _, operand := range filter.Operands {
		if operand.FieldID = h.sourceField(scan, operand.FieldID); operand.FieldID == 0 || operand.Op == plan.FilterIn || len(operand.Values) != 1 {
			continue
		}
		if value, ok := operand.Values[0].As(scan.Column(operand.FieldID).Type); ok {
			operand.Values = []plan.Value{value}
			ranges.Operands = append(ranges.Operands, operand)
		}
	}
	return ranges
}

// Followable returns the Iceberg table that a scan reads, under its current
// column names, or nil if no reflection could stand for the scan.
func (s *Session) Followable(scan *plan.Scan) (*catalog.Table, *plan.Table) {
	pinned := s.byUUID[scan.Table.ID]
	if pinned == nil || s.Lake.HoldsReflections(pinned.Name()) {
		return nil, nil
	}
	return pinned.Table, pinned.table
}

// Suppose binds a definition that is not on record, and touches no catalog.
func (s *Session) Suppose(definition reflections.Definition) (*reflections.Reflection, *Bound, error) {
	definition.ID = reflections.NewID()
	r, err := reflections.New(definition)
	if err != nil {
		return nil, nil, err
	}
	bound, err := s.BindDefinition(r)
	return r, bound, err
}
