package bench

import (
	"regexp"
	"strings"
	"time"
)

// tpchVariants is how many texts varyTPCH gives of each query. The first half trains the advisor.
const tpchVariants = 6

// tpchLiterals gives, by query, each text that TPC-H calls a substitution
// parameter, and then what the other variants have in its place.
var tpchLiterals = map[int][]string{
	2:  {"= 15|= 7|= 22|= 38|= 44|= 3", "BRASS|TIN|STEEL|COPPER|NICKEL|TIN", "EUROPE|ASIA|AFRICA|AMERICA|MIDDLE EAST|ASIA"},
	3:  {"BUILDING|MACHINERY|FURNITURE|HOUSEHOLD|AUTOMOBILE|MACHINERY"},
	5:  {"ASIA|EUROPE|AFRICA|AMERICA|MIDDLE EAST|EUROPE"},
	6:  {"0.05|0.02|0.04|0.07|0.03|0.06", "0.07|0.04|0.06|0.09|0.05|0.08", "< 24|< 25|< 24|< 25|< 24|< 25"},
	7:  {"FRANCE|INDIA|PERU|KENYA|JAPAN|IRAN", "GERMANY|CHINA|EGYPT|RUSSIA|CANADA|ALGERIA"},
	8:  {"BRAZIL|INDIA|KENYA|FRANCE|IRAN|PERU", "AMERICA|ASIA|AFRICA|EUROPE|MIDDLE EAST|AMERICA", "ANODIZED STEEL|PLATED TIN|BRUSHED BRASS|POLISHED COPPER|BURNISHED NICKEL|PLATED STEEL"},
	9:  {"green|ivory|salmon|navy|orchid|khaki"},
	11: {"GERMANY|INDIA|PERU|KENYA|JAPAN|IRAN"},
	12: {"MAIL|RAIL|FOB|TRUCK|AIR|REG AIR", "'SHIP'|'AIR'|'MAIL'|'FOB'|'RAIL'|'SHIP'"},
	13: {"special|pending|unusual|express|pending|unusual", "requests|packages|accounts|deposits|accounts|packages"},
	16: {"#45|#12|#23|#34|#51|#15", "MEDIUM POLISHED|SMALL PLATED|LARGE BRUSHED|PROMO ANODIZED|ECONOMY BURNISHED|STANDARD PLATED", "49, 14, 23|1, 7, 30|2, 8, 31|4, 10, 32|5, 11, 33|6, 12, 34"},
	17: {"#23|#12|#45|#34|#51|#15", "MED BOX|SM CASE|LG PACK|JUMBO JAR|WRAP BAG|SM CAN"},
	18: {"300|312|313|314|315|311"},
	19: {"#12|#21|#41|#52|#13|#33", "#23|#32|#14|#25|#44|#54", "#34|#43|#55|#11|#22|#31"},
	20: {"forest|ivory|salmon|navy|orchid|khaki", "CANADA|INDIA|PERU|KENYA|JAPAN|IRAN"},
	21: {"SAUDI ARABIA|INDIA|PERU|KENYA|JAPAN|IRAN"},
	22: {"'13'|'10'|'11'|'12'|'14'|'15'", "'31'|'32'|'33'|'34'|'20'|'21'"},
}

// tpchSteps gives, by query, the months and days by which its dates move.
var tpchSteps = map[int][2]int{1: {0, 7}, 3: {0, 3}, 4: {1, 0}, 5: {12, 0}, 6: {12, 0}, 10: {1, 0}, 12: {12, 0}, 14: {1, 0}, 15: {1, 0}, 20: {12, 0}}

// tpchMoves is how many steps each variant moves. All stay within the data's years.
var tpchMoves = [tpchVariants]int{0, 2, -2, 1, -1, 3}

var isoDate = regexp.MustCompile(`\d{4}-\d\d-\d\d`)

// varyTPCH returns a query with other literals. Variant 0 is the query as it is.
func varyTPCH(number int, query string, variant int) string {
	var pairs []string
	for _, literal := range tpchLiterals[number] {
		forms := strings.Split(literal, "|")
		pairs = append(pairs, forms[0], forms[variant])
	}
	step, moves := tpchSteps[number], tpchMoves[variant]
	return isoDate.ReplaceAllStringFunc(strings.NewReplacer(pairs...).Replace(query), func(text string) string {
		date, _ := time.Parse(time.DateOnly, text) // The queries' dates are valid.
		return date.AddDate(0, step[0]*moves, step[1]*moves).Format(time.DateOnly)
	})
}

// trainingTPCH returns the variants that are never timed.
func trainingTPCH(queries []string) (texts []string) {
	for i, query := range queries {
		for variant := range tpchVariants / 2 {
			texts = append(texts, varyTPCH(i+1, query, variant))
		}
	}
	return texts
}
