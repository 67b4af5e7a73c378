package rewrite

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
)

// Candidate is a reflection that a query may use.
type Candidate struct {
	Name  string
	Shape *layout.Shape
	// Table has the shape's Fields, and holds its rows at the query's snapshots.
	Table *plan.Table
	// Folded says that Table has one row for each group.
	Folded bool
	// Lossless lists the shape's Links that were measured to be so.
	Lossless []int
	// WasLossless lists those that were, before the tables changed.
	WasLossless []int
	// Kept, if not nil, says that older rows are not stored.
	Kept *Kept
	// Preferred overrides cost.
	Preferred bool
	// CatchUp, if not nil, returns the cost of making Table current, or why it
	// cannot be done. It is called only for a candidate that matches.
	CatchUp func() (float64, *Reason)
}

// Kept is the instant from which the rows of a time key are stored.
type Kept struct {
	Key  int
	From int64
}

// Statistics describes the tables of a plan.
type Statistics interface {
	// Rows estimates how many rows a scan with the filter reads.
	Rows(table *plan.Table, filter plan.Filter) float64
	// Range returns bounds on the values of a field, if they are known.
	Range(table *plan.Table, fieldID int) (low, high plan.Value, ok bool)
}

// SmallCost is the number of values that take less time to read than opening a
// table's files does. A plan below it is never turned down for the base tables.
const SmallCost = 2e6

// Rewrite returns the cheapest plan that it finds, and a verdict for each candidate.
func Rewrite(env *plan.Env, root *plan.Block, candidates []*Candidate, stats Statistics) (*plan.Block, []Verdict) {
	r := &rewriter{Env: env, stats: stats, candidates: candidates, reasons: make([]*Reason, len(candidates)), needed: neededColumns(root)}
	rewritten := r.block(root, false)
	verdicts := make([]Verdict, len(candidates))
	var inText []string
	for _, scan := range plan.ScansInText(root) {
		inText = append(inText, scan.Table.ID)
	}
	for i, candidate := range candidates {
		reason := cmp.Or(r.reasons[i], unread)
		if reason.Code == OtherTables && inText != nil && slices.ContainsFunc(plan.Scans(candidate.Shape.Rows), func(s *plan.Scan) bool { return slices.Contains(inText, s.Table.ID) }) {
			reason = keptAsText
		}
		verdicts[i] = Verdict{candidate.Name, reason}
	}
	return rewritten, verdicts
}

var (
	unread     = Because(OtherTables, "no part of the query reads the tables that it does")
	keptAsText = Because(KeptAsText, "the query reads its table with syntax that is not rewritten, such as a sample, COLLATE, LATERAL, PIVOT, "+
		"UNION BY NAME, LIMIT n%%, recursion, a volatile function or a rarer form of expression; aggregate or filter the table in a subquery of its own")
)

type rewriter struct {
	*plan.Env
	stats      Statistics
	candidates []*Candidate
	reasons    []*Reason
	needed     map[*plan.Column]bool
	bodies     map[plan.Relation]plan.Relation
	signatures map[plan.Relation]string
}

// neededColumns leaves out the columns of a shared body that no reader uses.
func neededColumns(root plan.Relation) map[*plan.Column]bool {
	needed := plan.Referenced(root)
	read := map[*plan.Column]bool{}
	plan.WalkRelations(root, func(r plan.Relation) {
		if cte, ok := r.(*plan.CTE); ok {
			for i, column := range cte.Body.Columns() {
				read[column] = read[column] || needed[cte.Cols[i]]
			}
		}
	})
	maps.Copy(needed, read)
	return needed
}

// relation rewrites r. If asSet, its reader ignores how often a row occurs.
func (r *rewriter) relation(relation plan.Relation, asSet bool) plan.Relation {
	switch relation := relation.(type) {
	case *plan.Scan:
		return relation
	case *plan.Block:
		return r.block(relation, asSet)
	case *plan.CTE:
		if r.bodies == nil {
			r.bodies = map[plan.Relation]plan.Relation{}
		}
		if r.bodies[relation.Body] == nil {
			r.bodies[relation.Body] = r.relation(relation.Body, false)
		}
		return &plan.CTE{Body: r.bodies[relation.Body], Cols: relation.Cols}
	case *plan.FullJoin:
		return r.inputs(&plan.FullJoin{Left: r.side(relation.Left), Right: r.side(relation.Right), On: relation.On}, false)
	case *plan.Unnest:
		return r.inputs(relation.Of(r.side(relation.Input)), false)
	case *plan.SetOp:
		asSet = !strings.HasSuffix(relation.Op, " ALL") || asSet && relation.Op == plan.UnionAll
		return r.inputs(relation, asSet)
	}
	return r.inputs(relation, false)
}

