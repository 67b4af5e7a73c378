package sample

import (
	"context"
	"time"
)

const (
	ingestRows  = 200
	ingestPause = 3 * time.Second
	// After briskCommits, batches come a minute apart, so that a demo which is
	// left running does not pile up snapshots by the ten thousand.
	briskCommits = 1000
)

// FailedLogins is the reflection whose change feed raises the demo's alerts.
var FailedLogins = Reflection{"failed_logins", `
	SELECT time_bucket(INTERVAL 5 MINUTE, ts) AS period, user_id, count(*) AS failures
	FROM security.auth_events WHERE outcome = 'failure' GROUP BY ALL HAVING count(*) > 10`}

// Ingest adds sign-ins, as of the present, until ctx ends or one batch fails. It
// follows Run, and returns at once for a data set that has no stream.
func (d *Demo) Ingest(ctx context.Context) error {
	if d.nextEvent == 0 {
		return nil
	}
	d.printf("Sign-ins keep arriving. Watch sys.reflections and sys.refreshes, or the alerts at /api/v1/reflections/%s/changes.\n", FailedLogins.Name)
	for commits, pause := 0, ingestPause; ; commits++ {
		if commits == briskCommits {
			pause = time.Minute
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		now := time.Now()
		if err := appendEvents(ctx, d.client, d.nextEvent, ingestRows, now.Add(-pause), now); err != nil && ctx.Err() == nil {
			return err
		}
		d.nextEvent += ingestRows
	}
}
