package rest_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// cutTo drops from a reply the fields that its example leaves out.
func cutTo(example, reply any) any {
	switch reply := reply.(type) {
	case object:
		shown, _ := example.(object)
		kept := object{}
		for name, value := range shown {
			kept[name] = cutTo(value, reply[name])
		}
		return kept
	case []any:
		shown, _ := example.([]any)
		for i := range min(len(shown), len(reply)) {
			reply[i] = cutTo(shown[i], reply[i])
		}
	}
	return reply
}

func TestTheManualsExamplesGiveWhatItShows(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the examples need curl")
	}
	page, err := os.ReadFile("../../docs/api.md")
	require.NoError(t, err)
	script := "set -e\n"
	var shown [][]string
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if block[1] == "sh" {
			script += block[2]
		} else {
			script, shown = script+"printf '\\f'\n", append(shown, block)
		}
	}
	admin := start(t)
	shell := exec.CommandContext(t.Context(), "sh", "-c", script)
	shell.Dir, shell.Stderr = t.TempDir(), t.Output()
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "ICEBLINK_URL=" + admin.server.URL(), "ICEBLINK_TOKEN=" + admin.token}
	output, err := shell.Output()
	require.NoError(t, err, "%s", output)
	require.NotEmpty(t, shown)
	for i, got := range strings.Split(string(output), "\f")[:len(shown)] {
		if shown[i][1] == "csv" {
			assert.Equal(t, shown[i][2], strings.ReplaceAll(got, "\r", ""))
			continue
		}
		var example, reply any
		require.NoError(t, json.Unmarshal([]byte(shown[i][2]), &example))
		require.NoError(t, json.Unmarshal([]byte(got), &reply), got)
		assert.Equal(t, example, cutTo(example, reply))
	}
}
