package load

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/iceblink/iceblink/internal/plan"
)

// maxMembers bounds a nested type. An object with more keys uses them as data.
const maxMembers = 200

// keysSQL gives a file's keys, as they first appear, and their structures. It merges one record
// of each shape: json_group_structure would take ten times the file's size in memory, and in any order.
const keysSQL = `SELECT key, value FROM json_each((
	SELECT json_structure('[' || string_agg(coalesce(example, 'null'), ',' ORDER BY position) || ']') -> 0
	FROM (SELECT any_value(json) AS example, min(n) AS position FROM read_json_objects(%s, %s) WITH ORDINALITY AS t(json, n) GROUP BY json_structure(json))
)) ORDER BY rowid`

func (j *job) stageJSON(ctx context.Context, s *source, body io.Reader) error {
	if j.opts.DecimalComma {
		return invalid("--decimal-comma is for CSV: it would misread the numbers of JSON")
	}
	text, err := j.text(body)
	if err != nil {
		return err
	}
	err = s.write(func(w *bufio.Writer) error {
		q := &numberQuoter{out: w}
		err := eachByte(text, q.visit)
		q.flush()
		return err
	})
	if err != nil {
		return err
	}
	options := fmt.Sprintf("format = 'auto', hive_partitioning = false, maximum_object_size = %d", maxRecordBytes)
	s.reader = func(paths string, fields []field) string {
		columns := make([]string, len(fields))
		for i, f := range fields {
			if f.typ == "" {
				f.typ = plan.Varchar
			}
			columns[i] = plan.QuoteText(f.name) + ": " + plan.QuoteText(string(f.typ))
		}
		return fmt.Sprintf("read_json(%s, %s, records = true, columns = {%s})", paths, options, strings.Join(columns, ", "))
	}
	keys, err := j.Engine.Strings(ctx, fmt.Sprintf(keysSQL, plan.QuoteText(s.path), options))
	if err != nil {
		if strings.Contains(err.Error(), "Malformed JSON") {
			err = findMalformed(s.path)
		}
		return s.blame(err)
	}
	for _, key := range keys {
		if !key[0].Valid || key[0].String == "" {
			return invalid("each record must be a JSON object whose keys are not empty")
		}
		s.fields = append(s.fields, j.jsonField(ctx, s, key[0].String, key[1].String))
	}
	return nil
}

// findMalformed names the line of a file's first syntax error, which DuckDB
// miscounts.
func findMalformed(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	decoder.UseNumber()
	for err == nil {
		_, err = decoder.Token()
	}
	if errors.Is(err, io.EOF) {
		return invalid("malformed JSON: the file ends in the middle of a record")
	}
	line := 1
	before := bufio.NewReaderSize(io.NewSectionReader(file, 0, decoder.InputOffset()), bufferSize)
	if err := eachByte(before, func(b byte) {
		if b == '\n' {
			line++
		}
	}); err != nil {
		return err
	}
	return invalid("malformed JSON on line %d: %w", line, err)
}

// Iceberg has no unsigned integers and no type for JSON or for only NULL.
var (
	integerMember = regexp.MustCompile(`"(?:UBIGINT|HUGEINT)"([,\]}])`)
	untypedMember = regexp.MustCompile(`"(?:NULL|JSON)"([,\]}])`)
)

// jsonField describes the key whose values have the given json_structure.
func (j *job) jsonField(ctx context.Context, s *source, name, structure string) field {
	if strings.HasPrefix(structure, `"`) {
		return field{name: name, quoted: structure == `"VARCHAR"`}
	}
	structure = integerMember.ReplaceAllString(structure, `"BIGINT"$1`)
	structure = untypedMember.ReplaceAllString(structure, `"VARCHAR"$1`)
	if strings.Count(structure, `":`) <= maxMembers {
		if typed, err := j.Engine.Describe(ctx, "SELECT json_transform('null', "+plan.QuoteText(structure)+")"); err == nil {
			return field{name: name, typ: typed[0].Type, nestedJSON: true}
		}
	}
	j.note("%s: the keys within %q are too many or too alike for a struct, so it is read as JSON text", s.name, name)
	return field{name: name, quoted: true}
}

// numberQuoter copies JSON, putting in quotes each number that neither a 64-bit
// integer nor a double holds. DuckDB's parser would round it before any check.
type numberQuoter struct {
	out               *bufio.Writer
	inString, escaped bool
	number            []byte
}

func (q *numberQuoter) visit(b byte) {
	switch {
	case q.inString:
		q.inString, q.escaped = q.escaped || b != '"', !q.escaped && b == '\\'
	case b >= '0' && b <= '9', b == '-', len(q.number) > 0 && strings.IndexByte(".eE+", b) >= 0:
		q.number = append(q.number, b)
		return
	default:
		q.flush()
		q.inString = b == '"'
	}
	_ = q.out.WriteByte(b)
}

func (q *numberQuoter) flush() {
	if len(q.number) == 0 {
		return
	}
	if len(q.number) > doubleDigits && !survivesParsing(string(q.number)) {
		q.number = strconv.AppendQuote(nil, string(q.number))
	}
	_, _ = q.out.Write(q.number)
	q.number = q.number[:0]
}

func survivesParsing(number string) bool {
	if !strings.ContainsAny(number, ".eE") {
		_, err := strconv.ParseInt(number, 10, 64)
		return err == nil
	}
	digits := func(s string) string {
		mantissa, _, _ := strings.Cut(strings.ToLower(s), "e")
		return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	}
	value, err := strconv.ParseFloat(number, 64)
	want := digits(number)
	return err == nil && (want == digits(strconv.FormatFloat(value, 'e', -1, 64)) ||
		want == digits(strconv.FormatFloat(value, 'e', len(want)-1, 64)))
}
