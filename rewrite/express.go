package rewrite

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
)

// storedKey is an expression of the query's columns whose value is stored.
type storedKey struct {
	expr   plan.Expr
	column *plan.Column
}

// offer makes the keys of the storage scan available to express.
func (m *matcher) offer(scan *plan.Scan, variant layout.Variant) {
	for _, pair := range m.relations {
		m.covered = append(m.covered, plan.Yields(pair[1])...)
	}
	// A table that was left out has no pair, but its columns may stand for equal ones.
	if len(variant.Known) > 0 {
		m.covered = append(m.covered, m.Shape.Rows.From.Columns()...)
	}
	m.stored = m.Shape.Split(scan.Cols)
	for i, key := range m.Shape.Keys {
		if plan.Has[*plan.Window](key) {
			continue
		}
		key = m.translate(key)
		if !m.survivesPadding(key) {
			continue
		}
		bucket, isBucket := m.Shape.Buckets[i]
		if m.followsZone(key) {
			// It is not what the query means by the same words, but its buckets are still ranges of instants.
			if m.zoned = append(m.zoned, i); isBucket && bucket.Type == m.stored.Keys[i].Type && !m.followsZone(bucket.Base) {
				m.offerBucket(i, bucket)
			}
			continue
		}
		m.keys = append(m.keys, storedKey{key, m.stored.Keys[i]})
		// A key that was canonicalised to a cast still gives its column.
		if cast, ok := plan.AsCall(key, plan.OpCast); ok && cast.To.IsInteger() && m.TypeOf(cast.Args[0]).IsInteger() {
			m.narrowed = append(m.narrowed, storedKey{cast.Args[0], m.stored.Keys[i]})
		}
		if isBucket {
			m.offerBucket(i, bucket)
		}
	}
}

// survivesPadding reports whether a stored value can stand for e. Padding makes
// it NULL, whatever e would give.
func (m *matcher) survivesPadding(e plan.Expr) bool {
	return !m.padded() || plan.NullWhen(e, plan.IsAmong(m.covered))
}

func (m *matcher) expressAll(exprs []plan.Expr) []plan.Expr {
	return plan.Replacer(m.express).All(exprs)
}

// express restates an expression on stored columns, leaving alone the columns
// of other tables and of outer queries.
func (m *matcher) express(e plan.Expr) plan.Expr {
	outer := m.expressing
	m.expressing = e
	defer func() { m.expressing = outer }()
	restated := plan.Replacer(m.stand).Apply(m.known.Canonical(e))
	if m.Shape.Grouped && m.revealsZeroSign(restated, false) {
		return m.refuse(MissingColumn, "%s can tell -0.0 from 0.0, which share a group; store it as a key", e)
	}
	return restated
}

// expressible returns e restated, or nil.
func (m *matcher) expressible(e plan.Expr) plan.Expr {
	var restated plan.Expr
	if !m.attempt(func() { restated = m.express(e) }) {
		return nil
	}
	return restated
}

// stand returns what stands for e as a whole, or nil to try its parts.
func (m *matcher) stand(e plan.Expr) plan.Expr {
	for _, key := range m.keys {
		if plan.Equal(key.expr, e) {
			return key.column
		}
	}
	column, isColumn := e.(*plan.Column)
	if !isColumn {
		if marked := m.fromMarker(e); marked != nil {
			return marked
		}
		return m.fromBuckets(e)
	}
	if !slices.Contains(m.covered, column) {
		return e
	}
	if value := m.known.Pinned(column); value != nil && !m.padded() {
		return value
	}
	for _, key := range m.narrowed {
		if key.expr == e {
			return plan.Cast(key.column, m.TypeOf(e))
		}
	}
	for _, bucket := range m.buckets {
		if bucket.base == e && m.wanted.Inner == e && !bucket.Grain.Divides(m.wanted.Grain) {
			return m.refuse(CoarserGrain, "it groups %s by %s, but the query needs the %s; use a finer grain", e, bucket.Grain, m.wanted.Grain)
		} else if bucket.base == e && m.wanted.Inner != nil && m.wanted.Zone != "" {
			return m.refuse(CoarserGrain, "it groups %s by %s, which does not line up with the clocks of %s; group by 15 minutes", e, bucket.Grain, m.wanted.Zone)
		} else if bucket.base == e {
			return m.refuse(CoarserGrain, "it groups %s by %s, and %s may change within one; use a finer grain, or make that a key", e, bucket.Grain, m.expressing)
		}
	}
	for _, key := range m.zoned {
		if plan.Refers(m.translate(m.Shape.Keys[key]), func(c *plan.Column) bool { return c == column }) {
			return m.refuseZone(key)
		}
	}
	if m.Shape.Grouped {
		return m.refuse(MissingColumn, "it does not group by %s; add that key", e)
	}
	return m.refuse(MissingColumn, "it does not store %s; add that column", e)
}

// fromMarker restates a test for NULL of a column that a stored left join
// compares: it is NULL just where the join padded.
func (m *matcher) fromMarker(e plan.Expr) plan.Expr {
	test, ok := e.(*plan.Call)
	if !ok || test.Op != plan.OpIsNull && test.Op != plan.OpNotNull {
		return nil
	}
	column, _ := test.Args[0].(*plan.Column)
	for _, join := range m.joins {
		scan, ok := join.Right.Inputs[0].(*plan.Scan)
		if !ok || !slices.Contains(scan.Cols, column) || !plan.RejectsNull(join.On, plan.IsAmong([]*plan.Column{column})) {
			continue
		}
		if i := slices.IndexFunc(m.keys, func(key storedKey) bool { return key.expr == scan.Present }); i >= 0 {
			return plan.Fn(test.Op, m.keys[i].column)
		}
	}
	return nil
}

// signBlind are the calls that give equal results for -0.0 and 0.0.
var signBlind = []string{
	plan.OpEqual, plan.OpNotEqual, plan.OpLess, plan.OpLessEqual, plan.OpGreater, plan.OpGreaterEqual, plan.OpDistinct,
	plan.OpNotDistinct, plan.OpIn, plan.OpNotIn, plan.OpBetween, plan.OpIsNull, plan.OpNotNull, "abs", "isnan", "isfinite", "to_timestamp",
}

// signKeeping are the calls whose results for the two zeros differ in that sign at most.
var signKeeping = []string{
	"+", "-", "*", "round", "floor", "ceil", "trunc", "least", "greatest", "nullif", "sqrt", plan.OpCoalesce, plan.OpCase,
}

// revealsZeroSign reports whether e may tell apart floating-point keys that
// grouping has merged. Under a call that can, exposed is set.
func (m *matcher) revealsZeroSign(e plan.Expr, exposed bool) bool {
	switch e := e.(type) {
	case *plan.Column:
		return exposed && e.Type.IsFloat() && (slices.Contains(m.stored.Keys, e) || slices.Contains(m.stored.Counted, e))
	case *plan.Call:
		for i, arg := range e.Args {
			keeps := slices.Contains(signKeeping, e.Op) || e.Op == "/" && i == 0 || e.To.IsFloat()
			blind := slices.Contains(signBlind, e.Op) || e.To.IsExact()
			if m.revealsZeroSign(arg, !blind && (exposed || !keeps)) {
				return true
			}
		}
	}
	return false
}
