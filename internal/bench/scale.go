package bench

import (
	"context"
	"fmt"
	"strings"

	"github.com/iceblink/iceblink/internal/sample"
)

const (
	events      = "security.auth_events"
	wideColumns = 1000
	scaleMemory = 2e9
)

// scale measures whether our own times stay flat as a table grows in rows, files
// and columns. Its baseline is Iceblink on the smaller or plainer table.
func scale(ctx context.Context, l *lab) ([]Measurement, error) {
	every := func(n int64) string { return fmt.Sprintf(" FROM %s WHERE event_id %% %d = 0", events, n) }
	var padding strings.Builder
	for i := range wideColumns - 5 {
		fmt.Fprintf(&padding, ", %d AS spare_%[1]d", i)
	}
	const used = "SELECT ts, app, method, outcome, latency_ms"
	// A small run has fewer files: a partition for each row would measure nothing.
	layout := map[bool]string{true: "hour(ts), app", false: "day(ts)"}[l.data.Rows >= 1_000_000]
	for name, definition := range map[string]string{
		"tenth":     "PARTITIONED BY (day(ts)) AS SELECT *" + every(10),
		"scattered": "PARTITIONED BY (" + layout + ") AS " + used + every(20),
		"wide":      "AS " + used + padding.String() + every(200),
	} {
		l.say("generating security.%s", name)
		if err := l.exec(ctx, "CREATE TABLE security."+name+" "+definition); err != nil {
			return nil, err
		}
	}
	var measurements []Measurement
	peak, err := peakMemory(func() (err error) {
		measurements, err = l.timeAtScale(ctx)
		return err
	})
	if peak > 0 {
		l.figures = append(l.figures, Figure{"Peak memory against memory_limit", float64(peak) / scaleMemory, "x", "resident, while building, querying and refreshing"})
	}
	return measurements, err
}

func (l *lab) timeAtScale(ctx context.Context) ([]Measurement, error) {
	if err := l.create(ctx, manyGroups.Reflection); err != nil {
		return nil, err
	}
	if err := l.checkStored(ctx, manyGroups); err != nil {
		return nil, err
	}
	times := map[string]*samples{}
	for _, name := range []string{"tenth", "auth_events", "scattered", "wide"} {
		times[name] = &samples{}
		if err := l.create(ctx, sample.Reflection{Name: "of_" + name, Query: onTable(fewGroups.Query, name)}); err != nil {
			return nil, err
		}
	}
	for variant := range sample.Variants {
		for name, s := range times {
			if err := l.timeChecked(ctx, onTable(sample.DailyOutcomes.SQL(l.data.End, variant), name), variant == 0, s); err != nil {
				return nil, err
			}
		}
	}
	files, err := filesOf(ctx, l.catalog, "security", "scattered")
	if err != nil {
		return nil, err
	}
	against := func(title, name, base string) Measurement {
		times[name].baseline = times[base].iceblink
		return times[name].measurement(title)
	}
	appended, err := l.sameAppend(ctx)
	return []Measurement{
		against("A panel on ten times the rows", "auth_events", "tenth"),
		against(fmt.Sprintf("A panel on %d files", files.Len()), "scattered", "auth_events"),
		against(fmt.Sprintf("A panel on %d columns", wideColumns), "wide", "auth_events"),
		appended,
	}, err
}

func onTable(sql, name string) string { return strings.ReplaceAll(sql, events, "security."+name) }

// timeChecked times a query, and if asked compares it with the server's answer from the base table.
func (l *lab) timeChecked(ctx context.Context, sql string, check bool, s *samples) error {
	reply, took, err := l.run(ctx, sql)
	if err != nil {
		return err
	}
	if s.add(took, answeredBy(reply)); !check {
		return nil
	}
	return l.checkAgainstBase(ctx, sql, reply)
}

// sameAppend refreshes a table and one a tenth its size after the same rows came into both.
func (l *lab) sameAppend(ctx context.Context) (Measurement, error) {
	var s samples
	for range 2 * refreshRounds {
		first, err := l.appendEvents(ctx, l.data.Rows/1000)
		if err != nil {
			return Measurement{}, err
		}
		if err := l.exec(ctx, fmt.Sprintf("INSERT INTO security.tenth FROM %s WHERE event_id >= %d", events, first)); err != nil {
			return Measurement{}, err
		}
		_, small, err := l.run(ctx, "REFRESH REFLECTION of_tenth")
		if err != nil {
			return Measurement{}, err
		}
		reply, large, err := l.run(ctx, "REFRESH REFLECTION of_auth_events")
		if err != nil {
			return Measurement{}, err
		}
		s.baseline = append(s.baseline, small)
		s.add(large, reply.Text("mode"))
	}
	return s.measurement("Refresh of the same append on ten times the rows"), nil
}
