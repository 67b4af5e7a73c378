package engine

import "strings"

// Name is an engine's name in hints, options and histories.
type Name string

// The engines. Auto leaves the choice to the size of the work.
const (
	Auto   Name = ""
	DuckDB Name = "duckdb"
	Trino  Name = "trino"
)

// ParseName reads "auto", "duckdb" or "trino", in any case.
func ParseName(text string) (Name, bool) {
	if strings.EqualFold(text, "auto") {
		return Auto, true
	}
	name := Name(strings.ToLower(text))
	return name, name == DuckDB || name == Trino
}
