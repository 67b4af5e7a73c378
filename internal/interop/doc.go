// Package interop holds the tests that run a whole server beside other people's
// software. `make test-interop` and `make test-trino` start that software.
package interop
