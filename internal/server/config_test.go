package server

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
)

func readConfigText(t *testing.T, text string) (Config, error) {
	path := filepath.Join(t.TempDir(), "iceblink.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return ReadConfig(path)
}

func TestConfigOverridesDefaults(t *testing.T) {
	got, err := readConfigText(t, `
http: 127.0.0.1:9000
log_level: debug
memory_limit: 2GiB
hot_size: 1000
threads: 3
catalogs:
  - name: prod
    type: rest
    timeout: 5s
    writable: true
    properties:
      s3.path-style-access: true
      credential: ${SECRET}
`)
	require.NoError(t, err)
	want := DefaultConfig()
	want.HTTP, want.LogLevel, want.MemoryLimit, want.HotSize, want.Threads = "127.0.0.1:9000", slog.LevelDebug, 2<<30, 1000, 3
	want.Lake.Catalogs = []catalog.Connection{{Name: "prod", Type: "rest", Timeout: 5 * time.Second, Writable: true,
		Properties: map[string]string{"s3.path-style-access": "true", "credential": "${SECRET}"}}}
	assert.Equal(t, want, got)

	got, err = readConfigText(t, "# nothing\n")
	require.NoError(t, err)
	assert.Equal(t, DefaultConfig(), got)
}

func TestBadConfigNamesTheSetting(t *testing.T) {
	for text, want := range map[string]string{
		"htp: x":                             "htp",
		"token: secret":                      "token",
		"hot_size: lots":                     "hot_size",
		"catalogs: [{name: a, timeout: 30}]": "timeout",
		"catalogs: [{nme: a}]":               "nme",
		"a: [":                               "line 1",
	} {
		_, err := readConfigText(t, text)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.InvalidInput, fault.CodeOf(err))
	}
}
