package catalog

import "os"

// ScratchDir returns a new directory that the engine may write in. The caller
// removes it; what a crash leaves goes at the next start.
func (l *Lake) ScratchDir() (string, error) {
	if err := os.MkdirAll(l.caches.stagingDir(), 0o755); err != nil {
		return "", err
	}
	return os.MkdirTemp(l.caches.stagingDir(), "scratch")
}
