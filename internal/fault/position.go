package fault

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// Position is a place in a statement. Lines and columns count from 1, and the
// rest from 0, all in Unicode code points.
type Position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
	Offset int `json:"offset"`
	Length int `json:"length"`
}

type placed struct {
	error
	Position
}

func (p placed) Unwrap() error { return p.error }

// At says that err is about the bytes [start, end) of a statement.
func At(err error, statement string, start, end int) error {
	before := statement[:start]
	return placed{err, Position{
		Line:   strings.Count(before, "\n") + 1,
		Column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
		Offset: utf8.RuneCountInString(before),
		Length: utf8.RuneCountInString(statement[start:end]),
	}}
}

// PositionOf returns where err is in its statement, or nil.
func PositionOf(err error) *Position {
	if p, ok := errors.AsType[placed](err); ok {
		return &p.Position
	}
	return nil
}

type within struct {
	error
	text   string
	offset int
}

func (w within) Unwrap() error { return w.error }

// Within says that err is at a byte offset of some text, which may be only a
// part of the statement that its user sent.
func Within(err error, text string, offset int) error { return within{err, text, offset} }

// OffsetOf returns what Within recorded.
func OffsetOf(err error) (text string, offset int, ok bool) {
	w, ok := errors.AsType[within](err)
	return w.text, w.offset, ok
}
