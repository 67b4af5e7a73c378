package planner

import (
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
)

// maxZoneBytes is more than the name of any zone has.
const maxZoneBytes = 64

// IsUTC reports whether a zone's name stands for the default.
func IsUTC(name string) bool {
	return name == "" || strings.EqualFold(name, "UTC") || strings.EqualFold(name, "Etc/UTC")
}

// SetTimeZone makes the session's queries follow a zone of the IANA database.
// The default, "", is UTC. Definitions of reflections are always in UTC.
func (s *Session) SetTimeZone(name string) error {
	if IsUTC(name) {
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

// bucketsInstants reports whether a shape has a key that groups TIMESTAMPTZ values.
// The edges of a range would be put in such buckets under the session's zone.
func bucketsInstants(shape *layout.Shape) bool {
	for key, bucket := range shape.Buckets {
		if bucket.Type == plan.TimestampTZ && bucket.Base != shape.Keys[key] {
			return true
		}
	}
	return false
}

// inUTC sets the session's zone aside until restore is called.
func (s *Session) inUTC() (restore func()) {
	zoned := s.Env
	s.Env = s.InZone("")
	return func() { s.Env = zoned }
}
