package flight

import (
	"crypto/rand"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// shelf holds what clients will come back for, under handles that only their
// owner can use. Each owner has bounds of its own, so none can push out
// another's items. It is safe for concurrent use.
type shelf[T any] struct {
	maxItems, maxBytes int
	life               time.Duration
	// discard is told of an item that expired or was pushed out. It must not block.
	discard func(T)

	mu     sync.Mutex
	owners map[string]*holdings[T]
}

type holdings[T any] struct {
	items *simplelru.LRU[string, *shelved[T]]
	bytes int
}

type shelved[T any] struct {
	value  T
	bytes  int
	expiry *time.Timer
}

func newShelf[T any](maxItems, maxBytes int, life time.Duration, discard func(T)) *shelf[T] {
	return &shelf[T]{maxItems: maxItems, maxBytes: maxBytes, life: life, discard: discard, owners: map[string]*holdings[T]{}}
}

func newHandle() string { return rand.Text() }

// put adds or replaces an item. To make room, the owner's least recently used go.
func (s *shelf[T]) put(owner, handle string, value T, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(owner, handle)
	held := s.owners[owner]
	if held == nil {
		items, _ := simplelru.NewLRU[string, *shelved[T]](math.MaxInt, nil) // It fails only without a size.
		held = &holdings[T]{items: items}
		s.owners[owner] = held
	}
	held.bytes += bytes
	held.items.Add(handle, &shelved[T]{value, bytes, time.AfterFunc(s.life, func() {
		if value, ok := s.take(owner, handle); ok {
			s.discard(value)
		}
	})})
	for held.items.Len() > 1 && (held.items.Len() > s.maxItems || held.bytes > s.maxBytes) {
		oldest, _, _ := held.items.GetOldest()
		value, _ := s.remove(owner, oldest)
		s.discard(value)
	}
}

// get returns an item, whose life starts again.
func (s *shelf[T]) get(owner, handle string) (value T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.owners[owner]; held != nil {
		if item, ok := held.items.Get(handle); ok {
			item.expiry.Reset(s.life)
			return item.value, true
		}
	}
	return value, false
}

// take removes an item and returns it.
func (s *shelf[T]) take(owner, handle string) (T, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remove(owner, handle)
}

func (s *shelf[T]) remove(owner, handle string) (value T, ok bool) {
	held := s.owners[owner]
	if held == nil {
		return value, false
	}
	item, ok := held.items.Peek(handle)
	if !ok {
		return value, false
	}
	item.expiry.Stop()
	held.items.Remove(handle)
	if held.bytes -= item.bytes; held.items.Len() == 0 {
		delete(s.owners, owner)
	}
	return item.value, true
}

// clear discards everything.
func (s *shelf[T]) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner, held := range s.owners {
		for _, handle := range held.items.Keys() {
			value, _ := s.remove(owner, handle)
			s.discard(value)
		}
	}
}
