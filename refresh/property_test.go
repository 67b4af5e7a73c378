package refresh_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/catalog/catalogtest"
	"github.com/iceblink/iceblink/refresh"
)

var (
	firstSeed = flag.Int("seed", 1, "the seed of the first random history")
	histories = flag.Int("histories", 3, "how many random histories of 50 steps to run")
)

const (
	stepsPerHistory       = 50
	reflectionsPerHistory = 7
)

// definition is a reflection, and further queries that it must serve.
type definition struct {
	sql    string
	serves []string
}

var definitions = []definition{
	{"SELECT k, count(*) c, count(n) cn, sum(n) sn, avg(m) am FROM db.f GROUP BY k",
		[]string{"SELECT DISTINCT k FROM db.f", "SELECT min(k), max(k), count(*), sum(n), count(DISTINCT k) FROM db.f"}},
	{"SELECT count(*) c, sum(m) s, avg(n) a FROM db.f", nil},
	{"SELECT min(n) lo, max(ts) hi, sum(x) s FROM db.f WHERE k <> 'a'", nil},
	{"SELECT date_trunc('day', ts) AS day, k, min(n) lo, max(m) hi, sum(x) s, stddev(n) sd FROM db.f GROUP BY ALL",
		[]string{"SELECT k, min(n), max(m), var_pop(n) FROM db.f GROUP BY k", "SELECT max(m) FROM db.f WHERE ts >= '1970-01-02 07:00'"}},
	{"SELECT date_trunc('day', ts) AS day, d, count(DISTINCT n) u, median(m) p, sum(n) s FROM db.f GROUP BY ALL",
		[]string{"SELECT count(DISTINCT n), quantile_cont(m, 0.9), sum(n) FROM db.f", "SELECT d, count(DISTINCT n) FROM db.f GROUP BY d"}},
	{"SELECT k, count(DISTINCT d) u, max(n) hi, approx_count_distinct(id) a, bool_or(n > 2) b, arg_max(n, id * 10 + n) l FROM db.f GROUP BY k", nil},
	{"SELECT d, string_agg(k, '' ORDER BY k) ks, count(*) FILTER (n > 1) c FROM db.f GROUP BY d", nil},
	{"SELECT k, n, count(*) c FROM db.f GROUP BY ALL HAVING count(*) > 1", nil},
	{"SELECT DISTINCT d, k FROM db.f", nil},
	{"SELECT x, count(*) c FROM db.f GROUP BY x", nil},
	{"SELECT k, n, x FROM db.f WHERE d IS NULL OR d < 3", nil},
	{"SELECT * FROM db.f", []string{"SELECT id, k FROM db.f WHERE n = 1"}},
	{"SELECT ts, k FROM db.f ORDER BY ts", nil},
	{"SELECT id, n FROM db.f ORDER BY id DESC, n LIMIT 5", nil},
	{"SELECT k, n, rank() OVER (PARTITION BY k ORDER BY n) r, sum(m) OVER (PARTITION BY k, d) s FROM db.f", nil},
	{"SELECT d, n FROM db.f QUALIFY row_number() OVER (PARTITION BY d ORDER BY n DESC) = 1", nil},
	{"SELECT k, count(*) c, sum(n) s FROM (SELECT k, n FROM db.f UNION ALL SELECT name, w FROM db.d) GROUP BY k", nil},
	{"SELECT k, n FROM db.f WHERE n > 1 UNION ALL SELECT name, w FROM db.d", nil},
	{"SELECT name, count(*) c, sum(n * w) s FROM db.f JOIN db.d USING (d) GROUP BY name", nil},
	{"SELECT name, k, max(n) hi FROM db.f JOIN db.d USING (d) GROUP BY ALL", nil},
	{"SELECT name, count(*) c, count(w) cw, sum(n) s FROM db.f LEFT JOIN db.d USING (d) GROUP BY name", nil},
	{"SELECT name, count(id) c, min(n) lo FROM db.d LEFT JOIN db.f ON f.d = d.d AND n > w GROUP BY name", nil},
	{"SELECT k, name, count(*) c FROM db.f FULL JOIN db.d ON f.d = d.d GROUP BY ALL", nil},
	{"SELECT id, k, name FROM db.f LEFT JOIN db.d USING (d)", nil},
	{"SELECT k, name FROM db.f FULL JOIN db.d ON f.d = d.d AND n = w", nil},
	{"SELECT a.k, count(*) c, sum(b.n) s FROM db.f a JOIN db.f b ON a.d = b.n GROUP BY a.k", nil},
	{"SELECT a.name, b.name other, count(*) c FROM db.d a LEFT JOIN db.d b ON a.w = b.d GROUP BY ALL", nil},
	{"SELECT a.name, b.name other, count(id) c FROM db.f LEFT JOIN db.d a USING (d) LEFT JOIN db.d b ON a.w = b.d GROUP BY ALL", nil},
	{"SELECT k, count(*) c FROM db.f WHERE d IN (SELECT d FROM db.d WHERE w > 1) GROUP BY k", nil},
	{"SELECT k, count(*) c FROM db.f WHERE NOT EXISTS (SELECT 1 FROM db.d WHERE d.d = f.d) GROUP BY k", nil},
	{"SELECT id, k FROM db.f WHERE n NOT IN (SELECT w FROM db.d) AND EXISTS (SELECT 1 FROM db.f g WHERE g.id = f.d)", nil},
	{"SELECT name FROM db.d WHERE d IN (SELECT d FROM db.f GROUP BY d HAVING count(*) > 2)", nil},
	{"SELECT 'f' side, k, count(*) c, max(n) hi FROM db.f GROUP BY k UNION ALL SELECT 'd', NULL, count(*), sum(w)::INT FROM db.d WHERE w > 1", nil},
	{"SELECT k, max(c) most, count(*) groups FROM (SELECT k, d, count(*) c FROM db.f GROUP BY ALL) GROUP BY k", nil},
	{"SELECT name, sum(s) s FROM db.d LEFT JOIN (SELECT d, sum(m) s FROM db.f GROUP BY d) USING (d) GROUP BY name", nil},
	{"SELECT n, count(*) c FROM (SELECT DISTINCT k, n FROM db.f) GROUP BY n", nil},
	{"SELECT name, n, dense_rank() OVER (PARTITION BY name ORDER BY n) r FROM db.f JOIN db.d USING (d)", nil},
	{"SELECT e, k, count(*) c, sum(m) s FROM db.f, unnest([n, d, n][:n]) u(e) GROUP BY ALL", []string{"SELECT DISTINCT unnest([n, d, n][:n]) FROM db.f"}},
	{"SELECT name, max(e) hi FROM db.d LEFT JOIN (SELECT d, unnest([n, id]) e FROM db.f) USING (d) GROUP BY name", nil},
	{"SELECT k, d, sum(n) s FROM db.f GROUP BY ROLLUP (k, d)", nil},
}

