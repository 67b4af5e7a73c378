package main

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/iceblink/iceblink/internal/client"
)

// statedLimit is a limit of the manual: try works for size, and for past fails with an error that mentions refusal.
type statedLimit struct {
	name       string
	size, past int
	refusal    string
	try        func(size int) error
}

const mebibyte = 1 << 20

var limits = flag.Bool("limits", false, "try the stated limits at their full size, which takes a minute and 3 GB")

func TestStatedLimitsFromBothSidesUnderAMemoryCap(t *testing.T) {
	if !*limits {
		t.Skip("needs -limits")
	}
	for _, group := range []func(served) []statedLimit{served.statementLimits, served.valueLimits, served.uploadLimits, served.flightLimits} {
		server := startProcess(t, t.TempDir(), "log_level: error\nthreads: 2\nmemory_limit: 1GB\nmax_load_size: 40MiB")
		server.limit(unix.RLIMIT_DATA, 4<<30) // This counts all that was ever reserved, used or not.
		server.rows("CREATE SCHEMA db", true)
		server.rows("CREATE TABLE db.t AS SELECT '1' a", true)
		for _, limit := range group(server) {
			t.Run(limit.name, func(t *testing.T) {
				assert.NoError(t, limit.try(limit.size))
				assert.ErrorContains(t, limit.try(limit.past), limit.refusal)
				status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process().Pid))
				require.NoError(t, err)
				t.Logf("%s", regexp.MustCompile(`VmHWM.*`).Find(status))
			})
			server.rows("SELECT 1", true)
		}
		server.Kill()
	}
}

// padded returns text of a size, filled out between a start and an end.
func padded(start, fill, end string, size int) string {
	room := size - len(start) - len(end)
	return start + strings.Repeat(fill, room/len(fill)) + strings.Repeat(" ", room%len(fill)) + end
}

func (s served) run(format string, args ...any) error {
	_, err := s.Client.Run(s.Context(), fmt.Sprintf(format, args...))
	return err
}

func (s served) valueLimits() []statedLimit {
	return []statedLimit{
		{"values", 100_000, 100_001, "100000", func(n int) error { return s.run("FROM db.t WHERE a IN ('0'%s)", strings.Repeat(",'7'", n-7)) }},
		{"inserted values", 99_999, 100_000, "100000", func(n int) error {
			return s.run("INSERT INTO db.t VALUES (0)%s", strings.Repeat(",(7)", n-1))
		}},
	}
}

func (s served) statementLimits() []statedLimit {
	s.rows("CREATE VIEW db.v1 AS SELECT 1 a", true)
	s.rows("CREATE VIEW db.forty AS FROM db.v1"+strings.Repeat(" UNION ALL FROM db.v1", 38), true)
	for depth := 2; depth <= 32; depth++ {
		require.NoError(s, s.run("CREATE VIEW db.v%d AS FROM db.v%d", depth, depth-1))
	}
	return []statedLimit{
		{"a statement", 4 * mebibyte, 4*mebibyte + 1, "the limit is", func(n int) error { return s.run("%s", padded("SELECT length('", "x", "')", n)) }},
		{"brackets", 200, 201, "levels deep", func(n int) error { return s.run("SELECT %s1%s", strings.Repeat("(", n), strings.Repeat(")", n)) }},
		{"a name", 255, 256, "255 bytes", func(n int) error { return s.run("CREATE TABLE db.%s AS SELECT 1 a", strings.Repeat("n", n)) }},
		{"a reflection's name", 255, 256, "255 bytes", func(n int) error { return s.run("CREATE REFLECTION %s AS FROM db.t", strings.Repeat("n", n)) }},
		{"views within views", 32, 33, "32 deep", func(n int) error {
			if err := s.run("CREATE OR REPLACE VIEW db.top AS FROM db.v%d", n-1); err != nil {
				return err
			}
			return s.run("FROM db.top")
		}},
		{"uses of views", 2000, 2001, "2000 uses", func(n int) error {
			return s.run("FROM db.forty%s%s", strings.Repeat(" UNION ALL FROM db.forty", n/40-1), strings.Repeat(" UNION ALL FROM db.v1", n%40))
		}},
		{"values of a pivot", 10_000, 10_001, "10000 columns", func(n int) error { return s.run("PIVOT (FROM range(%d) t(a)) ON a", n) }},
	}
}

