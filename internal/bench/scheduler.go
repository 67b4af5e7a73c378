package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/server/process"
)

// The scheduler suite has its full size from fullRows on, and shrinks in proportion below.
const (
	fullRows       = 1_000_000
	earlyCommits   = 20
	lateCommits    = 2000
	idleTables     = 100
	idleSeconds    = 20
	noticedCommits = 40
	timedRounds    = 15
)

const (
	streamReflection = "SELECT kind, region, count(*) AS events, sum(size) AS total FROM stream.events GROUP BY ALL"
	streamQuery      = "SELECT kind, sum(size) FROM stream.events WHERE region <> %d GROUP BY kind"
)

// upkeep is a server in a process of its own, so that its processor time and
// memory are its alone, and another program that commits to its catalog.
type upkeep struct {
	*lab
	server *process.Server
	writer *duckdb.Engine
	share  float64
	// commits has the snapshot of each, and when it was acknowledged.
	commits []commit
}

type commit struct {
	snapshot int64
	at       time.Time
}

// scheduling measures how soon a commit is taken in, what idle reflections
// cost, and whether a long history slows anything down.
func scheduling(ctx context.Context, l *lab) (_ []Measurement, err error) {
	u := &upkeep{lab: &lab{progress: l.progress}, share: min(1, float64(l.rows)/fullRows)}
	defer func() { err = errors.Join(err, u.close()) }()
	if u.dir, err = os.MkdirTemp("", "iceblink-bench"); err != nil {
		return nil, err
	}
	if u.server, err = process.Start(ctx, u.dir, "log_level: warn", l.progress); err != nil {
		return nil, err
	}
	defer u.server.Kill()
	u.client = u.server.Client
	if u.catalog, err = catalog.Open(ctx, catalog.Config{DataDir: u.dir, Cache: catalog.CacheConfig{Dir: filepath.Join(u.dir, "writer")}}); err != nil {
		return nil, err
	}
	if u.writer, err = duckdb.Open(duckdb.Config{AllowedDirs: u.catalog.LocalDirs(), Threads: 1}); err != nil {
		return nil, err
	}
	defer u.writer.Close()
	err = u.exec(ctx, "CREATE SCHEMA stream", "CREATE TABLE stream.events AS "+streamRows(0, u.scaled(fullRows, 1)), "CREATE REFLECTION stream AS "+streamReflection)
	for _, measure := range []func(context.Context) ([]Figure, error){u.growth, u.idleCost, u.latency} {
		if err != nil {
			break
		}
		var more []Figure
		more, err = measure(ctx)
		l.figures = append(l.figures, more...)
	}
	return nil, err
}

func (u *upkeep) scaled(full, least int) int { return max(least, int(u.share*float64(full))) }

func streamRows(first, count int) string {
	return fmt.Sprintf("SELECT i AS id, 'kind ' || i %% 20 AS kind, (hash(i) %% 50)::INTEGER AS region, i %% 1000 AS size FROM range(%d, %d) t(i)", first, first+count)
}

// commit appends a thousand rows behind the server's back. No snapshot is ever expired.
func (u *upkeep) commit(ctx context.Context) error {
	table, err := u.catalog.Table(ctx, []string{"stream", "events"}, 0)
	if err != nil {
		return err
	}
	txn := table.Begin()
	defer txn.Abort()
	if _, err := u.writer.WriteRows(ctx, txn, streamRows(fullRows+1000*len(u.commits), 1000), duckdb.WriteOptions{}); err != nil {
		return err
	}
	if table, err = txn.Commit(ctx, nil); err == nil {
		u.commits = append(u.commits, commit{table.Current().ID, time.Now()})
	}
	return err
}

func (u *upkeep) growth(ctx context.Context) ([]Figure, error) {
	late := u.scaled(lateCommits, 2*earlyCommits)
	var costs [2][]Figure
	for i, commits := range []int{earlyCommits, late} {
		u.say("committing %d times from outside", commits)
		for len(u.commits) < commits {
			if err := u.commit(ctx); err != nil {
				return nil, err
			}
		}
		var err error
		if costs[i], err = u.costs(ctx); err != nil {
			return nil, err
		}
	}
	figures := make([]Figure, len(costs[0]))
	for i, early := range costs[0] {
		now := costs[1][i]
		figures[i] = Figure{fmt.Sprintf("%s after %d commits, against %d", early.Name, late, earlyCommits), now.Value / early.Value, "x",
			fmt.Sprintf("%.2f %s, against %.2f", now.Value, now.Unit, early.Value)}
	}
	return figures, nil
}

