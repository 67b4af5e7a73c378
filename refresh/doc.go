// Package refresh builds reflections and keeps them current: it chooses between
// applying the snapshot diff and rebuilding, runs that, and commits the rows
// together with the watermark.
//
// One refresh of a reflection runs at a time in a process. Across processes the
// Iceberg commit is the guard: it fails if the storage table has moved, so no
// change is applied twice. A refresh that fails commits nothing, and the last
// good version stays in service.
package refresh
