package bench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server"
)

const (
	// catalogDistance is the round trip to the catalog while panels are timed.
	catalogDistance = 30 * time.Millisecond
	warmRuns        = 21
	twoColumns      = "SELECT user_id, sum(latency_ms) FROM security.auth_events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT "
)

// remote is a second server that finds the lab's own files on S3, through a
// REST catalog. Both are stand-ins on loopback, which count what they serve.
type remote struct {
	*lab
	s3     *catalogtest.S3
	rest   *catalogtest.REST
	second *lab
}

// s3 measures what an object store and a distant catalog cost. Its baseline is
// Iceblink on local disk.
func s3(ctx context.Context, l *lab) (_ []Measurement, err error) {
	r := &remote{lab: l, second: &lab{progress: l.progress}, s3: catalogtest.StartS3(), rest: catalogtest.StartREST("s3://bench/reflections")}
	defer r.s3.Close()
	defer r.rest.Close()
	warehouse := filepath.Join(l.dir, "warehouse")
	if err := r.upload(ctx, warehouse); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.second.close()) }()
	err = r.second.serve(ctx, func(cfg *server.Config) {
		cfg.Lake.Catalogs = []catalog.Connection{{Name: "lake", Type: "rest", URI: r.rest.URL, Properties: r.s3.Properties()}}
		cfg.Lake.Relocate = []string{"file://" + warehouse + "/security=s3://bench/security"}
	})
	if err != nil {
		return nil, err
	}
	scans, err := r.scans(ctx)
	if err != nil {
		return nil, err
	}
	panels, err := r.distantPanels(ctx)
	return append(scans, panels...), err
}

func (r *remote) upload(ctx context.Context, warehouse string) error {
	r.say("copying the tables to S3")
	files := os.DirFS(warehouse)
	err := fs.WalkDir(files, "security", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		r.s3.Put("s3://bench/"+path, content)
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range tables {
		table, err := r.catalog.Table(ctx, []string{"security", name}, 0)
		if err != nil {
			return err
		}
		metadata, err := os.ReadFile(strings.TrimPrefix(table.MetadataLocation(), "file://"))
		if err == nil {
			err = r.rest.Register("security", name, table.MetadataLocation(), metadata)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pair runs a request on local disk and on S3, and fails unless both agree.
func (r *remote) pair(ctx context.Context, request client.Request, s *samples) error {
	var rows [2][][]client.Cell
	var took [2]time.Duration
	request.NoCache = true
	for i, c := range []*client.Client{r.client, r.second.client} {
		start := time.Now()
		reply, err := c.Query(ctx, request)
		if err != nil {
			return err
		}
		rows[i], took[i] = reply.Rows, time.Since(start)
	}
	if !reflect.DeepEqual(rows[0], rows[1]) {
		return fmt.Errorf("wrong answer: S3 gives %s, and local disk %s", rows[1], rows[0])
	}
	s.baseline = append(s.baseline, took[0])
	s.add(took[1], "")
	return nil
}

func (r *remote) scans(ctx context.Context) ([]Measurement, error) {
	r.say("timing a scan of two columns")
	files, err := filesOf(ctx, r.catalog, "security", "auth_events")
	if err != nil {
		return nil, err
	}
	var columns int64
	for _, field := range files.Fields() {
		if strings.Contains(twoColumns, " "+field.Name+",") || strings.Contains(twoColumns, "("+field.Name+")") {
			columns += files.ColumnBytes([]int{field.ID})
		}
	}
	var first, later samples
	if err := r.pair(ctx, client.Request{SQL: twoColumns + "10"}, &first); err != nil {
		return nil, err
	}
	fetched := r.s3.Sent()
	for run := range warmRuns {
		if err := r.pair(ctx, client.Request{SQL: twoColumns + strconv.Itoa(11+run)}, &later); err != nil {
			return nil, err
		}
	}
	cold, warm := first.measurement("Two columns, cold"), later.measurement("Two columns, warm")
	cold.How = fmt.Sprintf("fetched %s, %.2fx the columns' %s; the table has %s", humanize.Bytes(uint64(fetched)),
		float64(fetched)/float64(columns), humanize.Bytes(uint64(columns)), humanize.Bytes(uint64(files.Bytes())))
	warm.How = fmt.Sprintf("%.2fx the time on local disk; fetched %s", 1/warm.Ratio, humanize.Bytes(uint64(r.s3.Sent()-fetched)))
	return []Measurement{cold, warm}, nil
}

// distantPanels times a panel on one table, and one on two.
func (r *remote) distantPanels(ctx context.Context) (measurements []Measurement, err error) {
	for _, reflection := range sample.DashboardReflections {
		if err := errors.Join(r.create(ctx, reflection), r.second.create(ctx, reflection)); err != nil {
			return nil, err
		}
	}
	r.rest.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		time.Sleep(catalogDistance)
		next.ServeHTTP(w, request)
	})
	join := slices.IndexFunc(sample.Dashboard, func(p sample.Panel) bool { return strings.Contains(p.Query, " JOIN ") })
	for _, panel := range []sample.Panel{sample.DailyOutcomes, sample.Dashboard[join]} {
		for _, staleness := range []string{"", "1m"} {
			var s samples
			calls := r.rest.Requests()
			for variant := range warmRuns {
				if err := r.pair(ctx, client.Request{SQL: panel.SQL(r.data.End, variant), MaxStaleness: staleness}, &s); err != nil {
					return nil, err
				}
			}
			m := s.measurement(panel.Title)
			if staleness != "" {
				m.Name += ", max_staleness"
			}
			m.How = fmt.Sprintf("%.1f round trips of %s more; %.1f catalog calls a query",
				max(m.IceblinkMS-m.BaselineMS, 0)/float64(catalogDistance.Milliseconds()), catalogDistance, float64(r.rest.Requests()-calls)/warmRuns)
			measurements = append(measurements, m)
		}
	}
	return measurements, nil
}
