package rewrite_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/query"
)

var (
	randomQueries = flag.Int("queries", 500, "how many random queries to compare")
	firstSeed     = flag.Uint64("seed", 1, "the seed of the first random lake")
)

const (
	roundsPerSeed   = 10
	queriesPerRound = 25
)

type tally struct{ compared, rewritten, invalid, misoptimised int }

// Each seed makes a lake, and for each round a reflection and queries near it.
// To repeat one: go test ./rewrite -run Random -seed N -queries 1
func TestRandomQueriesAnswerAsPlainDuckDBDoes(t *testing.T) {
	var total tally
	lab := newLab(t)
	lab.both("CREATE SCHEMA lab")
	for seed := *firstSeed; total.compared < *randomQueries; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			trial{lab.in(t), dice{rand.New(rand.NewPCG(seed, 0))}, &total}.run()
		})
		t.Logf("after seed %d: %+v", seed, total)
	}
	t.Logf("%d queries compared, %d of them rewritten (%.1f%%); DuckDB refused another %d, and disagreed with itself on %d",
		total.compared, total.rewritten, 100*float64(total.rewritten)/float64(total.compared), total.invalid, total.misoptimised)
	assert.Greater(t, 2*total.rewritten, total.compared, "too few queries were rewritten to prove much")
	assert.Less(t, 10*(total.invalid+total.misoptimised), total.compared, "too many queries are not valid")
}

type trial struct {
	lab
	dice
	*tally
}

func (t trial) run() {
	for _, table := range []table{facts, items, regions, units} {
		rows := t.rows(table, 0, table.rows)
		if table.name != units.name && t.chance(4) {
			rows += " WHERE false"
		}
		t.both("DROP TABLE IF EXISTS lab."+table.name, "CREATE TABLE lab."+table.name+" AS "+rows)
	}
	for round := range roundsPerSeed {
		t.round(round)
	}
}

func (t trial) round(n int) {
	r := t.design(n == roundsPerSeed-1)
	if r.viewed {
		t.both("CREATE OR REPLACE VIEW lab.joined AS " + t.flat(r.source))
	}
	// A second reflection lets one query use two.
	definitions := []string{t.definition(r)}
	if t.chance(15) {
		definitions = append(definitions, pick(t.dice, "SELECT k, grp, name, count(*), sum(cost) FROM lab.items GROUP BY ALL",
			"SELECT k, label, tier FROM lab.units", "SELECT a, count(*) FROM lab.facts GROUP BY a"))
	}
	for i, definition := range definitions {
		if _, err := t.plain(query.Request{SQL: definition}); err != nil {
			t.invalid++
			return
		}
		t.Run(fmt.Sprintf("CREATE REFLECTION r%d WITH (refresh = 'manual') AS %s", i, definition))
		defer t.Run(fmt.Sprint("DROP REFLECTION r", i))
	}
	if t.chance(20) {
		definitions = append(definitions, pick(t.dice, "INSERT INTO lab.facts "+t.rows(facts, 100+10*n, 6),
			fmt.Sprint("DELETE FROM lab.facts WHERE id % 11 = ", n), "INSERT INTO lab.items "+t.rows(items, 100+10*n, 2)))
		if t.both(definitions[len(definitions)-1]); t.chance(50) {
			t.Run("REFRESH REFLECTION r0")
		}
	}
	for range queriesPerRound {
		sql, ordered := t.query(r)
		request := query.Request{SQL: inline(sql)}
		if t.chance(12) {
			request.TimeZone = pick(t.dice, "Europe/Berlin", "America/New_York", "Asia/Kathmandu")
		}
		want, err := t.plain(request)
		if t.chance(15) {
			request.SQL, request.Params = parameterized(sql)
		}
		if err != nil {
			t.invalid++
			continue
		}
		got, problem := t.compare(request, want, ordered)
		if problem != "" && t.agreesUnoptimised(inline(sql), request, ordered) {
			t.misoptimised++
			t.Logf("DuckDB's optimiser changes the answer to: %s", inline(sql))
		} else if t.compared++; problem != "" {
			t.Errorf("%s\nquery: %s\nzone: %s\nafter: %s", problem, inline(sql), request.TimeZone, strings.Join(definitions, ";\n"))
		} else if slices.Contains(got.Reflections, "r0") {
			t.rewritten++
		}
	}
}

// agreesUnoptimised asks for a second opinion, since DuckDB's optimiser has
// faults of its own, as with date_trunc('hour', a DATE) = constant.
func (t trial) agreesUnoptimised(sql string, request query.Request, ordered bool) bool {
	want, err := t.ask(engine.Statement{SQL: sql, TimeZone: request.TimeZone, AsWritten: true})
	if err != nil {
		return false
	}
	_, problem := t.compare(request, want, ordered)
	return problem == ""
}

var marked = regexp.MustCompile("‹[^›]*›")

func parameterized(sql string) (string, []any) {
	var params []any
	return marked.ReplaceAllStringFunc(sql, func(literal string) string {
		switch literal = inline(literal); {
		case literal[0] == '\'':
			params = append(params, strings.ReplaceAll(literal[1:len(literal)-1], "''", "'"))
		case literal == "true" || literal == "false":
			params = append(params, literal == "true")
		default:
			params = append(params, json.Number(literal))
		}
		return "?"
	}), params
}

func TestAWrongAnswerIsNoticed(t *testing.T) {
	lab := newLab(t)
	want, err := lab.plain(query.Request{SQL: "SELECT * FROM (VALUES (1), (2)) t(n)"})
	require.NoError(t, err)
	for _, sql := range []string{"FROM (VALUES (2), (1)) t(n)", "FROM (VALUES (1), (3)) t(n)", "FROM (VALUES (1), (2)) t(m)", "FROM (VALUES (1::BIGINT), (2)) t(n)", "FROM nowhere"} {
		_, problem := lab.compare(query.Request{SQL: sql}, want, true)
		assert.NotEmpty(t, problem, sql)
	}
}
