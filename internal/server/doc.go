// Package server reads the configuration, and starts and stops the parts of a
// running Iceblink in order.
package server
