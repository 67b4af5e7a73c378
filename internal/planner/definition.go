package planner

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/layout"
)

// Bound is a definition bound to the current schemas of its tables. It is
// immutable, and good for any snapshots of them.
type Bound struct {
	ID, Name string
	Shape    *layout.Shape
	Identity reflections.Identity
	// Sources are the full names of the tables that the shape reads.
	Sources [][]string
	// Tables and Outputs are what the definition should record.
	Tables  []reflections.Frozen
	Outputs []string
	// Definition is the whole query, of which Shape may store only a part.
	Definition *plan.Block
	Fields     []plan.Field

	fieldsKey string
	viewEpoch int
	depends   []dependency
	invalid   error
	// accepted is the last version that was found to hold this shape's rows.
	accepted atomic.Pointer[reflections.Version]
	// current is the last candidate that was not behind.
	current atomic.Pointer[candidate]
}

// dependency is a table's identity and schema at the time of binding.
type dependency struct {
	name         []string
	uuid, schema string
}

// BindDefinition returns a reflection's shape, with its sources pinned.
func (s *Session) BindDefinition(r *reflections.Reflection) (*Bound, error) {
	if cached, ok := s.bound.Load(r.ID); ok {
		if b := cached.(*Bound); s.isCurrent(b) {
			return b, b.invalid
		}
	}
	b := &Bound{ID: r.ID, Name: r.Name, viewEpoch: s.Set.ViewEpoch}
	source, err := s.resolveDefinition(r, b)
	if err != nil {
		return nil, err
	}
	b.invalid = s.bindShape(r, b, source)
	if b.invalid == nil || fault.Is(b.invalid, fault.InvalidQuery) {
		if known, _ := s.Set.Reflection(r.Name); known != nil && known.ID == r.ID {
			s.bound.Store(r.ID, b)
		}
	}
	return b, b.invalid
}

func (s *Session) isCurrent(b *Bound) bool {
	return b.viewEpoch == s.Set.ViewEpoch && !slices.ContainsFunc(b.depends, func(d dependency) bool {
		pinned, err := s.pin(d.name)
		return err != nil || pinned.UUID() != d.uuid || pinned.key != d.schema
	})
}

func (s *Session) resolveDefinition(r *reflections.Reflection, b *Bound) (*plan.Source, error) {
	text, err := syntax.Lex(r.SQL)
	if err != nil {
		return nil, err
	}
	own := func(path []string) (*plan.Ref, error) {
		same := func(f reflections.Frozen) bool { return slices.Equal(f.Written, path) }
		frozen := reflections.Frozen{Written: path}
		if i := slices.IndexFunc(r.Tables, same); i >= 0 {
			frozen = r.Tables[i]
		} else if frozen.Name, err = s.Qualify(path); err != nil {
			return nil, err
		}
		if _, isView := s.View(frozen.Name); isView {
			return nil, nil
		}
		pinned, err := s.pin(frozen.Current())
		if err != nil {
			return nil, err
		}
		if frozen.UUID != pinned.UUID() && frozen.Renamed != nil {
			return nil, fault.Errorf(fault.NotFound, "table %s does not exist", reflections.NameOf(frozen.Name))
		} else if frozen.UUID != pinned.UUID() {
			frozen.Name, frozen.UUID, frozen.Fields = pinned.Name().Parts(), pinned.UUID(), nil
			for _, field := range pinned.table.Fields {
				frozen.Fields = append(frozen.Fields, reflections.FrozenField(field))
			}
		}
		if !slices.ContainsFunc(b.Tables, same) {
			b.Tables = append(b.Tables, frozen)
		}
		return thaw(frozen, pinned), nil
	}
	return (&resolver{Session: s, own: own}).source(text)
}

// thaw gives a table its frozen names and its current types. A dropped column
// stays, so that a definition which uses it can be told which one it was.
func thaw(frozen reflections.Frozen, pinned *pin) *plan.Ref {
	table := &plan.Table{ID: pinned.table.ID, Name: pinned.table.Name}
	for _, field := range frozen.Fields {
		if column, ok := pinned.Current().Column(field.ID); ok {
			field.Type = column.Type
		}
		table.Fields = append(table.Fields, plan.Field(field))
	}
	return &plan.Ref{Table: table, Schema: fmt.Sprint(table.Fields)}
}

