// Package plan is the typed query tree.
//
// A plan is a tree of blocks over versioned scans. The binder resolves names to
// Iceberg field ids and normalises each select-project-join-group block; syntax
// that it does not model stays as text in an Opaque, whose nested queries are
// still blocks. The aggregate table says how each function splits into states
// that merge, and Delta turns a block into the blocks of its change.
//
// Nodes are immutable once bound and are shared freely, also between goroutines.
// A Column is identified by its address. Types and constants come from DuckDB
// through Engine, memoised: nothing here reimplements its typing.
package plan
