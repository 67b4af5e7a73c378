package memo

import (
	"context"
	"math"
	"time"

	"github.com/maypok86/otter/v2"
)

// Options bound a Cache.
type Options[K comparable, V any] struct {
	// Max is the number of entries, or their total Weight if that is set.
	Max    int64
	Weight func(K, V) int
	// An entry goes Lifetime after it was set, or Idle after its last use.
	Lifetime, Idle time.Duration
	// Gone is called, on a goroutine of its own, with each value that has left.
	Gone func(V)
}

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct{ store store }

// store keeps otter's types out of sight.
type store interface {
	GetIfPresent(key any) (any, bool)
	Set(key, value any) (any, bool)
	InvalidateAll()
	StopAllGoroutines() bool
	load(ctx context.Context, key any, load func(context.Context) (any, error)) (any, error)
}

// New returns an empty cache.
func New[K comparable, V any](o Options[K, V]) Cache[K, V] {
	untyped := Options[any, any]{Max: o.Max, Lifetime: o.Lifetime, Idle: o.Idle}
	if o.Weight != nil {
		untyped.Weight = func(key, value any) int { return o.Weight(key.(K), value.(V)) }
	}
	if o.Gone != nil {
		untyped.Gone = func(value any) { o.Gone(value.(V)) }
	}
	return Cache[K, V]{newStore(untyped)}
}

type otterStore struct{ *otter.Cache[any, any] }

//go:noinline
func newStore(o Options[any, any]) store {
	options := &otter.Options[any, any]{MaximumSize: int(o.Max)}
	if o.Weight != nil {
		options.MaximumSize, options.MaximumWeight = 0, uint64(o.Max)
		options.Weigher = func(key, value any) uint32 { return uint32(min(o.Weight(key, value), math.MaxInt32)) }
	}
	if o.Gone != nil {
		options.OnDeletion = func(e otter.DeletionEvent[any, any]) { o.Gone(e.Value) }
	}
	if o.Lifetime > 0 {
		options.ExpiryCalculator = otter.ExpiryWriting[any, any](o.Lifetime)
	} else if o.Idle > 0 {
		options.ExpiryCalculator = otter.ExpiryAccessing[any, any](o.Idle)
	}
	return otterStore{otter.Must(options)}
}

func (s otterStore) load(ctx context.Context, key any, load func(context.Context) (any, error)) (any, error) {
	return s.Get(ctx, key, otter.LoaderFunc[any, any](func(ctx context.Context, _ any) (any, error) { return load(ctx) }))
}

// GetIfPresent looks a key up.
func (c Cache[K, V]) GetIfPresent(key K) (V, bool) {
	value, ok := c.store.GetIfPresent(key)
	typed, _ := value.(V)
	return typed, ok
}

// Get returns a key's value, loading it if need be. Concurrent callers share one
// load, and an error is not kept.
func (c Cache[K, V]) Get(ctx context.Context, key K, load func(context.Context) (V, error)) (V, error) {
	value, err := c.store.load(ctx, key, func(ctx context.Context) (any, error) { return load(ctx) })
	typed, _ := value.(V)
	return typed, err
}

// Set adds or replaces a value.
func (c Cache[K, V]) Set(key K, value V) { c.store.Set(key, value) }

// InvalidateAll empties the cache.
func (c Cache[K, V]) InvalidateAll() { c.store.InvalidateAll() }

// Close stops the cache's background work, which otherwise ends with its last reference.
func (c Cache[K, V]) Close() { c.store.StopAllGoroutines() }
