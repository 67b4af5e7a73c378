package rewrite

import (
	"fmt"
	"slices"

	"github.com/iceblink/iceblink/internal/plan"
)

// Code is a stable name for why a reflection was or was not used.
type Code string

// The codes, from the earliest test that a candidate can fail to success.
const (
	Excluded       Code = "excluded"
	Unavailable    Code = "unavailable"
	OtherZone      Code = "other_zone"
	OtherTables    Code = "other_tables"
	KeptAsText     Code = "kept_as_text"
	OtherJoin      Code = "other_join"
	NarrowerFilter Code = "narrower_filter"
	NeedsDetail    Code = "needs_detail"
	MissingColumn  Code = "missing_column"
	CoarserGrain   Code = "coarser_grain"
	MissingMeasure Code = "missing_measure"
	RowsCut        Code = "rows_cut"
	OrderDependent Code = "order_dependent"
	NotTried       Code = "not_tried"
	Behind         Code = "behind"
	Costlier       Code = "costlier"
	Cheapest       Code = "cheapest"
	Hinted         Code = "hinted"
	Failed         Code = "failed"
)

var progress = []Code{
	Excluded, Unavailable, OtherZone, OtherTables, KeptAsText, OtherJoin, NarrowerFilter, NeedsDetail, MissingColumn, CoarserGrain,
	MissingMeasure, RowsCut, OrderDependent, NotTried, Behind, Costlier, Cheapest, Hinted, Failed,
}

// Reason is a code and a sentence. The sentence is put together only when asked
// for, since most are never read.
type Reason struct {
	Code   Code
	format string
	args   []any
}

// Because returns a reason. Arguments that are expressions print as SQL.
func Because(code Code, format string, args ...any) *Reason { return &Reason{code, format, args} }

// ExtraTable is the reason against a reflection that reads a table which the query does not.
func ExtraTable(name string) *Reason {
	return Because(OtherTables, "it also reads %s, in a join that may drop or repeat rows; define one without that table", name)
}

func (r *Reason) String() string {
	args := slices.Clone(r.args)
	for i, arg := range args {
		if e, ok := arg.(plan.Expr); ok {
			args[i] = plan.Display(e)
		}
	}
	return fmt.Sprintf(r.format, args...)
}

// further returns the reason of the attempt that came closer to success.
func further(a, b *Reason) *Reason {
	if a == nil || a == unread && b != nil || b != nil && b.Code != a.Code && slices.Index(progress, b.Code) > slices.Index(progress, a.Code) {
		return b
	}
	return a
}

// Status says how far a candidate got.
type Status string

// The statuses, as Dremio names them.
const (
	Considered Status = "considered"
	Matched    Status = "matched"
	Chosen     Status = "chosen"
)

// Verdict is what became of one reflection.
type Verdict struct {
	Reflection string
	*Reason
}

// Status says how far the reflection got.
func (v Verdict) Status() Status {
	switch v.Code {
	case Cheapest, Hinted:
		return Chosen
	case Behind, Costlier, Failed:
		return Matched
	}
	return Considered
}

// Closest returns the n verdicts that came nearest to being chosen.
func Closest(verdicts []Verdict, n int) []Verdict {
	if len(verdicts) <= n {
		return verdicts
	}
	closest := make([]Verdict, 0, n)
	for _, code := range slices.Backward(progress) {
		for _, verdict := range verdicts {
			if verdict.Code == code && len(closest) < n {
				closest = append(closest, verdict)
			}
		}
	}
	return closest
}
