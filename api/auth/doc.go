// Package auth keeps the tokens, and says whose a request is, for every protocol
// alike. What that principal may do is enforced in internal/query.
package auth
