package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/iceblink/iceblink/internal/fault"
)

// Limits on one statement.
const (
	MaxBytes   = 4 << 20
	MaxNesting = 200
)

// Kind classifies a token.
type Kind uint8

// The kinds of token. Other holds escape, bit, hex and dollar-quoted strings.
const (
	Word Kind = iota + 1
	QuotedName
	String
	Number
	Param
	Symbol
	Other
)

// Token is a span of a Text's SQL.
type Token struct {
	Kind       Kind
	Start, End int
	Raw        string
}

// Is reports whether the token is the given keyword or symbol.
func (t Token) Is(word string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && strings.EqualFold(t.Raw, word)
}

// IsName reports whether the token can be an identifier.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// Value is the token's text without its quoting.
func (t Token) Value() string {
	if t.Kind != String && t.Kind != QuotedName {
		return t.Raw
	}
	quote, inner := t.Raw[:1], t.Raw[1:len(t.Raw)-1]
	if !strings.Contains(inner, quote) {
		return inner
	}
	return strings.ReplaceAll(inner, quote+quote, quote)
}

// Text is one statement, split into tokens.
type Text struct {
	// SQL has its comments blanked and no closing semicolon.
	SQL    string
	Tokens []Token
	// Hints holds the bodies of the /*+ ... */ comments.
	Hints []string
}

// Slice returns the text of tokens [from, to).
func (t *Text) Slice(from, to int) string {
	if from >= to {
		return ""
	}
	return t.SQL[t.Tokens[from].Start:t.Tokens[to-1].End]
}

