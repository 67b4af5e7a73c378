// Package catalog is Iceblink's view of a lakehouse: Iceberg catalogs, their
// tables, the files of each snapshot, and commits.
//
// A Lake finds tables by name. A Table is one immutable version of a table's
// metadata, a Snapshot is one state of its rows under one schema, and a FileSet
// is some of those rows, named by file. FileSets are pruned, split and compared
// in memory. Only FileSet.Open touches data: it brings the files within reach
// and describes how to read them, which is the engine's job.
//
// Writes go the other way. The engine leaves Parquet files in a Txn's staging
// directory, and the Txn turns them into one snapshot.
//
// Everything that Iceberg never changes in place (manifests, delete files,
// Parquet footers and column chunks) is cached by its location.
package catalog
