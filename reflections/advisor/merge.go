package advisor

import (
	"cmp"
	"math"
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
)

// Bounds on the designs of one join.
const (
	maxMerged    = 24
	maxRegrouped = 12
)

// dropOneOffs leaves a query that ran once only the designs that other queries
// are likely to share: plain summaries. Searches and lookups get none.
func (st *study) dropOneOffs() {
	for _, s := range st.subjects {
		if s.pattern.runs() > 1 {
			continue
		}
		searching := false
		plan.WalkExprs(s.root, func(e plan.Expr) bool {
			call, ok := e.(*plan.Call)
			searching = searching || ok && slices.Contains(searches, call.Op) && !st.declared
			return !searching
		})
		s.demands = slices.DeleteFunc(s.demands, func(d demand) bool {
			if st.declared && !d.grouped {
				return false
			}
			return searching || !d.grouped || d.trust < coarseTrust || d.sort != nil || !st.summarises(d.outline)
		})
	}
}

func (st *study) summarises(o outline) bool {
	wide := func(key *term) bool {
		return (key.time == nil || key.time.Grain.Width == 1) && st.groups(o.join, terms{key}, nil) > wideValues
	}
	return st.groups(o.join, o.keys, nil) <= st.joinRows(o.join, nil)/2 || !slices.ContainsFunc(o.keys, wide)
}

// cheapRows is as many as a query reads in hardly more time than one row.
const cheapRows = 20_000

// preferGeneral drops the designs that lean on literals wherever one that does not is as good.
func (st *study) preferGeneral() {
	for _, s := range st.subjects {
		general := slices.DeleteFunc(slices.Clone(s.demands), func(d demand) bool {
			return d.trust < 1 || !d.grouped || st.storedRows(d.outline) > cheapRows
		})
		s.demands = slices.DeleteFunc(s.demands, func(d demand) bool {
			// A cheap design of part of the query is no reason to keep the rest slow.
			return d.trust < 1 && !plan.Has[*plan.Subquery](d.filters.exprs()...) &&
				slices.ContainsFunc(general, func(g demand) bool { return g.of == d.of && len(g.join.scans) >= len(d.join.scans) })
		})
	}
}

// wanted is a demand's design, and the time of the queries that have it.
type wanted struct {
	*design
	runs, ms float64
}

// wantedOf lists the designs that the subjects demand of a join, the weightiest first.
func (st *study) wantedOf(j *join, accept func(demand) bool) []wanted {
	var all []wanted
	for _, s := range st.subjects {
		for _, d := range s.demands {
			if d.join != j || !accept(d) {
				continue
			}
			i := slices.IndexFunc(all, func(w wanted) bool { return w.design == d.design })
			if i < 0 {
				i, all = len(all), append(all, wanted{design: d.design})
			}
			all[i].runs, all[i].ms = all[i].runs+s.runs(), all[i].ms+s.runs()*s.baseMS
		}
	}
	slices.SortStableFunc(all, func(a, b wanted) int { return cmp.Compare(b.ms, a.ms) })
	return all
}

// merge adds designs that serve several demands, by joining again and again the
// two whose union is the smallest.
func (st *study) merge(j *join) {
	var open []outline
	for _, w := range st.wantedOf(j, func(demand) bool { return true }) {
		if len(open) < maxMerged && (!w.grouped || st.isCompact(w.outline)) {
			open = append(open, w.outline)
		}
	}
	for st.Context().Err() == nil {
		var best outline
		least, first, second := math.Inf(1), 0, 0
		for a := range open {
			for b := range a {
				if union, ok := open[a].merged(open[b]); ok {
					if values := st.storedRows(union) * float64(len(union.keys)+union.states()); values < least {
						best, least, first, second = union, values, b, a
					}
				}
			}
		}
		if math.IsInf(least, 1) {
			return
		}
		open[first] = st.design(best).outline
		open = slices.Delete(open, second, second+1)
	}
}

// fewRows is as many as a design may have, however small its source is.
const fewRows = 200_000

// isCompact reports whether an aggregation is small, or a small part of its source.
func (st *study) isCompact(o outline) bool {
	return st.storedRows(o) <= max(fewRows, st.joinRows(o.join, nil)/2)
}

// guess is a grouping that nobody has asked for yet, of columns that were asked for.
type guess struct {
	*design
	// late, if set, is the largest table's part of it, to which small tables can be joined later.
	late *outline
	// runs is the fraction of a run that it counts for.
	runs, baseMS float64
	// served says that a reflection which exists would serve it.
	served bool
}

