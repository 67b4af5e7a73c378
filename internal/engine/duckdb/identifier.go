package duckdb

import (
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
)

// Identifier returns a name, in quotes if a statement needs them.
func (e *Engine) Identifier(name string) string {
	if plan.IsIdentifier(name) && !e.reserved[strings.ToLower(name)] {
		return name
	}
	return plan.QuoteName(name)
}
