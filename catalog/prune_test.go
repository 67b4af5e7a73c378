package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/plan"
)

// values returns the distinct values of a column named v, as a filter holds them, and as SQL.
func (w *world) values(t plan.Type, query string) (values []plan.Value, literals []string) {
	number := "v"
	if _, _, isDecimal := t.Decimal(); isDecimal {
		number = "replace(v::VARCHAR, '.', '')"
	} else if t == plan.Date {
		number = "v - DATE '1970-01-01'"
	} else if t.IsTime() {
		number = "epoch_us(v)"
	}
	if t.IsFloat() {
		number = "CASE WHEN NOT isnan(v) THEN v::DOUBLE END"
	} else if t != plan.Varchar {
		number = "TRY_CAST(" + number + " AS BIGINT)"
	}
	for _, row := range must(w.engine.Strings(w.Context(), fmt.Sprintf("SELECT DISTINCT %s n, v FROM (%s) WHERE n IS NOT NULL ORDER BY ALL", number, query))) {
		value := plan.Value{Type: t}
		switch text := row[0].String; {
		case t == plan.Varchar:
			value.Text = text
		case t.IsFloat():
			value.Float = must(strconv.ParseFloat(text, 64))
		default:
			value.Int = must(strconv.ParseInt(text, 10, 64))
		}
		values, literals = append(values, value), append(literals, plan.QuoteText(row[1].String)+"::"+string(t))
	}
	return values, literals
}

func (w *world) test(files *catalog.FileSet, op plan.FilterOp, column, literal string) plan.Filter {
	field := files.Fields()[slices.IndexFunc(files.Fields(), func(f plan.Field) bool { return f.Name == column })]
	values, _ := w.values(field.Type, fmt.Sprintf("SELECT (%s)::%s v", literal, field.Type))
	return plan.Filter{Op: op, FieldID: field.ID, Values: values}
}

var operators = map[plan.FilterOp]string{
	plan.FilterAnd: " AND ", plan.FilterOr: " OR ", plan.FilterIn: " IN ", plan.FilterNotIn: " NOT IN ",
	plan.FilterLess: " < ", plan.FilterLessEqual: " <= ", plan.FilterGreater: " > ", plan.FilterGreaterEqual: " >= ",
	plan.FilterIsNull: " IS NULL", plan.FilterNotNull: " IS NOT NULL",
}

// filterMaker makes random filters from the values in a table.
type filterMaker struct {
	random   *rand.Rand
	fields   []plan.Field
	values   [][]plan.Value
	literals [][]string
}

func (m filterMaker) make(depth int) (plan.Filter, string) {
	filter := plan.Filter{Op: plan.FilterOp(m.random.IntN(len(operators)))}
	var texts []string
	if filter.Op == plan.FilterAnd || filter.Op == plan.FilterOr {
		if depth == 0 {
			return m.make(0)
		}
		for range 2 {
			operand, text := m.make(depth - 1)
			filter.Operands, texts = append(filter.Operands, operand), append(texts, text)
		}
		return filter, "(" + strings.Join(texts, operators[filter.Op]) + ")"
	}
	column := m.random.IntN(len(m.fields))
	filter.FieldID = m.fields[column].ID
	text := plan.QuoteName(m.fields[column].Name) + operators[filter.Op]
	if filter.Op == plan.FilterIsNull || filter.Op == plan.FilterNotNull {
		return filter, text
	}
	for len(texts) == 0 || (filter.Op == plan.FilterIn || filter.Op == plan.FilterNotIn) && m.random.IntN(2) == 0 {
		i := m.random.IntN(len(m.values[column]))
		filter.Values, texts = append(filter.Values, m.values[column][i]), append(texts, m.literals[column][i])
	}
	return filter, text + "(" + strings.Join(texts, ", ") + ")"
}

// requireSoundPruning compares what the metadata claims with a copy of the rows, which has no statistics to go by.
func (w *world) requireSoundPruning(name string) (pruned int) {
	files := w.files(name)
	scan, release, err := w.engine.ScanSQL(w.Context(), files, files.Fields(), duckdb.ScanOptions{Positions: true})
	require.NoError(w, err)
	defer release()
	require.NoError(w, w.engine.Exec(w.Context(), "CREATE OR REPLACE TABLE truth AS "+scan))
	maker := filterMaker{random: rand.New(rand.NewPCG(1, 2))}
	for _, f := range files.Fields() {
		if _, _, isDecimal := f.Type.Decimal(); isDecimal || f.Type.IsInteger() || f.Type.IsFloat() || f.Type.IsTime() || f.Type == plan.Varchar || f.Type == plan.Boolean {
			values, literals := w.values(f.Type, "SELECT "+plan.QuoteName(f.Name)+" v FROM truth")
			maker.fields, maker.values, maker.literals = append(maker.fields, f), append(maker.values, values), append(maker.literals, literals)
			if lower, upper, ok := files.Range(f.ID); ok {
				first, last := values[0], values[len(values)-1]
				require.True(w, lower.Int <= first.Int && lower.Float <= first.Float && lower.Text <= first.Text, f.Name)
				require.True(w, upper.Int >= last.Int && upper.Float >= last.Float && upper.Text >= last.Text, f.Name)
			}
		}
	}
	filters, texts := make([]plan.Filter, 300), make([]string, 300)
	for i := range filters {
		filters[i], texts[i] = maker.make(2)
	}
	passing := "SELECT iceblink_file, count(*) FILTER (" + strings.Join(texts, "), count(*) FILTER (") + ") FROM truth GROUP BY 1"
	counts := must(w.engine.Strings(w.Context(), passing))
	for i, filter := range filters {
		kept := files.Prune(filter).Locations()
		pruned += files.Len() - len(kept)
		for _, row := range counts {
			if !slices.Contains(kept, row[0].String) {
				require.Equal(w, "0", row[1+i].String, "%s prunes %s", texts[i], row[0].String)
			}
		}
	}
	return pruned
}

