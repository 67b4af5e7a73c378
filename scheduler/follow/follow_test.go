package follow_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/refresh"
	"github.com/iceblink/iceblink/scheduler"
	"github.com/iceblink/iceblink/scheduler/follow"
)

const alerts = "SELECT k, count(*) AS n FROM logs.events GROUP BY k HAVING count(*) > 2"

type world struct{ *querytest.World }

func newWorld(t *testing.T, service query.Config) world {
	t.Parallel()
	w := world{querytest.New(t, querytest.Options{Service: service})}
	w.Run("CREATE SCHEMA logs")
	return w
}

func (w world) listen(name, lastID string) *follow.Listener {
	r, err := w.Service.Registry.Current().Reflection(name)
	require.NoError(w, err)
	listener, err := w.Service.Scheduler.Followers.Listen(w.Context(), r, lastID)
	require.NoError(w, err)
	return listener
}

type change struct {
	Kind           string
	Added, Removed []json.RawMessage
	Changed        []struct{ Before, After json.RawMessage }
	More           bool
}

func (w world) drain(listener *follow.Listener) (changes []change) {
	for {
		events, _, err := listener.Read(w.Context())
		require.NoError(w, err)
		if events == nil {
			return changes
		}
		for _, event := range events {
			c := change{Kind: event.Kind}
			require.NoError(w, json.Unmarshal(event.Data, &c), "%s", event.Data)
			changes = append(changes, c)
		}
	}
}

// said sums up what a listener has yet to read.
func (w world) said(listener *follow.Listener) string {
	var words []string
	for _, c := range w.drain(listener) {
		if c.Kind == follow.Gap {
			words = append(words, "gap")
		}
		for _, row := range c.Added {
			words = append(words, "+"+string(row))
		}
		for _, row := range c.Removed {
			words = append(words, "-"+string(row))
		}
		for _, row := range c.Changed {
			words = append(words, string(row.Before)+">"+string(row.After))
		}
	}
	return strings.ReplaceAll(strings.Join(words, " "), `"`, "")
}

// bag counts the base tables' rows for a query, by their JSON.
func (w world) bag(sql string) map[string]int {
	response, err := w.Service.Run(w.Context(), query.Request{SQL: sql, NoReflections: true, NoCache: true})
	require.NoError(w, err)
	defer response.Result.Close()
	bag := map[string]int{}
	for batch, err := response.Result.Next(); err != io.EOF; batch, err = response.Result.Next() { //nolint:errorlint // Next returns it bare.
		require.NoError(w, err)
		rows, err := arrowjson.NewRows(batch)
		require.NoError(w, err)
		for i := range int(batch.NumRows()) {
			bag[string(rows.AppendObject(nil, plan.Names(response.Result.Fields), i))]++
		}
	}
	return bag
}

// apply plays changes onto a bag. No row may both come and go in one refresh.
func apply(t testing.TB, bag map[string]int, changes []change) {
	moved := map[string]int{}
	move := func(row json.RawMessage, by int) {
		require.GreaterOrEqual(t, moved[string(row)]*by, 0, "%s was replayed", row)
		moved[string(row)] += by
		bag[string(row)] += by
	}
	for _, c := range changes {
		require.Equal(t, follow.Change, c.Kind)
		for _, row := range c.Added {
			move(row, 1)
		}
		for _, row := range c.Removed {
			move(row, -1)
		}
		for _, row := range c.Changed {
			move(row.Before, -1)
			move(row.After, 1)
		}
	}
	maps.DeleteFunc(bag, func(_ string, n int) bool { return n == 0 })
}

func events(from, count int) string {
	return fmt.Sprintf(`SELECT i AS id, nullif(hash(i) %% 9, 0)::INTEGER AS k, 'u' || hash(i + 1) %% 5 AS who, (hash(i + 2) %% 50)::INTEGER AS v,
		TIMESTAMP '2026-01-01' + to_minutes(i * 7) AS ts FROM range(%d, %d) t(i)`, from, from+count)
}

