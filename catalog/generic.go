package catalog

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// parallelism is how many files one operation reads or writes at once.
const parallelism = 16

// gather calls do for each item, several at once, and returns the results in order.
func gather[T, R any](ctx context.Context, items []T, do func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	workers := min(len(items), parallelism)
	for worker := range workers {
		group.Go(func() (err error) {
			for i := worker; i < len(items) && err == nil; i += workers {
				if err = ctx.Err(); err == nil {
					results[i], err = do(ctx, items[i])
				}
			}
			return err
		})
	}
	return results, group.Wait()
}

// forEach is gather for calls that have no result.
func forEach[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	_, err := gather(ctx, items, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, do(ctx, item) })
	return err
}

// groupBy groups items by key, in order of first appearance.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// without returns the items that are not among others, counting repeats.
func without[T any, K comparable](items, others []T, key func(T) K) []T {
	if len(items) == 0 || len(others) == 0 {
		return items
	}
	count := make(map[K]int, len(others))
	for _, other := range others {
		count[key(other)]++
	}
	var rest []T
	for _, item := range items {
		if k := key(item); count[k] > 0 {
			count[k]--
		} else {
			rest = append(rest, item)
		}
	}
	return rest
}

func valueOr[T any](pointer *T, otherwise T) T {
	if pointer == nil {
		return otherwise
	}
	return *pointer
}
