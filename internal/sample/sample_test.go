package sample_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

func TestDemoRunsAgainOnItsOwnData(t *testing.T) {
	_, c := servertest.Start(t, servertest.Config(t))
	demo, err := sample.NewDemo("security", 0.01)
	require.NoError(t, err)
	for _, events := range []string{"50500", "51005"} {
		var out strings.Builder
		query, err := demo.Run(t.Context(), c, &out)
		require.NoError(t, err, out.String())
		assert.Contains(t, out.String(), events+" sign-ins")
		assert.Contains(t, out.String(), "incremental")
		assert.Len(t, servertest.Rows(t, c, query), 5)
		assert.Equal(t, [][]string{{events}}, servertest.Rows(t, c, "SELECT count(DISTINCT event_id) FROM security.auth_events"))
	}
	assert.Empty(t, servertest.Rows(t, c, "SELECT sql FROM sys.queries WHERE state = 'failed'"))
	assert.Equal(t, [][]string{{"100.64.0.7"}}, servertest.Rows(t, c, "SELECT ip FROM security.ip_reputation WHERE ip = '"+sample.Address(199_992)+"'"))
}

func TestEveryVariantOfAPanelIsNew(t *testing.T) {
	end := sample.NewSecurity(1).End
	for _, panel := range sample.Dashboard {
		texts := map[string]bool{}
		for variant := range sample.Variants {
			texts[panel.SQL(end, variant)] = true
		}
		assert.Len(t, texts, sample.Variants, panel.Title)
	}
}
