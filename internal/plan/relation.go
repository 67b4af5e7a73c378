package plan

import (
	"slices"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// Relation is a bag of rows: a *Scan, *Block, *FullJoin, *Unnest, *SetOp,
// *Values, *CTE or *Opaque.
type Relation interface{ Columns() []*Column }

// Table is something that a Scan reads. Whoever prints a plan decides which
// rows an ID stands for, so one plan serves at any snapshot.
type Table struct {
	// ID is the same for scans of the same rows: for an Iceberg table's current
	// snapshot, its UUID.
	ID     string
	Name   string
	Fields []Field
}

// Version picks the rows of a table that a Scan reads.
type Version uint8

// The versions of a table that changed between two snapshots.
const (
	Current Version = iota
	Before
	Added
	Removed
)

// Scan reads a table. Cols has one column for each field.
type Scan struct {
	Table   *Table
	Version Version
	Cols    []*Column
	// Present is TRUE in every row, and so NULL just where an outer join pads.
	Present *Column
	// Slice, if set, holds conditions that every row which matters meets, and that
	// are likely to be those of later queries too.
	Slice  []Expr
	origin *Ref
}

// NewScan reads the current rows of a table into fresh columns.
func NewScan(table *Table) *Scan {
	columns := make([]Column, len(table.Fields)+1)
	scan := &Scan{Table: table, Cols: make([]*Column, len(table.Fields))}
	for i, field := range table.Fields {
		columns[i] = Column{Name: field.Name, Type: field.Type, FieldID: field.ID}
		scan.Cols[i] = &columns[i]
	}
	scan.Present = &columns[len(table.Fields)]
	*scan.Present = Column{Name: "present", Type: Boolean}
	return scan
}

// Of returns a scan of another table, with the same fields, into the same columns.
func (s *Scan) Of(table *Table) *Scan {
	other := *s
	other.Table = table
	return &other
}

// Column returns the column of a field, or nil.
func (s *Scan) Column(fieldID int) *Column {
	if i := fieldID - 1; 0 <= i && i < len(s.Cols) && s.Cols[i].FieldID == fieldID {
		return s.Cols[i]
	}
	for _, column := range s.Cols {
		if column.FieldID == fieldID {
			return column
		}
	}
	return nil
}

// From is the cross product of Inputs, left-joined with each of Joins in turn.
// Inner joins keep their conditions in the enclosing WHERE or ON.
type From struct {
	Inputs []Relation
	Joins  []LeftJoin
}

// LeftJoin adds the matching rows of Right, or NULLs if there are none.
type LeftJoin struct {
	Right From
	On    []Expr
}

// FromOne reads a single relation.
func FromOne(r Relation) From { return From{Inputs: []Relation{r}} }

// Relations lists the inputs, those of the joins included.
func (f From) Relations() []Relation {
	all := slices.Clip(f.Inputs)
	for _, join := range f.Joins {
		all = append(all, join.Right.Relations()...)
	}
	return all
}

// Columns lists every column that the clause yields.
func (f From) Columns() []*Column {
	var all []*Column
	for _, r := range f.Relations() {
		all = append(all, Yields(r)...)
	}
	return all
}

// Yields is a relation's columns, with the hidden ones of its scans.
func Yields(r Relation) []*Column {
	switch r := r.(type) {
	case *Scan:
		return append(slices.Clip(r.Cols), r.Present)
	case *FullJoin:
		return slices.Concat(Yields(r.Left), Yields(r.Right))
	case *Unnest:
		return append(slices.Clip(Yields(r.Input)), r.Element)
	}
	return r.Columns()
}

// Grouping is a GROUP BY. What a block computes after it refers to Cols, one
// for each key, and to aggregates.
type Grouping struct {
	Keys []Expr
	Cols []*Column
	// Sets is nil but for ROLLUP, CUBE and GROUPING SETS.
	Sets [][]int
}

// GroupBy groups by keys, which may be none.
func GroupBy(keys ...Expr) *Grouping {
	g := &Grouping{Keys: keys}
	for _, key := range keys {
		g.Cols = append(g.Cols, NewColumn(nameOf(key), key))
	}
	return g
}

// Add makes e a key, unless it is one, and returns its column.
func (g *Grouping) Add(e Expr) *Column {
	if IndexOf(g.Keys, e) < 0 {
		g.Keys, g.Cols = append(g.Keys, e), append(g.Cols, NewColumn(nameOf(e), e))
	}
	return g.Cols[IndexOf(g.Keys, e)]
}

func nameOf(e Expr) string {
	if column, ok := e.(*Column); ok {
		return column.Name
	}
	return ""
}

// Block is one SELECT, its clauses in the order in which they apply.
type Block struct {
	From  From
	Where []Expr
	// Group is nil if the block does not aggregate.
	Group    *Grouping
	Having   []Expr
	Qualify  []Expr
	Select   []Expr
	Cols     []*Column
	Distinct bool
	OrderBy  []Order
	Limit    Expr
	Offset   Expr
	// Sealed keeps the rewriter out of a block that it made itself.
	Sealed bool
}

// Output adds an expression to the select list and returns its column.
func (b *Block) Output(name string, e Expr) *Column {
	column := NewColumn(name, e)
	b.Select, b.Cols = append(b.Select, e), append(b.Cols, column)
	return column
}

// Pass returns a block that yields the given columns of from under their own identity.
func Pass(from From, columns []*Column, where ...Expr) *Block {
	return &Block{From: from, Where: Conjuncts(where...), Select: Exprs(columns), Cols: slices.Clip(columns)}
}

// Filtered returns the rows of r that meet the conditions.
func Filtered(r Relation, where ...Expr) *Block { return Pass(FromOne(r), r.Columns(), where...) }

// Late lists the expressions that a block computes after grouping.
func (b *Block) Late() []Expr {
	late := slices.Concat(b.Select, b.Having, b.Qualify)
	for _, order := range b.OrderBy {
		late = append(late, order.Expr)
	}
	return late
}

// Input returns the rows that a block groups or selects from. Its select list
// holds the subqueries that the block evaluates on them.
func (b *Block) Input() *Block {
	input := &Block{From: b.From, Where: b.Where}
	evaluated := b.Late()
	if b.Group != nil {
		evaluated = append(evaluated, b.Group.Keys...)
	}
	for _, subquery := range Find[*Subquery](evaluated...) {
		input.Output("", subquery)
	}
	return input
}

// HasWindow reports whether the block calls a window function.
func (b *Block) HasWindow() bool { return len(b.Qualify) > 0 || Has[*Window](b.Late()...) }

// IsPlain reports whether the block only joins, filters and projects.
func (b *Block) IsPlain() bool {
	return b.Group == nil && !b.Distinct && b.Limit == nil && b.Offset == nil && !b.HasWindow()
}

// FullJoin is a full outer join.
type FullJoin struct {
	Left, Right Relation
	On          []Expr
}

// The set operations.
const (
	Union     = "UNION"
	UnionAll  = "UNION ALL"
	ExceptAll = "EXCEPT ALL"
)

// SetOp combines its inputs' rows by position.
type SetOp struct {
	Op     string
	Inputs []Relation
	Cols   []*Column
}

// Concat returns all the rows of the inputs in the given columns.
func Concat(columns []*Column, inputs ...Relation) *SetOp {
	return &SetOp{Op: UnionAll, Inputs: inputs, Cols: columns}
}

// Values is a VALUES list, or a series whose arguments are its one row.
type Values struct {
	Rows [][]Expr
	Cols []*Column
	// Series is "", range or generate_series.
	Series string
}

// CTE reads a body that is computed once for all who share it.
type CTE struct {
	Body Relation
	Cols []*Column
}

// Opaque is a statement kept as its own text, with holes for what it reads.
type Opaque struct {
	Text  *syntax.Text
	Holes []Hole
	Cols  []*Column
}

// Hole replaces tokens by Input, if any, and then by Suffix.
type Hole struct {
	syntax.Range
	Input Relation
	// Names are what the surrounding text calls Input's columns, if they are
	// not its own names.
	Names  []string
	Suffix string
}

// Columns implements Relation.
func (s *Scan) Columns() []*Column { return s.Cols }

// Columns implements Relation.
func (b *Block) Columns() []*Column { return b.Cols }

// Columns implements Relation.
func (j *FullJoin) Columns() []*Column { return slices.Concat(j.Left.Columns(), j.Right.Columns()) }

// Columns implements Relation.
func (s *SetOp) Columns() []*Column { return s.Cols }

// Columns implements Relation.
func (v *Values) Columns() []*Column { return v.Cols }

// Columns implements Relation.
func (c *CTE) Columns() []*Column { return c.Cols }

// Columns implements Relation.
func (o *Opaque) Columns() []*Column { return o.Cols }
