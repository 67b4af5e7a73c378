// Iceblink answers SQL over Apache Iceberg tables from reflections that it keeps
// current. This command is its server and its client; docs/cli.md is the reference.
package main
