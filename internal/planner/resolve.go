package planner

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/reflections"
)

// Limits on the expansion of views.
const (
	maxViewDepth = 32
	maxViewUses  = 2000
)

// schema is a snapshot's columns as the binder takes them.
type schema struct {
	snapshot *catalog.Snapshot
	table    *plan.Table
	// key differs between schemas that differ in any name, type or id, at any depth.
	key string
}

// pin is a table as one statement sees it.
type pin struct {
	*catalog.Table
	*schema
}

func newSchema(id string, snapshot *catalog.Snapshot) *schema {
	hash := sha256.New()
	for _, field := range snapshot.Fields() {
		column, _ := snapshot.Column(field.ID)
		eachMember(column, func(c catalog.Column) { hash.Write(fmt.Appendf(nil, "%d %q %q\n", c.ID, c.Name, c.Type)) })
	}
	table := &plan.Table{ID: id, Name: DisplayName(snapshot.Table.Name()), Fields: snapshot.Fields()}
	return &schema{snapshot, table, string(hash.Sum(nil))}
}

func eachMember(column catalog.Column, visit func(catalog.Column)) {
	visit(column)
	for _, member := range column.Members {
		eachMember(member, visit)
	}
}

// DisplayName leaves out the embedded catalog's name.
func DisplayName(name catalog.Name) string {
	return strings.TrimPrefix(name.String(), catalog.Embedded+".")
}

// Table returns the version of a table that the session sees.
func (s *Session) Table(path []string) (*catalog.Table, error) {
	pinned, err := s.pin(path)
	if err != nil {
		return nil, err
	}
	return pinned.Table, nil
}

// spelling keys a table's name. It heeds case, since a catalog may hold both db.t and db.T.
func spelling(path []string) string { return strings.Join(path, "\x00") }

func (s *Session) pin(path []string) (*pin, error) {
	key := spelling(path)
	if pinned := s.byName[key]; pinned != nil {
		return pinned, nil
	}
	table, err := s.fetch(path)
	if err != nil {
		return nil, err
	}
	uuid := table.UUID()
	if s.byUUID[uuid] == nil {
		known, ok := s.schemas.GetIfPresent(uuid)
		if !ok || known.snapshot != table.Current() {
			known = newSchema(uuid, table.Current())
			s.schemas.Set(uuid, known)
		}
		s.byUUID[uuid], s.rows[uuid] = &pin{table, known}, snapshotRows{table.Current()}
	}
	// Two names may lead to one UUID: a table that was registered twice.
	if other := s.byUUID[uuid]; !other.Name().Equal(table.Name()) {
		id := table.MetadataLocation()
		s.byName[key], s.rows[id] = &pin{table, newSchema(id, table.Current())}, snapshotRows{table.Current()}
		return s.byName[key], nil
	}
	s.byName[key] = s.byUUID[uuid]
	s.byName[spelling(table.Name().Parts())] = s.byUUID[uuid]
	return s.byUUID[uuid], nil
}

// resolver finds what the names of one statement stand for.
type resolver struct {
	*Session
	// own, if set, resolves the tables that the statement itself names.
	own   func(path []string) (*plan.Ref, error)
	views []string
	// qualified is that of the view being resolved.
	qualified map[string][]string
	uses      int
}

// Resolve parses a query and resolves its table names.
func (s *Session) Resolve(text *syntax.Text) (*plan.Source, error) {
	return (&resolver{Session: s}).source(text)
}

func (r *resolver) source(text *syntax.Text) (*plan.Source, error) {
	statement, err := r.Parse(r.ctx, text)
	if err != nil {
		return nil, err
	}
	if r.own == nil && r.views == nil {
		r.prefetch(statement)
	}
	source := &plan.Source{Statement: statement, Refs: make([]*plan.Ref, len(statement.Tables))}
	for i, use := range statement.Tables {
		if source.Refs[i], err = r.ref(statement, use); err != nil {
			return nil, err
		}
	}
	return source, nil
}

