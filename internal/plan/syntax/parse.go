package syntax

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/memo"
)

// Range is the tokens [From, To).
type Range struct{ From, To int }

// TableUse is one mention of a table or view.
type TableUse struct {
	Path    []string
	Name    Range
	Aliased bool
	// Alias names the table where the statement gives it no alias.
	Alias string
	// At spans an AT (unit => value) clause.
	At     Range
	AtUnit string
}

// Qualifier is the ns.table part of a column reference.
type Qualifier struct {
	Range
	Table int
}

// Parsed is what all statements that differ only in the literals of their
// filters have in common, their result's names and types included.
type Parsed struct {
	// Key identifies the Parsed.
	Key string
	// Query is nil if the statement has syntax that the typed tree lacks.
	Query        *Query
	Tables       []TableUse
	Qualifiers   []Qualifier
	CTEUses      map[string]int
	Functions    []string
	ClockKeyword string
	Sampled      bool
	free         []bool
}

// Statement is a parsed SELECT.
type Statement struct {
	*Text
	*Parsed
}

// LiteralText returns a literal's value in this statement.
func (s *Statement) LiteralText(l *Literal) string {
	switch {
	case l.Token == 0:
		return l.Text
	case l.Negated:
		return "-" + s.Tokens[l.Token-1].Value()
	}
	return s.Tokens[l.Token-1].Value()
}

// Parser parses statements, and remembers their shapes.
type Parser struct {
	serialize func(ctx context.Context, sql string) ([]byte, error)
	free      memo.Cache[string, []bool]
	shapes    memo.Cache[string, *Parsed]
}

// NewParser returns a Parser over DuckDB's json_serialize_sql.
func NewParser(serialize func(ctx context.Context, sql string) ([]byte, error)) *Parser {
	const treeBytesPerToken = 300
	return &Parser{
		serialize: serialize,
		free:      NewTextCache(4<<20, func(free []bool) int { return len(free) }),
		shapes:    NewTextCache(32<<20, func(p *Parsed) int { return treeBytesPerToken * len(p.free) }),
	}
}

// NewTextCache returns a cache of so many bytes, given about how many a value takes.
func NewTextCache[V any](maxBytes int64, bytes func(V) int) memo.Cache[string, V] {
	return memo.New(memo.Options[string, V]{Max: maxBytes, Weight: func(key string, value V) int { return 200 + len(key) + bytes(value) }})
}

// Parse returns the checked tree of a SELECT.
func (p *Parser) Parse(ctx context.Context, text *Text) (*Statement, error) {
	outline := fingerprint(text, nil)
	if free, ok := p.free.GetIfPresent(outline); ok {
		if parsed, ok := p.shapes.GetIfPresent(fingerprint(text, free)); ok {
			return &Statement{text, parsed}, nil
		}
	}
	parsed, err := p.parse(ctx, text)
	if err != nil {
		return nil, err
	}
	parsed.Key = fingerprint(text, parsed.free)
	p.free.Set(outline, parsed.free)
	p.shapes.Set(parsed.Key, parsed)
	return &Statement{text, parsed}, nil
}

// ParseSQL lexes and parses.
func (p *Parser) ParseSQL(ctx context.Context, sql string) (*Statement, error) {
	text, err := Lex(sql)
	if err != nil {
		return nil, err
	}
	return p.Parse(ctx, text)
}

// MaxValues bounds a statement's tree, which takes several kilobytes for each value while it is parsed.
const MaxValues = 100_000

// countValues leaves out symbols, and casts, since parameters and inserted values are given those.
func countValues(tokens []Token) (count int) {
	const longestType = len([...]string{"DECIMAL", "(", "9", ",", "2"})
	inType := 0
	for _, token := range tokens {
		switch {
		case token.Raw == ")":
			inType = 0
		case inType > 0:
			inType--
		case token.Is("as"):
			inType = longestType
		case token.Kind != Symbol && !token.Is("cast"):
			count++
		}
	}
	return count
}

