package advisor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
)

// proposal is a definition bound from its SQL, as CREATE REFLECTION would bind it.
type proposal struct {
	planner.Hypothesis
	bound *planner.Bound
	sort  []string
	Gain
}

func (st *study) propose(definition reflections.Definition) (*proposal, error) {
	r, bound, err := st.Suppose(definition)
	if err != nil {
		return nil, err
	}
	p := &proposal{Hypothesis: planner.Hypothesis{Name: r.Name, Shape: bound.Shape}, bound: bound, sort: planner.SortOrder(r, bound)}
	if p.Queries = []Helped{}; p.sort != nil {
		p.SortField = bound.Shape.FieldIndex(planner.SortColumn(p.sort[0])) + 1
	}
	return p, nil
}

// size measures a proposal on a trial build. That holds until a source has grown by a tenth.
func (st *study) size(p *proposal, expectedRows float64) (planner.Size, error) {
	key := fmt.Sprint(p.bound.Identity.Hash, p.sort)
	for _, scan := range plan.Scans(p.Shape.Rows) {
		if t := st.tableOf(scan); t != nil {
			key += fmt.Sprint(" ", int(math.Log(float64(t.files.Rows()+1))/math.Log(1.1)))
		}
	}
	size, known := st.sizes.GetIfPresent(key)
	if !known {
		var err error
		if size, err = st.TrialBuild(p.Shape, p.sort, expectedRows); err != nil {
			return size, err
		}
		st.sizes.Set(key, size)
	}
	p.Rows, p.SortValues = size.Rows, size.Rows
	return size, nil
}

func estimateOf(size planner.Size) Estimate {
	return Estimate{int64(math.Round(size.Rows)), int64(math.Round(size.Bytes))}
}

// measure replaces a design's size by that of a trial build, which also shows that it can be built.
func (st *study) measure(d *design) {
	if d.measured {
		return
	}
	p, err := st.propose(st.writer(d.outline, nil).definition(d.label(), nil))
	if err == nil {
		d.size, err = st.size(p, d.size.Rows)
	}
	if d.measured, d.unfit = true, err != nil; err != nil && st.Context().Err() == nil {
		st.Log.Debug("a design cannot be built", "sql", st.writer(d.outline, nil).query(), "error", err)
	}
}

func hypothesesOf(proposals []*proposal) []*planner.Hypothesis {
	hypotheses := make([]*planner.Hypothesis, len(proposals))
	for i, p := range proposals {
		hypotheses[i] = &p.Hypothesis
	}
	return hypotheses
}

// maxForeseen is how many examples show what a recommendation for other groupings is good for.
const maxForeseen = 3

// foreseen returns groupings that nobody has run, which the planner gives to p among all the proposals.
func (st *study) foreseen(d *design, p *proposal, proposals []*proposal) (examples []Helped) {
	for _, g := range d.foresee {
		trial := st.Try(g.block(), planner.Choice{}, hypothesesOf(proposals)...)
		if len(examples) < maxForeseen && slices.Contains(trial.Reflections, p.Name) {
			examples = append(examples, Helped{SQL: st.writer(g.outline, nil).query(), BeforeMS: g.baseMS, AfterMS: modelMS(trial, 1)})
		}
	}
	return examples
}

// credit has the planner plan each subject with the proposals, and credits
// those that it uses. It returns the subjects that they serve.
func (st *study) credit(subjects []*subject, choice planner.Choice, leastSpeedup float64, proposals ...*proposal) (served []*subject) {
	hypotheses := hypothesesOf(proposals)
	// The texts of a pattern are one entry, of their mean times.
	type sums struct{ runs, beforeMS, afterMS float64 }
	totals := map[*proposal]map[*pattern]*sums{}
	for _, s := range subjects {
		trial := st.Try(s.root, choice, hypotheses...)
		used := slices.DeleteFunc(slices.Clone(proposals), func(p *proposal) bool { return !slices.Contains(trial.Reflections, p.Name) })
		now, after := st.outcome(s, nil), modelMS(trial, s.scale)
		if len(used) == 0 || now.ms/after < leastSpeedup {
			continue
		}
		if measured := s.measuredMS(); measured > 0 && now.reflections == 0 {
			now.ms = measured
		}
		after, served = min(after, now.ms), append(served, s)
		for _, p := range used {
			if totals[p] == nil {
				totals[p] = map[*pattern]*sums{}
			}
			if totals[p][s.pattern] == nil {
				totals[p][s.pattern] = &sums{}
				p.Queries = append(p.Queries, Helped{ID: s.LastID, SQL: s.sql, pattern: s.pattern})
			}
			sum := totals[p][s.pattern]
			*sum = sums{sum.runs + s.runs(), sum.beforeMS + s.runs()*now.ms, sum.afterMS + s.runs()*after}
			p.SavedMS += s.executions() * (now.ms - after) / float64(len(used))
		}
	}
	for _, p := range proposals {
		for i, helped := range p.Queries {
			sum := totals[p][helped.pattern]
			helped.Runs, helped.BeforeMS, helped.AfterMS = max(int64(math.Round(sum.runs)), 1), sum.beforeMS/sum.runs, sum.afterMS/sum.runs
			p.Queries[i], p.Runs = helped, p.Runs+helped.Runs
		}
	}
	return served
}

