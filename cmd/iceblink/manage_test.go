package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/iceblink/iceblink/api/auth"
)

// succeeds returns a command's output, with single spaces.
func succeeds(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	got := iceblink(t, stdin, args...)
	require.Zero(t, got.code, got.stderr)
	return strings.TrimSpace(regexp.MustCompile(` +`).ReplaceAllString(got.stdout, " "))
}

func startShop(t *testing.T) {
	startServer(t)
	succeeds(t, `CREATE SCHEMA shop;
		CREATE TABLE shop.orders AS SELECT range AS amount, ['east', 'west'][range % 2 + 1] AS region FROM range(20000)`, "sql")
}

func TestReflectionsCommands(t *testing.T) {
	startShop(t)
	const name = `by "region"`
	succeeds(t, "", "sql", `CREATE REFLECTION "by ""region""" AS SELECT region, count(*) AS n FROM shop.orders GROUP BY 1`)
	assert.Contains(t, iceblink(t, "", "sql", "SELECT count(*) FROM shop.orders").stderr, "accelerated by "+name)
	assert.Regexp(t, `by "region" aggregation \w+ 2 .* shop.orders`, succeeds(t, "", "reflections", "list"))
	assert.Contains(t, succeeds(t, "", "reflections", "refresh", name), name+": none in")
	assert.Contains(t, succeeds(t, "", "reflections", "refresh", "--full", name), name+": full in")
	assert.Regexp(t, `(?s)sql SELECT region.*Latest refreshes.*first build`, succeeds(t, "", "reflections", "show", name))
	assert.Contains(t, succeeds(t, "", "reflections", "show", "--format", "json", name), `"rows":2`)
	assert.Contains(t, succeeds(t, "", "__complete", "reflections", "drop", "B"), name)
	assert.Equal(t, "Dropped "+name, succeeds(t, "", "reflections", "drop", "--if-exists", "absent", name))
	for _, command := range []string{"show", "refresh", "drop"} {
		assert.Equal(t, exitFailed, iceblink(t, "", "reflections", command, name).code, command)
	}
}

func TestTokensCommands(t *testing.T) {
	startShop(t)
	token := succeeds(t, "", "tokens", "create", "night shift", "--namespace", "shop", "--expires-in", "90d")
	listed := succeeds(t, "", "tokens", "list")
	assert.Contains(t, listed, `night shift reader ["shop"]`)
	assert.NotContains(t, listed, token)

	t.Setenv(auth.TokenEnv, token)
	succeeds(t, "", "sql", "FROM shop.orders LIMIT 1")
	assert.Equal(t, exitDenied, iceblink(t, "", "tokens", "list").code)
	assert.Equal(t, exitDenied, iceblink(t, "CREATE VIEW shop.v AS SELECT 1", "apply", "--dry-run", "-").code)
	t.Setenv(auth.TokenEnv, "")
	succeeds(t, "", "tokens", "revoke", "night shift")
	t.Setenv(auth.TokenEnv, token)
	assert.Equal(t, exitDenied, iceblink(t, "", "sql", "SELECT 1").code)
}

