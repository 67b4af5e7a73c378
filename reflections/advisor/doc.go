// Package advisor says which reflections a workload deserves, and which no
// longer pay.
//
// Finished queries are summed up off their path (observe.go) into patterns,
// which differ only in the literals of their filters, and into the ledger.
// A recommendation then takes five steps:
//
//  1. Each block of each pattern gives the designs that could serve it (demand.go).
//  2. Designs on the same join are merged, and widened to other groupings (merge.go).
//  3. A sample of each join tells how many rows a design would have (sample.go).
//  4. The best set within the budget is chosen, with the real rewriter judging
//     every pair of design and query (choose.go).
//  5. The chosen designs are written as SQL, bound again, measured on a trial
//     build and credited with the queries that the planner gives them (confirm.go).
//
// Nothing here decides whether a rewrite is sound, so bad advice can cost time
// and storage but never an answer.
package advisor
