package query

import (
	"fmt"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
)

// parseHints reads Dremio's reflection hints. Those meant for other engines are ignored.
func parseHints(hints []string) (planner.Choice, error) {
	var choice planner.Choice
	lists := map[string]*[]string{
		"consider_reflections": &choice.Consider, "exclude_reflections": &choice.Exclude, "choose_reflections": &choice.Choose,
	}
	for _, hint := range hints {
		text, err := syntax.Lex(hint)
		if err != nil {
			continue
		}
		for c := (cursor{Text: text}); !c.done(); {
			word := syntax.FoldName(c.Tokens[c.at].Raw)
			c.at++
			if word == "no_reflections" {
				choice.None = !c.accept("(", "false", ")")
			} else if word == "engine" {
				choice.Engine = c.engineName()
			} else if list := lists[word]; list != nil {
				c.list(func() { *list = append(*list, c.hintName()) })
			}
			if c.err != nil {
				return choice, fmt.Errorf("in the hint %s: %w", word, c.err)
			}
		}
	}
	return choice, nil
}

func (c *cursor) hintName() string {
	if !c.done() && c.Tokens[c.at].Kind == syntax.String {
		c.at++
		return c.Tokens[c.at-1].Value()
	}
	return c.name()
}

func (c *cursor) engineName() engine.Name {
	c.expect("(")
	name, known := engine.ParseName(c.hintName())
	if c.err == nil && !known {
		c.at--
		c.expected("auto, duckdb or trino")
	}
	c.expect(")")
	return name
}
