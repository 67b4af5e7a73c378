package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/layout"
)

// PublisherProperty marks a published table, with the name of its reflection.
const PublisherProperty = "iceblink.published-from"

const (
	// A table of up to rewriteRows is written anew for every change, which costs no more than patching it.
	rewriteRows = 10_000
	// Files below smallFile are merged once there are manySmallFiles.
	smallFile      = 8 << 20
	manySmallFiles = 24
	keptSnapshots  = 20
)

// edition says which rows a snapshot of a published table has. It is recorded
// after that snapshot is committed. If the table is at any other, after a crash
// or another writer's commit, it is written anew.
type edition struct {
	place
	Published int64 `json:"published"`
	// Patched counts the rows deleted since the table was last written anew.
	Patched int64 `json:"patched"`
}

type publication struct {
	turn sync.Mutex
	edition
}

// Publishes reports whether a reflection publishes the table with a full name.
func Publishes(r *reflections.Reflection, name []string) bool {
	if r.Options.Publish == nil {
		return false
	}
	key := reflections.Key(r.Options.Publish...)
	return key == reflections.Key(name...) || key == reflections.Key(name[1:]...)
}

// Publisher returns the reflection that publishes a table, or nil.
func Publisher(set *reflections.Set, table catalog.Name) *reflections.Reflection {
	for _, r := range set.Reflections() {
		if Publishes(r, table.Parts()) {
			return r
		}
	}
	return nil
}

// target returns the name that a reflection publishes to, and the table if it exists.
func (f *Followers) target(ctx context.Context, r *reflections.Reflection) (catalog.Name, *catalog.Table, error) {
	table, err := f.planner.Lake.Table(ctx, r.Options.Publish, 0)
	if fault.Is(err, fault.NotFound) {
		name, err := f.planner.Lake.Resolve(ctx, r.Options.Publish)
		return name, nil, err
	} else if err != nil {
		return catalog.Name{}, nil, err
	}
	return table.Name(), table, f.checkOwner(table.Name(), table.Properties())
}

// Published returns the table that a reflection publishes, or nil if there is none of this installation's.
func (f *Followers) Published(ctx context.Context, r *reflections.Reflection) *catalog.Table {
	if r.Options.Publish == nil {
		return nil
	}
	if _, table, err := f.target(ctx, r); err == nil {
		return table
	}
	return nil
}

func (f *Followers) checkOwner(name catalog.Name, properties map[string]string) error {
	if properties[reflections.InstallationProperty] != f.planner.Registry.Installation() || properties[PublisherProperty] == "" {
		return fault.Errorf(fault.AlreadyExists, "the table %s exists, and this installation did not publish it; drop it or publish under another name",
			planner.DisplayName(name))
	}
	return nil
}

// Vet refuses a publish option that cannot work, or that would overwrite another's table.
func (f *Followers) Vet(ctx context.Context, r *reflections.Reflection, bound *planner.Bound) error {
	if r.Options.Publish == nil {
		return nil
	}
	session := f.planner.Session(ctx, 0)
	defer session.Close()
	finisher, err := session.Finisher(bound)
	if err != nil {
		return err
	}
	name, table, err := f.target(ctx, r)
	if err != nil {
		return err
	}
	shown := planner.DisplayName(name)
	if f.planner.Lake.HoldsReflections(name) {
		return fault.Errorf(fault.Forbidden, "publish names %s, which is in Iceblink's own namespace", shown)
	}
	// A table that outlived its reflection is its user's as soon as they write to it.
	if table != nil && Publisher(session.Set, name) == nil && !reflections.HasWatermark(table.Current()) {
		return fault.Errorf(fault.AlreadyExists, "the table %s has changed since it was last published; drop it or publish under another name", shown)
	}
	if _, isView := session.Set.View(name.Parts()...); isView {
		return fault.Errorf(fault.AlreadyExists, "publish names %s, which is a view", shown)
	}
	others := slices.DeleteFunc(session.Set.Reflections(), func(other *reflections.Reflection) bool {
		return reflections.Key(other.Name) == reflections.Key(r.Name)
	})
	if i := slices.IndexFunc(others, func(other *reflections.Reflection) bool { return Publishes(other, name.Parts()) }); i >= 0 {
		return fault.Errorf(fault.AlreadyExists, "the reflection %s publishes %s already", others[i].Name, shown)
	}
	if reads(session, bound, name, others) {
		return fault.Errorf(fault.InvalidQuery, "the reflection cannot publish %s, since its own rows come from that table", shown)
	}
	txn, err := f.planner.Lake.ReplaceTable(ctx, name, publishedFields(finisher), nil, nil)
	if err == nil {
		defer txn.Abort()
		err = txn.Err()
	}
	return err
}

