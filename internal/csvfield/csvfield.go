// Package csvfield writes one CSV field. encoding/csv cannot tell an empty
// string from NULL, which here is no field text at all.
package csvfield

import "strings"

// Append appends text, in quotes if a reader might take it for NULL, trim it or
// split it at any usual separator.
func Append(buf []byte, text string) []byte {
	if text != "" && !strings.ContainsAny(text, ",;|\t\"\r\n") && text == strings.TrimSpace(text) {
		return append(buf, text...)
	}
	return append(append(append(buf, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// Defuse puts an apostrophe before text that a spreadsheet would run as a formula.
func Defuse(text string) string {
	if strings.IndexAny(text, "\t\r") == 0 || strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}

// HoldsText reports whether the values of a SQL type are written as users gave
// them, and so need Defuse. A number's minus sign does not.
func HoldsText(sqlType string) bool {
	name, _, _ := strings.Cut(sqlType, "(")
	return name == "VARCHAR" || name == "ENUM" || name == "JSON" || name == "VARIANT" || name == "BLOB"
}
