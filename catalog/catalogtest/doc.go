// Package catalogtest has stand-ins for S3, for an Iceberg REST catalog and for
// another program that writes tables. They run in this process and listen on
// loopback. Tests and benchmarks use them to count requests, add latency, inject
// failures and make commits that Iceblink never would. The interop tests run
// the same clients against real servers.
package catalogtest
