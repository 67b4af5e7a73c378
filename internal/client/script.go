package client

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// ReadScript returns the text of a file of SQL: UTF-8, or UTF-16 with a
// byte-order mark. CRLF becomes LF, so that a checkout on Windows means the same.
func ReadScript(file io.Reader, name string) (string, error) {
	script, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), syntax.MaxBytes+1))
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	if len(script) > syntax.MaxBytes {
		return "", fault.Errorf(fault.LimitExceeded, "%s is larger than %d bytes; split it", name, syntax.MaxBytes)
	}
	for i, line := range bytes.Split(script, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", fault.Errorf(fault.InvalidInput, "line %d of %s is not UTF-8 text; save the file as UTF-8", i+1, name)
		}
	}
	return strings.ReplaceAll(string(script), "\r\n", "\n"), nil
}

// Split returns the statements of a script, since the server takes one at a time.
func Split(script string) ([]string, error) {
	texts, err := syntax.LexScript(script)
	if err != nil {
		return nil, err
	}
	statements := make([]string, len(texts))
	for i, text := range texts {
		statements[i] = strings.TrimSpace(text.SQL) + hints(text)
	}
	return statements, nil
}

func hints(text *syntax.Text) (comments string) {
	for _, hint := range text.Hints {
		comments += " /*+" + hint + "*/"
	}
	return comments
}

// Complete reports whether input ends with the semicolon that ends a statement,
// or holds no statement at all.
func Complete(input string) bool {
	texts, err := syntax.LexScript(input + "\nnext")
	if err != nil {
		// More input can close a quote or a comment, but mends nothing else.
		return !fault.Is(err, fault.Syntax) || !utf8.ValidString(input)
	}
	return len(texts[len(texts)-1].Tokens) == 1
}

// OneLine returns a script that means the same without line breaks or comments,
// or "" if there is none, as when a string holds a line break.
func OneLine(script string) string {
	texts, _ := syntax.LexScript(script)
	var line strings.Builder
	for _, text := range texts {
		for i, token := range text.Tokens {
			if i == 0 || token.Start > text.Tokens[i-1].End {
				line.WriteByte(' ')
			}
			line.WriteString(token.Raw)
		}
		line.WriteString(hints(text) + ";")
	}
	if strings.ContainsAny(line.String(), "\r\n") {
		return ""
	}
	return strings.TrimSpace(line.String())
}
