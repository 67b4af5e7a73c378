// Package load turns uploaded Parquet, CSV and JSON Lines files into one commit
// to a table.
//
// Files are staged where DuckDB may read them, and DuckDB reads them. Values
// from CSV and JSON are read as text and converted by checked expressions,
// because DuckDB's own detection samples the file, guesses the order of dates
// and rounds. A value is stored exactly or the load fails and names it. A new
// column whose values share no exact type is stored as text.
package load
