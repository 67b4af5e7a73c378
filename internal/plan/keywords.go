package plan

import (
	_ "embed"
	"strings"
)

// keywordList is what duckdb_keywords() gives.
//
//go:embed keywords.txt
var keywordList string

var keywords = wordSet(keywordList)

// MemberName spells the name of a struct's member as DuckDB does within a type,
// where it quotes even the keywords that are not reserved.
func MemberName(name string) string {
	if IsIdentifier(name) && !keywords[strings.ToLower(name)] {
		return name
	}
	return QuoteName(name)
}
