package advisor

import (
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
)

// maxSampleRows is reached only by a join that multiplies its rows, which is not worth storing.
const maxSampleRows = 500_000

// sample is some rows of a join, as a hash of each term's value. Any set of
// keys can then be counted without asking the engine again.
type sample struct {
	*planner.Sample
	wanted         []*term
	withSubqueries bool
	// values has nil for a term that fails on some rows, as a build would.
	values map[*term][]uint32
	// half is 1 in the rows from the first half of the files.
	half   []uint32
	counts map[string]float64
}

func (s *sample) want(o outline) {
	for _, t := range slices.Concat(o.keys, o.counted(), o.filters) {
		if !slices.Contains(s.wanted, t) {
			s.wanted = append(s.wanted, t)
		}
	}
}

// fetch makes sure of the values of some terms. Rows come in no fixed order, so
// one more term means reading all again, and those that are wanted come along.
func (st *study) fetch(j *join, needed terms) {
	s := &j.sample
	if s.values != nil && !slices.ContainsFunc(needed, func(t *term) bool { _, tried := s.values[t]; return !tried }) {
		return
	}
	// A subquery reads a whole table, which is put off until one is needed.
	costly := func(t *term) bool { return plan.Has[*plan.Subquery](t.expr) }
	s.withSubqueries = s.withSubqueries || slices.ContainsFunc(needed, costly)
	asked := slices.DeleteFunc(slices.Clone(s.wanted), func(t *term) bool { return costly(t) && !s.withSubqueries })
	good := slices.DeleteFunc(slices.Clone(asked), func(t *term) bool {
		values, tried := s.values[t]
		return tried && values == nil
	})
	columns, err := st.read(j, good)
	if fault.Is(err, fault.Execution) {
		good = slices.DeleteFunc(good, func(t *term) bool {
			_, err := st.read(j, terms{t})
			return err != nil
		})
		columns, err = st.read(j, good)
	}
	s.values, s.half = map[*term][]uint32{}, nil
	for _, t := range asked {
		s.values[t] = nil
	}
	if err != nil {
		st.Log.Debug("cannot sample a join", "table", j.fact().Table.Name, "error", err)
		return
	}
	if len(columns[0]) < maxSampleRows {
		s.half = columns[0]
		for i, t := range good {
			s.values[t] = columns[i+1]
		}
	}
}

// read returns the half marks, and then a column for each term. A condition is 1 where it holds.
func (st *study) read(j *join, wanted terms) ([][]uint32, error) {
	b := j.rows()
	b.Limit = plan.Number(strconv.Itoa(maxSampleRows))
	output := func(e plan.Expr) {
		value := plan.Fn("%", plan.Fn("hash", e), plan.Number(strconv.Itoa(math.MaxUint32)))
		if st.TypeOf(e) == plan.Boolean {
			value = plan.Fn(plan.OpCase, e, plan.Number("1"), plan.Number("0"))
		}
		b.Output("", plan.Cast(value, "UINTEGER"))
	}
	output(plan.True)
	for _, t := range wanted {
		output(t.expr)
	}
	fact := st.tableOf(j.fact())
	fact.use(plan.NeedsOf(b)[j.fact()].Used(fact.current))
	var err error
	if j.sample.Sample, err = st.Sample(fact.current, fact.fields); err != nil {
		return nil, err
	}
	var half *plan.Column
	b.From.Inputs[0], half = j.sample.For(j.fact())
	b.Select[0] = plan.Cast(half, "UINTEGER")
	columns := slices.Repeat([][]uint32{{}}, len(b.Select))
	return columns, st.Step(func() error {
		query, err := st.SQL(b)
		if err != nil {
			return err
		}
		result, err := st.Engine.Query(st.Context(), engine.Statement{SQL: query})
		if err != nil {
			return err
		}
		defer result.Close()
		for batch, err := range result.Batches {
			if err != nil {
				return err
			}
			for i, column := range batch.Columns() {
				columns[i] = append(columns[i], column.(*array.Uint32).Uint32Values()...)
			}
		}
		return nil
	})
}

// scrambler is an odd number whose products spread over all 64 bits.
const scrambler = 0x9E3779B97F4A7C15

// rowNumber, as a key, gives each row a group of its own.
var rowNumber = &term{id: -1}

