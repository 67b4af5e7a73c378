package load

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

const bufferSize = 1 << 20

// formats stage a file of each format at s.path and describe it in s.
var formats = map[string]func(j *job, ctx context.Context, s *source, body io.Reader) error{
	"parquet": (*job).stageParquet,
	"csv":     (*job).stageCSV,
	"tsv":     (*job).stageCSV,
	"jsonl":   (*job).stageJSON,
	"ndjson":  (*job).stageJSON,
	"json":    (*job).stageJSON,
}

func (j *job) stage(ctx context.Context, file File) error {
	body := bufio.NewReader(upload{file.Body})
	magic, err := body.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(magic) == 0 {
		return invalid("the file is empty")
	}
	format := j.opts.Format
	if format == "" {
		format = strings.TrimPrefix(path.Ext(strings.TrimSuffix(strings.ToLower(file.Name), ".gz")), ".")
	}
	if formats[format] == nil && string(magic) == "PAR1" {
		format = "parquet"
	}
	if formats[format] == nil {
		return invalid("the name does not end in .parquet, .csv, .tsv or .jsonl; name the format with --format")
	}
	var content io.Reader = body
	if bytes.HasPrefix(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return invalid("read the file: %w", err)
		}
		content = upload{unzipped}
	}
	// The user's name never becomes a path, a glob or a Hive partition.
	s := &source{name: file.Name, path: filepath.Join(j.dir, strconv.Itoa(len(j.sources))+".staged")}
	if err := formats[format](j, ctx, s, metered{content, j}); err != nil {
		return err
	}
	j.sources = append(j.sources, s)
	return nil
}

// upload marks read errors as the sender's: a broken connection or archive.
type upload struct{ io.Reader }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && fault.Is(err, fault.Internal) {
		err = invalid("read the file: %w", err)
	}
	return n, err
}

// metered charges what is read to the job's budget.
type metered struct {
	io.Reader
	job *job
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.job.budget -= int64(n); m.job.budget < 0 {
		return 0, fault.Errorf(fault.LimitExceeded, "the files hold more than %s (max_load_size); load them in parts",
			humanize.IBytes(uint64(m.job.MaxBytes)))
	}
	return n, err
}

// text decodes body to UTF-8.
func (j *job) text(body io.Reader) (*bufio.Reader, error) {
	enc, err := j.opts.encoding()
	if err != nil {
		return nil, err
	}
	return bufio.NewReaderSize(transform.NewReader(body, unicode.BOMOverride(enc.NewDecoder())), bufferSize), nil
}

// write creates the staged file. Errors in writing stick to w, so fill need not
// check them.
func (s *source) write(fill func(w *bufio.Writer) error) error {
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("stage the file: %w", err)
	}
	w := bufio.NewWriterSize(file, bufferSize)
	return errors.Join(fill(w), w.Flush(), file.Close())
}

// eachByte calls visit with every byte of r.
func eachByte(r *bufio.Reader, visit func(b byte)) error {
	for {
		chunk, err := r.Peek(bufferSize)
		for _, b := range chunk {
			visit(b)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if _, err := r.Discard(len(chunk)); err != nil {
			return err
		}
	}
}

func (j *job) stageParquet(ctx context.Context, s *source, body io.Reader) error {
	err := s.write(func(w *bufio.Writer) error {
		_, err := w.ReadFrom(body)
		return err
	})
	if err != nil {
		return err
	}
	s.reader = func(paths string, _ []field) string { return "read_parquet(" + paths + ", hive_partitioning = false)" }
	described, err := j.Engine.Describe(ctx, "FROM "+s.reader(plan.QuoteText(s.path), nil))
	if err != nil {
		return s.blame(err)
	}
	// DuckDB would round such a column to a DOUBLE.
	wide, err := j.Engine.Strings(ctx, "SELECT name, precision FROM parquet_schema("+plan.QuoteText(s.path)+") WHERE precision > 38")
	if err != nil {
		return s.blame(err)
	} else if len(wide) > 0 {
		return invalid("the column %q is a decimal of %s digits, and Iceberg holds at most 38", wide[0][0].String, wide[0][1].String)
	}
	for _, f := range described {
		s.fields = append(s.fields, field{name: f.Name, typ: f.Type})
	}
	return nil
}
