package server

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readText(t *testing.T, yaml string) Config {
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(yaml), 0o600))
	cfg, err := ReadConfig(path)
	require.NoError(t, err, yaml)
	return cfg
}

func TestTheManualsExampleAndDefaultsAreRight(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	example := readText(t, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(page))[1])
	assert.Equal(t, 5*time.Minute, example.Limits.Timeout)
	assert.Equal(t, "/etc/iceblink/key.pem", example.TLS.Key)

	topLevel := regexp.MustCompile("(?s)## Server.*## Background").Find(page)
	defaults := regexp.MustCompile("(?m)^\\| `(\\w+)` \\| `([^`]+)` \\|").FindAllStringSubmatch(string(topLevel), -1)
	require.Greater(t, len(defaults), 10)
	for _, row := range defaults {
		assert.Equal(t, DefaultConfig(), readText(t, row[1]+": "+row[2]), row[1])
	}
}

func TestLimitsThatWouldStopEverythingAreRefused(t *testing.T) {
	require.NoError(t, readText(t, "{result_cache_size: 0, max_queued_queries: 0, query_timeout: 0s}").Limits.Check())
	for _, yaml := range []string{"max_running_queries: 0", "history_size: 0"} {
		assert.Error(t, readText(t, yaml).Limits.Check(), yaml)
	}
}

func TestNegativeSettingsAreRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	for key, yaml := range map[string]string{
		"workers": "scheduler: {workers: -1}", "poll": "scheduler: {poll: -1s}", "threads": "threads: -2.0", "query_timeout": "query_timeout: -1s",
		"max_queued_queries": "max_queued_queries: -1", "timeout": "catalogs: [{name: a, timeout: -1m}]",
	} {
		require.NoError(t, os.WriteFile(path, []byte(yaml), 0o600))
		_, err := ReadConfig(path)
		require.ErrorContains(t, err, key)
		assert.ErrorContains(t, err, "negative")
	}
	assert.Equal(t, "-1", readText(t, "catalogs: [{properties: {retries: -1}}]").Lake.Catalogs[0].Properties["retries"])
}
