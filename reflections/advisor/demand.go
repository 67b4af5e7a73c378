package advisor

import (
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
)

// demand is the least that a reflection must store to serve part of a query.
type demand struct {
	*design
	of *plan.Block
	// trust is the chance that it serves the pattern's next literals too.
	trust float64
}

// How much a design is trusted that leans on the literals seen so far.
const (
	coarseTrust  = 0.9
	literalTrust = 0.8
)

// wideValues is the most values that a column may have and still be a cheap key.
const wideValues = 1000

// literals says which of a block's literals a design takes for granted.
type literals int

const (
	noLiterals literals = iota
	// wideLiterals are those compared with columns that have too many values to be keys.
	wideLiterals
	allLiterals
)

// variant is one way to generalise a block.
type variant struct {
	grouped bool
	literals
	coarse bool
}

// findDemands reads every block of every subject.
func (st *study) findDemands() {
	byPattern := map[*pattern][]*subject{}
	for _, s := range st.subjects {
		byPattern[s.pattern] = append(byPattern[s.pattern], s)
	}
	for _, s := range st.subjects {
		if st.Context().Err() == nil {
			st.readSubject(s, steadyConditions(byPattern[s.pattern]))
		}
	}
}

// steadyConditions returns a test for the conditions that every text of a pattern has.
func steadyConditions(texts []*subject) func(plan.Expr) bool {
	counts := map[string]int{}
	for _, s := range texts {
		seen := map[string]bool{}
		plan.WalkExprs(s.root, func(e plan.Expr) bool {
			if isCondition(e) {
				seen[plan.ExprSQL(e)] = true
			}
			return true
		})
		for text := range seen {
			counts[text]++
		}
	}
	return func(e plan.Expr) bool { return !isCondition(e) || counts[plan.ExprSQL(e)] == len(texts) }
}

func (st *study) readSubject(s *subject, steady func(plan.Expr) bool) {
	asSet := map[plan.Relation]bool{}
	plan.WalkExprs(s.root, func(e plan.Expr) bool {
		if subquery, ok := e.(*plan.Subquery); ok && subquery.Kind != plan.ScalarSubquery {
			asSet[subquery.Query] = true
		}
		return true
	})
	needed := plan.Referenced(s.root)
	plan.WalkRelations(s.root, func(r plan.Relation) {
		b, ok := r.(*plan.Block)
		if !ok {
			return
		}
		covers := st.covers(b.From, b.Where)
		for _, left := range b.From.Joins {
			covers = append(covers, st.covers(left.Right, left.On)...)
		}
		grouped := b.Group != nil || (b.Distinct || asSet[b] && b.Limit == nil) && !b.HasWindow()
		for _, c := range covers {
			j, restate := st.adopt(c)
			for _, v := range variants(grouped) {
				x := &reader{study: st, cover: c, variant: v, restate: restate, steady: steady, trust: 1}
				x.out = outline{join: j, grouped: v.grouped}
				if x.block(b, needed); x.isUseful() {
					s.addDemand(demand{st.design(x.out), b, x.trust})
				}
			}
		}
	})
}

// variants lists the most general first.
func variants(grouped bool) []variant {
	all := []variant{{}, {literals: allLiterals}}
	for l := noLiterals; grouped && l <= allLiterals; l++ {
		all = append(all, variant{true, l, false}, variant{true, l, true})
	}
	return all
}

func (s *subject) addDemand(d demand) {
	if !slices.ContainsFunc(s.demands, func(known demand) bool { return known.design == d.design }) {
		s.demands = append(s.demands, d)
	}
}

// reader works out what one cover of one block needs stored.
type reader struct {
	*study
	cover
	variant
	restate plan.Replacer
	steady  func(plan.Expr) bool

	out   outline
	trust float64
	spans []span
}

func (x *reader) own(e plan.Expr) *term { return x.term(x.restate.Apply(e)) }

func (x *reader) block(b *plan.Block, needed map[*plan.Column]bool) {
	joining := slices.Concat(x.on...)
	var lookups []plan.Expr
	for _, condition := range conditionsOf(b.From, b.Where) {
		switch filters := slices.Contains(x.filters, condition); {
		case slices.Contains(joining, condition):
		case filters && x.takesForGranted(condition):
			x.out.filters = x.out.filters.plus(x.own(condition))
			x.trust = min(x.trust, literalTrust)
		case filters:
			lookups = append(lookups, condition)
			fallthrough
		default:
			x.need(condition)
		}
	}
	if b.Group != nil {
		x.need(b.Group.Keys...)
	}
	for i, e := range b.Late() {
		if i >= len(b.Cols) || b.Distinct || needed[b.Cols[i]] {
			x.need(e)
		}
	}
	for _, s := range x.spans {
		r, coarse := x.rungs(s)
		if x.coarse && coarse > r {
			r, x.trust = coarse, x.trust*coarseTrust
		}
		x.out.keys = x.out.keys.plus(x.bucket(s.base, r))
	}
	x.chooseSort(lookups)
}

