// Package rest serves the HTTP API. Handlers return errors with fault codes,
// and problem.go alone turns those into statuses and RFC 9457 bodies.
package rest
