// Package servertest starts real servers on loopback for tests.
package servertest
