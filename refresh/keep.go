package refresh

import (
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/reflections/layout"
)

// keptKey returns the position of the key that the keep option names, or -1.
func keptKey(r *reflections.Reflection, shape *layout.Shape) (int, error) {
	if r.Options.KeepKey == "" {
		return -1, nil
	}
	key := shape.FieldIndex(r.Options.KeepKey)
	if bucket, isTime := shape.Buckets[key]; !isTime || bucket.Epoch {
		return -1, fault.Errorf(fault.InvalidQuery, "keep names %q, which is not a date or timestamp key of the reflection", r.Options.KeepKey)
	}
	if !shape.Additive() {
		return -1, fault.Errorf(fault.InvalidQuery, "keep needs a reflection without window functions, LIMIT or aggregates that cannot be rolled up")
	}
	return key, nil
}

// keptContents returns contents that say from when rows are kept. The start
// moves at most once an hour, and never back unless the option has changed.
func (j *job) keptContents() reflections.Contents {
	key, _ := keptKey(j.reflection, j.bound.Shape)
	if key < 0 {
		return reflections.Contents{}
	}
	start := j.Now.Add(-j.reflection.Options.KeepFor).UnixMicro()
	start = j.bound.Shape.Buckets[key].Grain.Floor(plan.Grain{Width: plan.Hour}.Floor(start))
	return reflections.Contents{KeptFrom: &start, KeptKey: key}
}

// keepsTooLittle says why the version lacks rows that the keep option now wants.
func (j *job) keepsTooLittle() string {
	had, wanted := j.version.Contents, j.keptContents()
	if had.KeptFrom != nil && (wanted.KeptFrom == nil || wanted.KeptKey != had.KeptKey || *wanted.KeptFrom < *had.KeptFrom) {
		return "the keep option now reaches further back"
	}
	return ""
}

// keptRows narrows rows of the sources to the kept period. Those without a time stay.
func (j *job) keptRows(rows *plan.Block, contents reflections.Contents) *plan.Block {
	if contents.KeptFrom == nil {
		return rows
	}
	bucket := j.bound.Shape.Buckets[contents.KeptKey]
	return layout.Narrow(rows, plan.Or(plan.Between(bucket.Base, bucket.Type, *contents.KeptFrom, plan.NoEnd), plan.Fn(plan.OpIsNull, bucket.Base)))
}

// trimToKept keeps an update from adding old rows. If some have expired, it
// makes the update drop them.
func (j *job) trimToKept(update *planner.Update, contents reflections.Contents, expired bool) {
	if contents.KeptFrom == nil {
		return
	}
	tooOld := func(columns []*plan.Column) plan.Expr {
		return j.bound.Shape.Buckets[contents.KeptKey].KeyBetween(columns[contents.KeptKey], plan.NoStart, *contents.KeptFrom)
	}
	if update.Add != nil {
		update.Add = (&planner.Update{Replaced: tooOld}).Survivors(update.Add)
	}
	if replaced := update.Replaced; expired && replaced != nil {
		update.Replaced = func(columns []*plan.Column) plan.Expr { return plan.Or(tooOld(columns), replaced(columns)) }
	} else if expired {
		update.Replaced = tooOld
	}
}
