package plan

import "strings"

// QuoteNames quotes identifiers and joins them: with "." into a path, or with ", " into a list.
func QuoteNames(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = QuoteName(name)
	}
	return strings.Join(quoted, separator)
}
