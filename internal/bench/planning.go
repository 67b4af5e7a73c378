package bench

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/iceblink/iceblink/internal/sample"
)

const (
	fewReflections  = 10
	manyReflections = 1000
	newQueries      = 200
)

// planning compares queries that the server has never seen when one table has
// few reflections, which stands as the baseline, and when it has many.
func planning(ctx context.Context, l *lab) ([]Measurement, error) {
	many, queries := manyReflections, newQueries
	if l.rows <= minRows {
		many, queries = 4*fewReflections, 5
	}
	if err := l.exec(ctx, "CREATE TABLE security.recent AS FROM security.auth_events LIMIT 2000"); err != nil {
		return nil, err
	}
	panels := []struct{ title, query string }{
		{"New query, served", "SELECT country, count(*) AS n%d FROM security.recent WHERE app <> 'git' GROUP BY 1"},
		{"New query, not served", "SELECT country, max(event_id) AS n%d FROM security.recent WHERE app <> 'git' GROUP BY 1"},
	}
	timed := make([]samples, len(panels))
	built := 0
	for _, count := range []int{fewReflections, many} {
		l.say("building %d reflections", count)
		for ; built < count; built++ {
			r := numberedRollup(built)
			if err := l.exec(ctx, r.Create("refresh = 'manual'")); err != nil {
				return nil, fmt.Errorf("create %s: %w", r.Name, err)
			}
		}
		for p, panel := range panels {
			var few []time.Duration
			for i := range queries {
				// A new alias makes it a new statement to every cache.
				reply, took, err := l.run(ctx, fmt.Sprintf(panel.query, count*newQueries+i))
				if err != nil {
					return nil, err
				}
				if few = append(few, took); count == many {
					timed[p].add(took, answeredBy(reply))
				}
			}
			if count == fewReflections {
				timed[p].baseline = few
			}
		}
	}
	measurements := make([]Measurement, len(panels))
	for p, panel := range panels {
		measurements[p] = timed[p].measurement(fmt.Sprintf("%s: %d reflections against %d", panel.title, many, fewReflections))
	}
	return measurements, nil
}

// numberedRollup gives each of the first 1,020 numbers another set of keys or grain of time.
func numberedRollup(n int) sample.Reflection {
	var keys []string
	for bit, column := range []string{"country", "app", "method", "outcome", "host_id", "user_id", "source_ip", "risk_score"} {
		if (n%255+1)>>bit&1 == 1 {
			keys = append(keys, column)
		}
	}
	if n >= 255 {
		keys = append(keys, "date_trunc('"+[]string{"day", "hour", "minute"}[n/255-1]+"', ts)")
	}
	return sample.Reflection{Name: fmt.Sprint("rollup_", n), Query: "SELECT " + strings.Join(keys, ", ") + ", count(*), sum(latency_ms) FROM security.recent GROUP BY ALL"}
}
