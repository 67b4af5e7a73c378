// Package engine defines what an execution engine takes and gives: a statement
// in, a stream of Arrow batches out. The engines themselves are subpackages.
package engine
