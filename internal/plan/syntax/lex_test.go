package syntax

import (
	"slices"
	"testing"
)

func FuzzLexer(f *testing.F) {
	for _, seed := range []string{
		`SELECT /*+ hint /* nested */ */ "a""b", 'c''d', e'\'', $t$;$t$, 1_0.5e-3, $1, ? -- note` + "\nFROM t; SELECT \u00a0.5;", "$", "/*/", "x'",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		texts, _ := LexScript(script)
		for _, text := range texts {
			for _, token := range text.Tokens {
				if text.SQL[token.Start:token.End] != token.Raw || token.Raw == "" || len(token.Value()) > len(token.Raw) {
					t.Fatalf("the token %+v is not in %q", token, text.SQL)
				}
			}
			// What runs is the text without its comments, so that must mean the same.
			again, err := Lex(text.SQL)
			if err != nil || !slices.Equal(again.Tokens, text.Tokens) {
				t.Fatalf("%q reads differently the second time: %v", text.SQL, err)
			}
		}
	})
}
