// Package rest serves the HTTP API. Each file registers its operations through
// routes.go, which also builds the OpenAPI document. Handlers return errors with
// fault codes, and problem.go alone turns those into statuses and RFC 9457
// bodies. What a caller may read is decided in internal/query, not here.
package rest
