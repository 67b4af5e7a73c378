package planner

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/rewrite"
)

// Choice limits and steers the use of reflections.
type Choice struct {
	None bool
	// Consider, if not nil, are the only ones to consider.
	Consider, Exclude, Choose []string
	// Exact overrides the reflections' max_staleness, but not the session's.
	Exact bool
	// Engine runs a query that no reflection serves.
	Engine engine.Name
}

func named(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return syntax.SameName(n, name) })
}

// candidate is a reflection that can be offered to the rewriter.
type candidate struct {
	rewrite.Candidate
	reflection *reflections.Reflection
	bound      *Bound
	files      *catalog.FileSet
	// diff is set once the candidate has matched, if it must be topped up.
	diff *Diff
	// age is how old its answer is, if it is used as it is.
	age time.Duration
	// currentAt holds the snapshot of each dependency, if the candidate is shared between sessions.
	currentAt []*catalog.Snapshot
}

// candidates returns the reflections on a plan's tables that might serve it,
// and a verdict on each of the others.
func (s *Session) candidates(root plan.Relation, choice Choice) ([]*candidate, []rewrite.Verdict) {
	var tables []string
	for _, scan := range plan.Scans(root) {
		if !slices.Contains(tables, scan.Table.ID) {
			tables = append(tables, scan.Table.ID)
		}
	}
	defer s.inUTC()()
	var usable []*candidate
	var verdicts []rewrite.Verdict
	var seen map[*reflections.Reflection]bool
	if len(tables) > 1 {
		seen = map[*reflections.Reflection]bool{}
	}
	for _, table := range tables {
		for _, r := range s.Set.On(table) {
			if seen[r] {
				continue
			} else if seen != nil {
				seen[r] = true
			}
			c, reason := s.candidate(r, tables, choice)
			if reason == nil {
				usable = append(usable, c)
			} else {
				verdicts = append(verdicts, rewrite.Verdict{Reflection: r.Name, Reason: reason})
			}
		}
	}
	return usable, verdicts
}

func (s *Session) candidate(r *reflections.Reflection, tables []string, choice Choice) (*candidate, *rewrite.Reason) {
	switch {
	case r.Disabled:
		return nil, rewrite.Because(rewrite.Excluded, "it is disabled")
	case named(choice.Exclude, r.Name) || choice.Consider != nil && !named(choice.Consider, r.Name) && !named(choice.Choose, r.Name):
		return nil, rewrite.Because(rewrite.Excluded, "a hint excludes it")
	case r.Damage != nil:
		return nil, rewrite.Because(rewrite.Unavailable, "its storage cannot be used until it is refreshed: %v", r.Damage)
	case !r.Ready():
		return nil, rewrite.Because(rewrite.Unavailable, "its first build has not finished")
	}
	// Asking the catalog about a table that the query does not read is worth it
	// only if the reflection may do without that table.
	for _, source := range r.Version.Sources {
		if r.Version.Lossless == nil && !slices.Contains(tables, source.UUID) {
			return nil, rewrite.ExtraTable(DisplayName(source.Table()))
		}
	}
	if c := s.stillCurrent(r); c != nil && !named(choice.Choose, r.Name) {
		return c, nil
	}
	bound, err := s.BindDefinition(r)
	if err != nil {
		return nil, rewrite.Because(rewrite.Unavailable, "it is invalid: %v", err)
	}
	if why := s.Unfit(bound, r.Version); why != "" {
		return nil, rewrite.Because(rewrite.Unavailable, "it must be rebuilt: %s", why)
	}
	c := &candidate{reflection: r, bound: bound, Candidate: rewrite.Candidate{
		Name: r.Name, Shape: bound.Shape, Table: &plan.Table{ID: r.ID, Name: r.Name, Fields: bound.Shape.Fields},
		Folded: r.Version.Unfolded == 0 || !bound.Shape.Additive(), Lossless: r.Version.Lossless, Preferred: named(choice.Choose, r.Name),
	}}
	if c.files, err = r.Version.Table.Current().Files(s.ctx); err != nil {
		s.suspect(r, err)
		return nil, rewrite.Because(rewrite.Unavailable, "its storage cannot be read: %v", err)
	}
	if r.Version.KeptFrom != nil {
		c.Kept = &rewrite.Kept{Key: r.Version.KeptKey, From: *r.Version.KeptFrom}
	}
	if !s.IsBehind(bound, r.Version) {
		s.keepCurrent(c)
		return c, nil
	}
	if age := s.Lag(bound, r.Version); age < s.maxStaleness || !choice.Exact && age < r.Options.MaxStaleness {
		c.age = age
		return c, nil
	}
	c.Folded, c.Lossless, c.WasLossless = !bound.Shape.Additive(), nil, c.Lossless
	c.CatchUp = func() (float64, *rewrite.Reason) { return s.catchUp(c) }
	return c, nil
}

