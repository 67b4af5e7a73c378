// Package csvfield writes the fields of a result as CSV. encoding/csv cannot tell
// an empty string from NULL, which here is no field text at all.
package csvfield

import (
	"strings"

	"github.com/iceblink/iceblink/internal/arrowjson"
)

// Writer appends fields, with the commas between them. Lines are for its caller to end.
type Writer struct {
	// Verbatim leaves alone the text that a spreadsheet would run as a formula.
	Verbatim bool
	// isText says which columns hold what users wrote. A number's minus sign is harmless.
	isText []bool
}

// Column appends the next field of the header.
func (w *Writer) Column(buf []byte, name, sqlType string) []byte {
	if len(w.isText) > 0 {
		buf = append(buf, ',')
	}
	kind, _, _ := strings.Cut(sqlType, "(")
	w.isText = append(w.isText, kind == "VARCHAR" || kind == "ENUM" || kind == "JSON" || kind == "VARIANT" || kind == "BLOB")
	return w.field(buf, name, true)
}

// Value appends a column's value, which is given as JSON.
func (w *Writer) Value(buf []byte, column int, value []byte) []byte {
	if column > 0 {
		buf = append(buf, ',')
	}
	if string(value) == "null" {
		return buf
	}
	return w.field(buf, arrowjson.Text(value), w.isText[column])
}

// field quotes text that a reader might take for NULL, trim, or split at any usual separator.
func (w *Writer) field(buf []byte, text string, isText bool) []byte {
	if isText && !w.Verbatim && isFormula(text) {
		text = "'" + text
	}
	if text != "" && !strings.ContainsAny(text, ",;|\t\"\r\n") && text == strings.TrimSpace(text) {
		return append(buf, text...)
	}
	return append(append(append(buf, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

func isFormula(text string) bool {
	return strings.IndexAny(text, "\t\r") == 0 || strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0
}
