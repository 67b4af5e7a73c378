// Package filecache keeps parts of immutable files on local disk, within a limit.
//
// A cached file is sparse: it has the length of the original, and holds only
// the ranges that somebody asked for. A side file lists those ranges. The list
// is replaced atomically, and only once the bytes that it names are on disk, so
// a crash can lose a range but never leave a torn one. A pinned file is never
// evicted.
package filecache
