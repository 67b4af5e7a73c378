package follow

import (
	"fmt"
	"slices"
	"strings"
)

// rounding is the share by which adding the same floats in another order may change a sum.
const rounding = "1e-11"

// changesSince returns a query for how the finished rows differ from those at an
// older snapshot, or "" if they do not. Its columns say whether a row was there
// and whether it is, and then give it as it was (b0, b1, ...) and as it is (a0, ...).
// Unless exact is set, rounding alone is no difference.
func (r *reading) changesSince(snapshot int64, exact bool) (string, error) {
	before, after, err := r.Around(r.storage, snapshot)
	if err != nil || before == "" {
		return "", err
	}
	if !r.Keyed {
		all := r.each("c#")
		return fmt.Sprintf(`SELECT n < 0 AS was, n > 0 AS "is", %s, %s FROM (SELECT *, unnest(range(abs(n))) FROM (
			SELECT %s, sum(sign)::BIGINT AS n FROM (SELECT *, -1 AS sign FROM (%s) UNION ALL SELECT *, 1 FROM (%s)) GROUP BY %[3]s HAVING n <> 0))`,
			r.each("c# AS b#"), r.each("c# AS a#"), all, before, after), nil
	}
	same, differs := []string{"b.here = a.here"}, []string{"b.here IS NULL", "a.here IS NULL"}
	for i, field := range r.Fields {
		switch {
		case slices.Contains(r.Key, i):
			same = append(same, numbered("b.c# IS NOT DISTINCT FROM a.c#", i))
		case field.Type.IsFloat() && r.Rounds && !exact:
			differs = append(differs, numbered("b.c# IS DISTINCT FROM a.c# AND (isfinite(b.c#) AND isfinite(a.c#) AND "+
				"abs(b.c# / 2 - a.c# / 2) <= "+rounding+" * abs(b.c# / 2)) IS NOT TRUE", i))
		default:
			differs = append(differs, numbered("b.c# IS DISTINCT FROM a.c#", i))
		}
	}
	return fmt.Sprintf(`SELECT b.here IS NOT NULL AS was, a.here IS NOT NULL AS "is", %s, %s
		FROM (SELECT *, true AS here FROM (%s)) b FULL JOIN (SELECT *, true AS here FROM (%s)) a ON (%s) WHERE (%s)`,
		r.each("b.c# AS b#"), r.each("a.c# AS a#"), before, after, strings.Join(same, ") AND ("), strings.Join(differs, ") OR (")), nil
}

// each lists a pattern for every column, with the column's number in place of #.
func (r *reading) each(pattern string) string {
	items := make([]string, len(r.Fields))
	for i := range items {
		items[i] = numbered(pattern, i)
	}
	return strings.Join(items, ", ")
}

func numbered(pattern string, i int) string { return strings.ReplaceAll(pattern, "#", fmt.Sprint(i)) }
