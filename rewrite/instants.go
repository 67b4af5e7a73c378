package rewrite

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/iceblink/iceblink/internal/plan"
)

// rangeOf returns the instants [from, to) to which a comparison with a constant
// confines the bucket's time. It sees through functions that keep times in order.
func (m *matcher) rangeOf(b storedBucket, condition plan.Expr) (from, to int64, ok bool) {
	subject, from, to, ok := plan.TimeRange(condition)
	if !ok {
		return m.epochRange(b, condition)
	} else if plan.Equal(subject, b.base) {
		return from, to, true
	}
	var steps []plan.Step
	for inner := subject; !plan.Equal(inner, b.base); inner = steps[len(steps)-1].Inner {
		step, ok := m.TimeStep(inner)
		if !ok || step.Kind == plan.StepPart || step.Epoch {
			return 0, 0, false
		}
		steps = append(steps, step)
	}
	if m.expressible(subject) != nil {
		return 0, 0, false
	}
	// A date is after an instant if it is at or after the next midnight.
	steps = append(steps, plan.Step{Kind: plan.StepFloor, Grain: plan.FinestGrain(b.Type)})
	from, hasFrom := m.before(steps, from)
	to, hasTo := m.before(steps, to)
	return from, to, hasFrom && hasTo
}

// before returns the first time that some steps, the outermost first, take to an instant or later.
func (m *matcher) before(steps []plan.Step, instant int64) (_ int64, ok bool) {
	if instant == plan.NoStart || instant == plan.NoEnd {
		return instant, true
	}
	for _, step := range steps {
		switch {
		case !plan.TimeValue(plan.Timestamp, instant).IsOrdinaryTime():
			return 0, false
		case plan.IsUTC(step.Zone) && step.Kind == plan.StepFloor:
			instant = step.Grain.Ceil(instant)
		case plan.IsUTC(step.Zone):
			instant -= step.Shift
		case step.Kind == plan.StepFloor || m.TypeOf(step.Inner) != plan.TimestampTZ:
			return 0, false
		default:
			if instant, ok = m.whenClocksShow(step.Zone, instant); !ok {
				return 0, false
			}
		}
	}
	return instant, plan.TimeValue(plan.Timestamp, instant).IsOrdinaryTime()
}

// quarterHoursSince is 1980, since when clocks have moved only by quarters of an hour.
const quarterHoursSince = 3652 * plan.Day

// whenClocksShow returns the instant from which a zone's clocks show a time or
// later. There is none for a time that they show twice.
func (m *matcher) whenClocksShow(zone string, local int64) (int64, bool) {
	if local < quarterHoursSince {
		return 0, false
	}
	return m.askInstant(`SELECT min(t) FILTER (wrong = 0) FROM (
		SELECT t, count_if((epoch_us(timezone(%[1]s, make_timestamptz(t + d))) >= %[2]d) <> (d >= 0)) AS wrong
		FROM (SELECT epoch_us(timezone(%[1]s, make_timestamp(%[2]d))) AS t), (FROM range(-%[3]d, %[3]d, %[4]d) UNION ALL SELECT -1) AS near(d) GROUP BY t)`,
		plan.QuoteText(zone), local, 2*plan.Day, quarterHour)
}

func (m *matcher) askInstant(format string, args ...any) (int64, bool) {
	row := m.Row(fmt.Sprintf(format, args...))
	if row == nil {
		return 0, false
	}
	instant, err := strconv.ParseInt(row[0].String, 10, 64)
	return instant, err == nil
}

// maxEpoch is about as far from 1970 as a double tells one microsecond from the next.
const maxEpoch = 4e9

// epochRange is rangeOf for a comparison of epoch(t), which is NULL for an infinite t.
func (m *matcher) epochRange(b storedBucket, condition plan.Expr) (from, to int64, ok bool) {
	call, _ := condition.(*plan.Call)
	if call == nil || !slices.Contains([]string{plan.OpLess, plan.OpLessEqual, plan.OpGreater, plan.OpGreaterEqual}, call.Op) {
		return 0, 0, false
	}
	epoch, isEpoch := plan.AsCall(call.Args[0], "epoch")
	seconds, isConst := call.Args[1].(*plan.Const)
	if !isEpoch || !isConst || !plan.Equal(epoch.Args[0], b.base) || b.Type == plan.Date || seconds.Type != plan.Double ||
		!(math.Abs(seconds.Float) < maxEpoch) || !m.fitsDouble(b.base) {
		return 0, 0, false
	}
	// The cut is the first instant whose epoch is past the constant, or has reached it.
	cut, reached := int64(math.Round(seconds.Float*1e6)), plan.OpGreaterEqual
	if call.Op == plan.OpGreater || call.Op == plan.OpLessEqual {
		cut, reached = cut+1, plan.OpGreater
	}
	if ok = seconds.Float == math.Trunc(seconds.Float); !ok {
		// How a fraction rounds is for the engine to say.
		maker := map[plan.Type]string{plan.Timestamp: "make_timestamp", plan.TimestampTZ: "make_timestamptz"}[b.Type]
		cut, ok = m.askInstant("SELECT min(t) FROM range(%d, %d) AS near(t) WHERE epoch(%s(t)) %s %s", cut-4, cut+4, maker, reached, seconds.SQL())
	}
	if call.Op == plan.OpGreater || call.Op == plan.OpGreaterEqual {
		return cut, plan.NoEnd, ok
	}
	return plan.NoStart, cut, ok
}