// side lets a raw reflection stand for a table that is unnested, or on one side of a full join.
func (r *rewriter) side(relation plan.Relation) plan.Relation {
	if scan, ok := relation.(*plan.Scan); ok {
		columns := slices.DeleteFunc(slices.Clone(scan.Cols), func(c *plan.Column) bool { return !r.needed[c] })
		if served := r.improve(plan.Pass(plan.FromOne(scan), columns), false); served != nil {
			return served
		}
	}
	return relation
}

func (r *rewriter) inputs(relation plan.Relation, asSet bool) plan.Relation {
	return plan.MapInputs(relation, func(input plan.Relation, subquery *plan.Subquery) plan.Relation {
		if subquery != nil {
			return r.relation(input, subquery.Kind != plan.ScalarSubquery)
		}
		return r.relation(input, asSet)
	})
}

// block applies the best reflection for as long as one matches, and then turns
// to what the block reads. Each round takes a table out, so the rounds end.
func (r *rewriter) block(b *plan.Block, asSet bool) *plan.Block {
	if b.Sealed {
		return b
	}
	for {
		better := r.improve(b, asSet)
		if better == nil {
			better = r.bySet(b)
		}
		if better == nil {
			if better = r.belowUnion(b); better != nil {
				return better
			}
		}
		if better == nil {
			return r.inputs(b, false).(*plan.Block)
		}
		b = better
	}
}

func (r *rewriter) improve(original *plan.Block, asSet bool) *plan.Block {
	relations := original.From.Relations()
	if !slices.ContainsFunc(relations, r.isOpen) {
		return nil
	}
	b := r.withoutUnneeded(original)
	options := r.options(b, asSet)
	if options == nil {
		return nil
	}
	best := options[0]
	for _, o := range options[1:] {
		if preferred := r.candidates[o.index].Preferred; preferred != r.candidates[best.index].Preferred {
			if preferred {
				best = o
			}
		} else if o.cost < best.cost {
			best = o
		}
	}
	winner := r.candidates[best.index]
	outcome, others := Because(Cheapest, "it is the cheapest way to answer"), Because(Costlier, "%s is cheaper", winner.Name)
	if winner.Preferred {
		outcome, others = Because(Hinted, "a hint chose it"), Because(Costlier, "a hint chose %s", winner.Name)
	} else if best.cost > SmallCost && best.cost > 1.25*Cost(r.stats, b) {
		best.block, others = nil, Because(Costlier, "the base tables are cheaper to read for this filter")
		outcome = others
	}
	for _, o := range options {
		if o.index == best.index {
			r.reasons[o.index] = further(r.reasons[o.index], outcome)
		} else {
			r.reasons[o.index] = further(r.reasons[o.index], others)
		}
	}
	return best.block
}

// isOpen reports whether a relation may yet be replaced, unlike a reflection's own rows.
func (r *rewriter) isOpen(relation plan.Relation) bool {
	scan, ok := relation.(*plan.Scan)
	return !ok || !slices.ContainsFunc(r.candidates, func(c *Candidate) bool { return c.Table == scan.Table })
}

// withoutUnneeded blanks the outputs that nothing reads, so that they cannot spoil a match.
func (r *rewriter) withoutUnneeded(b *plan.Block) *plan.Block {
	unneeded := func(column *plan.Column) bool { return !r.needed[column] }
	if b.Distinct || !slices.ContainsFunc(b.Cols, unneeded) {
		return b
	}
	trimmed := *b
	trimmed.Select = slices.Clone(b.Select)
	for i, column := range b.Cols {
		if unneeded(column) {
			trimmed.Select[i] = plan.Null
		}
	}
	return trimmed.WithoutIdleQualify()
}

// Cost is the number of values that a plan reads. A row counts as one more.
func Cost(stats Statistics, b plan.Relation) float64 {
	total := 0.0
	for scan, need := range plan.NeedsOf(b) {
		total += stats.Rows(scan.Table, need.Filter) * float64(len(need.Used(scan.Table))+1)
	}
	return total
}
