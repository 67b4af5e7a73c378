package advisor

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/planner"
)

// How many times faster a design must make a query to count for it.
const (
	firstSpeedup = 1.25
	// A query that is served already is not worth another reflection for less.
	furtherSpeedup = 1.5
	guessedSpeedup = 3
	// Advice that was followed should not at once be improved on.
	secondAdviceSpeedup = 4
)

// The most reflections to recommend for the queries seen, and then for other groupings.
const (
	maxChosen  = 30
	maxGuessed = 6
)

// outcome is how a subject fares with some designs.
type outcome struct {
	ms float64
	// expectedMS allows for the designs missing the pattern's next literals.
	expectedMS  float64
	reflections int
}

// outcome asks the rewriter, with those of the designs that can serve the subject.
func (st *study) outcome(s *subject, designs []*design) outcome {
	designs = slices.DeleteFunc(slices.Clone(designs), func(d *design) bool { return s.trust[d] == 0 })
	slices.SortFunc(designs, func(a, b *design) int { return a.id - b.id })
	var key strings.Builder
	for _, d := range designs {
		key.WriteString(d.label())
	}
	if known, ok := s.outcomes[key.String()]; ok {
		return known
	}
	var hypotheses []*planner.Hypothesis
	for _, d := range designs {
		if h := st.hypothesis(d); h != nil {
			hypotheses = append(hypotheses, h)
		}
	}
	trial := st.Try(s.root, planner.Choice{}, hypotheses...)
	o := outcome{ms: modelMS(trial, s.scale), reflections: len(trial.Reflections)}
	trust := 1.0
	for _, d := range designs {
		if slices.Contains(trial.Reflections, d.label()) {
			trust = min(trust, s.trust[d])
		}
	}
	o.expectedMS = o.ms * math.Pow(s.baseMS/o.ms, 1-trust)
	s.outcomes[key.String()] = o
	return o
}

// match pairs each design with the subjects and guesses that it serves.
func (st *study) match(guesses []*guess, leastRuns func(*design) float64) (candidates []*design) {
	for _, j := range st.joins {
		for _, d := range j.designs {
			if st.estimate(d); d.unfit || d.grouped && !st.isCompact(d.outline) || st.Context().Err() != nil {
				continue
			}
			runs := 0.0
			for _, s := range st.subjects {
				for _, demand := range s.demands {
					if d.gives(demand.outline) {
						s.trust[d] = max(s.trust[d], demand.trust)
					}
				}
				if s.trust[d] > 0 {
					d.serves, runs = append(d.serves, s), runs+s.runs()
				}
			}
			d.foresee = slices.DeleteFunc(slices.Clone(guesses), func(g *guess) bool { return !g.isServedBy(d) })
			// Shares of a run are fractions, which may not add up exactly.
			if runs+0.01 >= leastRuns(d) {
				candidates = append(candidates, d)
			}
		}
	}
	return candidates
}

// worth returns what a design adds to some others. The score weighs each query's
// time by the logarithm of its speedup: plain time saved would hardly tell
// 10 ms from 1 ms, and people can.
func (st *study) worth(d *design, others []*design, guessing bool) (score, savedMS float64) {
	with := append(slices.Clip(others), d)
	for _, s := range d.serves {
		before, after := st.outcome(s, others), st.outcome(s, with)
		least := firstSpeedup
		if after.reflections <= before.reflections {
			least = furtherSpeedup
		}
		if after.reflections <= st.outcome(s, nil).reflections {
			least = secondAdviceSpeedup
		}
		if speedup := before.expectedMS / after.expectedMS; speedup >= least {
			score += s.runs() * s.baseMS * math.Log(speedup)
			savedMS += s.executions() * max(before.ms-after.ms, 0)
		}
	}
	if !guessing {
		return score, savedMS
	}
	for _, g := range d.foresee {
		fields := len(g.keys) + g.states()
		before, after := g.baseMS, st.readMS(d, fields)
		for _, other := range others {
			if slices.Contains(other.foresee, g) {
				before = min(before, st.readMS(other, fields))
			}
		}
		served := before < g.baseMS
		if !served && before/after >= firstSpeedup || served && before/after >= guessedSpeedup && before-after > noiseMS {
			score, savedMS = score+g.runs*g.baseMS*math.Log(before/after), savedMS+g.runs*(before-after)
		}
	}
	return score, savedMS
}

// maxSeeds is how many designs that were crowded out get a choice built around them.
const maxSeeds = 3

