package engine

import (
	"context"
	"sync"
)

// Meter tells how far the statement that runs under a context has come. It is
// safe for concurrent use.
type Meter struct {
	mu   sync.Mutex
	read func() float64
}

type meterKey struct{}

// WithMeter returns a context whose statements report to m.
func WithMeter(ctx context.Context, m *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// MeterOf returns a context's meter, or nil.
func MeterOf(ctx context.Context) *Meter {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	return m
}

// Follow is called by an engine as a statement starts, and with nil as it ends.
// After that, read is not called again.
func (m *Meter) Follow(read func() float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.read = read
}

// Fraction returns from 0 to 1 for the running statement, or 0 if there is none.
func (m *Meter) Fraction() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.read == nil {
		return 0
	}
	return min(max(m.read(), 0), 1)
}
