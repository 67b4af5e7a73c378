// Package client calls a server's REST API. It is what the command line, the
// demo and the benchmarks use.
package client
