package interop

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/trino"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/testenv"
	"github.com/iceblink/iceblink/scheduler"
)

func TestTrinoBuildsTheRewriteCasesReflections(t *testing.T) {
	c := newCluster(t, "shop")
	for _, statement := range script(t, "../../rewrite/testdata/shop.sql", "TEMP MACRO", "MACRO") {
		require.NoError(t, c.Engine.Exec(t.Context(), statement.SQL))
	}
	c.copyTables("shop", "regions", "customers", "products", "orders", "returns")
	content, err := os.ReadFile("../../rewrite/testdata/rewrite.jsonl")
	require.NoError(t, err)
	names, onTrino := map[string]string{}, 0
	for line := range strings.Lines(string(content)) {
		var test struct {
			ID, Query, Expect string
			Reflections       []string
		}
		require.NoError(t, json.Unmarshal([]byte(line), &test))
		t.Run(test.ID, func(t *testing.T) {
			c, chosen := c.in(t), []string{}
			for _, definition := range test.Reflections {
				if names[definition] == "" {
					names[definition] = fmt.Sprint("r", len(names))
					built := c.Run("CREATE REFLECTION " + names[definition] + " AS " + definition)
					if built.Value("engine") == string(engine.Trino) && !strings.Contains(built.Value("engine_reason"), "copied") {
						onTrino++
					} else {
						t.Log(definition, built.Value("engine_reason"))
					}
				}
				// While it is enabled, later ones would be built from it.
				c.Run("ALTER REFLECTION " + names[definition] + " ENABLE")
				defer c.Run("ALTER REFLECTION " + names[definition] + " DISABLE")
				chosen = append(chosen, names[definition])
			}
			answer := c.Same("/*+ engine(duckdb) choose_reflections(" + strings.Join(chosen, ", ") + ") */ " + test.Query)
			assert.True(t, test.Expect != "hit" || answer.Reflections != nil, answer.Explanation())
		})
	}
	t.Logf("Trino built %d of %d reflections", onTrino, len(names))
	require.GreaterOrEqual(t, onTrino*10, len(names)*9)
}

// requireTidy checks that the reflections' namespace has only their tables, and
// that all that Trino has left in their folders is data that they use.
func (c cluster) requireTidy() {
	c.Helper()
	all := c.Service.Registry.Current().Reflections()
	tables, err := c.Lake.ListTables(c.Context(), c.Lake.ReflectionName(catalog.Name{}, ""))
	require.NoError(c, err)
	require.Len(c, tables, len(all))
	for _, r := range all {
		used := map[string]bool{}
		for _, snapshot := range r.Version.Table.Snapshots() {
			files, err := snapshot.Files(c.Context())
			require.NoError(c, err)
			for _, location := range files.Locations() {
				used[filepath.Base(location)] = true
			}
		}
		require.NoError(c, filepath.WalkDir(strings.TrimPrefix(r.Version.Table.Location(), "file://")+"/data", func(path string, entry fs.DirEntry, err error) error {
			require.True(c, err != nil || entry.IsDir() || used[entry.Name()] || strings.HasSuffix(path, "-deletes.parquet"), path)
			return err
		}))
	}
}

func eventRows(first, count int) string {
	return fmt.Sprintf(`SELECT i AS id, TIMESTAMP '2024-01-01' + to_hours(i %% 72) AS ts, ['eu', 'a/b', NULL][i %% 3 + 1] AS region,
		(i / 100)::DECIMAL(9, 2) AS amount, {'by': i, 'tags': MAP {'k': [i]}} AS detail FROM range(%d, %d) r(i)`, first, first+count)
}