func (p *Parser) parse(ctx context.Context, text *Text) (*Parsed, error) {
	if n := countValues(text.Tokens); n > MaxValues {
		return nil, fault.Errorf(fault.LimitExceeded, "the statement has %d values and words; the limit is %d: load them into a table instead", n, MaxValues)
	}
	serialized, err := p.serialize(ctx, text.SQL)
	if err != nil {
		return nil, err
	}
	var tree struct{ Statements []node }
	decoder := json.NewDecoder(bytes.NewReader(serialized))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, fault.Errorf(fault.LimitExceeded, "read the syntax tree: %w", err)
	}
	if len(tree.Statements) != 1 {
		return nil, fault.Errorf(fault.Syntax, "send one statement at a time, not %d", len(tree.Statements))
	}
	parsed := &Parsed{CTEUses: map[string]int{}, free: make([]bool, len(text.Tokens))}
	in := inspector{text: text, parsed: parsed, constants: map[int][]node{}, pinned: map[int]bool{}}
	root := tree.Statements[0]["node"]
	if err := in.walk(root, place{}); err != nil {
		return nil, err
	}
	in.finish()
	prune(root)
	pruned, err := json.Marshal(root)
	if err != nil {
		return nil, fmt.Errorf("encode the syntax tree: %w", err)
	}
	decoder = json.NewDecoder(bytes.NewReader(pruned))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&parsed.Query) != nil {
		parsed.Query = nil
	}
	return parsed, nil
}

// fingerprint is the text with each free literal, or with every literal if free
// is nil, replaced by a mark of its kind. SQL holds no NUL, so marks are unique.
func fingerprint(text *Text, free []bool) string {
	var out strings.Builder
	out.Grow(len(text.SQL))
	copied := text.Tokens[0].Start
	for i, token := range text.Tokens {
		if token.Kind != String && token.Kind != Number || free != nil && !free[i] {
			continue
		}
		out.WriteString(text.SQL[copied:token.Start])
		switch {
		case token.Kind == String:
			out.WriteString("\x00s")
		case strings.ContainsAny(token.Raw, ".eE"):
			out.WriteString("\x00d")
		default:
			out.WriteString("\x00i")
		}
		copied = token.End
	}
	out.WriteString(text.SQL[copied:text.Tokens[len(text.Tokens)-1].End])
	return out.String()
}

// FoldName lower-cases ASCII letters only, as DuckDB does with identifiers.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// SameName compares identifiers as DuckDB does.
func SameName(a, b string) bool {
	return a == b || len(a) == len(b) && FoldName(a) == FoldName(b)
}

// ParamCount is the number of values that the statement's ? or $n marks need.
func (t *Text) ParamCount() int {
	count := 0
	for _, index := range t.params() {
		count = max(count, index+1)
	}
	return count
}

// params maps each parameter's token to its position among the values.
func (t *Text) params() map[int]int {
	var positions map[int]int
	var names []string
	for i, token := range t.Tokens {
		if token.Kind != Param {
			continue
		}
		if positions == nil {
			positions = map[int]int{}
		}
		if n, err := strconv.Atoi(token.Raw[1:]); err == nil && n > 0 {
			positions[i] = n - 1
			continue
		}
		if token.Raw == "?" || !slices.Contains(names, token.Raw) {
			names = append(names, token.Raw)
			positions[i] = len(names) - 1
		} else {
			positions[i] = slices.Index(names, token.Raw)
		}
	}
	return positions
}

// WithParams puts SQL literals in place of the parameters.
func (t *Text) WithParams(literals []string) (*Text, error) {
	if want := t.ParamCount(); want != len(literals) {
		return nil, fault.Errorf(fault.InvalidQuery, "the statement has %d parameters, but %d values came with it", want, len(literals))
	}
	if len(literals) == 0 {
		return t, nil
	}
	positions := t.params()
	var out strings.Builder
	copied := 0
	for i, token := range t.Tokens {
		if position, ok := positions[i]; ok {
			// Parentheses keep a negative number or a string from joining its neighbours.
			out.WriteString(t.SQL[copied:token.Start] + "(" + literals[position] + ")")
			copied = token.End
		}
	}
	bound, err := Lex(out.String() + t.SQL[copied:])
	if err != nil {
		return nil, err
	}
	bound.Hints = t.Hints
	return bound, nil
}
