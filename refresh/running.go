package refresh

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections"
)

// Stage is what a running refresh is doing.
type Stage string

// The stages.
const (
	Planning   Stage = "planning"
	Building   Stage = "building"
	Applying   Stage = "applying the change"
	Compacting Stage = "compacting"
)

// Job is a refresh that is running.
type Job struct {
	// ID is that of the definition, which a first build has not put on record yet.
	ID         string    `json:"-"`
	Reflection string    `json:"reflection"`
	Started    time.Time `json:"started"`
	Stage      Stage     `json:"stage"`
	// Progress goes from 0 to 1 within a stage. It is the engine's estimate.
	Progress float64 `json:"progress"`
}

// ErrCancelled is the failure of a refresh that someone cancelled.
var ErrCancelled = fault.Errorf(fault.Cancelled, "the refresh was cancelled; the last good version stays in service")

// tracker is what others can see of a job, and how they stop it.
type tracker struct {
	cancel context.CancelCauseFunc
	meter  engine.Meter

	mu          sync.Mutex
	job         Job
	done, steps int
}

// track lists a job among the running ones until end is called.
func (f *Refresher) track(ctx context.Context, d reflections.Definition) (_ context.Context, t *tracker, end func()) {
	t = &tracker{job: Job{ID: d.ID, Reflection: d.Name, Started: time.Now(), Stage: Planning}}
	ctx, t.cancel = context.WithCancelCause(engine.WithMeter(ctx, &t.meter))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running[t] = true
	return ctx, t, func() {
		t.cancel(nil)
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.running, t)
	}
}

// enter says that a stage has done some of its steps, and is starting the next.
func (t *tracker) enter(stage Stage, done, steps int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job.Stage != stage {
		t.job.Stage, t.job.Progress = stage, 0
	}
	t.done, t.steps = done, steps
}

func (t *tracker) observe() Job {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.steps > 0 {
		t.job.Progress = max(t.job.Progress, (float64(t.done)+t.meter.Fraction())/float64(t.steps))
	}
	return t.job
}

// Running lists the refreshes under way, the oldest first.
func (f *Refresher) Running() []Job {
	f.mu.Lock()
	defer f.mu.Unlock()
	jobs := make([]Job, 0, len(f.running))
	for t := range f.running {
		jobs = append(jobs, t.observe())
	}
	slices.SortFunc(jobs, func(a, b Job) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Reflection, b.Reflection))
	})
	return jobs
}

// JobOf returns the running refresh of the definition with an ID, or nil.
func (f *Refresher) JobOf(id string) *Job {
	f.mu.Lock()
	defer f.mu.Unlock()
	for t := range f.running {
		if t.job.ID == id {
			return new(t.observe())
		}
	}
	return nil
}

// Cancel stops a reflection's running refresh, and reports whether there was one.
func (f *Refresher) Cancel(name string) bool {
	return f.cancel(func(job *Job) bool { return reflections.Key(job.Reflection) == reflections.Key(name) }, ErrCancelled)
}

// cancel stops the jobs that pass a test, which may look only at their ID and name.
func (f *Refresher) cancel(test func(*Job) bool, cause error) (found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for t := range f.running {
		if test(&t.job) {
			t.cancel(cause)
			found = true
		}
	}
	return found
}
