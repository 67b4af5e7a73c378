package advisor

import (
	"slices"
	"time"

	"github.com/iceblink/iceblink/internal/plan"
)

// rung is a grain of time at which a design may keep a key. Each divides the next.
type rung int

const (
	bySecond rung = iota
	byMinute
	byFiveMinutes
	byQuarterHour
	byHour
	byDay
	byMonth
	byYear
	// exactTime keeps the time as it is.
	exactTime rung = -1
)

var ladder = [...]struct {
	plan.Grain
	// unit is date_trunc's name for the grain; interval is for those that have none.
	unit, interval string
}{
	{Grain: plan.Grain{Width: plan.Second}, unit: "second"},
	{Grain: plan.Grain{Width: plan.Minute}, unit: "minute"},
	{Grain: plan.Grain{Width: 5 * plan.Minute}, interval: "5 minutes"},
	{Grain: plan.Grain{Width: 15 * plan.Minute}, interval: "15 minutes"},
	{Grain: plan.Grain{Width: plan.Hour}, unit: "hour"},
	{Grain: plan.Grain{Width: plan.Day}, unit: "day"},
	{Grain: plan.Grain{Months: 1}, unit: "month"},
	{Grain: plan.Grain{Months: 12}, unit: "year"},
}

// coarsest returns the highest rung that fits, or exactTime.
func coarsest(fits func(plan.Grain) bool) rung {
	for i, step := range slices.Backward(ladder[:]) {
		if fits(step.Grain) {
			return rung(i)
		}
	}
	return exactTime
}

// bucket returns the key that cuts a time into a rung's buckets.
func (st *study) bucket(base plan.Expr, r rung) *term {
	switch {
	case r == exactTime || r <= byDay && st.TypeOf(base) == plan.Date:
		return st.term(base)
	case ladder[r].unit == "":
		return st.term(plan.Fn("time_bucket", plan.Cast(plan.Text(ladder[r].interval), plan.Interval), base))
	}
	return st.term(plan.Fn("date_trunc", plan.Text(ladder[r].unit), base))
}

// timeOf recognises a function of a time that does not change within the
// buckets of some rung.
func (st *study) timeOf(e plan.Expr) (base plan.Expr, r rung, ok bool) {
	step, ok := st.timeStep(e)
	if !ok || step.Kind == plan.StepShift {
		return nil, 0, false
	}
	r = min(coarsest(func(g plan.Grain) bool { return g.Divides(step.Grain) }), st.zoneRung(step.Zone))
	for {
		inner, ok := st.timeStep(step.Inner)
		switch {
		case !ok:
			return step.Inner, r, true
		case inner.Kind != plan.StepShift:
			return st.timeOf(step.Inner)
		case inner.Shift != 0:
			r = min(r, coarsest(func(g plan.Grain) bool { return g.Width > 0 && inner.Shift%g.Width == 0 }))
		}
		step, r = inner, min(r, st.zoneRung(inner.Zone))
	}
}

func (st *study) timeStep(e plan.Expr) (plan.Step, bool) {
	step, ok := st.TimeStep(e)
	return step, ok && st.TypeOf(step.Inner).IsTime()
}

// zoneRung is the coarsest grain that a time zone's offset moves whole.
func (st *study) zoneRung(name string) rung {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return byQuarterHour
	}
	if zone == time.UTC {
		return byYear
	}
	if _, offset := st.Now.In(zone).Zone(); offset%3600 != 0 {
		return byQuarterHour
	}
	return byHour
}

// span is the range of time to which a block's filters confine a time.
type span struct {
	base     plan.Expr
	from, to int64
}

// bucketsPerSpan is the fewest buckets that make the two at the edges, which
// are read from the base table, a small part of a range.
const bucketsPerSpan = 20

// rungs returns a fine grain for a range, which should serve other literals as
// well as it serves these, and a coarse one, which takes less room.
func (st *study) rungs(s span) (fine, coarse rung) {
	// An end such as 23:59:59, or the inclusive one of BETWEEN, is as good as aligned.
	aligned := coarsest(func(g plan.Grain) bool {
		return !slices.ContainsFunc([]int64{s.from, s.to}, func(end int64) bool {
			return end != plan.NoStart && end != plan.NoEnd && g.Floor(end+plan.Second) < end-1
		})
	})
	from, to := s.from, s.to
	if column, ok := s.base.(*plan.Column); ok {
		if low, high, ok := st.tableOf(st.owners[column]).files.Range(column.FieldID); ok && from < high.Micros() && low.Micros() < to {
			from, to = max(from, low.Micros()), min(to, high.Micros())
		}
	}
	if to == plan.NoEnd {
		to = st.Now.UnixMicro()
	}
	byLength := byDay
	if from != plan.NoStart && from < to {
		byLength = max(byMinute, coarsest(func(g plan.Grain) bool { return g.Width > 0 && g.Width <= (to-from)/bucketsPerSpan }))
	}
	if fine = min(aligned, byDay); aligned < byMinute {
		fine = min(byLength, byHour)
	}
	return fine, max(aligned, byLength)
}
