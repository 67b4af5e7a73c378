package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/api/auth"
)

type outcome struct {
	code           int
	stdout, stderr string
}

func iceblink(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// startServer runs "iceblink serve" in a new working directory, where the
// clients find its token.
func startServer(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv(auth.TokenEnv, "")
	require.NoError(t, os.WriteFile("iceblink.yaml", []byte("http: the flag wins\n"), 0o600))
	ctx, stop := context.WithCancel(context.Background())
	output, stdout := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		defer stdout.Close()
		exited <- run(ctx, []string{"serve", "--config", "iceblink.yaml", "--http", "127.0.0.1:0", "--flight", "127.0.0.1:0"}, nil, stdout, t.Output())
	}()
	t.Cleanup(func() {
		stop()
		assert.Zero(t, <-exited)
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	go func() { _, _ = io.Copy(io.Discard, output) }()
	t.Setenv(urlEnv, regexp.MustCompile(`http://[0-9.:]+`).FindString(line))
}

func TestFormats(t *testing.T) {
	startServer(t)
	const query = `SELECT * FROM (VALUES (1, '漢字' || chr(27) || '[0m', ''), (100, NULL, 'a,"b"')) t(n, "s""", e) ORDER BY n`
	for format, want := range map[string]string{
		"table": "  n  s\"           e\n---  -----------  -----\n  1  漢字\\x1b[0m  \n100  NULL         a,\"b\"\n",
		"csv":   "n,\"s\"\"\",e\n1,漢字\x1b[0m,\"\"\n100,,\"a,\"\"b\"\"\"\n",
		"json":  `{"n":1,"s\"":"漢字\u001b[0m","e":""}` + "\n" + `{"n":100,"s\"":null,"e":"a,\"b\""}` + "\n",
	} {
		got := iceblink(t, "", "sql", "--format", format, query)
		assert.Equal(t, want, got.stdout)
		assert.Contains(t, got.stderr, "2 rows in")
	}
	assert.Equal(t, "a,b\n'=1+1,-1\n", iceblink(t, "", "sql", "--format", "csv", "SELECT '=1+1' AS a, -1 AS b").stdout)
	assert.Equal(t, "a\n=1+1\n", iceblink(t, "", "sql", "--format", "raw-csv", "SELECT '=1+1' AS a").stdout)
	assert.Equal(t, 2502, strings.Count(iceblink(t, "", "sql", "FROM range(2500)").stdout, "\n"))
}

func TestScriptStopsAtTheFirstError(t *testing.T) {
	startServer(t)
	got := iceblink(t, "SELECT 1 AS a; SELECT (chr(27) || 'x')::INT; SELECT 3", "sql", "--format", "csv")
	assert.Equal(t, exitFailed, got.code)
	assert.Equal(t, "a\n1\n", got.stdout)
	assert.Contains(t, got.stderr, "statement 2")
	assert.NotContains(t, got.stderr, "\x1b")
}

func TestLoad(t *testing.T) {
	startServer(t)
	require.NoError(t, os.WriteFile("a.csv", []byte("Sales\nday;amount;id\n01/02/2024;1,5;-\n"), 0o600))
	got := iceblink(t, "", "load", "shop.sales", "a.csv")
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, "--skip")

	got = iceblink(t, "", "load", "shop.sales", "a.csv", "--skip", "1", "--date-format", "%d/%m/%Y", "--decimal-comma", "--null", "-", "--type", "id=DECIMAL(9,2)")
	assert.Equal(t, outcome{0, "Created shop.sales (day DATE, amount DOUBLE, id DECIMAL(9,2))\nLoaded 1 row into shop.sales\n", ""}, got)
	assert.Equal(t, "day,amount,id\n2024-02-01,1.5,\n", iceblink(t, "", "sql", "--format", "csv", "FROM shop.sales").stdout)
}

func TestMistakesAreNamedAndChangeNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(auth.TokenEnv, "")
	t.Setenv(urlEnv, "")
	for _, c := range []struct {
		args  string
		code  int
		cause string
	}{
		{"srve", exitUsage, "srve"},
		{"load shop.t", exitUsage, "2 arg"},
		{"bench nothing", exitUsage, "nothing"},
		{"bench --rows 5", exitFailed, "at least"},
		{"demo --dataset nothing", exitFailed, "nothing"},
		{"demo --scale -1", exitFailed, "scale"},
		{"serve --config absent.yaml", exitFailed, "absent.yaml"},
		{"reflections lst", exitUsage, "lst"},
		{"sql --format xml 1", exitUsage, "xml"},
		{"sql --url localhost:1 1", exitFailed, "not a URL"},
		{"sql 1", exitDenied, filepath.Join("iceblink-data", "token")},
	} {
		got := iceblink(t, "", strings.Fields(c.args)...)
		assert.Equal(t, c.code, got.code, c.args)
		assert.Contains(t, got.stderr, c.cause)
	}
	assert.NoDirExists(t, "iceblink-data")
}

func TestReferenceHasEveryCommandAndFlagAndNoOther(t *testing.T) {
	reference, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	flag := regexp.MustCompile(`--[a-z][a-z-]+`)
	known := map[string]bool{}
	var visit func(path ...string)
	visit = func(path ...string) {
		help := iceblink(t, "", append(path, "--help")...).stdout
		assert.True(t, strings.Contains(string(reference), "`"+strings.Join(append([]string{"iceblink"}, path...), " ")), "docs/cli.md lacks %s", path)
		for _, name := range flag.FindAllString(help, -1) {
			known[name] = true
			assert.True(t, strings.Contains(string(reference), name), "docs/cli.md lacks %s of %s", name, path)
		}
		_, commands, _ := strings.Cut(help, "Available Commands:\n")
		commands, _, _ = strings.Cut(commands, "\n\n")
		for line := range strings.Lines(commands) {
			if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
				visit(append(slices.Clip(path), name)...)
			}
		}
	}
	visit()
	assert.True(t, known["--if-exists"], "the subcommands were not visited")
	for _, name := range flag.FindAllString(string(reference), -1) {
		assert.True(t, known[name], "docs/cli.md has %s, which no command takes", name)
	}
}