// costs times the refresh of one more commit, from the moment that it is made, and queries after it.
func (u *upkeep) costs(ctx context.Context) ([]Figure, error) {
	var refreshes, queries []time.Duration
	for round := range u.scaled(timedRounds, 3) {
		if err := u.commit(ctx); err != nil {
			return nil, err
		}
		reply, took, err := u.run(ctx, "REFRESH REFLECTION stream")
		if err != nil {
			return nil, err
		} else if reply.Text("mode") == "incremental" { // On a busy machine the scheduler may get in first.
			refreshes = append(refreshes, took)
		}
		for i := range 30 {
			if reply, took, err = u.run(ctx, fmt.Sprintf(streamQuery, (round+i)%50)); err != nil {
				return nil, err
			} else if answeredBy(reply) != "stream" {
				return nil, errors.New("the reflection did not answer")
			}
			queries = append(queries, took)
		}
	}
	if refreshes == nil {
		return nil, errors.New("no refresh could be timed")
	}
	memory, err := u.metric(ctx, "process_resident_memory_bytes")
	return []Figure{
		{Name: "Refresh time", Value: medianMS(refreshes), Unit: "ms"}, {Name: "Query time", Value: medianMS(queries), Unit: "ms"},
		{Name: "Resident memory", Value: memory / 1e6, Unit: "MB"},
	}, errors.Join(err, u.checkAnswer(ctx))
}

func (u *upkeep) checkAnswer(ctx context.Context) error {
	sql := streamReflection + " ORDER BY ALL"
	stored, _, err := u.run(ctx, sql)
	if err != nil {
		return err
	}
	files, err := filesOf(ctx, u.catalog, "stream", "events")
	if err != nil {
		return err
	}
	var events int64
	for _, row := range stored.Rows {
		count, _ := strconv.ParseInt(row[2].String(), 10, 64)
		events += count
	}
	if events != files.Rows() {
		return fmt.Errorf("wrong answer: the reflection counts %d events, and the table has %d", events, files.Rows())
	}
	return nil
}

// metric reads one of the server's figures about its own process.
func (u *upkeep) metric(ctx context.Context, name string) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.server.URL+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+u.server.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil || families[name] == nil {
		return 0, errors.Join(fmt.Errorf("the server does not report %s", name), err)
	}
	metric := families[name].GetMetric()[0]
	return metric.GetGauge().GetValue() + metric.GetCounter().GetValue(), nil
}

func (u *upkeep) idleCost(ctx context.Context) ([]Figure, error) {
	tables, keys := u.scaled(idleTables, 1), []string{"kind", "region", "size", "kind, region", "kind, size"}
	u.say("building %d reflections on %d tables", tables*len(keys), tables)
	for table := range tables {
		statements := []string{fmt.Sprintf("CREATE TABLE stream.t%d AS %s", table, streamRows(0, 100))}
		for i, key := range keys {
			statements = append(statements, fmt.Sprintf("CREATE REFLECTION r%d_%d AS SELECT %s, count(*) FROM stream.t%[1]d GROUP BY ALL", table, i, key))
		}
		if err := u.exec(ctx, statements...); err != nil {
			return nil, err
		}
	}
	u.say("leaving them idle")
	var seconds [2]float64
	window := time.Duration(u.scaled(idleSeconds*1000, 100)) * time.Millisecond
	for i, pause := range []time.Duration{window / 10, window} {
		var err error
		if seconds[i], err = u.metric(sleep(ctx, pause), "process_cpu_seconds_total"); err != nil {
			return nil, err
		}
	}
	return []Figure{{fmt.Sprintf("%d idle reflections on %d tables", tables*len(keys), tables), 100 * (seconds[1] - seconds[0]) / window.Seconds(),
		"% of a core", fmt.Sprintf("over %s, one scrape included", window)}}, nil
}

// sleep returns ctx after a while, or once it has ended.
func sleep(ctx context.Context, d time.Duration) context.Context {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx
}

// latency commits at random moments, asks the server nothing meanwhile, and then
// reads in its history when each commit was taken in.
func (u *upkeep) latency(ctx context.Context) ([]Figure, error) {
	first, count, random := len(u.commits), u.scaled(noticedCommits, 2), rand.New(rand.NewPCG(1, 2))
	u.say("committing %d times at random moments", count)
	for range count {
		if err := u.commit(sleep(ctx, time.Duration(random.Int64N(int64(time.Second))))); err != nil {
			return nil, err
		}
	}
	var waits []time.Duration
	for deadline := time.Now().Add(time.Minute); len(waits) < count; {
		history, err := u.client.Run(sleep(ctx, time.Second), `SELECT epoch_us(started) + (1000 * elapsed_ms)::BIGINT, snapshots ->> '$[0].to'
			FROM sys.refreshes WHERE reflection = 'stream' AND error IS NULL ORDER BY 1`)
		if err != nil {
			return nil, err
		} else if time.Now().After(deadline) {
			return nil, errors.New("a commit was not taken in within a minute")
		}
		waits = waitsOf(u.commits[first:], history)
	}
	slices.Sort(waits)
	return []Figure{{"Outside commit refreshed, p95", waits[(95*count+99)/100-1].Seconds() * 1000, "ms",
		fmt.Sprintf("median %.0f ms; with the long history and the idle reflections", medianMS(waits))}}, nil
}

// waitsOf pairs commits with the refreshes that took them in, given as their end and their snapshot.
func waitsOf(commits []commit, history *client.Reply) (waits []time.Duration) {
	for _, row := range history.Rows {
		ended, _ := strconv.ParseInt(row[0].String(), 10, 64)
		reached := slices.IndexFunc(commits, func(c commit) bool { return fmt.Sprint(c.snapshot) == row[1].String() })
		for len(waits) <= reached {
			waits = append(waits, time.UnixMicro(ended).Sub(commits[len(waits)].at))
		}
	}
	return waits
}
