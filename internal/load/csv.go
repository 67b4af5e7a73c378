package load

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/iceblink/iceblink/internal/plan"
)

// maxRecordBytes bounds one CSV row or JSON object.
const maxRecordBytes = 16 << 20

// separatorLine is how a file names its separator for Excel.
var separatorLine = regexp.MustCompile(`^"?sep=([\t;,|])"?[\r\n]`)

func (j *job) stageCSV(ctx context.Context, s *source, body io.Reader) error {
	text, err := j.text(body)
	if err != nil {
		return err
	}
	head, err := text.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	t := &csvTidier{skip: j.opts.Skip}
	if declared := separatorLine.FindSubmatch(head); declared != nil && j.opts.Delimiter == "" {
		t.delimiter, t.skip = declared[1][0], max(t.skip, 1)
	} else if t.delimiter, err = j.delimiter(head); err != nil {
		return err
	}
	err = s.write(func(w *bufio.Writer) error {
		t.out = w
		err := eachByte(text, t.visit)
		t.finish()
		return err
	})
	if err != nil {
		return err
	}
	if t.emptyRows > 0 {
		j.note("%s: left out %d rows that hold only separators", s.name, t.emptyRows)
	}
	names, err := j.readHeader(s.path, t.delimiter)
	if err != nil {
		return err
	}
	s.fields = make([]field, len(names))
	s.positional = j.opts.Header != nil && !*j.opts.Header
	dialect := fmt.Sprintf(`quote = '"', escape = '"', comment = '', delim = %s, skip = %d`, plan.QuoteText(string(t.delimiter)), t.linesAbove)
	s.reader = func(paths string, fields []field) string {
		columns := make([]string, len(fields))
		for i := range fields {
			columns[i] = fieldAlias(i) + ": 'VARCHAR'"
		}
		return fmt.Sprintf("read_csv(%s, %s, header = %t, columns = {%s}, auto_detect = false, strict_mode = true, "+
			"allow_quoted_nulls = false, hive_partitioning = false, max_line_size = %d)",
			paths, dialect, !s.positional, strings.Join(columns, ", "), maxRecordBytes)
	}
	return j.nameFields(ctx, s, names)
}

// delimiter returns the separator that splits the header into the most fields.
// DuckDB's sniffer is not asked: on a damaged file it settles on a separator
// that is absent, and so reads whole lines without complaint.
func (j *job) delimiter(head []byte) (byte, error) {
	if j.opts.Delimiter != "" {
		return j.opts.Delimiter[0], nil
	}
	best, most, rowsSplit := byte(','), 1, false
	for _, candidate := range []byte("\t;,|") {
		var tidy bytes.Buffer
		t := &csvTidier{out: &tidy, delimiter: candidate, skip: j.opts.Skip}
		for _, b := range head[:min(len(head), 1<<16)] {
			t.visit(b)
		}
		records, _ := lenientReader(&tidy, candidate).ReadAll()
		if len(records) == 0 {
			continue
		}
		if len(records[0]) > most {
			best, most = candidate, len(records[0])
		}
		rowsSplit = rowsSplit || len(records[len(records)/2]) > 1
	}
	if most == 1 && rowsSplit {
		return 0, invalid("the first line has one field and later lines have more: pass over the lines above the header " +
			"with --skip N, or name the separator with --delimiter")
	}
	return best, nil
}

func lenientReader(r io.Reader, delimiter byte) *csv.Reader {
	records := csv.NewReader(io.LimitReader(r, maxRecordBytes))
	records.Comma, records.LazyQuotes, records.FieldsPerRecord = rune(delimiter), true, -1
	return records
}

// notAName matches what is more likely a value than the name of a column.
var notAName = regexp.MustCompile(`^(-?\d+([.,]\d+)?|` + isoDatePattern + `([T ]\d.*)?)$`)

