package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"time"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/sample"
)

const refreshRounds = 5

// tracked is a reflection and a query whose answer depends on all of its rows.
type tracked struct {
	sample.Reflection
	query string
}

var (
	fewGroups = tracked{sample.Reflection{Name: "few_groups", Query: `
		SELECT date_trunc('day', ts) AS day, method, outcome, count(*) AS events, sum(latency_ms) AS total_ms
		FROM security.auth_events GROUP BY ALL`}, `
		SELECT date_trunc('day', ts) AS day, outcome, count(*) AS events, sum(latency_ms) AS total_ms
		FROM security.auth_events GROUP BY 1, 2 ORDER BY 1, 2`}
	manyGroups = tracked{sample.Reflection{Name: "many_groups", Query: `
		SELECT date_trunc('hour', ts) AS hour, user_id, count(*) AS events, sum(latency_ms) AS total_ms
		FROM security.auth_events GROUP BY ALL`}, `
		SELECT user_id, count(*) AS events, sum(latency_ms) AS total_ms
		FROM security.auth_events GROUP BY 1 ORDER BY 1`}
)

// refresh measures incremental refreshes against full ones, and a query on a
// reflection that is behind against the baseline.
func refresh(ctx context.Context, l *lab) ([]Measurement, error) {
	for _, t := range []tracked{fewGroups, manyGroups} {
		if err := l.create(ctx, t.Reflection); err != nil {
			return nil, err
		}
	}
	var few, many, deleted, upserted, behind samples
	batch := l.data.Rows / 100
	var firsts []int64
	for round := range int64(refreshRounds) {
		l.say("appending 1%%, round %d", round+1)
		first, err := l.appendEvents(ctx, batch)
		if err != nil {
			return nil, err
		}
		firsts = append(firsts, first)
		if err := l.firstQuery(ctx, fewGroups.query, &behind); err != nil {
			return nil, err
		}
		if err := l.refreshTwice(ctx, fewGroups, &few); err != nil {
			return nil, err
		}
		if err := l.refreshTwice(ctx, manyGroups, &many); err != nil {
			return nil, err
		}
	}
	builds, err := l.builds(ctx, fewGroups, manyGroups)
	if err != nil {
		return nil, err
	}
	for round, first := range firsts {
		l.say("deleting and upserting 0.1%%, round %d", round+1)
		err := l.exec(ctx, fmt.Sprintf(
			"DELETE FROM security.auth_events WHERE event_id >= %d AND event_id < %d AND event_id %% 10 = 0", first, first+batch))
		if err != nil {
			return nil, err
		}
		if err := l.refreshTwice(ctx, fewGroups, &deleted); err != nil {
			return nil, err
		}
		if err := l.upsert(ctx, first, batch, 1); err != nil {
			return nil, err
		}
		if err := l.refreshTwice(ctx, fewGroups, &upserted); err != nil {
			return nil, err
		}
	}
	fewCount, err := l.groups(ctx, fewGroups)
	if err != nil {
		return nil, err
	}
	manyCount, err := l.groups(ctx, manyGroups)
	if err != nil {
		return nil, err
	}
	return append([]Measurement{
		few.measurement("1% append, " + fewCount + " groups (against full)"),
		many.measurement("1% append, " + manyCount + " groups (against full)"),
		deleted.measurement("0.1% delete of recent rows (against full)"),
		upserted.measurement("0.1% upsert of recent keys (against full)"),
		behind.measurement("First query with 1% unrefreshed"),
	}, builds...), nil
}

// appendEvents adds sign-ins to the last day, and returns the first one's id.
func (l *lab) appendEvents(ctx context.Context, rows int64) (first int64, err error) {
	reply, err := l.client.Run(ctx, "SELECT max(event_id) + 1 AS id FROM "+events+" WHERE ts >= '"+l.data.End.Add(-day).Format(time.DateOnly)+"'")
	if err == nil {
		first, err = strconv.ParseInt(reply.Text("id"), 10, 64)
	}
	if err == nil {
		err = l.data.Append(ctx, l.client, first, rows)
	}
	return first, err
}

// builds measures full builds against DuckDB's own COPY of the defining query.
func (l *lab) builds(ctx context.Context, all ...tracked) (measurements []Measurement, _ error) {
	for _, t := range all {
		var s samples
		for range refreshRounds {
			_, copied, err := l.baseline.query(ctx, "COPY ("+t.Query+") TO "+plan.QuoteText(filepath.Join(l.dir, "copy.parquet")))
			if err != nil {
				return nil, err
			}
			reply, built, err := l.run(ctx, "REFRESH REFLECTION "+t.Name+" FULL")
			if err != nil {
				return nil, err
			}
			s.baseline = append(s.baseline, copied)
			s.add(built, reply.Text("mode"))
		}
		measurements = append(measurements, s.measurement("Full build of "+t.Name+" (against COPY)"))
	}
	return measurements, nil
}

// firstQuery races the first query that the server gets after a commit.
func (l *lab) firstQuery(ctx context.Context, query string, s *samples) error {
	if err := l.baseline.follow(ctx, l.catalog); err != nil {
		return err
	}
	if _, _, err := l.baseline.query(ctx, query); err != nil { // This warms only the baseline.
		return err
	}
	return l.race(ctx, query, s)
}

// refreshTwice times a refresh, checks what it stored, and times a full one.
func (l *lab) refreshTwice(ctx context.Context, t tracked, s *samples) error {
	reply, took, err := l.run(ctx, "REFRESH REFLECTION "+t.Name)
	if err != nil {
		return err
	}
	s.add(took, reply.Text("mode"))
	if err := l.checkStored(ctx, t); err != nil {
		return err
	}
	_, took, err = l.run(ctx, "REFRESH REFLECTION "+t.Name+" FULL")
	s.baseline = append(s.baseline, took)
	return err
}

// checkStored compares a reflection with the base table. The server reads both,
// since the baseline cannot apply deletes.
func (l *lab) checkStored(ctx context.Context, t tracked) error {
	stored, _, err := l.run(ctx, `/*+ choose_reflections("`+t.Name+`") */ `+t.query)
	if err != nil {
		return err
	}
	if answeredBy(stored) != t.Name {
		return fmt.Errorf("after a refresh, %s does not serve its query", t.Name)
	}
	return l.checkAgainstBase(ctx, t.query, stored)
}

func (l *lab) checkAgainstBase(ctx context.Context, sql string, reply *client.Reply) error {
	base, err := l.client.Query(ctx, client.Request{SQL: sql, NoReflections: true, NoCache: true})
	if err == nil && !reflect.DeepEqual(reply.Rows, base.Rows) {
		err = fmt.Errorf("wrong answer: %s does not give the base table's rows", answeredBy(reply))
	}
	return err
}

func (l *lab) groups(ctx context.Context, t tracked) (string, error) {
	reply, err := l.client.Run(ctx, "SELECT format('{:,}', count(*)) AS n FROM ("+t.Query+")")
	if err != nil {
		return "", err
	}
	return reply.Text("n"), nil
}
