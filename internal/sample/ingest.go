package sample

import (
	"context"
	"fmt"
	"time"
)

const (
	ingestRows  = 200
	ingestPause = 3 * time.Second
	// After briskCommits, batches come a minute apart, so that a demo which is
	// left running does not pile up snapshots by the ten thousand.
	briskCommits = 1000
)

// failedLogins is the reflection whose change feed raises the demo's alerts.
var failedLogins = Reflection{"failed_logins", `
	SELECT time_bucket(INTERVAL 5 MINUTE, ts) AS period, user_id, count(*) AS failures
	FROM security.auth_events WHERE outcome = 'failure' GROUP BY ALL HAVING count(*) > 10`}

// Ingest adds sign-ins, as of the present, until ctx ends or one batch fails. It
// follows Run, and returns at once for a data set that has no stream.
func (d *Demo) Ingest(ctx context.Context) error {
	if d.nextEvent == 0 {
		return nil
	}
	d.printf("Sign-ins keep arriving. Watch sys.reflections and sys.refreshes, or the alerts at /api/v1/reflections/%s/changes.\n", failedLogins.Name)
	for commits, pause := 0, ingestPause; ; commits++ {
		if commits == briskCommits {
			pause = time.Minute
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		if err := d.ingest(ctx, pause, 100+commits/10); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// ingest adds the sign-ins of the time just past. A few are attempts to guess one user's password.
func (d *Demo) ingest(ctx context.Context, past time.Duration, victim int) error {
	now := time.Now()
	query, err := generate("auth_events", d.nextEvent, ingestRows, now.Add(-past), now)
	if err != nil {
		return err
	}
	d.nextEvent += ingestRows
	_, err = d.client.Run(ctx, fmt.Sprintf(`INSERT INTO security.auth_events SELECT * REPLACE (
		if(event_id %% 40 = 0, %d, user_id) AS user_id, if(event_id %% 40 = 0, 'failure', outcome) AS outcome) FROM (%s)`, victim, query))
	return err
}
