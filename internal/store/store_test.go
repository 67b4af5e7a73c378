package store

import (
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/testenv"
)

func TestOnSQLite(t *testing.T) {
	suite(t, func(t testing.TB) string { return "sqlite:///" + filepath.Join(t.TempDir(), "state.db") })
}

func TestInteropOnPostgreSQL(t *testing.T) { suite(t, testenv.Postgres) }

// suite gives each test two servers' stores on a new database.
func suite(t *testing.T, database func(testing.TB) string) {
	for name, test := range map[string]func(t *testing.T, a, b *Store){
		"collections": collections, "refreshes and feeds": refreshesAndFeeds, "history": history, "ledger": ledger, "leases": leases,
	} {
		t.Run(name, func(t *testing.T) {
			cfg, stores := Config{URI: database(t), Lease: time.Minute}, make([]*Store, 2)
			for i := range stores {
				var err error
				stores[i], err = Open(t.Context(), "", cfg)
				require.NoError(t, err)
				defer stores[i].Close()
			}
			require.Equal(t, stores[0].Installation, stores[1].Installation)
			test(t, stores[0], stores[1])
		})
	}
}

func TestInteropServersStartTogether(t *testing.T) {
	cfg, installations := Config{URI: testenv.Postgres(t)}, make([]string, 4)
	var starting sync.WaitGroup
	for i := range installations {
		starting.Go(func() {
			if s, err := Open(t.Context(), "", cfg); assert.NoError(t, err) {
				installations[i] = s.Installation
				assert.NoError(t, s.Close())
			}
		})
	}
	starting.Wait()
	for _, id := range installations {
		require.Equal(t, installations[0], id)
	}
}

