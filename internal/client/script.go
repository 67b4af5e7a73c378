package client

import (
	"strings"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// Split returns the statements of a script, since the server takes one at a time.
func Split(script string) ([]string, error) {
	texts, err := syntax.LexScript(script)
	if err != nil {
		return nil, err
	}
	statements := make([]string, len(texts))
	for i, text := range texts {
		statements[i] = strings.TrimSpace(text.SQL)
		for _, hint := range text.Hints {
			statements[i] += " /*+" + hint + "*/"
		}
	}
	return statements, nil
}

// Complete reports whether input ends with the semicolon that ends a statement,
// or holds no statement at all.
func Complete(input string) bool {
	texts, err := syntax.LexScript(input + "\nnext")
	return err == nil && len(texts[len(texts)-1].Tokens) == 1
}
