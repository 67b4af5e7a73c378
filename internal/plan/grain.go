package plan

import (
	"strconv"
	"strings"
	"time"
)

// Grain divides time into buckets: of Width microseconds from Origin, or of
// Months counted from January 2000.
type Grain struct {
	Width, Origin int64
	Months        int64
}

// bucketOrigin is Monday 2000-01-03, where time_bucket starts counting.
const bucketOrigin = 10959 * Day

var (
	dayGrain   = Grain{Width: Day}
	weekGrain  = Grain{Width: 7 * Day, Origin: bucketOrigin}
	monthGrain = Grain{Months: 1}
	yearGrain  = Grain{Months: 12}
)

var units = map[string]Grain{
	"millisecond": {Width: 1000}, "second": {Width: Second}, "minute": {Width: Minute}, "hour": {Width: Hour},
	"day": dayGrain, "week": weekGrain, "month": monthGrain, "quarter": {Months: 3}, "year": yearGrain,
}

// parts gives, for what can be extracted from a time, the buckets in which it
// does not change.
var parts = map[string]Grain{
	"second": units["second"], "minute": units["minute"], "hour": units["hour"],
	"day": dayGrain, "dayofmonth": dayGrain, "dow": dayGrain, "dayofweek": dayGrain, "weekday": dayGrain, "isodow": dayGrain,
	"doy": dayGrain, "dayofyear": dayGrain, "dayname": dayGrain,
	"week": weekGrain, "weekofyear": weekGrain, "isoyear": weekGrain, "yearweek": weekGrain,
	"month": monthGrain, "monthname": monthGrain, "last_day": monthGrain, "quarter": units["quarter"],
	"year": yearGrain, "decade": yearGrain, "century": yearGrain, "millennium": yearGrain, "era": yearGrain,
}