// reads reports whether a definition reads a table, itself or through what others publish.
func reads(session *planner.Session, bound *planner.Bound, table catalog.Name, others []*reflections.Reflection) bool {
	return slices.ContainsFunc(bound.Sources, func(source []string) bool {
		i := slices.IndexFunc(others, func(other *reflections.Reflection) bool { return Publishes(other, source) })
		if i < 0 {
			return slices.Equal(source, table.Parts())
		}
		further, err := session.BindDefinition(others[i])
		return err == nil && reads(session, further, table, slices.Delete(slices.Clone(others), i, i+1))
	})
}

func publishedFields(finisher *planner.Finisher) []plan.Field {
	fields := slices.Clone(finisher.Fields)
	for i := range fields {
		fields[i].Type = layout.StoredType(fields[i].Type)
	}
	return fields
}

// publish brings a reflection's published table, if any, up to its storage.
func (f *Followers) publish(ctx context.Context, r *reflections.Reflection) error {
	f.mu.Lock()
	if f.publications[r.ID] == nil {
		f.publications[r.ID] = &publication{}
	}
	published := f.publications[r.ID]
	f.mu.Unlock()
	published.turn.Lock()
	defer published.turn.Unlock()
	session := f.planner.Session(ctx, 0)
	defer session.Close()
	if latest, _ := session.Set.Reflection(r.Name); latest == nil || latest.Options.Publish == nil {
		return nil
	}
	rows, err := read(session, r)
	if rows == nil || rows.storage == nil {
		return err
	}
	f.mu.Lock()
	last := published.edition
	f.mu.Unlock()
	p := &press{reading: rows, followers: f, edition: last}
	if p.name, p.table, err = f.target(ctx, rows.reflection); err != nil {
		return err
	}
	if err := p.run(); err != nil || p.edition == last {
		return rows.blame(err)
	}
	f.mu.Lock()
	published.edition = p.edition
	f.mu.Unlock()
	return f.store.Put(context.WithoutCancel(ctx), store.Publications, r.ID, p.edition)
}

// press makes one edition of a published table.
type press struct {
	*reading
	followers *Followers
	name      catalog.Name
	// table is nil until it exists.
	table   *catalog.Table
	edition edition
}

var errRewrite = errors.New("the published table must be written anew")

func (p *press) run() error {
	err := errRewrite
	if last := p.edition; p.table != nil && p.table.Current().ID == last.Published && last.Recipe == p.now.Recipe && last.Storage == p.now.Storage {
		err = p.Step(p.patch)
	}
	if errors.Is(err, errRewrite) || planner.IsLost(err) {
		err = p.rewrite()
	}
	p.edition.place = p.now
	return err
}

// patch deletes and adds just the rows that have changed.
func (p *press) patch() error {
	ctx := p.Context()
	query, err := p.changesSince(p.edition.Snapshot, true)
	if err != nil || query == "" {
		return err
	}
	changes := "memory.main.iceblink_published_" + p.reflection.ID
	if err := p.Engine.Exec(ctx, "CREATE OR REPLACE TABLE "+changes+" AS "+query); err != nil {
		return err
	}
	defer p.Engine.Exec(context.WithoutCancel(ctx), "DROP TABLE "+changes) //nolint:errcheck // The next edition replaces it.
	counts, err := p.Engine.Strings(ctx, "SELECT count(*), count(*) FILTER (was) FROM "+changes)
	if err != nil || counts[0][0].String == "0" {
		return err
	}
	removed, _ := strconv.ParseInt(counts[0][1].String, 10, 64)
	files, err := p.table.Current().Files(ctx)
	if err != nil {
		return err
	}
	if p.edition.Patched += removed; files.Rows() <= rewriteRows || p.edition.Patched > files.Rows()/2 {
		return errRewrite
	}
	txn := p.table.Begin()
	defer txn.Abort()
	if removed > 0 {
		if err := p.delete(txn, files, changes, removed); err != nil {
			return err
		}
	}
	if err := p.commit(txn, "SELECT "+p.each("a#")+" FROM "+changes+` WHERE "is"`); err != nil {
		return err
	}
	return p.compact()
}

