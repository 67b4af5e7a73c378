// Package reflections keeps the definitions of reflections and views, and knows
// what each reflection's storage table holds.
//
// A Definition is what the user asked for, and lives in the state database. A
// Version is what has been built, and lives in the summary of the storage
// table's snapshot, so that data and watermark commit together: a crash can
// neither lose a change nor apply it twice.
package reflections
