package plan

import (
	"encoding/hex"
	"strings"
)

// QuoteName quotes an identifier.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteText quotes a string literal.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// TextSQL is QuoteText for data, which may hold a NUL that no statement can.
func TextSQL(text string) string {
	if strings.ContainsRune(text, 0) {
		return "decode(unhex('" + hex.EncodeToString([]byte(text)) + "'))"
	}
	return QuoteText(text)
}

// SplitList splits at the commas that are outside parentheses and quotes.
func SplitList(list string) []string {
	if list == "" {
		return nil
	}
	var terms []string
	var quote rune
	depth, start := 0, 0
	for i, r := range list {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '"' || r == '\'':
			quote = r
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == ',' && depth == 0:
			terms, start = append(terms, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(terms, strings.TrimSpace(list[start:]))
}

// QuoteNames quotes identifiers and joins them: with "." into a path, or with ", " into a list.
func QuoteNames(names []string, separator string) string {
	return JoinEach(names, separator, QuoteName)
}

// NullsSQL is a select list of one NULL for each field, of the field's type.
func NullsSQL(fields []Field) string {
	return JoinEach(fields, ", ", func(f Field) string { return "CAST(NULL AS " + string(f.Type) + ")" })
}

// JoinEach joins the text of each item.
func JoinEach[T any](items []T, separator string, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}
