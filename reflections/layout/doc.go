// Package layout says what a reflection stores, and builds the plans that
// compute, fold and change it. It does no I/O.
//
// A raw reflection stores rows. An aggregation reflection stores a log of
// partial states, several for one group until they are folded, and never the
// HAVING, ORDER BY or windows that its definition applies to them.
//
// Exact distinct counts, percentiles and modes need each group's values and how
// often they occur. Such a reflection has sections: section 0 holds the states,
// and section i holds a row count for each group and value of the i-th counted
// expression. Sections add up where extra keys would multiply.
package layout
