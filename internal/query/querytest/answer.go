package querytest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/rewrite"
)

// Null stands for NULL in an Answer's rows.
const Null = "∅"

// Answer is a whole result, as text.
type Answer struct {
	Fields      []plan.Field
	Rows        [][]string
	Reflections []string
	Verdicts    []rewrite.Verdict
	Staleness   time.Duration
}

// Collect reads a result and closes it. The answer is never nil.
func Collect(result *engine.Result) (*Answer, error) {
	defer result.Close()
	answer := &Answer{Fields: result.Fields}
	for batch, err := range result.Batches {
		if err != nil {
			return answer, err
		}
		for i := range int(batch.NumRows()) {
			row := slices.Repeat([]string{Null}, int(batch.NumCols()))
			for j, column := range batch.Columns() {
				if column.IsValid(i) {
					row[j] = strings.Clone(column.ValueStr(i))
				}
			}
			answer.Rows = append(answer.Rows, row)
		}
	}
	return answer, nil
}

// Column returns the values under a name.
func (a *Answer) Column(name string) []string {
	at := slices.Index(plan.Names(a.Fields), name)
	values := make([]string, len(a.Rows))
	for i, row := range a.Rows {
		values[i] = row[at]
	}
	return values
}

// Value returns the first row's value under a name.
func (a *Answer) Value(name string) string { return a.Column(name)[0] }

// Explanation gives the verdicts in words.
func (a *Answer) Explanation() string {
	var text strings.Builder
	for _, verdict := range a.Verdicts {
		fmt.Fprintf(&text, "%s: %s: %v\n", verdict.Reflection, verdict.Status(), verdict.Reason)
	}
	return text.String()
}

// Difference says how an answer differs from the wanted one, or returns "". The
// order of rows and the last digits of floating-point numbers do not count.
func (a *Answer) Difference(want *Answer) string {
	if !slices.Equal(a.Fields, want.Fields) {
		return fmt.Sprintf("the columns are %v, not %v", a.Fields, want.Fields)
	}
	got, wanted := slices.SortedFunc(slices.Values(a.Rows), a.compare), slices.SortedFunc(slices.Values(want.Rows), a.compare)
	for i := range max(len(got), len(wanted)) {
		if i >= min(len(got), len(wanted)) || a.compare(got[i], wanted[i]) != 0 {
			return fmt.Sprintf("%d rows against %d; from row %d they are %v, not %v", len(got), len(wanted), i, got[i:min(i+3, len(got))], wanted[i:min(i+3, len(wanted))])
		}
	}
	return ""
}

func (a *Answer) compare(x, y []string) int {
	for i, field := range a.Fields {
		order := strings.Compare(x[i], y[i])
		if order != 0 && field.Type.IsFloat() && x[i] != Null && y[i] != Null {
			order = compareFloats(x[i], y[i])
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func compareFloats(x, y string) int {
	a, _ := strconv.ParseFloat(x, 64)
	b, _ := strconv.ParseFloat(y, 64)
	if gap := math.Abs(a - b); !math.IsInf(gap, 0) && gap <= 1e-9*max(min(math.Abs(a), math.Abs(b)), 1) {
		return 0
	}
	return cmp.Compare(a, b)
}
