package blob

import (
	"os"
	"path/filepath"
)

// ReplaceFile gives a local file new content. A crash leaves the old or the new.
func ReplaceFile(path string, data []byte) error {
	next := path + ".new"
	err := os.WriteFile(next, data, 0o644)
	if err == nil {
		err = syncPath(next, false)
	}
	if err == nil {
		err = os.Rename(next, path)
	}
	if err != nil {
		return err
	}
	return syncPath(filepath.Dir(path), true)
}
