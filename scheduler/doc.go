// Package scheduler decides when reflections are refreshed and tidied up.
//
// It keeps nothing on disk. What a reflection has taken in is in its storage
// table, so after a restart the scheduler only has to look again.
//
// A watcher for each catalog follows the tables that reflections read, each
// table once. One loop, which never waits for a catalog, works out from those
// sightings when each reflection is due, and starts jobs. A job first estimates
// its work, and steps back if it must wait for the one lane that large jobs
// share, for a reflection that it depends on, or for its rest to end.
package scheduler