func TestBadConfigsKeepTheirPasswords(t *testing.T) {
	for _, cfg := range []Config{{URI: "mysql://me:hunter2@127.0.0.1/db"}, {URI: "postgres://me:hunter2@127.0.0.1:port/db"}, {Lease: time.Millisecond}} {
		_, err := Open(t.Context(), t.TempDir(), cfg)
		require.Equal(t, fault.InvalidInput, fault.CodeOf(err), err)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func collections(t *testing.T, a, b *Store) {
	ctx := t.Context()
	var seen []string
	reloads := 0
	b.Follow(func(ctx context.Context) (err error) {
		reloads++
		seen, err = All[string](ctx, b, Views)
		return err
	}, Views)
	require.NoError(t, a.Put(ctx, Views, "k", "old"))
	require.NoError(t, a.Put(ctx, Views, "k", "new\x00"))
	require.NoError(t, b.CatchUp(ctx, 0))
	require.Equal(t, []string{"new\x00"}, seen)

	require.NoError(t, a.Put(ctx, Tokens, "k", "other"))
	require.NoError(t, b.CatchUp(ctx, 0))
	require.NoError(t, a.Delete(ctx, Views, "k"))
	require.NoError(t, b.CatchUp(ctx, time.Hour))
	require.Equal(t, 1, reloads)
	require.NoError(t, b.CatchUp(ctx, 0))
	require.Empty(t, seen)

	require.NoError(t, b.Close())
	require.Equal(t, fault.Unavailable, fault.CodeOf(b.CatchUp(ctx, 0)))
	require.NoError(t, b.CatchUp(ctx, time.Hour))
}

func refreshesAndFeeds(t *testing.T, a, b *Store) {
	ctx := t.Context()
	require.NoError(t, a.Put(ctx, Reflections, "r", map[string]string{"id": "kept"}))
	for i, id := range []string{"kept", "dropped", "kept"} {
		require.NoError(t, a.AddRefresh(ctx, id, i))
		require.NoError(t, a.AddChanges(ctx, id, []Change{{1<<40 + int64(i), "insert", []byte{0, 0xff}}}, 0, id))
	}
	require.NoError(t, b.ForgetDropped(ctx))
	require.Equal(t, []int{0, 2}, must(Refreshes[int](ctx, b)))
	require.Equal(t, []string{"kept"}, must(All[string](ctx, b, Feeds)))
	require.Equal(t, []Change{{1<<40 + 2, "insert", []byte{0, 0xff}}}, must(b.Changes(ctx, "kept", 1<<40, 10)))
	require.Empty(t, must(b.Changes(ctx, "dropped", 0, 10)))
}

var noon = time.Date(2040, 1, 1, 12, 0, 0, 0, time.UTC)

func history(t *testing.T, a, b *Store) {
	ctx := t.Context()
	for i, s := range []*Store{a, b} {
		require.NoError(t, s.AddQueries(ctx, []Profiled{{Query: Query{
			ID: string(rune('a' + i)), Kind: KindQuery, State: Succeeded, SQL: "SELECT '50%\x00'", Started: noon.Add(time.Duration(i) * time.Second),
			ElapsedMS: 2, Reflections: []string{"By_day"},
		}}}))
		require.NoError(t, s.AddLag(ctx, Lag{noon, time.Duration(2-i) * time.Second}))
	}
	filter := QueryFilter{Kind: KindQuery, Since: noon, Search: "select '50%", Reflection: "by_day", Accelerated: new(true), MinMS: 1.5, Limit: 5}
	require.Len(t, must(a.Queries(ctx, filter)), 2)
	require.Nil(t, must(a.Profile(ctx, "a")))
	for latest, want := range map[int]string{1: "b", 2: "a", 3: "a"} {
		var lines bytes.Buffer
		var first struct{ ID, Statement string }
		require.NoError(t, a.ExportQueries(ctx, &lines, "", latest))
		require.NoError(t, json.NewDecoder(&lines).Decode(&first))
		require.Equal(t, want+" SELECT '50%\uFFFD'", first.ID+" "+first.Statement)
	}
	require.EqualValues(t, 2, must(a.Activity(ctx, "", noon, time.Hour))[0].Queries)
	require.Equal(t, 2*time.Second, must(a.Lags(ctx, noon))[0].Lag)
	require.NoError(t, a.TrimHistory(ctx, noon, 1))
	left := must(b.Queries(ctx, QueryFilter{}))
	require.Len(t, left, 1)
	require.Equal(t, "b", left[0].ID)
}

func ledger(t *testing.T, a, b *Store) {
	ctx := t.Context()
	for i, s := range []*Store{a, b, b} {
		entry := LedgerEntry{Start: noon.Add(time.Duration(i/2) * time.Minute), ReflectionID: "r", Queries: 1, SavedMS: 0.1, Bytes: int64(9-i) << 32}
		require.NoError(t, s.Book(ctx, []LedgerEntry{entry}, map[string]json.RawMessage{"p": json.RawMessage("1"), "gone": nil}))
	}
	require.Equal(t, []int{1}, must(All[int](ctx, a, Patterns)))
	require.Len(t, must(a.Ledger(ctx, noon, time.Minute)), 2)
	require.Equal(t, noon.Add(time.Minute), *must(a.LastUsed(ctx, "r")))
	for _, s := range []*Store{a, b} {
		require.NoError(t, s.CompactLedger(ctx, noon.Add(time.Hour), noon.Add(-time.Hour)))
	}
	entries := must(a.Ledger(ctx, noon, time.Minute))
	require.Len(t, entries, 1)
	require.Equal(t, []int64{3, 7 << 32}, []int64{entries[0].Queries, entries[0].Bytes})
	require.InDelta(t, 0.3, entries[0].SavedMS, 1e-12)
}

func leases(t *testing.T, a, b *Store) {
	ctx := t.Context()
	_, release, err := a.TryLease(ctx, "r")
	require.NoError(t, err)
	_, _, err = b.TryLease(ctx, "r")
	require.ErrorIs(t, err, ErrLeased)
	time.AfterFunc(10*time.Millisecond, release)
	_, release, err = b.Lease(ctx, "r")
	require.NoError(t, err)
	release()

	// A holder that outstays its term is replaced, is told so, and cannot free its successor's lease.
	a.term = time.Second
	held, release, err := a.Lease(ctx, "r")
	require.NoError(t, err)
	for taken := false; !taken; {
		must(b.db.ExecContext(ctx, "UPDATE leases SET expires = 0"))
		_, succeed, err := b.TryLease(ctx, "r")
		if taken = err == nil; taken {
			defer succeed()
		}
	}
	<-held.Done()
	require.ErrorIs(t, context.Cause(held), ErrLeaseLost)
	release()
	_, _, err = a.TryLease(ctx, "r")
	require.ErrorIs(t, err, ErrLeased)
}