// groups estimates how many groups some keys make of the rows of a join that
// pass the filters. It is infinite if they cannot be computed.
func (st *study) groups(j *join, keys, filters terms) float64 {
	s, id := &j.sample, keys.String()+"/"+filters.String()
	if count, ok := s.counts[id]; ok {
		return count
	}
	rowWise := slices.Contains(keys, rowNumber)
	if rowWise {
		keys = nil
	}
	s.want(outline{keys: keys, filters: filters})
	needed := slices.Concat(keys, filters)
	st.fetch(j, needed)
	if s.half == nil || slices.ContainsFunc(needed, func(t *term) bool { return s.values[t] == nil }) {
		return math.Inf(1)
	}
	hashes := make([]uint64, len(s.half))
	for _, key := range keys {
		for i, value := range s.values[key] {
			hashes[i] = (hashes[i] ^ uint64(value)) * scrambler
			hashes[i] ^= hashes[i] >> 29
		}
	}
	passes := slices.Repeat([]uint32{1}, len(s.half))
	for _, filter := range filters {
		for i, holds := range s.values[filter] {
			passes[i] &= holds
		}
	}
	var half []uint64
	whole := hashes[:0]
	for i, hash := range hashes {
		if rowWise {
			hash = uint64(i)
		}
		if passes[i] == 1 {
			whole = append(whole, hash)
		}
		if s.Partial() && passes[i]&s.half[i] == 1 {
			half = append(half, hash)
		}
	}
	if s.counts == nil {
		s.counts = map[string]float64{}
	}
	s.counts[id] = s.Extrapolate(distinctIn(whole, s.Chance), distinctIn(half, s.Chance))
	return s.counts[id]
}

// distinctIn estimates the distinct values among the rows from which each had
// some chance to be drawn. It is the estimator of Chao and Lin (2012): values
// seen once and twice tell how many were not seen.
func distinctIn(values []uint64, chance float64) float64 {
	// A study counts thousands of key sets, and a map or a sort would take most of its time.
	width := bits.Len(uint(2 * len(values)))
	slots, counts := make([]uint64, 1<<width), make([]uint8, 1<<width)
	for _, value := range values {
		at := value * scrambler >> (64 - width)
		for counts[at] > 0 && slots[at] != value {
			at = (at + 1) & (1<<width - 1)
		}
		slots[at], counts[at] = value, min(counts[at]+1, 3)
	}
	var seenTimes [4]int
	for _, count := range counts {
		seenTimes[count]++
	}
	seen, once, twice := float64(len(counts)-seenTimes[0]), float64(seenTimes[1]), float64(seenTimes[2])
	if chance == 1 || once == 0 {
		return seen
	}
	return seen + once*once/(2*twice+once*chance/(1-chance))
}

func (st *study) joinRows(j *join, filters terms) float64 {
	return st.groups(j, terms{rowNumber}, filters)
}

// distinct estimates the values of one of the study's columns.
func (st *study) distinct(column *plan.Column) float64 {
	t := st.tableOf(st.owners[column])
	scan := st.scanOf(t, 0)
	alone := st.alone(scan)
	for _, field := range t.fields {
		alone.sample.want(outline{keys: terms{st.term(scan.Column(field.ID))}})
	}
	return st.groups(alone, terms{st.term(scan.Column(column.FieldID))}, nil)
}

// storedRows estimates the rows of an outline.
func (st *study) storedRows(o outline) float64 {
	if !o.grouped {
		return st.joinRows(o.join, o.filters)
	}
	rows := st.groups(o.join, o.keys, o.filters)
	for _, value := range o.counted() {
		rows += st.groups(o.join, o.keys.plus(value), o.filters)
	}
	return rows
}

// Rough sizes in Parquet, which rank the designs. Those chosen are then measured.
const (
	maxDictionary = 20_000
	plainBytes    = 6
	stateBytes    = 3
)

func (st *study) estimate(d *design) {
	if d.measured {
		return
	}
	rows, width := st.storedRows(d.outline), float64(d.states()*stateBytes)
	for _, key := range slices.Concat(d.keys, d.counted()) {
		column, isColumn := key.expr.(*plan.Column)
		switch values := st.groups(d.join, terms{key}, d.filters); {
		case math.IsInf(values, 1):
			rows = values
		case values <= maxDictionary:
			width += math.Log2(values+1) / 8
		case isColumn:
			files := st.tableOf(st.owners[column]).files
			width += float64(files.ColumnBytes([]int{column.FieldID})) / float64(max(files.Rows(), 1))
		default:
			width += plainBytes
		}
	}
	d.size, d.unfit = planner.Size{Rows: rows, Bytes: 1000 + rows*width}, d.unfit || math.IsInf(rows, 1)
}
