package plan

import (
	"cmp"
	"math"
	"slices"
)

// The open ends of a range of time.
const (
	NoStart int64 = math.MinInt64
	NoEnd   int64 = math.MaxInt64
)

// cut is a place between values: just before or after one, or past them all.
type cut struct {
	infinite int
	value    Value
	after    int
}

var (
	bottom = cut{infinite: -1}
	top    = cut{infinite: 1}
)

func (c cut) compare(other cut) int {
	return cmp.Or(cmp.Compare(c.infinite, other.infinite), c.value.Compare(other.value), cmp.Compare(c.after, other.after))
}

func (c cut) instant() int64 {
	switch c.infinite {
	case -1:
		return NoStart
	case 1:
		return NoEnd
	}
	return c.value.Int
}

type span struct{ from, to cut }

// valueSet is a set of values, as ascending spans that do not touch.
type valueSet struct {
	null  bool
	spans []span
}

var everything = valueSet{true, []span{{bottom, top}}}

func newSet(null bool, spans ...span) valueSet {
	slices.SortFunc(spans, func(a, b span) int { return a.from.compare(b.from) })
	set := valueSet{null: null}
	for _, s := range spans {
		switch last := len(set.spans) - 1; {
		case s.from.compare(s.to) >= 0:
		case last < 0 || s.from.compare(set.spans[last].to) > 0:
			set.spans = append(set.spans, s)
		case s.to.compare(set.spans[last].to) > 0:
			set.spans[last].to = s.to
		}
	}
	return set
}

func (s valueSet) union(other valueSet) valueSet {
	return newSet(s.null || other.null, slices.Concat(s.spans, other.spans)...)
}

func (s valueSet) complement() valueSet {
	var gaps []span
	from := bottom
	for _, taken := range s.spans {
		gaps, from = append(gaps, span{from, taken.from}), taken.to
	}
	return newSet(!s.null, append(gaps, span{from, top})...)
}

func (s valueSet) intersect(other valueSet) valueSet {
	return s.complement().union(other.complement()).complement()
}

func (s valueSet) within(other valueSet) bool {
	outside := s.intersect(other.complement())
	return !outside.null && len(outside.spans) == 0
}

// around returns the cuts on either side of the values whose bucket equals v.
// Times count in microseconds, so that dates and buckets of one time compare.
func around(v Value, grain *Grain) span {
	switch {
	case v.Type.IsTime() && grain != nil:
		return span{cut{value: Value{Int: grain.Ceil(v.Micros())}}, cut{value: Value{Int: grain.Next(v.Micros())}}}
	case v.Type == Date:
		return around(v, &dayGrain)
	case v.Type.isDiscrete():
		return span{cut{value: v}, cut{value: Value{Int: v.Int + 1}}}
	}
	return span{cut{value: v}, cut{value: v, after: 1}}
}

// passing returns the one expression that a condition tests, and the values of
// it for which the condition is TRUE.
func passing(condition Expr) (Expr, valueSet, bool) {
	boolean := func(value int64) valueSet { return newSet(false, around(Value{Type: Boolean, Int: value}, nil)) }
	call, ok := condition.(*Call)
	switch {
	case !ok:
		return condition, boolean(1), plainType(condition) == Boolean
	case call.Op == OpNot:
		return call.Args[0], boolean(0), plainType(call.Args[0]) == Boolean
	case call.Op == OpIsNull:
		return call.Args[0], valueSet{null: true}, true
	case call.Op == OpNotNull:
		return call.Args[0], newSet(false, span{bottom, top}), true
	case call.Op == OpAnd || call.Op == OpOr:
		return passingAll(call)
	case negated[call.Op] == "":
		return nil, valueSet{}, false
	}
	subject, grain := call.Args[0], (*Grain)(nil)
	if inner, g, ok := plainFloor(subject); ok && isTimestamp(plainType(inner)) {
		subject, grain = inner, &g
	}
	var equal []span
	var t Type
	for _, arg := range call.Args[1:] {
		constant, ok := arg.(*Const)
		if !ok {
			return nil, valueSet{}, false
		}
		equal, t = append(equal, around(constant.Value, grain)), constant.Type
	}
	set := satisfying(call.Op, equal)
	if t == Boolean {
		set = set.intersect(newSet(true, boolean(0).spans[0], boolean(1).spans[0]))
	}
	return subject, set, true
}

func satisfying(op string, equal []span) valueSet {
	switch op {
	case OpLess:
		return newSet(false, span{bottom, equal[0].from})
	case OpLessEqual:
		return newSet(false, span{bottom, equal[0].to})
	case OpGreater:
		return newSet(false, span{equal[0].to, top})
	case OpGreaterEqual:
		return newSet(false, span{equal[0].from, top})
	case OpNotEqual, OpNotIn:
		return newSet(true, equal...).complement()
	case OpDistinct:
		return newSet(false, equal...).complement()
	}
	return newSet(false, equal...)
}

func passingAll(call *Call) (Expr, valueSet, bool) {
	subject, set, ok := passing(call.Args[0])
	for _, arg := range call.Args[1:] {
		other, values, known := passing(arg)
		if !ok || !known || !Equal(subject, other) {
			return nil, valueSet{}, false
		}
		if call.Op == OpAnd {
			set = set.intersect(values)
		} else {
			set = set.union(values)
		}
	}
	return subject, set, ok
}
