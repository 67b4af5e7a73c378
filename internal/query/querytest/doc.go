// Package querytest runs a query service in a test's own process, on a real
// catalog and engine, and compares answers.
package querytest
