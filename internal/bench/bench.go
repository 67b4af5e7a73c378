package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/units"
)

// minRows gives every step of every suite some rows to work on.
const minRows = 10_000

type suite struct {
	name string
	run  func(context.Context, *lab) ([]Measurement, error)
	// ownData is set if it has little use for the event table.
	ownData bool
	// byName is set if it needs more than this program, and so runs only when it is named.
	byName bool
	// memoryLimit is the server's, unless it is zero.
	memoryLimit units.Size
}

var suites = []suite{
	{name: "dashboard", run: dashboard},
	{name: "advanced", run: advanced},
	{name: "refresh", run: refresh},
	{name: "flight", run: overFlight},
	{name: "s3", run: s3},
	{name: "concurrent", run: concurrent},
	{name: "scale", run: scale, memoryLimit: scaleMemory},
	{name: "advisor", run: advisor},
	{name: "advisor-tpch", run: advisorTPCH, ownData: true},
	{name: "tpch", run: tpch, ownData: true},
	{name: "unaccelerated", run: unaccelerated, ownData: true},
	{name: "planning", run: planning, ownData: true},
	{name: "scheduler", run: scheduling, ownData: true},
	{name: "trino-peer", run: besideTrino(trinoPeer), ownData: true, byName: true},
	{name: "trino-routed", run: besideTrino(trinoRouted), ownData: true, byName: true},
}

// Suites returns the names of the suites.
func Suites() []string {
	names := make([]string, len(suites))
	for i, s := range suites {
		names[i] = s.name
	}
	return names
}

// Options choose what to measure.
type Options struct {
	// Suite is one suite's name, or "" for all.
	Suite string
	// Rows is the size of the event table.
	Rows int64
	// Progress is told of each step.
	Progress io.Writer
	Trino    TrinoOptions
}

// Report is the outcome of one run.
type Report struct {
	Rows     int64    `json:"rows"`
	Platform string   `json:"platform"`
	Cores    int      `json:"cores"`
	Suites   []Result `json:"suites"`
}

// Figure is a measurement that has no baseline.
type Figure struct {
	Name   string  `json:"name"`
	Value  float64 `json:"value"`
	Unit   string  `json:"unit"`
	Detail string  `json:"detail"`
}

// Result is the outcome of one suite.
type Result struct {
	Name          string        `json:"name"`
	Measurements  []Measurement `json:"measurements,omitempty"`
	GeometricMean float64       `json:"geometric_mean,omitempty"`
	Minimum       float64       `json:"minimum,omitempty"`
	Figures       []Figure      `json:"figures,omitempty"`
}

// Measurement compares two median times.
type Measurement struct {
	Name       string  `json:"name"`
	BaselineMS float64 `json:"baseline_ms"`
	IceblinkMS float64 `json:"iceblink_ms"`
	Ratio      float64 `json:"ratio"`
	// How names the reflections that answered, or the modes of the refreshes.
	How string `json:"how"`
}

// samples are the times behind a measurement.
type samples struct {
	baseline, iceblink []time.Duration
	how                map[string]bool
}

func (s *samples) add(took time.Duration, how string) {
	if s.how == nil {
		s.how = map[string]bool{}
	}
	s.iceblink, s.how[how] = append(s.iceblink, took), true
}

func (s *samples) measurement(name string) Measurement {
	m := Measurement{Name: name, BaselineMS: medianMS(s.baseline), IceblinkMS: medianMS(s.iceblink),
		How: strings.Join(slices.Sorted(maps.Keys(s.how)), " or ")}
	m.Ratio = m.BaselineMS / m.IceblinkMS
	return m
}

func medianMS(times []time.Duration) float64 { return sample.Median(times).Seconds() * 1000 }

// Run generates the data in a temporary directory and measures it.
func Run(ctx context.Context, opts Options) (*Report, error) {
	if opts.Suite != "" && !slices.Contains(Suites(), opts.Suite) {
		return nil, fault.Errorf(fault.InvalidInput, "unknown suite %q: use %s", opts.Suite, strings.Join(Suites(), ", "))
	}
	if opts.Rows < minRows {
		return nil, fault.Errorf(fault.InvalidInput, "the benchmark needs at least %d rows", minRows)
	}
	report := &Report{Rows: opts.Rows, Platform: runtime.GOOS + "/" + runtime.GOARCH, Cores: runtime.NumCPU()}
	for _, s := range suites {
		if (opts.Suite != "" || s.byName) && opts.Suite != s.name {
			continue
		}
		result, err := s.measure(ctx, opts)
		if err != nil {
			return nil, fmt.Errorf("suite %s: %w", s.name, err)
		}
		report.Suites = append(report.Suites, result)
	}
	return report, nil
}

// measure gives the suite a server and data that no other has touched.
func (s suite) measure(ctx context.Context, opts Options) (_ Result, err error) {
	l := &lab{progress: opts.Progress, rows: opts.Rows, trino: opts.Trino}
	defer func() { err = errors.Join(err, l.close()) }()
	events := opts.Rows
	if s.ownData {
		events = minRows
	}
	if err := l.open(ctx, events, s.memoryLimit); err != nil {
		return Result{}, err
	}
	measurements, err := s.run(ctx, l)
	result := summarize(s.name, measurements)
	result.Figures = l.figures
	return result, err
}

func summarize(name string, measurements []Measurement) Result {
	if len(measurements) == 0 {
		return Result{Name: name}
	}
	result := Result{Name: name, Measurements: measurements, GeometricMean: 1, Minimum: math.Inf(1)}
	for _, m := range measurements {
		result.GeometricMean *= math.Pow(m.Ratio, 1/float64(len(measurements)))
		result.Minimum = min(result.Minimum, m.Ratio)
	}
	return result
}

// Print writes the report as tables.
func (r *Report) Print(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s rows on %s with %d cores; median times\n", humanize.Comma(r.Rows), r.Platform, r.Cores)
	for _, s := range r.Suites {
		if len(s.Measurements) > 0 {
			fmt.Fprintf(&text, "\n%s\t%11s\t%11s\t%8s\t\n", s.Name, "baseline", "iceblink", "ratio")
		} else {
			fmt.Fprintf(&text, "\n%s\n", s.Name)
		}
		for _, m := range s.Measurements {
			fmt.Fprintf(&text, "  %s\t%8.2f ms\t%8.2f ms\t%7.2fx\t%s\n", m.Name, m.BaselineMS, m.IceblinkMS, m.Ratio, m.How)
		}
		if len(s.Measurements) > 1 {
			fmt.Fprintf(&text, "  geometric mean\t\t\t%7.2fx\t\n  minimum\t\t\t%7.2fx\t\n", s.GeometricMean, s.Minimum)
		}
		for _, f := range s.Figures {
			fmt.Fprintf(&text, "  %s\t\t\t%7.2f%s\t%s\n", f.Name, f.Value, f.Unit, f.Detail)
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, text.String())
	return errors.Join(err, table.Flush())
}