func conditionsOf(from plan.From, conditions []plan.Expr) []plan.Expr {
	for _, left := range from.Joins {
		conditions = slices.Concat(conditions, conditionsOf(left.Right, left.On))
	}
	return conditions
}

// isUseful rules out a plain copy of a table's columns.
func (x *reader) isUseful() bool {
	o := x.out
	return o.grouped || len(o.keys) > 0 && (o.sort != nil || o.filters != nil || len(o.join.scans) > 1 || slices.ContainsFunc(o.keys.exprs(), isExtraction))
}

// takesForGranted reports whether the variant stores a condition as it is written.
// A range of time never is, since it moves on.
func (x *reader) takesForGranted(condition plan.Expr) bool {
	if x.literals == noLiterals {
		return false
	}
	if inner, _ := existence(condition); inner != nil {
		scan := inner.From.Inputs[0]
		return x.tableOf(scan) != nil && x.rowsOf(scan) <= maxJoinedRows && !slices.ContainsFunc(inner.Where, func(e plan.Expr) bool {
			return !x.with(scan.(*plan.Scan), nil, true).holds(e) || namesTime(e) || !x.steady(e)
		})
	}
	return x.holds(condition) && !plan.IsConstant(condition) && !namesTime(condition) && x.steady(condition) && !x.isLookup(condition) &&
		(x.literals == allLiterals || x.isWide(condition))
}

// isLookup reports whether a condition picks a few of a column's many values.
// The next query will pick others, however often these were asked for.
func (x *reader) isLookup(condition plan.Expr) bool {
	call, ok := condition.(*plan.Call)
	return ok && (call.Op == plan.OpEqual || call.Op == plan.OpIn) && plan.IsConstant(call.Args[1]) &&
		x.groups(x.out.join, terms{x.own(call.Args[0])}, nil) > minSortValues
}

// existence returns the query of an EXISTS or NOT EXISTS that only filters one relation.
func existence(condition plan.Expr) (inner *plan.Block, negated bool) {
	if not, ok := plan.AsCall(condition, plan.OpNot); ok {
		condition, negated = not.Args[0], true
	}
	if subquery, ok := condition.(*plan.Subquery); ok && subquery.Kind == plan.ExistsSubquery {
		if b, ok := subquery.Query.(*plan.Block); ok && b.IsPlain() && len(b.From.Relations()) == 1 && len(b.Where) > 0 {
			return b, negated
		}
	}
	return nil, false
}

func namesTime(e plan.Expr) bool {
	return slices.ContainsFunc(plan.Find[*plan.Const](e), func(c *plan.Const) bool { return c.Type.IsTime() })
}

// isWide reports whether e reads a column with many values.
func (x *reader) isWide(e plan.Expr) bool {
	return plan.Refers(x.restate.Apply(e), func(column *plan.Column) bool { return x.owners[column] != nil && x.distinct(column) > wideValues })
}

// need adds what it takes to compute the expressions.
func (x *reader) need(exprs ...plan.Expr) {
	for _, e := range exprs {
		plan.WalkDeep(e, func(e plan.Expr) bool { return plan.Refers(e, x.has) && !x.store(e) })
	}
}

// store adds what gives e as a whole, or reports that its parts are needed.
func (x *reader) store(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Column:
	case *plan.Aggregate:
		return x.grouped && x.measure(e)
	case *plan.Call:
		if !x.holds(e) {
			return false
		}
		if x.grouped && x.storeTime(x.restate.Apply(e)) {
			return true
		}
		if !x.isWorthComputing(e) {
			return false
		}
	default:
		return false
	}
	x.out.keys = x.out.keys.plus(x.own(e))
	return true
}

// storeTime keeps a time in buckets wherever e allows that.
func (x *reader) storeTime(e plan.Expr) bool {
	base, r, ok := x.timeOf(e)
	if call := e.(*plan.Call); (call.Op == plan.OpIsNull || call.Op == plan.OpNotNull) && x.TypeOf(call.Args[0]).IsTime() {
		base, r, ok = call.Args[0], byYear, true
	}
	if ok {
		if !x.coarse {
			r = min(r, byMonth)
		}
		x.out.keys = x.out.keys.plus(x.bucket(base, r))
		return true
	}
	base, from, to, ok := plan.TimeRange(e)
	if _, _, isBucket := x.timeOf(base); !ok || isBucket || to == from+1 {
		return false
	}
	// The two ends of a range are two conditions.
	for i, s := range x.spans {
		if plan.Equal(s.base, base) && (s.from == plan.NoStart && to == plan.NoEnd || s.to == plan.NoEnd && from == plan.NoStart) {
			x.spans[i] = span{base, max(s.from, from), min(s.to, to)}
			return true
		}
	}
	x.spans = append(x.spans, span{base, from, to})
	return true
}