func (s *Session) bindShape(r *reflections.Reflection, b *Bound, source *plan.Source) error {
	var refused error
	source.Walk(func(source *plan.Source) {
		for _, ref := range source.Refs {
			if ref.Table == nil {
				continue
			}
			if pinned := s.byUUID[ref.Table.ID]; pinned == nil {
				refused = fault.Errorf(fault.InvalidQuery, "a reflection follows the current rows of Iceberg tables, and cannot read %s like this", ref.Table.Name)
			} else if !slices.ContainsFunc(b.depends, func(d dependency) bool { return d.uuid == ref.Table.ID }) {
				b.depends = append(b.depends, dependency{pinned.Name().Parts(), pinned.UUID(), pinned.key})
			}
		}
	})
	if refused != nil {
		return refused
	}
	block, fields, err := s.Bind(source)
	if err != nil {
		return err
	}
	if cause := s.Unrepeatable(source); cause != "" {
		return fault.Errorf(fault.InvalidQuery, "a reflection cannot use %s: it is not deterministic, so stored rows would not match a later query. "+
			"For a rolling period, leave the filter to the queries or set the keep option", cause)
	}
	b.Definition, b.Fields = withOutputs(block, fields, r.Outputs)
	b.Outputs = plan.Names(b.Fields)
	if b.Shape, err = layout.New(s.Env, b.Definition, b.Fields); err != nil {
		return err
	}
	b.fieldsKey = fmt.Sprint(b.Shape.Fields)
	built := b.Shape.Build(b.Shape.Rows)
	for _, scan := range plan.Scans(built) {
		name := s.byUUID[scan.Table.ID].Name().Parts()
		if !slices.ContainsFunc(b.Sources, func(known []string) bool { return slices.Equal(known, name) }) {
			b.Sources = append(b.Sources, name)
		}
	}
	b.Identity, err = s.identify(b.Shape, built)
	return err
}

// withOutputs drops the columns that a * over a view has gained since creation.
func withOutputs(block *plan.Block, fields []plan.Field, outputs []string) (*plan.Block, []plan.Field) {
	names := plan.Names(fields)
	if outputs == nil || block.Distinct || slices.ContainsFunc(outputs, func(name string) bool { return !slices.Contains(names, name) }) {
		return block, fields
	}
	trimmed := *block
	trimmed.Select, trimmed.Cols = nil, nil
	var kept []plan.Field
	for i, field := range fields {
		if slices.Contains(outputs, field.Name) {
			trimmed.Select, trimmed.Cols, kept = append(trimmed.Select, block.Select[i]), append(trimmed.Cols, block.Cols[i]), append(kept, field)
		}
	}
	return &trimmed, kept
}

// Sources returns the pinned tables that a shape reads.
func (s *Session) Sources(b *Bound) []*catalog.Table {
	tables := make([]*catalog.Table, len(b.Sources))
	for i, name := range b.Sources {
		tables[i] = s.byName[spelling(name)].Table
	}
	return tables
}

// Watermark describes the snapshots of a shape's sources that the session sees.
func (s *Session) Watermark(b *Bound) reflections.Watermark {
	watermark := reflections.Watermark{StartedMillis: s.Now.UnixMilli()}
	for _, table := range s.Sources(b) {
		watermark.Sources = append(watermark.Sources, reflections.StateOf(s.ctx, table))
	}
	return watermark
}

// Unfit says why a version's rows are not those of a shape, or returns "".
func (s *Session) Unfit(b *Bound, version *reflections.Version) string {
	if b.accepted.Load() == version {
		return ""
	}
	for _, table := range s.Sources(b) {
		if _, ok := version.Source(table.UUID()); ok {
			continue
		}
		if slices.ContainsFunc(version.Sources, func(old reflections.SourceState) bool { return old.Table().Equal(table.Name()) }) {
			return "the table " + DisplayName(table.Name()) + " was replaced"
		}
		return "a view that it reads now takes in " + DisplayName(table.Name())
	}
	if !holds(version.Identity, b.Identity) && !holds(version.Identity, s.identifyAsOf(b, version)) {
		return difference(version.Identity, b.Identity)
	}
	b.accepted.Store(version)
	return ""
}

func holds(stored, wanted reflections.Identity) bool {
	return stored.Hash == wanted.Hash && !slices.ContainsFunc(stored.Fields, func(f string) bool { return !slices.Contains(wanted.Fields, f) })
}

func difference(stored, wanted reflections.Identity) string {
	for _, old := range stored.Fields {
		field, oldType, _ := strings.Cut(old, " ")
		for _, now := range wanted.Fields {
			if newType, same := strings.CutPrefix(now, field+" "); same && newType != oldType {
				return fmt.Sprintf("a column that it uses changed from %s to %s", oldType, newType)
			}
		}
	}
	return "a view or a column that it reads has changed"
}
