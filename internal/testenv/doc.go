// Package testenv finds the real services that scripts/test-interop.sh and
// scripts/test-trino.sh start. A test that asks for one that is absent is skipped.
package testenv