// Closing returns the index of the parenthesis that closes the one at open, or
// the number of tokens if there is none.
func (t *Text) Closing(open int) int {
	depth := 0
	for i := open; i < len(t.Tokens); i++ {
		if t.Tokens[i].Is("(") {
			depth++
		} else if t.Tokens[i].Is(")") {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(t.Tokens)
}

type lexer struct {
	src     string
	pos     int
	blanked []byte
	text    Text
}

// Lex splits one statement into tokens.
func Lex(sql string) (*Text, error) {
	texts, err := LexScript(sql)
	switch {
	case err != nil:
		return nil, err
	case len(texts) == 0:
		return nil, fault.Errorf(fault.Syntax, "the statement is empty")
	case len(texts) > 1:
		return nil, fault.Errorf(fault.Syntax, "send one statement at a time, not %d", len(texts))
	}
	return texts[0], nil
}

// LexScript splits statements separated by semicolons.
func LexScript(sql string) ([]*Text, error) {
	if len(sql) > MaxBytes {
		return nil, fault.Errorf(fault.LimitExceeded, "the statement has %d bytes; the limit is %d", len(sql), MaxBytes)
	}
	if !utf8.ValidString(sql) || strings.IndexByte(sql, 0) >= 0 {
		return nil, fault.Errorf(fault.Syntax, "the statement is not UTF-8 text or holds a NUL character")
	}
	var texts []*Text
	for sql != "" {
		l := &lexer{src: sql}
		l.text.Tokens = make([]Token, 0, min(len(sql)/4+1, 256))
		if err := l.statement(); err != nil {
			return nil, err
		}
		if len(l.text.Tokens) > 0 {
			texts = append(texts, &l.text)
		} else if len(texts) > 0 {
			last := texts[len(texts)-1]
			last.Hints = append(last.Hints, l.text.Hints...)
		}
		sql = sql[min(l.pos+1, len(sql)):]
	}
	return texts, nil
}

func (l *lexer) statement() error {
	depth := 0
	for l.pos < len(l.src) && l.src[l.pos] != ';' {
		start := l.pos
		kind, err := l.next()
		if err != nil {
			return err
		}
		if kind == 0 {
			continue
		}
		l.text.Tokens = append(l.text.Tokens, Token{kind, start, l.pos, l.src[start:l.pos]})
		switch l.src[start] {
		case '(', '[', '{':
			if depth++; depth > MaxNesting {
				return fault.Errorf(fault.LimitExceeded, "the statement nests more than %d levels deep", MaxNesting)
			}
		case ')', ']', '}':
			depth--
		}
	}
	l.text.SQL = l.src[:l.pos]
	if l.blanked != nil {
		l.text.SQL = string(append(l.blanked, l.src[len(l.blanked):l.pos]...))
	}
	return nil
}

// next consumes one token, or white space or a comment, for which it returns 0.
func (l *lexer) next() (Kind, error) {
	rest := l.src[l.pos:]
	r, size := utf8.DecodeRuneInString(rest)
	switch {
	case r == ' ' || r == '\n' || r == '\t' || r == '\r':
		l.pos++
		return 0, nil
	case isSpace(r):
		l.blank(size)
		return 0, nil
	case strings.HasPrefix(rest, "--"):
		end := strings.IndexAny(rest, "\r\n")
		if end < 0 {
			end = len(rest)
		}
		l.blank(end)
		return 0, nil
	case strings.HasPrefix(rest, "/*"):
		return 0, l.comment()
	case r == '\'':
		return String, l.quoted('\'', false)
	case r == '"':
		return QuotedName, l.quoted('"', false)
	case len(rest) > 1 && rest[1] == '\'' && strings.ContainsRune("eExXbB", r):
		l.pos++
		return Other, l.quoted('\'', r == 'e' || r == 'E')
	case isDigit(r) || r == '.' && len(rest) > 1 && isDigit(rune(rest[1])):
		l.number()
		return Number, nil
	case r == '$':
		return l.dollar()
	case r == '?':
		l.pos++
		return Param, nil
	case isLetter(r):
		l.skip(func(r rune) bool { return isLetter(r) || isDigit(r) || r == '$' })
		return Word, nil
	}
	l.pos += size
	return Symbol, nil
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isLetter(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_' || r >= utf8.RuneSelf && !isSpace(r)
}

// isSpace covers the invisible characters that DuckDB strips before parsing,
// which would shift the positions that it reports.
func isSpace(r rune) bool {
	return unicode.IsSpace(r) || 0x2000 <= r && r <= 0x200F || r == 0x2060 || r == 0xFEFF
}

func (l *lexer) skip(accept func(rune) bool) {
	for l.pos < len(l.src) {
		r, size := utf8.DecodeRuneInString(l.src[l.pos:])
		if !accept(r) {
			return
		}
		l.pos += size
	}
}

func (l *lexer) blank(n int) {
	l.blanked = append(l.blanked, l.src[len(l.blanked):l.pos]...)
	for end := l.pos + n; l.pos < end; l.pos++ {
		if l.src[l.pos] == '\n' {
			l.blanked = append(l.blanked, '\n')
		} else {
			l.blanked = append(l.blanked, ' ')
		}
	}
}

func (l *lexer) comment() error {
	rest, depth := l.src[l.pos:], 0
	for i := 0; i+1 < len(rest); i++ {
		switch rest[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			if depth--; depth == 0 {
				if rest[2] == '+' {
					l.text.Hints = append(l.text.Hints, rest[3:i])
				}
				l.blank(i + 2)
				return nil
			}
			i++
		}
	}
	return l.unterminated("comment")
}

func (l *lexer) quoted(quote byte, escapes bool) error {
	for i := l.pos + 1; i < len(l.src); i++ {
		switch {
		case escapes && l.src[i] == '\\':
			i++
		case l.src[i] != quote:
		case i+1 < len(l.src) && l.src[i+1] == quote:
			i++
		default:
			l.pos = i + 1
			return nil
		}
	}
	return l.unterminated("quoted text")
}

func (l *lexer) number() {
	digits := func(r rune) bool { return isDigit(r) || r == '_' }
	l.skip(digits)
	if strings.HasPrefix(l.src[l.pos:], ".") {
		l.pos++
		l.skip(digits)
	}
	if rest := l.src[l.pos:]; len(rest) > 1 && rest[0]|0x20 == 'e' {
		sign := 0
		if rest[1] == '+' || rest[1] == '-' {
			sign = 1
		}
		if len(rest) > 1+sign && isDigit(rune(rest[1+sign])) {
			l.pos += 1 + sign
			l.skip(isDigit)
		}
	}
}

// dollar reads $1, $name or a $tag$ string.
func (l *lexer) dollar() (Kind, error) {
	start := l.pos
	l.pos++
	l.skip(func(r rune) bool { return isLetter(r) || isDigit(r) })
	if !strings.HasPrefix(l.src[l.pos:], "$") || isDigit(rune(l.src[start+1])) {
		return Param, nil
	}
	tag := l.src[start : l.pos+1]
	end := strings.Index(l.src[l.pos+1:], tag)
	if end < 0 {
		l.pos = start
		return 0, l.unterminated("dollar-quoted text")
	}
	l.pos += 1 + end + len(tag)
	return Other, nil
}

func (l *lexer) unterminated(what string) error {
	return fault.Within(fault.Errorf(fault.Syntax, "the %s is never closed", what), l.src, l.pos)
}

// Canonical returns the same tokens with one spacing and one letter case.
func (t *Text) Canonical() *Text {
	var sql strings.Builder
	tokens := make([]Token, len(t.Tokens))
	for i, token := range t.Tokens {
		if token.Kind == Word {
			token.Raw = FoldName(token.Raw)
		}
		tokens[i] = Token{token.Kind, sql.Len(), sql.Len() + len(token.Raw), token.Raw}
		sql.WriteString(token.Raw + " ")
	}
	return &Text{SQL: sql.String(), Tokens: tokens}
}
