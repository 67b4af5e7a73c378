package planner

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections/layout"
)

// Bounds on the work of an estimate, whatever the size of a table.
const (
	// scannedRows is about how many rows of a table's files are read.
	scannedRows  = 4_000_000
	scannedParts = 32
	// sampledRows is about how many of those a Sample keeps.
	sampledRows = 60_000
	// writtenRows is about how many rows a trial build writes: one row group.
	writtenRows = 120_000
)

// excerpt is some of a table's files, evenly spread over its history. Every
// other part is in its first half.
type excerpt struct {
	parts []*catalog.FileSet
	// rows counts those of the first half, of the excerpt and of the table.
	halfRows, rows, tableRows float64
}

func excerptOf(files *catalog.FileSet) excerpt {
	total := float64(files.Rows())
	e := excerpt{[]*catalog.FileSet{files}, total, total, total}
	if total <= 2*scannedRows {
		return e
	}
	all := files.Split(int64(float64(files.Bytes()) * scannedRows / total / scannedParts))
	count := min(max(int(float64(len(all))*scannedRows/total), 2), len(all))
	e = excerpt{tableRows: total}
	for i := range count {
		part := all[(2*i+1)*len(all)/(2*count)]
		e.parts, e.rows = append(e.parts, part), e.rows+float64(part.Rows())
		if i%2 == 0 {
			e.halfRows += float64(part.Rows())
		}
	}
	return e
}

// Partial reports whether some of the table's files are left out.
func (e excerpt) Partial() bool { return e.rows < e.tableRows }

// Extrapolate returns the count of groups for the whole table, given those for
// the excerpt and its first half. Groups by day grow in step with the files and
// groups by country not at all: the two counts give the power between.
func (e excerpt) Extrapolate(whole, half float64) float64 {
	if !e.Partial() || whole == 0 {
		return whole
	}
	power := math.Log(whole/max(half, 1)) / math.Log(e.rows/e.halfRows)
	return whole * math.Pow(e.tableRows/e.rows, min(max(power, 0), 1))
}

// Sample is a repeatable choice of a table's rows, in memory.
type Sample struct {
	excerpt
	// Chance is that of each row of the excerpt to be in the sample.
	Chance float64
	table  *plan.Table
}

// halfField is TRUE in the rows of the excerpt's first half.
var halfField = plan.Field{ID: math.MaxInt32, Name: "half", Type: plan.Boolean}

func oneIn(n int64, values ...plan.Expr) plan.Expr {
	if n <= 1 {
		return nil
	}
	return plan.Fn(plan.OpEqual, plan.Fn("%", plan.Fn("hash", values...), plan.Number(strconv.FormatInt(n, 10))), plan.Number("0"))
}

// Sample samples some fields of a pinned table. It is kept for later sessions.
func (s *Session) Sample(table *plan.Table, fields []plan.Field) (*Sample, error) {
	files, err := s.Files(table)
	if err != nil {
		return nil, err
	}
	e := excerptOf(files)
	step := max(int64(e.rows/sampledRows), 1)
	like := plan.Table{Name: table.Name, Fields: append(slices.Clip(fields), halfField)}
	version := fmt.Sprint(files.Table().MetadataLocation(), fields)
	held, err := s.inMemory(slot{table.ID, "sample"}, version, like, rowBytes(fields, files), func() (plan.Relation, error) {
		rows := plan.Concat(plan.NewScan(&like).Cols)
		for i, part := range e.parts {
			scan := s.WithPositions(part)
			chosen := plan.Pass(plan.FromOne(scan), nil, oneIn(step, scan.Cols[len(scan.Cols)-1], plan.Number(strconv.Itoa(i))))
			for _, field := range fields {
				chosen.Output("", scan.Column(field.ID))
			}
			chosen.Output("", &plan.Const{Value: plan.Value{Type: plan.Boolean, Int: int64(1 - i%2)}})
			rows.Inputs = append(rows.Inputs, chosen)
		}
		return rows, nil
	})
	return &Sample{e, 1 / float64(step), held}, err
}

// For returns the sample under a scan's columns, and the column that marks the first half.
func (sample *Sample) For(scan *plan.Scan) (*plan.Scan, *plan.Column) {
	rows := plan.NewScan(sample.table)
	last := len(rows.Cols) - 1
	for i, column := range rows.Cols[:last] {
		rows.Cols[i] = scan.Column(column.FieldID)
	}
	return rows, rows.Cols[last]
}

// Size is what a reflection stores.
type Size struct{ Rows, Bytes float64 }

