package planner

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/layout"
)

// fieldUses collects the Iceberg fields that a plan depends on. A schema change
// makes no snapshot, so their ids and types must be part of freshness.
type fieldUses struct {
	*Session
	owners map[*plan.Column]*plan.Scan
	// widthShown holds the columns that cannot be widened without a rebuild.
	widthShown map[*plan.Column]bool
	// fixed are hashed; all are listed.
	fixed, all []string
	err        error
}

func fieldKey(scan *plan.Scan, fieldID int) string { return fmt.Sprint(scan.Table.ID, "/", fieldID) }

// identify returns the identity of the plan that builds a shape.
func (s *Session) identify(shape *layout.Shape, built *plan.Block) (reflections.Identity, error) {
	u := &fieldUses{Session: s, owners: map[*plan.Column]*plan.Scan{}, widthShown: s.widthsShownBy(built)}
	for _, scan := range plan.Scans(built) {
		for _, column := range scan.Cols {
			u.owners[column] = scan
		}
	}
	// A struct that is only stored, grouped by or counted may gain members: they are NULL in every old row.
	rest, types := *built, make([]string, len(shape.Fields))
	rest.Select = slices.Clone(built.Select)
	keys := rest.Select
	if built.Group != nil {
		keys = slices.Clone(built.Group.Keys)
		rest.Group = &plan.Grouping{Keys: keys, Cols: built.Group.Cols, Sets: built.Group.Sets}
	}
	for i, field := range shape.Fields {
		if i < len(shape.Keys) && u.useWhole(keys[i]) {
			keys[i] = plan.Null
		} else {
			types[i] = family(field.Type)
		}
	}
	rest.Cols = shape.NewColumns()
	plan.WalkExprs(&rest, u.visit)
	plan.WalkRelations(&rest, func(r plan.Relation) {
		if text, ok := r.(*plan.Opaque); ok {
			for _, hole := range text.Holes {
				if scan, ok := hole.Input.(*plan.Scan); ok {
					for _, column := range scan.Cols {
						u.widthShown[column] = true
						u.use(column, nil, false)
					}
				}
			}
		}
	})
	slices.Sort(u.fixed)
	slices.Sort(u.all)
	hash := sha256.Sum256(fmt.Append(nil, plan.Signature(s.withPlainNumbers(built)), types, slices.Compact(u.fixed)))
	return reflections.Identity{Hash: hex.EncodeToString(hash[:]), Fields: slices.Compact(u.all)}, u.err
}

// useWhole notes a column whose members do not matter, and reports whether e is one.
func (u *fieldUses) useWhole(e plan.Expr) bool {
	column, ok := e.(*plan.Column)
	if ok = ok && u.owners[column] != nil; ok {
		u.use(column, nil, true)
	}
	return ok
}

func (u *fieldUses) visit(e plan.Expr) bool {
	if count, ok := e.(*plan.Aggregate); ok && count.Func == "count" && !count.Distinct && count.Filter == nil && count.OrderBy == nil {
		return !u.useWhole(count.Args[0])
	}
	if test, ok := e.(*plan.Call); ok && (test.Op == plan.OpIsNull || test.Op == plan.OpNotNull) {
		return !u.useWhole(test.Args[0])
	}
	var path []string
	for {
		member, ok := plan.AsCall(e, plan.OpMember)
		if !ok {
			break
		}
		name, _ := plan.AsText(member.Args[1])
		path, e = append([]string{name}, path...), member.Args[0]
	}
	column, ok := e.(*plan.Column)
	if ok && u.owners[column] != nil {
		u.use(column, path, false)
	}
	return !ok
}

func (u *fieldUses) use(column *plan.Column, path []string, mayGrow bool) {
	scan := u.owners[column]
	field, ok := u.byUUID[scan.Table.ID].Current().Column(column.FieldID)
	if !ok {
		u.err = fault.Errorf(fault.InvalidQuery, "the column %q of %s was dropped; drop the reflection, or replace it with one that does not use that column",
			column.Name, scan.Table.Name)
		return
	}
	for _, name := range path {
		i := slices.IndexFunc(field.Members, func(c catalog.Column) bool { return syntax.SameName(c.Name, name) })
		if i < 0 || field.Nesting != catalog.Struct {
			break
		}
		field = field.Members[i]
	}
	eachMember(field, func(c catalog.Column) {
		entry := fieldKey(scan, c.ID) + " "
		if c.Nesting == catalog.Primitive && (u.widthShown[column] || c.ID != field.ID) {
			entry += string(c.Type)
		} else if c.Nesting == catalog.Primitive {
			entry += family(c.Type)
		}
		if c.ID != field.ID {
			entry += " named " + c.Name
		}
		u.all = append(u.all, entry)
		if !mayGrow || c.ID == field.ID || c.Default.Valid {
			u.fixed = append(u.fixed, entry)
		}
		// The order of members decides how a struct prints and compares.
		if !mayGrow && c.Nesting != catalog.Primitive {
			u.fixed = append(u.fixed, entry+string(c.Type))
		}
	})
}

// identifyAsOf returns the identity that a shape has over the rows that a version
// took in. There coalesce(new_name, old_name) is just old_name, if no file had
// new_name, and so editing a view to say that needs no rebuild.
func (s *Session) identifyAsOf(b *Bound, version *reflections.Version) reflections.Identity {
	built := b.Shape.Build(b.Shape.Rows)
	empty := map[plan.Expr]bool{}
	for _, scan := range plan.Scans(built) {
		state, _ := version.Source(scan.Table.ID)
		files, err := s.byUUID[scan.Table.ID].FilesAt(s.ctx, state.Bookmark)
		if err != nil {
			return b.Identity
		}
		for _, column := range scan.Cols {
			wasUsed := func(entry string) bool { return strings.HasPrefix(entry, fieldKey(scan, column.FieldID)+" ") }
			empty[column] = b.Shape.Used[column] && !slices.ContainsFunc(version.Fields, wasUsed) && !files.HasValues(column.FieldID)
		}
	}
	var simplify plan.Replacer
	simplify = func(e plan.Expr) plan.Expr {
		choice, ok := plan.AsCall(e, plan.OpCoalesce)
		if !ok {
			return nil
		}
		args := simplify.All(slices.DeleteFunc(slices.Clone(choice.Args), func(arg plan.Expr) bool {
			return plan.NullWhen(arg, func(e plan.Expr) bool { return empty[e] })
		}))
		var simpler plan.Expr = plan.Fn(plan.OpCoalesce, args...)
		if len(args) == 1 {
			simpler = args[0]
		}
		if len(args) == 0 || s.TypeOf(simpler) != s.TypeOf(e) {
			return nil
		}
		return simpler
	}
	identity, err := s.identify(b.Shape, simplify.Relation(built).(*plan.Block))
	if err != nil {
		return b.Identity
	}
	return identity
}
