package query

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/refresh"
)

func status(text string) *planner.Virtual {
	return &planner.Virtual{SQL: "SELECT " + plan.QuoteText(text) + " AS status"}
}

func rowCount(n int64) *planner.Virtual {
	return &planner.Virtual{SQL: "SELECT CAST(" + strconv.FormatInt(n, 10) + " AS BIGINT) AS rows"}
}

// fieldsOf reads columns written as "name TYPE, ...".
func fieldsOf(columns string) (fields []plan.Field) {
	for column := range strings.SplitSeq(columns, ", ") {
		name, kind, _ := strings.Cut(column, " ")
		fields = append(fields, plan.Field{Name: name, Type: plan.Type(kind)})
	}
	return fields
}

// table returns rows under columns as fieldsOf takes them. They travel as one
// JSON literal, which DuckDB reads much faster than it parses VALUES.
func table(columns string, rows [][]any) (*planner.Virtual, error) {
	encoded, err := json.Marshal(append([][]any{}, rows...))
	if err != nil {
		return nil, fmt.Errorf("encode a reply: %w", err)
	}
	virtual := &planner.Virtual{Fields: fieldsOf(columns)}
	var items []string
	for i, field := range virtual.Fields {
		value := fmt.Sprintf("(r ->> %d)", i)
		if strings.HasSuffix(string(field.Type), "]") {
			value += "::JSON"
		}
		items = append(items, fmt.Sprintf("CAST(%s AS %s) AS %s", value, field.Type, plan.QuoteName(field.Name)))
	}
	virtual.SQL = "SELECT " + strings.Join(items, ", ") + " FROM (SELECT unnest(CAST(" + plan.QuoteText(string(encoded)) + "::JSON AS JSON[])) AS r)"
	return virtual, nil
}

const refreshColumns = "reflection VARCHAR, mode VARCHAR, reason VARCHAR, source_rows BIGINT, rows_written BIGINT, " +
	"bytes_written BIGINT, elapsed_ms DOUBLE, snapshots JSON, engine VARCHAR, engine_reason VARCHAR"

func refreshRow(r refresh.Record) []any {
	return []any{r.Reflection, r.Mode, r.Reason, r.SourceRows, r.RowsWritten, r.BytesWritten, r.Millis, r.Sources,
		orNull(string(r.Engine)), orNull(r.EngineReason)}
}

func refreshReply(records ...refresh.Record) (*planner.Virtual, error) {
	rows := make([][]any, len(records))
	for i, record := range records {
		rows[i] = refreshRow(record)
	}
	return table(refreshColumns, rows)
}