var definitions = map[string]string{
	"having":   "SELECT date_trunc('hour', ts) AS hour, who, count(*) AS n FROM logs.events GROUP BY ALL HAVING count(*) > 1",
	"extremes": "SELECT k, min(v) AS low, sum(v)::BIGINT AS total, avg(v) AS mean FROM logs.events GROUP BY k",
	"counted":  "SELECT k, count(DISTINCT who) AS users, median(v) AS middle FROM logs.events GROUP BY k",
	"global":   "SELECT count(*) AS n, max(v) AS high FROM logs.events",
	"keyless":  "SELECT count(*) AS n FROM logs.events GROUP BY k, who",
	"rolled":   "SELECT k, who, count(*) AS n FROM logs.events GROUP BY ROLLUP (k, who)",
	"top":      "SELECT who, k, count(*) AS n FROM logs.events GROUP BY ALL ORDER BY n DESC, who, k LIMIT 3",
	"shares":   "SELECT k, n, rank() OVER (ORDER BY n) AS place FROM (SELECT k, count(*) AS n FROM logs.events GROUP BY k)",
	"distinct": "SELECT DISTINCT k, who FROM logs.events",
	"raw":      "SELECT k, who FROM logs.events WHERE v > 10",
	"latest":   "SELECT who, id FROM logs.events QUALIFY row_number() OVER (PARTITION BY who ORDER BY id DESC) = 1",
}

func TestFollowersAgreeWithTheBaseTables(t *testing.T) {
	limits := refresh.DefaultLimits
	limits.RewriteRows, limits.Appends = 0, 3
	w := newWorld(t, query.Config{RefreshLimits: limits})
	w.Run("CREATE TABLE logs.events AS " + events(0, 200))
	listeners, mirrors := map[string]*follow.Listener{}, map[string]map[string]int{}
	for name, sql := range definitions {
		w.Run(fmt.Sprintf(`CREATE REFLECTION "%s" WITH (publish = 'logs."%[1]s"') AS %s`, name, sql))
		listeners[name], mirrors[name] = w.listen(name, ""), w.bag(sql)
	}
	random := rand.New(rand.NewPCG(6, 6))
	for step, kind := range []string{"insert", "delete", "both", "full", "insert", "empty", "insert"} {
		if kind == "insert" || kind == "both" || kind == "full" {
			w.Run("INSERT INTO logs.events " + events(195+step*5, 1+random.IntN(8)))
		}
		switch kind {
		case "delete", "both":
			w.Run(fmt.Sprintf("DELETE FROM logs.events WHERE id %% 67 = %d", random.IntN(67)))
		case "empty":
			w.Run("DELETE FROM logs.events")
		}
		for name, sql := range definitions {
			w.Run(`REFRESH REFLECTION "` + name + `"` + map[string]string{"full": " FULL"}[kind])
			apply(t, mirrors[name], w.drain(listeners[name]))
			want := w.bag(sql)
			require.Equal(t, want, mirrors[name], "the feed of %s after step %d", name, step)
			require.Equal(t, want, w.bag(`FROM logs."`+name+`"`), "the table of %s after step %d", name, step)
		}
	}
}

func TestAnAlertComesChangesAndGoes(t *testing.T) {
	w := newWorld(t, query.Config{})
	w.Run("CREATE TABLE logs.events AS SELECT 1 AS k FROM range(2)", "CREATE REFLECTION r AS "+alerts)
	listener := w.listen("r", "")
	start := listener.ID()
	for _, step := range [][2]string{
		{"INSERT INTO logs.events VALUES (2)", ""},
		{"INSERT INTO logs.events VALUES (1)", "+{k:1,n:3}"},
		{"REFRESH REFLECTION r FULL", ""},
		{"INSERT INTO logs.events VALUES (1)", "{k:1,n:3}>{k:1,n:4}"},
		{"CREATE OR REPLACE TABLE logs.events AS SELECT 1 AS k FROM range(4)", ""},
		{"DELETE FROM logs.events WHERE k = 1", "-{k:1,n:4}"},
	} {
		w.Run(step[0], "REFRESH REFLECTION r")
		assert.Equal(t, step[1], w.said(listener), step[0])
	}
	last := listener.ID()
	w.Restart()
	w.Run("DROP TABLE logs.events", "CREATE TABLE logs.events AS SELECT 5 AS k FROM range(3)", "REFRESH REFLECTION r")
	assert.Equal(t, "+{k:5,n:3}", w.said(w.listen("r", last)))
	assert.Equal(t, "+{k:1,n:3} {k:1,n:3}>{k:1,n:4} -{k:1,n:4} +{k:5,n:3}", w.said(w.listen("r", start)))
	for _, id := range []string{"nonsense", "other-1", last + "0", "-"} {
		assert.Equal(t, "gap", w.said(w.listen("r", id)), id)
	}
}

