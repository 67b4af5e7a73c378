package planner_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query/querytest"
)

func TestTablesWhoseNamesDifferOnlyInCaseStayApart(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	w.Run("CREATE SCHEMA db", "CREATE TABLE db.logs AS SELECT 1 AS n", "CREATE TABLE db.other AS SELECT 20 AS n",
		"CREATE REFLECTION total AS SELECT sum(n) FROM db.logs")
	require.Equal(t, "1", w.Served("total", "SELECT sum(n) AS s FROM db.LOGS").Value("s"))

	require.NoError(t, w.Outsider.Point(t.Context(), "db.LOGS", w.Table("db.other").MetadataLocation()))
	require.Equal(t, "20", w.Same("SELECT sum(n) AS s FROM db.LOGS").Value("s"))
	require.Equal(t, "21", w.Same("SELECT sum(n) AS s FROM (FROM db.logs UNION ALL FROM db.LOGS)").Value("s"))
	require.Equal(t, "21", w.Same("SELECT sum(n) AS s FROM (FROM db.LOGS UNION ALL FROM db.logs)").Value("s"))
}
