// Package query is the life of a statement, for every protocol alike: admit,
// authorise, plan, run, record.
//
// The caller is the Principal in the context. Its role is checked when a
// statement is parsed, and its namespaces by the planner's session, which
// resolves every table before the result cache or the rewriter sees the query.
//
// Commands have a small grammar of their own (command.go). A query goes to the
// planner as it was written.
//
// To follow one, start at Run (run.go): begin gives it an id and a turn, start
// parses it and gets its result from the cache or the planner, and closing that
// result calls finish (execution.go), which hands it to the history.
package query