func (r *resolver) ref(statement *syntax.Statement, use syntax.TableUse) (*plan.Ref, error) {
	if r.own != nil && r.views == nil && use.At.To == 0 {
		if ref, err := r.own(use.Path); ref != nil || err != nil {
			return ref, err
		}
	}
	path, ok := r.qualified[reflections.Key(use.Path...)]
	if !ok {
		path = use.Path
	}
	path, err := r.Qualify(path)
	if err != nil {
		return nil, err
	}
	if view, ok := r.View(path); ok {
		if use.At.To > 0 {
			return nil, fault.Errorf(fault.InvalidQuery, "%s is a view, and AT needs a table", strings.Join(path, "."))
		}
		return r.view(view)
	}
	if len(path) == 2 && IsSystem(path[0]) {
		if ref, err := r.systemTable(syntax.FoldName(strings.Join(path, "."))); ref != nil || err != nil {
			return ref, err
		}
	}
	pinned, err := r.pin(path)
	if err != nil {
		return nil, err
	}
	known := pinned.schema
	if use.At.To > 0 {
		// The clause is AT ( unit = > value ).
		if known, err = r.travel(pinned.Table, use.AtUnit, statement.Slice(use.At.From+5, use.At.To-1)); err != nil {
			return nil, err
		}
	}
	return &plan.Ref{Table: known.table, Schema: known.key}, nil
}

// systemTable returns nil if there is none of that name. A statement reads each only once.
func (s *Session) systemTable(name string) (*plan.Ref, error) {
	rows, known := s.rows[name].(sqlRows)
	if !known {
		virtual, err := s.System(s.ctx, name)
		if virtual == nil || err != nil {
			return nil, err
		}
		if virtual.Release != nil {
			s.releases = append(s.releases, virtual.Release)
		}
		rows = sqlRows{from: "(" + virtual.SQL + ")", fields: numbered(virtual.Fields)}
		s.rows[name] = rows
	}
	return &plan.Ref{Table: &plan.Table{ID: name, Name: name, Fields: rows.fields}, Schema: name}, nil
}

func numbered(fields []plan.Field) []plan.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].ID = i + 1
	}
	return fields
}

// View finds a view by ns.name or catalog.ns.name.
func (s *Session) View(path []string) (reflections.View, bool) {
	if view, ok := s.Set.View(path...); ok && len(path) > 2 {
		return view, true
	}
	return s.Set.View(append([]string{s.defaultCatalog}, path...)...)
}

func (r *resolver) view(view reflections.View) (*plan.Ref, error) {
	name := strings.Join(view.Name[1:], ".")
	if r.uses++; slices.Contains(r.views, name) {
		return nil, fault.Errorf(fault.InvalidQuery, "the view %s reads itself", name)
	} else if len(r.views) == maxViewDepth || r.uses > maxViewUses {
		return nil, fault.Errorf(fault.LimitExceeded, "views nest more than %d deep, or expand to more than %d uses", maxViewDepth, maxViewUses)
	}
	outer, qualified := r.views, r.qualified
	r.views, r.qualified = append(slices.Clip(outer), name), view.Qualified
	defer func() { r.views, r.qualified = outer, qualified }()
	text, err := syntax.Lex(view.Query())
	if err != nil {
		return nil, err
	}
	source, err := r.source(text)
	if err != nil {
		return nil, r.viewError(name, err)
	}
	return &plan.Ref{View: source}, nil
}

