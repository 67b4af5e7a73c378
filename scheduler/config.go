package scheduler

import (
	"cmp"
	"runtime"
	"time"

	"github.com/jonboulle/clockwork"
)

// Config tunes a Scheduler. Zero values take the defaults.
type Config struct {
	// Off stops all background work. Statements still refresh, publish and feed.
	Off bool `koanf:"off"`
	// Workers is how many refreshes run at once. Only one of them is ever large.
	Workers int `koanf:"workers"`
	// Settle is how long a table must be quiet before an on-change refresh starts.
	// A steady stream of commits delays it by twice that at most.
	Settle time.Duration `koanf:"settle"`
	// Poll is the least time between checks of a table in a remote catalog.
	Poll time.Duration `koanf:"poll"`
	// Retention is how long a replaced snapshot stays, and then its files.
	Retention time.Duration `koanf:"retention"`

	// LargeValues is the number of values read from which a refresh is large.
	LargeValues float64 `koanf:"-"`
	// Busy reports whether queries are running.
	Busy  func() bool     `koanf:"-"`
	Clock clockwork.Clock `koanf:"-"`
}

func (c Config) withDefaults() Config {
	c.Workers = cmp.Or(c.Workers, max(2, runtime.NumCPU()/4))
	c.Settle = cmp.Or(c.Settle, 300*time.Millisecond)
	c.Poll = cmp.Or(c.Poll, time.Second)
	c.Retention = cmp.Or(c.Retention, 30*time.Second)
	c.LargeValues = cmp.Or(c.LargeValues, 50e6)
	if c.Busy == nil {
		c.Busy = func() bool { return false }
	}
	if c.Clock == nil {
		c.Clock = clockwork.NewRealClock()
	}
	return c
}
