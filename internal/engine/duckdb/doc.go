// Package duckdb is the embedded engine: one in-memory DuckDB database, driven
// through the C API so that results stream as Arrow and prepared statements
// keep their connection.
//
// Statements run on whichever connection is free. Tables that several
// statements share must therefore not be TEMP, and a transaction cannot span
// statements.
package duckdb
