// Package catalogtest has stand-ins for S3 and for an Iceberg REST catalog,
// which run in this process and listen on loopback. Tests and benchmarks use
// them to count requests, add latency and inject failures. The interop tests
// run the same clients against real servers.
package catalogtest