func TestTrinoAndDuckDBTakeTurnsOnAReflection(t *testing.T) {
	c := newCluster(t, testenv.Unique("turns"), func(config *trino.Config) { config.Threshold = "20kB" })
	table := c.namespace + ".events"
	c.Run("CREATE TABLE " + table + " AS " + eventRows(0, 30000))
	definitions := map[string]string{
		"totals": "SELECT date_trunc('day', ts) AS day, region, count(*), sum(amount), stddev(amount), count(DISTINCT id % 50) FROM " + table + " GROUP BY ALL",
		"copy":   "SELECT id, ts, region, detail FROM " + table + " WHERE id % 7 = 0",
	}
	options := map[string]string{"totals": "refresh = 'manual'", "copy": "partition_by = 'day(ts), region, bucket(2, id)', sort_by = 'id DESC'"}
	each := func(statement, mode string, on engine.Name, reason string) {
		t.Helper()
		for name, definition := range definitions {
			sql := strings.NewReplacer("$name", name, "$options", options[name], "$query", definition).Replace(statement)
			require.Regexp(t, reason, c.requireRefresh(sql, mode, on).Value("engine_reason"))
			c.Served(name, "/*+ engine(duckdb) */ "+definition)
		}
		c.requireTidy()
	}
	const adopted = "the threshold is 20 kB$"
	each("CREATE REFLECTION $name WITH ($options) AS $query", "full", engine.Trino, adopted)
	c.Run("INSERT INTO " + table + " " + eventRows(30000, 20))
	each("REFRESH REFLECTION $name", "incremental", engine.DuckDB, adopted)
	c.Run("INSERT INTO "+table+" "+eventRows(40000, 20000), "INSERT INTO "+table+" "+eventRows(60000, 10000))
	each("REFRESH REFLECTION $name", "incremental", engine.Trino, adopted)
	c.Run("DELETE FROM " + table + " WHERE id % 1000 < 15")
	for name, definition := range definitions {
		require.Equal(t, "incremental", c.Run("REFRESH REFLECTION "+name).Value("mode"))
		c.Served(name, "/*+ engine(duckdb) */ "+definition)
	}
	each("REFRESH REFLECTION $name FULL", "full", engine.Trino, adopted)

	// The storage table's second partition spec has ids that no new table would give it.
	delete(definitions, "totals")
	c.Run("ALTER REFLECTION copy SET (partition_by = 'region')")
	each("REFRESH REFLECTION $name FULL", "full", engine.Trino, "copied")
	c.Run("ALTER REFLECTION copy SET (engine = 'duckdb')")
	each("REFRESH REFLECTION $name FULL", "full", engine.DuckDB, "asked for")
}

