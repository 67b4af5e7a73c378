// Package backend talks to Iceberg catalogs: it finds a table's current
// metadata, and moves the pointer to it.
//
// A Catalog connects when it is first used, and again after a failure. Every
// call ends within the catalog's timeout, and every error is free of secrets.
package backend
