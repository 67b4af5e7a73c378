package server_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

var sqlExample = regexp.MustCompile("(?s)```sql\n(.*?)```")

func TestTheManualsStatementsRun(t *testing.T) {
	_, c := servertest.Start(t, servertest.Config(t))
	require.NoError(t, sample.NewSecurity(1000).CreateTable(t.Context(), c, "auth_events"))
	for _, page := range []string{"README.md", "docs/getting-started.md", "docs/reflections.md", "docs/refresh.md"} {
		text, err := os.ReadFile("../../" + page)
		require.NoError(t, err)
		examples := sqlExample.FindAllStringSubmatch(string(text), -1)
		require.NotEmpty(t, examples, page)
		for _, example := range examples {
			for statement := range strings.SplitSeq(strings.TrimSuffix(example[1], ";\n"), ";\n") {
				reply, err := c.Run(t.Context(), statement)
				require.NoError(t, err, statement)
				if strings.Contains(statement, "-- Served by it") || strings.Contains(statement, "WHERE status >= 500") {
					require.NotEmpty(t, reply.Acceleration.Reflections, statement)
				}
			}
		}
	}
}