func openTrino(t *testing.T) *sql.DB {
	db, err := sql.Open("trino", testenv.Need(t, "TRINO")+"?catalog=iceberg")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func TestTrinoReadsPinnedSnapshotsByFieldID(t *testing.T) {
	c, db := newCluster(t, testenv.Unique("pinned")), openTrino(t)
	table := c.namespace + ".t"
	c.Run("CREATE TABLE " + table + " AS SELECT 1 AS a, 2 AS b, 3 AS wide, 'old' AS gone WHERE false")
	c.agreeOnTrino("SELECT count(*), max(a) FROM " + table)
	c.Run("INSERT INTO " + table + " VALUES (1, 2, 5, 'old')")
	first := c.Table(table).Current().ID
	c.Run("INSERT INTO " + table + " VALUES (3, 4, 6, 'old')")
	// None of these makes a snapshot.
	for _, change := range []string{"RENAME COLUMN a TO c", "RENAME COLUMN b TO a", "RENAME COLUMN c TO b", "ADD COLUMN last INTEGER",
		"DROP COLUMN gone", "ADD COLUMN gone VARCHAR", "ALTER COLUMN wide SET DATA TYPE BIGINT"} {
		_, err := db.ExecContext(t.Context(), "ALTER TABLE "+table+" "+change)
		require.NoError(t, err, change)
	}
	c.agreeOnTrino("SELECT wide, gone, last FROM " + table + " WHERE wide > 5")
	require.Equal(t, [][]string{{"2", "1", "∅"}}, c.Run("SELECT a, b, gone FROM "+table+" WHERE b = 1").Rows)
	require.Contains(t, c.last().Profile.EngineReason, "renamed")
	c.agreeOnTrino(fmt.Sprintf("SELECT wide FROM %s AT (VERSION => %d)", table, first))
	require.Len(t, c.Run(fmt.Sprintf("SELECT wide FROM %s AT (VERSION => %d) WHERE gone = 'old'", table, first)).Rows, 1)
	// The next snapshot has the new names.
	c.Run("INSERT INTO " + table + " VALUES (9, 9, 9, 9, 'new')")
	for _, condition := range []string{"b = 1", "gone IS NULL"} {
		_, reason := c.agree("SELECT wide FROM "+table+" WHERE "+condition, false)
		require.Contains(t, reason, "another column")
	}
	_, err := db.ExecContext(t.Context(), "ALTER TABLE "+table+" RENAME COLUMN wide TO renamed")
	require.NoError(t, err)
	c.Run("INSERT INTO " + table + " VALUES (8, 8, 8, 8, 'new')")
	c.agreeOnTrino("SELECT renamed, last FROM " + table + " WHERE renamed = 5 AND last IS NULL")
}

func TestTrinoFiltersWidenedColumns(t *testing.T) {
	c, db := newCluster(t, testenv.Unique("widened")), openTrino(t)
	table := c.namespace + ".t"
	// Few values in many rows get a Bloom filter.
	rows := "SELECT (i % 5)::INTEGER AS n, (n / 2)::FLOAT AS f, n::DECIMAL(5, 2) AS d, {'f': f, 'n': n} AS s FROM range(5000) r(i)"
	c.Run("CREATE TABLE " + table + " AS " + rows)
	for column, wider := range map[string]string{"n": "BIGINT", "f": "DOUBLE", "d": "DECIMAL(25, 2)", "s.f": "DOUBLE", "s.n": "BIGINT"} {
		_, err := db.ExecContext(t.Context(), "ALTER TABLE "+table+" ALTER COLUMN "+column+" SET DATA TYPE "+wider)
		require.NoError(t, err)
	}
	c.Run("INSERT INTO " + table + " " + rows + " LIMIT 1")
	c.agreeOnTrino("SELECT count(*) FROM " + table + " WHERE n = 3 AND f = 1.5 AND d = 3 AND s.f = 1.5 AND s.n = 3")
	c.agreeOnTrino("SELECT count(*) FROM " + table + " WHERE n IN (SELECT max(n) FROM " + table + ")")
}

// gateway stands between us and Trino. While it is cut, it lets statements start and then drops them.
type gateway struct {
	cuts, statements atomic.Int64
	last             atomic.Pointer[string]
}

func (g *gateway) front(t *testing.T) func(*trino.Config) {
	return func(config *trino.Config) {
		target, err := url.Parse(config.URI)
		require.NoError(t, err)
		proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host // Trino's links keep the Host header's address.
		}}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				g.statements.Add(1)
				statement, _ := io.ReadAll(r.Body) // Trino refuses a part of one.
				g.last.Store(new(string(statement)))
				r.Body = io.NopCloser(bytes.NewReader(statement))
			} else if strings.Contains(r.URL.Path, "/executing/") && g.cuts.Add(-1) >= 0 {
				// The statement runs to its end, and nobody hears of it.
				for next := r.URL.Path; next != ""; {
					var page struct{ NextURI string }
					reply := httptest.NewRecorder()
					proxy.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, next, nil))
					_ = json.NewDecoder(reply.Body).Decode(&page) // Anything else ends the loop.
					next = page.NextURI
				}
				w.WriteHeader(http.StatusInternalServerError)
				_, _ = io.WriteString(w, "the coordinator has gone")
				return
			}
			proxy.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		config.URI = strings.Replace(config.URI, target.Host, server.Listener.Addr().String(), 1)
	}
}