// delete removes one published row for each that was there before the changes.
func (p *press) delete(txn *catalog.Txn, files *catalog.FileSet, changes string, expected int64) error {
	var fields []plan.Field
	var gone, same []string
	for i, field := range files.Fields() {
		if !p.Keyed || slices.Contains(p.Key, i) {
			gone = append(gone, numbered("CAST(b# AS ", i)+string(field.Type)+numbered(") AS b#", i))
			field.Name = numbered("c#", i)
			fields, same = append(fields, field), append(same, numbered("(c# IS NOT DISTINCT FROM b#)", i))
		}
	}
	scan, release, err := p.Engine.ScanSQL(p.Context(), files, fields, duckdb.ScanOptions{Positions: true})
	if err != nil {
		return err
	}
	defer release()
	deleted, err := p.Engine.WriteDeletes(p.Context(), txn, fmt.Sprintf(
		`SELECT %s, %s FROM (%s) JOIN (SELECT %s, count(*) AS copies FROM %s WHERE was GROUP BY ALL) ON %s QUALIFY row_number() OVER (PARTITION BY %s) <= copies`,
		duckdb.FileColumn, duckdb.PositionColumn, scan, strings.Join(gone, ", "), changes, strings.Join(same, " AND "), strings.Join(plan.Names(fields), ", ")))
	if err == nil && deleted.Rows != expected {
		return errRewrite // A float came out with other last digits than it was published with.
	}
	return err
}

func (p *press) compact() error {
	files, err := p.table.Current().Files(p.Context())
	if err != nil {
		return err
	}
	if files = files.Smaller(smallFile); files.Len() < manySmallFiles {
		return nil
	}
	scan, release, err := p.Engine.ScanSQL(p.Context(), files, files.Fields(), duckdb.ScanOptions{})
	if err != nil {
		return err
	}
	defer release()
	txn := p.table.Begin()
	defer txn.Abort()
	txn.RemoveFiles(files)
	txn.Compaction()
	return p.commit(txn, scan)
}

func (p *press) rewrite() error {
	files, err := p.storage.Current().Files(p.Context())
	if err != nil {
		return err
	}
	query, err := p.Rows(files)
	if err != nil {
		return err
	}
	txn, err := p.beginRewrite()
	if err != nil {
		return err
	}
	defer txn.Abort()
	p.edition.Patched = 0
	return p.commit(txn, query)
}

func (p *press) beginRewrite() (*catalog.Txn, error) {
	properties := map[string]string{reflections.InstallationProperty: p.Registry.Installation(), PublisherProperty: p.reflection.Name}
	if p.table == nil {
		defer p.ForgetNames()
		return p.Lake.CreateTable(p.Context(), p.name, publishedFields(p.Finisher), nil, properties)
	}
	txn, err := p.Lake.ReplaceTable(p.Context(), p.name, publishedFields(p.Finisher), nil, properties)
	if err != nil {
		return nil, err
	}
	// It may be another table than the one that was looked at.
	if err := p.followers.checkOwner(p.name, txn.Properties()); err != nil {
		txn.Abort()
		return nil, err
	}
	return txn, nil
}

// commit adds a query's rows, and records the sources' snapshots for other engines to judge freshness by.
func (p *press) commit(txn *catalog.Txn, query string) error {
	if _, err := p.Engine.WriteRows(p.Context(), txn, query, duckdb.WriteOptions{}); err != nil {
		return err
	}
	summary, err := p.reflection.Version.Summary()
	if err != nil {
		return err
	}
	txn.Exclusive()
	txn.KeepSnapshots(keptSnapshots)
	if p.table, err = txn.Commit(context.WithoutCancel(p.Context()), summary); err == nil {
		p.edition.Published = p.table.Current().ID
	}
	return err
}