func TestPruningOtherWritersTablesLosesNoRow(t *testing.T) {
	w, _, _ := withFixtures(t)
	for _, name := range []string{"trino.partition_evolution", "trino.schema_evolution", "trino.all_types", "trino.format_v1", "pyiceberg.identity_partition"} {
		require.Positive(t, w.requireSoundPruning(name), name)
	}
}

func TestPruningOurTablesLosesNoRow(t *testing.T) {
	w := newWorld(t)
	other := w.outsider()
	w.create("db.t", everyType, "year(ts)")
	for _, field := range []struct {
		column    string
		transform iceberg.Transform
	}{
		{`odd "name`, iceberg.TruncateTransform{Width: 2}}, {"d9", iceberg.BucketTransform{NumBuckets: 2}},
		{"select", iceberg.TruncateTransform{Width: 4}}, {"day", iceberg.MonthTransform{}},
	} {
		other.change("db.t", func(txn *table.Transaction) error {
			update := txn.UpdateSpec(true).AddField(field.column, field.transform, "by_"+strings.Fields(field.column)[0])
			for _, old := range new(other.load("db.t").Spec()).Fields() {
				update.RemoveField(old.Name)
			}
			return update.Commit()
		})
		w.insert("db.t", everyType)
	}
	require.Greater(t, w.requireSoundPruning("db.t"), 1000)
}

func TestPartitionsAlonePrune(t *testing.T) {
	w := newWorld(t)
	w.create("db.t", "SELECT TIMESTAMP '2024-01-01' ts, 1::BIGINT id, 'x' s LIMIT 0", "day(ts)", "bucket(16, id)", "truncate(2, s)")
	// With no statistics. The spec's own example puts 34 in bucket 3 of 16.
	w.outsider().add("db.t", catalogtest.File{
		Query: "SELECT TIMESTAMP '2024-01-02 10:00' ts, 34::BIGINT id, 'abc' s", FieldIDs: "{ts: 1, id: 2, s: 3}",
		Partition: map[int]any{1000: iceberg.Date(19724), 1001: int32(3), 1002: "ab"},
	})
	files := w.files("db.t")
	for _, c := range []struct {
		op              plan.FilterOp
		column, literal string
		kept            bool
	}{
		{plan.FilterLess, "ts", "'2024-01-02'", false},
		{plan.FilterLessEqual, "ts", "'2024-01-02'", true},
		{plan.FilterLess, "ts", "'2024-01-03'", true},
		{plan.FilterGreaterEqual, "ts", "'2024-01-03'", false},
		{plan.FilterIn, "id", "34", true},
		{plan.FilterIn, "id", "35", false},
		{plan.FilterNotIn, "id", "35", true},
		{plan.FilterIn, "s", "'abzzz'", true},
		{plan.FilterGreaterEqual, "s", "'ac'", false},
		{plan.FilterIsNull, "s", "''", false},
	} {
		filter := w.test(files, c.op, c.column, c.literal)
		require.Equal(t, c.kept, files.Prune(filter).Len() == 1, c)
	}
}

// Most writers leave NaN out of a row group's bounds, and DuckDB orders it above every number.
func TestNaNOutsideTheBoundsIsFound(t *testing.T) {
	w := newWorld(t)
	w.create("db.t", "SELECT 0.5::DOUBLE x")
	other := w.outsider()
	schema := must(table.SchemaToArrowSchema(other.load("db.t").Schema(), nil, true, false))
	rows := must(array.TableFromJSON(memory.DefaultAllocator, schema, []string{`[{"x": 1}, {"x": "NaN"}, {"x": 2}]`}))
	defer rows.Release()
	must(other.load("db.t").AppendTable(t.Context(), rows, 100, nil))
	files := w.files("db.t")
	require.Equal(t, []string{"nan"}, w.query(files.Prune(w.test(files, plan.FilterGreater, "x", "5")), "FROM t WHERE x > 5"))
	_, _, ok := files.Range(1)
	require.False(t, ok)
}

func TestFileSetFigures(t *testing.T) {
	w := newWorld(t)
	w.create("db.t", "SELECT i, i // 1000 p, md5(i::VARCHAR) s, NULL::DATE d FROM range(5000) r(i)", "p")
	files := w.files("db.t")
	require.EqualValues(t, 5000, files.Rows())
	require.Greater(t, files.ColumnBytes([]int{3}), 3*files.ColumnBytes([]int{1}))
	require.InEpsilon(t, files.Bytes(), files.ColumnBytes([]int{1, 2, 3, 4}), 0.05)
	require.Equal(t, []bool{true, false, false, true}, []bool{files.HasValues(1), files.HasNulls(1), files.HasValues(4), files.HasNulls(4)})
	require.Zero(t, files.BatchBytes())
	require.Zero(t, files.Smaller(1000).Len())

	var rejoined []string
	batches := files.Split(files.Bytes() / 2)
	for _, batch := range batches {
		rejoined = append(rejoined, batch.Locations()...)
	}
	require.Len(t, batches, 3)
	require.Len(t, files.Split(1), 5)
	require.Equal(t, files.Locations(), rejoined)

	w.delete("db.t", "i < 10")
	require.False(t, files.HasDeletes())
	require.True(t, w.files("db.t").HasDeletes())
	require.EqualValues(t, 4990, w.files("db.t").Rows())
}