func TestTrinoFailingLeavesNothingHalfWritten(t *testing.T) {
	var g gateway
	c := newCluster(t, testenv.Unique("failing"), g.front(t))
	table := c.namespace + ".events"
	panel := "SELECT region, sum(amount) FROM " + table + " GROUP BY 1"
	c.Run("CREATE TABLE " + table + " AS " + eventRows(0, 3000))

	g.cuts.Store(1)
	c.requireRefresh("CREATE REFLECTION r AS "+panel, "full", engine.Trino)
	require.EqualValues(t, 2, g.statements.Load())
	c.requireTidy()

	g.cuts.Store(1000)
	c.Run("INSERT INTO " + table + " " + eventRows(3000, 3000))
	for _, sql := range []string{"REFRESH REFLECTION r", "SELECT max(id) FROM " + table} {
		_, err := c.Try(query.Request{SQL: sql})
		require.Equal(t, fault.Unavailable, fault.CodeOf(err), err)
		require.ErrorContains(t, err, "Trino is unavailable")
	}
	c.requireTidy()
	require.Equal(t, []string{"r"}, c.Run(`/*+ choose_reflections(r) */ `+panel).Reflections)

	g.cuts.Store(0)
	c.requireRefresh("REFRESH REFLECTION r", "incremental", engine.Trino)
	c.Served("r", panel)
}

// A statement outlives a server that is killed, and its table then has no one to take it.
func TestTrinoLeavesNoStagingTableForGood(t *testing.T) {
	var g gateway
	c, db := newCluster(t, testenv.Unique("strays"), g.front(t)), openTrino(t)
	c.Run("CREATE TABLE " + c.namespace + ".events AS " + eventRows(0, 30))
	c.requireRefresh("CREATE REFLECTION r AS SELECT id FROM "+c.namespace+".events", "full", engine.Trino)
	create, folder := *g.last.Load(), strings.TrimPrefix(c.Service.Registry.Current().Reflections()[0].Version.Table.Location(), "file://")
	c.Run("DROP REFLECTION r")
	c.Restart() // Its files go first.
	for _, statement := range []string{create, strings.NewReplacer(c.Service.Registry.Installation(), "another", "_staging_", "_foreign_", folder, folder+"_foreign").Replace(create)} {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
	rowFiles := func() []string {
		files, _ := filepath.Glob(folder + "/data/*/data/*.parquet")
		return files
	}
	require.NotEmpty(t, rowFiles())

	c.Options.Service.Scheduler = scheduler.Config{Retention: 100 * time.Millisecond}
	c.Restart()
	require.Eventually(t, func() bool { return rowFiles() == nil }, patience, 100*time.Millisecond)
	tables, err := c.Lake.ListTables(t.Context(), c.Lake.ReflectionName(catalog.Name{}, ""))
	require.NoError(t, err)
	require.Len(t, tables, 1)
	require.Contains(t, tables[0].Table, "_foreign_")
}

func TestTrinoStopsWhatIsCancelled(t *testing.T) {
	c, db := newCluster(t, testenv.Unique("endless")), openTrino(t)
	table := c.namespace + ".t"
	c.Run("CREATE TABLE " + table + " AS SELECT i FROM range(3000) r(i)")
	await := func(wanted string) {
		t.Helper()
		require.Eventually(t, func() bool {
			var state string
			err := db.QueryRowContext(t.Context(), "SELECT state FROM system.runtime.queries WHERE source = 'iceblink' AND strpos(query, '"+
				c.namespace+"') > 0 ORDER BY created DESC LIMIT 1").Scan(&state)
			return err == nil && state == wanted
		}, patience, 100*time.Millisecond)
	}
	endless := fmt.Sprintf("SELECT max(a.i * b.i + c.i * d.i) FROM %s a, %[1]s b, %[1]s c, %[1]s d", table)
	for _, sql := range []string{endless, "CREATE REFLECTION r AS " + endless} {
		ctx, cancel := context.WithCancel(t.Context())
		failed := make(chan error, 1)
		go func() {
			_, err := c.Service.Run(ctx, query.Request{SQL: sql})
			failed <- err
		}()
		await("RUNNING")
		cancel()
		require.Equal(t, fault.Cancelled, fault.CodeOf(<-failed))
		await("FAILED")
	}
	c.requireTidy()

	// So does a client that stops reading.
	response, err := c.Service.Run(t.Context(), query.Request{SQL: fmt.Sprintf("SELECT a.i, b.i, c.i FROM %s a, %[1]s b, %[1]s c", table)})
	require.NoError(t, err)
	response.Result.Close()
	await("FAILED")
}
