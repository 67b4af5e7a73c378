package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/iceblink/iceblink/catalog/catalogtest"
)

// Store lets an outside writer make its files with the baseline's DuckDB.
func (b *baseline) Store(ctx context.Context, statement, query string) (rows int64, err error) {
	err = b.QueryRowContext(ctx, strings.Replace(statement, "?", query, 1)).Scan(&rows)
	return rows, err
}

// upsert commits, as a streaming writer would, equality deletes on a tenth of
// some of the last day's events, and new versions of those rows.
func (l *lab) upsert(ctx context.Context, first, count, residue int64) (err error) {
	table, err := l.catalog.Table(ctx, []string{"security", "auth_events"}, 0)
	if err != nil {
		return err
	}
	fieldIDs := "{"
	for _, field := range table.Current().Fields() {
		fieldIDs += fmt.Sprintf("%s: %d,", field.Name, field.ID)
	}
	rows := fmt.Sprintf(" FROM %s WHERE event_id >= %d AND event_id < %d AND event_id %% 10 = %d", events, first, first+count, residue)
	deletes := catalogtest.Equality("SELECT event_id"+rows, "{event_id: 1}", 1)
	data := catalogtest.File{Query: "SELECT * REPLACE (latency_ms + 1 AS latency_ms)" + rows, FieldIDs: fieldIDs + "}"}
	for _, file := range []*catalogtest.File{&deletes, &data} {
		file.Partition = map[int]any{1000: iceberg.Date(l.data.End.Add(-time.Hour).Unix() / int64(day.Seconds()))}
		file.Bounds = map[int][2]int64{1: {first, first + count - 1}}
	}
	writer, err := catalogtest.OpenOutsider(l.dir, l.baseline)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	return writer.Add(ctx, events, deletes, data)
}
