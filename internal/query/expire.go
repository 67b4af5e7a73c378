package query

import (
	"context"
	"fmt"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/units"
)

// expireSnapshots is ALTER TABLE ... EXECUTE expire_snapshots, as Trino spells it.
type expireSnapshots struct {
	path      []string
	threshold string
}

func (c *cursor) expireSnapshots(path []string) command {
	expire := expireSnapshots{path, "7d"}
	if c.expect("expire_snapshots"); !c.accept("(") || c.accept(")") {
		return expire
	}
	if !c.accept("retention_threshold", "=", ">") {
		c.expected("retention_threshold => an age")
	}
	if c.done() || c.Tokens[c.at].Kind != syntax.String {
		c.expected("an age in single quotes, such as '7d'")
		return nil
	}
	expire.threshold = c.Tokens[c.at].Value()
	c.at++
	c.expect(")")
	return expire
}

func (c expireSnapshots) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	age, err := units.ParseDuration(c.threshold)
	if err != nil {
		return nil, fault.Errorf(fault.InvalidQuery, "retention_threshold must be an age such as '7d', '12h' or '0s', not %.40q", c.threshold)
	}
	session := s.Session(ctx, 0)
	defer session.Close()
	table, err := s.target(session, c.path)
	if err != nil {
		return nil, err
	}
	// A reflection that is behind needs the snapshot that it last took in, or it would be rebuilt.
	var keep []int64
	for _, r := range session.Set.Reflections() {
		if r.Version == nil {
			continue
		}
		if state, ok := r.Version.Source(table.UUID()); ok {
			keep = append(keep, state.SnapshotID)
		}
	}
	expired, err := s.Lake.Reclaim(ctx, table.Name(), time.Now().Add(-age), keep...)
	return status(fmt.Sprintf("expired %d of %d snapshots", expired, len(table.Snapshots()))), err
}
