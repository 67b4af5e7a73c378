package main

import (
	"bufio"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/csvfield"
	"github.com/iceblink/iceblink/internal/fault"
)

// printer writes one result as its rows arrive. Errors in writing stick to its
// bufio.Writer, so each method checks only its last write.
type printer interface {
	row(columns []client.Column, row []client.Cell) error
	end(columns []client.Column) error
}

// outputFormat is a flag that names one of the printers.
type outputFormat string

func (f *outputFormat) String() string { return string(*f) }
func (f *outputFormat) Type() string   { return "name" }

func (f *outputFormat) Set(name string) error {
	format := outputFormat(strings.ToLower(name))
	if printers[format] == nil {
		return fault.Errorf(fault.InvalidInput, "the format is table, csv, raw-csv or json, not %q", name)
	}
	*f = format
	return nil
}

func (f *outputFormat) register(cmd *cobra.Command) {
	cmd.Flags().Var(f, "format", "table, csv, raw-csv, or json (an object on each line)")
	completeFlag(cmd, "format", "table", "csv", "raw-csv", "json")
}

func printRows(s *session, columns []client.Column, rows [][]client.Cell) error {
	printer := printers[s.format](s.out)
	for _, row := range rows {
		if err := printer.row(columns, row); err != nil {
			return err
		}
	}
	return printer.end(columns)
}

var printers = map[outputFormat]func(io.Writer) printer{
	"table": func(w io.Writer) printer { return &tablePrinter{out: bufio.NewWriter(w)} },
	"csv":   func(w io.Writer) printer { return &csvPrinter{out: bufio.NewWriter(w)} },
	"raw-csv": func(w io.Writer) printer {
		return &csvPrinter{out: bufio.NewWriter(w), fields: csvfield.Writer{Verbatim: true}}
	},
	"json": func(w io.Writer) printer { return &jsonPrinter{out: bufio.NewWriter(w)} },
}

// printable escapes what would move the cursor or restyle a terminal.
func printable(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// printableLines is printable, but keeps line breaks.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

const (
	// sizingRows are held back to size the columns. Later rows may stick out.
	sizingRows = 1000
	// maxPadding keeps one long value from padding every other row.
	maxPadding = 80
)

var numericType = regexp.MustCompile(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))$`)

type tablePrinter struct {
	out     *bufio.Writer
	held    [][]string
	widths  []int
	numeric []bool
}

func (p *tablePrinter) row(columns []client.Column, row []client.Cell) error {
	texts := make([]string, len(row))
	for i, cell := range row {
		texts[i] = "NULL"
		if !cell.IsNull() {
			texts[i] = printable(cell.String())
		}
	}
	if p.widths != nil {
		return p.line(texts)
	}
	if p.held = append(p.held, texts); len(p.held) == sizingRows {
		return p.end(columns)
	}
	return nil
}

func (p *tablePrinter) end(columns []client.Column) error {
	if p.widths != nil || len(columns) == 0 {
		return p.out.Flush()
	}
	header, rule := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		header[i] = printable(column.Name)
		width := runewidth.StringWidth(header[i])
		for _, row := range p.held {
			width = max(width, runewidth.StringWidth(row[i]))
		}
		p.widths, p.numeric = append(p.widths, min(width, maxPadding)), append(p.numeric, numericType.MatchString(column.Type))
		rule[i] = strings.Repeat("-", p.widths[i])
	}
	for _, row := range append([][]string{header, rule}, p.held...) {
		_ = p.line(row)
	}
	p.held = nil
	return p.out.Flush()
}

func (p *tablePrinter) line(texts []string) error {
	for i, text := range texts {
		if p.numeric[i] {
			texts[i] = runewidth.FillLeft(text, p.widths[i])
		} else if i < len(texts)-1 {
			texts[i] = runewidth.FillRight(text, p.widths[i])
		}
	}
	_, err := p.out.WriteString(strings.Join(texts, "  ") + "\n")
	return err
}

type csvPrinter struct {
	out    *bufio.Writer
	fields csvfield.Writer
	begun  bool
}

func (p *csvPrinter) header(columns []client.Column) {
	if p.begun {
		return
	}
	var line []byte
	for _, column := range columns {
		line = p.fields.Column(line, column.Name, column.Type)
	}
	_, _ = p.out.Write(append(line, '\n'))
	p.begun = true
}

func (p *csvPrinter) row(columns []client.Column, row []client.Cell) error {
	p.header(columns)
	line := p.out.AvailableBuffer()
	for i, cell := range row {
		line = p.fields.Value(line, i, cell.RawMessage)
	}
	_, err := p.out.Write(append(line, '\n'))
	return err
}

func (p *csvPrinter) end(columns []client.Column) error {
	p.header(columns)
	return p.out.Flush()
}

type jsonPrinter struct{ out *bufio.Writer }

func (p *jsonPrinter) row(columns []client.Column, row []client.Cell) error {
	line := append(p.out.AvailableBuffer(), '{')
	for i, cell := range row {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(append(arrowjson.AppendString(line, columns[i].Name), ':'), cell.RawMessage...)
	}
	_, err := p.out.Write(append(line, "}\n"...))
	return err
}

func (p *jsonPrinter) end([]client.Column) error { return p.out.Flush() }

func printValues(s *session, columns string, values [][]any) error {
	var header []client.Column
	for name := range strings.FieldsSeq(columns) {
		header = append(header, client.Column{Name: name})
	}
	rows := make([][]client.Cell, len(values))
	for i, row := range values {
		for _, value := range row {
			encoded, err := json.Marshal(value)
			if err != nil {
				return err
			}
			rows[i] = append(rows[i], client.Cell{RawMessage: encoded})
		}
	}
	return printRows(s, header, rows)
}
