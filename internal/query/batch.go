package query

import (
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

// Batch is one run of a statement, for Rows rows of parameters.
type Batch struct {
	SQL    string
	Params []any
	Rows   int
}

// batchBytes stays within syntax.MaxValues, and within syntax.MaxBytes with the casts that INSERT adds.
const batchBytes = 256 << 10

// Batches returns the runs that apply a statement to each row of parameters.
// The rows of an INSERT ... VALUES share runs, since each is a commit.
func Batches(sql string, rows [][]any) ([]Batch, error) {
	if len(rows) <= 1 {
		return []Batch{{sql, slices.Concat(rows...), len(rows)}}, nil
	}
	head, tuples, ok := splitValues(sql)
	var batches []Batch
	var text strings.Builder
	for _, row := range rows {
		if !ok {
			batches = append(batches, Batch{sql, row, 1})
			continue
		}
		bound, err := bindParams(tuples, row)
		if err != nil {
			return nil, err
		}
		if text.Len() == 0 || text.Len()+len(bound.SQL) > batchBytes {
			text.Reset()
			text.WriteString(head)
			batches = append(batches, Batch{})
		} else {
			text.WriteString(", ")
		}
		text.WriteString(bound.SQL)
		last := &batches[len(batches)-1]
		last.SQL, last.Rows = text.String(), last.Rows+1
	}
	return batches, nil
}

// splitValues splits an INSERT after VALUES, if nothing but rows without
// subqueries follows. A subquery might read what the row before has written.
func splitValues(sql string) (head string, tuples *syntax.Text, ok bool) {
	text, err := syntax.Lex(sql)
	if err != nil {
		return "", nil, false
	}
	command, err := parseCommand(text)
	inserted, isInsert := command.(insert)
	if err != nil || !isInsert {
		return "", nil, false
	}
	values, err := syntax.Lex(inserted.query)
	if err != nil || valueRows(values) == nil || slices.ContainsFunc(values.Tokens, func(t syntax.Token) bool { return t.Is("from") }) {
		return "", nil, false
	}
	first := len(text.Tokens) - len(values.Tokens) + 1
	tuples, err = syntax.Lex(text.Slice(first, len(text.Tokens)))
	return text.Slice(0, first) + " ", tuples, err == nil
}