// guessShare is what all the guesses on a join count for, against its real queries.
const guessShare = 0.25

// regroup guesses at a join's other groupings: each one seen with one more of
// the keys seen, and ever more of those keys together. Each has all the measures seen.
func (st *study) regroup(j *join) []*guess {
	general := func(d demand) bool { return d.grouped && d.trust == 1 && !d.rigid() }
	seen := st.wantedOf(j, general)
	seen = seen[:min(len(seen), maxRegrouped)]
	keys, measures, counted := st.vocabulary(j, general)
	var runs float64
	var outlines []outline
	add := func(keys, measures terms) {
		o := outline{join: j, grouped: true, keys: keys, measures: measures}
		j.sample.want(o)
		outlines = append(outlines, o)
	}
	for _, w := range seen {
		runs += w.runs
		for _, key := range keys {
			add(w.keys.plus(key), measures.plus(w.measures...))
		}
	}
	if len(keys) < 2 || outlines == nil {
		return nil
	}
	// Every panel of a dashboard has the time, so that comes first.
	rank := func(key *term) float64 {
		if key.time != nil && key.time.Grain == ladder[byDay].Grain {
			return 0
		}
		return st.groups(j, terms{key}, nil)
	}
	slices.SortStableFunc(keys, func(a, b *term) int { return cmp.Compare(rank(a), rank(b)) })
	var together, timeless terms
	for _, key := range keys {
		if together = together.plus(key); key.time == nil {
			timeless = timeless.plus(key)
		}
		for _, keys := range []terms{together, timeless} {
			add(keys, measures)
			add(keys, measures.plus(counted...))
		}
	}
	limit := max(fewRows, st.joinRows(j, nil)/20)
	var guesses []*guess
	for _, o := range outlines {
		known := slices.ContainsFunc(guesses, func(g *guess) bool { return g.gives(o) && o.gives(g.outline) })
		if !known && st.storedRows(o) <= limit {
			guesses = append(guesses, st.guess(o))
		}
	}
	for _, g := range guesses {
		g.runs = guessShare * runs / float64(len(guesses))
	}
	return slices.DeleteFunc(guesses, func(g *guess) bool { return g.served })
}

func (st *study) guess(o outline) *guess {
	root := o.block()
	g := &guess{
		design: st.design(o),
		baseMS: modelMS(st.Try(root, planner.Choice{None: true}), 1), served: st.Try(root, planner.Choice{}).Reflections != nil,
	}
	alone := st.alone(o.join.fact())
	elsewhere := func(t *term) bool { return !st.reaches(alone, t) }
	if !slices.ContainsFunc(o.join.scans[1:], func(scan *plan.Scan) bool { return st.rowsOf(scan) > planner.MaxDimensionRows }) &&
		!slices.ContainsFunc(o.measures, elsewhere) {
		keys := slices.DeleteFunc(slices.Concat(o.keys, st.joinKeys(o.join)), elsewhere)
		g.late = &outline{join: alone, grouped: true, keys: keys, measures: o.measures}
	}
	return g
}

func (g *guess) isServedBy(d *design) bool {
	return d.gives(g.outline) || g.late != nil && d.gives(*g.late)
}

func (st *study) joinKeys(j *join) (keys terms) {
	for _, column := range plan.Find[*plan.Column](slices.Concat(j.on...)...) {
		keys = append(keys, st.term(column))
	}
	return keys
}

// vocabulary gathers what the workload groups, filters and measures of a join's
// tables, also where it joins them otherwise. Measures that count values are apart.
func (st *study) vocabulary(j *join, accept func(demand) bool) (keys, measures, counted terms) {
	joining := st.joinKeys(j)
	for _, other := range st.joins {
		if other.fact() != j.fact() {
			continue
		}
		for _, w := range st.wantedOf(other, accept) {
			for _, key := range w.keys {
				// A smaller join has this key only to be joined on it later.
				if other != j && slices.Contains(joining, key) {
					continue
				}
				forms := terms{key}
				if key.time != nil && key.time.Grain.Width != 1 {
					forms = append(forms, st.bucket(key.time.Base, byDay))
				}
				for _, form := range forms {
					if len(keys) < maxRegrouped && !slices.Contains(keys, form) && st.reaches(j, form) {
						keys = append(keys, form)
					}
				}
			}
			for _, measure := range w.measures {
				switch {
				case !st.reaches(j, measure):
				case measure.counted != nil:
					counted = counted.plus(measure)
				default:
					measures = measures.plus(measure)
				}
			}
		}
	}
	return keys, measures, counted
}
