// Package arrowjson writes an engine's Arrow batches as JSON without losing a
// digit. Integers are numbers of any length. Decimals, times, NaN and the
// infinities are strings, since a JSON reader would round or refuse them.
package arrowjson
