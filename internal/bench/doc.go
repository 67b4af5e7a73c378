// Package bench measures a real server, through its REST listener, against a
// baseline in the same run. Each suite is one file.
//
// The result cache is off, no timed query has the text of an earlier one, and
// answers are checked against the baseline's before any is timed. The baseline
// is the same DuckDB, through its own Go driver, on the same Parquet files.
package bench
