package duckdb

// The bindings lack these functions of the C API.

// void *duckdb_create_task_state(void *database);
// void duckdb_execute_tasks_state(void *state);
// void duckdb_finish_execution(void *state);
// void duckdb_destroy_task_state(void *state);
import "C"

import (
	"sync"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// workers are the threads that help a statement's own. DuckDB wakes an idle one
// for each step of a plan, which doubles the time of a small query. So they are
// ours to run, and a small query sends them home unless a large one needs them.
type workers struct {
	db      capi.Database
	count   int
	running sync.WaitGroup

	mu    sync.Mutex
	users int
	// dismiss is nil while there are none.
	dismiss func()
}

// hire makes sure of workers until release is called.
func (w *workers) hire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.users++; w.dismiss == nil && w.count > 0 {
		w.dismiss = w.start()
	}
}

func (w *workers) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.users--
}

func (w *workers) dismissIfIdle() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.users == 0 && w.dismiss != nil {
		w.dismiss()
		w.dismiss = nil
	}
}

func (w *workers) start() (dismiss func()) {
	state := C.duckdb_create_task_state(w.db.Ptr)
	var crew sync.WaitGroup
	for range w.count {
		crew.Go(func() { C.duckdb_execute_tasks_state(state) })
	}
	gone := make(chan struct{})
	go func() {
		crew.Wait()
		close(gone)
	}()
	return func() {
		w.running.Go(func() {
			// A later crew may take the wake-up call that was meant for this one.
			for {
				C.duckdb_finish_execution(state)
				select {
				case <-gone:
					C.duckdb_destroy_task_state(state)
					return
				case <-time.After(interruptInterval):
				}
			}
		})
	}
}

// stop returns once no worker refers to the database. No statement may start after it.
func (w *workers) stop() {
	w.mu.Lock()
	w.count, w.users = 0, 0
	w.mu.Unlock()
	w.dismissIfIdle()
	w.running.Wait()
}
