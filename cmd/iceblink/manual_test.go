package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/engine/duckdb"
	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

// The manual's shell examples find this binary under the program's name.
func init() {
	if filepath.Base(os.Args[0]) == "iceblink" {
		main()
	}
}

var (
	fenced = regexp.MustCompile("(?s)```(sql|sh|yaml)\n(.*?)```")
	// ownLines are the lines of a shell example that need no other program.
	ownLines = regexp.MustCompile(`(?m)^(source <\()?iceblink (?:[^"\n]|"[^"]*")*`)
	// longRunning commands have tests of their own, so here only their flags are checked.
	longRunning = regexp.MustCompile(`^iceblink (serve|demo|bench)\b`)
	// notStatements are grammars, and a query with Grafana's macros.
	notStatements = regexp.MustCompile(`\.\.\.|\$__|\[OR REPLACE]`)
)

// TestTheManualsExamplesRun follows each page from top to bottom, on a server of its own.
// The examples in curl, Python and Go are run by the tests of the API that they call.
func TestTheManualsExamplesRun(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		t.Run(filepath.Base(page), func(t *testing.T) {
			r := &reader{T: t, dir: t.TempDir()}
			for _, example := range fenced.FindAllStringSubmatch(string(text), -1) {
				map[string]func(string){"sql": r.sql, "sh": r.shell, "yaml": r.config}[example[1]](example[2])
			}
		})
	}
}

// reader has the demo's sign-ins, and the files that the examples name.
type reader struct {
	*testing.T
	dir    string
	server *server.Server
	client *client.Client
}

func (r *reader) start() {
	if r.server != nil {
		return
	}
	r.server, r.client = servertest.Start(r.T, servertest.Config(r.T))
	require.NoError(r, sample.NewSecurity(1000).CreateTable(r.Context(), r.client, "auth_events"))
	program, err := os.Executable()
	require.NoError(r, cmp.Or(err, os.Symlink(program, filepath.Join(r.dir, "iceblink"))))
	r.write("setup.sql", "CREATE SCHEMA shop; CREATE TABLE shop.orders (region VARCHAR, amount BIGINT)")
	r.write("dashboard.sql", "SELECT app, count(*) FROM security.auth_events GROUP BY app")
	engine, err := duckdb.Open(duckdb.Config{AllowedDirs: []string{r.dir}})
	require.NoError(r, err)
	defer engine.Close()
	for _, name := range []string{"orders-1.parquet", "late.csv.gz", "more.jsonl"} {
		require.NoError(r, engine.Exec(r.Context(), fmt.Sprintf("COPY (SELECT 'east' AS region, 7 AS amount) TO '%s'", filepath.Join(r.dir, name))))
	}
}

func (r *reader) write(name, content string) string {
	path := filepath.Join(r.dir, name)
	require.NoError(r, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (r *reader) config(example string) {
	_, err := server.ReadConfig(r.write("config.yaml", example))
	assert.NoError(r, err, example)
}

func (r *reader) sql(example string) {
	if notStatements.MatchString(example) {
		return
	}
	r.start()
	statements, err := client.Split(example)
	require.NoError(r, err, example)
	var reply *client.Reply
	for _, statement := range statements {
		reply, err = r.client.Run(r.Context(), statement)
		require.NoError(r, err, statement)
	}
	if strings.Contains(example, "-- Served by") {
		assert.NotEmpty(r, reply.Acceleration.Reflections, example)
	}
}

func (r *reader) shell(example string) {
	for _, line := range ownLines.FindAllString(example, -1) {
		if longRunning.MatchString(line) {
			command, _, _ := strings.Cut(line, "#")
			succeeds(r.T, "", append(strings.Fields(command)[1:], "--help")...)
			continue
		}
		if _, err := exec.LookPath("bash"); err != nil {
			r.Skip("the example needs bash")
		}
		r.start()
		shell := exec.CommandContext(r.Context(), "bash", "-c", line)
		shell.Dir = r.dir
		shell.Env = []string{"PATH=" + r.dir + ":" + os.Getenv("PATH"), urlEnv + "=" + r.server.URL(), auth.TokenEnv + "=" + r.server.Token()}
		output, err := shell.CombinedOutput()
		require.NoError(r, err, "%s\n%s", line, output)
	}
}
