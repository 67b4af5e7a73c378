// Package query is the life of a statement: it is read, planned, run and
// recorded here, whichever protocol brought it. Queries go to the planner;
// commands are parsed here, since DuckDB's parser knows none of them as we mean them.
package query