// confirm turns the chosen designs into statements, and keeps those that the planner would use.
func (st *study) confirm(chosen []*design) (recommendations []Recommendation) {
	taken := names{}
	for _, r := range st.Set.Reflections() {
		taken.claim(r.Name)
	}
	var proposals []*proposal
	var designs []*design
	for _, d := range chosen {
		w := st.writer(d.outline, nil)
		name, _, _ := w.describe()
		definition := w.definition(taken.claim(name), nil)
		// One that is disabled or still being built is not among the planner's candidates.
		exists := slices.ContainsFunc(st.Set.Reflections(), func(r *reflections.Reflection) bool { return r.SQL == definition.SQL && (r.Disabled || !r.Ready()) })
		if p, err := st.propose(definition); err == nil && !exists {
			p.Rows, p.SortValues = d.size.Rows, st.hypothesis(d).SortValues
			proposals, designs = append(proposals, p), append(designs, d)
		}
	}
	for _, s := range st.credit(st.subjects, planner.Choice{}, 0, proposals...) {
		s.helped = true
	}
	for i, p := range proposals {
		d := designs[i]
		w := st.writer(d.outline, nil)
		_, kind, reason := w.describe()
		reason += fmt.Sprintf(": about %s rows for %s.", humanize.Comma(int64(d.size.Rows)), humanize.Comma(st.rowsOf(d.join.fact())))
		if p.Runs == 0 {
			if p.Queries = st.foreseen(d, p, proposals); p.Queries == nil {
				continue
			}
			reason += " No query has needed it yet: it serves other groupings of the workload's columns."
		}
		_, worthMS := st.worth(d, slices.DeleteFunc(slices.Clone(designs), func(other *design) bool { return other == d }), true)
		cost := st.upkeep(d, max(p.SavedMS, worthMS))
		definition := w.definition(p.Name, cost.settings)
		recommendations = append(recommendations, Recommendation{
			Name: p.Name, Kind: kind, SQL: st.create("CREATE", definition), Reason: reason, Estimate: estimateOf(d.size), Gain: p.Gain,
			BuildMS: cost.buildMS, RefreshMS: cost.refreshMS, definition: definition,
		})
	}
	slices.SortStableFunc(recommendations, func(a, b Recommendation) int { return cmp.Compare(b.SavedMS, a.SavedMS) })
	return recommendations
}

// Preview estimates the size of a definition, and finds the queries of the last week that it could serve.
func (a *Advisor) Preview(ctx context.Context, sql string, settings map[string]string) (preview *Preview, err error) {
	err = a.study(ctx, a.history, func(st *study) error {
		p, err := st.propose(reflections.Definition{Name: "\x00", SQL: sql, Settings: settings})
		if err != nil {
			return err
		}
		size, err := st.size(p, 0)
		if err != nil {
			return err
		}
		st.credit(st.subjects, planner.Choice{None: true}, 0, p)
		preview = &Preview{Estimate: estimateOf(size), Gain: p.Gain}
		for _, source := range st.Sources(p.bound) {
			files, err := source.Current().Files(ctx)
			if err != nil {
				return err
			}
			preview.SourceRows, preview.SourceBytes = preview.SourceRows+files.Rows(), preview.SourceBytes+files.Bytes()
		}
		return nil
	})
	return preview, err
}
