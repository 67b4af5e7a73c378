// Package trino hands heavy plans to a Trino cluster that shares a catalog with us.
//
// Print turns a plan into Trino's SQL. DuckDB remains the authority on meaning:
// it types every node and evaluates every constant, and each printed expression
// has the value that DuckDB would give it, in the Trino type that stands for
// DuckDB's. What has no such translation is declined with a reason. Where the
// two agree on most values only, the SQL fails on the others, and the work
// returns to DuckDB.
package trino