// TrialBuild estimates a shape's size by building it from an excerpt of its
// largest table, and writing some of the groups to Parquet. Expected is a guess
// at its rows, or 0. A good one saves a pass over the excerpt.
func (s *Session) TrialBuild(shape *layout.Shape, sortOrder []string, expected float64) (size Size, err error) {
	var largest *plan.Scan
	var e excerpt
	for _, scan := range plan.Scans(shape.Rows) {
		files, err := s.Files(scan.Table)
		if err != nil {
			return size, err
		}
		if float64(files.Rows()) > e.tableRows && !shape.Used[scan.Present] {
			largest, e = scan, excerptOf(files)
		}
	}
	if size.Rows = expected; e.Partial() {
		size.Rows = min(expected, e.rows)
	}
	// The groups that are written tell how many there are. Raw rows do not, since equal ones go together.
	built, counted := shape.Build(shape.Rows), expected == 0 || !shape.Grouped && size.Rows >= 2*writtenRows
	if counted {
		if size.Rows, err = s.countIn(built, largest, e, 1); err != nil {
			return size, err
		}
	}
	var written Size
	for enough := false; !enough; {
		step := max(int64(size.Rows/writtenRows), 1)
		if written, err = s.writeSome(shape, s.onExcerpt(built, largest, e, 1), sortOrder, step); err != nil {
			return size, err
		}
		if !counted {
			size.Rows = written.Rows * float64(step)
		}
		enough = counted || step == 1 || written.Rows >= writtenRows/4
	}
	if e.Partial() {
		if size.Rows, err = s.wholeRows(shape, largest, e, size.Rows); err != nil {
			return size, err
		}
	}
	footer := min(written.Bytes, 200+150*float64(len(shape.Fields)))
	size.Bytes = footer + (written.Bytes-footer)*size.Rows/max(written.Rows, 1)
	return size, nil
}

// onExcerpt has a plan read every stride-th part of an excerpt in place of a scan.
func (s *Session) onExcerpt(r plan.Relation, of *plan.Scan, e excerpt, stride int) plan.Relation {
	if !e.Partial() {
		return r
	}
	used := plan.Referenced(r)
	columns := slices.DeleteFunc(slices.Clone(of.Cols), func(c *plan.Column) bool { return !used[c] })
	parts := plan.Concat(columns)
	for i := 0; i < len(e.parts); i += stride {
		parts.Inputs = append(parts.Inputs, plan.Pass(plan.FromOne(s.Reading(of, e.parts[i])), columns))
	}
	return plan.MapScans(r, func(scan *plan.Scan) plan.Relation {
		if scan == of {
			return parts
		}
		return scan
	})
}

func (s *Session) countIn(r plan.Relation, of *plan.Scan, e excerpt, stride int) (float64, error) {
	var count int64
	err := s.Step(func() (err error) {
		count, err = s.Count(s.onExcerpt(r, of, e, stride))
		return err
	})
	return float64(count), err
}

// wholeRows extrapolates from the rows that an excerpt gives. Far-apart files
// make months look as many as files, so the table's span of time sets a limit.
func (s *Session) wholeRows(shape *layout.Shape, of *plan.Scan, e excerpt, rows float64) (float64, error) {
	half, err := s.countIn(shape.Build(shape.Rows), of, e, 2)
	if err != nil {
		return 0, err
	}
	estimate := e.Extrapolate(rows, half)
	files, _ := s.Files(of.Table)
	for i, bucket := range shape.Buckets {
		column, _ := bucket.Base.(*plan.Column)
		if !shape.Grouped || !slices.Contains(of.Cols, column) || bucket.Grain.Width == 1 {
			continue
		}
		low, high, ok := files.Range(column.FieldID)
		if !ok {
			continue
		}
		seen, err := s.countIn(&plan.Block{From: plan.FromOne(of), Group: plan.GroupBy(shape.Keys[i])}, of, e, 1)
		if err != nil {
			return 0, err
		}
		buckets := 1 + float64(high.Micros()-low.Micros())/float64(bucket.Grain.Width+bucket.Grain.Months*30*plan.Day)
		more := max(buckets/max(seen, 1), 1)
		// What is left of the growth fills the buckets, each of which gains less than in step.
		estimate = min(estimate, rows*more*math.Sqrt(max(e.tableRows/e.rows/more, 1)))
	}
	return estimate, nil
}

// writeSome writes one in step of the stored rows. They are chosen by key, so
// the engine need not aggregate the others.
func (s *Session) writeSome(shape *layout.Shape, built plan.Relation, sortOrder []string, step int64) (Size, error) {
	dir, err := s.Lake.ScratchDir()
	if err != nil {
		return Size{}, fmt.Errorf("make room for a trial build: %w", err)
	}
	defer os.RemoveAll(dir)
	columns := built.Columns()
	by, order := columns[:shape.Grain()], ""
	var terms []string
	for _, term := range sortOrder {
		if i := slices.IndexFunc(shape.Fields, func(f plan.Field) bool { return strings.EqualFold(f.Name, SortColumn(term)) }); i >= 0 {
			terms = append(terms, strconv.Itoa(i+1))
			order = " ORDER BY " + strings.Join(terms, ", ")
		}
	}
	path := filepath.Join(dir, "trial.parquet")
	var size Size
	err = s.Step(func() error {
		query, err := s.SQL(layout.Convert(plan.Filtered(built, oneIn(step, plan.Exprs(by)...)), shape.StoredFields()))
		if err != nil {
			return err
		}
		count, err := s.Engine.Store(s.ctx, "COPY (?) TO "+plan.QuoteText(path), "FROM ("+query+")"+order)
		size.Rows = float64(count)
		return err
	})
	if err != nil {
		return size, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return size, fmt.Errorf("measure a trial build: %w", err)
	}
	size.Bytes = float64(file.Size())
	return size, nil
}
