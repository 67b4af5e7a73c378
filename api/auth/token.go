package auth

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// TokenEnv is the environment variable that holds the admin token.
const TokenEnv = "ICEBLINK_TOKEN"

// TokenPath returns where a data directory keeps its generated token.
func TokenPath(dataDir string) string { return filepath.Join(dataDir, "token") }

// ReadToken returns the admin token from the environment, or else from dataDir.
// With neither, the error is fs.ErrNotExist.
func ReadToken(dataDir string) (string, error) {
	if token := strings.TrimSpace(os.Getenv(TokenEnv)); token != "" {
		return token, nil
	}
	content, err := os.ReadFile(TokenPath(dataDir))
	if err != nil {
		return "", fmt.Errorf("read the token: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("read the token: %s is empty: %w", TokenPath(dataDir), fs.ErrNotExist)
	}
	return token, nil
}

// EnsureToken is ReadToken, but generates a token if there is none.
func EnsureToken(dataDir string) (string, error) {
	token, err := ReadToken(dataDir)
	if !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token = rand.Text()
	// An empty file that is there already may be readable by others.
	if err := os.RemoveAll(TokenPath(dataDir)); err != nil {
		return "", fmt.Errorf("replace the token: %w", err)
	}
	if err := os.WriteFile(TokenPath(dataDir), []byte(token+"\n"), 0o600); err != nil {
		return "", fmt.Errorf("save the token: %w", err)
	}
	return token, nil
}
