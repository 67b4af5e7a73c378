package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/reflections/advisor"
)

func TestAdvise(t *testing.T) {
	startServer(t)
	ok := func(stdin string, args ...string) outcome {
		t.Helper()
		out := iceblink(t, stdin, args...)
		require.Zero(t, out.code, out.stderr)
		return out
	}
	const query = "SELECT kind, count(*) FROM logs.events WHERE app = 1 GROUP BY 1;\n"
	ok("CREATE SCHEMA logs; CREATE TABLE logs.events AS SELECT range % 7 AS app, range % 3 AS kind FROM range(9000)", "sql")
	assert.Contains(t, ok("", "advise").stdout, "no query on an Iceberg table yet")

	fromFile := ok("SELEC oops;\n"+query, "advise", "-")
	assert.Contains(t, fromFile.stderr, "Skipped the statement at line 1")
	ok(fromFile.stdout, "sql")
	assert.Contains(t, ok("", "advise", "ledger").stdout, "events_by_app_kind")
	ok("DROP REFLECTION events_by_app_kind;"+query+query, "sql")

	var advice advisor.Advice
	require.NoError(t, json.Unmarshal([]byte(ok("", "advise", "--json", "--create", "--budget", "1MB").stdout), &advice))
	require.Len(t, advice.Recommendations, 1)
	assert.EqualValues(t, 21, advice.Recommendations[0].Rows)
	assert.Contains(t, ok("SHOW REFLECTIONS", "sql").stdout, advice.Recommendations[0].Name)

	assert.Contains(t, ok("", "advise", "autopilot", "on", "--budget", "2GB").stderr, "is on. Its reflections take 0 B of 2.0 GB")
	assert.Contains(t, iceblink(t, "", "advise", "--budget", "lots").stderr, "the budget cannot be")
	assert.Contains(t, iceblink(t, "", "advise", "ledger", "--window", "1s").stderr, "window must be")

	// The advisor knows everyone's queries, so a reader gets nothing from it.
	t.Setenv(auth.TokenEnv, strings.TrimSpace(ok("", "tokens", "create", "analyst").stdout))
	ok(query, "sql")
	for _, args := range [][]string{
		{"advise"}, {"advise", "-"}, {"advise", "ledger"}, {"advise", "autopilot"}, {"sql", "RECOMMEND REFLECTIONS"}, {"sql", "FROM sys.ledger"},
	} {
		out := iceblink(t, query, args...)
		assert.Contains(t, out.stderr, "admin", args)
		assert.Empty(t, out.stdout, args)
	}
}