// Qualify completes a bare name, if just one namespace of the default catalog
// has a table or view of that name.
func (s *Session) Qualify(path []string) ([]string, error) {
	if len(path) > 1 {
		return path, nil
	}
	key := syntax.FoldName(path[0])
	if known, ok := s.shortNames.GetIfPresent(s.Scope.Key() + "\x00" + key); ok {
		return known, nil
	}
	var found [][]string
	for _, view := range s.Set.Views() {
		if syntax.SameName(view.Name[len(view.Name)-1], key) {
			found = append(found, view.Name)
		}
	}
	tables, err := s.ListTables(s.defaultCatalog)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		if syntax.SameName(table.Table, key) {
			found = append(found, table.Parts())
		}
	}
	if len(found) == 0 {
		return nil, fault.Errorf(fault.NotFound, "there is no table or view named %q; SQL reads Iceberg tables, named namespace.table, and no files", path[0])
	} else if len(found) > 1 {
		return nil, fault.Errorf(fault.InvalidQuery, "the name %q is ambiguous: write %s or %s",
			path[0], strings.Join(found[0][1:], "."), strings.Join(found[1][1:], "."))
	}
	s.shortNames.Set(s.Scope.Key()+"\x00"+key, found[0])
	return found[0], nil
}

// QualifyAll returns what the bare table names of a query mean now, for View.Qualified.
func (s *Session) QualifyAll(query string) (map[string][]string, error) {
	statement, err := s.ParseSQL(s.ctx, query)
	if err != nil {
		return nil, err
	}
	qualified := map[string][]string{}
	for _, use := range statement.Tables {
		if len(use.Path) > 1 {
			continue
		}
		if qualified[reflections.Key(use.Path...)], err = s.Qualify(use.Path); err != nil {
			return nil, err
		}
	}
	return qualified, nil
}

// ForgetNames makes bare names be looked up again.
func (p *Planner) ForgetNames() { p.shortNames.InvalidateAll() }

// ListTables lists a catalog's tables, without those that store reflections.
func (s *Session) ListTables(catalogName string) ([]catalog.Name, error) {
	namespaces, err := s.ListNamespaces(catalogName)
	if err != nil {
		return nil, err
	}
	var all []catalog.Name
	for _, namespace := range namespaces {
		tables, err := s.Lake.ListTables(s.ctx, namespace)
		if err != nil {
			return nil, err
		}
		all = append(all, tables...)
	}
	return all, nil
}

// travel resolves AT (VERSION => id, tag or branch) and AT (TIMESTAMP => time).
// The table gets an ID of its own, so that no reflection matches it.
func (s *Session) travel(table *catalog.Table, unit, value string) (*schema, error) {
	if unit == "TIMESTAMP" {
		value = "epoch_us(CAST((" + value + ") AS TIMESTAMPTZ))"
	}
	// The value was checked as part of its statement, and may not read a table.
	query, err := s.ParseSQL(s.ctx, "SELECT CAST(("+value+") AS VARCHAR)")
	if err != nil {
		return nil, err
	} else if len(query.Tables) > 0 {
		return nil, fault.Errorf(fault.InvalidQuery, "the value in AT cannot read a table")
	}
	if _, err := s.Describe(&plan.Source{Statement: query}); err != nil {
		return nil, err
	}
	rows, err := s.Engine.Evaluate(s.ctx, s.Zone, query.SQL)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 || !rows[0][0].Valid {
		return nil, fault.Errorf(fault.InvalidQuery, "AT needs one value that is not NULL")
	}
	var snapshot *catalog.Snapshot
	switch number, notNumber := strconv.ParseInt(rows[0][0].String, 10, 64); {
	case unit == "TIMESTAMP":
		snapshot, err = table.AtTime(time.UnixMicro(number))
	case notNumber == nil:
		snapshot, err = table.At(number)
	default:
		snapshot, err = table.AtRef(rows[0][0].String)
	}
	if err != nil {
		return nil, err
	}
	id := table.UUID() + "@" + unit + " " + rows[0][0].String
	s.rows[id] = snapshotRows{snapshot}
	return newSchema(id, snapshot), nil
}

// DescribeView returns the columns of a view.
func (s *Session) DescribeView(view reflections.View) ([]plan.Field, error) {
	ref, err := (&resolver{Session: s}).view(view)
	if err != nil {
		return nil, err
	}
	fields, err := s.Describe(ref.View)
	return plan.UniqueNames(fields), err
}