// history makes random commits to a fact table f and a dimension d.
type history struct {
	*world
	*rand.Rand
	partitioned bool
	modes       map[string]int
}

func (h *history) pick(choices ...string) string { return choices[h.IntN(len(choices))] }

func (h *history) number(limit int) string {
	if h.IntN(6) == 0 {
		return "NULL"
	}
	return fmt.Sprint(h.IntN(limit))
}

// rows are few values and many NULLs, so that groups come and go and rows repeat.
func (h *history) rows(table string) string {
	var rows []string
	for range 1 + h.IntN(5) {
		name := h.pick("'a'", "'b'", "'c'", "NULL") + "::VARCHAR"
		row := fmt.Sprintf("(%s::INT, %s, %s::INT)", h.number(5), name, h.number(4))
		if table == "db.f" {
			row = fmt.Sprintf("(%d::BIGINT, TIMESTAMP '1970-01-01' + to_hours(%s), %s, %s::INT, %s::INT, (%s * 0.25)::DECIMAL(9, 2), %s::DOUBLE)",
				h.IntN(40), h.number(96), name, h.number(5), h.number(5), h.number(9), h.pick("0.5", "-2", "7", "NULL", "'nan'", "'inf'", "0", "'-0'"))
		}
		if rows = append(rows, row); h.IntN(4) == 0 {
			rows = append(rows, row)
		}
	}
	return "FROM (VALUES " + strings.Join(rows, ", ") + ") v(" + map[string]string{"db.f": "id, ts, k, d, n, m, x", "db.d": "d, name, w"}[table] + ")"
}

