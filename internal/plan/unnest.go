package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// Unnest repeats each row of Input for each element of a list. The list reads no
// other relation, so joins and filters may come before or after it alike.
type Unnest struct {
	Input   Relation
	List    Expr
	Element *Column
}

// Columns implements Relation.
func (u *Unnest) Columns() []*Column { return append(slices.Clip(u.Input.Columns()), u.Element) }

// Of returns the same unnesting of other rows, which have the same columns.
func (u *Unnest) Of(input Relation) *Unnest { return &Unnest{input, u.List, u.Element} }

// unnesting returns the clause with a list unnested over the one input that it reads.
func (f From) unnesting(list Expr, element *Column) (From, bool) {
	for i, input := range f.Inputs {
		own := Among(Yields(input))
		if Refers(list, own) && !Refers(list, func(c *Column) bool { return !own(c) }) {
			f.Inputs = replaced(f.Inputs, i, Relation(&Unnest{input, list, element}))
			return f, true
		}
	}
	return f, false
}

// unnest binds the arguments of unnest(list), adds that to a FROM clause, and returns the element.
func (b *binder) unnest(call *syntax.Expr, sc *scope, from *From) *Column {
	args, names := b.arguments("unnest", call.Arguments, nil, sc)
	element := &Column{Name: "unnest"}
	if b.err != nil || len(args) != 1 || names != nil || Has[*Aggregate](args...) || Has[*Window](args...) {
		b.giveUp()
		return element
	}
	name, isList := strings.CutSuffix(string(b.TypeOf(args[0])), "[]")
	element.Type = Type(name)
	var ok bool
	if *from, ok = from.unnesting(args[0], element); !ok || !isList || element.Type == NullType {
		b.giveUp()
	}
	return element
}

func isUnnest(call *syntax.Expr) bool {
	return call != nil && len(call.Name.Parts) == 1 && syntax.SameName(call.Name.Parts[0], "unnest")
}

// lateralUnnest binds the unnest(list) on the right of a join into the left side.
func (b *binder) lateralUnnest(join *syntax.TableRef, left *joined) joined {
	ref := join.Right
	if join.JoinType != "INNER" || ref.Ordinality != "WITHOUT_ORDINALITY" {
		b.giveUp()
	}
	element := b.unnest(ref.Function, &scope{names: left.names}, &left.from)
	// An alias alone names the column too.
	name := []string{cmp.Or(ref.Alias, element.Name)}
	return joined{names: b.naming(ref, name, name, []*Column{element})}
}
