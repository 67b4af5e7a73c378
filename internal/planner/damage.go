package planner

import (
	"errors"
	"io/fs"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections"
)

// IsLost reports whether an error means that a file is damaged or gone, so that
// trying again will not help.
func IsLost(err error) bool {
	return fault.Is(err, fault.Corrupt) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, catalog.ErrHistoryGone)
}

// checkStorage reads all of a candidate's files.
func (s *Session) checkStorage(c *candidate) error {
	if err := c.files.Verify(s.ctx); err != nil {
		return err
	}
	all := plan.Filtered(s.StoredRows(c.bound, c.files))
	all.Where = []plan.Expr{plan.Fn(plan.OpEqual, plan.Fn("hash", plan.Exprs(all.Cols)...), plan.Number("0"))}
	_, err := s.Count(all)
	return err
}

// suspect has a reflection rebuilt if reading its storage failed for good.
func (s *Session) suspect(r *reflections.Reflection, err error) {
	if IsLost(err) {
		s.Registry.Condemn(r, err)
	}
}
