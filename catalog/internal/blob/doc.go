// Package blob reads and writes the files of a table, wherever its metadata
// says they are: on local disk, or in S3, GCS or Azure.
//
// A location is a path as Iceberg metadata records it. Locations are opaque:
// a percent sign in one is part of the file's name. Every remote call ends
// within a bounded time of its last progress.
package blob
