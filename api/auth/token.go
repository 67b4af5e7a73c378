package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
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

// Guard checks credentials. The zero Guard admits nobody.
type Guard struct{ admin [sha256.Size]byte }

// NewGuard returns a guard that admits the holder of adminToken.
func NewGuard(adminToken string) Guard { return Guard{sha256.Sum256([]byte(adminToken))} }

// Check verifies the value of an Authorization header. Comparing digests keeps
// the time that it takes from showing anything of the token, its length too.
func (g Guard) Check(authorization string) error {
	scheme, token, _ := strings.Cut(authorization, " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return fault.Errorf(fault.Unauthenticated, `send the header "Authorization: Bearer TOKEN"`)
	}
	if digest := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(digest[:], g.admin[:]) != 1 {
		return fault.Errorf(fault.Unauthenticated, "the token is not valid")
	}
	return nil
}