// keepCurrent shares a candidate that needs no top-up, and so never changes,
// with the sessions that see the same snapshots.
func (s *Session) keepCurrent(c *candidate) {
	if c.Preferred {
		return
	}
	for _, d := range c.bound.depends {
		c.currentAt = append(c.currentAt, s.byUUID[d.uuid].snapshot)
	}
	c.bound.current.Store(c)
}

// stillCurrent returns the shared candidate, or nil. A change of rows or schema
// gives a table another *Snapshot, and any change to a reflection another *Reflection.
func (s *Session) stillCurrent(r *reflections.Reflection) *candidate {
	cached, ok := s.bound.Load(r.ID)
	if !ok {
		return nil
	}
	b := cached.(*Bound)
	c := b.current.Load()
	if c == nil || c.reflection != r || b.viewEpoch != s.Set.ViewEpoch {
		return nil
	}
	for i, d := range b.depends {
		if pinned := s.byUUID[d.uuid]; pinned == nil || pinned.snapshot != c.currentAt[i] {
			return nil
		}
	}
	return c
}

// Lag returns how long ago a version that is behind was last current: since the
// first commit that it lacks, or else since its refresh began.
func (s *Session) Lag(b *Bound, version *reflections.Version) time.Duration {
	since := s.Now
	for _, table := range s.Sources(b) {
		state, _ := version.Source(table.UUID())
		snapshot := table.Current()
		if snapshot.ID == state.SnapshotID {
			continue
		}
		var err error
		for err == nil && snapshot.ParentID() != state.SnapshotID {
			snapshot, err = table.At(snapshot.ParentID())
		}
		if err != nil || snapshot.Time().Before(version.Started()) {
			return max(s.Now.Sub(version.Started()), time.Millisecond)
		}
		if snapshot.Time().Before(since) {
			since = snapshot.Time()
		}
	}
	return max(s.Now.Sub(since), time.Millisecond)
}

func (s *Session) catchUp(c *candidate) (cost float64, reason *rewrite.Reason) {
	defer s.inUTC()()
	var err error
	if c.diff == nil {
		c.diff, err = s.Diff(c.bound, c.reflection.Version)
	}
	if err == nil && !s.hot.has(slot{c.bound.ID, "added"}, c.diff.key()) && c.diff.Changes != nil {
		cost, err = c.diff.Cost()
	}
	if rebuild := (*RebuildError)(nil); errors.As(err, &rebuild) {
		return 0, rewrite.Because(rewrite.Behind, "it is behind its sources and cannot be topped up, since %v; refresh it", err)
	} else if err != nil {
		return 0, rewrite.Because(rewrite.Behind, "it is behind its sources, and the change cannot be read: %v", err)
	}
	return cost, nil
}

// sortFields returns the storage fields that the files are sorted by, with 0 for a transform.
func (c *candidate) sortFields() []int {
	order := SortOrder(c.reflection, c.bound)
	fields := make([]int, len(order))
	for at, term := range order {
		if i := c.Shape.FieldIndex(SortColumn(term)); i >= 0 {
			fields[at] = c.files.Fields()[i].ID
		}
	}
	return fields
}

// WithoutDirection cuts ASC or DESC off a sort term.
func WithoutDirection(term string) string {
	if at := strings.LastIndexByte(term, ' '); at > 0 && named([]string{"asc", "desc"}, term[at+1:]) {
		return strings.TrimSpace(term[:at])
	}
	return term
}

// SortColumn returns the name that a sort term has, if it is a plain column.
func SortColumn(term string) string { return strings.Trim(WithoutDirection(term), `"`) }

// SortOrder is how a reflection's files are sorted: as its option says, else as
// a raw definition orders its rows, else by an aggregation's first time key.
func SortOrder(r *reflections.Reflection, b *Bound) []string {
	if r.Options.SortBy != nil {
		return r.Options.SortBy
	}
	var terms []string
	for _, order := range b.Shape.OrderBy {
		term := plan.QuoteName(b.Shape.Fields[plan.IndexOf(b.Shape.Keys, order.Expr)].Name)
		if order.Descending {
			term += " DESC"
		}
		terms = append(terms, term)
	}
	for _, field := range b.Shape.Clustering() {
		terms = append(terms, plan.QuoteName(b.Shape.Fields[field].Name))
	}
	return terms
}

// storageFilter restates a filter on the shape's fields on the storage table's.
func (c *candidate) storageFilter(filter plan.Filter) plan.Filter {
	if filter.FieldID > 0 {
		stored := c.files.Fields()[filter.FieldID-1]
		if stored.Type != c.Shape.Fields[filter.FieldID-1].Type {
			return plan.Filter{}
		}
		filter.FieldID = stored.ID
	}
	filter.Operands = slices.Clone(filter.Operands)
	for i, operand := range filter.Operands {
		filter.Operands[i] = c.storageFilter(operand)
	}
	return filter
}
