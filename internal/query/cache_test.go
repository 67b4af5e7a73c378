package query_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

func TestTheCacheCountsThePlansThatItKeeps(t *testing.T) {
	limits := query.DefaultLimits
	limits.CacheSize = 16 * 16 << 10 // One answer may take 16 KiB.
	w := querytest.New(t, querytest.Options{Service: query.Config{Limits: limits}})
	w.Run("CREATE SCHEMA db", "CREATE TABLE db.narrow AS SELECT 1 AS k", "CREATE TABLE db.wide AS SELECT 1 AS k"+strings.Repeat(", 1 AS spare", 200),
		"CREATE VIEW db.long AS FROM db.narrow WHERE k IN (1"+strings.Repeat(", 2", 1000)+")")
	for table, fits := range map[string]bool{"narrow": true, "wide": false, "long": false} {
		for _, cached := range []bool{false, fits} {
			response, err := w.Service.Run(t.Context(), query.Request{SQL: "SELECT k FROM db." + table})
			require.NoError(t, err)
			_, err = querytest.Collect(response.Result)
			require.NoError(t, err)
			require.Equal(t, cached, response.Cached, table)
		}
	}
}