func (h *history) commit() string {
	table, condition := "db.d", h.pick("d = ", "w = ", "w > ")+fmt.Sprint(h.IntN(4))
	key, fieldIDs := "d", "{d: 1, name: 2, w: 3}"
	if h.IntN(3) > 0 {
		table, condition = "db.f", h.pick("d = 1", "n > 2", "k = 'a'", "k IS NULL", "n IS NULL", "isnan(x)", fmt.Sprint("id % 5 = ", h.IntN(5)))
		key, fieldIDs = "id", "{id: 1, ts: 2, k: 3, d: 4, n: 5, m: 6, x: 7}"
	}
	files, snapshots := h.files(table), h.Table(table).Snapshots()
	some := files
	if batches := files.Split(files.Bytes() / 3); len(batches) > 0 {
		some = batches[h.IntN(len(batches))]
	}
	other := snapshots[h.IntN(len(snapshots))]
	action := h.pick("append", "append", "append", "append", "delete", "delete", "upsert", "upsert", "copy-on-write delete", "update",
		"overwrite", "compact", "compact some", "roll back", "expire")
	switch action {
	case "append":
		h.Run("INSERT INTO " + table + " " + h.rows(table))
	case "delete":
		h.Run("DELETE FROM " + table + " WHERE " + condition)
	case "upsert":
		if rows := h.rows(table); table == "db.f" && h.partitioned {
			h.dropDay(table, h.Int64N(4))
			action = "drop a day"
		} else {
			require.NoError(h, h.Outsider.Add(h.Context(), table,
				catalogtest.Equality("SELECT "+key+" "+rows, "{"+key+": 1}", 1), catalogtest.File{Query: rows, FieldIDs: fieldIDs}))
		}
	case "copy-on-write delete":
		h.rewrite(some, "FROM t WHERE ("+condition+") IS NOT TRUE", false)
	case "update":
		h.rewrite(some, "SELECT * REPLACE (CASE WHEN "+condition+" THEN 2 ELSE d END AS d) FROM t", false)
	case "overwrite":
		h.rewrite(files, h.rows(table), false)
	case "compact":
		h.compact(table)
	case "compact some":
		h.rewrite(some, "FROM t", true)
	case "roll back":
		h.rollBack(table, other.ID)
	case "expire":
		if other.ID != h.Table(table).Current().ID {
			h.expire(table, other.ID)
		}
	}
	return action + " " + table
}

// check compares a reflection with the base tables: topped up, refreshed, and now and then rebuilt.
func (h *history) check(name string, d definition) {
	queries := append([]string{d.sql}, d.serves...)
	served := func() {
		for _, sql := range queries {
			h.Served(name, sql)
		}
	}
	toppedUp := len(h.Same(`/*+ choose_reflections("`+name+`") */ `+h.pick(queries...)).Reflections) > 0
	if h.IntN(4) == 0 {
		return
	}
	reply := h.Run("REFRESH REFLECTION " + name)
	h.Log(name, reply.Value("mode"), reply.Value("reason"))
	h.modes[reply.Value("mode")]++
	require.NotContains(h, reply.Value("reason"), "cannot be applied")
	require.True(h, toppedUp || reply.Value("mode") == "full", "the query was not topped up")
	served()
	if h.IntN(10) == 0 {
		h.Run("REFRESH REFLECTION " + name + " FULL")
		served()
	}
}

func TestIncrementalEqualsRebuiltEqualsToppedUp(t *testing.T) {
	modes := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			h := &history{newWorld(t, []refresh.Limits{refresh.DefaultLimits, asLog, asLog}[seed%3]), random, seed%2 == 0, modes}
			h.Run("CREATE TABLE db.f "+map[bool]string{true: "PARTITIONED BY (day(ts))"}[h.partitioned]+" AS "+h.rows("db.f"),
				"CREATE TABLE db.d AS "+h.rows("db.d"))
			chosen := h.Perm(len(definitions))[:reflectionsPerHistory]
			for _, i := range chosen {
				h.reflect(fmt.Sprint("r", i), definitions[i].sql, h.pick("multi_table = 'incremental'", "multi_table = 'incremental'", "multi_table = 'full'"))
			}
			for step := range stepsPerHistory {
				t.Log(step, h.commit())
				if h.IntN(2*stepsPerHistory) == 0 {
					h.Restart()
				}
				i := chosen[h.IntN(len(chosen))]
				h.check(fmt.Sprint("r", i), definitions[i])
			}
		})
	}
	t.Log("refreshes:", modes)
	require.Greater(t, modes["incremental"], modes["full"])
}