// Floor returns the start of the bucket that holds an instant.
func (g Grain) Floor(micros int64) int64 {
	if g.Months == 0 {
		return floorDiv(micros-g.Origin, g.Width)*g.Width + g.Origin
	}
	t := time.UnixMicro(micros).UTC()
	months := floorDiv(int64(t.Year()-2000)*12+int64(t.Month())-1, g.Months) * g.Months
	return time.Date(2000, time.Month(months+1), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

// Next returns the start of the bucket after the one that holds an instant.
func (g Grain) Next(micros int64) int64 {
	return time.UnixMicro(g.Floor(micros)).UTC().AddDate(0, int(g.Months), 0).UnixMicro() + g.Width
}

// Ceil returns the first start of a bucket at or after an instant.
func (g Grain) Ceil(micros int64) int64 { return g.Next(micros - 1) }

// Divides reports whether each bucket of g lies within one bucket of coarse.
func (g Grain) Divides(coarse Grain) bool {
	switch {
	case g.Months > 0:
		return coarse.Months > 0 && coarse.Months%g.Months == 0
	case coarse.Months > 0:
		return g.Divides(dayGrain)
	}
	return coarse.Width%g.Width == 0 && (coarse.Origin-g.Origin)%g.Width == 0
}

func (g Grain) String() string {
	for name, unit := range units {
		if unit.Divides(g) && g.Divides(unit) {
			return name
		}
	}
	if g.Months > 0 {
		return strconv.FormatInt(g.Months, 10) + " months"
	}
	return (time.Duration(g.Width) * time.Microsecond).String()
}

// StepKind says what a function does to a time.
type StepKind uint8

// The kinds of step.
const (
	// StepFloor gives the start of the Grain's bucket.
	StepFloor StepKind = iota
	// StepPart gives something that does not change within the Grain's buckets.
	StepPart
	// StepShift adds Shift, and the offset of Zone if there is one.
	StepShift
)

// Step is a function of one time, Inner.
type Step struct {
	Kind  StepKind
	Inner Expr
	Grain Grain
	Shift int64
	// Zone is the time zone whose calendar the function follows, if not UTC.
	Zone string
	// Epoch marks a floor that yields the bucket's number since 1970. It goes
	// through a double, which holds microseconds only for a range of years.
	Epoch bool
	// Truncates marks a division that rounds towards 1970, and so is a floor only after it.
	Truncates bool
}

// plainFloor looks through the floors that need no constant to be folded.
func plainFloor(e Expr) (inner Expr, grain Grain, ok bool) {
	call, _ := e.(*Call)
	switch {
	case call == nil:
	case call.Op == OpCast && call.To == Date:
		return call.Args[0], dayGrain, true
	case call.Op == "date_trunc" && len(call.Args) == 2:
		unit, _ := AsText(call.Args[0])
		if grain, ok := units[unit]; ok {
			return call.Args[1], grain, true
		}
	}
	return e, Grain{}, false
}

// TimeStep recognises a function of a time. The caller must make sure that
// Inner is one.
func (env *Env) TimeStep(e Expr) (Step, bool) {
	step, ok := env.timeStep(e)
	return step, ok && !env.followsZone(e) && !env.followsZone(step.Inner)
}

func (env *Env) timeStep(e Expr) (Step, bool) {
	if inner, grain, ok := plainFloor(e); ok {
		return Step{Kind: StepFloor, Inner: inner, Grain: grain}, true
	}
	call, ok := e.(*Call)
	if !ok || len(call.Args) == 0 || call.Names != nil {
		return Step{}, false
	}
	args := call.Args
	if grain, ok := parts[call.Op]; ok && len(args) == 1 {
		return Step{Kind: StepPart, Inner: args[0], Grain: grain}, true
	}
	switch {
	case call.Op == OpCast:
		return Step{Kind: StepShift, Inner: args[0]}, call.To.IsTime()
	case call.Op == "floor":
		return env.epochStep(args[0])
	case len(args) < 2:
	case call.Op == "date_part":
		part, _ := AsText(args[0])
		grain, ok := parts[part]
		return Step{Kind: StepPart, Inner: args[1], Grain: grain}, ok
	case call.Op == "//":
		return env.tickStep(args[0], args[1])
	case call.Op == "date_diff" && len(args) == 3:
		return diffStep(args)
	case call.Op == "strftime":
		format, _ := AsText(args[1])
		grain, ok := formatGrain(format)
		return Step{Kind: StepPart, Inner: args[0], Grain: grain}, ok
	case call.Op == "timezone":
		zone, ok := AsText(args[0])
		return Step{Kind: StepShift, Inner: args[1], Zone: zone}, ok
	case call.Op == "+" || call.Op == "-":
		return env.shiftStep(call)
	case call.Op == "time_bucket" || call.Op == "date_bin":
		return env.bucketStep(args)
	}
	return Step{}, false
}

func (env *Env) shiftStep(call *Call) (Step, bool) {
	inner, shift := call.Args[0], call.Args[1]
	if _, isCall := shift.(*Call); !isCall {
		return Step{}, false
	}
	months, micros, ok := env.Interval(shift)
	if call.Op == "-" {
		micros = -micros
	}
	return Step{Kind: StepShift, Inner: inner, Shift: micros}, ok && months == 0
}

func (env *Env) bucketStep(args []Expr) (Step, bool) {
	months, width, ok := env.Interval(args[0])
	step := Step{Kind: StepFloor, Inner: args[1], Grain: Grain{Width: width, Origin: bucketOrigin}}
	if months > 0 {
		step.Grain = Grain{Months: months}
	}
	// On a DATE the result is cut to a day, which is no floor of these buckets.
	if !ok || months < 0 || width < 0 || (months > 0) == (width > 0) || env.TypeOf(args[1]) == Date && len(args) == 3 ||
		env.TypeOf(args[1]) == Date && width%Day != 0 {
		return Step{}, false
	}
	if len(args) == 2 {
		return step, true
	}
	if origin, ok := env.coerce(args[2], Timestamp); ok {
		step.Grain.Origin = origin.Int
		return step, months == 0
	}
	if zone, ok := AsText(args[2]); ok && env.TypeOf(args[1]) == TimestampTZ {
		step.Zone = zone
		return step, true
	}
	shiftMonths, shift, ok := env.Interval(args[2])
	step.Grain.Origin += shift
	return step, ok && shiftMonths == 0 && months == 0
}

// epochStep recognises the epoch(ts) / seconds under a floor, as Grafana writes it.
func (env *Env) epochStep(e Expr) (Step, bool) {
	seconds := Value{Type: BigInt, Int: 1}
	if division, ok := AsCall(e, "/"); ok && len(division.Args) == 2 {
		if seconds, ok = env.coerce(division.Args[1], BigInt); !ok {
			return Step{}, false
		}
		e = division.Args[0]
	}
	epoch, ok := AsCall(e, "epoch")
	if !ok || seconds.Int <= 0 || seconds.Int > 1e9 {
		return Step{}, false
	}
	return Step{Kind: StepFloor, Inner: epoch.Args[0], Grain: Grain{Width: seconds.Int * Second}, Epoch: true}, true
}

// tickStep recognises epoch_us(ts) // n. With epoch_ms, which rounds, the last
// half millisecond of a bucket would count for the next.
func (env *Env) tickStep(ticks, divisor Expr) (Step, bool) {
	call, ok := AsCall(ticks, "epoch_us")
	if !ok || len(call.Args) != 1 {
		return Step{}, false
	}
	n, ok := env.Fold(divisor)
	if !ok || !n.Type.IsInteger() || n.Int <= 0 || n.Int > 1e15 {
		return Step{}, false
	}
	return Step{Kind: StepPart, Inner: call.Args[0], Grain: Grain{Width: n.Int}, Truncates: true}, true
}

// diffStep recognises the days, months or years between a time and a constant.
func diffStep(args []Expr) (Step, bool) {
	unit, _ := AsText(args[0])
	inner, fixed := args[1], args[2]
	if IsConstant(inner) {
		inner, fixed = fixed, inner
	}
	return Step{Kind: StepPart, Inner: inner, Grain: units[unit]}, IsConstant(fixed) && (unit == "day" || unit == "month" || unit == "year")
}

// formatGrain returns the buckets in which a strftime format gives one text.
func formatGrain(format string) (Grain, bool) {
	ladder := []struct {
		specifiers string
		grain      Grain
	}{
		{"Yy%", yearGrain}, {"mbBh", monthGrain}, {"daAjwuUWVGx", dayGrain},
		{"HIp", units["hour"]}, {"M", units["minute"]}, {"ScXT", units["second"]},
	}
	finest := 0
	for rest := format; ; {
		_, after, found := strings.Cut(rest, "%")
		if !found {
			return ladder[finest].grain, format != ""
		}
		if after = strings.TrimPrefix(after, "-"); after == "" {
			return Grain{}, false
		}
		rung := 0
		for rung < len(ladder) && !strings.Contains(ladder[rung].specifiers, after[:1]) {
			rung++
		}
		if rung == len(ladder) {
			return Grain{}, false
		}
		finest, rest = max(finest, rung), after[1:]
	}
}

// Bucket is an expression that tells which bucket of a Grain its Base is in.
type Bucket struct {
	Base  Expr
	Type  Type
	Grain Grain
	// Seconds is what one unit of the expression is worth if it is a number.
	Seconds int64
	Epoch   bool
}

// AsBucket recognises a group key that cuts time into buckets.
func (env *Env) AsBucket(key Expr) (Bucket, bool) {
	scale := int64(1)
	inner, converted := AsCall(key, "to_timestamp")
	if converted {
		key = inner.Args[0]
	}
	if product, ok := AsCall(key, "*"); ok && len(product.Args) == 2 {
		factor, ok := env.coerce(product.Args[1], BigInt)
		if !ok || factor.Int <= 0 {
			return Bucket{}, false
		}
		key, scale = product.Args[0], factor.Int
	}
	step, ok := env.TimeStep(key)
	if !ok || step.Kind != StepFloor || step.Zone != "" {
		return Bucket{}, false
	}
	bucket := Bucket{Base: step.Inner, Type: env.TypeOf(step.Inner), Grain: step.Grain, Epoch: step.Epoch}
	if step.Epoch {
		width := step.Grain.Width / Second
		if scale != width && (converted || scale != 1) {
			return Bucket{}, false
		}
		if !converted {
			bucket.Seconds = width / scale
		}
	}
	return bucket, bucket.Type.IsTime() && (bucket.Type != Date || dayGrain.Divides(bucket.Grain))
}

// Start turns the key's value into the start of its bucket, in Base's type.
func (b Bucket) Start(key Expr) Expr {
	if b.Seconds > 0 {
		// A cast from TIMESTAMP would read the time in the session's zone.
		maker := "make_timestamp"
		if b.Type == TimestampTZ {
			maker = "make_timestamptz"
		}
		key = Fn(maker, Fn("*", Cast(key, BigInt), &Const{Value{Type: BigInt, Int: b.Seconds * Second}}))
	}
	return Cast(key, b.Type)
}

// FinestGrain has a bucket for each value of a time type.
func FinestGrain(t Type) Grain {
	if t == Date {
		return dayGrain
	}
	return Grain{Width: 1}
}

// Between is the condition that a time of type t is in [from, to), where either
// end may be open. For a date, both must be midnights.
func Between(e Expr, t Type, from, to int64) Expr {
	var bounds []Expr
	if from != NoStart {
		bounds = append(bounds, Fn(OpGreaterEqual, e, &Const{TimeValue(t, from)}))
	}
	if to != NoEnd {
		bounds = append(bounds, Fn(OpLess, e, &Const{TimeValue(t, to)}))
	}
	return And(bounds...)
}

// KeyBetween is the condition that a stored key's bucket is in [from, to), which
// must be starts of buckets.
func (b Bucket) KeyBetween(key *Column, from, to int64) Expr {
	if b.Seconds == 0 {
		return Between(key, key.Type, from, to)
	}
	return Between(b.Start(key), b.Type, from, to)
}
