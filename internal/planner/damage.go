package planner

import (
	"errors"
	"io/fs"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
)

// IsLost reports whether an error means that a file is damaged or gone, so that
// trying again will not help.
func IsLost(err error) bool {
	return fault.Is(err, fault.Corrupt) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, catalog.ErrHistoryGone)
}
