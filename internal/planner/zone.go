package planner

import (
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// maxZoneBytes is more than the name of any zone has.
const maxZoneBytes = 64

// SetTimeZone makes the session's queries follow a zone of the IANA database.
// The default, "", is UTC. Definitions of reflections are always in UTC.
func (s *Session) SetTimeZone(name string) error {
	if plan.IsUTC(name) {
		return nil
	}
	if len(name) <= maxZoneBytes {
		if row := s.Row("SELECT min(name) FROM pg_timezone_names() WHERE lower(name) = " + plan.QuoteText(strings.ToLower(name))); row != nil && row[0].Valid {
			s.Env = s.InZone(row[0].String)
			return nil
		}
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	return fault.Errorf(fault.InvalidInput, "%.64q is not a time zone; write a name such as Europe/Berlin", name)
}

// inUTC sets the session's zone aside until restore is called.
func (s *Session) inUTC() (restore func()) {
	zoned := s.Env
	s.Env = s.InZone("")
	return func() { s.Env = zoned }
}
