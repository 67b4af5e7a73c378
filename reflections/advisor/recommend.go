package advisor

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
)

// Budget is the storage that recommendations may take together: a size, or a
// share of the tables that the workload reads. The zero Budget is the default.
type Budget struct {
	Bytes int64
	Share float64
}

// The default budget is the larger of these.
const (
	defaultShare = 0.2
	defaultBytes = 64_000_000
)

// ParseBudget reads "5%" or "2GB". Nothing is the default.
func ParseBudget(text string) (Budget, error) {
	text = strings.TrimSpace(text)
	if number, isShare := strings.CutSuffix(text, "%"); isShare {
		if percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && percent > 0 && percent <= 10_000 {
			return Budget{Share: percent / 100}, nil
		}
	} else if bytes, err := humanize.ParseBytes(text); text == "" || err == nil && bytes > 0 && bytes < math.MaxInt64 {
		return Budget{Bytes: int64(bytes)}, nil
	}
	return Budget{}, fault.Errorf(fault.InvalidInput, "the budget cannot be %q; write a size such as '2GB', or a share of the tables such as '5%%'", text)
}

func (b Budget) of(sourceBytes int64) int64 {
	if b == (Budget{}) {
		return max(int64(defaultShare*float64(sourceBytes)), defaultBytes)
	}
	return b.Bytes + int64(b.Share*float64(sourceBytes))
}

// policy is how demanding a study is.
type policy struct {
	budget Budget
	// regroup also provides for other groupings of the workload's columns.
	regroup bool
	// always recommends whatever is faster, whether or not it would pay.
	always bool
	// nearMisses also looks for small changes to the reflections that exist.
	nearMisses bool
	// leastRuns is how many runs a plain aggregation must serve.
	leastRuns float64
}

// Recommend advises on the queries of the last week.
func (a *Advisor) Recommend(ctx context.Context, budget Budget) (*Advice, error) {
	return a.advise(ctx, a.history, policy{budget: budget, regroup: true, nearMisses: true, leastRuns: 2})
}

// RecommendForScript advises on a file of SQL, as if its queries ran every hour.
func (a *Advisor) RecommendForScript(ctx context.Context, file []byte, budget Budget) (*Advice, error) {
	var skipped []Skipped
	advice, err := a.advise(ctx, func(session *planner.Session) (w workload, err error) {
		w, skipped, err = readScript(session, file)
		return w, err
	}, policy{budget: budget, regroup: true, nearMisses: true, leastRuns: 1})
	if err == nil {
		advice.Skipped = append(advice.Skipped, skipped...)
	}
	return advice, err
}

// RecommendForQuery returns what would serve one query, whether or not that would pay.
func (a *Advisor) RecommendForQuery(ctx context.Context, sql string, budget Budget) (*Advice, error) {
	if budget == (Budget{}) {
		budget = Budget{Bytes: defaultBytes, Share: 1}
	}
	return a.advise(ctx, func(session *planner.Session) (workload, error) {
		history, err := a.history(session)
		if err != nil {
			return history, err
		}
		key, err := checkQuery(session, sql)
		p := &pattern{Key: key}
		p.add(store.Query{SQL: sql, Started: session.Now})
		if i := slices.IndexFunc(history.patterns, func(known *pattern) bool { return known.Key == key }); i >= 0 {
			p = history.patterns[i]
			p.Texts = []string{sql}
		}
		return workload{patterns: []*pattern{p}, since: p.First, declared: true}, err
	}, policy{budget: budget, always: true, nearMisses: true})
}

func (a *Advisor) advise(ctx context.Context, load func(*planner.Session) (workload, error), p policy) (advice *Advice, err error) {
	err = a.study(ctx, load, func(st *study) error {
		advice = st.advise(p)
		return nil
	})
	return advice, err
}

func (st *study) advise(p policy) *Advice {
	advice := &Advice{
		Since: st.since.UTC(), SourceBytes: st.sourceBytes(), BudgetBytes: p.budget.of(st.sourceBytes()),
		Recommendations: []Recommendation{}, NearMisses: []NearMiss{}, Skipped: []Skipped{},
	}
	st.findDemands()
	st.preferGeneral()
	if !p.always {
		st.dropOneOffs()
	}
	var guesses []*guess
	for _, j := range st.joins {
		if p.regroup {
			guesses = append(guesses, st.regroup(j)...)
		}
		st.merge(j)
	}
	candidates := st.match(guesses, func(d *design) float64 {
		// Copies of rows, and designs that hold a literal, need more proof.
		if !p.always && (!d.grouped || d.filters != nil) {
			return p.leastRuns + 1
		}
		return p.leastRuns
	})
	budget := float64(advice.BudgetBytes)
	advice.Recommendations = append(advice.Recommendations, st.confirm(st.settle(candidates, budget, !p.always))...)
	if p.nearMisses {
		advice.NearMisses = append(advice.NearMisses, st.nearMisses(budget, p.leastRuns)...)
	}
	st.sumUp(advice, candidates)
	return advice
}

func (st *study) sumUp(advice *Advice, candidates []*design) {
	var runs, served, helped, savedMS, bytes float64
	for _, s := range st.subjects {
		if runs += s.runs(); st.outcome(s, nil).reflections > 0 {
			served += s.runs()
		}
		if s.helped {
			helped += s.runs()
		}
	}
	for _, r := range advice.Recommendations {
		savedMS, bytes = savedMS+r.SavedMS, bytes+float64(r.Bytes)
	}
	advice.Queries = int64(math.Round(runs))
	queries := english.Plural(int(advice.Queries), "query", "queries")
	helps := func(fits bool) bool {
		return slices.ContainsFunc(candidates, func(d *design) bool {
			score, _ := st.worth(d, nil, false)
			return score > 0 && !d.unfit && fits == (d.size.Bytes <= usableBudget*float64(advice.BudgetBytes))
		})
	}
	switch {
	case len(advice.Recommendations) > 0:
		advice.Message = fmt.Sprintf("%s of about %s would serve %.0f of %s, and would have saved about %s.",
			english.Plural(len(advice.Recommendations), "reflection", ""), humanize.Bytes(uint64(bytes)), helped, queries, FormatMS(savedMS))
	case runs == 0 && st.declared:
		advice.Message = "There is no query here that reads an Iceberg table."
	case runs == 0:
		advice.Message = "The query history has no query on an Iceberg table yet. Run some, or give the advisor a file of SQL."
	case served > runs-0.5:
		advice.Message = "Nothing more is needed: reflections already serve every query."
	case helps(true):
		advice.Message = "No reflection would pay: the tables change so fast that refreshing would cost more time than the queries would save."
	case helps(false):
		advice.Message = "No reflection that would help fits in the budget of " + humanize.Bytes(uint64(advice.BudgetBytes)) + "."
	case advice.Queries == 1 && st.declared:
		advice.Message = "No reflection would make this query much faster."
	default:
		advice.Message = fmt.Sprintf("No reflection would pay. The queries that none serves (%.0f of %d) are one-offs, or would not be much faster.",
			runs-served, advice.Queries)
	}
}
