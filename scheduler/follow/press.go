package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
)

const (
	// A table of up to rewriteRows is written anew for every change, which costs no more than patching it.
	rewriteRows = 10_000
	// Files below smallFile are merged once there are manySmallFiles.
	smallFile      = 8 << 20
	manySmallFiles = 24
	keptSnapshots  = 20
)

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

func (p *press) run(anew bool) error {
	err := errRewrite
	if last := p.edition; !anew && p.table != nil && p.table.Current().ID == last.Published && last.Recipe == p.now.Recipe && last.Storage == p.now.Storage &&
		reflections.HasColumns(p.table, publishedFields(p.Finisher)) {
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
	if err := p.followers.checkOwner(txn.Draft()); err != nil {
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
