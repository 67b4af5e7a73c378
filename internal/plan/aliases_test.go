package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/query/querytest"
)

func TestAliasesThatDoubleAreRefusedPastTheLimit(t *testing.T) {
	w := querytest.New(t, querytest.Options{})
	doubling := func(times int) string {
		sql := "SELECT 1::BIGINT AS x0"
		for i := range times {
			sql += fmt.Sprintf(", x%d + X%[1]d AS x%d", i, i+1)
		}
		return sql
	}
	require.Equal(t, "1024", w.Run(doubling(10)).Value("x10"))
	for _, sql := range []string{doubling(16), doubling(90), "FROM (" + doubling(30) + ")"} {
		_, err := w.Try(query.Request{SQL: sql})
		require.Equal(t, fault.LimitExceeded, fault.CodeOf(err), err)
		require.ErrorContains(t, err, "aliases")
	}
}
