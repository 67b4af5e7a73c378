package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
)

// maxPivotValues bounds the columns that one PIVOT term may take from the data.
const maxPivotValues = 10_000

// withPivotValues writes out the IN lists that PIVOT ... ON leaves to the data.
// DuckDB would find them with a statement of its own, which creates a type.
func withPivotValues(session *planner.Session, text *syntax.Text, choice planner.Choice) (*syntax.Text, error) {
	for {
		term, query, ok := openPivotTerm(text)
		if !ok {
			return text, nil
		}
		values, err := pivotValues(session, query, choice)
		if err != nil {
			return nil, err
		}
		hints := text.Hints
		listed := text.Slice(0, term.From) + " (" + text.Slice(term.From, term.To) + ") IN (" + values + ") " + text.Slice(term.To, len(text.Tokens))
		if text, err = syntax.Lex(listed); err != nil {
			return nil, err
		}
		text.Hints = hints
	}
}

// openPivotTerm finds a term without IN, the innermost first, and the query for its values.
func openPivotTerm(text *syntax.Text) (term syntax.Range, query string, ok bool) {
	var pivots []int
	for i, token := range text.Tokens {
		if token.Is("pivot") && startsStatement(text, i) {
			pivots = append(pivots, i)
		}
	}
	slices.SortStableFunc(pivots, func(a, b int) int { return skipTo(text, a) - skipTo(text, b) })
	for _, pivot := range pivots {
		on := skipTo(text, pivot, "on")
		for at := on; at < len(text.Tokens) && (at == on && text.Tokens[at].Is("on") || text.Tokens[at].Is(",")); at = term.To {
			term = syntax.Range{From: at + 1, To: skipTo(text, at+1, ",", "using", "group", "order", "limit")}
			if skipTo(text, term.From, "in") >= term.To && term.From < term.To {
				value := "(" + text.Slice(term.From, term.To) + ")"
				return term, underWith(text, pivot, "SELECT DISTINCT CAST("+value+" AS VARCHAR) FROM "+text.Slice(pivot+1, on)+
					" WHERE "+value+" IS NOT NULL ORDER BY 1 LIMIT "+strconv.Itoa(maxPivotValues+1)), true
			}
		}
	}
	return term, "", false
}

// startsStatement tells PIVOT t ON from t PIVOT (... FOR ...), which always has its list.
func startsStatement(text *syntax.Text, at int) bool {
	if at+1 == len(text.Tokens) {
		return false
	}
	if text.Tokens[at+1].Is("(") && skipTo(text, at+2, "for") < text.Closing(at+1) {
		return false
	}
	return at == 0 || text.Tokens[at-1].Is("(") || text.Tokens[at-1].Is(")")
}

// skipTo returns the position of the next of the words at this depth, or of the end of this depth.
func skipTo(text *syntax.Text, at int, words ...string) int {
	for ; at < len(text.Tokens) && !text.Tokens[at].Is(")") && !slices.ContainsFunc(words, text.Tokens[at].Is); at++ {
		if text.Tokens[at].Is("(") {
			at = text.Closing(at)
		}
	}
	return min(at, len(text.Tokens))
}

// underWith gives a query the CTEs that are in scope at a token.
func underWith(text *syntax.Text, at int, query string) string {
	for with := at - 1; with >= 0; with-- {
		if !text.Tokens[with].Is("with") || with > 0 && !text.Tokens[with-1].Is("(") || skipTo(text, with) < at {
			continue
		}
		end := with
		for next := with; next == with || next < at && text.Tokens[next].Is(","); next = end {
			body := skipTo(text, skipTo(text, next, "as"), "(")
			if body >= at || text.Closing(body) >= at {
				break
			}
			end = text.Closing(body) + 1
		}
		if end > with {
			query = text.Slice(with, end) + " FROM (" + query + ")"
		}
	}
	return query
}

// pivotValues runs in the statement's own session, and so on its snapshots.
func pivotValues(session *planner.Session, sql string, choice planner.Choice) (string, error) {
	text, err := syntax.Lex(sql)
	if err != nil {
		return "", err
	}
	source, err := session.Resolve(text)
	if err != nil {
		return "", err
	}
	query, err := session.Plan(source, choice)
	if err != nil {
		return "", err
	}
	result, err := query.Run()
	if err != nil {
		return "", err
	}
	defer result.Close()
	var values []string
	for batch, err := range result.Batches {
		if err != nil {
			return "", err
		}
		for i := range int(batch.NumRows()) {
			values = append(values, plan.QuoteText(batch.Column(0).ValueStr(i)))
		}
	}
	if len(values) > maxPivotValues {
		return "", fault.Errorf(fault.LimitExceeded, "PIVOT would make more than %d columns; list the values with IN (...)", maxPivotValues)
	} else if values == nil {
		return "", fault.Errorf(fault.InvalidQuery, "PIVOT found no value to make a column of; list the values with IN (...)")
	}
	return strings.Join(values, ", "), nil
}