func TestARebuildDoesNotReportRounding(t *testing.T) {
	w := newWorld(t, query.Config{})
	w.Run("CREATE TABLE logs.events AS SELECT 0.1::DOUBLE AS x", "CREATE REFLECTION r AS SELECT sum(x) AS total FROM logs.events",
		"INSERT INTO logs.events VALUES (0.2), (0.3)", "REFRESH REFLECTION r")
	listener := w.listen("r", "")
	w.Run("CREATE OR REPLACE TABLE logs.events AS FROM (VALUES (0.1::DOUBLE), (0.2), (0.3)) t(x)", "REFRESH REFLECTION r FULL")
	assert.Empty(t, w.said(listener))
	w.Run("INSERT INTO logs.events VALUES ('inf')", "REFRESH REFLECTION r")
	assert.Contains(t, w.said(listener), "Infinity")
}

func TestWhatCannotBeToldIsAGap(t *testing.T) {
	clock := clockwork.NewFakeClockAt(time.Now())
	w := newWorld(t, query.Config{Scheduler: scheduler.Config{Clock: clock}})
	w.Run("CREATE TABLE logs.events AS SELECT 1 AS k, 'a' AS note", "CREATE VIEW logs.v AS SELECT k, note FROM logs.events",
		"CREATE REFLECTION r WITH (wait = 'false') AS FROM logs.v")
	listener := w.listen("r", "")
	w.Run("REFRESH REFLECTION r")
	assert.Equal(t, "+{k:1,note:a}", w.said(listener), "a first build")

	r, err := w.Service.Registry.Current().Reflection("r")
	require.NoError(t, err)
	files, err := r.Version.Table.Current().Files(t.Context())
	require.NoError(t, err)
	require.NoError(t, os.Remove(strings.TrimPrefix(files.Locations()[0], "file://")))
	w.Run("REFRESH REFLECTION r FULL")
	assert.Equal(t, "gap", w.said(listener), "the old rows are lost")

	w.Run("INSERT INTO logs.events SELECT i, repeat('x', 1 << 20) FROM range(40) t(i)", "REFRESH REFLECTION r")
	assert.Equal(t, "gap", w.said(listener), "too many rows")

	before := listener.ID()
	w.Run("CREATE TABLE logs.open AS SELECT 7 AS k, 'b' AS note", "CREATE OR REPLACE VIEW logs.v AS FROM logs.open")
	assert.Equal(t, "gap", w.said(w.listen("r", before)))
	w.Run("REFRESH REFLECTION r")
	assert.NotContains(t, w.said(listener), "note", "the rows of the table that it no longer reads stay unsaid")
	w.Run("INSERT INTO logs.open VALUES (8, 'c')", "REFRESH REFLECTION r")
	assert.Equal(t, "+{k:8,note:c}", w.said(listener))

	last := listener.ID()
	w.Restart()
	clock.Advance(25 * time.Hour)
	require.NoError(t, w.Service.Scheduler.Followers.Trim(t.Context()))
	assert.False(t, w.Service.Scheduler.Followers.Follows(r))
	assert.Equal(t, "gap", w.said(w.listen("r", last)), "the feed has lapsed")
}

func TestTheLogIsBoundedAndASlowListenerIsToldSo(t *testing.T) {
	w := newWorld(t, query.Config{})
	w.Run("CREATE TABLE logs.events AS SELECT 0 AS k, '' AS note", "CREATE REFLECTION r AS FROM logs.events")
	slow, quick := w.listen("r", ""), w.listen("r", "")
	for range 5 {
		w.Run("INSERT INTO logs.events SELECT i, repeat('x', 1 << 20) FROM range(17) t(i)", "REFRESH REFLECTION r")
		changes := w.drain(quick)
		require.Len(t, changes, 17)
		assert.True(t, changes[15].More)
		assert.False(t, changes[16].More)
	}
	assert.Equal(t, "gap", w.said(slow))
}

func TestALargeTableIsPatchedNotRewritten(t *testing.T) {
	w := newWorld(t, query.Config{})
	w.Run("CREATE TABLE logs.events AS " + events(0, 30_000))
	for name, sql := range map[string]string{
		"keyed": "SELECT id, k, count(*) AS n, sum(v)::BIGINT AS total FROM logs.events GROUP BY ALL", "bag": "SELECT k, who FROM logs.events",
	} {
		w.Run("CREATE REFLECTION " + name + " WITH (publish = 'logs." + name + "') AS " + sql)
		first, err := w.Table("logs." + name).Current().Files(t.Context())
		require.NoError(t, err)
		w.Run("INSERT INTO logs.events "+events(29_990, 20), "REFRESH REFLECTION "+name,
			fmt.Sprintf("DELETE FROM logs.events WHERE id %% 1000 = %d", len(name)), "REFRESH REFLECTION "+name)
		assert.Equal(t, w.bag(sql), w.bag("FROM logs."+name))
		published := w.Table("logs." + name).Current()
		files, err := published.Files(t.Context())
		require.NoError(t, err)
		assert.Subset(t, files.Locations(), first.Locations())
		assert.Contains(t, published.Summary()["refresh-state"], fmt.Sprint(w.Table("logs.events").Current().ID))
	}
	for i := range 24 {
		w.Run("INSERT INTO logs.events "+events(i, 1), "REFRESH REFLECTION bag")
	}
	files, err := w.Table("logs.bag").Current().Files(t.Context())
	require.NoError(t, err)
	assert.Less(t, files.Len(), 10)
	assert.Equal(t, w.bag("SELECT k, who FROM logs.events"), w.bag("FROM logs.bag"))
}