// choose provides for the queries seen, and with what is left for other groupings.
func (st *study) choose(candidates []*design, budget float64, mustPay bool) []*design {
	chosen := st.fill(nil, candidates, budget, mustPay, false)
	// Small designs come first, and may leave no room for one that is worth more than they are.
	for _, seed := range st.crowdedOut(chosen, candidates, budget, mustPay) {
		if other := st.fill([]*design{seed}, candidates, budget, mustPay, false); st.total(other) > st.total(chosen) {
			chosen = other
		}
	}
	return st.fill(chosen, candidates, budget, mustPay, true)
}

// crowdedOut returns the designs that would add the most to a choice, had it room for them.
func (st *study) crowdedOut(chosen, candidates []*design, budget float64, mustPay bool) (left []*design) {
	scores := map[*design]float64{}
	for _, d := range candidates {
		if d.size.Bytes > budget || d.size.Bytes+bytesOf(chosen) <= budget && len(chosen) < maxChosen || slices.Contains(chosen, d) {
			continue
		}
		if score, savedMS := st.worth(d, chosen, false); score > 0 && !d.unfit && (!mustPay || st.pays(d, savedMS)) {
			left, scores[d] = append(left, d), score
		}
	}
	slices.SortStableFunc(left, func(a, b *design) int { return cmp.Compare(scores[b], scores[a]) })
	return left[:min(len(left), maxSeeds)]
}

// total is the score of a whole choice, in the terms of worth.
func (st *study) total(chosen []*design) (score float64) {
	for _, s := range st.subjects {
		score += s.runs() * s.baseMS * math.Log(st.outcome(s, nil).expectedMS/st.outcome(s, chosen).expectedMS)
	}
	return score
}

func (st *study) pays(d *design, savedMS float64) bool {
	cost := st.upkeep(d, savedMS)
	return savedMS > cost.refreshMS+cost.storageMS
}

func bytesOf(designs []*design) (total float64) {
	for _, d := range designs {
		total += d.size.Bytes
	}
	return total
}

// fill adds designs greedily, by worth for each byte.
func (st *study) fill(chosen, candidates []*design, budget float64, mustPay, guessing bool) []*design {
	// A charge for each reflection makes one that serves two queries beat two.
	limit, charge := maxChosen, max(budget/100, 64<<10)
	if guessing {
		limit, charge = len(chosen)+maxGuessed, budget/maxGuessed
	}
	open := slices.DeleteFunc(slices.Clone(candidates), func(d *design) bool { return slices.Contains(chosen, d) })
	for len(chosen) < limit && st.Context().Err() == nil {
		room := budget - bytesOf(chosen)
		var best *design
		var bestDensity, bestSavedMS float64
		for _, d := range open {
			if d.unfit || d.size.Bytes > room {
				continue
			}
			score, savedMS := st.worth(d, chosen, guessing)
			if density := score / (d.size.Bytes + charge); density > bestDensity && !d.unfit {
				best, bestDensity, bestSavedMS = d, density, savedMS
			}
		}
		if best == nil {
			break
		}
		open = slices.DeleteFunc(open, func(d *design) bool { return d == best })
		if !mustPay || st.pays(best, bestSavedMS) {
			chosen = st.withoutNeedless(append(chosen, best), guessing)
		}
	}
	return chosen
}

// withoutNeedless drops the designs that later ones have made needless.
func (st *study) withoutNeedless(chosen []*design, guessing bool) []*design {
	for i := 0; i < len(chosen); {
		others := slices.Delete(slices.Clone(chosen), i, i+1)
		if score, _ := st.worth(chosen[i], others, guessing); score == 0 {
			chosen = others
		} else {
			i++
		}
	}
	return chosen
}

// measuringRounds is how often the choice may be made anew because a trial
// build on one join has corrected a size.
const measuringRounds = 3

// usableBudget leaves room for the error of the estimates.
const usableBudget = 0.9

// settle chooses until every chosen design has been measured.
func (st *study) settle(candidates []*design, budget float64, mustPay bool) []*design {
	budget *= usableBudget
	for surprises := map[*join]int{}; ; {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(d *design) bool { return !d.measured && surprises[d.join] >= measuringRounds })
		chosen := st.choose(candidates, budget, mustPay)
		total, guessed, surprised := 0.0, map[*join]bool{}, map[*join]bool{}
		for _, d := range chosen {
			if !d.measured {
				guessed[d.join] = true
			}
			expected := d.size.Rows
			st.measure(d)
			if total += d.size.Bytes; d.unfit || d.size.Rows > 3*expected {
				surprised[d.join] = true
			}
		}
		if total > budget {
			surprised = guessed
		}
		if len(surprised) == 0 {
			return chosen
		}
		for j := range surprised {
			surprises[j]++
		}
		for _, s := range st.subjects {
			clear(s.outcomes)
		}
	}
}
