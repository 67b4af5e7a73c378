package query

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// culprit finds the name that a binding error is about. DuckDB's own position
// is of no use there, since it binds our text and not the user's.
var culprit = regexp.MustCompile(`(?i)(?:column(?: named)?|table|alias|view named|reference to column name) "([^"]+)"` +
	`|(?:Function|Type) with name "?([^\s"]+)"? does not|argument types '([^'(]+)\(|table (\S+) does not exist|^(\S+) is outside|function ([^\s(]+)(?:\(\))? is not allowed`)

// locate adds to an error where in a statement its cause is, if that can be told.
func locate(err error, statement string) error {
	code := fault.CodeOf(err)
	if err == nil || !slices.Contains([]fault.Code{fault.Syntax, fault.InvalidQuery, fault.NotFound, fault.Forbidden}, code) {
		return err
	}
	tokens, blanked := []syntax.Token(nil), statement
	if text, failed := syntax.Lex(statement); failed == nil {
		tokens, blanked = text.Tokens, text.SQL
	}
	start := -1
	if part, offset, ok := fault.OffsetOf(err); ok {
		// A command passes on the query that ends it.
		if at := strings.LastIndex(blanked, part); at >= 0 {
			start = at + offset
		} else if strings.HasPrefix(blanked, part[:offset]) {
			// Parameters were filled in, but only further on.
			start = offset
		}
	} else if !strings.HasPrefix(err.Error(), "in the view ") || len(tokens) > 0 && tokens[0].Is("create") {
		start = findCulprit(err.Error(), tokens)
	}
	if start < 0 || start > len(statement) {
		return err
	}
	_, size := utf8.DecodeRuneInString(statement[start:])
	end := start + size
	if i := slices.IndexFunc(tokens, func(t syntax.Token) bool { return t.Start == start }); i >= 0 {
		end = tokens[i].End
	}
	err = fault.At(err, statement, start, end)
	if at := fault.PositionOf(err); code == fault.Syntax {
		err = fmt.Errorf("%w (line %d, column %d)", err, at.Line, at.Column)
	}
	return err
}

// findCulprit returns where the name that a message is about first stands, or -1.
func findCulprit(message string, tokens []syntax.Token) int {
	headline, _, _ := strings.Cut(message, "\n")
	matches := culprit.FindAllStringSubmatch(headline, -1)
	if matches == nil {
		return -1
	}
	// In `Table "t" does not have a column named "x"`, the last is at fault.
	name := strings.Join(matches[len(matches)-1][1:], "")
	last := name[strings.LastIndexByte(name, '.')+1:]
	for _, token := range tokens {
		if token.IsName() && (syntax.SameName(token.Value(), name) || syntax.SameName(token.Value(), last)) {
			return token.Start
		}
	}
	return -1
}
