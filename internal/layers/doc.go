// Package layers holds the tests of the module's shape. It has no other code.
package layers
