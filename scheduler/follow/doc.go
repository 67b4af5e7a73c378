// Package follow passes a reflection's finished rows on: to listeners, as a feed
// of the rows that each refresh added, changed or removed, and to other engines,
// as a plain Iceberg table.
//
// Each follower remembers the storage snapshot that it has reached, and catches
// up by comparing the finished rows there with those now. Only the groups that
// have a state in the files between the two are compared, and it makes no
// difference how a refresh came by its rows, so a rebuild repeats nothing.
//
// A feed's events are worked out once and logged in the state database. Each
// listener reads that log at its own pace.
package follow
