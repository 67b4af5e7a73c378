package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// Source is a statement whose table names have been resolved.
type Source struct {
	*syntax.Statement
	// Refs has an entry for each of the statement's Tables.
	Refs []*Ref
}

// Ref is what one mention of a name stands for: a table or a view.
type Ref struct {
	Table *Table
	// Schema differs between any two tables whose Fields differ.
	Schema string
	View   *Source
}

// Walk visits the source and those of its views.
func (s *Source) Walk(visit func(*Source)) {
	visit(s)
	for _, ref := range s.Refs {
		if ref.View != nil {
			ref.View.Walk(visit)
		}
	}
}

// collates reports whether the result may carry a collation. Storage would lose
// it, and with it how a reader of the result compares and groups text.
func (s *Source) collates() (found bool) {
	s.Walk(func(s *Source) {
		found = found || slices.ContainsFunc(s.Tokens, func(t syntax.Token) bool { return t.Is("collate") })
	})
	return found
}

func (s *Source) hasField(name string) bool {
	return slices.ContainsFunc(s.Refs, func(ref *Ref) bool {
		return ref.Table != nil && slices.ContainsFunc(ref.Table.Fields, func(f Field) bool { return syntax.SameName(f.Name, name) })
	})
}

// UniqueNames renames repeated columns as DuckDB does in a subquery.
func UniqueNames(fields []Field) []Field {
	out := slices.Clone(fields)
	repeats := map[string]int{}
	for i, field := range out {
		folded := syntax.FoldName(field.Name)
		for repeats[syntax.FoldName(out[i].Name)] > 0 {
			out[i].Name = fmt.Sprintf("%s_%d", field.Name, repeats[folded])
			repeats[folded]++
		}
		repeats[syntax.FoldName(out[i].Name)]++
	}
	return out
}

// holes returns a hole for each table, in order, and then the edits that go
// with putting a subquery in a table's place.
func (s *Source) holes(input func(*Ref) Relation) []Hole {
	var holes, edits []Hole
	for i, use := range s.Tables {
		hole := Hole{Range: use.Name}
		if input != nil {
			hole.Input = input(s.Refs[i])
		}
		if !use.Aliased {
			hole.Suffix = " AS " + QuoteName(use.Alias)
		}
		holes = append(holes, hole)
		if use.At.To > 0 {
			edits = append(edits, Hole{Range: use.At})
		}
	}
	for _, qualifier := range s.Qualifiers {
		edits = append(edits, Hole{Range: qualifier.Range, Suffix: QuoteName(s.Tables[qualifier.Table].Alias)})
	}
	return append(holes, edits...)
}

// splice writes text with its holes filled. A hole inside another is left out.
func splice(out *strings.Builder, text *syntax.Text, holes []Hole, input func(Hole)) {
	next := 0
	copyUpTo := func(end int) {
		if next < end {
			out.WriteString(" " + text.Slice(next, end) + " ")
		}
	}
	for _, hole := range slices.SortedFunc(slices.Values(holes), func(a, b Hole) int { return cmp.Compare(a.From, b.From) }) {
		if hole.From < next {
			continue
		}
		copyUpTo(hole.From)
		if hole.Input != nil {
			input(hole)
		}
		out.WriteString(hole.Suffix)
		next = hole.To
	}
	copyUpTo(len(text.Tokens))
}

// Verbatim returns the statement as the user wrote it, with a scan in place of
// each table. Queries that no reflection serves run this, so they owe nothing
// to the binder but, through bound, the columns and files that can be skipped.
func Verbatim(source *Source, bound Relation) (Relation, Needs) {
	wanted := map[*Ref]Need{}
	for scan, need := range NeedsOf(bound) {
		if known, ok := wanted[scan.origin]; ok {
			need = known.union(need)
		}
		wanted[scan.origin] = need
	}
	needs := Needs{}
	var verbatim func(*Source) Relation
	verbatim = func(s *Source) Relation {
		return &Opaque{Text: s.Text, Holes: s.holes(func(ref *Ref) Relation {
			if ref.View != nil {
				return verbatim(ref.View)
			}
			scan := NewScan(ref.Table)
			need, known := wanted[ref]
			if !known {
				need = Need{Fields: slices.Repeat([]bool{true}, len(scan.Cols))}
			}
			needs[scan] = need
			return scan
		})}
	}
	return verbatim(source), needs
}
