package rewrite

import (
	"fmt"
	"time"

	"github.com/iceblink/iceblink/internal/plan"
)

// storedBucket is a key that tells which bucket a time of the query is in.
type storedBucket struct {
	plan.Bucket
	key  int
	base plan.Expr
}

func (m *matcher) offerBucket(key int, bucket plan.Bucket) {
	b := storedBucket{bucket, key, m.translate(bucket.Base)}
	if !bucket.Epoch || m.fitsDouble(b.base) {
		m.buckets = append(m.buckets, b)
	}
}

// fromBuckets restates e if it has one value in each stored bucket, or returns nil.
func (m *matcher) fromBuckets(e plan.Expr) plan.Expr {
	call, isCall := e.(*plan.Call)
	if !isCall {
		return nil
	}
	for _, b := range m.buckets {
		column := m.stored.Keys[b.key]
		if plan.Equal(b.Base, m.Shape.Keys[b.key]) {
			continue
		}
		if (call.Op == plan.OpIsNull || call.Op == plan.OpNotNull) && !b.Epoch && plan.Equal(call.Args[0], b.base) {
			return plan.Fn(call.Op, column)
		}
		if from, to, ok := m.rangeOf(b, e); ok && b.starts(from) && b.starts(to) {
			return b.KeyBetween(column, from, to)
		} else if ok && m.pieces.decides(b, from, to) {
			return plan.Between(m.pieces.within, b.Type, from, to)
		}
		if m.constantIn(b, e) {
			return plan.Replacer(func(e plan.Expr) plan.Expr {
				if plan.Equal(e, b.base) {
					return b.Start(column)
				}
				return nil
			}).Apply(e)
		}
	}
	return nil
}

func (b storedBucket) starts(instant int64) bool {
	return instant == plan.NoStart || instant == plan.NoEnd || b.Grain.Floor(instant) == instant
}

// constantIn reports whether e is a function of the bucket's time that does not
// change within a bucket.
func (m *matcher) constantIn(b storedBucket, e plan.Expr) bool {
	step, ok := m.TimeStep(e)
	if !ok {
		step, ok = m.LocalStep(e)
	}
	if ok = ok && step.Kind != plan.StepShift; ok {
		m.wanted = step
	}
	return ok && b.Grain.Divides(step.Grain) && m.keepsBuckets(b, step.Inner) &&
		m.zoneAgrees(b, step) && (!step.Epoch || m.fitsDouble(b.base)) && (!step.Truncates || m.follows1970(b))
}

// follows1970 reports whether no value is in or before a bucket of that year.
func (m *matcher) follows1970(b storedBucket) bool {
	first, _, ok := m.years(b.base)
	return ok && first > 1971
}

// keepsBuckets reports whether e maps each bucket of the time into one bucket.
func (m *matcher) keepsBuckets(b storedBucket, e plan.Expr) bool {
	if plan.Equal(e, b.base) {
		return true
	}
	step, ok := m.TimeStep(e)
	switch {
	case !ok || step.Kind == plan.StepPart || step.Epoch:
		return false
	case step.Kind == plan.StepFloor:
		ok = step.Zone == "" && step.Grain.Divides(b.Grain)
	case step.Shift != 0:
		ok = b.Grain.Months == 0 && step.Shift%b.Grain.Width == 0 && max(step.Shift, -step.Shift) <= 31*plan.Day
	}
	return ok && m.keepsBuckets(b, step.Inner) && m.zoneAgrees(b, step)
}

// years returns the span of a source column's values.
func (m *matcher) years(e plan.Expr) (first, last int, ok bool) {
	column, _ := e.(*plan.Column)
	for _, pair := range m.relations {
		scan, isScan := pair[1].(*plan.Scan)
		if !isScan || column == nil || scan.Column(column.FieldID) != column {
			continue
		}
		low, high, ok := m.stats.Range(scan.Table, column.FieldID)
		year := func(v plan.Value) int { return time.UnixMicro(v.Micros()).UTC().Year() }
		return year(low), year(high), ok && low.IsOrdinaryTime() && high.IsOrdinaryTime()
	}
	return 0, 0, false
}

// fitsDouble reports whether the seconds since 1970 of every value keep their
// microseconds in a double, so that none rounds into the next bucket.
func (m *matcher) fitsDouble(e plan.Expr) bool {
	first, last, ok := m.years(e)
	return ok && first > 1835 && last < 2105
}

const (
	quarterHour  = 15 * plan.Minute
	maxZoneYears = 80
)

// zoneAgrees reports whether the step's zone, over the years that the table
// spans, moves whole buckets onto whole buckets. Hours suit Berlin and not
// Kolkata, and neither before railway time. The engine's own zone data decides.
func (m *matcher) zoneAgrees(b storedBucket, step plan.Step) bool {
	if plan.IsUTC(step.Zone) {
		return true
	}
	width := b.Grain.Width
	if width > 0 && quarterHour%width == 0 {
		width = quarterHour
	}
	first, last, ok := m.years(b.base)
	if !ok || last-first > maxZoneYears || first < 1800 || width < quarterHour || plan.Day%width != 0 || b.Grain.Origin%b.Grain.Width != 0 {
		return false
	}
	instant := "make_timestamptz"
	if m.TypeOf(step.Inner) != plan.TimestampTZ {
		instant = "make_timestamp"
	}
	agrees := func(year int) bool {
		start := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
		offset := func(at string) string {
			return fmt.Sprintf("(epoch_us(timezone(%s, %s(%s))) - (%s))", plan.QuoteText(step.Zone), instant, at, at)
		}
		row := m.Row(fmt.Sprintf("SELECT bool_and(%s %% %d = 0 AND %s = %s) FROM range(%d, %d, %d) AS r(t)",
			offset("t"), width, offset("t"), offset(fmt.Sprint("t + ", width-1)), start, start+366*plan.Day, width))
		return row != nil && row[0].String == "true"
	}
	for year := first - 1; year <= last+1; year++ {
		if !agrees(year) {
			return false
		}
	}
	// time_bucket counts from the zone's own start of 2000.
	return step.Kind != plan.StepFloor || agrees(2000)
}