// isWorthComputing reports whether to store a call's value in place of its
// operands: it is slow to compute, or has far fewer values than they have.
func (x *reader) isWorthComputing(call *plan.Call) bool {
	switch {
	case namesTime(call) || plan.Has[*plan.Aggregate](call) || plan.Has[*plan.Window](call) || hasLambda(call):
		return false
	case isExtraction(call):
		return true
	case !x.grouped || !x.isWide(call):
		return false
	case !isCondition(call):
		return true
	}
	// A comparison of two columns has no literal that could change.
	return !plan.Has[*plan.Const](call) && !plan.Has[*plan.Literal](call)
}

func hasLambda(e plan.Expr) (found bool) {
	plan.Walk(e, func(e plan.Expr) bool {
		_, isVariable := plan.AsCall(e, plan.OpVariable)
		found = found || isVariable
		return !found
	})
	return found
}

// isExtraction reports whether e takes a field out of a document or a struct.
func isExtraction(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && (strings.HasPrefix(call.Op, "json_") || call.Op == plan.OpMember || call.Op == "regexp_extract")
}

var (
	comparisons = []string{
		plan.OpAnd, plan.OpOr, plan.OpNot, plan.OpEqual, plan.OpNotEqual, plan.OpLess, plan.OpLessEqual, plan.OpGreater, plan.OpGreaterEqual,
		plan.OpDistinct, plan.OpNotDistinct, plan.OpIn, plan.OpNotIn, plan.OpBetween, plan.OpIsNull, plan.OpNotNull,
	}
	searches = strings.Fields("~~ !~~ ~~* !~~* ~~~ contains starts_with ends_with prefix suffix regexp_matches regexp_full_match list_contains")
)

func isCondition(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && (slices.Contains(comparisons, call.Op) || slices.Contains(searches, call.Op))
}

// measure stores an aggregate, with the columns of its conditions as keys so
// that their literals may change. It returns false if only keys can give it.
func (x *reader) measure(a *plan.Aggregate) bool {
	bare := *a
	if a.Filter != nil && x.lifts(a.Filter) {
		x.need(a.Filter)
		bare.Filter = nil
		x.need(&bare)
		return true
	}
	over := func(value plan.Expr) {
		part := bare
		part.Args = []plan.Expr{value}
		x.need(&part)
	}
	if len(a.Args) == 1 && a.OrderBy == nil {
		if isCondition(a.Args[0]) && x.lifts(a.Args[0]) {
			return false
		}
		if branches, ok := plan.AsCall(a.Args[0], plan.OpCase); ok && x.liftBranches(branches.Args, over) {
			return true
		}
		if product, ok := plan.AsCall(a.Args[0], "*"); ok && !x.holds(a) && x.TypeOf(product).IsExact() && !a.Distinct {
			if i := slices.IndexFunc(product.Args, x.holds); i >= 0 && (a.Func == "sum" || a.Func == "avg") {
				over(product.Args[i])
				x.need(product.Args[1-i])
				return true
			}
		}
	}
	if !x.holds(a) || namesTime(a) {
		return false
	}
	x.out.measures = x.out.measures.plus(x.own(a))
	return true
}

func (x *reader) liftBranches(args []plan.Expr, over func(value plan.Expr)) bool {
	last := len(args) - 1
	for i := 0; i < last; i += 2 {
		if !x.lifts(args[i]) {
			return false
		}
	}
	for i, arg := range args {
		if i%2 == 0 && i < last {
			x.need(arg)
		} else {
			over(arg)
		}
	}
	return true
}

// lifts reports whether a condition inside an aggregate is left to the query.
func (x *reader) lifts(condition plan.Expr) bool {
	if x.holds(condition) && x.takesForGranted(condition) && x.isWide(condition) {
		x.trust = min(x.trust, literalTrust)
		return false
	}
	return true
}

// minSortValues is the fewest values of a column for which sorting by it skips much.
const minSortValues = 20

// chooseSort picks the key whose filter would skip the most rows.
func (x *reader) chooseSort(conditions []plan.Expr) {
	most := float64(minSortValues)
	if x.grouped {
		// Groups are sorted by time, unless a lookup is far more selective.
		most = wideValues
	}
	for _, condition := range conditions {
		call, ok := condition.(*plan.Call)
		if !ok || len(call.Args) < 2 || !x.holds(call) || slices.ContainsFunc(call.Args[1:], func(e plan.Expr) bool { return !plan.Has[*plan.Const](e) }) {
			continue
		}
		key := x.own(call.Args[0])
		point := call.Op == plan.OpEqual || call.Op == plan.OpIn
		ranged := !x.grouped && slices.Contains([]string{plan.OpLess, plan.OpLessEqual, plan.OpGreater, plan.OpGreaterEqual}, call.Op)
		if !slices.Contains(x.out.keys, key) || key.time != nil || !point && !ranged {
			continue
		}
		values := x.groups(x.out.join, terms{key}, nil) / float64(len(call.Args)-1)
		if ranged {
			values = min(values, minSortValues+1)
		}
		if values > most {
			x.out.sort, most = key, values
		}
	}
}