func (s served) uploadLimits() []statedLimit {
	post := func(path, body string) error {
		request, err := http.NewRequestWithContext(s.Context(), http.MethodPost, s.URL+"/api/v1"+path, strings.NewReader(body))
		require.NoError(s, err)
		request.Header.Set("Authorization", "Bearer "+s.Token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("status %d", response.StatusCode)
		}
		return nil
	}
	load := func(name, content string) error {
		file := filepath.Join(s.TempDir(), name)
		require.NoError(s, os.WriteFile(file, []byte(content), 0o600))
		_, err := s.Load(s.Context(), client.Upload{Table: "db.loaded", Paths: []string{file}})
		return err
	}
	return []statedLimit{
		{"a request", 16 * mebibyte, 16*mebibyte + 1, "413", func(n int) error { return post("/query", padded(`{"sql": "SELECT 1"`, " ", "}", n)) }},
		{"a workload file", 16 * mebibyte, 16*mebibyte + 1, "413", func(n int) error { return post("/advisor/workload", padded("", "-- A note.\n", "", n)) }},
		{"a token's name", 64, 65, "64", func(n int) error {
			return s.Call(s.Context(), http.MethodPost, "/tokens", map[string]string{"name": strings.Repeat("n", n), "role": "reader"}, nil)
		}},
		{"a CSV row", 16*mebibyte - 1, 16*mebibyte + 2, "16", func(n int) error { return load("row.csv", "a\nb\n"+padded("", "x", "\n", n)) }},
		{"a JSON object", 16 * mebibyte, 35 * mebibyte, "16", func(n int) error { return load("object.json", padded(`{"a": "`, "x", "\"}\n", n)) }},
		{"a load", 40 * mebibyte, 40*mebibyte + 1, "max_load_size", func(n int) error {
			return load("rows.csv", padded("a\n", strings.Repeat("x", 999)+"\n", "\n", n))
		}},
	}
}

func (s served) flightLimits() []statedLimit {
	var status struct {
		URL string `json:"flight_url"`
	}
	require.NoError(s, s.Call(s.Context(), http.MethodGet, "/status", nil, &status))
	c, err := flightsql.NewClient(strings.TrimPrefix(status.URL, "grpc://"), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(s, err)
	s.Cleanup(func() { require.NoError(s, c.Close()) })
	ctx := metadata.AppendToOutgoingContext(s.Context(), "authorization", "Bearer "+s.Token)
	return []statedLimit{
		{"a pattern", 4096, 4097, "the limit is", func(n int) error {
			info, err := c.GetTables(ctx, &flightsql.GetTablesOpts{TableNameFilterPattern: new(strings.Repeat("%", n))})
			require.NoError(s, err)
			reader, err := c.DoGet(ctx, info.GetEndpoint()[0].GetTicket())
			if err == nil {
				reader.Release()
			}
			return err
		}},
		{"parameters", 65535, 65536, "the limit is", func(n int) error {
			_, err := c.Prepare(ctx, "SELECT 1 WHERE 'a' IN ("+strings.Repeat("?, ", n-1)+"?)")
			return err
		}},
		{"the values of parameters", 63 * mebibyte, 64*mebibyte + 1, "ResourceExhausted", func(n int) error {
			statement, err := c.Prepare(ctx, "INSERT INTO db.t VALUES (?)")
			require.NoError(s, err)
			batch := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "a", Type: arrow.BinaryTypes.String}}, nil))
			for left := n; left > 0; left -= mebibyte {
				batch.Field(0).(*array.StringBuilder).Append(strings.Repeat("x", min(left, mebibyte)))
			}
			statement.SetParameters(batch.NewRecordBatch())
			_, err = statement.ExecuteUpdate(ctx)
			return err
		}},
	}
}
