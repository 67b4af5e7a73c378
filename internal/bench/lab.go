package bench

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/units"
)

const (
	// racedVariants of each panel warm us up and time the baseline. We are timed
	// on the others, whose answers are checked afterwards.
	racedVariants = 6
	// slowPanel ends the timing of a panel early, once it has as many samples
	// as the baseline.
	slowPanel = 2 * time.Second
)

var tables = []string{"applications", "auth_events"}

// lab is a server with the sample data, and the baseline beside it.
type lab struct {
	progress io.Writer
	dir      string
	server   *server.Server
	client   *client.Client
	baseline *baseline
	catalog  *catalog.Lake // the baseline's own, so that it warms no cache of the server
	data     sample.Security
	// rows is the size that was asked for, which suites with data of their own scale by.
	rows    int64
	figures []Figure
	trino   TrinoOptions
	// flight, while it is set, takes the timed statements in place of REST.
	flight *flightClient
}

// serve starts the lab's server in a new directory. Both go at close.
func (l *lab) serve(ctx context.Context, configure func(*server.Config)) (err error) {
	if l.dir, err = os.MkdirTemp("", "iceblink-bench"); err != nil {
		return err
	}
	cfg := server.DefaultConfig()
	cfg.DataDir, cfg.HTTP, cfg.Token = l.dir, "127.0.0.1:0", rand.Text()
	configure(&cfg)
	if l.server, err = server.Start(ctx, cfg, slog.New(slog.NewTextHandler(l.progress, &slog.HandlerOptions{Level: slog.LevelWarn}))); err == nil {
		l.client = client.New(l.server.URL(), cfg.Token)
	}
	return err
}

// open serves the sample data, and shows it to the baseline.
func (l *lab) open(ctx context.Context, rows int64, memoryLimit units.Size) (err error) {
	if err := l.serve(ctx, func(cfg *server.Config) { cfg.MemoryLimit = memoryLimit }); err != nil {
		return err
	}

	l.say("generating %s rows", humanize.Comma(rows))
	l.data = sample.NewSecurity(rows)
	for _, table := range tables {
		if err := l.data.CreateTable(ctx, l.client, table); err != nil {
			return fmt.Errorf("generate %s: %w", table, err)
		}
	}
	if l.baseline, err = openBaseline(ctx); err != nil {
		return err
	}
	if l.catalog, err = catalog.Open(ctx, catalog.Config{DataDir: l.dir, Cache: catalog.CacheConfig{Dir: filepath.Join(l.dir, "baseline")}}); err != nil {
		return err
	}
	return l.baseline.follow(ctx, l.catalog)
}

func (l *lab) close() (err error) {
	if l.baseline != nil {
		err = l.baseline.Close()
	}
	if l.catalog != nil {
		err = errors.Join(err, l.catalog.Close())
	}
	if l.server != nil {
		l.client.Close()
		err = errors.Join(err, l.server.Close())
	}
	return errors.Join(err, os.RemoveAll(l.dir))
}

func (l *lab) say(format string, args ...any) { _, _ = fmt.Fprintf(l.progress, format+"\n", args...) }

// filesOf returns a table's current files.
func filesOf(ctx context.Context, lake *catalog.Lake, name ...string) (*catalog.FileSet, error) {
	table, err := lake.Table(ctx, name, 0)
	if err != nil {
		return nil, err
	}
	return table.Current().Files(ctx)
}

// create builds a reflection that nothing refreshes in the background.
func (l *lab) create(ctx context.Context, r sample.Reflection, options ...string) error {
	l.say("building %s", r.Name)
	if _, err := l.client.Run(ctx, r.Create(append(options, "refresh = 'manual'")...)); err != nil {
		return fmt.Errorf("create %s: %w", r.Name, err)
	}
	return nil
}

// exec runs statements that are not timed.
func (l *lab) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := l.client.Run(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// run times a statement from before it is sent until the reply's last byte.
func (l *lab) run(ctx context.Context, sql string) (*client.Reply, time.Duration, error) {
	if l.flight != nil {
		return l.flight.run(ctx, sql)
	}
	start := time.Now()
	body, err := l.client.Send(ctx, client.Request{SQL: sql, NoCache: true})
	if err != nil {
		return nil, 0, err
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	took := time.Since(start)
	if err != nil {
		return nil, 0, err
	}
	reply, err := client.Decode(bytes.NewReader(content), client.Collect)
	return reply, took, err
}

// race runs a query on both sides, and fails unless they agree.
func (l *lab) race(ctx context.Context, sql string, s *samples) error {
	reply, took, err := l.run(ctx, sql)
	if err != nil {
		return err
	}
	s.add(took, answeredBy(reply))
	want, took, err := l.baseline.query(ctx, sql)
	if err != nil {
		return err
	}
	s.baseline = append(s.baseline, took)
	return want.check(reply)
}

func answeredBy(reply *client.Reply) string {
	return cmp.Or(strings.Join(reply.Acceleration.Reflections, ", "), "no reflection")
}

// panels measures each panel against the baseline.
func (l *lab) panels(ctx context.Context, panels []sample.Panel) ([]Measurement, error) {
	measurements := make([]Measurement, len(panels))
	for i, panel := range panels {
		l.say("timing %s", panel.Title)
		s, err := l.panel(ctx, panel)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", panel.Title, err)
		}
		measurements[i] = s.measurement(panel.Title)
	}
	return measurements, nil
}

func (l *lab) panel(ctx context.Context, panel sample.Panel) (*samples, error) {
	var raced samples
	for variant := range racedVariants {
		if err := l.race(ctx, panel.SQL(l.data.End, variant), &raced); err != nil {
			return nil, err
		}
	}
	// The baseline's first run only warmed its caches.
	timed := &samples{baseline: raced.baseline[1:]}
	var replies []*client.Reply
	start := time.Now()
	for variant := racedVariants; variant < sample.Variants; variant++ {
		reply, took, err := l.run(ctx, panel.SQL(l.data.End, variant))
		if err != nil {
			return nil, err
		}
		timed.add(took, answeredBy(reply))
		if replies = append(replies, reply); len(timed.iceblink) >= len(timed.baseline) && time.Since(start) > slowPanel {
			break
		}
	}
	for i, reply := range replies {
		want, _, err := l.baseline.query(ctx, panel.SQL(l.data.End, racedVariants+i))
		if err == nil {
			err = want.check(reply)
		}
		if err != nil {
			return nil, err
		}
	}
	return timed, nil
}
