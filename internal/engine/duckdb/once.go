package duckdb

import (
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/plan"
)

// PlannedOnce returns a query without arguments in a form that is planned only
// when it runs. Streaming takes a prepared statement, and DuckDB plans one that
// reads files twice: when it is prepared, and again when it starts. Repeated
// column names come back numbered.
func PlannedOnce(query engine.Statement) engine.Statement {
	query.SQL, query.Args = "FROM query($1)", []plan.Value{{Type: plan.Varchar, Text: query.SQL}}
	return query
}
