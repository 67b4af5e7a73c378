// Package planner turns SQL into something that runs. It pins one snapshot of
// each table, binds, gathers the reflections on those tables, has package
// rewrite choose among them, and prints the result with real files and
// in-memory tables in place of its scans. Queries and refreshes share it.
//
// No match is ever cached. Each request is bound and rewritten with its own
// literals, which takes microseconds; what is remembered is all that the engine
// would be asked again: syntax trees by shape, types, and prepared statements by
// their text, from which the literals of filters are taken out.
package planner