func TestApply(t *testing.T) {
	reference, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)## apply.*?```sql\n(.*?)```").FindStringSubmatch(string(reference))[1]
	startShop(t)
	apply := func(file string, flags ...string) string {
		t.Helper()
		return succeeds(t, file, append([]string{"apply", "-"}, flags...)...)
	}
	value := func(sql string) string {
		_, row, _ := strings.Cut(succeeds(t, "", "sql", "--format", "csv", sql), "\n")
		return row
	}

	const created = "create view shop.large\ncreate reflection large_by_region"
	assert.Equal(t, created, apply(example, "--dry-run"))
	assert.Equal(t, created, apply(example))
	storage := value("SELECT storage FROM sys.reflections")

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(example)
	require.NoError(t, err)
	view, reflection, _ := strings.Cut(example, ";")
	for _, saved := range []string{
		example, utf16, "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"), strings.ReplaceAll(example, "\n", "\r"),
		strings.NewReplacer("SELECT", "select /* why; */", "CREATE", "create or replace", " AS\n", "\u00a0as\t").Replace(example),
		"-- Shop; all of it\n;;" + reflection + view,
	} {
		assert.Equal(t, "unchanged view shop.large\nunchanged reflection large_by_region", apply(saved), "%q", saved)
	}

	plain := strings.Replace(example, "WITH (refresh = 'every 5m')", "", 1)
	assert.Contains(t, apply(plain), "alter reflection")
	assert.Contains(t, apply(plain), "unchanged reflection")
	assert.Equal(t, storage, value("SELECT storage FROM sys.reflections"), "it was built anew")

	changed := strings.Replace(plain, "> 100", "> 9999", 1)
	assert.Contains(t, apply(changed, "--dry-run"), "replace view")
	assert.Equal(t, "19899", value("SELECT count(*) FROM shop.large"))
	apply(changed)
	assert.Equal(t, "10000", value("SELECT count(*) FROM shop.large"))

	for file, cause := range map[string]string{
		"CREATE VIEW shop.a AS SELECT 1; CREATE VIEW shop.b AS SELECT nothing FROM shop.orders": "statement 2",
		"CREATE VIEW shop.a AS SELECT 1; CREATE VIEW shop.A AS SELECT 2":                        "also created by",
		"CREATE VIEW shop.a AS SELECT 1; DROP TABLE shop.orders":                                "DROP TABLE",
		"CREATE VIEW shop.a AS FROM shop.large":                                                 "the view shop.large, which pruning would drop",
		"CREATE VIEW shop.a AS SELECT 1;\n-- caf\xe9":                                           "line 2",
		"-- nothing\n": "no statement",
	} {
		got := iceblink(t, file, "apply", "-", "--prune")
		assert.Equal(t, exitFailed, got.code, file)
		assert.Contains(t, got.stderr, cause)
	}
	assert.Equal(t, "large", value("SELECT table_name FROM information_schema.views"))

	const others = `CREATE MATERIALIZED VIEW marts.totals WITH (refresh = 'manual') AS SELECT region, sum(amount) AS total FROM marts.every GROUP BY 1;
		ALTER TABLE shop.orders CREATE AGGREGATE REFLECTION dremio USING DIMENSIONS (region) MEASURES (amount);
		CREATE VIEW marts.every AS FROM shop.orders; CREATE SCHEMA marts`
	assert.Equal(t, "create schema marts\ncreate view marts.every\ncreate materialized view marts.totals\ncreate reflection dremio\n"+
		"unlisted reflection large_by_region\nunlisted view shop.large", apply(others))
	assert.Equal(t, "unchanged schema marts\nunchanged view marts.every\nunchanged materialized view marts.totals\nunchanged reflection dremio\n"+
		"drop reflection large_by_region\ndrop view shop.large", apply(others, "--prune"))
	assert.Equal(t, "dremio\nmarts.totals", value("SELECT name FROM sys.reflections ORDER BY 1"))
}

func TestApplyFollowsPublishedTables(t *testing.T) {
	startShop(t)
	const file = `CREATE REFLECTION busy WITH (publish = 'marts.busy', engine = 'duckdb') AS SELECT region, max(n) AS n FROM marts.large GROUP BY 1;
		CREATE VIEW marts.large AS FROM marts.totals WHERE n > 5;
		CREATE REFLECTION totals WITH (publish = 'marts.totals') AS SELECT region, count(*) AS n FROM shop.orders GROUP BY 1;
		CREATE SCHEMA marts;`
	const created = "create schema marts\ncreate reflection totals\ncreate view marts.large\ncreate reflection busy"
	for wrong, cause := range map[string]string{
		"CREATE REFLECTION twin WITH (publish = 'Marts.Totals') AS FROM shop.orders": "also created by",
		"CREATE REFLECTION typo AS SELECT nothing FROM marts.busy":                   "nothing",
	} {
		assert.Contains(t, iceblink(t, file+wrong, "apply", "-", "--dry-run").stderr, cause)
	}
	assert.Equal(t, created, succeeds(t, file, "apply", "-", "--dry-run"))
	assert.Equal(t, created, succeeds(t, file, "apply", "-"))
	assert.Equal(t, "n\n10000\n10000", succeeds(t, "", "sql", "--format", "csv", "SELECT n FROM marts.busy"))
	assert.Equal(t, strings.ReplaceAll(created, "create", "unchanged"), succeeds(t, file, "apply", "-", "--prune"))

	plain := strings.Replace(file, ", engine = 'duckdb'", "", 1)
	assert.Contains(t, succeeds(t, plain, "apply", "-"), "alter reflection busy")
	succeeds(t, strings.NewReplacer("count(*) AS n", "count(*) AS n, max(amount) AS top", "max(n)", "max(top)").Replace(plain), "apply", "-")
	assert.Equal(t, "n\n19998\n19999", succeeds(t, "", "sql", "--format", "csv", "SELECT n FROM marts.busy ORDER BY n"))
}
