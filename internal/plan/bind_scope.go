package plan

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// named is a value that a name can refer to.
type named struct {
	table []string
	name  string
	value Expr
}

type namespace struct {
	// visible is what * and bare names see, with USING columns merged.
	visible []named
	all     []named
}

func (n namespace) of(table []string) []named {
	return slices.DeleteFunc(slices.Clone(n.all), func(c named) bool { return !syntax.Qualifies(table, c.table) })
}

func matching(columns []named, name string) []int {
	var at []int
	for i := range columns {
		if syntax.SameName(columns[i].name, name) {
			at = append(at, i)
		}
	}
	return at
}

// scope resolves names: to a column, then to an alias, then in the outer scope.
type scope struct {
	outer   *scope
	ctes    *cteScope
	names   namespace
	aliases []named
	// barred names are ones that DuckDB would resolve here and a plan cannot.
	barred    bool
	late      *lateNames
	variables []named
	// unnestInto takes the unnest() of a select list. A second would be zipped with the first.
	unnestInto *From
}

// lateNames tracks the columns that share their name with an alias.
type lateNames struct {
	clashes []Expr
	hidden  []Expr
}

// lookup finds a column by the longest qualifier that fits, and returns the
// remaining parts, which name struct members.
func (n namespace) lookup(parts []string) (found []Expr, members []string) {
	for at := len(parts) - 1; at > 0; at-- {
		for _, i := range matching(n.all, parts[at]) {
			if table := n.all[i].table; at <= len(table) && syntax.Qualifies(parts[:at], table) {
				found = append(found, n.all[i].value)
			}
		}
		if found != nil {
			return found, parts[at+1:]
		}
	}
	for _, i := range matching(n.visible, parts[0]) {
		found = append(found, n.visible[i].value)
	}
	return found, parts[1:]
}

func (s *scope) hasTable(name string) bool {
	return s != nil && (len(s.names.of([]string{name})) > 0 || s.outer.hasTable(name))
}

// resolve returns nil if nothing in scope has the name.
func (b *binder) resolve(parts []string, sc *scope) Expr {
	for s := sc; s != nil; s = s.outer {
		found, members := s.names.lookup(parts)
		if at := matching(s.variables, parts[0]); at != nil {
			if found != nil || s != sc {
				return b.giveUp()
			}
			found, members = []Expr{s.variables[at[len(at)-1]].value}, parts[1:]
		}
		aliases := matching(s.aliases, parts[0])
		if len(parts) == 1 && len(found) == 1 && aliases != nil && s.late != nil && !Equal(found[0], s.aliases[aliases[0]].value) {
			if s != sc {
				return b.giveUp()
			}
			s.late.clashes = append(s.late.clashes, found[0])
			if slices.Contains(s.late.hidden, found[0]) {
				found = nil
			}
		}
		switch {
		case found != nil && len(members) > 0 && len(members) == len(parts)-1 && s.outer.hasTable(parts[0]):
			// DuckDB takes the outer table's column if this one has no such member.
			return b.giveUp()
		case len(found) == 1 && !s.barred:
			value := found[0]
			for _, member := range members {
				value = Fn(OpMember, value, Text(syntax.FoldName(member)))
			}
			return value
		case found == nil && len(aliases) == 1 && len(parts) == 1 && s == sc:
			value := s.aliases[aliases[0]].value
			b.nodes += size(value)
			return value
		case found != nil || aliases != nil || len(parts) == 1 && len(s.names.of(parts)) > 0:
			return b.giveUp()
		}
	}
	return nil
}

// size counts the nodes of an expression, up to just past maxNodes.
func size(e Expr) int {
	nodes := 0
	WalkDeep(e, func(Expr) bool {
		nodes++
		return nodes <= maxNodes
	})
	return nodes
}
