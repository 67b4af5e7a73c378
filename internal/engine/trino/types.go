package trino

import (
	"regexp"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
)

const blob plan.Type = "BLOB"

// scalarTypes hold the same values on both engines. A HUGEINT of 39 digits overflows on Trino.
var scalarTypes = map[plan.Type]string{
	plan.Boolean: "BOOLEAN", plan.TinyInt: "TINYINT", plan.SmallInt: "SMALLINT", plan.Integer: "INTEGER", plan.BigInt: "BIGINT",
	plan.HugeInt: "DECIMAL(38,0)", plan.Float: "REAL", plan.Double: "DOUBLE", plan.Varchar: "VARCHAR", blob: "VARBINARY",
	plan.Date: "DATE", plan.Timestamp: "TIMESTAMP(6)", plan.TimestampTZ: "TIMESTAMP(6) WITH TIME ZONE",
}

func isScalar(t plan.Type) bool {
	_, _, isDecimal := t.Decimal()
	return isDecimal || scalarTypes[t] != ""
}

func scaleOf(t plan.Type) int {
	_, scale, _ := t.Decimal()
	return scale
}

// spell returns the Trino type that stands for one of DuckDB's.
func (p *printer) spell(t plan.Type) string {
	if _, _, isDecimal := t.Decimal(); isDecimal {
		return string(t)
	} else if spelled := scalarTypes[t]; spelled != "" {
		return spelled
	} else if element, ok := strings.CutSuffix(string(t), "[]"); ok {
		return "ARRAY(" + p.spell(plan.Type(element)) + ")"
	} else if pair := arguments(t, "MAP"); len(pair) == 2 {
		return "MAP(" + p.spell(plan.Type(pair[0])) + ", " + p.spell(plan.Type(pair[1])) + ")"
	} else if members := membersOf(t); members != nil {
		return "ROW(" + plan.JoinEach(members, ", ", func(m plan.Field) string { return m.Name + " " + p.spell(m.Type) }) + ")"
	} else if t == "" {
		return p.decline("an expression whose type depends on its context")
	}
	return p.decline("the type %s", t)
}

var member = regexp.MustCompile(`^(?s:("(?:[^"]|"")*")|(\w+)) (.+)$`)

// membersOf returns a struct's members, with their names quoted, or nil.
func membersOf(t plan.Type) (members []plan.Field) {
	for _, text := range arguments(t, "STRUCT") {
		parts := member.FindStringSubmatch(text)
		if parts == nil {
			return nil
		} else if parts[1] == "" {
			parts[1] = plan.QuoteName(parts[2])
		}
		members = append(members, plan.Field{Name: parts[1], Type: plan.Type(parts[3])})
	}
	return members
}

// arguments splits what is in the parentheses of a type of some kind.
func arguments(t plan.Type, kind string) []string {
	inner, ok := strings.CutPrefix(string(t), kind+"(")
	if !ok || !strings.HasSuffix(inner, ")") {
		return nil
	}
	return plan.SplitList(strings.TrimSuffix(inner, ")"))
}
