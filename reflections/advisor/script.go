package advisor

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
)

// Limits on a workload file.
const (
	MaxScriptBytes = 16 << 20
	maxSkipped     = 1000
)

// scriptPeriod is how often the queries of a file are taken to run.
const scriptPeriod = time.Hour

var (
	// statementEnd matches a semicolon or another tool's separating line, in its
	// group, and otherwise the quoted texts and comments that may hide one.
	statementEnd = regexp.MustCompile(`(?ims)(;|^[ \t]*(?:go|/)[ \t]*$)|'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|\$\$.*?\$\$`)
	// lineEnd is where a statement ends if its quotes cannot be trusted.
	lineEnd = regexp.MustCompile(`(?im)(;[ \t]*(?:--.*)?$|^[ \t]*(?:go|/)[ \t]*$)`)
	// queryStart is a line that may begin a query.
	queryStart = regexp.MustCompile(`(?im)^[ \t]*(?:select|with)\b`)
)

// next returns the span of the first match of a pattern's group, or an empty one at the end.
func next(pattern *regexp.Regexp, text string) (from, to int) {
	for at := 0; ; {
		match := pattern.FindStringSubmatchIndex(text[at:])
		if match == nil {
			return len(text), len(text)
		} else if match[2] >= 0 {
			return at + match[2], at + match[3]
		}
		at += match[1]
	}
}

// firstStatement returns where the first statement of a script ends, and where
// the rest begins. What does not parse is cut as short as is plausible, so that
// a stray quote, a title or a missing semicolon does not cost its neighbours.
func firstStatement(script string, parses func(string) bool) (end, rest int) {
	if end, rest = next(statementEnd, script); parses(script[:end]) {
		return end, rest
	}
	first := len(script) - len(strings.TrimLeftFunc(script, unicode.IsSpace))
	firstCut := end
	for at, tries := first+1, 0; at < end && tries < maxCuts; tries++ {
		line := strings.IndexByte(script[at:end], '\n')
		if line < 0 {
			break
		}
		start := queryStart.FindStringIndex(script[at+line+1 : end])
		if start == nil {
			break
		}
		at += line + 1 + start[0]
		if parses(script[:at]) {
			return at, at
		}
		if firstCut == end && strings.Count(script[:at], "(") <= strings.Count(script[:at], ")") && !continues.MatchString(script[:at]) {
			firstCut = at
		}
		// A query that has ended is followed by no more of itself.
		if firstCut < end && !beginsWith.MatchString(script[:firstCut]) {
			break
		}
	}
	if from, to := next(lineEnd, script[:rest]); from < end {
		end, rest = from, to
	}
	if firstCut < end {
		return firstCut, firstCut
	}
	return end, rest
}

const maxCuts = 100

var (
	// continues matches text after which a SELECT is part of the same statement.
	continues  = regexp.MustCompile(`(?i)\b(?:union|all|except|intersect|distinct|as)\s*$|\binsert\s+into\s+\S+\s*(?:\([^)]*\))?\s*$`)
	beginsWith = regexp.MustCompile(`(?im)^\s*with\b`)
)

// checkQuery returns the key of a query's pattern, or why it is no query that can run.
func checkQuery(session *planner.Session, sql string) (string, error) {
	statement, err := session.ParseSQL(session.Context(), sql)
	if err != nil {
		return "", err
	}
	_, err = bind(session, sql)
	return patternKey(statement), err
}

// readScript takes the queries of a file as a workload, and says which statements it could not use.
func readScript(session *planner.Session, file []byte) (workload, []Skipped, error) {
	if len(file) > MaxScriptBytes {
		return workload{}, nil, fault.Errorf(fault.LimitExceeded, "the workload file has more than %d bytes", MaxScriptBytes)
	}
	decoded, _, err := transform.Bytes(encodings.BOMOverride(transform.Nop), file)
	if err != nil {
		return workload{}, nil, fault.Errorf(fault.InvalidInput, "the workload file is not text: %w", err)
	}
	script := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	parses := func(sql string) bool {
		_, err := session.ParseSQL(session.Context(), sql)
		return err == nil
	}
	patterns := map[string]*pattern{}
	var skipped []Skipped
	for line := 1; script != "" && session.Context().Err() == nil; {
		end, rest := firstStatement(script, parses)
		sql, start := script[:end], line
		script, line = script[rest:], line+strings.Count(script[:rest], "\n")
		texts, err := syntax.LexScript(sql)
		if err == nil && len(texts) == 0 {
			continue
		}
		first := len(sql) - len(strings.TrimLeftFunc(sql, unicode.IsSpace))
		if err == nil {
			first = texts[0].Tokens[0].Start
		}
		start, sql = start+strings.Count(sql[:first], "\n"), strings.TrimSpace(sql[first:])
		key, err := checkQuery(session, sql)
		if err != nil {
			if skipped = append(skipped, Skipped{start, err.Error()}); len(skipped) > maxSkipped && len(patterns) == 0 {
				return workload{}, nil, fault.Errorf(fault.InvalidInput, "the file is not SQL: line %d: %s", skipped[0].Line, skipped[0].Message)
			}
		} else if key != "" {
			patterns[key] = cmp.Or(patterns[key], &pattern{Key: key})
			patterns[key].add(store.Query{SQL: sql, Started: session.Now})
		}
	}
	w := workload{patterns: slices.Collect(maps.Values(patterns)), since: session.Now.Add(-scriptPeriod), declared: true}
	return w, skipped[:min(len(skipped), maxSkipped)], session.Context().Err()
}
