package load

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Options settle what the files leave open. They apply to every file of a load.
type Options struct {
	// Format is parquet, csv or jsonl. By default a file's name gives it.
	Format string
	// Encoding names the text encoding of files with no byte-order mark.
	Encoding string
	// Delimiter separates CSV fields. By default the header shows it.
	Delimiter string
	// Skip is the number of lines above a CSV header.
	Skip int
	// Header says whether CSV starts with names. If nil, it must seem to.
	Header *bool
	// DateFormat is a strptime format for dates and timestamps.
	DateFormat string
	// DecimalComma reads 1.234,5 as a number.
	DecimalComma bool
	// Null is text that stands for NULL, besides an empty field.
	Null []string
	// Types gives columns their SQL types, and allows rounding to them.
	Types map[string]string
	// IgnoreUnknown leaves out columns that an existing table lacks.
	IgnoreUnknown bool
}

func (o *Options) validate() error {
	if o.Delimiter == `\t` || o.Delimiter == "tab" {
		o.Delimiter = "\t"
	}
	switch {
	case o.Format != "" && formats[o.Format] == nil:
		return invalid("unknown format %q: use parquet, csv or jsonl", o.Format)
	case len(o.Delimiter) > 1 || strings.ContainsAny(o.Delimiter, "\" \r\n\x00"):
		return invalid("the delimiter %q must be one ASCII character other than a quote, a space or a line end", o.Delimiter)
	case o.Skip < 0:
		return invalid("cannot skip %d lines", o.Skip)
	}
	_, err := o.encoding()
	return err
}

// encoding leaves UTF-8 alone, so that bad bytes are refused and not replaced.
func (o *Options) encoding() (encoding.Encoding, error) {
	if o.Encoding == "" {
		return encoding.Nop, nil
	}
	enc, err := htmlindex.Get(o.Encoding)
	if err != nil {
		return nil, invalid("unknown encoding %q", o.Encoding)
	}
	if name, _ := htmlindex.Name(enc); name == "utf-8" {
		return encoding.Nop, nil
	}
	return enc, nil
}