func (j *job) readHeader(path string, delimiter byte) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the header: %w", err)
	}
	defer file.Close()
	names, err := lenientReader(file, delimiter).Read()
	if errors.Is(err, io.EOF) {
		return nil, invalid("the file is empty")
	}
	if err != nil {
		return nil, invalid("read the header: %w", err)
	}
	if text := strings.Join(names, ""); !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, invalid("the header is not UTF-8 text (name the file's encoding, as in --encoding windows-1252)")
	}
	if i := slices.IndexFunc(names, notAName.MatchString); i >= 0 && j.opts.Header == nil {
		return nil, invalid("the first line has %s, so it may be data and not column names: say which with "+
			"--header=true or --header=false", excerpt(names[i]))
	}
	return names, nil
}

// nameFields names the fields as the header does. One with no name is called
// columnN, unless it is empty throughout, as after a trailing separator.
func (j *job) nameFields(ctx context.Context, s *source, names []string) error {
	var unnamed []int
	var counts []string
	for i, name := range names {
		s.fields[i].name = strings.TrimSpace(name)
		if s.positional {
			s.fields[i].name = fmt.Sprintf("column%d", i)
		} else if s.fields[i].name == "" {
			unnamed, counts = append(unnamed, i), append(counts, "count(nullif("+fieldAlias(i)+", ''))")
		}
	}
	if unnamed == nil {
		return nil
	}
	rows, err := j.Engine.Strings(ctx, "SELECT "+strings.Join(counts, ", ")+" FROM "+s.scan(s.path))
	if err != nil {
		return s.blame(err)
	}
	for n, i := range unnamed {
		if rows[0][n].String == "0" {
			continue
		}
		// Data frames write their index first, with no name.
		if i > 0 && j.opts.Header == nil {
			return invalid("the header has no name for column %d: pass over lines above the real header with --skip N, "+
				"or take it as it is with --header=true", i+1)
		}
		s.fields[i].name = fmt.Sprintf("column%d", i)
		j.note("%s: a column has no name in the header, and is called %q", s.name, s.fields[i].name)
	}
	return nil
}

// csvTidier rewrites CSV in the one form that DuckDB's strict reader takes,
// keeping line numbers: lines end in LF, spaces around fields go, and a line of
// only separators is blank. What is in quotes is copied as it is.
type csvTidier struct {
	out       io.ByteWriter
	delimiter byte
	skip      int // lines still to blank at the start

	linesAbove int // blank lines before the first row
	emptyRows  int

	inQuotes, afterQuote, afterCR bool
	inField, inRow, inTable       bool
	spaces, separators            int // held back until content follows
}

func (t *csvTidier) visit(b byte) {
	afterCR, afterQuote := t.afterCR, t.afterQuote
	t.afterCR, t.afterQuote = false, false
	switch {
	case t.inQuotes:
		t.put(b)
		t.inQuotes, t.afterQuote = b != '"', b == '"'
	case b == '\n' && afterCR:
	case b == '\n' || b == '\r':
		t.afterCR = b == '\r'
		t.endLine()
	case t.skip > 0:
	case b == t.delimiter:
		t.separators++
		t.inField, t.spaces = false, 0
	case b == ' ':
		if t.inField {
			t.spaces++
		}
	default:
		t.flushSeparators()
		for ; t.spaces > 0; t.spaces-- {
			t.put(' ')
		}
		t.put(b)
		t.inQuotes = b == '"' && (!t.inField || afterQuote)
		t.inField, t.inRow, t.inTable = true, true, true
	}
}

func (t *csvTidier) endLine() {
	switch {
	case t.inRow:
		t.flushSeparators()
	case !t.inTable:
		t.linesAbove++
	case t.separators > 0:
		t.emptyRows++
	}
	t.put('\n')
	t.skip = max(t.skip-1, 0)
	t.inField, t.inRow, t.spaces, t.separators = false, false, 0, 0
}

func (t *csvTidier) finish() {
	if t.inRow || t.separators > 0 {
		t.endLine()
	}
}

func (t *csvTidier) flushSeparators() {
	for ; t.separators > 0; t.separators-- {
		t.put(t.delimiter)
	}
}

func (t *csvTidier) put(b byte) { _ = t.out.WriteByte(b) }
