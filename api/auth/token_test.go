package auth

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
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

func TestGuard(t *testing.T) {
	guard := NewGuard("secret")
	assert.NoError(t, guard.Check("Bearer secret"))
	assert.NoError(t, guard.Check("bearer  secret"))
	for _, header := range []string{"", "secret", "Bearer", "Bearer ", "Bearer secre", "Bearer secrets", "Basic secret"} {
		assert.Equal(t, fault.Unauthenticated, fault.CodeOf(guard.Check(header)), header)
	}
	assert.Error(t, NewGuard("").Check("Bearer "))
}
