package layout

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// Variant is a way to read a shape as a simpler join.
type Variant struct {
	From  plan.From
	Where []plan.Expr
	// Guards are conditions on stored keys that leave just the variant's rows.
	Guards []plan.Expr
	// Known holds in the stored rows, though it names tables that were left out.
	Known []plan.Expr
}

// maxMarkers bounds the outer joins that can be read as inner ones.
const maxMarkers = 5

// addVariants stores, for each side that an outer join may pad, whether it did.
// NULL in a real column could be padding or data.
func (s *Shape) addVariants(env *plan.Env) {
	var markers []plan.Expr
	mark := func(r plan.Relation) {
		if scan, ok := r.(*plan.Scan); ok && len(markers) < maxMarkers && s.Additive() {
			markers = append(markers, scan.Present)
		}
	}
	for _, input := range s.Rows.From.Inputs {
		if full, ok := input.(*plan.FullJoin); ok {
			mark(full.Left)
			mark(full.Right)
		}
	}
	for _, join := range s.Rows.From.Joins {
		mark(join.Right.Inputs[0])
	}
	s.Keys = append(s.Keys, markers...)
	for chosen := range 1 << len(markers) {
		var guards []plan.Expr
		for i, marker := range markers {
			if chosen>>i&1 == 1 {
				guards = append(guards, plan.Fn(plan.OpNotNull, marker))
			}
		}
		rows := s.Rows
		if guards != nil {
			rows = env.Normalize(s.Where(guards...))
		}
		where := slices.DeleteFunc(slices.Clone(rows.Where), func(e plan.Expr) bool { return plan.IndexOf(guards, e) >= 0 })
		s.Variants = append(s.Variants, Variant{From: rows.From, Where: where, Guards: guards})
	}
}

// Link is a join that may turn out, at given snapshots, to neither drop nor
// multiply rows. Nobody declares that: each refresh measures it.
type Link struct {
	// Parent is nil for a left join, which drops nothing.
	Parent, Child *plan.Scan
	// On holds all that the join demands of Child.
	On      []plan.Expr
	keys    []plan.Expr
	filters []plan.Expr
}

func mentions(scan *plan.Scan) func(plan.Expr) bool {
	own := plan.Among(plan.Yields(scan))
	return func(e plan.Expr) bool { return plan.Refers(e, own) }
}

func onlyAbout(scan *plan.Scan, conditions []plan.Expr) []plan.Expr {
	own := plan.Among(plan.Yields(scan))
	return slices.DeleteFunc(slices.Clone(conditions), func(e plan.Expr) bool {
		return !mentions(scan)(e) || plan.Refers(e, func(c *plan.Column) bool { return !own(c) })
	})
}

func (s *Shape) addLinks(env *plan.Env) {
	if !s.Additive() {
		return
	}
	link := func(parent, child *plan.Scan, conditions []plan.Expr) Link {
		l := Link{Parent: parent, Child: child, filters: onlyAbout(child, conditions)}
		l.On = slices.Clone(l.filters)
		for _, condition := range conditions {
			a, b, ok := plan.EqualColumns(condition)
			if ok && mentions(child)(b) {
				a, b = b, a
			}
			if ok && mentions(child)(a) && !mentions(child)(b) && (parent == nil || mentions(parent)(b)) && env.Interchangeable(a, b) {
				l.On, l.keys = append(l.On, condition), append(l.keys, a)
			}
		}
		return l
	}
	for _, a := range s.Rows.From.Inputs {
		for _, b := range s.Rows.From.Inputs {
			parent, _ := a.(*plan.Scan)
			if child, ok := b.(*plan.Scan); ok && parent != nil && parent != child {
				s.Links = append(s.Links, link(parent, child, s.Rows.Where))
			}
		}
	}
	for _, join := range s.Rows.From.Joins {
		if child, ok := join.Right.Inputs[0].(*plan.Scan); ok && len(join.Right.Relations()) == 1 {
			s.Links = append(s.Links, link(nil, child, join.On))
		}
	}
	s.Links = slices.DeleteFunc(s.Links, func(l Link) bool { return l.keys == nil })
}

// Duplicates has a row if the child holds some key twice.
func (l Link) Duplicates() *plan.Block {
	b := &plan.Block{From: plan.FromOne(l.Child), Where: slices.Clone(l.filters), Group: plan.GroupBy(l.keys...), Limit: plan.Number("1")}
	for _, key := range l.keys {
		b.Where = append(b.Where, plan.Fn(plan.OpNotNull, key))
	}
	b.Having = []plan.Expr{plan.Fn(plan.OpGreater, plan.RowCount.Build(), plan.Number("1"))}
	return b
}

// Dangling has a row if some of the given rows of the parent has no child.
func (s *Shape) Dangling(l Link, parent *plan.Scan) *plan.Block {
	b := plan.Pass(plan.FromOne(parent), nil, onlyAbout(l.Parent, s.Rows.Where)...)
	b.Where = append(b.Where, plan.Not(plan.Exists(plan.Pass(plan.FromOne(l.Child), nil, l.On...))))
	b.Limit = plan.Number("1")
	return b
}

// Without leaves out of a variant the tables that unwanted names, as far as
// they hang on links that were measured to be lossless.
func (s *Shape) Without(v Variant, lossless []int, unwanted func(*plan.Scan) bool) Variant {
	for dropped := true; dropped; {
		dropped = false
		for _, i := range lossless {
			if i < len(s.Links) && unwanted(s.Links[i].Child) && v.drop(s.Links[i]) {
				dropped = true
			}
		}
	}
	return v
}

func (v *Variant) drop(l Link) bool {
	isChild := func(r plan.Relation) bool { return r == l.Child }
	rest := &plan.Block{From: v.From, Where: v.Where}
	if l.Parent == nil {
		rest.From.Joins = slices.DeleteFunc(slices.Clone(v.From.Joins), func(j plan.LeftJoin) bool { return isChild(j.Right.Inputs[0]) })
	} else if slices.Contains(v.From.Inputs, plan.Relation(l.Parent)) {
		rest.From.Inputs = slices.DeleteFunc(slices.Clone(v.From.Inputs), isChild)
		rest.Where = slices.DeleteFunc(slices.Clone(v.Where), func(e plan.Expr) bool { return plan.IndexOf(l.On, e) >= 0 })
	}
	if len(rest.From.Relations()) == len(v.From.Relations()) {
		return false
	}
	if used := plan.Referenced(rest); slices.ContainsFunc(plan.Yields(l.Child), func(c *plan.Column) bool { return used[c] }) {
		return false
	}
	v.From, v.Where = rest.From, rest.Where
	if l.Parent != nil {
		v.Known = slices.Concat(v.Known, l.On)
	}
	return true
}
