package interop

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/engine/trino"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/internal/testenv"
	"github.com/iceblink/iceblink/scheduler"
)

// sharedLake returns the settings for the catalog that Trino is on, and for Trino itself.
func sharedLake(t *testing.T) (catalog.Config, trino.Config) {
	cluster := trino.Config{URI: testenv.Need(t, "TRINO"), Catalogs: map[string]string{"lake": "iceberg"}, Threshold: "0"}
	return catalog.Config{
		Catalogs:    []catalog.Connection{{Name: "lake", Type: "sql", URI: testenv.Need(t, "POSTGRES"), Warehouse: testenv.Need(t, "WAREHOUSE"), Writable: true}},
		Reflections: catalog.Placement{Namespace: testenv.Unique("reflections")},
	}, cluster
}

// cluster is a service that sends Trino all that it can, with a namespace to itself.
type cluster struct {
	*querytest.World
	namespace string
}

func newCluster(t *testing.T, namespace string, adjust ...func(*trino.Config)) cluster {
	lake, config := sharedLake(t)
	for _, f := range adjust {
		f(&config)
	}
	w := querytest.New(t, querytest.Options{Lake: lake, Service: query.Config{Trino: config, Scheduler: scheduler.Config{Off: true}}})
	w.Run("CREATE SCHEMA " + namespace)
	return cluster{w, namespace}
}

func (c cluster) in(t *testing.T) cluster { return cluster{c.In(t), c.namespace} }

// copyTables moves tables from the engine's memory into the lake.
func (c cluster) copyTables(schema string, names ...string) {
	for _, name := range names {
		_, err := c.Service.Load(c.Context(), c.namespace+"."+name, "FROM "+schema+"."+name)
		require.NoError(c, err)
	}
}

// last returns the latest statement's entry in the history.
func (c cluster) last() store.Profiled {
	queries, err := c.Service.Queries(c.Context(), store.QueryFilter{Limit: 1})
	require.NoError(c, err)
	last, err := c.Service.Query(c.Context(), queries[0].ID)
	require.NoError(c, err)
	return last
}

// agree requires one answer from both engines, and returns where the query ran when Trino was asked for.
func (c cluster) agree(sql string, ordered bool) (engine.Name, string) {
	c.Helper()
	want, got := c.Run("/*+ engine(duckdb) no_reflections */ "+sql), c.Run("/*+ engine(trino) no_reflections */ "+sql)
	last := c.last()
	require.Empty(c, got.Difference(want), sql)
	for i := 0; ordered && i < len(want.Rows); i++ {
		row := func(a *querytest.Answer) *querytest.Answer {
			return &querytest.Answer{Fields: a.Fields, Rows: a.Rows[i : i+1]}
		}
		require.Empty(c, row(got).Difference(row(want)), "row %d of %s", i, sql)
	}
	return engine.Name(last.Engine), last.Profile.EngineReason
}

func (c cluster) agreeOnTrino(sql string) {
	c.Helper()
	ran, reason := c.agree(sql, false)
	require.Equal(c, engine.Trino, ran, "%s\n%s", sql, reason)
}

// requireRefresh runs a statement that refreshes, and checks its mode and engine.
func (c cluster) requireRefresh(sql, mode string, on engine.Name) *querytest.Answer {
	c.Helper()
	answer := c.Run(sql)
	require.Equal(c, fmt.Sprint(mode, " on ", on), answer.Value("mode")+" on "+answer.Value("engine"), "%s\n%v", sql, answer.Rows)
	return answer
}

func script(t *testing.T, path string, replacements ...string) []*syntax.Text {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	statements, err := syntax.LexScript(strings.NewReplacer(replacements...).Replace(string(content)))
	require.NoError(t, err)
	return statements
}
