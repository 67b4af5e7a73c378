package query

import (
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// cursor reads a command's tokens. Its first error sticks.
type cursor struct {
	*syntax.Text
	at  int
	err error
}

func (c *cursor) done() bool { return c.at >= len(c.Tokens) || c.err != nil }

func (c *cursor) peek(words ...string) bool {
	for i, word := range words {
		if c.err != nil || c.at+i >= len(c.Tokens) || !c.Tokens[c.at+i].Is(word) {
			return false
		}
	}
	return true
}

// accept consumes the words if all of them are next.
func (c *cursor) accept(words ...string) bool {
	if !c.peek(words...) {
		return false
	}
	c.at += len(words)
	return true
}

func (c *cursor) expect(words ...string) {
	if !c.accept(words...) {
		c.expected(strings.ToUpper(strings.Join(words, " ")))
	}
}

func (c *cursor) expected(what string) {
	switch {
	case c.err != nil:
	case c.done():
		c.err = fault.Within(fault.Errorf(fault.Syntax, "expected %s, but the statement ends", what), c.SQL, len(c.SQL))
	default:
		token := c.Tokens[c.at]
		c.err = fault.Within(fault.Errorf(fault.Syntax, "expected %s, not %.40s", what, token.Raw), c.SQL, token.Start)
	}
}

func (c *cursor) end() {
	if !c.done() {
		c.expected("the end of the statement")
	}
}

const maxNameBytes = 255

func (c *cursor) name() string {
	if c.done() || !c.Tokens[c.at].IsName() || c.Tokens[c.at].Value() == "" || len(c.Tokens[c.at].Value()) > maxNameBytes {
		c.expected("a name of 1 to 255 bytes")
		return ""
	}
	c.at++
	return c.Tokens[c.at-1].Value()
}

func (c *cursor) path() []string {
	path := []string{c.name()}
	for c.accept(".") {
		path = append(path, c.name())
	}
	return path
}

// list reads (item, ...).
func (c *cursor) list(item func()) {
	c.expect("(")
	for item(); c.accept(","); {
		item()
	}
	c.expect(")")
}

func (c *cursor) names() (names []string) {
	c.list(func() { names = append(names, c.name()) })
	return names
}

// term returns the text up to the next comma or closing parenthesis of this level.
func (c *cursor) term() string {
	start := c.at
	for depth := 0; !c.done() && !c.peek(")") && (depth > 0 || !c.peek(",")); c.at++ {
		switch {
		case c.peek("("):
			c.at = c.Closing(c.at)
		case c.peek("[") || c.peek("{"):
			depth++
		case c.peek("]") || c.peek("}"):
			depth--
		}
	}
	if c.at = min(c.at, len(c.Tokens)); c.at == start {
		c.expected("a value")
	}
	return c.Slice(start, c.at)
}

func (c *cursor) terms() (terms []string) {
	c.list(func() { terms = append(terms, c.term()) })
	return terms
}

// startsQuery reports whether a query is next, in parentheses or not.
func (c *cursor) startsQuery() bool {
	at := c.at
	for at < len(c.Tokens) && c.Tokens[at].Is("(") {
		at++
	}
	return at < len(c.Tokens) && slices.ContainsFunc([]string{"select", "with", "from", "values", "pivot", "unpivot"}, c.Tokens[at].Is)
}

// rest consumes the remaining text, whose parentheses must balance so that it
// stays whole wherever it is put.
func (c *cursor) rest() string {
	start := c.at
	if c.done() {
		c.expected("more")
	}
	for ; !c.done(); c.at++ {
		if c.peek(")") {
			c.expected("no closing parenthesis")
		} else if c.peek("(") {
			if c.at = c.Closing(c.at); c.done() {
				c.expected("a closing parenthesis")
			}
		}
	}
	return c.Slice(start, len(c.Tokens))
}

// settings reads (name = 'value', ...).
func (c *cursor) settings() map[string]string {
	settings := map[string]string{}
	c.list(func() {
		name := syntax.FoldName(c.name())
		c.expect("=")
		if _, repeated := settings[name]; repeated && c.err == nil {
			c.err = fault.Errorf(fault.Syntax, "the option %s is set twice", name)
		}
		if c.done() || c.Tokens[c.at].Kind == syntax.Symbol {
			c.expected("a value in single quotes")
			return
		}
		settings[name] = c.Tokens[c.at].Value()
		c.at++
	})
	return settings
}

// parsePath reads a dotted name as SQL has it. form says what it should look like.
func parsePath(name, form string) ([]string, error) {
	if text, err := syntax.Lex(name); err == nil {
		c := cursor{Text: text}
		path := c.path()
		if c.end(); c.err == nil {
			return path, nil
		}
	}
	return nil, fault.Errorf(fault.InvalidInput, `%q is not a name; write %s, with "quotes" around unusual parts`, name, form)
}
