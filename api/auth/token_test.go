package auth

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTokenIsGeneratedOnceAndPrivate(t *testing.T) {
	t.Setenv(TokenEnv, "")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(TokenPath(dir), nil, 0o644))
	first, err := EnsureToken(dir)
	require.NoError(t, err)
	second, err := EnsureToken(dir)
	require.NoError(t, err)
	assert.NotEmpty(t, first)
	assert.Equal(t, first, second)
	info, err := os.Stat(TokenPath(dir))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestEnvironmentTokenIsNotSaved(t *testing.T) {
	t.Setenv(TokenEnv, "secret")
	dir := t.TempDir()
	token, err := EnsureToken(dir)
	require.NoError(t, err)
	assert.Equal(t, "secret", token)
	assert.NoFileExists(t, TokenPath(dir))
}
