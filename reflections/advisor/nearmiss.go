package advisor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
)

const (
	maxAdditions  = 2
	maxNearMisses = 10
)

// existing is a reflection as an outline, with the names that its owner gave.
type existing struct {
	*reflections.Reflection
	outline
	outputs map[*term]string
}

// outlineOf fails for a definition that would not be the same once it is written anew.
func (st *study) outlineOf(r *reflections.Reflection) (existing, bool) {
	bound, err := st.BindDefinition(r)
	if err != nil || r.Disabled || !r.Ready() || isServing(st.Session, r) {
		return existing{}, false
	}
	b := bound.Definition
	covers := st.covers(b.From, b.Where)
	if covers == nil || b.Distinct || b.HasWindow() || b.Having != nil || b.Limit != nil || b.Group != nil && b.Group.Sets != nil ||
		b.Group == nil && b.OrderBy != nil || len(bound.Tables) != len(bound.Sources) {
		return existing{}, false
	}
	c := covers[len(covers)-1]
	selected := b.Select
	if b.Group != nil {
		selected = plan.Substitute(plan.Binding(b.Group.Cols, b.Group.Keys)).All(selected)
	}
	if len(c.scans) != len(b.From.Relations()) || !c.holds(plan.Fn("", slices.Concat(selected, b.Where)...)) {
		return existing{}, false
	}
	j, restate := st.adopt(c)
	e := existing{r, outline{join: j, grouped: b.Group != nil}, map[*term]string{}}
	keys := selected
	if e.grouped {
		keys = b.Group.Keys
		for _, aggregate := range plan.Find[*plan.Aggregate](selected...) {
			e.measures = appendNew(e.measures, st.term(restate.Apply(aggregate)))
		}
	}
	for _, key := range keys {
		e.keys = appendNew(e.keys, st.term(restate.Apply(key)))
	}
	for _, condition := range b.Where {
		if !slices.Contains(slices.Concat(c.on...), condition) {
			e.filters = appendNew(e.filters, st.term(restate.Apply(condition)))
		}
	}
	for i, output := range restate.All(selected) {
		if at := plan.IndexOf(slices.Concat(e.keys, e.measures).exprs(), output); at >= 0 {
			e.outputs[slices.Concat(e.keys, e.measures)[at]] = bound.Outputs[i]
		}
	}
	return e, true
}

// appendNew keeps what plus would drop, since options and users know it by name.
func appendNew(ts terms, more ...*term) terms {
	for _, t := range more {
		if !slices.Contains(ts, t) {
			ts = append(slices.Clip(ts), t)
		}
	}
	return ts
}

func (e existing) with(additions terms) outline {
	o := e.outline
	for _, t := range additions {
		if _, isMeasure := t.expr.(*plan.Aggregate); isMeasure {
			o.measures = appendNew(o.measures, t)
		} else {
			o.keys = appendNew(o.keys, t)
		}
	}
	return o
}

// additionsFor returns the fewest terms with which a reflection serves a subject, or nil.
func (st *study) additionsFor(e existing, s *subject) (least terms) {
	serves := func(additions terms) bool {
		d := st.design(e.with(additions))
		h := st.hypothesis(d)
		return h != nil && !d.rigid() && st.Try(s.root, planner.Choice{None: true}, h).Reflections != nil
	}
	for _, d := range s.demands {
		if d.join != e.join || d.grouped != e.grouped || d.trust < 1 {
			continue
		}
		additions := slices.Concat(e.keys.lacking(d.keys), e.measures.lacking(d.measures))
		if len(additions) > 2*maxAdditions || !serves(additions) {
			continue
		}
		for _, t := range slices.Clone(additions) {
			if fewer := slices.DeleteFunc(slices.Clone(additions), func(other *term) bool { return other == t }); serves(fewer) {
				additions = fewer
			}
		}
		if len(additions) <= maxAdditions && (least == nil || len(additions) < len(least)) {
			least = additions
		}
	}
	return least
}

// nearMisses finds the small changes to reflections that would serve queries which none serves now.
func (st *study) nearMisses(budget, leastRuns float64) (misses []NearMiss) {
	missed := slices.DeleteFunc(slices.Clone(st.subjects), func(s *subject) bool { return st.outcome(s, nil).reflections > 0 })
	for _, r := range st.Set.Reflections() {
		if !slices.ContainsFunc(r.Tables, func(t reflections.Frozen) bool { return st.tables[t.UUID] != nil }) {
			continue
		}
		e, ok := st.outlineOf(r)
		tried := map[string]bool{}
		for i := 0; ok && i < len(missed) && len(tried) < maxNearMisses; i++ {
			additions := terms{}.plus(st.additionsFor(e, missed[i])...)
			if len(additions) == 0 || tried[additions.String()] {
				continue
			}
			tried[additions.String()] = true
			if miss, ok := st.nearMiss(e, additions, missed, budget); ok && float64(miss.Runs) >= leastRuns {
				misses = append(misses, miss)
			}
		}
	}
	slices.SortStableFunc(misses, func(a, b NearMiss) int {
		return cmp.Or(cmp.Compare(b.Runs, a.Runs), cmp.Compare(a.Bytes, b.Bytes))
	})
	return misses[:min(len(misses), maxNearMisses)]
}

func (st *study) nearMiss(e existing, additions terms, missed []*subject, budget float64) (NearMiss, bool) {
	d := st.design(e.with(additions))
	if st.estimate(d); d.unfit || d.size.Bytes > budget+float64(storedBytes(st.Context(), e.Reflection)) {
		return NearMiss{}, false
	}
	w := st.writer(d.outline, e.outputs)
	definition := w.definition(e.Name, e.Settings)
	p, err := st.propose(definition)
	if err != nil {
		return NearMiss{}, false
	}
	size, err := st.size(p, d.size.Rows)
	if err != nil || st.credit(missed, planner.Choice{Exclude: []string{e.Name}}, firstSpeedup, p) == nil {
		return NearMiss{}, false
	}
	miss := NearMiss{Reflection: e.Name, SQL: st.create("CREATE OR REPLACE", definition), Estimate: estimateOf(size), Gain: p.Gain}
	for _, t := range additions {
		miss.Add = append(miss.Add, w.text(t.expr))
	}
	miss.Message = fmt.Sprintf("Add %s to %s and %s served.", series(miss.Add), e.Name, english.Plural(int(p.Runs), "more query is", "more queries are"))
	return miss, true
}
