package reflections

import (
	"cmp"
	"crypto/rand"
	"strings"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// Definition is what a user asked a reflection to be.
type Definition struct {
	// ID changes whenever the query does.
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	SQL      string            `json:"sql"`
	Settings map[string]string `json:"settings,omitempty"`
	Disabled bool              `json:"disabled,omitempty"`
	Created  time.Time         `json:"created"`
	// Storage is the full name of the storage table.
	Storage []string `json:"storage"`
	// Tables holds what SQL's table names meant when it was written.
	Tables []Frozen `json:"tables,omitempty"`
	// Outputs are the names of the columns that SQL gave then.
	Outputs []string `json:"outputs"`
}

// Frozen is a table as a definition knows it. Names lead to field ids through
// it, so a later rename changes nothing and * keeps its meaning.
type Frozen struct {
	Written []string      `json:"written"`
	Name    []string      `json:"name"`
	UUID    string        `json:"uuid"`
	Fields  []FrozenField `json:"fields"`
	// Renamed is where the table has gone, for as long as no other has Name.
	Renamed []string `json:"renamed,omitempty"`
}

// Current is the name that the table is read by.
func (f Frozen) Current() []string {
	if f.Renamed != nil {
		return f.Renamed
	}
	return f.Name
}

// FrozenField is a column of a Frozen table.
type FrozenField struct {
	ID   int       `json:"id"`
	Name string    `json:"name"`
	Type plan.Type `json:"type"`
}

// NewID returns a random id that is safe in any name.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// StorageName returns a table name that is safe in every catalog and path, and
// that no other definition or installation has.
func (d Definition) StorageName() string {
	safe := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, syntax.FoldName(d.Name))
	return safe[:min(len(safe), 64)] + "_" + d.ID
}

// Policy is the refresh option as it was written, or its default.
func (d Definition) Policy() string { return cmp.Or(d.Settings["refresh"], string(OnChange)) }

// StorageTable is Storage as a name.
func (d Definition) StorageTable() catalog.Name { return NameOf(d.Storage) }

// NameOf turns the parts of a full name back into one.
func NameOf(parts []string) catalog.Name {
	last := len(parts) - 1
	return catalog.Name{Catalog: parts[0], Namespace: parts[1:last], Table: parts[last]}
}

// View is a named query.
type View struct {
	// Name is the full name: catalog, namespace and view.
	Name    []string `json:"name"`
	SQL     string   `json:"sql"`
	Columns []string `json:"columns,omitempty"`
	// Qualified holds what each table name without a namespace meant at creation, by its Key.
	Qualified map[string][]string `json:"qualified,omitempty"`
	// Reflection names the one that makes it a materialized view.
	Reflection string `json:"reflection,omitempty"`
}

// Key is the same for all spellings of a name.
func Key(parts ...string) string { return syntax.FoldName(strings.Join(parts, "\x1f")) }

// Query is the view's SELECT under its column names.
func (v View) Query() string {
	if v.Columns == nil {
		return v.SQL
	}
	return "SELECT * FROM (" + v.SQL + ") AS v(" + plan.QuoteNames(v.Columns, ", ") + ")"
}