func TestPublishTouchesOnlyItsOwnTable(t *testing.T) {
	w := newWorld(t, query.Config{})
	w.Run("CREATE TABLE logs.events AS SELECT 1 AS k FROM range(3)", "CREATE TABLE logs.mine AS SELECT 1 AS k", "CREATE VIEW logs.v AS FROM logs.mine",
		"CREATE REFLECTION r AS "+alerts, "ALTER REFLECTION r SET (publish = 'logs.alerts')",
		"CREATE REFLECTION onward WITH (publish = 'logs.onward') AS FROM logs.alerts")
	for sql, code := range map[string]fault.Code{
		"ALTER REFLECTION r SET (publish = 'logs.mine')":                                                                           fault.AlreadyExists,
		"ALTER REFLECTION r SET (publish = 'logs.v')":                                                                              fault.AlreadyExists,
		"ALTER REFLECTION r SET (publish = 'nowhere.t')":                                                                           fault.NotFound,
		"ALTER REFLECTION r SET (publish = 'alerts')":                                                                              fault.InvalidQuery,
		"CREATE REFLECTION twin WITH (publish = 'LOGS.Alerts') AS " + alerts:                                                       fault.AlreadyExists,
		"CREATE OR REPLACE REFLECTION r WITH (publish = 'logs.alerts') AS FROM logs.onward":                                        fault.InvalidQuery,
		"CREATE OR REPLACE TABLE logs.alerts AS SELECT 1":                                                                          fault.Forbidden,
		"INSERT INTO logs.alerts VALUES (9, 9)":                                                                                    fault.Forbidden,
		"CREATE REFLECTION x WITH (publish = 'logs.x') AS SELECT k FROM logs.events GROUP BY k HAVING count(*) > (FROM logs.mine)": fault.Unsupported,
	} {
		_, err := w.Try(query.Request{SQL: sql})
		assert.Equal(t, code, fault.CodeOf(err), "%s: %v", sql, err)
	}

	require.NoError(t, w.Outsider.Add(t.Context(), "logs.alerts", catalogtest.File{Query: "SELECT 9 AS k, 9::BIGINT AS n", FieldIDs: "{k: 1, n: 2}"}))
	w.Run("REFRESH REFLECTION r")
	assert.Equal(t, w.bag(alerts), w.bag("FROM logs.alerts"), "another writer's rows go")

	w.Run("DROP TABLE logs.alerts", "CREATE TABLE logs.precious AS SELECT 'precious' AS k")
	require.NoError(t, w.Outsider.Point(t.Context(), "logs.alerts", w.Table("logs.precious").MetadataLocation()))
	_, err := w.Try(query.Request{SQL: "REFRESH REFLECTION r"})
	assert.ErrorContains(t, err, "did not publish")
	assert.Equal(t, "precious", w.Run("FROM logs.alerts").Value("k"))
	assert.Equal(t, "failing", w.Run("FROM sys.reflections WHERE name = 'r'").Value("status"))
	w.Run("DROP TABLE logs.alerts", "REFRESH REFLECTION r")
	assert.Equal(t, "current", w.Run("FROM sys.reflections WHERE name = 'r'").Value("status"))
	w.Run("DROP REFLECTION r")
	assert.Equal(t, w.bag(alerts), w.bag("FROM logs.alerts"), "the table outlives its reflection")

	w.Run("INSERT INTO logs.alerts VALUES (9, 9)")
	for _, target := range []string{"logs.alerts", "iceblink_reflections.x"} {
		_, err = w.Try(query.Request{SQL: "CREATE REFLECTION heir WITH (publish = '" + target + "') AS " + alerts})
		assert.ErrorContains(t, err, target)
	}
	assert.Len(t, w.Run("FROM logs.alerts WHERE k = 9").Rows, 1)
}
