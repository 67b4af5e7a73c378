package catalog

import (
	"cmp"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Nesting says what a column's members are.
type Nesting uint8

// A list has one member, its element. A map has two, its key and its value.
const (
	Primitive Nesting = iota
	Struct
	List
	Map
)

// Column is a field of a table, at any depth.
type Column struct {
	plan.Field
	Required bool
	Nesting  Nesting
	Members  []Column
	// Default is the value in rows that were written before the column was
	// added, as text that DuckDB casts to the column's type.
	Default sql.NullString
	// WriteDefault is the value, in the same form, of new rows that do not give one.
	WriteDefault sql.NullString
	// StoredAs is the column's name in the files of a Source that has no field ids.
	StoredAs string
	// StoredType is set if a Source's files have, in this column or its members,
	// timestamps with a zone for ones without or the reverse. Both count from 1970 in UTC.
	StoredType plan.Type

	source iceberg.Type
	order  ordering
	// roundedDefault is set if iceberg-go, which parses defaults as floats, may have changed it.
	roundedDefault bool
}

// Extends reports whether c is old, with nothing changed in its type but that
// structs in it may have gained members, or changed their order.
func (c Column) Extends(old Column) bool {
	if c.ID != old.ID || c.Nesting != old.Nesting || c.Nesting == Primitive && c.Type != old.Type {
		return false
	}
	return !slices.ContainsFunc(old.Members, func(was Column) bool {
		return !slices.ContainsFunc(c.Members, func(is Column) bool { return is.Name == was.Name && is.Extends(was) })
	})
}

// pathIn returns the columns from one of columns down to the one with an id, or nil.
func pathIn(columns []Column, id int) []Column {
	for _, c := range columns {
		if below := pathIn(c.Members, id); c.ID == id || below != nil {
			return append([]Column{c}, below...)
		}
	}
	return nil
}

// walk visits c and all its members.
func (c Column) walk(visit func(Column)) {
	visit(c)
	for _, member := range c.Members {
		member.walk(visit)
	}
}

func checkDefaults(columns []Column) (err error) {
	Column{Members: columns}.walk(func(c Column) {
		if c.roundedDefault {
			err = fault.Errorf(fault.Unsupported, "column %s has a default of 2^53 or more, which Iceblink cannot read exactly", c.Name)
		}
	})
	return err
}

// schema is an Iceberg schema in DuckDB's terms.
type schema struct {
	source  *iceberg.Schema
	columns []Column
	fields  []plan.Field
	byID    map[int]*Column // Top-level columns only.
	// highestID is the greatest field id at any depth.
	highestID int
}

func newSchema(source *iceberg.Schema) *schema {
	s := &schema{source: source, columns: newColumns(source.Fields()), byID: map[int]*Column{}, highestID: source.HighestFieldID()}
	for i, c := range s.columns {
		s.fields = append(s.fields, c.Field)
		s.byID[c.ID] = &s.columns[i]
	}
	return s
}

func (s *schema) pathTo(id int) []Column { return pathIn(s.columns, id) }

// newestSchemaWith returns the newest schema that has all the fields, or nil.
func (t *Table) newestSchemaWith(ids ...int) *iceberg.Schema {
	newestFirst := slices.SortedFunc(maps.Values(t.schemas()), func(a, b *iceberg.Schema) int { return cmp.Compare(b.ID, a.ID) })
	for _, s := range append([]*iceberg.Schema{t.Current().schema.source}, newestFirst...) {
		if !slices.ContainsFunc(ids, func(id int) bool { _, ok := s.FindTypeByID(id); return !ok }) {
			return s
		}
	}
	return nil
}

func newColumns(fields []iceberg.NestedField) []Column {
	columns := make([]Column, len(fields))
	for i, f := range fields {
		c := Column{Field: plan.Field{ID: f.ID, Name: f.Name}, Required: f.Required, source: f.Type, order: orderingOf(f.Type)}
		switch nested := f.Type.(type) {
		case *iceberg.StructType:
			c.Nesting, c.Members = Struct, newColumns(nested.Fields())
		case *iceberg.ListType:
			c.Nesting, c.Members = List, newColumns(nested.Fields())
		case *iceberg.MapType:
			c.Nesting, c.Members = Map, newColumns(nested.Fields())
		}
		c.Type = c.spellType()
		c.Default = c.defaultOf(f.InitialDefault, func(m Column) sql.NullString { return m.Default })
		c.WriteDefault = c.defaultOf(f.WriteDefault, func(m Column) sql.NullString { return m.WriteDefault })
		for _, value := range []any{f.InitialDefault, f.WriteDefault} {
			number, _ := value.(float64)
			c.roundedDefault = c.roundedDefault || c.Type == plan.BigInt && math.Abs(number) >= 1<<53
		}
		columns[i] = c
	}
	return columns
}

// memberDefault picks the default that a struct's member has where the struct's own leaves it out.
type memberDefault func(Column) sql.NullString

func (c Column) defaultOf(value any, otherwise memberDefault) sql.NullString {
	if value == nil {
		return sql.NullString{}
	}
	return sql.NullString{String: c.defaultText(value, otherwise), Valid: true}
}

// defaultText turns a value in Iceberg's JSON form into DuckDB's text form.
func (c Column) defaultText(value any, otherwise memberDefault) string {
	object, _ := value.(map[string]any)
	var items []string
	switch c.Nesting {
	case Struct:
		for _, m := range c.Members {
			text := m.memberText(object[fmt.Sprint(m.ID)], otherwise)
			if text == "NULL" && otherwise(m).Valid {
				text = m.quoted(otherwise(m).String)
			}
			items = append(items, quoteMember(m.Name)+": "+text)
		}
	case List:
		elements, _ := value.([]any)
		for _, element := range elements {
			items = append(items, c.Members[0].memberText(element, otherwise))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case Map:
		keys, _ := object["keys"].([]any)
		values, _ := object["values"].([]any)
		for i := range min(len(keys), len(values)) {
			items = append(items, c.Members[0].memberText(keys[i], otherwise)+"="+c.Members[1].memberText(values[i], otherwise))
		}
	default:
		text, isText := value.(string)
		if !isText {
			encoded, _ := json.Marshal(value)
			return string(encoded)
		}
		if raw, err := hex.DecodeString(text); err == nil && c.Type == blobType {
			return blobText(raw)
		}
		return text
	}
	return "{" + strings.Join(items, ", ") + "}"
}

func (c Column) memberText(value any, otherwise memberDefault) string {
	if value == nil {
		return "NULL"
	}
	return c.quoted(c.defaultText(value, otherwise))
}

func (c Column) quoted(text string) string {
	if c.Nesting == Primitive {
		return quoteMember(text)
	}
	return text
}

func quoteMember(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

func blobText(raw []byte) string {
	var text strings.Builder
	for _, b := range raw {
		fmt.Fprintf(&text, `\x%02X`, b)
	}
	return text.String()
}
