package duckdb

// Identifier returns a name, in quotes if it needs them.
func (e *Engine) Identifier(name string) string { return e.quoteIfNeeded(name) }
