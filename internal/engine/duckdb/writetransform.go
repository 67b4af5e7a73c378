package duckdb

import (
	"fmt"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// Iceberg's partition transforms, as SQL that depends on no setting.

// transformSQL applies a term to a value. Truncated decimals come out unscaled.
func transformSQL(term catalog.Term, value string) (string, error) {
	t := term.Source().Type
	switch term.Transform {
	case "identity":
		return value, nil
	case "void":
		return "NULL::INTEGER", nil
	case "year":
		return "(year(" + utcDate(t, value) + ") - 1970)", nil
	case "month":
		return fmt.Sprintf("((year(%[1]s) - 1970) * 12 + month(%[1]s) - 1)", utcDate(t, value)), nil
	case "day":
		return "(" + utcDate(t, value) + " - DATE '1970-01-01')", nil
	case "hour":
		return floorDivide(micros(t, value), 3600e6), nil
	case "bucket":
		return fmt.Sprintf("((%s & 2147483647) %% %d)", hashSQL(t, value), term.Width), nil
	case "truncate":
		switch t {
		case plan.Varchar:
			return fmt.Sprintf("left(%s, %d)", value, term.Width), nil
		case "BLOB":
			return fmt.Sprintf("unhex(left(hex(%s), %d))", value, 2*term.Width), nil
		default:
			return fmt.Sprintf("(%[1]s - (%[1]s %% %[2]d + %[2]d::BIGINT) %% %[2]d)", integerOf(t, value), term.Width), nil
		}
	}
	return "", fault.Errorf(fault.Unsupported, "the partition transform %s is not known", term.Transform)
}

// partitionValueSQL gives a term's value in the form that catalog.StagedFile wants.
func partitionValueSQL(term catalog.Term, value string) (string, error) {
	result, err := transformSQL(term, value)
	switch t := term.Source().Type; {
	case t == "BLOB" && (term.Transform == "identity" || term.Transform == "truncate"):
		return "hex(" + result + ")", err
	case term.Transform == "identity":
		return integerOf(t, result), err
	}
	return result, err
}

// folderSQL gives a value that tells partitions apart, and that any file system
// can have in a name: short, and in one case.
func folderSQL(term catalog.Term, value string) (string, error) {
	result, err := partitionValueSQL(term, value)
	switch t := term.Source().Type; {
	case term.Transform != "identity" && term.Transform != "truncate":
	case t == plan.Varchar || t == "BLOB":
		return fmt.Sprintf("CASE WHEN strlen(%[1]s) <= 64 THEN 'x' || hex(%[1]s) ELSE sha256(%[1]s) END", result), err
	case t.IsFloat():
		return result + "::VARCHAR", err // As numbers, the two zeros are equal.
	}
	return result, err
}

func isNanos(t plan.Type) bool { return strings.HasSuffix(string(t), "_NS") }

// integerOf returns the integer that Iceberg stores for a date, time or decimal. Other values stay as they are.
func integerOf(t plan.Type, value string) string {
	_, scale, isDecimal := t.Decimal()
	switch {
	case t == plan.Date:
		return "(" + value + " - DATE '1970-01-01')"
	case isNanos(t):
		return "epoch_ns(" + value + ")"
	case t.IsTime() || t == "TIME":
		return "epoch_us(" + value + ")"
	case isDecimal && scale == 0:
		return value + "::HUGEINT"
	case isDecimal:
		return "replace(" + value + "::VARCHAR, '.', '')::HUGEINT"
	}
	return value
}

func micros(t plan.Type, value string) string {
	if isNanos(t) {
		return floorDivide(integerOf(t, value), 1000)
	}
	return integerOf(t, value)
}

func floorDivide(value string, by int64) string {
	return fmt.Sprintf("(%[1]s // %[2]d - (%[1]s %% %[2]d < 0)::BIGINT)", value, by)
}

func utcDate(t plan.Type, value string) string {
	if t == plan.Date || t == plan.Timestamp {
		return value + "::DATE"
	}
	return "make_timestamp(" + micros(t, value) + ")::DATE"
}

// hashSQL is the 32-bit Murmur3 hash that Iceberg buckets by. Words are
// UBIGINTs, in which no product of two 32-bit numbers overflows.
func hashSQL(t plan.Type, value string) string {
	_, _, isDecimal := t.Decimal()
	switch {
	case t == plan.Varchar || t == "BLOB":
		return hashHex("hex(" + value + ")")
	case t == "UUID":
		return hashHex("replace(" + value + "::VARCHAR, '-', '')")
	case isDecimal:
		// The unscaled value in as few bytes as keep its sign.
		return hashHex(`regexp_replace(lpad(hex(` + integerOf(t, value) + `), 32, '0'), '^(?:(?:00)+([0-7])|(?:FF)+([89A-F]))', '\1\2')`)
	}
	long := micros(t, value) + "::BIGINT"
	low, high := "("+long+" & 4294967295)::UBIGINT", "(("+long+" >> 32) & 4294967295)::UBIGINT"
	return avalanche("xor(" + murmurStep(murmurStep("0::UBIGINT", scramble(low)), scramble(high)) + ", 8::UBIGINT)")
}

// hashHex hashes the bytes that a string of hex digits spells.
func hashHex(digits string) string {
	word := func(start string) string {
		littleEndian := `regexp_replace(rpad(substr(digits, ` + start + `, 8), 8, '0'), '(..)(..)(..)(..)', '0x\4\3\2\1')::UBIGINT`
		return scramble(littleEndian)
	}
	body := fmt.Sprintf("list_reduce(list_transform(range(strlen(digits) // 8), lambda i: %s), lambda h, k: %s, 0::UBIGINT)",
		word("i * 8 + 1"), murmurStep("h", "k"))
	mixed := fmt.Sprintf("xor(xor(%s, %s), (strlen(digits) // 2)::UBIGINT)", body, word("strlen(digits) // 8 * 8 + 1"))
	return fmt.Sprintf("list_transform(list_transform([%s], lambda digits: %s), lambda mixed: %s)[1]", digits, mixed, avalanche("mixed"))
}

func times32(word string, factor uint64) string {
	return fmt.Sprintf("((%s * %d::UBIGINT) & 4294967295::UBIGINT)", word, factor)
}

// rotate32 puts two copies of the word side by side, so that the SQL names it once.
func rotate32(word string, by int) string {
	return fmt.Sprintf("(((%s * 4294967297::UBIGINT) >> %d::UBIGINT) & 4294967295::UBIGINT)", word, 32-by)
}

func scramble(word string) string {
	return times32(rotate32(times32(word, 0xcc9e2d51), 15), 0x1b873593)
}

func murmurStep(state, word string) string {
	return fmt.Sprintf("((%s * 5::UBIGINT + %d::UBIGINT) & 4294967295::UBIGINT)", rotate32("xor("+state+", "+word+")", 13), 0xe6546b64)
}

func avalanche(state string) string {
	fold := func(word string, by int) string { return fmt.Sprintf("xor(%[1]s, %[1]s >> %[2]d::UBIGINT)", word, by) }
	return fold(times32(fold(times32(fold(state, 16), 0x85ebca6b), 13), 0xc2b2ae35), 16) + "::BIGINT"
}
