// Package rewrite restates a plan on reflections. It is pure: a plan and shapes
// go in, and a cheaper plan and a verdict on each candidate come out.
//
// Matching follows Goldstein and Larson, "Optimizing Queries Using Materialized
// Views" (2001). For one block and one reflection:
//
//  1. Each table of the reflection is paired with one of the block's (pair.go).
//  2. The block's filters must imply the reflection's; the rest are residual (match.go).
//  3. Every expression is restated on stored columns (express.go, lattice.go).
//  4. Aggregates are computed from stored states (measure.go, rollup.go).
//
// The result is an ordinary block, so another reflection may serve its other
// tables. A missed match costs time and a false one corrupts answers: what is
// not proven is declined, with a Reason.
package rewrite
